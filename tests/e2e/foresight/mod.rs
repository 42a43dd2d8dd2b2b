//! What plans foresee on real Kafka: who a change meets, and what it deletes.

mod audience;
mod tiered;

use serde_json::{Value, json};

use crate::support::Fleet;

const DAY_MS: u64 = 86_400_000;

fn plan(fleet: &Fleet, text: &str) -> Value {
    let body = json!({"configuration": "main", "properties": text, "platform": "kafka"});
    let plan = fleet.post("/v1/clusters/remote/plan", body).has_status(200).json();
    assert_eq!(plan["valid"], true, "{plan:#}");
    plan
}

/// The plan's risk with this code, or null.
fn risk<'a>(plan: &'a Value, code: &str) -> &'a Value {
    plan["risks"].as_array().unwrap().iter().find(|risk| risk["code"] == code).unwrap_or(&Value::Null)
}

fn blockers(plan: &Value) -> Vec<&str> {
    plan["blockers"].as_array().unwrap().iter().map(|blocker| blocker["code"].as_str().unwrap()).collect()
}

/// Applies `text` without a bake, and accepts whatever its plan names.
#[track_caller]
fn apply(fleet: &Fleet, text: &str) {
    fleet.sandbox.write("next.properties", text);
    let target = ["remote", "main", "--file", "next.properties", "--platform", "kafka"];
    let accept = fleet.accepting(&[&["plan"], &target[..]].concat());
    let accept: Vec<_> = accept.iter().map(String::as_str).collect();
    fleet.run(&[&["apply"], &target[..], &["--yes", "--bake", "0s"], &accept].concat()).ok();
}
