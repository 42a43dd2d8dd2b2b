//! The steps that a plan lists and a rollout works through.

use jiff::Timestamp;
use kafconf_validator::{Settings, vocabulary};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::NodeId;

/// One thing to do, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub kind: StepKind,
    pub phase: Phase,
    /// The nodes that it acts on.
    pub nodes: Vec<NodeId>,
    /// What it does, in a few words.
    pub summary: String,
    pub reason: String,
    pub edits: Vec<Edit>,
    /// Restarts with the same number happen together.
    pub wave: Option<u32>,
    /// It starts a node that was down when the step was planned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub node_is_down: bool,
    pub state: StepState,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

vocabulary! {
    pub enum StepKind in "snake_case" or Unrecognized {
        /// Ask a broker whether it would take the edits.
        Check,
        /// Have the agents put the edits in the nodes' files.
        Write,
        /// Set or delete overrides, and read them back.
        Alter,
        /// Put the edits in one node's file and restart it, once that is safe.
        Restart,
        /// Watch that the cluster stays healthy.
        Bake,
        /// Read every value back from every node.
        Verify,
        /// Have MSK apply a configuration.
        Update,
    }
}

vocabulary! {
    /// The part of a rollout that a step belongs to, in order.
    pub enum Phase in "snake_case" or Unrecognized {
        /// Bring back the nodes that are down.
        Repair,
        /// Protect retention on old brokers, and lower `min.insync.replicas`.
        Prepare,
        /// Live changes that can be undone.
        Live,
        /// Restarts for changes that can be undone.
        Restart,
        /// Raise `min.insync.replicas`, and make the changes that cannot be undone.
        Commit,
        Verify,
    }
}

vocabulary! {
    pub enum StepState in "snake_case" or Unrecognized {
        Pending,
        Running,
        Done,
        Failed,
        /// The rollout ended or changed course before it.
        Skipped,
    }
}

/// One key set or removed in one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Edit {
    /// Null for a cluster-level override.
    pub node: Option<NodeId>,
    pub key: String,
    /// Null removes the key.
    pub value: Option<String>,
}

impl Edit {
    /// Sets or removes the key in `layer`, which stands for the place that the edit is for.
    pub(crate) fn apply_to(&self, layer: &mut Settings) {
        match &self.value {
            Some(value) => layer.insert(self.key.clone(), value.clone()),
            None => layer.remove(&self.key),
        };
    }
}

impl Step {
    /// A pending step with no edits.
    pub fn new(kind: StepKind, phase: Phase, nodes: Vec<NodeId>, summary: String, reason: &str) -> Self {
        Self {
            kind,
            phase,
            nodes,
            summary,
            reason: reason.to_owned(),
            edits: Vec::new(),
            wave: None,
            node_is_down: false,
            state: StepState::Pending,
            started_at: None,
            finished_at: None,
        }
    }

    /// A pending step that tries this one again. It has no edits, as MSK's steps have none.
    pub(crate) fn another_attempt(&self) -> Self {
        Self::new(self.kind, self.phase, self.nodes.clone(), self.summary.clone(), "the last attempt failed")
    }

    pub fn start(&mut self, now: Timestamp) {
        self.state = StepState::Running;
        self.started_at.get_or_insert(now);
    }

    pub fn finish(&mut self, state: StepState, now: Timestamp) {
        self.state = state;
        self.finished_at = Some(now);
    }

    /// Whether it is still to be done, wholly or in part.
    pub fn is_open(&self) -> bool {
        matches!(self.state, StepState::Pending | StepState::Running)
    }
}
