//! The CLI and the agent against a loopback mock of a service that has words and fields that they do not know.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::Uri;
use axum::{Json, Router};
use jiff::Timestamp;
use kafconf_planner::{ClusterStatus, NodeStatus, Plan, Rollout, RolloutOptions};
use serde_json::{Value, json};

use crate::support::{Output, Process, Sandbox, block_on, wait_until};

const THEN: &str = "2030-01-02T03:04:05Z";

/// Answers each path with its replies in turn, and repeats the last.
struct Newer {
    url: String,
    sandbox: Sandbox,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Newer {
    fn answering(replies: &[(&'static str, Value)]) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::from(replies.to_vec())));
        let requests: Arc<Mutex<Vec<Value>>> = Arc::default();
        let heard = requests.clone();
        let answer = move |uri: Uri, body: Bytes| async move {
            heard.lock().unwrap().push(serde_json::from_slice(&body).unwrap_or_default());
            let mut replies = replies.lock().unwrap();
            let matching: Vec<_> = (0..replies.len()).filter(|index| replies[*index].0 == uri.path()).collect();
            let reply = replies[matching[0]].1.clone();
            if matching.len() > 1 {
                replies.remove(matching[0]);
            }
            Json(with_new_fields(reply))
        };
        let url = block_on(async {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            tokio::spawn(async { axum::serve(listener, Router::new().fallback(answer)).await });
            url
        });
        Self { url, sandbox: Sandbox::new(), requests }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(&line.split(' ').collect::<Vec<_>>());
        command.env("KAFCONF_URL", &self.url).env("KAFCONF_TOKEN", "a-token");
        command
    }

    fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }
}

/// Adds a field to every object, but for those that are maps of settings.
fn with_new_fields(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_new_fields).collect(),
        Value::Object(fields) => {
            let grown = fields.into_iter().map(|(name, field)| match name.as_str() {
                "settings" => (name, field),
                _ => (name, with_new_fields(field)),
            });
            grown.chain([("novelty".to_owned(), json!({"any": [1]}))]).collect()
        }
        other => other,
    }
}

fn over(base: impl serde::Serialize, fields: Value) -> Value {
    let mut value = serde_json::to_value(base).unwrap();
    value.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    value
}

fn plan() -> Value {
    let fields = json!({
        "valid": true,
        "findings": [{"rule": "new-rule", "severity": "advice", "message": "consider it", "help": ""}],
        "changes": [{
            "key": "num.partitions", "from": "1", "to": "2", "source": "rack_override", "nodes": [1],
            "method": "hot_swap", "irreversible": false, "restored": false, "removes": [], "hidden_by": [], "notes": [],
        }],
        "steps": [{
            "kind": "drain", "phase": "warm_up", "nodes": [1], "summary": "drain node 1", "reason": "", "edits": [],
            "state": "deferred",
        }],
        "risks": [{"code": "cosmic-rays", "message": "bits may flip"}],
        "signals": [{"signal": "tracing", "watches": true, "summary": "sees spans"}],
    });
    over(Plan::default(), fields)
}

fn rollout(version: u64, state: &str, finished_at: Option<&str>) -> Value {
    let base = Rollout::new("r-1".into(), "prod".into(), Plan::default(), RolloutOptions::default(), Timestamp::now());
    let fields = json!({
        "version": version, "state": state, "finished_at": finished_at,
        "changes": plan()["changes"], "steps": plan()["steps"], "risks": plan()["risks"], "accepted": ["cosmic-rays"],
        "options": over(RolloutOptions::default(), json!({"on_failure": "page"})),
        "events": [{"at": THEN, "nodes": [1], "stage": "draining", "message": "clients move away"}],
        "signals": [{
            "signal": "tracing", "state": "degraded", "advisory": false, "nodes": [], "detail": "slow", "since": THEN,
        }],
    });
    over(base, fields)
}

#[test]
fn a_plan_shows_new_words_by_their_own_names_in_text_and_in_json() {
    let service = Newer::answering(&[("/v1/clusters/prod/plan", plan())]);
    service.run("plan prod main").ok().says("hot_swap").says("advice[new-rule]").says("cosmic-rays");

    let (printed, sent) = (service.run("plan prod main --format json").ok().json(), plan());
    let words = ["findings/0/severity", "changes/0/source", "changes/0/method", "risks/0/code", "signals/0/signal"];
    for word in words.into_iter().chain(["steps/0/kind", "steps/0/phase", "steps/0/state"]) {
        assert_eq!(printed.pointer(&format!("/{word}")), sent.pointer(&format!("/{word}")), "{word}");
    }
}

#[test]
fn a_new_blocker_stops_an_apply_and_a_new_risk_is_accepted_by_its_name() {
    let blocked = over(plan(), json!({"blockers": [{"code": "full-moon", "message": "wait"}]}));
    Newer::answering(&[("/v1/clusters/prod/plan", blocked)]).run("apply prod main --yes").exits(1).says("full-moon");

    let service = Newer::answering(&[
        ("/v1/clusters/prod/plan", plan()),
        ("/v1/clusters/prod/rollouts", rollout(1, "succeeded", Some(THEN))),
    ]);
    service.run("apply prod main").exits(1).says("--accept cosmic-rays");
    service.run("apply prod main --yes --accept cosmic-ray").exits(2).says("is not a risk");
    service.run("apply prod main --yes --accept cosmic-rays").ok().says("draining");
    assert_eq!(service.requests.lock().unwrap().last().unwrap()["accept"], json!(["cosmic-rays"]));
}

#[test]
fn a_new_state_is_watched_while_it_moves_and_is_never_a_success() {
    let watch = |states: &[Value]| {
        let replies: Vec<_> = states.iter().map(|state| ("/v1/rollouts/r-1", state.clone())).collect();
        Newer::answering(&replies).run("rollout watch r-1")
    };
    watch(&[rollout(1, "soaking", None), rollout(2, "succeeded", Some(THEN))]).ok();
    watch(&[rollout(1, "running", None), rollout(2, "superseded", Some(THEN))]).exits(1).says("superseded");
    watch(&[rollout(1, "awaiting_approval", None)]).exits(3).says("awaiting_approval");

    let service = Newer::answering(&[("/v1/rollouts/r-1", rollout(1, "soaking", None))]);
    let shown = service.run("rollout show r-1 --format json").ok().json();
    assert_eq!(
        [&shown["state"], &shown["options"]["on_failure"], &shown["signals"][0]["state"]],
        ["soaking", "page", "degraded"]
    );
}

#[test]
fn clusters_tokens_revisions_and_the_audit_log_keep_their_new_words() {
    let cluster = json!({
        "name": "prod", "uid": "u", "kind": "operator", "bootstrap": [], "accepted_risks": ["cosmic-rays"],
        "created_at": THEN, "has_credentials": false, "kafka_version": "9.0", "mode": "paxos",
        "nodes": [over(NodeStatus::default(), json!({"id": 1, "process": "hibernating"}))],
    });
    let token = json!({
        "name": "t", "role": "auditor", "clusters": [], "agent": {"cluster": "prod", "node": 1},
        "created_by": "admin", "created_at": THEN,
    });
    let entry =
        json!({"id": 1, "at": THEN, "actor": "t", "action": "a", "subject": "s", "outcome": "queued", "detail": ""});
    let revision = json!({
        "name": "main", "revision": 1, "platform": "nimbus", "kafka_version": "9.0.x.diskless", "author": "t",
        "created_at": THEN, "hash": "",
    });
    let configuration = json!({"name": "main", "uid": "u", "created_at": THEN, "latest": revision, "clusters": []});
    let service = Newer::answering(&[
        ("/v1/clusters/prod", over(ClusterStatus::default(), cluster)),
        ("/v1/tokens", json!({"items": [token]})),
        ("/v1/audit", json!({"items": [entry]})),
        ("/v1/configurations", json!({"items": [configuration]})),
        ("/v1/configurations/main/diff", json!({"to": revision, "changes": [{"key": "k", "method": "lazily"}]})),
    ]);
    for (line, words) in [
        ("cluster show prod", &["operator", "paxos", "hibernating"][..]),
        ("cluster set prod --accept cosmic-rays", &["cosmic-rays"]),
        ("token list", &["auditor"]),
        ("audit", &["queued"]),
        ("config list", &["nimbus", "9.0.x.diskless"]),
        ("config diff main", &["lazily"]),
    ] {
        for line in [line.to_owned(), format!("{line} --format json")] {
            words.iter().fold(service.run(&line).ok(), |output, word| output.says(word));
        }
    }
}

#[test]
fn an_agent_follows_a_directive_that_has_new_fields() {
    let directive = json!({"directive": {"settings": {"num.partitions": "7"}}});
    let service = Newer::answering(&[("/v1/clusters/prod/agents/1", directive)]);
    let data = service.sandbox.path().join("data");
    let base = include_str!("../../../validator/tests/files/combined.properties");
    service.sandbox.write("base", format!("{base}\nnode.id=1\nlog.dirs={}\n", data.display()));
    let _agent = Process::spawn(&mut service.command(
        "agent --cluster prod --node 1 --base-file base --config-file config \
         --start-command true --stop-command true --status-command true",
    ));
    wait_until("the agent has written the file", || {
        std::fs::read_to_string(service.sandbox.path().join("config")).is_ok_and(|it| it.contains("num.partitions=7"))
    });
}
