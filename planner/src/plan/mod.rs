//! What applying a revision would do to a cluster.

pub(crate) mod blocker;
pub(crate) mod canary;
mod change;
mod choice;
pub(crate) mod notes;
mod prerequisite;
pub(crate) mod risk;
mod signal;
mod step;
mod target;
mod warning;

use std::collections::BTreeSet;

use kafconf_validator::Finding;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

pub use self::blocker::{Blocker, BlockerCode, add_acl_lockout};
pub use self::change::*;
pub(crate) use self::choice::unavailable;
pub use self::choice::{NodeRole, RestartChoice};
pub use self::prerequisite::*;
pub use self::risk::{Exposure, GroupLag, RetentionCut, Risk, RiskCode};
pub use self::signal::*;
pub use self::step::*;
pub use self::target::*;
pub use self::warning::*;

/// What applying a revision would do to a cluster as it is now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// A hash of the target text, the changes and the risk codes.
    pub plan_id: String,
    /// No finding is an error. A plan that is not valid has no changes.
    pub valid: bool,
    /// The checks again, with the cluster's real version, broker count and values.
    pub findings: Vec<Finding>,
    pub changes: Vec<Change>,
    pub steps: Vec<Step>,
    pub risks: Vec<Risk>,
    pub blockers: Vec<Blocker>,
    /// Whether there is anything to apply; with a `source`, whether that source still has to apply this text.
    pub pending: bool,
    /// Someone else has applied since this `source` last did.
    pub superseded: bool,
    /// With a `source`: the last of its rollouts that succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_rollout: Option<RolloutRef>,
    /// With a `source`: its unfinished rollout of this same text. A start joins that, whatever else the plan says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub joins: Option<String>,
    /// The stored revision that the plan is for. Absent for unsaved text, and for the state before kafconf.
    #[serde(default)]
    pub target: Option<RevisionRef>,
    /// Overrides of keys that the revision does not set. They are left alone.
    #[serde(default)]
    pub unmanaged: Vec<Override>,
    /// What the plan could not see, and whatever else is worth knowing about the whole.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The signals that would watch its rollout, and what they cannot see.
    #[serde(default)]
    pub signals: Vec<PlannedSignal>,
    /// What history has to say against it.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// For a rollback: the rollout that it undoes.
    #[serde(default)]
    pub undoes: Option<RolloutRef>,
    /// That rollout is paused. No new one starts: it puts its values back itself, and ends as `rolled_back`.
    #[serde(default)]
    pub turns_round: bool,
    /// What it is for, if not for a revision.
    #[serde(default)]
    pub maintenance: Option<crate::Maintenance>,
    /// The cluster's rules that a start would not meet now, such as a freeze or a missing approval.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prerequisites: Vec<Prerequisite>,
    /// For a promotion: where the revision comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promotion: Option<Promotion>,
}

impl Plan {
    /// Sets `plan_id`, once the changes and risks are final.
    pub fn seal(&mut self, target: &Target) {
        self.seal_for(&target.hash());
    }

    /// `purpose` tells it from any other plan with the same changes and risks.
    pub(crate) fn seal_for(&mut self, purpose: &str) {
        let each: Vec<Change> = self.changes.iter().flat_map(Change::each_variant).collect();
        let changes: Vec<_> = each.iter().map(|c| (&c.key, &c.from, &c.to, &c.nodes, c.method)).collect();
        let content = serde_json::json!([purpose, changes, self.risk_codes()]);
        self.plan_id = hex::encode(&Sha256::digest(content.to_string())[..16]);
    }

    /// For a plan without a target, once it has gained risks since it was sealed.
    pub fn seal_again(&mut self) {
        self.seal_for(&self.plan_id.clone());
    }

    /// The codes of its risks, sorted, each once.
    pub fn risk_codes(&self) -> Vec<RiskCode> {
        let codes: BTreeSet<_> = self.risks.iter().map(|risk| risk.code).collect();
        codes.into_iter().collect()
    }
}
