//! Promotion from one cluster to another, and the difference between two.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use kafconf_engine::Engine;
use kafconf_openapi::{CompareQuery, PromoteRequest};
use kafconf_planner::{ClusterComparison, Plan, Rollout};

use super::clusters::Name;
use super::extract::{Auth, Json, Path, Query};
use super::operation::{Operation, operations};
use super::rollouts::{accepted, idempotency_key};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![plan_promotion, promote, diff_clusters]
}

/// Find what the revision that another cluster runs would do to this one.
#[utoipa::path(post, path = "/v1/clusters/{name}/promote/plan", tag = "governance", security(("token" = ["viewer"])),
    params(Name), request_body = PromoteRequest,
    responses((status = 200, description = "The plan.", body = Plan),
        (status = 404, description = "`unknown-cluster`"), (status = 409, description = "`nothing-to-promote`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn plan_promotion(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<PromoteRequest>,
) -> Reply<Json<Plan>> {
    Ok(Json(engine.plan_promotion(&caller, &name, request).await?))
}

/// Roll out the revision that another cluster runs.
#[utoipa::path(post, path = "/v1/clusters/{name}/promote", tag = "governance", security(("token" = ["operator"])),
    params(Name, ("Idempotency-Key" = Option<String>, Header, nullable = false, max_length = 256,
        description = "A request that repeats a key is answered with the rollout that the first one started.")),
    request_body = PromoteRequest,
    responses((status = 202, description = "The rollout.", body = Rollout),
        (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`nothing-to-promote`, `plan-stale`, `rollout-in-progress`, `frozen`, \
            `outside-window`, `not-soaked` or `approval-required`"),
        (status = 422, description = "`invalid-configuration`, `risks-not-accepted` or `blocked`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn promote(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    headers: HeaderMap,
    Json(request): Json<PromoteRequest>,
) -> Reply<Response> {
    Ok(accepted(engine.promote(&caller, &name, request, idempotency_key(&headers)?).await?))
}

/// Compare the values that two clusters run now.
#[utoipa::path(get, path = "/v1/clusters/{name}/diff", tag = "governance", security(("token" = ["viewer"])),
    params(Name, CompareQuery),
    responses((status = 200, description = "The cluster in the path is on the left.", body = ClusterComparison),
        (status = 404, description = "`unknown-cluster`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn diff_clusters(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Query(CompareQuery { with }): Query<CompareQuery>,
) -> Reply<Json<ClusterComparison>> {
    Ok(Json(engine.compare_clusters(&caller, &name, &with).await?))
}
