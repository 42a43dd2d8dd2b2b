//! The monitors of a cluster.

use axum::extract::State;
use axum::http::StatusCode;
use kafconf_engine::Engine;
use kafconf_openapi::{Monitor, MonitorTest, NewMonitor, Page, PageQuery};

use super::clusters::Name;
use super::extract::{Auth, Json, Paging, Path};
use super::operation::{Operation, operations};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![list_monitors, add_monitor, remove_monitor, test_monitors]
}

/// List a cluster's monitors, by name. Only admins see their addresses.
#[utoipa::path(get, path = "/v1/clusters/{name}/monitors", tag = "clusters", security(("token" = ["viewer"])),
    params(Name, PageQuery), responses((status = 200, description = "One page.", body = Page<Monitor>),
        (status = 404, description = "`unknown-cluster`")))]
async fn list_monitors(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Paging(page): Paging,
) -> Reply<Json<Page<Monitor>>> {
    Ok(Json(engine.monitors(&caller, &name, &page).await?))
}

/// Add an HTTP endpoint or a Prometheus query that watches the cluster's rollouts.
#[utoipa::path(post, path = "/v1/clusters/{name}/monitors", tag = "clusters", security(("token" = ["admin"])),
    params(Name), request_body = NewMonitor,
    responses((status = 201, description = "The monitor. It has not been asked yet.", body = Monitor),
        (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`monitor-exists` or `too-many-monitors`")))]
async fn add_monitor(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(monitor): Json<NewMonitor>,
) -> Reply<(StatusCode, Json<Monitor>)> {
    Ok((StatusCode::CREATED, Json(engine.add_monitor(&caller, &name, monitor).await?)))
}

/// Remove a monitor. A running rollout stops asking it.
#[utoipa::path(delete, path = "/v1/clusters/{name}/monitors/{monitor}", tag = "clusters",
    security(("token" = ["admin"])),
    params(("name" = String, Path, example = "local"), ("monitor" = String, Path, example = "errors")),
    responses((status = 204, description = "It is removed."),
        (status = 404, description = "`unknown-cluster` or `unknown-monitor`")))]
async fn remove_monitor(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path((name, monitor)): Path<(String, String)>,
) -> Reply<StatusCode> {
    engine.remove_monitor(&caller, &name, &monitor).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ask each of a cluster's monitors now.
#[utoipa::path(post, path = "/v1/clusters/{name}/test-monitors", tag = "clusters", security(("token" = ["operator"])),
    params(Name), responses((status = 200, description = "What each says, well or not.", body = MonitorTest),
        (status = 404, description = "`unknown-cluster`")))]
async fn test_monitors(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<MonitorTest>> {
    Ok(Json(engine.test_monitors(&caller, &name).await?))
}
