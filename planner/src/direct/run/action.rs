//! What the caller does for a rollout, and what it reports back.

use crate::{Alteration, PartitionId};

/// What the caller does once it has stored the rollout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Send this, report how it went, and look again.
    Act(Action),
    /// Look again at once, more deeply.
    Look,
    /// Look again in a moment, or when an agent reports.
    Wait,
    /// The rollout has paused or ended.
    Rest,
}

/// A request to Kafka.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Only ask whether a broker would take them.
    Validate(Vec<Alteration>),
    Alter(Vec<Alteration>),
    ElectPreferred(Vec<PartitionId>),
}

/// How a request went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Accepted,
    Refused(String),
    /// It may or may not have arrived.
    Lost(String),
}
