//! The values that a cluster has run, as rollouts and drift tell them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Change, Drift, DriftReport, Intent, Method, NodeId, RevisionRef, Rollout, RolloutState, Step, StepKind};

/// One key took another value on some nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KeyChange {
    /// For drift: when it was first seen.
    pub at: Timestamp,
    /// The strongest synonym.
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub nodes: Vec<NodeId>,
    pub cause: ChangeCause,
    /// Null for drift: Kafka does not record who set a value.
    pub author: Option<String>,
    pub rollout: Option<String>,
    pub revision: Option<RevisionRef>,
    /// The revision's description, why the rollout did not last, or the layer that has drifted.
    pub why: Option<String>,
}

vocabulary! {
    pub enum ChangeCause in "snake_case" or Unrecognized {
        Apply,
        Rollback,
        /// It waited in a node's file, and a restart brought it in.
        FileEdit,
        /// It reached these nodes in a rollout that did not succeed.
        Attempt,
        /// That rollout put the earlier value back.
        Revert,
        /// Somebody changed it behind kafconf's back.
        Drift,
        /// They changed it back.
        DriftEnded,
    }
}

impl KeyChange {
    /// Drift without the nodes that `earlier` entries of its key, newest first, show to have that value already: a
    /// rollout that stopped short left it there, or the node was cordoned when the others moved on.
    pub fn unless_told_by(mut self, earlier: &[Self]) -> Option<Self> {
        self.nodes.retain(|node| match earlier.iter().find(|entry| entry.nodes.contains(node)) {
            Some(last) => last.to != self.to,
            None => earlier.last().is_none_or(|first| first.rollout.is_none() || first.from != self.to),
        });
        (!self.nodes.is_empty()).then_some(self)
    }
}

impl Rollout {
    /// What a rollout that has ended did to the nodes' values, in order. `description` is its revision's.
    pub fn key_changes(&self, description: Option<&str>) -> Vec<KeyChange> {
        let ended_at = self.finished_at.unwrap_or(self.created_at);
        let reason = self.reason.as_deref().and_then(|reason| reason.lines().next());
        let mut entries = Vec::new();
        for change in self.changes.iter().flat_map(Change::each_variant) {
            let steps: Vec<&Step> = self.steps.iter().filter(|step| self.brings(step, &change)).collect();
            let reached = |node: &&NodeId| steps.iter().any(|step| step.nodes.contains(node));
            let has_succeeded = self.state == RolloutState::Succeeded;
            let nodes: Vec<NodeId> = change.nodes.iter().filter(|it| has_succeeded || reached(it)).copied().collect();
            if change.method == Method::None || change.keeps_value() || nodes.is_empty() {
                continue;
            }
            let (cause, why) = match self.intent() {
                _ if !self.makes(&change) => (ChangeCause::FileEdit, None),
                _ if !has_succeeded => (ChangeCause::Attempt, description.map(str::to_owned)),
                Intent::RollBack => {
                    (ChangeCause::Rollback, self.undoes.as_ref().map(|it| format!("undoing {}", it.id)))
                }
                _ => (ChangeCause::Apply, description.map(str::to_owned)),
            };
            let entry = KeyChange {
                at: steps.iter().filter_map(|step| step.started_at).min().unwrap_or(ended_at),
                key: change.key,
                from: change.from,
                to: change.to,
                nodes,
                cause,
                author: Some(self.author.clone()),
                rollout: Some(self.id.clone()),
                revision: if cause == ChangeCause::FileEdit { None } else { self.target.clone() },
                why,
            };
            let is_put_back = self.state == RolloutState::RolledBack && !self.left_in_place.contains(&entry.key);
            if cause == ChangeCause::Attempt && is_put_back {
                let (from, to, why) = (entry.to.clone(), entry.from.clone(), reason.map(str::to_owned));
                entries.push(KeyChange { at: ended_at, from, to, cause: ChangeCause::Revert, why, ..entry.clone() });
            }
            entries.push(entry);
        }
        entries.sort_by_key(|entry| entry.at);
        entries
    }

    /// Whether the change is the rollout's own doing, as against an edit that waited in a file.
    fn makes(&self, change: &Change) -> bool {
        let mut edits = self.steps.iter().flat_map(|step| &step.edits);
        change.method != Method::Restart || change.restored || edits.any(|edit| edit.key == change.key)
    }

    /// Whether a step that was begun gave nodes the new value, as against taking it back.
    fn brings(&self, step: &Step, change: &Change) -> bool {
        if !step.has_changed_nodes() {
            return false;
        }
        if step.kind == StepKind::Update {
            return super::turn_round::makes(step, change) && step.phase != crate::Phase::Repair;
        }
        if !self.makes(change) {
            return step.kind == StepKind::Restart && step.nodes.iter().any(|node| change.nodes.contains(node));
        }
        let mut edits = step.edits.iter().filter(|edit| edit.key == change.key);
        edits.any(|edit| if edit.value.is_some() { edit.value != change.from } else { change.restored })
    }
}

/// The drift that has been logged, and has not ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownDrift {
    drift: Vec<Drift>,
    /// The latest rollout when it was last seen. Drift that goes with a later one was repaired, which is logged.
    rollout: Option<String>,
}

impl KnownDrift {
    /// Takes in a report from between two rollouts, and returns what is news in it.
    pub fn update(&mut self, report: &DriftReport, latest_rollout: Option<&str>) -> Vec<KeyChange> {
        let same_place = |a: &Drift, b: &Drift| (a.node, &a.key) == (b.node, &b.key);
        let mut news: BTreeMap<_, BTreeSet<NodeId>> = BTreeMap::new();
        for now in &report.drift {
            let earlier = self.drift.iter().find(|known| same_place(known, now));
            if earlier.is_none_or(|earlier| earlier.actual != now.actual) {
                let from = earlier.map_or(&now.expected, |earlier| &earlier.actual).clone();
                let why = Some(format!("set by its {}", now.source.name()));
                news.entry((now.key.clone(), from, now.actual.clone(), ChangeCause::Drift, why))
                    .or_default()
                    .insert(now.node);
            }
        }

        let mut drift = report.drift.clone();
        for gone in self.drift.iter().filter(|known| !report.drift.iter().any(|now| same_place(known, now))) {
            let is_unread = report.unverified.iter().any(|it| (it.node, &it.key) == (gone.node, &gone.key));
            if is_unread || report.silent.contains(&gone.node) || report.cordoned.contains(&gone.node) {
                drift.push(gone.clone());
            } else if self.rollout.as_deref() == latest_rollout {
                let change =
                    (gone.key.clone(), gone.actual.clone(), gone.expected.clone(), ChangeCause::DriftEnded, None);
                news.entry(change).or_default().insert(gone.node);
            }
        }
        let rollout = if drift.is_empty() { None } else { latest_rollout.map(str::to_owned) };
        *self = Self { drift, rollout };

        let entry = |((key, from, to, cause, why), nodes): (_, BTreeSet<NodeId>)| {
            let (at, nodes) = (report.checked_at, nodes.into_iter().collect());
            KeyChange { at, key, from, to, nodes, cause, author: None, rollout: None, revision: None, why }
        };
        news.into_iter().map(entry).collect()
    }
}
