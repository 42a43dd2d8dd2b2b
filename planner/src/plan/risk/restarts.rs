//! The risks of restarting nodes.

use crate::settings::keys::MIN_ISR;
use crate::{NodeId, Observation, Risk, RiskCode, words};

/// The risks of restarting each of `nodes` in turn, while topics that inherit their minimum ISR have `min_isr`.
pub fn of_restarts(observation: &Observation, nodes: &[NodeId], min_isr: Option<i64>) -> Vec<Risk> {
    let mut risks = of_partitions(observation, nodes, min_isr);
    let voters = observation.voters();
    let stops_voter = observation.nodes.iter().any(|node| nodes.contains(&node.id) && observation.votes(node));
    risks.extend((stops_voter && voters <= 2).then(|| small_quorum(voters)));
    risks
}

pub(crate) fn small_quorum(voters: usize) -> Risk {
    let message = format!("the quorum has {}, so it has no majority while one restarts", words::count(voters, "voter"));
    Risk::new(RiskCode::SmallQuorum, message)
}

pub(crate) fn of_partitions(observation: &Observation, nodes: &[NodeId], min_isr: Option<i64>) -> Vec<Risk> {
    let inherited = min_isr.and_then(|number| usize::try_from(number).ok());
    let mut single = Risk::new(RiskCode::SingleReplicaOffline, String::new());
    let mut tight = Risk::new(RiskCode::NoIsrHeadroom, String::new());
    for topic in &observation.topics {
        let min_isr = inherited.filter(|_| !topic.own.contains(MIN_ISR)).unwrap_or_else(|| topic.min_isr());
        let unspared = topic.partitions.iter().filter(|partition| partition.replicas.len() <= min_isr.max(1));
        for partition in unspared.filter(|partition| partition.replicas.iter().any(|node| nodes.contains(node))) {
            let risk = if partition.replicas.len() == 1 { &mut single } else { &mut tight };
            risk.partitions.push(topic.id_of(partition).to_string());
            if risk.topics.last() != Some(&topic.name) {
                risk.topics.push(topic.name.clone());
            }
        }
    }
    single.message = format!("a restart takes the only replica of {} offline", words::list(&single.partitions));
    tight.message = format!(
        "acks=all writes to {} fail during each restart, because min.insync.replicas needs every replica",
        words::list(&tight.topics)
    );
    [tight, single].into_iter().filter(|risk| !risk.partitions.is_empty()).collect()
}
