//! The steps that stop no node: check, write, alter and verify.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::action::Action;
use super::direct::{Direct, DirectAnswer, RESEND_AFTER};
use crate::rollout::{Answer, Cause, Turn};
use crate::settings::keys::HIDDEN;
use crate::{Alteration, Edit, NodeId, Stage, StepState, Values, Waiting, words};

const CHECK_EVERY: Duration = Duration::from_secs(1);

impl Direct<'_> {
    pub(super) fn check(&mut self, turn: &mut Turn, index: usize) -> DirectAnswer {
        if let Some(waiting) = self.absence() {
            return Answer::Wait(waiting);
        }
        if self.has_just_sent(turn, CHECK_EVERY) {
            return Answer::Wait(turn.rollout.waiting.clone().unwrap_or_default());
        }
        let step = &mut turn.rollout.steps[index];
        step.start(turn.now);
        let action = Action::Validate(alterations(&step.edits));
        self.send(turn, action)
    }

    pub(super) fn write(&mut self, turn: &mut Turn, index: usize) -> DirectAnswer {
        let step = turn.rollout.steps[index].clone();
        if step.state == StepState::Pending {
            let is_silent = |id: &NodeId| self.observation.node(*id).is_none_or(|node| !node.agent_answers);
            let silent: Vec<NodeId> = step.nodes.iter().copied().filter(is_silent).collect();
            if !silent.is_empty() {
                return Answer::wait(format!("no agent answers on {}", words::nodes(&silent)), silent);
            }
            for node in step.nodes {
                let file = self.file_with(node, &step.edits);
                self.progress.files.insert(node, file);
            }
            self.start_step(turn, index);
        }
        self.unconfirmed_files().map_or(Answer::Done, Answer::Wait)
    }

    pub(super) fn alter(&mut self, turn: &mut Turn, index: usize) -> DirectAnswer {
        let step = turn.rollout.steps[index].clone();
        if let Some(waiting) = self.absence() {
            self.progress.clocks.unapplied_since = None;
            return Answer::Wait(waiting);
        }
        if step.state == StepState::Pending {
            self.start_step(turn, index);
            self.progress.altered = true;
            self.progress.touched.extend(&step.nodes);
            turn.record(&step.nodes, Stage::Live, step.summary.clone());
        }

        // Only what is missing is sent: under ELR even an unchanged minimum ISR clears state.
        let missing: Vec<Edit> = step.edits.iter().filter(|edit| !self.is_stored(edit)).cloned().collect();
        if let Some(edit) = missing.first() {
            if !self.has_just_sent(turn, RESEND_AFTER) {
                return self.send(turn, Action::Alter(alterations(&missing)));
            }
            return Answer::wait(format!("Kafka does not list the new {} yet", edit.key), Vec::from_iter(edit.node));
        }
        let Some(waiting) = self.unapplied(&step.edits) else {
            turn.record(&step.nodes, Stage::Done, "read back");
            return Answer::Done;
        };
        // A broker that cannot apply a cluster-level override only logs an error.
        let since = *self.progress.clocks.unapplied_since.get_or_insert(turn.now);
        if turn.has_passed(since, turn.patience.fail_after) {
            return Answer::failed(Cause::Request, format!("{}. Its log may say why", waiting.message));
        }
        Answer::Wait(waiting)
    }

    fn is_stored(&self, edit: &Edit) -> bool {
        let layer = match edit.node {
            Some(id) => self.model().node(id).map(|node| &node.own),
            None => Some(&self.model().cluster),
        };
        let Some(layer) = layer else { return false };
        match layer.get(&edit.key) {
            // Kafka says only that there is a value.
            Some(listed) if listed == HIDDEN => edit.value.is_some(),
            listed => listed == edit.value.as_ref(),
        }
    }

    /// A node that does not yet run what its layers say for these keys.
    fn unapplied(&self, edits: &[Edit]) -> Option<Waiting> {
        let keys: BTreeSet<&str> = edits.iter().map(|edit| edit.key.as_str()).collect();
        for key in keys {
            let setting = self.model().setting(key);
            for slot in setting.acting() {
                let config = self.observation.node(slot.node).and_then(|node| node.config.as_ref());
                let has_heard =
                    config.is_none_or(|config| config.cluster.contains_key(key) == setting.cluster.is_some());
                if setting.actual(slot) != setting.running(slot) || (slot.broker && !has_heard) {
                    let actual = setting.actual(slot).unwrap_or("no value");
                    let message = format!("node {} has not applied the change of {key}, and runs {actual}", slot.node);
                    return Some(Waiting::on_nodes(message, vec![slot.node]));
                }
            }
        }
        None
    }

    pub(super) fn verify(&mut self, turn: &mut Turn, index: usize) -> DirectAnswer {
        self.start_step(turn, index);
        if let Some(waiting) = self.cluster_trouble() {
            return Answer::Wait(waiting);
        }
        let mut unverified = Vec::new();
        for (key, want) in self.progress.wanted(turn.rollout) {
            let setting = self.model().setting(&key);
            let mut is_read_back = true;
            for slot in setting.acting() {
                let (actual, wanted) = (setting.actual(slot), setting.wanted(slot, &want));
                if let Some(wanted) = wanted
                    && actual != Some(wanted)
                {
                    let (actual, layer) = (actual.unwrap_or("no value"), setting.layer(slot).name());
                    let message = format!("node {} runs {key} at {actual} from its {layer}, not {wanted}", slot.node);
                    return Answer::wait(message, vec![slot.node]);
                }
                let describes_itself = self.observation.node(slot.node).is_some_and(|node| node.config.is_some());
                is_read_back &= describes_itself && !setting.is_opaque(wanted);
            }
            if !is_read_back {
                unverified.push(key);
            }
        }
        turn.rollout.unverified = unverified;
        Answer::Done
    }
}

fn alterations(edits: &[Edit]) -> Vec<Alteration> {
    let mut by_node: BTreeMap<Option<NodeId>, Values> = BTreeMap::new();
    for edit in edits {
        by_node.entry(edit.node).or_default().insert(edit.key.clone(), edit.value.clone());
    }
    by_node.into_iter().map(|(node, set)| Alteration { node, set }).collect()
}
