//! Restarts, certificates, and single nodes.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use kafconf_engine::Engine;
use kafconf_openapi::{CanStopRequest, NodeStanding, ReloadRequest, RestartRequest};
use kafconf_planner::{NodeId, Plan, Rollout, StopVerdict};
use serde::Deserialize;
use utoipa::IntoParams;

use super::clusters::Name;
use super::extract::{Auth, Json, Path};
use super::operation::{Operation, operations};
use super::rollouts::{accepted, idempotency_key};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![
        plan_restart,
        restart,
        plan_reload_certs,
        reload_certs,
        cordon_node,
        uncordon_node,
        retire_node,
        can_stop_node
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct OneNode {
    /// The cluster.
    #[param(example = "local")]
    name: String,
    /// The node's `node.id` or `broker.id`.
    #[param(example = 1)]
    node: NodeId,
}

/// Find what restarting nodes would do, and what their files would bring in.
#[utoipa::path(post, path = "/v1/clusters/{name}/restart/plan", tag = "rollouts", security(("token" = ["viewer"])),
    params(Name), request_body = RestartRequest,
    responses((status = 200, description = "The plan.", body = Plan), (status = 404, description = "`unknown-cluster`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn plan_restart(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<RestartRequest>,
) -> Reply<Json<Plan>> {
    Ok(Json(engine.plan_restart(&caller, &name, request).await?))
}

/// Restart nodes, each once, through the gates.
///
/// It is a rollout that moves neither the applied revision nor the target of a rollback.
#[utoipa::path(post, path = "/v1/clusters/{name}/restart", tag = "rollouts", security(("token" = ["operator"])),
    params(Name, ("Idempotency-Key" = Option<String>, Header, nullable = false, max_length = 256,
        description = "A request that repeats a key is answered with the rollout that the first one started.")),
    request_body = RestartRequest,
    responses((status = 202, description = "The rollout.", body = Rollout), (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`plan-stale`, `rollout-in-progress`, `frozen`, `outside-window` or `approval-required`"),
        (status = 422, description = "`risks-not-accepted` or `blocked`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn restart(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    headers: HeaderMap,
    Json(request): Json<RestartRequest>,
) -> Reply<Response> {
    Ok(accepted(engine.restart(&caller, &name, request, idempotency_key(&headers)?).await?))
}

/// Find what reloading certificates would do.
#[utoipa::path(post, path = "/v1/clusters/{name}/reload-certs/plan", tag = "rollouts", security(("token" = ["viewer"])),
    params(Name), request_body = ReloadRequest,
    responses((status = 200, description = "The plan.", body = Plan), (status = 404, description = "`unknown-cluster`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn plan_reload_certs(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<ReloadRequest>,
) -> Reply<Json<Plan>> {
    Ok(Json(engine.plan_reload(&caller, &name, request).await?))
}

/// Have brokers read their key and trust stores again, with no restart.
#[utoipa::path(post, path = "/v1/clusters/{name}/reload-certs", tag = "rollouts", security(("token" = ["operator"])),
    params(Name, ("Idempotency-Key" = Option<String>, Header, nullable = false, max_length = 256,
        description = "A request that repeats a key is answered with the rollout that the first one started.")),
    request_body = ReloadRequest,
    responses((status = 202, description = "The rollout.", body = Rollout), (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`plan-stale`, `rollout-in-progress`, `frozen`, `outside-window` or `approval-required`"),
        (status = 422, description = "`risks-not-accepted` or `blocked`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn reload_certs(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    headers: HeaderMap,
    Json(request): Json<ReloadRequest>,
) -> Reply<Response> {
    Ok(accepted(engine.reload_certs(&caller, &name, request, idempotency_key(&headers)?).await?))
}

/// Leave a node alone, and count it as away.
#[utoipa::path(post, path = "/v1/clusters/{name}/nodes/{node}/cordon", tag = "clusters", security(("token" = ["operator"])),
    params(OneNode), responses((status = 200, description = "It is cordoned.", body = NodeStanding),
        (status = 404, description = "`unknown-cluster` or `unknown-node`"),
        (status = 409, description = "`rollout-in-progress`, unless that is paused"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn cordon_node(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(OneNode { name, node }): Path<OneNode>,
) -> Reply<Json<NodeStanding>> {
    Ok(Json(engine.cordon_node(&caller, &name, node).await?))
}

/// Take a node back in, and see what it has missed. Nothing on it changes.
#[utoipa::path(post, path = "/v1/clusters/{name}/nodes/{node}/uncordon", tag = "clusters", security(("token" = ["operator"])),
    params(OneNode), responses((status = 200, description = "It is not cordoned.", body = NodeStanding),
        (status = 404, description = "`unknown-cluster` or `unknown-node`"),
        (status = 409, description = "`rollout-in-progress`, unless that is paused"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn uncordon_node(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(OneNode { name, node }): Path<OneNode>,
) -> Reply<Json<NodeStanding>> {
    Ok(Json(engine.uncordon_node(&caller, &name, node).await?))
}

/// Forget a node that has left the cluster, and revoke its agent's tokens.
#[utoipa::path(post, path = "/v1/clusters/{name}/nodes/{node}/retire", tag = "clusters", security(("token" = ["admin"])),
    params(OneNode), responses((status = 200, description = "It is forgotten.", body = NodeStanding),
        (status = 404, description = "`unknown-cluster` or `unknown-node`"),
        (status = 409, description = "`node-in-use`, `rollout-in-progress` or `cluster-is-bundled`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn retire_node(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(OneNode { name, node }): Path<OneNode>,
) -> Reply<Json<NodeStanding>> {
    Ok(Json(engine.retire_node(&caller, &name, node).await?))
}

/// Ask the gate whether a node may stop now. It needs no agent, and stops nothing.
#[utoipa::path(post, path = "/v1/clusters/{name}/nodes/{node}/can-stop", tag = "clusters", security(("token" = ["viewer"])),
    params(OneNode), request_body = CanStopRequest,
    responses((status = 200, description = "Yes or no, with the reasons.", body = StopVerdict),
        (status = 404, description = "`unknown-cluster` or `unknown-node`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn can_stop_node(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(OneNode { name, node }): Path<OneNode>,
    Json(request): Json<CanStopRequest>,
) -> Reply<Json<StopVerdict>> {
    Ok(Json(engine.can_stop(&caller, &name, node, request).await?))
}
