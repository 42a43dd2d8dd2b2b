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

    /// Whether it would let a change through that `other` holds back.
    pub fn is_laxer_than(&self, other: &Self, now: Timestamp) -> bool {
        let fewer_approvals = self.require_approvals < other.require_approvals;
        let less_soak = other.after.is_some() && (self.after != other.after || self.soak_seconds < other.soak_seconds);
        let has_other_window = self.windows.iter().any(|window| !other.windows.contains(window));
        let more_hours = !other.windows.is_empty() && (self.windows.is_empty() || has_other_window);
        let no_freeze = other.freeze_at(now).is_some() && self.freeze_at(now).is_none();
        fewer_approvals || less_soak || more_hours || no_freeze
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_rule_makes_up_for_no_other() {
        let windows = |windows: &[&str]| Policy {
            windows: Vec::from_iter(windows.iter().map(|&w| w.into())),
            ..Policy::default()
        };
        let soak = |after: &str, soak_seconds| Policy { after: Some(after.into()), soak_seconds, ..Policy::default() };
        let approvals = |require_approvals| Policy { require_approvals, ..Policy::default() };
        let now = Timestamp::UNIX_EPOCH;
        let freeze = Freeze { reason: "sale".into(), by: "admin".into(), since: now, until: None };
        let frozen = Policy { freeze: Some(freeze), ..Policy::default() };

        let unlike = [approvals(1), soak("staging", 60), soak("dev", 60), windows(&["Mon"]), windows(&["Tue"]), frozen];
        for one in &unlike {
            assert!(!one.is_laxer_than(&Policy::default(), now) && Policy::default().is_laxer_than(one, now));
            for other in &unlike {
                assert_eq!(one.is_laxer_than(other, now), one != other, "{one:?} against {other:?}");
            }
        }
        for (lax, strict) in [
            (approvals(1), approvals(2)),
            (soak("dev", 1), soak("dev", 2)),
            (windows(&["Mon", "Tue"]), windows(&["Mon"])),
        ] {
            assert!(lax.is_laxer_than(&strict, now) && !strict.is_laxer_than(&lax, now));
        }
    }
}
