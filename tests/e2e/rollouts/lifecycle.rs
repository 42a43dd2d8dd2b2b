//! The checks that a rollout must not skip on its way to "Succeeded".

use serde_json::{Value, json};

use super::{apply, assert_everywhere, await_stage, ends, fleet, plan, rollout, start};
use crate::support::{Fleet, Level, Shape, Signal, Spec, wait_until};

const KEY: &str = "log.roll.ms";
const TEXT: &str = "log.roll.ms=7000000";

#[test]
fn neither_a_pause_nor_a_frozen_node_lets_a_rollout_skip_ahead() {
    let fleet = fleet(Vec::new());
    resuming_bakes_the_canary_again(&fleet);
    a_frozen_node_is_waited_for(&fleet);
}

fn resuming_bakes_the_canary_again(fleet: &Fleet) {
    let id = start(fleet, "remote", TEXT, json!({"bake_seconds": 300}));
    let canary = await_stage(fleet, &id, "bake", 0);
    fleet.run(&["rollout", "pause", &id]).ok();
    fleet.run(&["rollout", "resume", &id]).ok();
    assert_eq!(await_stage(fleet, &id, "bake", 1), canary);
    let runs_it = |node: &i32| fleet.kafka().value(*node, KEY).as_deref() == Some("7000000");
    assert_eq!(Vec::from_iter(fleet.brokers().into_iter().filter(runs_it)), [canary]);
    fleet.run(&["rollout", "abort", &id]).ok();
    ends(fleet, &id, "aborted");
}

fn a_frozen_node_is_waited_for(fleet: &Fleet) {
    apply(fleet, "remote", TEXT, json!({}));
    fleet.kafka().alter(Level::Node(3), &[(KEY, Some("8000000"))]);
    fleet.signal(3, Signal::STOP);
    assert_ne!(plan(fleet, "remote", TEXT)["steps"], json!([]));
    let id = start(fleet, "remote", TEXT, json!({}));
    wait_until("it waits for node 3", || rollout(fleet, &id)["waiting"]["nodes"] == json!([3]));
    fleet.signal(3, Signal::CONT);
    ends(fleet, &id, "succeeded");
    assert_everywhere(fleet, KEY, "7000000");
}

#[test]
#[ignore = "long: restarts a broker and its three controllers, there and back"]
fn a_session_that_only_the_last_restart_shortens_is_rolled_back() {
    let fleet = Fleet::with_agents(Spec { shape: Shape::Separate, ..Spec::nodes(1) });
    let text = "broker.session.timeout.ms=1500";
    let risks = plan(&fleet, "remote", text)["risks"].take();
    let accept: Vec<&Value> = risks.as_array().unwrap().iter().map(|risk| &risk["code"]).collect();
    let id = start(&fleet, "remote", text, json!({"bake_seconds": 10, "accept": accept}));
    let reason = ends(&fleet, &id, "rolled_back")["reason"].to_string();
    assert!(reason.contains("fenced"), "{reason}");
    fleet.wait_ready();
}
