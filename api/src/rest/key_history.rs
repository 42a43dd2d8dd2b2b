//! Who changed a key: on a cluster, and in a configuration.

use axum::extract::State;
use kafconf_engine::Engine;
use kafconf_openapi::{KeyFilter, KeyQuery, KeyRevision, Page, PageQuery};
use kafconf_planner::KeyChange;

use super::clusters::Name;
use super::extract::{Auth, Json, Paging, Path, Query};
use super::operation::{Operation, operations};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![list_key_changes, list_key_revisions]
}

/// List the values that a cluster has run, newest first: from rollouts that have ended, and from drift.
#[utoipa::path(get, path = "/v1/clusters/{name}/log", tag = "clusters", security(("token" = ["viewer"])),
    params(Name, KeyFilter, PageQuery), responses((status = 200, description = "One page.", body = Page<KeyChange>),
        (status = 404, description = "`unknown-cluster`")))]
async fn list_key_changes(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Query(KeyFilter { key }): Query<KeyFilter>,
    Paging(page): Paging,
) -> Reply<Json<Page<KeyChange>>> {
    Ok(Json(engine.key_log(&caller, &name, key.as_deref(), &page).await?))
}

/// List the revisions that have changed one key, newest first.
#[utoipa::path(get, path = "/v1/configurations/{name}/history", tag = "configurations", security(("token" = ["viewer"])),
    params(("name" = String, Path, example = "main"), KeyQuery, PageQuery),
    responses((status = 200, description = "One page.", body = Page<KeyRevision>),
        (status = 404, description = "`unknown-configuration`")))]
async fn list_key_revisions(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(name): Path<String>,
    Query(KeyQuery { key }): Query<KeyQuery>,
    Paging(page): Paging,
) -> Reply<Json<Page<KeyRevision>>> {
    Ok(Json(engine.key_history(&caller, &name, &key, &page).await?))
}
