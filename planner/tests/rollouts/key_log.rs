//! What the log of a cluster's values makes of rollouts and of drift.

use kafconf_planner::{ChangeCause, Command, Depth, KeyChange, KnownDrift, NodeId, RolloutState, survey};

use crate::sim::{Cluster, EXITS, Service, settings};

fn told(entries: &[KeyChange]) -> Vec<(ChangeCause, &str, &[NodeId])> {
    let of_size = entries.iter().filter(|entry| entry.key == "message.max.bytes");
    of_size.map(|entry| (entry.cause, entry.to.as_deref().unwrap(), &entry.nodes[..])).collect()
}

#[test]
fn a_value_that_was_rolled_back_is_logged_with_its_way_back() {
    let mut service = Service::new(Cluster::of_three());
    service.start(&format!("message.max.bytes=2000000\n{EXITS}"));
    assert_eq!(service.run(), RolloutState::RolledBack);
    let entries = service.rollout().key_changes(None);
    assert_eq!(
        told(&entries),
        [(ChangeCause::Attempt, "2000000", &[1, 2, 3][..]), (ChangeCause::Revert, "1048588", &[1, 2, 3])]
    );
    assert!(entries.last().unwrap().why.as_ref().unwrap().contains("exited"));
}

#[test]
fn drift_is_logged_once_when_it_comes_and_once_when_it_goes() {
    const TEXT: &str = "message.max.bytes=2000000";
    let (mut service, mut known) = (Service::new(Cluster::of_three()), KnownDrift::default());
    service.apply(TEXT);
    let mut look = |service: &Service| {
        known.update(&survey::drift(&settings(TEXT), &service.cluster.look(Depth::Nodes), service.now()), Some("r1"))
    };
    service.cluster.node_mut(3).own.extend(settings("message.max.bytes=5"));
    assert_eq!(told(&look(&service)), [(ChangeCause::Drift, "5", &[3][..])]);
    assert!(look(&service).is_empty());
    service.cluster.node_mut(3).frozen_until = service.cluster.now + 1_000;
    assert!(look(&service).is_empty(), "silence is no repair");
    service.pass(2_000);
    service.cluster.node_mut(3).own.clear();
    assert_eq!(told(&look(&service)), [(ChangeCause::DriftEnded, "2000000", &[3][..])]);
}

#[test]
fn what_an_aborted_rollout_has_left_is_not_blamed_on_a_stranger() {
    const TEXT: &str = "message.max.bytes=2000000";
    let mut service = Service::new(Cluster::of_three());
    service.apply(TEXT);
    service.start("message.max.bytes=3000000");
    service.run_until_baking();
    service.command(Command::Abort);
    service.run();
    let logged = service.rollout().key_changes(None);
    assert_eq!(told(&logged), [(ChangeCause::Attempt, "3000000", &[2][..])]);
    let report = survey::drift(&settings(TEXT), &service.cluster.look(Depth::Nodes), service.now());
    let news = KnownDrift::default().update(&report, Some("r2"));
    assert_eq!(news.into_iter().map(|entry| entry.unless_told_by(&logged)).collect::<Vec<_>>(), [None]);
}
