//! Which nodes restart next, and which may do so together.

use std::collections::BTreeSet;

use crate::{Node, NodeId, Observation};

/// Picks up to `limit` nodes of `pool` that share no partition and that `admit` lets stop beside those picked before.
pub fn wave(
    observation: &Observation,
    pool: &BTreeSet<NodeId>,
    limit: usize,
    mut admit: impl FnMut(&Node, &[NodeId]) -> bool,
) -> Vec<NodeId> {
    let active = observation.active_controller;
    let active_rack = active.and_then(|id| observation.node(id)).and_then(|node| node.rack.as_ref());
    let lagging: BTreeSet<NodeId> = (observation.partitions().map(|(_, partition)| partition))
        .filter(|partition| partition.isr.len() < partition.replicas.len())
        .flat_map(|partition| partition.replicas.iter().filter(|node| !partition.isr.contains(node)).copied())
        .collect();
    let mut candidates: Vec<&Node> = observation.nodes.iter().filter(|node| pool.contains(&node.id)).collect();
    let is_ready = |node: &Node| observation.is_up(node) && !lagging.contains(&node.id);
    // Racks only make it likely that neighbours in this order can go together. Placement decides.
    candidates.sort_by_key(|node| {
        let rack = node.rack.as_ref();
        (is_ready(node), Some(node.id) == active, node.broker, rack.is_some() && rack == active_rack, rack, node.id)
    });

    let mut picked = Vec::new();
    let mut partners = BTreeSet::new();
    for node in candidates {
        let too_early = Some(node.id) == active && is_ready(node) && picked.len() + 1 < pool.len();
        let clashes = partners.contains(&node.id) && !node.is_stopped();
        if picked.len() < limit && !too_early && !clashes && admit(node, &picked) {
            picked.push(node.id);
            if limit > 1 {
                let shared = observation.partitions().filter(|(_, partition)| partition.replicas.contains(&node.id));
                partners.extend(shared.flat_map(|(_, partition)| partition.replicas.iter().copied()));
            }
        }
    }
    picked
}

/// The waves that a healthy cluster would restart `pool` in. The first is the canary alone.
pub fn foresee(observation: &Observation, mut pool: BTreeSet<NodeId>, max_parallel: u32) -> Vec<Vec<NodeId>> {
    let spare = (observation.voters().saturating_sub(1) / 2).max(1);
    let votes = |id: &&NodeId| observation.node(**id).is_some_and(|node| observation.votes(node));
    let mut waves: Vec<Vec<NodeId>> = Vec::new();
    loop {
        let limit = if waves.is_empty() { 1 } else { max_parallel.max(1) as usize };
        let nodes = wave(observation, &pool, limit, |node, together| {
            !observation.votes(node) || together.iter().filter(votes).count() < spare
        });
        if nodes.is_empty() {
            return waves;
        }
        pool.retain(|node| !nodes.contains(node));
        waves.push(nodes);
    }
}

/// Why a node has its place in the order.
pub fn reason(observation: &Observation, node: NodeId, canary: bool, wave_size: usize) -> &'static str {
    if observation.node(node).is_some_and(|node| observation.unreadiness(node).is_some()) {
        "it is not ready, so it goes first"
    } else if observation.active_controller == Some(node) {
        "it is the active controller, so it goes last"
    } else if canary {
        "one node goes first, as a canary"
    } else if wave_size > 1 {
        "it shares no partition with the others in its wave"
    } else {
        "Kafka reads the change only at start-up"
    }
}
