//! The risks of restarting nodes.

use crate::settings::keys::MIN_ISR;
use crate::{NodeId, Observation, Partition, Risk, RiskCode, words};

/// The risks of restarting each of `nodes` in turn, while topics that inherit their minimum ISR have `min_isr`.
pub fn of_restarts(observation: &Observation, nodes: &[NodeId], min_isr: Option<i64>) -> Vec<Risk> {
    let mut risks = of_partitions(observation, nodes, min_isr);
    let voters = observation.voters();
    let stops_voter = observation.nodes.iter().any(|node| nodes.contains(&node.id) && observation.votes(node));
    risks.extend((stops_voter && voters <= 2).then(|| small_quorum(voters)));
    risks.extend(abrupt_stop(observation, nodes));
    risks
}

/// A broker without controlled shutdown takes its leaderships with it, although other replicas could have had them.
fn abrupt_stop(observation: &Observation, nodes: &[NodeId]) -> Option<Risk> {
    let stops_abruptly = |id: &NodeId| {
        let config = observation.node(*id).and_then(|node| node.config.as_ref());
        let value = config.and_then(|config| config.effective.get("controlled.shutdown.enable")?.as_deref());
        value.is_some_and(|value| value.eq_ignore_ascii_case("false"))
    };
    let abrupt: Vec<NodeId> = nodes.iter().copied().filter(stops_abruptly).collect();
    // Leaders move during a rollout, so any replica on such a node may lead by the time that it stops.
    let is_met = |partition: &Partition| {
        partition.replicas.len() > 1 && partition.replicas.iter().any(|replica| abrupt.contains(replica))
    };
    let topics = observation.topics.iter().filter(|topic| topic.partitions.iter().any(is_met));
    let topics: Vec<String> = topics.map(|topic| topic.name.clone()).collect();
    if topics.is_empty() {
        return None;
    }
    let message = format!(
        "controlled.shutdown.enable is false on {}, so at each stop, partitions of {} have no leader until the \
         controller misses the broker",
        words::nodes(&abrupt),
        words::list(&topics)
    );
    Some(Risk { topics, ..Risk::new(RiskCode::AbruptStop, message) })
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
        let min_isr = match inherited {
            Some(inherited) if !topic.own.contains(MIN_ISR) => inherited,
            _ => topic.min_isr(),
        };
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
