//! `/v1/clusters`, but for plans and rollouts.

use axum::extract::State;
use axum::http::StatusCode;
use kafconf_engine::Engine;
use kafconf_openapi::agent::{AgentReply, AgentSync};
use kafconf_openapi::{Cluster, ClusterUpdate, ImportRequest, Imported, NewCluster, Page, PageQuery, Retention};
use kafconf_planner::{DriftReport, NodeId, ValueGrid};
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{Auth, Json, Paging, Path};
use super::operation::{Operation, operations};
use crate::App;
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![
        list_clusters,
        add_cluster,
        get_cluster,
        update_cluster,
        remove_cluster,
        import_cluster,
        get_drift,
        get_values,
        get_retention,
        sync_agent
    ]
}

/// A cluster's name in a path.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct Name {
    #[param(pattern = "^[0-9A-Za-z][0-9A-Za-z-]*$", max_length = 128, example = "local")]
    pub name: String,
}

/// List the clusters, by name, each as it was last seen.
#[utoipa::path(get, path = "/v1/clusters", tag = "clusters", security(("token" = ["viewer"])), params(PageQuery),
    responses((status = 200, description = "One page.", body = Page<Cluster>)))]
async fn list_clusters(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Paging(page): Paging,
) -> Reply<Json<Page<Cluster>>> {
    Ok(Json(engine.clusters(&caller, &page).await?))
}

/// Register a cluster.
///
/// One that does not answer is registered all the same, and its `problems` say why.
#[utoipa::path(post, path = "/v1/clusters", tag = "clusters", security(("token" = ["admin"])), request_body = NewCluster,
    responses((status = 201, description = "The cluster, from a first look.", body = Cluster),
        (status = 409, description = "`cluster-exists`"),
        (status = 424, description = "`cluster-unreachable`: it answered, but refuses the credentials or cannot be trusted.")))]
async fn add_cluster(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Json(request): Json<NewCluster>,
) -> Reply<(StatusCode, Json<Cluster>)> {
    let added = engine.add_cluster(&caller, request).await?;
    Ok((StatusCode::CREATED, Json(engine.cluster(&caller, &added.info.name).await?)))
}

/// Get a cluster and its nodes, from a fresh look.
#[utoipa::path(get, path = "/v1/clusters/{name}", tag = "clusters", security(("token" = ["viewer"])), params(Name),
    responses((status = 200, description = "The cluster, whether or not it answers.", body = Cluster),
        (status = 404, description = "`unknown-cluster`"), (status = 424, description = "`missing-key`")))]
async fn get_cluster(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<Cluster>> {
    Ok(Json(engine.cluster(&caller, &name).await?))
}

/// Change a cluster's addresses, credentials, accepted risks, probe or default bake.
#[utoipa::path(patch, path = "/v1/clusters/{name}", tag = "clusters", security(("token" = ["admin"])), params(Name),
    request_body = ClusterUpdate,
    responses((status = 200, description = "The cluster, from a fresh look.", body = Cluster),
        (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`rollout-in-progress` or `wrong-cluster`"),
        (status = 424, description = "`cluster-unreachable` (it refuses the credentials or cannot be trusted) or `missing-key`")))]
async fn update_cluster(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(update): Json<ClusterUpdate>,
) -> Reply<Json<Cluster>> {
    engine.update_cluster(&caller, &name, update).await?;
    Ok(Json(engine.cluster(&caller, &name).await?))
}

/// Forget a cluster and its rollouts, and revoke its agents' tokens.
///
/// Kafka keeps running with the values that it has.
#[utoipa::path(delete, path = "/v1/clusters/{name}", tag = "clusters", security(("token" = ["admin"])), params(Name),
    responses((status = 204, description = "It is forgotten."), (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`rollout-in-progress` or `cluster-is-bundled`")))]
async fn remove_cluster(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<StatusCode> {
    engine.remove_cluster(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Store what a cluster runs as revision 1 of a new configuration.
#[utoipa::path(post, path = "/v1/clusters/{name}/import", tag = "clusters", security(("token" = ["editor"])),
    params(Name), request_body = ImportRequest,
    responses((status = 201, description = "The revision, and what was left out.", body = Imported),
        (status = 404, description = "`unknown-cluster`"), (status = 409, description = "`configuration-exists`"),
        (status = 422, description = "`invalid-configuration`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn import_cluster(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<ImportRequest>,
) -> Reply<(StatusCode, Json<Imported>)> {
    Ok((StatusCode::CREATED, Json(engine.import(&caller, &name, &request.configuration).await?)))
}

/// Find where a cluster differs from its applied revision, from a fresh look.
#[utoipa::path(get, path = "/v1/clusters/{name}/drift", tag = "clusters", security(("token" = ["viewer"])), params(Name),
    responses((status = 200, description = "The differences, and what could not be read.", body = DriftReport),
        (status = 404, description = "`unknown-cluster`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn get_drift(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<DriftReport>> {
    Ok(Json(engine.drift(&caller, &name).await?))
}

/// Get what every node runs, key by key.
#[utoipa::path(get, path = "/v1/clusters/{name}/values", tag = "clusters", security(("token" = ["viewer"])), params(Name),
    responses((status = 200, description = "The values.", body = ValueGrid),
        (status = 404, description = "`unknown-cluster`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn get_values(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<ValueGrid>> {
    Ok(Json(engine.values(&caller, &name).await?))
}

/// Get how long each topic's records live.
#[utoipa::path(get, path = "/v1/clusters/{name}/retention", tag = "clusters", security(("token" = ["viewer"])),
    params(Name), responses((status = 200, description = "One entry a topic.", body = Retention),
        (status = 404, description = "`unknown-cluster`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn get_retention(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<Retention>> {
    Ok(Json(Retention { topics: engine.record_lives(&caller, &name).await? }))
}

/// Report a node's state and wait for a directive. This is `kafconf agent`'s one call.
#[utoipa::path(post, path = "/v1/clusters/{name}/agents/{node}", tag = "clusters", security(("token" = ["agent"])),
    params(("name" = String, Path, example = "local"), ("node" = i32, Path, example = 1)), request_body = AgentSync,
    responses((status = 200, description = "A directive, or none after at most ten seconds.", body = AgentReply),
        (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`wrong-cluster` or `wrong-node`")))]
async fn sync_agent(
    Auth(caller): Auth,
    State(app): State<App>,
    Path((name, node)): Path<(String, NodeId)>,
    Json(sync): Json<AgentSync>,
) -> Reply<Json<AgentReply>> {
    let reply = app.unless_stopping(Box::pin(app.engine.sync_agent(&caller, &name, node, sync))).await?;
    app.engine.confirm(&caller).await?;
    Ok(Json(reply))
}
