//! The driver in one turn, and what its steps share.

use std::cell::OnceCell;
use std::time::Duration;

use kafconf_validator::Settings;

use super::action::Action;
use super::progress::Progress;
use crate::rollout::{Answer, Turn};
use crate::settings::Model;
use crate::{Edit, NodeId, Observation, Waiting, words};

/// How long a request's effect may take to show before the request is taken for lost.
pub(super) const RESEND_AFTER: Duration = Duration::from_secs(5);

pub(super) type DirectAnswer = Answer<Action>;

pub(super) struct Direct<'a> {
    pub progress: &'a mut Progress,
    pub observation: &'a Observation,
    /// Most turns only follow a restart, and need none.
    model: OnceCell<Model>,
}

impl<'a> Direct<'a> {
    pub fn new(progress: &'a mut Progress, observation: &'a Observation) -> Self {
        Self { progress, observation, model: OnceCell::new() }
    }

    pub fn model(&self) -> &Model {
        self.model.get_or_init(|| Model::of(self.observation))
    }

    /// Marks a step as under way, and its keys as ours.
    pub fn start_step(&mut self, turn: &mut Turn, index: usize) {
        let step = &mut turn.rollout.steps[index];
        step.start(turn.now);
        self.progress.edited.extend(step.edits.iter().map(|edit| edit.key.clone()));
    }

    /// Whether the last request to Kafka went out less than `time` ago, and its effect has not shown.
    pub fn has_just_sent(&self, turn: &Turn, time: Duration) -> bool {
        self.progress.clocks.sent.is_some_and(|sent| !turn.has_passed(sent, time))
    }

    pub fn send(&mut self, turn: &Turn, action: Action) -> DirectAnswer {
        self.progress.clocks.sent = Some(turn.now);
        Answer::Act(action)
    }

    /// What lies over a node's base file once its share of `edits` is made.
    pub fn file_with(&self, node: NodeId, edits: &[Edit]) -> Settings {
        let agent = self.observation.node(node).and_then(|node| node.agent.as_ref());
        let mut file = agent.map(|agent| agent.written.clone()).unwrap_or_default();
        for edit in edits.iter().filter(|edit| edit.node == Some(node)) {
            edit.apply_to(&mut file);
        }
        file
    }

    /// Forgets the files that agents have confirmed, and says which are left.
    pub fn unconfirmed_files(&mut self) -> Option<Waiting> {
        let agent = |id: &NodeId| self.observation.node(*id).and_then(|node| node.agent.as_ref());
        // An agent that writes the file replaces all of it.
        let is_edited = |id: &NodeId| self.observation.node(*id).is_some_and(|node| !node.hand_edits().is_empty());
        self.progress.files.retain(|id, file| agent(id).is_none_or(|agent| agent.written != *file) || is_edited(id));
        let nodes: Vec<NodeId> = self.progress.files.keys().copied().collect();
        if nodes.is_empty() {
            return None;
        }
        let error = nodes.iter().find_map(|id| agent(id)?.error.as_ref()).map(|error| format!(": {error}"));
        let message = format!("the file is not written yet on {}{}", words::nodes(&nodes), error.unwrap_or_default());
        Some(Waiting::on_nodes(message, nodes))
    }

    /// What this look lacks: the nodes that cannot be read, or a call that has failed.
    pub fn absence(&self) -> Option<Waiting> {
        let observation = self.observation;
        let nodes = observation.unreadable();
        let message = if !nodes.is_empty() {
            format!("no answer from {}", words::nodes(&nodes))
        } else if let Some(gap) = observation.gaps.first() {
            gap.message.clone()
        } else if observation.nodes.is_empty() {
            "no node answers".to_owned()
        } else {
            return None;
        };
        Some(Waiting::on_nodes(message, nodes))
    }
}
