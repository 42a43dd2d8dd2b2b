//! Ties a [`Push`] to the rollout that people watch, and to the cluster's ledger.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Memory, Push, Report};
use crate::{Ledger, Phase, Rollout, RolloutState, Stage, Step, StepKind, StepState, Waiting};

/// The private state of a rollout on MSK.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub push: Push,
    /// What to remember if it succeeds.
    after: Memory,
}

impl Progress {
    pub(super) fn new(push: Push, after: Memory) -> Self {
        Self { push, after }
    }

    /// Writes the result of a tick into `rollout`.
    pub fn show(&self, report: Report, rollout: &mut Rollout, now: Timestamp) {
        rollout.state = RolloutState::Running;
        rollout.waiting = None;
        let mut stage = Stage::Note;
        if let Some(failure) = self.push.reverting().filter(|_| !rollout.reverting) {
            let nodes = fail_step(rollout, now);
            rollout.skip_open_steps(now);
            let summary = "have MSK attach the earlier configuration again".to_owned();
            rollout.steps.push(Step::new(StepKind::Update, Phase::Repair, nodes, summary, "the rollout failed"));
            (rollout.reverting, rollout.reason, stage) = (true, Some(failure.to_owned()), Stage::Failed);
        }
        let done = rollout.steps.len().saturating_sub(self.push.steps_left());
        rollout.steps[..done]
            .iter_mut()
            .filter(|step| step.is_open())
            .for_each(|step| step.finish(StepState::Done, now));
        rollout.steps.get_mut(done).into_iter().filter(|step| step.is_open()).for_each(|step| step.start(now));

        match report {
            Report::Did(message) => rollout.record(now, &[], stage, message),
            Report::Waiting(message) => rollout.waiting = Some(Waiting { message, ..Waiting::default() }),
            Report::Paused(reason) => rollout.pause(reason, now),
            Report::Succeeded => rollout.end(RolloutState::Succeeded, None, now),
            Report::RolledBack(reason) => rollout.end(RolloutState::RolledBack, Some(reason), now),
            Report::Aborted => {
                let mut reason = rollout.reason.take().unwrap_or("aborted".to_owned());
                if self.push.is_doubtful() {
                    reason += ". MSK has not completed its update, and cannot cancel it";
                }
                rollout.end(RolloutState::Aborted, Some(reason), now);
            }
            Report::Failed(reason) => {
                fail_step(rollout, now);
                rollout.end(RolloutState::Failed, Some(reason), now);
            }
        }
    }

    /// Takes the end of the rollout into the cluster's ledger.
    pub(crate) fn settle(&self, rollout: &Rollout, ledger: &mut Ledger) {
        ledger.enter(rollout, self.push.touched());
        let memory = &mut ledger.msk;
        match rollout.state {
            RolloutState::Succeeded => *memory = self.after.clone(),
            RolloutState::RolledBack => memory.doubtful = false,
            // The document may now hold the keys of either revision, so all of them are ours to restore.
            _ if self.push.touched() => {
                memory.origin.clone_from(&self.after.origin);
                memory.displaced.extend(self.after.displaced.clone());
                memory.doubtful = self.push.is_doubtful();
            }
            _ => {}
        }
    }
}

/// Marks the step under way as failed, and returns its nodes.
fn fail_step(rollout: &mut Rollout, now: Timestamp) -> Vec<crate::NodeId> {
    let Some(step) = rollout.steps.iter_mut().find(|step| step.is_open()) else { return Vec::new() };
    step.finish(StepState::Failed, now);
    step.nodes.clone()
}
