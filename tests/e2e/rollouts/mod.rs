//! Rollouts on real Kafka. `KAFCONF_TEST_KAFKA` and `KAFCONF_TEST_SHAPE` pick another release or shape.

mod failures;
mod lifecycle;
mod live;
mod maintenance;
mod restarts;

use serde_json::{Value, json};

use crate::support::{Fleet, Spec, wait_for};

const TOPIC: &str = "orders";

/// Three brokers with an agent process each, and a topic on all of them.
fn fleet(args: Vec<&'static str>) -> Fleet {
    let fleet = Fleet::with_agents(Spec { args, ..Spec::default() });
    fleet.kafka().create_topic(TOPIC, 6, 3, &[]);
    fleet
}

fn request(text: &str) -> Value {
    json!({"configuration": "main", "properties": text, "platform": "kafka"})
}

fn plan(fleet: &Fleet, cluster: &str, text: &str) -> Value {
    fleet.post(&format!("/v1/clusters/{cluster}/plan"), request(text)).has_status(200).json()
}

/// Starts a rollout of `text` without a bake, unless `terms` say otherwise, and returns its id.
fn start(fleet: &Fleet, cluster: &str, text: &str, terms: Value) -> String {
    let mut body = request(text);
    body["bake_seconds"] = json!(0);
    body.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
    let rollout = fleet.post(&format!("/v1/clusters/{cluster}/rollouts"), body).has_status(202).json();
    rollout["id"].as_str().unwrap().to_owned()
}

fn rollout(fleet: &Fleet, id: &str) -> Value {
    fleet.get(&format!("/v1/rollouts/{id}")).has_status(200).json()
}

/// Waits until the rollout stops, which must be in `state`. Each of its events starts the wait afresh.
#[track_caller]
fn ends(fleet: &Fleet, id: &str, state: &str) -> Value {
    let is_running = |rollout: &Value| rollout["state"] == "pending" || rollout["state"] == "running";
    let mut seen = rollout(fleet, id);
    while is_running(&seen) {
        let next = || Some(rollout(fleet, id)).filter(|now| !is_running(now) || now["events"] != seen["events"]);
        seen = wait_for(&format!("the rollout to get on from {}", seen["events"]), next);
    }
    assert_eq!(seen["state"], state, "{}\n{:#}", seen["reason"], seen["events"]);
    seen
}

fn apply(fleet: &Fleet, cluster: &str, text: &str, terms: Value) -> Value {
    ends(fleet, &start(fleet, cluster, text, terms), "succeeded")
}

/// Waits for the `nth` event of a stage, from 0, and returns its node.
fn await_stage(fleet: &Fleet, id: &str, stage: &str, nth: usize) -> i32 {
    wait_for(&format!("{stage} number {nth}"), || {
        let rollout = rollout(fleet, id);
        let event = rollout["events"].as_array().unwrap().iter().filter(|event| event["stage"] == stage).nth(nth);
        assert!(event.is_some() || rollout["finished_at"].is_null(), "it ended early: {rollout:#}");
        event.map(|event| event["nodes"][0].as_i64().unwrap() as i32)
    })
}

/// The value of a series, given with its labels.
#[track_caller]
fn metric(fleet: &Fleet, series: &str) -> u64 {
    let metrics = fleet.get("/metrics").text();
    let value = metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok());
    value.unwrap_or_else(|| panic!("there is no {series} in:\n{metrics}"))
}

/// How often each broker has been started.
fn starts(fleet: &Fleet) -> Vec<usize> {
    fleet.brokers().into_iter().map(|node| fleet.starts(node)).collect()
}

#[track_caller]
fn assert_everywhere(fleet: &Fleet, key: &str, value: &str) {
    for node in fleet.brokers() {
        assert_eq!(fleet.kafka().value(node, key).as_deref(), Some(value), "{key} on node {node}");
    }
}
