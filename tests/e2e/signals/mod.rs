//! The signals by which a rollout is judged, on real Kafka.

mod harms;
mod monitors;
mod readings;
mod secured;
mod sound;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Service;

const TOPIC: &str = "orders";
const LONGEST_ROLLOUT: Duration = Duration::from_secs(900);

fn request(text: &str) -> Value {
    json!({"configuration": "main", "properties": text, "platform": "kafka"})
}

#[track_caller]
fn plan(service: &Service, cluster: &str, text: &str) -> Value {
    service.post(&format!("/v1/clusters/{cluster}/plan"), request(text)).has_status(200).json()
}

/// Starts a rollout of `text` with the cluster's own bake and every risk accepted, and returns its id.
#[track_caller]
fn start(service: &Service, cluster: &str, text: &str) -> String {
    let mut body = request(text);
    body["accept"] = column(&plan(service, cluster, text)["risks"], "code");
    let rollout = service.post(&format!("/v1/clusters/{cluster}/rollouts"), body).has_status(202).json();
    rollout["id"].as_str().unwrap().to_owned()
}

fn rollout(service: &Service, id: &str) -> Value {
    service.get(&format!("/v1/rollouts/{id}")).has_status(200).json()
}

fn is_running(rollout: &Value) -> bool {
    rollout["state"] == "pending" || rollout["state"] == "running"
}

/// Waits until the rollout has ended or paused.
#[track_caller]
fn outcome(service: &Service, id: &str) -> Value {
    let began = Instant::now();
    loop {
        let rollout = service.get(&format!("/v1/rollouts/{id}?wait=20")).has_status(200).json();
        if !is_running(&rollout) {
            println!("{} after {:.0?}: {}", rollout["state"], began.elapsed(), rollout["reason"]);
            return rollout;
        }
        assert!(began.elapsed() < LONGEST_ROLLOUT, "it never stops:\n{}", shown(service, id));
    }
}

/// The rollout stops in `state`, for a reason that has all these words.
#[track_caller]
fn ends(service: &Service, id: &str, state: &str, words: &[&str]) -> Value {
    let rollout = outcome(service, id);
    let reason = rollout["reason"].as_str().unwrap_or_default();
    let is_as_expected = rollout["state"] == state && words.iter().all(|word| reason.contains(word));
    assert!(is_as_expected, "expected {state} with {words:?}:\n{}", shown(service, id));
    rollout
}

fn shown(service: &Service, id: &str) -> String {
    service.run(&["rollout", "show", id]).text()
}

/// The entry of one kind of signal, in a plan or a rollout.
#[track_caller]
fn signal<'a>(holder: &'a Value, kind: &str) -> &'a Value {
    let found = holder["signals"].as_array().unwrap().iter().find(|signal| signal["signal"] == kind);
    found.unwrap_or_else(|| panic!("no signal {kind} in {}", holder["signals"]))
}

fn column(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
