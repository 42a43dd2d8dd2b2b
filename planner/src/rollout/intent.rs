//! Why a rollout exists, and which way it is going.

use crate::Rollout;

/// Why a rollout exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// To bring a revision in.
    Apply,
    /// To undo an earlier rollout.
    RollBack,
}

impl Rollout {
    pub fn intent(&self) -> Intent {
        if self.rollback { Intent::RollBack } else { Intent::Apply }
    }

    /// Whether it undoes a change, its own or an earlier rollout's. Only the restart gate may hold that up.
    pub(crate) fn is_going_back(&self) -> bool {
        self.reverting || self.intent() == Intent::RollBack
    }
}
