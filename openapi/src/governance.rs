//! A team's own rules for a cluster: approvals, the cluster that it follows, windows and freezes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// What a change must meet before it starts on a cluster. By default, nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Policy {
    /// How many other tokens must approve a start.
    pub require_approvals: u32,
    /// How long a proposal and its approvals last. Null is 7 days.
    pub proposal_seconds: Option<u32>,
    /// When changes may run, each as `Mon-Thu 09:00-16:00 Europe/Berlin`. Empty: always.
    pub windows: Vec<String>,
    /// The cluster that must have run a text first. A token that may not see it reads `(another cluster)`.
    pub after: Option<String>,
    /// For how long it must have run there.
    pub soak_seconds: u32,
    pub freeze: Option<Freeze>,
}

/// A time in which nothing starts on a cluster, and a running rollout holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Freeze {
    pub reason: String,
    pub by: String,
    pub since: Timestamp,
    /// Null: until an admin ends it.
    pub until: Option<Timestamp>,
}

impl Policy {
    /// The freeze, unless it has run out.
    pub fn freeze_at(&self, now: Timestamp) -> Option<&Freeze> {
        self.freeze.as_ref().filter(|freeze| freeze.until.is_none_or(|until| now < until))
    }

    /// Whether a change is under any rule: approvals, a soak, windows, or a freeze that has not run out.
    pub fn has_rules(&self, now: Timestamp) -> bool {
        self.require_approvals > 0 || self.after.is_some() || !self.windows.is_empty() || self.freeze_at(now).is_some()
    }
}

/// What to change about a cluster's policy. What is absent stays.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyUpdate {
    /// 0 turns approvals off.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(maximum = 10)]
    pub require_approvals: Option<u32>,
    /// How long new proposals and their approvals last, 90 days at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1)]
    pub proposal_seconds: Option<u32>,
    /// It replaces the list. With an empty one, changes may run at any time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub windows: Option<Vec<String>>,
    /// The cluster that must have run a text first. Empty: none any more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak_seconds: Option<u32>,
}

/// A freeze to begin now. It replaces any other.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"reason": "year-end close", "until": "2100-01-02T08:00:00Z"})))]
pub struct FreezeRequest {
    #[schema(max_length = 1024)]
    pub reason: String,
    /// Without it, the freeze lasts until an admin ends it.
    pub until: Option<Timestamp>,
}

/// The other side of a comparison.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CompareQuery {
    /// The cluster to compare with.
    pub with: String,
}
