//! When a node may stop, and in which order nodes do.

use kafconf_planner::{Command, Depth, Gap, NodeId, RiskCode, RolloutState, StepState, survey};

use crate::sim::{Cluster, Life, Service, Shape, settings};

const RESTART: &str = "auto.create.topics.enable=false";

fn waiting(service: &Service) -> &str {
    &service.rollout().waiting.as_ref().unwrap().message
}

#[test]
fn nodes_restart_one_at_a_time_with_the_active_controller_last_and_lead_again() {
    let mut service = Service::new(Cluster::of_three());
    service.apply(RESTART);
    assert_eq!(service.waves(), [[2], [3], [1]]);
    let status = survey::status(&service.cluster.look(Depth::Partitions), service.now());
    assert_eq!(status.partitions.unwrap().not_preferred, [""; 0]);
    assert_eq!(status.quorum.unwrap().tolerates, 1);
}

#[test]
fn the_active_controller_is_looked_up_again_before_each_stop() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.cluster.active = Some(2);
    service.run();
    assert_eq!(service.waves(), [[1], [3], [2]]);
}

#[test]
fn leaders_placed_by_hand_stay_where_they_were() {
    let mut cluster = Cluster::of_three();
    cluster.nodes.iter_mut().for_each(|node| node.base.extend(settings("auto.leader.rebalance.enable=false")));
    cluster.topics[0].partitions[1].leader = Some(1);
    let mut service = Service::new(cluster);
    service.start(RESTART);
    service.run_until(|service| service.cluster.node(3).stops == 1);
    assert_eq!(service.cluster.topics[0].partitions[1].leader, Some(1));
}

#[test]
fn leaders_come_back_only_after_the_set_delay() {
    let mut service = Service::new(Cluster::of_three());
    service.patience.elect_after = std::time::Duration::from_secs(400);
    service.start(RESTART);
    let leads = |service: &Service| service.cluster.topics[0].partitions[1].leader == Some(2);
    service.run_for(390_000);
    assert!(!leads(&service));
    assert_eq!(service.run_for(30_000), RolloutState::Running);
    assert!(leads(&service));
}

#[test]
fn the_minimum_isr_rises_only_once_every_partition_has_that_many_in_sync() {
    let mut cluster = Cluster::of_three();
    cluster.node_mut(3).life = Life::Up { syncs_at: 100_000 };
    cluster.topics[0].partitions[0].isr = vec![1, 2];
    let mut service = Service::new(cluster);
    let text = "min.insync.replicas=3";
    assert_eq!(service.plan(text).changes[0].notes, ["it waits until enough replicas are in sync for orders-0"]);
    service.start(text);
    service.run_for(90_000);
    assert_eq!(service.cluster.values("min.insync.replicas"), ["2"; 3]);
    assert_eq!(service.run(), RolloutState::Succeeded);
}

#[test]
fn a_node_that_has_just_frozen_closes_the_gate_although_metadata_shows_it_in_sync() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.cluster.node_mut(3).frozen_until = 100_000;
    assert_eq!(service.run_for(90_000), RolloutState::Running);
    assert_eq!(service.stops(), [0, 0, 0]);
    assert_eq!(service.rollout().waiting.as_ref().unwrap().nodes, [3]);
    assert_eq!(service.run(), RolloutState::Succeeded);
}

#[test]
fn a_closed_gate_names_its_partitions_and_pauses_after_five_minutes_without_rolling_back() {
    let mut cluster = Cluster::new(4, Shape::Separate(3));
    cluster.add_topic("orders", &[&[1, 2, 4]]);
    let mut service = Service::new(cluster);
    service.start(RESTART);
    service.run_until(|service| service.cluster.node(1).stops == 1);
    service.run_until(|service| service.rollout().steps[1].state == StepState::Done);
    service.cluster.node_mut(4).life = Life::Up { syncs_at: i64::MAX };
    service.cluster.node_mut(4).catch_up = i64::MAX / 2;
    service.cluster.topics[0].own.extend(settings("min.insync.replicas=2"));
    service.cluster.topics[0].partitions[0].isr = vec![1];
    service.cluster.node_mut(2).life = Life::Up { syncs_at: i64::MAX };
    service.run_for(200_000);
    assert_eq!(service.rollout().waiting.as_ref().unwrap().partitions, ["orders-0"]);
    assert_eq!(service.run(), RolloutState::Paused);
    assert!(service.rollout().reason.as_ref().unwrap().contains("no progress for 300 s"));
    assert_eq!(service.stops()[..4], [1, 0, 1, 0]);
}

#[test]
fn the_five_minutes_count_afresh_when_the_service_starts() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.cluster.node_mut(3).frozen_until = i64::MAX;
    service.run_for(290_000);
    service.crash(60_000);
    assert_eq!(service.run_for(290_000), RolloutState::Running);
    assert_eq!(service.run_for(20_000), RolloutState::Paused);
}

#[test]
fn a_node_that_is_out_of_sync_goes_first_since_stopping_it_changes_nothing() {
    let mut cluster = Cluster::of_three();
    cluster.node_mut(3).life = Life::Up { syncs_at: i64::MAX };
    cluster.topics[0].partitions.iter_mut().for_each(|partition| partition.isr = vec![1, 2]);
    let mut service = Service::new(cluster);
    service.apply(RESTART);
    assert_eq!(service.waves(), [[3], [2], [1]]);
}

#[test]
fn a_risk_that_appears_later_pauses_at_once_until_it_is_accepted() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.run_until(|service| service.cluster.node(2).stops == 1);
    service.cluster.add_topic("lonely", &[&[3]]);
    assert_eq!(service.run(), RolloutState::Paused);
    assert_eq!(service.rollout().risks[0].partitions, ["lonely-0"]);
    service.command(Command::Resume(Vec::new()));
    assert_eq!((service.run(), service.stops()), (RolloutState::Paused, vec![0, 1, 0]));
    service.command(Command::Resume(vec![RiskCode::SingleReplicaOffline]));
    assert_eq!((service.run(), service.stops()), (RolloutState::Succeeded, vec![1, 1, 1]));
}

#[test]
fn a_hidden_partition_or_a_failed_call_closes_the_gate() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.distort = |observation| observation.hidden.push("secret-0".into());
    service.run_for(20_000);
    assert!(waiting(&service).contains("an ACL hides secret-0"));
    service.distort = |observation| observation.gaps.push(Gap { denied: false, message: "timed out".into() });
    service.run_for(20_000);
    assert!(waiting(&service).contains("timed out"));
    assert_eq!(service.stops(), [0, 0, 0]);
}

#[test]
fn a_voter_that_no_longer_fetches_or_trails_by_the_timeout_is_not_counted() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.distort = |observation| {
        observation.quorum.as_mut().unwrap().voters[1..].iter_mut().for_each(|voter| voter.fetching = false)
    };
    service.run_for(20_000);
    assert!(waiting(&service).contains("only 1 of 3 voters"), "{}", waiting(&service));
    service.distort = |observation| {
        let voters = &mut observation.quorum.as_mut().unwrap().voters;
        (voters[1].caught_up_at, voters[2].caught_up_at) = (None, voters[0].caught_up_at.map(|at| at - 2_000));
    };
    service.run_for(20_000);
    assert_eq!(service.stops(), [0, 0, 0]);
}

#[test]
fn an_agent_that_returns_late_finds_its_permission_gone() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.cluster.node_mut(2).agent_down_until = 60_000;
    service.run_for(30_000);
    service.cluster.node_mut(3).frozen_until = 120_000;
    service.run_for(85_000);
    assert_eq!(service.stops(), [0, 0, 0]);
    assert_eq!((service.run(), service.stops()), (RolloutState::Succeeded, vec![1, 1, 1]));
}

#[test]
fn sixty_brokers_in_three_racks_take_a_canary_and_three_waves() {
    let mut cluster = Cluster::new(60, Shape::Separate(3));
    cluster.nodes.iter_mut().for_each(|node| node.rack = Some(format!("rack-{}", node.id % 3)));
    let mut rng = fastrand::Rng::with_seed(1);
    let placement: Vec<[NodeId; 3]> = (0..900).map(|_| [1, 2, 3].map(|rack| rack + 3 * rng.i32(0..20))).collect();
    cluster.add_topic("orders", &placement.iter().map(|on| &on[..]).collect::<Vec<_>>());
    let mut service = Service::new(cluster);
    service.options.max_parallel = 20;
    service.apply(RESTART);
    assert_eq!(service.waves().iter().map(Vec::len).collect::<Vec<_>>(), [1, 19, 20, 20]);
}

#[test]
fn a_common_rack_proves_nothing_and_the_quorum_spares_only_a_minority() {
    let mut cluster = Cluster::new(5, Shape::Combined(5));
    cluster.nodes.iter_mut().for_each(|node| node.rack = Some("a".into()));
    cluster.add_topic("orders", &[&[3, 4, 1]]);
    let mut service = Service::new(cluster);
    service.options.max_parallel = 5;
    service.apply(RESTART);
    assert_eq!(service.waves(), [vec![2], vec![3, 5], vec![4], vec![1]]);
}
