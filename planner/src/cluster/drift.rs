//! Where a cluster differs from its applied revision.

use jiff::Timestamp;
use kafconf_validator::{Settings, catalog};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::next_start::{NextStart, NextStartKind, next_starts};
use crate::settings::keys::HIDDEN;
use crate::settings::{Expected, Model};
use crate::{Layer, Node, NodeId, Observation, Rollout};

/// Where a cluster differs from its applied revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DriftReport {
    /// What the nodes run now.
    pub drift: Vec<Drift>,
    pub unverified: Vec<Unverified>,
    pub checked_at: Timestamp,
    /// What the nodes' next start would do.
    #[serde(default)]
    pub next_start: Vec<NextStart>,
    /// The nodes that do not answer, so that nobody knows what they run.
    #[serde(default)]
    pub silent: Vec<NodeId>,
    /// The nodes whose agent does not answer, so that nobody knows what their files hold.
    #[serde(default)]
    pub silent_agents: Vec<NodeId>,
    /// The nodes that are left out, as they are cordoned.
    #[serde(default)]
    pub cordoned: Vec<NodeId>,
    /// The rollout that holds the cluster. Its own progress is left out.
    #[serde(default)]
    pub rollout: Option<String>,
    /// What is no drift and worth knowing, such as a live value that MSK's configuration does not have yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Why no broker could be read, where MSK's API still showed the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unseen: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub node: NodeId,
    pub key: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The layer at fault.
    pub source: Layer,
}

/// A value that could not be read back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Unverified {
    pub node: NodeId,
    pub key: String,
    pub reason: String,
}

impl DriftReport {
    /// Whether anything has drifted, in what runs or in what waits.
    pub fn has_drift(&self) -> bool {
        !self.drift.is_empty() || self.next_start.iter().any(|item| item.drift)
    }

    /// Whether applying the revision again would repair any of it. A base file is for its owner to correct.
    pub fn apply_repairs(&self) -> bool {
        let is_ours = |item: &NextStart| matches!(item.kind, NextStartKind::HandEdit | NextStartKind::OffRevision);
        !self.drift.is_empty() || self.next_start.iter().any(is_ours)
    }

    /// Leaves out the values that an unfinished rollout is moving the nodes to, or through.
    pub fn leave_out(&mut self, rollout: &Rollout) {
        let is_progress = |key: &str, value: &Option<String>| {
            let mut changes = rollout.changes.iter().filter(|change| change.key == key);
            let mut edits = rollout.steps.iter().flat_map(|step| &step.edits).filter(|edit| edit.key == key);
            // A key that is dropped goes back to whatever each node had.
            changes.any(|it| it.restored || it.to == *value || it.variants.iter().any(|it| it.to == *value))
                || edits.any(|edit| edit.value.is_some() && edit.value == *value)
        };
        self.drift.retain(|drift| !is_progress(&drift.key, &drift.actual));
        self.next_start.retain(|item| match &item.key {
            Some(key) if item.kind != NextStartKind::OverridesDropped => !is_progress(key, &item.value),
            _ => true,
        });
        self.rollout = Some(rollout.id.clone());
    }
}

/// Where the nodes differ from `applied`, the settings of the applied revision.
pub fn drift(applied: &Settings, observation: &Observation, now: Timestamp) -> DriftReport {
    let model = Model::of(observation);
    let applied = Expected::of(applied, &model, observation);
    let has_silent_agent = |node: &&Node| node.awaits_agent || (node.agent.is_some() && !node.agent_answers);
    let mut report = DriftReport {
        checked_at: now,
        next_start: next_starts(&applied, &model, observation),
        silent: observation.down(),
        silent_agents: observation.nodes.iter().filter(has_silent_agent).map(|node| node.id).collect(),
        cordoned: observation.cordoned_ids(),
        ..DriftReport::default()
    };
    for key in applied.keys().into_iter().map(str::to_owned) {
        let setting = model.setting(&key);
        for node in observation.nodes.iter().filter(|node| node.broker || catalog::acts_on_controller(&key)) {
            let slot = setting.slots.iter().find(|slot| slot.node == node.id);
            if slot.is_some_and(|slot| !slot.acts) {
                continue;
            }
            let Some(expected) = applied.on(node.id).get(&key) else { continue };
            let opaque = setting.is_opaque(Some(expected));
            // The files of a node that is down do not say what it runs.
            let slot = if observation.is_up(node) { slot } else { None };
            let actual = slot.map(|slot| setting.actual(slot));
            let reason = match slot.zip(actual) {
                None if observation.is_up(node) => "the node does not describe its settings",
                None => "the node does not answer",
                Some((_, Some(HIDDEN))) => "Kafka does not reveal the value",
                Some((slot, _)) if opaque && !slot.agent => "Kafka does not reveal the value as it was written",
                Some((slot, actual)) if actual != Some(expected) => {
                    let (expected, actual) = (Some(expected.clone()), actual.map(str::to_owned));
                    report.drift.push(Drift {
                        node: node.id,
                        key: key.clone(),
                        expected,
                        actual,
                        source: setting.layer(slot),
                    });
                    continue;
                }
                Some(_) if opaque || node.config.is_none() => {
                    "Kafka does not read it back; the agent says that the node started with it"
                }
                Some(_) => continue,
            };
            report.unverified.push(Unverified { node: node.id, key: key.clone(), reason: reason.to_owned() });
        }
    }
    report
}
