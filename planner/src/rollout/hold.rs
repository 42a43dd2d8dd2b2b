//! Where a freeze or a closed window stops a rollout: between two nodes, and never on the way back.
//!
//! The caller knows the calendar, and keeps [`Rollout::hold`] up to date.

use crate::{Node, Observation, Phase, Prerequisite, Rollout, RolloutState, Step, StepKind, StepState};

impl Rollout {
    /// Whether it has finished its node, and now waits for its hold to end.
    pub fn is_holding(&self) -> bool {
        self.state == RolloutState::Running && self.holding_since.is_some()
    }

    /// Whether it is paused or holding. Either may last for days, and must not keep its change from being undone.
    pub fn stands_still(&self) -> bool {
        self.state == RolloutState::Paused || self.is_holding()
    }

    pub(crate) fn hold_in_force(&self) -> Option<&Prerequisite> {
        if self.reverting || self.undoes_last_change { None } else { self.hold.as_ref() }
    }

    /// The hold that keeps the step at `index` from beginning.
    pub(super) fn hold_before(&self, index: usize, observation: Option<&Observation>) -> Option<&Prerequisite> {
        let step = self.steps.get(index)?;
        let has_begun = step.state != StepState::Pending || self.completes_a_write(index);
        if has_begun || step.only_looks() || starts_a_stopped_node(step, observation) {
            return None;
        }
        self.hold_in_force()
    }

    /// A node's file must not be left with a value that the node does not run.
    fn completes_a_write(&self, index: usize) -> bool {
        let is_write = |step: &Step| step.kind == StepKind::Write && step.state == StepState::Done;
        self.steps[index].kind == StepKind::Alter && self.steps[..index].last().is_some_and(is_write)
    }
}

fn starts_a_stopped_node(step: &Step, observation: Option<&Observation>) -> bool {
    let is_stopped = |id| observation.and_then(|seen| seen.node(id)).is_some_and(Node::is_stopped);
    step.kind == StepKind::Restart && step.phase == Phase::Repair && step.nodes.iter().copied().all(is_stopped)
}

/// Whether a node is down that its agent could start.
pub(super) fn has_stopped_node(observation: Option<&Observation>) -> bool {
    observation.is_some_and(|seen| seen.nodes.iter().any(|node| node.agent_answers && node.is_stopped()))
}
