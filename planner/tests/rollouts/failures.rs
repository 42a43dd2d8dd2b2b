//! Nodes that do not come back, and operators who step in.

use kafconf_planner::{Command, OnFailure, Phase, RolloutState, Stage};

use crate::sim::{ANSWERS_NOBODY, Cluster, EXITS, NEVER_SYNCS, Service, Shape};

const RESTART: &str = "auto.create.topics.enable=false";

#[test]
fn each_way_of_not_coming_back_rolls_back_with_one_node_touched() {
    for (line, reason) in
        [(EXITS, "node 2 exited"), (ANSWERS_NOBODY, "does not serve"), (NEVER_SYNCS, "out of the ISR")]
    {
        let mut service = Service::new(Cluster::of_three());
        service.start(&format!("{line}\nmessage.max.bytes=2000000\nlog.retention.ms=1000"));
        assert_eq!(service.run(), RolloutState::RolledBack, "{}", service.transcript.join("\n"));
        assert!(service.rollout().reason.as_ref().unwrap().contains(reason), "{:?}", service.rollout().reason);
        assert_eq!(service.waves().concat(), [2, 2]);
        assert_eq!(service.cluster.values("message.max.bytes"), ["1048588"; 3]);
        assert!(service.cluster.nodes.iter().all(|node| node.written.is_empty() && node.own.is_empty()));
        assert!(service.ledger.applied().is_none() && service.ledger.owned.is_empty() && !service.ledger.unfinished);
    }
}

#[test]
fn a_controller_that_still_fetches_but_answers_nobody_has_failed() {
    let mut service = Service::new(Cluster::new(3, Shape::Separate(3)));
    service.start(ANSWERS_NOBODY);
    assert_eq!(service.run(), RolloutState::RolledBack);
    assert_eq!(service.waves().concat(), [102, 102]);
}

#[test]
fn resuming_after_a_failure_gives_the_value_to_no_further_node() {
    let mut cluster = Cluster::new(4, Shape::Separate(3));
    cluster.add_topic("orders", &[&[1, 2, 3, 4]]);
    let mut service = Service::new(cluster);
    service.options.on_failure = OnFailure::Pause;
    service.start(NEVER_SYNCS);
    assert_eq!(service.run(), RolloutState::Paused);
    service.cluster.kill(4);
    service.command(Command::Resume(Vec::new()));
    assert_eq!(service.run(), RolloutState::Paused);
    assert_eq!(service.cluster.values("replica.socket.receive.buffer.bytes"), ["77777", "65536", "65536", "65536"]);
}

#[test]
fn a_cluster_of_one_rolls_back_too() {
    for line in [EXITS, ANSWERS_NOBODY] {
        let mut service = Service::new(Cluster::new(1, Shape::Combined(1)));
        service.start(line);
        assert_eq!(service.run(), RolloutState::RolledBack, "{}", service.transcript.join("\n"));
    }
}

#[test]
fn slow_recovery_and_slow_catching_up_are_progress() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.node_mut(2).recovery = 900_000;
    service.cluster.node_mut(3).catch_up = 900_000;
    service.apply(RESTART);
    assert_eq!(service.stops(), [1, 1, 1]);
}

#[test]
fn being_unable_to_see_the_cluster_pauses_and_reverts_nothing() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.run_until(|service| service.cluster.node(2).stops == 1);
    service.distort = |observation| {
        (observation.topics, observation.quorum) = (Vec::new(), None);
        observation.nodes.iter_mut().for_each(|node| (node.answers, node.config) = (false, None));
    };
    assert_eq!((service.run(), service.rollout().reverting), (RolloutState::Paused, false));
    service.distort = |_| {};
    service.command(Command::Resume(Vec::new()));
    assert_eq!((service.run(), service.stops()), (RolloutState::Succeeded, vec![1, 1, 1]));
}

#[test]
fn a_dead_node_left_by_abort_is_repaired_first_by_the_next_apply() {
    let mut service = Service::new(Cluster::of_three());
    service.options.on_failure = OnFailure::Pause;
    service.start(EXITS);
    assert_eq!(service.run(), RolloutState::Paused);
    service.command(Command::Abort);
    assert_eq!(service.run(), RolloutState::Aborted);
    assert!(service.ledger.unfinished);

    let plan = service.plan(RESTART);
    assert_eq!((plan.steps[0].phase, plan.steps[0].summary.as_str()), (Phase::Repair, "start node 2"));
    service.apply(RESTART);
    assert_eq!(service.waves(), [[2], [3], [1]]);
    assert_eq!(service.cluster.values("replica.selector.class"), [""; 3]);
}

#[test]
fn a_majority_that_is_down_starts_together() {
    let mut service = Service::new(Cluster::of_three());
    (1..=3).for_each(|id| service.cluster.kill(id));
    service.pass(20_000);
    service.apply("message.max.bytes=2000000");
    assert_eq!(service.waves(), [[1, 2, 3]]);
}

#[test]
fn abort_finishes_the_current_node_and_reverts_nothing() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    service.run_until(|service| service.cluster.node(2).stops == 1);
    service.command(Command::Abort);
    assert_eq!(service.run(), RolloutState::Aborted);
    assert_eq!(service.rollout().events.last().unwrap().stage, Stage::Done);
    assert_eq!(service.cluster.values("auto.create.topics.enable"), ["true", "false", "true"]);
    assert!(service.ledger.applied().is_none());
}

#[test]
fn a_node_that_dies_during_the_bake_keeps_the_lasting_change_out() {
    let mut service = Service::new(Cluster::of_three());
    service.start("message.max.bytes=2000000\nlog.retention.ms=1000");
    service.run_until(|service| {
        service.rollout().events.last().is_some_and(|e| e.stage == Stage::Bake && e.nodes.len() == 3)
    });
    service.cluster.kill(3);
    assert_eq!(service.run(), RolloutState::RolledBack);
    assert!(service.transcript.iter().skip(1).all(|line| !line.contains("log.retention.ms")));
}

#[test]
fn a_rollout_from_a_backup_touches_no_node() {
    let mut service = Service::new(Cluster::of_three());
    service.options.bake_seconds = 0;
    service.start(RESTART);
    service.tick();
    service.restore_backup();
    service.pass(10);
    assert_eq!((service.run(), service.stops()), (RolloutState::Aborted, vec![0, 0, 0]));
}

#[test]
fn a_lost_reply_does_not_resend_the_minimum_isr() {
    let mut service = Service::new(Cluster::of_three());
    service.start("min.insync.replicas=1");
    service.run_until(|service| service.cluster.node(1).written.contains_key("min.insync.replicas"));
    service.loses_reply = true;
    assert_eq!(service.run(), RolloutState::Succeeded);
}

#[test]
fn rollback_walks_back_through_the_successes() {
    let mut service = Service::new(Cluster::of_three());
    service.apply("message.max.bytes=2000000");
    assert_eq!(service.ledger.rollback_target(true), None);
    service.apply("message.max.bytes=3000000");
    let target = |converged| service.ledger.rollback_target(converged).unwrap().revision.revision;
    assert_eq!((target(true), target(false)), (1, 2));
}

#[test]
fn the_only_broker_is_rolled_back_when_it_comes_up_and_refuses_us() {
    let mut service = Service::new(Cluster::new(1, crate::sim::Shape::Combined(1)));
    service.distort = |observation| {
        let refusal = kafconf_planner::Gap { denied: true, message: "cannot reach the cluster".into() };
        observation.gaps.extend((!observation.nodes[0].answers).then_some(refusal));
    };
    service.start(crate::sim::ANSWERS_NOBODY);
    assert_eq!(service.run(), RolloutState::RolledBack, "{}", service.transcript.join("\n"));
}
