//! Values that pass every check and still break a node.

use serde_json::json;

use super::{TOPIC, apply, assert_everywhere, await_stage, ends, fleet, metric, plan, start};
use crate::support::Fleet;

const ABSENT_CLASS: &str = "replica.selector.class=org.absent.X";

#[test]
fn a_node_that_does_not_come_back_is_rolled_back_or_repaired_and_no_write_suffers() {
    let fleet = fleet(vec!["--fail-after", "30s"]);
    fleet.kafka().start_load(TOPIC);
    a_node_exits(&fleet);
    abort_leaves_a_dead_node(&fleet);
    a_node_answers_no_client(&fleet);
    fleet.kafka().stop_load().assert_unharmed();
}

/// Runs `scene`, and checks that the node which it returns was started twice and no other at all.
fn touches_one_node(fleet: &Fleet, scene: impl FnOnce() -> i32) {
    let before: Vec<_> = fleet.nodes().into_iter().map(|node| (node, fleet.starts(node))).collect();
    let touched = scene();
    for (node, starts) in before {
        assert_eq!(fleet.starts(node) - starts, if node == touched { 2 } else { 0 }, "starts of node {node}");
    }
}

fn a_node_exits(fleet: &Fleet) {
    touches_one_node(fleet, || {
        let id = start(fleet, "remote", &format!("{ABSENT_CLASS}\nmessage.max.bytes=2000000"), json!({}));
        let reason = ends(fleet, &id, "rolled_back")["reason"].to_string();
        assert!(reason.contains("exited") && reason.contains("org.absent.X"), "{reason}");
        await_stage(fleet, &id, "stop", 0)
    });
    assert_everywhere(fleet, "message.max.bytes", "1048588");
    let cluster = fleet.get("/v1/clusters/remote").json();
    assert_eq!((&cluster["applied"], &cluster["converged"]), (&json!(null), &json!(true)));
}

fn abort_leaves_a_dead_node(fleet: &Fleet) {
    touches_one_node(fleet, || {
        fleet.sandbox.write("absent.properties", ABSENT_CLASS);
        let line = "apply remote main -f absent.properties --yes --bake 0s --on-failure pause --no-wait --format json";
        let started = fleet.run(&line.split(' ').collect::<Vec<_>>()).ok().json();
        let id = started["id"].as_str().unwrap();
        ends(fleet, id, "paused");
        fleet.post("/v1/clusters/remote/rollouts", super::request("")).has_status(409);
        fleet.run(&["rollout", "watch", id]).exits(3);
        let dead = await_stage(fleet, id, "stop", 0);
        assert_eq!(fleet.pid(dead), None);
        metrics_show_the_trouble(fleet, dead);
        fleet.run(&["rollout", "abort", id]).ok();
        fleet.run(&["rollout", "watch", id]).exits(1).says("Nothing was reverted");

        let text = "message.max.bytes=3000000";
        assert_eq!(plan(fleet, "remote", text)["steps"][0]["summary"], format!("start node {dead}"));
        apply(fleet, "remote", text, json!({}));
        dead
    });
    assert_everywhere(fleet, "message.max.bytes", "3000000");
}

fn metrics_show_the_trouble(fleet: &Fleet, dead: i32) {
    fleet.run(&["cluster", "show", "remote"]).ok().says("not ready");
    assert_eq!(metric(fleet, r#"kafconf_rollouts{cluster="remote",state="paused"}"#), 1);
    for node in fleet.brokers() {
        let ready = metric(fleet, &format!(r#"kafconf_node_ready{{cluster="remote",node="{node}"}}"#));
        assert_eq!(ready, u64::from(node != dead), "node {node}");
    }
    let partitions =
        |condition| metric(fleet, &format!(r#"kafconf_partitions{{cluster="remote",condition="{condition}"}}"#));
    assert_eq!(["offline", "under_min_isr", "under_replicated"].map(partitions), [0, 0, 6]);
}

/// The validator refuses a send buffer of 0, so the value comes from a config provider, which it cannot see into.
fn a_node_answers_no_client(fleet: &Fleet) {
    let sizes = fleet.sandbox.write("sizes.properties", "send=0\n");
    let text = format!(
        "config.providers=file\nconfig.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider\n\
         socket.send.buffer.bytes=${{file:{sizes}:send}}\nmessage.max.bytes=3000000"
    );
    touches_one_node(fleet, || {
        let id = start(fleet, "remote", &text, json!({}));
        let reason = ends(fleet, &id, "rolled_back")["reason"].to_string();
        assert!(reason.contains("no progress for 30 s"), "{reason}");
        await_stage(fleet, &id, "stop", 0)
    });
    assert_everywhere(fleet, "socket.send.buffer.bytes", "102400");
}
