//! Which nodes restart next, and which may do so together.

use std::collections::BTreeSet;

use crate::{Node, NodeId, Observation};

/// What the order of restarts depends on, gathered in one pass over the partitions.
pub struct RestartOrder<'a> {
    observation: &'a Observation,
    /// The nodes that are out of some ISR.
    lagging: BTreeSet<NodeId>,
    /// The pairs of nodes that share a partition, lower id first. Empty when nodes restart one at a time.
    partners: BTreeSet<(NodeId, NodeId)>,
    max_parallel: usize,
}

impl<'a> RestartOrder<'a> {
    pub fn new(observation: &'a Observation, max_parallel: u32) -> Self {
        let (mut lagging, mut partners) = (BTreeSet::new(), BTreeSet::new());
        for (_, partition) in observation.partitions() {
            let replicas = &partition.replicas;
            if partition.isr.len() < replicas.len() {
                lagging.extend(replicas.iter().filter(|node| !partition.isr.contains(node)));
            }
            if max_parallel > 1 {
                for &low in replicas {
                    partners.extend(replicas.iter().filter(|high| low < **high).map(|high| (low, *high)));
                }
            }
        }
        Self { observation, lagging, partners, max_parallel: max_parallel.max(1) as usize }
    }

    /// Picks at most `room` nodes of `pool` that share no partition, and that `admit` lets stop beside those before.
    pub fn wave(
        &self,
        pool: &BTreeSet<NodeId>,
        room: usize,
        mut admit: impl FnMut(&Node, &[NodeId]) -> bool,
    ) -> Vec<NodeId> {
        let observation = self.observation;
        let active = observation.active_controller;
        let active_rack = active.and_then(|id| observation.node(id)).and_then(|node| node.rack.as_ref());
        let mut candidates: Vec<&Node> = observation.nodes.iter().filter(|node| pool.contains(&node.id)).collect();
        // Racks only make it likely that neighbours in this order can go together. Placement decides.
        candidates.sort_by_key(|node| {
            let rack = node.rack.as_ref();
            (
                self.is_ready(node),
                Some(node.id) == active,
                node.broker,
                rack.is_some() && rack == active_rack,
                rack,
                node.id,
            )
        });

        let mut picked: Vec<NodeId> = Vec::new();
        for node in candidates {
            let too_early = Some(node.id) == active && self.is_ready(node) && picked.len() + 1 < pool.len();
            let clashes = picked.iter().any(|&other| self.partners.contains(&(other.min(node.id), other.max(node.id))));
            if picked.len() < room.min(self.max_parallel) && !too_early && !clashes && admit(node, &picked) {
                picked.push(node.id);
            }
        }
        picked
    }

    /// The waves that a healthy cluster would restart `pool` in. The first is the canary alone. If that is a controller,
    /// which shows nothing of what clients will see, the first broker goes without another too.
    pub fn foresee(&self, mut pool: BTreeSet<NodeId>) -> Vec<Vec<NodeId>> {
        let observation = self.observation;
        let spare = (observation.voters().saturating_sub(1) / 2).max(1);
        let votes = |id: &&NodeId| observation.node(**id).is_some_and(|node| observation.votes(node));
        let mut waves: Vec<Vec<NodeId>> = Vec::new();
        loop {
            let room = if waves.is_empty() { 1 } else { pool.len() };
            let has_broker_gone = waves.iter().any(|wave| self.has_broker(wave));
            let nodes = self.wave(&pool, room, |node, together| {
                if node.broker && !has_broker_gone && self.has_broker(together) {
                    return false;
                }
                !observation.votes(node) || together.iter().filter(votes).count() < spare
            });
            if nodes.is_empty() {
                return waves;
            }
            pool.retain(|node| !nodes.contains(node));
            waves.push(nodes);
        }
    }

    pub fn has_broker(&self, nodes: &[NodeId]) -> bool {
        self.observation.brokers().any(|node| nodes.contains(&node.id))
    }

    /// Why a node has its place in the order. `is_asked` says that the restart is wanted for its own sake.
    pub fn reason(&self, node: NodeId, canary: bool, wave_size: usize, is_asked: bool) -> &'static str {
        if self.observation.node(node).is_some_and(|node| !self.is_ready(node)) {
            "it is not ready, so it goes first"
        } else if self.observation.active_controller == Some(node) {
            "it is the active controller, so it goes last"
        } else if canary {
            "one node goes first, as a canary"
        } else if wave_size > 1 {
            "it shares no partition with the others in its wave"
        } else if is_asked {
            "it is next in turn"
        } else {
            "Kafka reads the change only at start-up"
        }
    }

    fn is_ready(&self, node: &Node) -> bool {
        self.observation.is_up(node) && !self.lagging.contains(&node.id)
    }
}
