//! Plans, live changes and drift, with agents and without.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::{TOPIC, apply, assert_everywhere, ends, fleet, metric, plan, request, start, starts};
use crate::support::{Fleet, Level, Spec, wait_until};

const DAY_MS: u64 = 86_400_000;

#[test]
fn plans_foresee_harm_and_live_changes_restart_nothing() {
    let fleet = fleet(vec!["--drift-interval", "1s"]);
    a_plan_counts_what_a_shorter_retention_deletes(&fleet);
    a_plan_that_has_changed_is_refused(&fleet);
    drift_is_found_and_repaired(&fleet);
    a_cluster_without_agents_takes_live_changes(&fleet);
    assert_eq!(starts(&fleet), [1, 1, 1]);
}

fn a_plan_counts_what_a_shorter_retention_deletes(fleet: &Fleet) {
    let kafka = fleet.kafka();
    kafka.create_topic("old", 1, 3, &[]);
    kafka.create_topic("kept", 1, 3, &[("retention.ms", "-1")]);
    kafka.produce("old", 40, 3 * DAY_MS);
    kafka.produce("old", 5, 0);
    kafka.commit("billing", "old", 0, 30);
    let plan = plan(fleet, "remote", "log.retention.hours=24");
    let (change, risk) = (&plan["changes"][0], &plan["risks"][0]);
    assert_eq!(
        (&change["key"], &change["method"], &change["hidden_by"]),
        (&json!("log.retention.ms"), &json!("live"), &json!(["kept"]))
    );
    assert_eq!(risk["topics"], json!(["old", TOPIC]));
    assert_eq!(
        risk["exposure"],
        json!([{"topic": "old", "records": 40, "groups": [{"group": "billing", "unread": 10}]}])
    );
    fleet.run(&["explain", "log.retention.ms", "--cluster", "remote"]).ok().says("14 days");

    let refusal = fleet.post("/v1/clusters/remote/rollouts", request("log.retention.hours=24")).has_status(422).json();
    assert_eq!(refusal["code"], "risks-not-accepted");
    fleet.get("/v1/configurations/main").has_status(404);
}

fn a_plan_that_has_changed_is_refused(fleet: &Fleet) {
    let mut body = request("message.max.bytes=2000000");
    body["plan_id"] = plan(fleet, "remote", "message.max.bytes=2000000")["plan_id"].clone();
    fleet.kafka().alter(Level::Node(1), &[("message.max.bytes", Some("1500000"))]);
    assert_eq!(fleet.post("/v1/clusters/remote/rollouts", body).has_status(409).json()["code"], "plan-stale");
}

fn drift_is_found_and_repaired(fleet: &Fleet) {
    let text = "message.max.bytes=2000000\nlog.retention.hours=240\nlog.cleaner.io.max.bytes.per.second=50000000000\nnum.io.threads=20";
    apply(fleet, "remote", text, json!({"bake_seconds": 1}));
    assert_everywhere(fleet, "log.retention.ms", "864000000");
    assert_everywhere(fleet, "message.max.bytes", "2000000");
    fleet.run(&["drift", "remote"]).ok();

    fleet.kafka().alter(Level::Node(3), &[("log.retention.ms", Some("999999999"))]);
    let drift = json!([{"node": 3, "key": "log.retention.ms", "expected": "864000000", "actual": "999999999", "source": "broker_override"}]);
    assert_eq!(fleet.run(&["drift", "remote", "--format", "json"]).exits(1).json()["drift"], drift);
    wait_until("the timer to notice", || fleet.service.process.output().text().contains("`kafconf drift` shows it"));
    assert_eq!(metric(fleet, r#"kafconf_drift_keys{cluster="remote"}"#), 1);
    apply(fleet, "remote", text, json!({"accept": ["retention-shortened"]}));
    fleet.run(&["drift", "remote"]).ok();

    apply(fleet, "remote", "", json!({"accept": ["retention-shortened"]}));
    assert_eq!(fleet.kafka().value(1, "message.max.bytes").as_deref(), Some("1500000"));
    assert_everywhere(fleet, "num.io.threads", "8");
}

fn a_cluster_without_agents_takes_live_changes(fleet: &Fleet) {
    fleet.run(&["cluster", "add", "plain", "--bootstrap", &fleet.bootstrap()]).ok();
    let codes = |text| -> Vec<Value> {
        plan(fleet, "plain", text)["blockers"].as_array().unwrap().iter().map(|b| b["code"].clone()).collect()
    };
    assert_eq!(codes("num.partitions=3"), ["unsupported-change"]);
    assert_eq!(codes("num.io.threads=17"), ["unsupported-change"]);
    let baking = start(fleet, "remote", "log.roll.ms=86400000", json!({"bake_seconds": 600}));
    let refusal = fleet.post("/v1/clusters/plain/rollouts", request("num.io.threads=16")).has_status(409).json();
    assert_eq!(refusal["rollout"], baking, "two names of one Kafka cluster share its lock");
    fleet.run(&["rollout", "abort", &baking]).ok();
    ends(fleet, &baking, "aborted");

    apply(fleet, "plain", "num.io.threads=16\nmin.insync.replicas=1", json!({"accept": ["min-isr-lowered"]}));
    assert_everywhere(fleet, "num.io.threads", "16");
    assert_everywhere(fleet, "min.insync.replicas", "1");

    fleet.run(&["rollback", "plain", "--bake", "77s", "--verbose"]).exits(1).says("77 s").says("add --yes");
    fleet.run(&["rollback", "plain", "--yes", "--bake", "0s", "--max-parallel", "2"]).ok();
    assert_eq!(fleet.get("/v1/rollouts").json()["items"][0]["options"]["max_parallel"], 2);
    assert_everywhere(fleet, "num.io.threads", "8");
    assert_everywhere(fleet, "min.insync.replicas", "2");
    let cluster = fleet.get("/v1/clusters/plain").json();
    assert_eq!((&cluster["applied"], &cluster["partitions"]["under_replicated"]), (&json!(null), &json!([])));
}

#[test]
#[ignore = "long: waits for Kafka 3.6.2 to check its retention"]
fn an_old_broker_keeps_a_retention_in_hours_through_a_live_log_change() {
    let fleet = Fleet::with_agents(Spec { kafka_version: Some("3.6.2".into()), ..Spec::nodes(1) });
    let mut base = std::fs::File::options().append(true).open(fleet.directory(1).join("base.properties")).unwrap();
    base.write_all(b"\nlog.retention.hours=720\n").unwrap();
    wait_until("the agent to read its base file", || {
        plan(&fleet, "remote", "num.partitions=2")["notes"].to_string().contains("base file")
    });
    let text = "log.retention.check.interval.ms=500\n";
    apply(&fleet, "remote", text, json!({"accept": ["small-quorum"]}));
    fleet.kafka().create_topic("old", 1, 1, &[]);
    fleet.kafka().produce("old", 10, 10 * DAY_MS);

    apply(&fleet, "remote", &format!("{text}message.max.bytes=2000000"), json!({}));
    // Kafka first checks retention 30 seconds after it starts.
    std::thread::sleep(Duration::from_secs(40));
    assert_eq!(fleet.kafka().count("old"), 10);

    // Without the override that kafconf added, the fault strikes.
    fleet.kafka().alter(Level::Cluster, &[("log.retention.ms", None)]);
    wait_until("Kafka to delete the records", || fleet.kafka().count("old") == 0);
}
