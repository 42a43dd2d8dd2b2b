//! The replication signal: whether followers really keep up, and whether partitions and log directories stay online.
//!
//! An ISR shrinks up to 45 s after a follower has stopped fetching, which is longer than most bakes. So followers are
//! judged by where their logs end.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::assessment::Changed;
use super::track::between;
use crate::rollout::Cause;
use crate::{NodeId, Observation, Offsets, PartitionId, SignalState, words};

/// A follower that has not got a record after this long does not keep up. It normally takes milliseconds.
pub(super) const LONGEST_LAG: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Replication {
    lags: Vec<Lag>,
    /// What was amiss before the first change, and so is not the rollout's doing.
    offline_before: BTreeSet<PartitionId>,
    behind_before: BTreeSet<(PartitionId, NodeId)>,
    failed_dirs_before: BTreeSet<NodeId>,
}

/// A follower whose log ended at `from` when its leader's ended at `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Lag {
    partition: PartitionId,
    follower: NodeId,
    from: i64,
    to: i64,
    since: Timestamp,
    has_moved: bool,
}

/// What replication says at one look.
pub(super) struct Finding {
    pub state: SignalState,
    pub detail: String,
    pub cause: Cause,
}

/// A replica that does not keep up.
struct Straggler {
    partition: PartitionId,
    follower: NodeId,
    leader: NodeId,
    /// It is not merely catching up after an absence: it should have these records, or gets none at all.
    is_stuck: bool,
}

impl Replication {
    /// Takes in where the logs end.
    pub fn sample(&mut self, observation: &Observation, offsets: &Offsets) {
        let end_of = |partition: &PartitionId, node| offsets.partitions.get(partition)?.log_ends.get(&node).copied();
        self.lags.retain_mut(|lag| {
            let Some(end) = end_of(&lag.partition, lag.follower) else { return false };
            lag.has_moved |= end != lag.from;
            end < lag.to
        });
        let known: BTreeSet<_> = self.lags.iter().map(|lag| (lag.partition.clone(), lag.follower)).collect();
        for (topic, partition) in observation.partitions() {
            let id = topic.id_of(partition);
            let Some(to) = partition.leader.and_then(|leader| end_of(&id, leader)) else { continue };
            for &follower in &partition.replicas {
                if let Some(from) = end_of(&id, follower)
                    && from < to
                    && !known.contains(&(id.clone(), follower))
                {
                    self.lags.push(Lag {
                        partition: id.clone(),
                        follower,
                        from,
                        to,
                        since: offsets.at,
                        has_moved: false,
                    });
                }
            }
        }
    }

    /// What is amiss now was so before the first change.
    pub fn end_baseline(&mut self, observation: &Observation, now: Timestamp) {
        let stragglers = self.stragglers(observation, now);
        self.behind_before = stragglers.into_iter().map(|one| (one.partition, one.follower)).collect();
        self.offline_before = offline(observation).collect();
        let with_failed_dirs = observation.nodes.iter().filter(|node| !node.failed_log_dirs.is_empty());
        self.failed_dirs_before = with_failed_dirs.map(|node| node.id).collect();
    }

    pub fn forget_lags(&mut self) {
        self.lags.clear();
    }

    pub fn finding(&self, observation: &Observation, changed: &Changed, now: Timestamp) -> Finding {
        for node in &observation.nodes {
            if !node.failed_log_dirs.is_empty() && !self.failed_dirs_before.contains(&node.id) {
                let state = if changed.nodes.contains(&node.id) { SignalState::Harmed } else { SignalState::Unknown };
                let detail = format!("a log directory has gone offline: {}", words::list(&node.failed_log_dirs));
                return Finding { state, detail, cause: Cause::Signal(Some(node.id)) };
            }
        }
        let offline: Vec<_> = offline(observation).filter(|id| !self.offline_before.contains(id)).collect();
        if !offline.is_empty() {
            let detail = format!("there is no leader for {}", words::list(offline));
            return Finding { state: SignalState::Harmed, detail, cause: Cause::Signal(None) };
        }

        let stragglers = self.stragglers(observation, now);
        let followers: BTreeSet<NodeId> = stragglers.iter().map(|one| one.follower).collect();
        let findings = followers.into_iter().map(|follower| {
            let own: Vec<&Straggler> = stragglers.iter().filter(|one| one.follower == follower).collect();
            blame(follower, &own, changed)
        });
        findings.min_by_key(|finding| finding.state != SignalState::Harmed).unwrap_or_else(|| {
            let partitions = words::count(observation.partitions().count(), "partition");
            let mut detail = format!("no replica of {partitions} has fallen behind");
            let still_ill = observation
                .partitions()
                .filter(|(_, partition)| partition.isr.len() < partition.replicas.len() || partition.leader.is_none());
            let still_ill: Vec<_> = still_ill.map(|(topic, partition)| topic.id_of(partition)).collect();
            if !still_ill.is_empty() {
                detail += &format!(
                    "; left out are the replicas that were away or moving already, of {}",
                    words::list(still_ill)
                );
            }
            Finding { state: SignalState::Well, detail, cause: Cause::Signal(None) }
        })
    }

    fn stragglers(&self, observation: &Observation, now: Timestamp) -> Vec<Straggler> {
        let old_lags: Vec<&Lag> = self.lags.iter().filter(|lag| between(lag.since, now) >= LONGEST_LAG).collect();
        let mut stragglers = Vec::new();
        for (topic, partition) in observation.partitions() {
            let Some(leader) = partition.leader else { continue };
            if old_lags.is_empty() && partition.isr.len() == partition.replicas.len() {
                continue;
            }
            let id = topic.id_of(partition);
            for &follower in partition.replicas.iter().filter(|node| **node != leader) {
                let lag = old_lags.iter().find(|lag| lag.follower == follower && lag.partition == id);
                let is_in_sync = partition.isr.contains(&follower);
                let is_cordoned = observation.cordoned.iter().any(|node| node.id == follower);
                let is_expected = is_cordoned
                    || observation.is_being_added(&id, follower)
                    || self.behind_before.contains(&(id.clone(), follower));
                if is_expected || (is_in_sync && lag.is_none()) {
                    continue;
                }
                let is_stuck = lag.is_some_and(|lag| is_in_sync || !lag.has_moved);
                stragglers.push(Straggler { partition: id.clone(), follower, leader, is_stuck });
            }
        }
        stragglers
    }
}

/// Whose fault it is that a follower does not keep up with these partitions.
fn blame(follower: NodeId, stragglers: &[&Straggler], changed: &Changed) -> Finding {
    let leaders: Vec<NodeId> = Vec::from_iter(stragglers.iter().map(|one| one.leader).collect::<BTreeSet<_>>());
    let partitions = words::list(stragglers.iter().map(|one| &one.partition));
    let detail = format!("node {follower} does not keep up with {} in {partitions}", words::nodes(&leaders));
    let is_changed = |node: &NodeId| changed.nodes.contains(node);
    let (state, cause) = if !stragglers.iter().any(|one| one.is_stuck) {
        // It is out of an ISR, and may be on its way back in.
        (SignalState::Unknown, Cause::Signal(Some(follower)))
    } else if leaders.iter().all(is_changed) && (leaders.len() == 1 || !is_changed(&follower)) {
        // It follows every other leader, so the fault is not its own.
        (SignalState::Harmed, Cause::Leader(leaders[0]))
    } else if is_changed(&follower) {
        (SignalState::Harmed, Cause::Signal(Some(follower)))
    } else {
        // Neither it nor all of its leaders have been changed.
        (SignalState::Unknown, Cause::Signal(Some(follower)))
    };
    Finding { state, detail, cause }
}

fn offline(observation: &Observation) -> impl Iterator<Item = PartitionId> {
    let offline = observation.partitions().filter(|(_, partition)| partition.leader.is_none());
    offline.map(|(topic, partition)| topic.id_of(partition))
}
