//! The last question before a stop: what would this node start from? Its files may have changed since the plan.

use super::direct::{Direct, DirectAnswer};
use crate::direct::incoming::{self, Incoming};
use crate::direct::planning;
use crate::rollout::{Answer, Turn};
use crate::{Blocker, BlockerCode, Change, NodeId, Phase, Rollout, Stage, Step, StepKind, words};

impl Direct<'_> {
    /// Why the next restarts of `nodes` may not go ahead, if they may not. Otherwise what they bring in is recorded.
    pub(super) fn object_to_files(&mut self, turn: &mut Turn, nodes: &[NodeId]) -> Option<DirectAnswer> {
        let rollout = &*turn.rollout;
        let is_restart_of = |step: &Step, id| step.kind == StepKind::Restart && step.is_open() && step.nodes == [id];
        let steps: Vec<&Step> =
            nodes.iter().filter_map(|id| rollout.steps.iter().find(|step| is_restart_of(step, *id))).collect();
        let wanted = self.progress.wanted(rollout);
        let remembered = &self.progress.waiting_edits;
        let mut incoming =
            incoming::of_steps(&steps, &rollout.steps, remembered, &wanted, self.model(), self.observation);
        // To put back what this rollout has changed is what a revert is for.
        incoming.changes.retain(|change| !(rollout.reverting && self.progress.edited.contains(&change.key)));

        if let Some(blocker) = self.file_blocker(rollout, &incoming, steps.iter().all(|s| s.phase == Phase::Repair)) {
            return Some(Answer::wait(blocker.message, blocker.nodes));
        }
        if incoming.changes.is_empty() {
            return None;
        }
        let after = planning::values_after(&wanted, self.model());
        for change in &incoming.changes {
            if self.progress.foreseen.insert(incoming::mark(change)) {
                turn.record(&change.nodes, Stage::Gate, news(change));
                // Whoever accepted that risk for the plan did not have this change before them.
                let codes = incoming.codes_of(change, &after, self.observation);
                turn.rollout.accepted.retain(|code| !codes.contains(code));
            }
        }
        // This holds on the way back too, since nobody has ever run these values.
        let mut risks = incoming.risks(&after, self.observation).into_iter();
        if let Some(mut risk) = risks.find(|risk| !turn.rollout.accepted.contains(&risk.code)) {
            risk.message += &format!(
                ". That is not from the revision: it waits in the file of {}. To go on without it, take that edit back and resume",
                words::nodes(nodes)
            );
            return Some(Answer::NeedsConsent(risk));
        }
        for change in incoming.changes {
            record(turn.rollout, change);
        }
        None
    }

    fn file_blocker(&self, rollout: &Rollout, incoming: &Incoming, is_repair: bool) -> Option<Blocker> {
        let mut blockers = incoming.blockers.clone();
        if rollout.is_going_back() {
            // The agent starts the node from the last good base, so the way back stays open.
            blockers.retain(|blocker| blocker.code != BlockerCode::UnbootableBase);
        }
        blockers.extend(incoming.traps.iter().cloned());
        if !is_repair && !incoming.changes.is_empty() {
            let after = planning::values_after(&self.progress.wanted(rollout), self.model());
            blockers.extend(incoming.forbidden(&after, self.observation));
        }
        blockers.into_iter().next()
    }
}

fn news(change: &Change) -> String {
    let value = |value: &Option<String>| words::value(&change.key, value.as_deref());
    let (key, from, to) = (&change.key, value(&change.from), value(&change.to));
    if from == to {
        format!("its file has changed since the plan, in {key}")
    } else {
        format!("its file has changed since the plan: {key} goes from {from} to {to}")
    }
}

/// Adds a change to those of the rollout, or its nodes to the same change.
fn record(rollout: &mut Rollout, change: Change) {
    match rollout.changes.iter_mut().find(|known| known.key == change.key && known.to == change.to) {
        Some(known) => {
            let new: Vec<NodeId> = change.nodes.into_iter().filter(|node| !known.nodes.contains(node)).collect();
            known.nodes.extend(new);
        }
        None => rollout.changes.push(change),
    }
}
