//! Which partitions' offsets are read.

use std::collections::BTreeMap;

use crate::{NodeId, Observation, PartitionId};

/// Each look reads this many at most, and the rollout stores a baseline for each.
const MOST_PARTITIONS: usize = 2000;

/// All partitions; or of a large cluster, those that cover most topics on every broker. The choice rests on placement
/// and not on who leads, so it stays the same through a rollout.
pub(super) fn partitions(observation: &Observation) -> Vec<PartitionId> {
    let mut ranked = Vec::new();
    for topic in &observation.topics {
        let mut seen = BTreeMap::<Option<NodeId>, usize>::new();
        for partition in &topic.partitions {
            let rank = seen.entry(partition.replicas.first().copied()).or_default();
            ranked.push((*rank, topic, partition));
            *rank += 1;
        }
    }
    ranked.sort_by_key(|(rank, ..)| *rank);
    ranked.into_iter().take(MOST_PARTITIONS).map(|(_, topic, partition)| topic.id_of(partition)).collect()
}
