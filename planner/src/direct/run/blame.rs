//! Whose fault it is that a follower is out of sync.
//!
//! Say node 1 has restarted with `socket.request.max.bytes=700`. It looks well, but refuses its followers' fetches. Node 3
//! restarts next, and rejoins the ISRs that node 2 leads but not those of node 1. Reverting node 3 cures nothing, and the
//! gate would never let node 1 stop, as its partitions lack replicas. So node 1 is blamed: nobody waits for its
//! followers any more, and it restarts first.

use std::collections::BTreeSet;

use super::direct::Direct;
use crate::rollout::{Cause, Failure, Turn};
use crate::{Node, NodeId, PartitionId, Rollout, Stage, words};

impl Direct<'_> {
    /// The partitions for which a node should be in sync and is not, each with its leader.
    fn lagging(&self, with_excused: bool, node: &Node) -> Vec<(PartitionId, NodeId)> {
        let excused = if with_excused { None } else { self.progress.excused.get(&node.id) };
        let mut lagging = Vec::new();
        for (topic, partition) in self.observation.partitions().filter(|(_, partition)| partition.lacks(node.id)) {
            let id = topic.id_of(partition);
            if excused.is_some_and(|excused| excused.contains(&id)) || self.observation.is_being_added(&id, node.id) {
                continue;
            }
            if let Some(leader) = partition.leader
                && !self.progress.blamed_leaders.contains(&leader)
            {
                lagging.push((id, leader));
            }
        }
        lagging
    }

    /// The partitions for which a node should be in sync and is not. Those that it lacked before the rollout count
    /// only `with_excused`.
    pub(super) fn partitions_behind(&self, with_excused: bool, node: &Node) -> Vec<PartitionId> {
        self.lagging(with_excused, node).into_iter().map(|(partition, _)| partition).collect()
    }

    /// A replica that was out of sync before the rollout counts like any other once it has been in sync.
    pub(super) fn end_excuses(&mut self) {
        if self.progress.excused.is_empty() {
            return;
        }
        for (topic, partition) in self.observation.partitions() {
            for node in &partition.isr {
                if let Some(excused) = self.progress.excused.get_mut(node) {
                    excused.remove(&topic.id_of(partition));
                }
            }
        }
        self.progress.excused.retain(|_, partitions| !partitions.is_empty());
    }

    /// The leaders that keep a follower out of sync, if the evidence is against them and not against the follower.
    pub(super) fn leaders_at_fault(&self, rollout: &Rollout, follower: &Node) -> BTreeSet<NodeId> {
        let lagging = self.lagging(rollout.is_going_back(), follower);
        let leaders: BTreeSet<NodeId> = lagging.into_iter().map(|(_, leader)| leader).collect();
        if !follower.answers || !leaders.iter().all(|leader| self.runs_suspect_values(rollout, *leader)) {
            return BTreeSet::new();
        }
        let follows_another = self.observation.partitions().any(|(_, partition)| {
            let other = partition.leader.filter(|leader| *leader != follower.id && !leaders.contains(leader));
            other.is_some() && partition.isr.contains(&follower.id)
        });
        // Where every node has the bad value, there is no other leader to prove the follower sound.
        let nobody_follows = rollout.is_going_back() && leaders.iter().all(|leader| self.has_no_follower(*leader));
        if follows_another || nobody_follows { leaders } else { BTreeSet::new() }
    }

    /// Whether the node runs values that are being brought in, or that a restart has yet to take out.
    fn runs_suspect_values(&self, rollout: &Rollout, node: NodeId) -> bool {
        if rollout.is_going_back() { rollout.awaits_restart(node) } else { self.progress.touched.contains(&node) }
    }

    /// Whether the node leads a partition with which none of its followers keeps up.
    fn has_no_follower(&self, leader: NodeId) -> bool {
        self.observation.partitions().any(|(_, partition)| partition.replicas.len() > 1 && partition.isr == [leader])
    }

    /// On the way forward, that is the rollout's failure. On the way back, it only decides who restarts next.
    pub(super) fn blame_leaders(
        &mut self,
        turn: &mut Turn,
        follower: &Node,
        leaders: BTreeSet<NodeId>,
    ) -> Option<Failure> {
        let first = *leaders.first()?;
        let named = Vec::from_iter(leaders);
        let reason = format!(
            "node {} cannot fetch from {}: it has stayed out of the ISR of {} for {} s",
            follower.id,
            words::nodes(&named),
            words::list(self.partitions_behind(turn.rollout.is_going_back(), follower)),
            turn.patience.fail_after.as_secs(),
        );
        self.progress.blamed_leaders.extend(&named);
        if !turn.rollout.is_going_back() {
            return Some(Failure { cause: Cause::Leader(first), reason });
        }
        turn.record(&named, Stage::Gate, format!("{reason}; the leader restarts first"));
        turn.made_progress = true;
        None
    }

    /// A leader answers for its followers again once no restart is left that could cure it.
    pub(super) fn release_blamed_leaders(&mut self, rollout: &Rollout) {
        if self.progress.replan && rollout.reverting {
            // The restarts of the way back are yet to be planned.
            return;
        }
        if rollout.aborting {
            // No restart is coming, and the one under way must be able to end without this leader's partitions.
            return;
        }
        self.progress.blamed_leaders.retain(|leader| rollout.is_going_back() && rollout.awaits_restart(*leader));
    }
}
