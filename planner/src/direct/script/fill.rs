//! Brings the files in line where no running value changes: after adoption, on a new node, and after an edit by hand.

use std::collections::BTreeSet;

use super::round::Round;
use super::{Writer, steps};
use crate::{Edit, NodeId, Phase, Step, StepKind, words};

impl Writer<'_> {
    /// Adds the steps that do so, right after the repairs. They change nothing that would need a bake.
    pub(super) fn fill_files(&mut self) {
        let mut added = steps::of_round(self.missing_keys(), Phase::Prepare, &self.everyone, false, "");
        for step in &mut added {
            step.reason = "the nodes run this already; in their files it no longer depends on the base".to_owned();
        }
        added.extend(self.rewrite());
        let repairs = self.script.steps.iter().take_while(|step| step.phase == Phase::Repair).count();
        self.script.steps.splice(repairs..repairs, added);
    }

    /// The revision's keys that a node runs, and that are not among our settings in its file.
    fn missing_keys(&self) -> Round {
        let changing: BTreeSet<&str> = self.script.changes.iter().map(|change| change.key.as_str()).collect();
        let mut round = Round::default();
        for (key, want) in self.goal.iter().filter(|(key, _)| !changing.contains(key.as_str())) {
            for slot in self.settings[key.as_str()].slots.iter().filter(|slot| slot.agent) {
                if let Some(value) = want.value_for(slot.node).filter(|value| slot.written.as_ref() != Some(value)) {
                    round.files.push(Edit { node: Some(slot.node), key: key.clone(), value: Some(value.clone()) });
                }
            }
        }
        round
    }

    /// An edit that is made while a rollout is under way may be somebody's cure, so only a new plan goes after one.
    fn rewrite(&self) -> Option<Step> {
        let edited = self.observation.nodes.iter().filter(|node| node.agent_answers && !node.hand_edits().is_empty());
        let nodes: Vec<NodeId> = edited.clone().map(|node| node.id).collect();
        if nodes.is_empty() || self.terms.resumed || !self.terms.restarts.is_empty() {
            return None;
        }
        let keys: BTreeSet<&String> = edited.flat_map(|node| node.hand_edits().keys()).collect();
        let summary = format!("file of {}: undo the edit of {}", words::nodes(&nodes), words::list(keys));
        let reason = "it was edited by hand; to keep an edit, make it in the base file or the revision";
        Some(Step::new(StepKind::Write, Phase::Prepare, nodes, summary, reason))
    }
}
