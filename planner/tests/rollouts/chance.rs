//! Random clusters, and random faults for them.

use fastrand::Rng;
use kafconf_planner::{Command, NodeId};
use kafconf_validator::Release;

use crate::sim::{Cluster, Service, Shape, settings};

/// Makes one thing go wrong. True if that was the death of a node.
pub fn strike(rng: &mut Rng, service: &mut Service) -> bool {
    let (id, now) = (rng.choice(&service.cluster.nodes).unwrap().id, service.cluster.now);
    let kind = rng.u8(..13);
    service.note(format!("fault {kind} on node {id}"));
    match kind {
        0 | 1 => service.crash(rng.i64(0..400_000)),
        2 => service.cluster.kill(id),
        3 => service.cluster.node_mut(id).frozen_until = now + rng.i64(1_000..50_000),
        4 => service.cluster.node_mut(id).agent_down_until = now + rng.i64(1_000..100_000),
        5 => service.loses_request = true,
        6 => service.loses_reply = true,
        7 => service.cluster.node_mut(id).recovery = rng.i64(30_000..500_000),
        8 => service.cluster.node_mut(id).catch_up = rng.i64(30_000..400_000),
        9 | 10 => service.command(Command::Pause),
        11 => service.command(Command::TurnRound),
        _ => service.command(Command::Abort),
    }
    service.surprised |= matches!(kind, 2 | 3);
    kind == 2
}

pub fn random_cluster(rng: &mut Rng) -> Cluster {
    let brokers = match rng.u8(..40) {
        0 => rng.usize(13..=60),
        1..8 => rng.usize(6..=12),
        _ => rng.usize(1..=5),
    };
    let voters = rng.choice([1, 2, 3, 3, 3, 5]).unwrap();
    let shape = rng.choice([Shape::Combined(voters.min(brokers)), Shape::Separate(voters), Shape::Zookeeper]).unwrap();
    let mut cluster = Cluster::new(brokers, shape);
    if rng.u8(..3) == 0 {
        cluster.release = Release::new(3, 6);
    } else if shape != Shape::Zookeeper && rng.bool() {
        cluster.enable_elr();
    }
    let (racks, in_hours, uneven) = (rng.i32(1..=3), rng.bool(), rng.u8(..5) == 0);
    for node in &mut cluster.nodes {
        node.rack = (racks > 1).then(|| format!("rack-{}", node.id % racks));
        node.base.extend(settings(if in_hours { "log.retention.hours=240" } else { "" }));
        // Controllers keep one count: they take no override of their own, so no way leads between distant ones.
        node.base.extend(
            (uneven && node.broker).then(|| ("num.io.threads".into(), rng.choice(["2", "8", "32"]).unwrap().into())),
        );
    }
    // Other people's overrides.
    let safe_for_logs = !in_hours || cluster.release >= Release::new(3, 9);
    if rng.u8(..3) == 0 && safe_for_logs {
        cluster.overrides.insert("message.max.bytes".into(), "1500000".into());
    }
    if rng.u8(..3) == 0 {
        let node = cluster.node_mut(rng.i32(1..=brokers as i32));
        node.own.extend(settings(rng.choice(["num.replica.fetchers=2", "log.retention.ms=1209600000"]).unwrap()));
    }
    for number in 0..rng.usize(0..=4) {
        let replicas = rng.choice([1, 2, 3, 3, 3, 4]).unwrap().min(brokers);
        let mut ids: Vec<NodeId> = (1..=brokers as NodeId).collect();
        let placement: Vec<Vec<NodeId>> = (0..rng.usize(1..=brokers))
            .map(|_| {
                rng.shuffle(&mut ids);
                ids[..replicas].to_vec()
            })
            .collect();
        let topic =
            cluster.add_topic(&format!("topic{number}"), &placement.iter().map(Vec::as_slice).collect::<Vec<_>>());
        topic
            .own
            .extend((rng.u8(..4) == 0).then(|| ("min.insync.replicas".into(), rng.usize(1..=replicas).to_string())));
    }
    cluster
}
