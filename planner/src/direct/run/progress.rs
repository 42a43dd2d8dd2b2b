//! What a rollout on Kafka remembers between two looks.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kafconf_validator::Settings;
use serde::{Deserialize, Serialize};

use super::reload::Reload;
use crate::rollout::{Cause, DriverState, Failure, Lifecycle, WayBack};
use crate::settings::{Model, Wanted, WantedByKey, wanted};
use crate::{
    AgentReport, Change, Directive, Ledger, Node, NodeId, Observation, PartitionId, Placement, Rollout, RolloutState,
    StepState,
};

/// The private state of a rollout on a cluster that the admin protocol reaches.
///
/// It is stored, so a field keeps the name that it was first stored under.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub(super) lifecycle: Lifecycle,
    pub(crate) goal: WantedByKey,
    /// The pinned overrides once the steps have run.
    pub(crate) pinned: Settings,
    /// Pins that stand wherever no value of a revision's does, even if the steps end up with no edit for them.
    #[serde(skip_serializing_if = "Settings::is_empty")]
    pub(crate) standing_pins: Settings,
    /// The target's settings that have no effect here.
    pub(crate) idle: Settings,
    /// The changes that the plan or the rollout has shown, as `key=value`. Any other in a node's file is news.
    pub(crate) foreseen: BTreeSet<String>,
    /// The edits that waited in base files at the plan, where nothing would show them once the nodes are down.
    pub(crate) waiting_edits: Vec<Change>,
    /// The nodes that are to restart for its own sake, until their agents take that on.
    pub(crate) owed_restarts: BTreeSet<NodeId>,
    /// What they run between stop and start.
    pub(crate) hook: Option<String>,
    /// Present if the rollout reloads certificates.
    pub(crate) reload: Option<Reload>,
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
    #[serde(rename = "fallen")]
    pub(super) failed_in_this_rollout: BTreeSet<NodeId>,
    /// The leaders from which followers cannot fetch, until they have restarted.
    pub(super) blamed_leaders: BTreeSet<NodeId>,
    /// The nodes whose overrides could not be read when the steps were planned.
    pub(super) unread: BTreeSet<NodeId>,
    /// The partitions that each node was out of sync for already, such as those being reassigned.
    pub(super) excused: BTreeMap<NodeId, BTreeSet<PartitionId>>,
    /// The controllers that answered on their own listener, and so must do so again.
    pub(super) reachable: BTreeSet<NodeId>,
    /// The files that agents have been asked for and have not confirmed.
    pub(super) files: BTreeMap<NodeId, Settings>,
    /// The restarts under way.
    #[serde(rename = "flights")]
    pub(super) restarts: BTreeMap<NodeId, Restart>,
    /// How many restart tokens have been issued.
    pub(super) tokens: u32,
    /// The steps that are left have to be worked out again.
    pub(super) replan: bool,
    pub(super) clocks: Clocks,
}

/// One restart under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Restart {
    /// The agent acts on a token once, however often it is sent.
    pub token: String,
    /// The gate's answer holds until then. An agent that asks later gets no permission.
    pub permitted_until: Timestamp,
    #[serde(rename = "leg")]
    pub stage: RestartStage,
    /// The partitions that the node led as their preferred leader, where leaders are placed by hand.
    pub led: Option<BTreeSet<PartitionId>>,
    /// The quorum leader's clock when the new process was first seen. Older signs of life are the old process's.
    #[serde(rename = "reborn_at")]
    pub new_process_at: Option<i64>,
    #[serde(default)]
    pub hook: Option<String>,
    /// The node did not run, so there is nothing to stop.
    #[serde(default)]
    pub was_down: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RestartStage {
    Requested,
    Stopping,
    /// It was last seen to run at this time.
    Hook {
        noted_at: Timestamp,
    },
    Starting,
    CatchingUp,
    Electing {
        since: Timestamp,
    },
}

/// Everything that counts time. It starts afresh whenever a service takes the rollout up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Clocks {
    /// Since when Kafka lists an override that a node does not run, with nothing else wrong.
    pub unapplied_since: Option<Timestamp>,
    /// When the last request to Kafka was handed out, if its effect has not shown yet.
    pub sent: Option<Timestamp>,
    pub troubles: BTreeMap<NodeId, Trouble>,
    /// Each time that a touched node was well and then fell ill.
    pub relapses: BTreeMap<NodeId, Vec<Timestamp>>,
}

/// A node that is not well, and the best that it has done since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trouble {
    /// Absent while its clock stands still.
    pub since: Option<Timestamp>,
    pub recovery: Option<u64>,
    /// Absent until it has answered.
    pub fewest_behind: Option<usize>,
    /// The size of its replicas that are out of sync, at the last look.
    #[serde(rename = "most_bytes")]
    pub bytes: u64,
}

impl Restart {
    /// What the node's agent says. That counts only once it has taken on this very restart.
    pub(super) fn agents_word<'a>(&self, node: &'a Node) -> Option<&'a AgentReport> {
        node.agent.as_ref().filter(|agent| agent.restart.as_ref() == Some(&self.token))
    }
}

impl Progress {
    pub(crate) fn new(goal: WantedByKey, model: &Model, observation: &Observation, ledger: &Ledger) -> Self {
        let is_unwell = |node: &&Node| !observation.is_up(node) || ledger.failed.contains(&node.id);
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
            unread: observation.unreadable().into_iter().collect(),
            goal,
            excused,
            failed: ledger.failed.clone(),
            pinned: ledger.pinned.clone(),
            ..Self::default()
        }
    }

    /// The goal, or while reverting, the way back.
    pub(super) fn wanted(&self, rollout: &Rollout) -> WantedByKey {
        if !rollout.reverting {
            return self.goal.clone();
        }
        let edited =
            self.before.iter().filter(|(key, _)| self.edited.contains(*key) && !rollout.left_in_place.contains(key));
        edited.map(|(key, placement)| (key.clone(), Wanted::Restore(placement.clone()))).collect()
    }

    /// Takes in the overrides of nodes that were down when the rollout was planned, while they are still as found.
    pub(super) fn complete_before(&mut self, model: &Model) {
        if self.altered {
            // What the nodes show now may be our own doing.
            return;
        }
        for (key, placement) in &mut self.before {
            let found = model.setting(key).overrides();
            placement.brokers.extend(found.brokers);
            placement.cluster = placement.cluster.take().or(found.cluster);
        }
    }

    pub(crate) fn directive(&self, node: NodeId, now: Timestamp) -> Option<Directive> {
        let settings = self.files.get(&node)?.clone();
        match self.restarts.get(&node) {
            None => Some(Directive { settings, restart: None, hook: None }),
            Some(restart) if restart.stage > RestartStage::Stopping || now >= restart.permitted_until => None,
            Some(restart) => {
                Some(Directive { settings, restart: Some(restart.token.clone()), hook: restart.hook.clone() })
            }
        }
    }

    /// Lends out the lifecycle's part of the state and the driver's side by side.
    pub(crate) fn with_lifecycle<T>(&mut self, work: impl FnOnce(&mut Lifecycle, &mut Self) -> T) -> T {
        let mut lifecycle = std::mem::take(&mut self.lifecycle);
        let result = work(&mut lifecycle, self);
        self.lifecycle = lifecycle;
        result
    }

    pub(crate) fn abandon(&mut self) {
        self.files.clear();
        self.restarts.clear();
        self.reload = None;
        // Whatever the backup says, the rollout may have gone on after it was taken.
        self.edited.extend(self.goal.keys().cloned());
    }

    /// Takes the end of the rollout into the cluster's ledger.
    pub(crate) fn settle(&self, rollout: &Rollout, ledger: &mut Ledger) {
        if rollout.maintenance.is_some() {
            // It has applied nothing, and is nothing for `rollback` to undo.
            ledger.failed.clone_from(&self.failed);
            ledger.pinned.extend(self.pinned.clone());
            return;
        }
        ledger.enter(rollout, !self.edited.is_empty() || !self.touched.is_empty());
        ledger.failed.clone_from(&self.failed);
        for (key, placement) in self.before.iter().filter(|(key, _)| self.edited.contains(*key)) {
            if rollout.state != RolloutState::RolledBack || rollout.left_in_place.contains(key) {
                ledger.owned.entry(key.clone()).or_insert(Placement { files: BTreeMap::new(), ..placement.clone() });
            }
        }
        if rollout.state == RolloutState::Succeeded {
            ledger.owned.retain(|key, _| self.goal.get(key).is_some_and(Wanted::is_set));
            ledger.idle.clone_from(&self.idle);
            ledger.failed.clear();
            ledger.pinned.clear();
        }
        ledger.pinned.extend(self.pinned.clone());
        if rollout.state == RolloutState::Succeeded || !self.edited.is_empty() {
            for (key, value) in self.standing_pins.iter().filter(|(key, _)| !ledger.owned.contains_key(*key)) {
                ledger.pinned.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
    }
}

impl DriverState for Progress {
    fn restart_clocks(&mut self) {
        // A request may still take effect, whoever sent it.
        self.clocks = Clocks { sent: self.clocks.sent, ..Clocks::default() };
    }

    fn plan_again(&mut self) {
        self.replan = true;
    }

    fn note_failure(&mut self, rollout: &mut Rollout, failure: &Failure, now: Timestamp) -> WayBack {
        let node = failure.cause.node();
        // Restarts of other nodes go on, and so do their steps.
        let others_restart = self.restarts.keys().any(|restarting| Some(*restarting) != node);
        let mut running = rollout.steps.iter_mut().filter(|step| step.state == StepState::Running);
        if let Some(step) = running.find(|step| !others_restart || step.nodes == node.as_slice()) {
            step.finish(StepState::Failed, now);
        }

        let mut is_first_of_node = false;
        match failure.cause {
            Cause::Node(node) => {
                if self.restarts.remove(&node).is_some() {
                    self.files.remove(&node);
                }
                self.failed.insert(node);
                is_first_of_node = self.failed_in_this_rollout.insert(node);
            }
            Cause::Leader(node) => is_first_of_node = self.blamed_leaders.insert(node),
            Cause::Signal(_) | Cause::Request | Cause::Hopeless => {}
        }

        if let Some(reload) = &mut self.reload {
            // The old stores are gone, and the next broker must not get what has failed on this one.
            reload.attempt = None;
            return WayBack::NotNeeded;
        }
        if rollout.maintenance.is_some() && !rollout.reverting && !matches!(failure.cause, Cause::Node(_)) {
            // No value of ours is to be put back, and no node to be brought up.
            return WayBack::NotNeededYet;
        }
        // Until the way back has been planned, a failure is still the doing of the new values. So is a node's first.
        if rollout.reverting && !self.replan && !is_first_of_node {
            WayBack::Failed
        } else if self.edited.is_empty() && self.touched.is_empty() {
            WayBack::NotNeeded
        } else {
            WayBack::Open
        }
    }

    fn note_abort(&mut self) -> Option<&'static str> {
        let stopped = self.restarts.iter().filter(|(_, restart)| restart.stage >= RestartStage::Starting);
        self.failed.extend(stopped.map(|(node, _)| *node));
        None
    }
}
