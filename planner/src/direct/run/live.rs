//! The steps that stop no node: check, write, alter, bake and verify.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kafconf_validator::Settings;

use super::{Action, Outcome, RESEND_AFTER, Turn, wait};
use crate::direct::planning;
use crate::plan::{blocker, risk};
use crate::settings::keys;
use crate::settings::keys::HIDDEN;
use crate::{Alteration, Edit, NodeId, Phase, Stage, StepState, Values, Waiting, words};

impl Turn<'_> {
    pub(super) fn check(&mut self, index: usize) -> Outcome {
        if let Some(waiting) = self.absence() {
            return Outcome::Wait(waiting);
        }
        if self.rollout.steps[index].phase == Phase::Commit
            && let Some(outcome) = self.recheck_commit(index)
        {
            return outcome;
        }
        if self.progress.clocks.sent.is_some_and(|sent| !self.has_passed(sent, Duration::from_secs(1))) {
            return Outcome::Wait(self.rollout.waiting.clone().unwrap_or_default());
        }
        self.progress.clocks.sent = Some(self.now);
        let step = &mut self.rollout.steps[index];
        step.start(self.now);
        Outcome::Act(Action::Validate(alterations(&step.edits)))
    }

    /// Topics come and go while a rollout runs, so the last changes are judged once more.
    fn recheck_commit(&self, index: usize) -> Option<Outcome> {
        if let Some(blocker) = blocker::of_view(self.observation, false).pop() {
            return Some(wait(blocker.message, blocker.nodes));
        }
        let after = planning::values_after(&self.progress.goal, &self.model);
        let late = self.rollout.changes.iter().filter(|change| change.irreversible || risk::raises_min_isr(change));
        let risks = risk::of_changes(&late.cloned().collect::<Vec<_>>(), &after, Some(self.observation));
        if let Some(risk) = self.unaccepted(risks) {
            return Some(Outcome::Risk(risk));
        }
        let edits = self.rollout.steps[index..].iter().flat_map(|step| &step.edits);
        let raised =
            edits.filter(|edit| edit.key == keys::MIN_ISR).filter_map(|edit| keys::number(edit.value.as_deref()));
        let min_isr = usize::try_from(raised.max()?).ok()?;
        let short = self
            .observation
            .partitions()
            .filter(|(topic, partition)| !topic.own.contains(keys::MIN_ISR) && partition.falls_short_of(min_isr));
        let partitions: Vec<String> =
            short.take(20).map(|(topic, partition)| topic.id_of(partition).to_string()).collect();
        let message =
            format!("{} would stop taking writes with min.insync.replicas={min_isr}", words::list(&partitions));
        (!partitions.is_empty()).then(|| Outcome::Wait(Waiting { message, nodes: Vec::new(), partitions }))
    }

    pub(super) fn write(&mut self, index: usize) -> Outcome {
        if self.rollout.steps[index].state == StepState::Pending {
            let step = self.rollout.steps[index].clone();
            let silent = |id: &NodeId| self.observation.node(*id).is_none_or(|node| !node.agent_answers);
            let silent: Vec<NodeId> = step.nodes.iter().copied().filter(silent).collect();
            if !silent.is_empty() {
                return wait(format!("no agent answers on {}", words::nodes(&silent)), silent);
            }
            for node in step.nodes {
                let file = self.file_with(node, &step.edits);
                self.progress.files.insert(node, file);
            }
            self.start_step(index);
        }
        self.unconfirmed_files().map_or_else(|| self.finish_step(), Outcome::Wait)
    }

    /// What lies over a node's base file once its share of `edits` is made.
    pub(super) fn file_with(&self, node: NodeId, edits: &[Edit]) -> Settings {
        let agent = self.observation.node(node).and_then(|node| node.agent.as_ref());
        let mut file = agent.map(|agent| agent.written.clone()).unwrap_or_default();
        for edit in edits.iter().filter(|edit| edit.node == Some(node)) {
            match &edit.value {
                Some(value) => file.insert(edit.key.clone(), value.clone()),
                None => file.remove(&edit.key),
            };
        }
        file
    }

    /// Forgets the files that agents have confirmed, and says which are left.
    pub(super) fn unconfirmed_files(&mut self) -> Option<Waiting> {
        let agent = |id: &NodeId| self.observation.node(*id).and_then(|node| node.agent.as_ref());
        self.progress.files.retain(|id, file| agent(id).is_none_or(|agent| agent.written != *file));
        let nodes: Vec<NodeId> = self.progress.files.keys().copied().collect();
        let error = nodes.iter().find_map(|id| agent(id)?.error.as_ref()).map(|error| format!(": {error}"));
        let message = format!("the file is not written yet on {}{}", words::nodes(&nodes), error.unwrap_or_default());
        (!nodes.is_empty()).then(|| Waiting { message, nodes, partitions: Vec::new() })
    }

    pub(super) fn alter(&mut self, index: usize) -> Outcome {
        if let Some(waiting) = self.absence() {
            self.progress.clocks.steady = None;
            return Outcome::Wait(waiting);
        }
        let step = self.rollout.steps[index].clone();
        if step.state == StepState::Pending {
            self.start_step(index);
            self.progress.altered = true;
            self.progress.touched.extend(&step.nodes);
            self.rollout.record(self.now, &step.nodes, Stage::Live, step.summary.clone());
        }
        // Only what is missing is sent: under ELR even an unchanged minimum ISR clears state.
        let missing: Vec<Edit> = step.edits.iter().filter(|edit| !self.is_stored(edit)).cloned().collect();
        if !missing.is_empty() && self.progress.clocks.sent.is_none_or(|sent| self.has_passed(sent, RESEND_AFTER)) {
            self.progress.clocks.sent = Some(self.now);
            return Outcome::Act(Action::Alter(alterations(&missing)));
        }
        let unheard = missing.first().map(|edit| (edit.node, format!("Kafka does not list the new {} yet", edit.key)));
        let Some((node, message)) = unheard.or_else(|| self.unapplied(&step.edits)) else {
            self.rollout.record(self.now, &step.nodes, Stage::Done, "read back".to_owned());
            return self.finish_step();
        };
        let since = *self.progress.clocks.steady.get_or_insert(self.now);
        if missing.is_empty() && self.has_passed(since, self.patience.fail_after) {
            return Outcome::Failure(None, format!("{message}. Its log may say why"));
        }
        wait(message, node.into_iter().collect())
    }

    fn is_stored(&self, edit: &Edit) -> bool {
        let layer = edit.node.map_or(Some(&self.model.cluster), |id| self.model.node(id).map(|node| &node.own));
        layer.is_some_and(|layer| agrees(layer.get(&edit.key).map(String::as_str), edit.value.as_deref()))
    }

    /// A node that does not yet run what its layers say for these keys.
    fn unapplied(&self, edits: &[Edit]) -> Option<(Option<NodeId>, String)> {
        let keys: BTreeSet<&str> = edits.iter().map(|edit| edit.key.as_str()).collect();
        keys.into_iter().find_map(|key| {
            let setting = self.model.setting(key);
            let heard = |id: NodeId| {
                let config = self.observation.node(id).and_then(|node| node.config.as_ref());
                config.is_none_or(|config| config.cluster.contains_key(key) == setting.cluster.is_some())
            };
            let slot = setting
                .acting()
                .find(|slot| setting.actual(slot) != setting.running(slot) || (slot.broker && !heard(slot.node)))?;
            let actual = setting.actual(slot).unwrap_or("no value");
            Some((
                Some(slot.node),
                format!("node {} has not applied the change of {key}, and runs {actual}", slot.node),
            ))
        })
    }

    pub(super) fn bake(&mut self, index: usize) -> Outcome {
        let step = self.rollout.steps[index].clone();
        if step.state == StepState::Pending {
            self.start_step(index);
            self.rollout.record(self.now, &step.nodes, Stage::Bake, step.summary);
        }
        if let Some(waiting) = self.unhealthy() {
            self.progress.clocks.steady = None;
            return Outcome::Wait(waiting);
        }
        let seconds = self.rollout.options.bake_seconds;
        let since = *self.progress.clocks.steady.get_or_insert(self.now);
        if !self.has_passed(since, Duration::from_secs(seconds.into())) {
            return wait(format!("baking: the cluster must stay healthy for {seconds} s"), step.nodes);
        }
        self.rollout.record(self.now, &step.nodes, Stage::Done, "healthy throughout the bake".to_owned());
        self.finish_step()
    }

    pub(super) fn verify(&mut self, index: usize) -> Outcome {
        self.start_step(index);
        if let Some(waiting) = self.unhealthy() {
            return Outcome::Wait(waiting);
        }
        let mut unverified = Vec::new();
        for (key, want) in self.progress.aim(self.rollout.reverting) {
            let setting = self.model.setting(&key);
            if let Some(slot) = setting.acting().find(|slot| {
                setting.actual(slot) != setting.wanted(slot, &want) && setting.wanted(slot, &want).is_some()
            }) {
                let (actual, wanted) = (setting.actual(slot), setting.wanted(slot, &want));
                let message = format!(
                    "node {} runs {key} at {} from its {}, not {}",
                    slot.node,
                    actual.unwrap_or("no value"),
                    setting.layer(slot).name(),
                    wanted.unwrap_or_default(),
                );
                return wait(message, vec![slot.node]);
            }
            let described = |id| self.observation.node(id).is_some_and(|node| node.config.is_some());
            if setting.acting().any(|slot| !described(slot.node) || setting.is_opaque(setting.wanted(slot, &want))) {
                unverified.push(key);
            }
        }
        self.rollout.unverified = unverified;
        self.finish_step()
    }

    /// The nodes that do not answer, or do not describe themselves as brokers should.
    fn absence(&self) -> Option<Waiting> {
        let observation = self.observation;
        let away =
            observation.nodes.iter().filter(|node| !observation.is_up(node) || (node.broker && node.config.is_none()));
        let nodes: Vec<NodeId> = away.map(|node| node.id).collect();
        let message = match (observation.gaps.first(), nodes.is_empty()) {
            (_, false) => format!("no answer from {}", words::nodes(&nodes)),
            (Some(gap), _) => gap.message.clone(),
            _ if observation.nodes.is_empty() => "no node answers".to_owned(),
            _ => return None,
        };
        Some(Waiting { message, nodes, partitions: Vec::new() })
    }

    /// What keeps the cluster from counting as healthy: an absent node, a voter behind, or a touched node out of sync.
    fn unhealthy(&self) -> Option<Waiting> {
        self.absence().or_else(|| {
            let counts =
                |node: &&crate::Node| self.progress.touched.contains(&node.id) || self.is_behind_in_quorum(node);
            self.observation.nodes.iter().filter(counts).find_map(|node| self.ailment(node))
        })
    }
}

/// Whether what Kafka lists is `wanted`, as far as it lets on.
fn agrees(listed: Option<&str>, wanted: Option<&str>) -> bool {
    listed == wanted || (listed == Some(HIDDEN) && wanted.is_some())
}

fn alterations(edits: &[Edit]) -> Vec<Alteration> {
    let mut by_node: BTreeMap<Option<NodeId>, Values> = BTreeMap::new();
    for edit in edits {
        by_node.entry(edit.node).or_default().insert(edit.key.clone(), edit.value.clone());
    }
    by_node.into_iter().map(|(node, set)| Alteration { node, set }).collect()
}
