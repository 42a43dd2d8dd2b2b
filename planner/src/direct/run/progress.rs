//! What a rollout on Kafka remembers between two looks.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kafconf_validator::Settings;
use serde::{Deserialize, Serialize};

use crate::settings::{Model, Wanted, WantedByKey, wanted};
use crate::{Directive, Ledger, NodeId, Observation, PartitionId, Placement, Rollout, RolloutState};

/// The private state of a rollout on a cluster that the admin protocol reaches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub(crate) goal: WantedByKey,
    /// The pinned overrides once the steps have run.
    pub(crate) pinned: Settings,
    /// The target's settings that have no effect here.
    pub(crate) idle: Settings,
    /// Where each key of the goal was before.
    pub(super) before: BTreeMap<String, Placement>,
    /// The keys that a started step edits.
    pub(super) edited: BTreeSet<String>,
    /// An override may have been changed.
    pub(super) altered: bool,
    /// The nodes that were restarted or given an override.
    pub(super) touched: BTreeSet<NodeId>,
    /// The nodes that failed, in this rollout or an earlier one, and have not come back since.
    pub(super) failed: BTreeSet<NodeId>,
    /// The nodes that failed in this rollout.
    pub(super) fallen: BTreeSet<NodeId>,
    /// The partitions that each node was out of sync for already, such as those being reassigned.
    pub(super) excused: BTreeMap<NodeId, BTreeSet<PartitionId>>,
    /// The controllers that answered on their own listener, and so must do so again.
    pub(super) reachable: BTreeSet<NodeId>,
    /// The files that agents have been asked for and have not confirmed.
    pub(super) files: BTreeMap<NodeId, Settings>,
    pub(super) flights: BTreeMap<NodeId, Flight>,
    /// How many restart tokens have been issued.
    pub(super) tokens: u32,
    /// The steps that are left have to be worked out again.
    pub(super) replan: bool,
    pub(super) clocks: Clocks,
}

/// One restart under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Flight {
    /// The agent acts on a token once, however often it is sent.
    pub token: String,
    /// The gate's answer holds until then. An agent that asks later gets no permission.
    pub permitted_until: Timestamp,
    pub leg: Leg,
    /// The partitions that the node led as their preferred leader, where leaders are placed by hand.
    pub led: Option<BTreeSet<PartitionId>>,
    /// The quorum leader's clock when the new process was first seen. Older signs of life are the old process's.
    pub reborn_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Leg {
    Requested,
    Stopping,
    Starting,
    CatchingUp,
    Electing { since: Timestamp },
}

/// Everything that counts time. It starts afresh whenever a service takes the rollout up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Clocks {
    pub progress: Option<Timestamp>,
    /// Since when a bake has seen nothing wrong, or a change has gone unconfirmed with nothing else wrong.
    pub steady: Option<Timestamp>,
    /// When the last request to Kafka was handed out, if its effect has not shown yet.
    pub sent: Option<Timestamp>,
    pub troubles: BTreeMap<NodeId, Trouble>,
}

/// A touched node that is not well, and the best that it has done since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trouble {
    /// Absent while it has an excuse.
    pub since: Option<Timestamp>,
    pub recovery: Option<u64>,
    /// Absent until it has answered.
    pub fewest_behind: Option<usize>,
    pub most_bytes: u64,
}

impl Progress {
    pub(crate) fn new(goal: WantedByKey, model: &Model, observation: &Observation, ledger: &Ledger) -> Self {
        let is_unwell = |node: &&crate::Node| !observation.is_up(node) || ledger.failed.contains(&node.id);
        let unwell: BTreeSet<NodeId> = observation.nodes.iter().filter(is_unwell).map(|node| node.id).collect();
        let before = goal.keys().map(|key| {
            let mut placement = wanted::snapshot(&model.setting(key), &unwell);
            // A pin is our own means to an end, and comes back by itself where it is needed.
            let is_pin = |value: &mut String| ledger.pinned.get(key) == Some(value) && placement.files.is_empty();
            placement.cluster.take_if(is_pin);
            (key.clone(), placement)
        });
        let mut excused: BTreeMap<NodeId, BTreeSet<PartitionId>> = BTreeMap::new();
        for (topic, partition) in observation.partitions() {
            for node in partition.replicas.iter().filter(|node| !partition.isr.contains(node) && !unwell.contains(node))
            {
                excused.entry(*node).or_default().insert(topic.id_of(partition));
            }
        }
        Self {
            before: before.collect(),
            reachable: observation
                .nodes
                .iter()
                .filter(|node| !node.broker && node.answers)
                .map(|node| node.id)
                .collect(),
            goal,
            excused,
            failed: ledger.failed.clone(),
            pinned: ledger.pinned.clone(),
            ..Self::default()
        }
    }

    /// The goal, or while reverting, the way back.
    pub(super) fn aim(&self, reverting: bool) -> WantedByKey {
        if !reverting {
            return self.goal.clone();
        }
        let edited = self.before.iter().filter(|(key, _)| self.edited.contains(*key));
        edited.map(|(key, placement)| (key.clone(), Wanted::Restore(placement.clone()))).collect()
    }

    /// Takes in the overrides of nodes that were down when the rollout was planned, while they are still as found.
    pub(super) fn complete_before(&mut self, model: &Model) {
        for (key, placement) in self.before.iter_mut().filter(|_| !self.altered) {
            let found = model.setting(key).overrides();
            placement.brokers.extend(found.brokers);
            placement.cluster = placement.cluster.take().or(found.cluster);
        }
    }

    pub(crate) fn directive(&self, node: NodeId, now: Timestamp) -> Option<Directive> {
        let settings = self.files.get(&node)?.clone();
        match self.flights.get(&node) {
            None => Some(Directive { settings, restart: None }),
            Some(flight) if flight.leg > Leg::Stopping || now >= flight.permitted_until => None,
            Some(flight) => Some(Directive { settings, restart: Some(flight.token.clone()) }),
        }
    }

    /// Counts every wait from now.
    pub(crate) fn wake(&mut self) {
        self.clocks = Clocks { sent: self.clocks.sent, ..Clocks::default() };
    }

    /// The cluster may have changed during a pause, so the rest is planned again.
    pub(crate) fn resume(&mut self) {
        self.wake();
        self.replan = true;
    }

    pub(crate) fn abandon(&mut self) {
        self.files.clear();
        self.flights.clear();
        // Whatever the backup says, the rollout may have gone on after it was taken.
        self.edited.extend(self.goal.keys().cloned());
    }

    /// Takes the end of the rollout into the cluster's ledger.
    pub(crate) fn settle(&self, rollout: &Rollout, ledger: &mut Ledger) {
        ledger.enter(rollout, !self.edited.is_empty() || !self.touched.is_empty());
        ledger.failed.clone_from(&self.failed);
        if rollout.state != RolloutState::RolledBack {
            for (key, placement) in self.before.iter().filter(|(key, _)| self.edited.contains(*key)) {
                ledger.owned.entry(key.clone()).or_insert(Placement { files: BTreeMap::new(), ..placement.clone() });
            }
        }
        if rollout.state == RolloutState::Succeeded {
            ledger.owned.retain(|key, _| matches!(self.goal.get(key), Some(Wanted::Value(_))));
            ledger.idle.clone_from(&self.idle);
            ledger.failed.clear();
            ledger.pinned.clear();
        }
        ledger.pinned.extend(self.pinned.clone());
    }
}
