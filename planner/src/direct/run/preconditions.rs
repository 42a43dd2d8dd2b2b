//! What the cluster must show before any step that changes a node: a check, a file, an override or a restart.

use super::direct::{Direct, DirectAnswer};
use crate::direct::planning;
use crate::plan::blocker;
use crate::rollout::{Answer, Turn, preconditions};
use crate::settings::keys;
use crate::settings::keys::MIN_ISR;
use crate::{Phase, Step, StepKind};

impl Direct<'_> {
    pub(super) fn unmet_precondition(&self, turn: &Turn, index: usize) -> Option<DirectAnswer> {
        let step = &turn.rollout.steps[index];
        if step.phase == Phase::Repair {
            // A node that is down takes nothing away by starting, and the gate judges any other.
            return None;
        }
        if step.phase == Phase::Commit && !turn.rollout.reverting {
            if let Some(blocker) = blocker::of_view(self.observation, false).pop() {
                return Some(Answer::wait(blocker.message, blocker.nodes));
            }
            let after = planning::values_after(&self.progress.goal, self.model());
            let risks = preconditions::risks_of_commit(turn.rollout, &after, self.observation);
            if let Some(risk) = preconditions::unaccepted(turn.rollout, risks) {
                return Some(Answer::NeedsConsent(risk));
            }
        }
        let min_isr = self.raised_min_isr(&turn.rollout.steps[index..])?;
        preconditions::too_few_in_sync(self.observation, min_isr).map(Answer::Wait)
    }

    /// The minimum ISR after the next round of `steps`, if that raises it on any broker.
    ///
    /// The edits are played through, since it also rises when a lower override is deleted.
    fn raised_min_isr(&self, steps: &[Step]) -> Option<usize> {
        let first = steps.first()?;
        let is_live = |step: &&Step| matches!(step.kind, StepKind::Check | StepKind::Write | StepKind::Alter);
        let round = steps.iter().take_while(|step| is_live(step) && step.phase == first.phase).count().max(1);

        let before = self.model().setting(MIN_ISR);
        let mut after = before.clone();
        for step in &steps[..round] {
            for edit in step.edits.iter().filter(|edit| edit.key == MIN_ISR) {
                let slot = after.slots.iter_mut().find(|slot| Some(slot.node) == edit.node);
                match (step.kind, slot) {
                    (StepKind::Alter, Some(slot)) => slot.own.clone_from(&edit.value),
                    (StepKind::Alter, None) if edit.node.is_none() => after.cluster.clone_from(&edit.value),
                    (StepKind::Write | StepKind::Restart, Some(slot)) => slot.written.clone_from(&edit.value),
                    _ => {}
                }
            }
            if step.kind == StepKind::Restart {
                step.nodes.iter().for_each(|node| after.restart(*node));
            }
        }

        let mut highest = None;
        for (was, will_be) in before.slots.iter().zip(&after.slots).filter(|(slot, _)| slot.broker) {
            let new = keys::number(after.running(will_be));
            if new > keys::number(before.running(was)) {
                highest = highest.max(new);
            }
        }
        usize::try_from(highest?).ok()
    }
}
