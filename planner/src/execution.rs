//! A rollout together with the private state that lets any process carry it on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Ledger, Rollout, RolloutState};

/// All that is stored of a rollout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub rollout: Rollout,
    pub work: Work,
}

/// How far a rollout has got, in the terms of whatever carries it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Msk(Box<crate::msk::Progress>),
}

impl Execution {
    /// Gives up a rollout whose stored state may be stale, as after a restore. It touches no node again.
    pub fn abandon(&mut self, now: Timestamp) {
        self.rollout.skip_open_steps(now);
        self.rollout.state = RolloutState::Running;
        self.rollout.aborting = true;
        self.rollout.reason = Some("it was under way when the backup was taken".to_owned());
    }

    /// Enters the outcome of a rollout that has ended in its cluster's ledger.
    pub fn settle(&self, ledger: &mut Ledger) {
        match &self.work {
            Work::Msk(progress) => progress.settle(&self.rollout, ledger),
        }
    }
}
