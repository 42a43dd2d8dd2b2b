//! The signals by which a rollout is judged, as plans and rollouts show them.

use jiff::Timestamp;
use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::NodeId;

vocabulary! {
    pub enum SignalKind in "snake_case" or Unrecognized {
        /// A new client connects and signs in.
        Connection,
        /// Followers keep up, partitions have leaders, and no node is fenced or has lost a log directory.
        Replication,
        /// Partitions that grew steadily, and groups that committed steadily, go on.
        Traffic,
        /// kafconf's own client writes, reads, joins a group and commits.
        Probe,
        /// An HTTP endpoint, or a Prometheus query.
        Monitor,
    }
}

vocabulary! {
    pub enum SignalState in "snake_case" or Unrecognized {
        Well,
        Harmed,
        /// There is no data, which is neither good news nor proof of harm.
        Unknown,
    }
}

/// What one signal would see of a plan's rollout, and what it would not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PlannedSignal {
    pub signal: SignalKind,
    /// A monitor's name.
    pub name: Option<String>,
    /// False if it is switched off, or has nothing to see here.
    pub watches: bool,
    /// What it sees; or if it does not watch, why not.
    pub summary: String,
    /// The harm that would get past it.
    pub cannot_see: Option<String>,
}

/// What one signal last said of a rollout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SignalStatus {
    pub signal: SignalKind,
    /// A monitor's name.
    pub name: Option<String>,
    pub state: SignalState,
    /// It is shown, and holds nothing up.
    pub advisory: bool,
    /// The nodes on which it is not well.
    pub nodes: Vec<NodeId>,
    /// Its values, or the broker's own error.
    pub detail: String,
    /// Since when it has been in this state.
    pub since: Timestamp,
}

impl SignalKind {
    /// What people call it.
    pub fn title(self) -> &'static str {
        if self == Self::Connection { "fresh connection" } else { self.as_str() }
    }
}
