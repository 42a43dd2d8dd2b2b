//! What an operator can ask of a rollout.

use crate::RiskCode;

/// What an operator can ask of a rollout that has not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Start nothing new. A restart that an agent has taken on still finishes.
    Pause,
    /// Go on, with these risks accepted as well.
    Resume(Vec<RiskCode>),
    /// Finish the current node, revert nothing, and end.
    Abort,
    /// Put the values from before back, as after a failure, and end as `rolled_back`.
    TurnRound,
}
