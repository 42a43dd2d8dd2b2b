//! Whole simulated rollouts, event by event. A change of the planner that is meant to change nothing leaves them alone.

use kafconf_planner::{Command, OnFailure, Stage};

use crate::seeds;
use crate::sim::{ANSWERS_NOBODY, Cluster, EXITS, NEVER_SYNCS, Service, Shape};

const RESTART: &str = "auto.create.topics.enable=false";

#[test]
fn the_example() {
    let mut service = Service::new(Cluster::of_three());
    service.apply(
        "auto.create.topics.enable=false\nlog.retention.hours=24\nmin.insync.replicas=3\nnum.replica.fetchers=3",
    );
    service.apply("");
    insta::assert_snapshot!(service.transcript.join("\n"));
}

#[test]
fn nodes_that_do_not_come_back() {
    let mut service = Service::new(Cluster::of_three());
    for line in [EXITS, ANSWERS_NOBODY, NEVER_SYNCS] {
        service.start(&format!("{line}\nmessage.max.bytes=2000000"));
        service.run();
    }
    insta::assert_snapshot!(service.transcript.join("\n"));
}

#[test]
fn an_operator_steps_in() {
    let mut cluster = Cluster::new(3, Shape::Separate(3));
    cluster.add_topic("orders", &[&[1, 2, 3]]);
    let mut service = Service::new(cluster);
    service.start(RESTART);
    service.run_until(|service| service.rollout().events.last().is_some_and(|event| event.stage == Stage::Bake));
    service.command(Command::Pause);
    service.command(Command::Resume(Vec::new()));
    service.run();

    service.options.on_failure = OnFailure::Pause;
    service.start(EXITS);
    service.run();
    service.command(Command::Abort);
    service.run();
    service.apply(RESTART);
    insta::assert_snapshot!(service.transcript.join("\n"));
}

#[test]
fn random_stories() {
    insta::assert_snapshot!((0..6).map(seeds::transcript).collect::<Vec<_>>().join("\n\n"));
}
