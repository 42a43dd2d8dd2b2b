//! A follower that is out of sync need not be the one at fault.

use kafconf_planner::{Command, OnFailure, RolloutState};

use crate::sim::{Cluster, Life, REFUSES_FOLLOWERS, Service};

const RESTART: &str = "auto.create.topics.enable=false";

fn without_bake() -> Service {
    let mut service = Service::new(Cluster::of_three());
    service.options.bake_seconds = 0;
    service
}

fn assert_whole(service: &mut Service) {
    service.pass(1_000);
    let cluster = &service.cluster;
    assert_eq!(cluster.nodes_running(REFUSES_FOLLOWERS), [0; 0], "{}", service.transcript.join("\n"));
    assert!(cluster.topics[0].partitions.iter().all(|partition| partition.isr.len() == 3));
}

#[test]
fn a_leader_that_refuses_its_followers_is_blamed_and_reverted_first() {
    let mut service = without_bake();
    service.start(REFUSES_FOLLOWERS);
    assert_eq!(service.run(), RolloutState::RolledBack, "{}", service.transcript.join("\n"));
    assert!(service.rollout().reason.as_ref().unwrap().contains("cannot fetch from node 2"));
    assert_eq!(service.waves().concat(), [2, 3, 2, 3]);
    assert_whole(&mut service);
}

#[test]
fn a_rollback_gets_past_leaders_that_refuse_their_followers() {
    let mut service = without_bake();
    service.options.on_failure = OnFailure::Pause;
    service.start(REFUSES_FOLLOWERS);
    assert_eq!(service.run(), RolloutState::Paused);
    service.command(Command::Abort);
    assert_eq!(service.run(), RolloutState::Aborted);
    service.pass(60_000);
    service.start_rollback("");
    assert_eq!(service.run(), RolloutState::Succeeded, "{}", service.transcript.join("\n"));
    assert_whole(&mut service);
}

#[test]
fn a_rollback_gets_through_when_every_leader_refuses_its_followers() {
    let mut service = without_bake();
    let partitions = std::mem::take(&mut service.cluster.topics[0].partitions);
    service.apply(REFUSES_FOLLOWERS);
    service.cluster.topics[0].partitions = partitions;
    service.pass(60_000);
    assert!(service.cluster.topics[0].partitions.iter().all(|partition| partition.isr.len() == 1));
    service.start_rollback("");
    assert_eq!(service.run(), RolloutState::Succeeded, "{}", service.transcript.join("\n"));
    assert_whole(&mut service);
}

#[test]
fn a_stalled_reassignment_onto_a_touched_node_is_waited_for_and_is_not_its_failure() {
    let mut cluster = Cluster::of_three();
    cluster.add_topic("moving", &[&[1, 3]]).own.insert("min.insync.replicas".into(), "1".into());
    let mut service = Service::new(cluster);
    service.start(RESTART);
    service.run_until_baking();
    service.cluster.topics[1].partitions[0].replicas.push(2);
    service.cluster.topics[1].partitions[0].adding = Some(2);
    assert_eq!((service.run(), service.rollout().reverting), (RolloutState::Paused, false));
    assert!(service.rollout().reason.as_ref().unwrap().contains("reassignment of moving-0"));
    assert!(matches!(service.cluster.node(2).life, Life::Up { .. }));

    service.cluster.topics[1].partitions[0].adding = None;
    service.command(Command::Resume(Vec::new()));
    assert_eq!((service.run(), service.stops()), (RolloutState::Succeeded, vec![1, 1, 1]));
}
