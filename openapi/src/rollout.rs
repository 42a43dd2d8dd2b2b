//! Asking for plans and rollouts. The answers are the planner's own types.
//!
//! The requests repeat their common fields, since serde cannot name a flattened field in an error.

use kafconf_planner::{Claims, OnFailure, RevisionRef, RiskCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Document;

/// What to plan: a stored revision (by default the latest), or unsaved `properties`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"configuration": "main", "properties": "log.retention.hours=72\n"})))]
pub struct PlanRequest {
    pub configuration: String,
    #[schema(minimum = 1)]
    pub revision: Option<u64>,
    #[serde(flatten)]
    pub document: Document,
    /// A name that the caller goes by, such as a Terraform module's. It decides `pending` and `superseded`.
    #[schema(max_length = 256)]
    pub source: Option<String>,
    pub bake_seconds: Option<u32>,
    #[schema(minimum = 1)]
    pub max_parallel: Option<u32>,
}

/// What to roll out: a stored revision (by default the latest), or `properties` to store first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"configuration": "main", "revision": 1, "accept": ["retention-shortened"]})))]
pub struct RolloutRequest {
    pub configuration: String,
    #[schema(minimum = 1)]
    pub revision: Option<u64>,
    #[serde(flatten)]
    pub document: Document,
    /// A name that the caller goes by, such as a Terraform module's.
    #[schema(max_length = 256)]
    pub source: Option<String>,
    /// Refuse with `plan-stale` unless the plan is still this one.
    pub plan_id: Option<String>,
    /// Every risk of the plan must be named here.
    #[serde(default)]
    pub accept: Vec<RiskCode>,
    /// How long the canary runs before the other nodes follow: by default the cluster's own bake, or 10.
    pub bake_seconds: Option<u32>,
    pub on_failure: Option<OnFailure>,
    /// How many nodes may restart together where that is safe: 1 by default.
    #[schema(minimum = 1)]
    pub max_parallel: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Claims>,
    /// For an admin: why this must go past the cluster's approvals, soak, freeze and windows. It is audited and sent out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emergency: Option<String>,
}

/// The terms on which a rollback would run, for the steps of its plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"bake_seconds": 30})))]
pub struct RollbackPlanRequest {
    /// The revision to go back to, in place of the one before the last change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<RevisionRef>,
    pub bake_seconds: Option<u32>,
    #[schema(minimum = 1)]
    pub max_parallel: Option<u32>,
}

/// How to roll back. The fields are those of a rollout.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"accept": ["min-isr-lowered"]})))]
pub struct RollbackRequest {
    /// The revision to go back to, in place of the one before the last change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<RevisionRef>,
    pub plan_id: Option<String>,
    #[serde(default)]
    pub accept: Vec<RiskCode>,
    pub bake_seconds: Option<u32>,
    pub on_failure: Option<OnFailure>,
    #[schema(minimum = 1)]
    pub max_parallel: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Claims>,
    /// For an admin: why this must go past the cluster's approvals, soak, freeze and windows. It is audited and sent out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emergency: Option<String>,
}

/// Which revision to plan on a cluster: the one that another cluster runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"from": "staging"})))]
pub struct PromoteRequest {
    /// The cluster that runs it.
    pub from: String,
    /// Refuse with `plan-stale` unless the plan is still this one.
    pub plan_id: Option<String>,
    #[serde(default)]
    pub accept: Vec<RiskCode>,
    pub bake_seconds: Option<u32>,
    pub on_failure: Option<OnFailure>,
    #[schema(minimum = 1)]
    pub max_parallel: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Claims>,
    /// For an admin: why this must go past the cluster's approvals, soak, freeze and windows. It is audited and sent out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emergency: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"accept": []})))]
pub struct ResumeRequest {
    /// Risks that came up after the rollout started.
    #[serde(default)]
    pub accept: Vec<RiskCode>,
    /// For an admin: why this must go past the cluster's approvals, soak, freeze and windows. It is audited and sent out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emergency: Option<String>,
}

/// Which rollouts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RolloutFilter {
    /// Only those of this cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// Only those that aimed for a revision of this configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configuration: Option<String>,
}

/// Following a rollout without polling.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WatchQuery {
    /// With `wait`: answer as soon as the rollout's `version` is greater than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<u64>,
    /// Hold the request for up to this many seconds, 60 at most, until the rollout changes or, without `after`, until
    /// it ends or pauses. The answer is 200 either way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<u64>,
}

/// Following a rollout without receiving all of it again and again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct KnownQuery {
    /// While the rollout is pending or running, leave out this many of its first `events`, and its `health` and `risks`.
    /// `events_left_out` says when that was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_events: Option<usize>,
}
