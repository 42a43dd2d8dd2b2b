//! What MSK's API says of a cluster and of its operations.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A provisioned MSK cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cluster {
    pub arn: String,
    /// `ACTIVE`, `UPDATING`, `HEALING` and so on. Only an active cluster takes an update.
    pub state: String,
    /// MSK's explanation of that state, if it gives one.
    pub state_reason: Option<String>,
    /// An opaque token that an update must quote. It changes whenever MSK accepts one.
    pub current_version: String,
    /// In MSK's spelling, such as `3.9.x.kraft`.
    pub kafka_version: String,
    /// Such as `kafka.m7g.large` or `express.m7g.large`.
    pub instance_type: String,
    pub brokers: u32,
    /// The number of availability zones, on which MSK's replication defaults depend.
    pub zones: u32,
    pub tiered: bool,
    /// `None` while the cluster runs MSK's default configuration.
    pub attached: Option<Revision>,
}

impl Cluster {
    pub fn is_active(&self) -> bool {
        self.state == "ACTIVE"
    }

    /// Whether waiting cannot make the cluster active again.
    pub fn is_lost(&self) -> bool {
        matches!(self.state.as_str(), "DELETING" | "FAILED")
    }

    pub fn is_express(&self) -> bool {
        self.instance_type.starts_with("express.")
    }

    /// The state, with MSK's reason for it.
    pub fn describe_state(&self) -> String {
        match &self.state_reason {
            Some(reason) => format!("{} ({reason})", self.state),
            None => self.state.clone(),
        }
    }
}

/// One revision of an MSK configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub arn: String,
    pub revision: i64,
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} revision {}", self.arn.split('/').nth(1).unwrap_or(&self.arn), self.revision)
    }
}

/// Work that MSK does, or did, on a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub arn: String,
    /// A free string: see [`Operation::outcome`].
    pub state: String,
    /// The revision that it attaches, if it is an update of the configuration.
    pub target: Option<Revision>,
    /// MSK's reason for a failure.
    pub error: Option<String>,
    /// Each step's name and status.
    pub steps: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Running,
    Complete,
    Failed,
}

impl Operation {
    /// A state that we do not know counts as running: MSK adds states, and a guess would be a wrong verdict.
    pub fn outcome(&self) -> Outcome {
        match self.state.as_str() {
            "UPDATE_COMPLETE" | "REBOOT_COMPLETE" | "SUCCESS" => Outcome::Complete,
            "UPDATE_FAILED" | "REBOOT_FAILED" | "FAILED" => Outcome::Failed,
            _ => Outcome::Running,
        }
    }

    /// Whether it is a reboot that has begun. One that is still pending looks like any other operation.
    pub(super) fn is_reboot(&self) -> bool {
        self.state.starts_with("REBOOT_")
    }

    /// The state and the steps on one line, which changes whenever MSK reports progress.
    pub fn progress(&self) -> String {
        let steps: Vec<_> = self.steps.iter().map(|(name, status)| format!("{name} {status}")).collect();
        if steps.is_empty() { self.state.clone() } else { format!("{}: {}", self.state, steps.join(", ")) }
    }
}
