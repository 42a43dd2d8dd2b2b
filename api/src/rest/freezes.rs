//! Freezing a cluster.

use axum::extract::State;
use kafconf_engine::Engine;
use kafconf_openapi::{FreezeRequest, Policy};

use super::clusters::Name;
use super::extract::{Auth, Json, Path};
use super::operation::{Operation, operations};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![freeze, unfreeze]
}

/// Freeze a cluster.
///
/// No change starts, and a running rollout holds once its node is finished. Undoing the last change and starting a node
/// that is down go on working.
#[utoipa::path(post, path = "/v1/clusters/{name}/freeze", tag = "governance", security(("token" = ["admin"])),
    params(Name), request_body = FreezeRequest,
    responses((status = 200, description = "The cluster's rules.", body = Policy), (status = 404, description = "`unknown-cluster`")))]
async fn freeze(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<FreezeRequest>,
) -> Reply<Json<Policy>> {
    Ok(Json(engine.freeze(&caller, &name, request).await?))
}

/// End a cluster's freeze, if it has one.
#[utoipa::path(post, path = "/v1/clusters/{name}/unfreeze", tag = "governance", security(("token" = ["admin"])),
    params(Name),
    responses((status = 200, description = "The cluster's rules.", body = Policy), (status = 404, description = "`unknown-cluster`")))]
async fn unfreeze(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<Policy>> {
    Ok(Json(engine.unfreeze(&caller, &name).await?))
}
