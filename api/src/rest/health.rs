//! `/healthz`, `/readyz` and `/metrics`.

use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::extract::Auth;
use super::operation::{Operation, operations};
use crate::App;
use crate::problem::{Failure, Reply};

pub(super) fn routes() -> Vec<Operation> {
    operations![healthz, readyz, metrics]
}

/// Ask whether the process lives.
#[utoipa::path(get, path = "/healthz", tag = "operations", responses((status = 200, description = "It does.", body = String)))]
async fn healthz() -> &'static str {
    "ok\n"
}

/// Ask whether it can serve: its database answers, it could run rollouts and, under `kafconf up`, the fleet has started.
#[utoipa::path(get, path = "/readyz", tag = "operations",
    responses((status = 200, description = "It can.", body = String),
        (status = 503, description = "`starting`, `stopping`, `database-unavailable`, `cannot-lead` or `newer-schema`")))]
async fn readyz(State(app): State<App>) -> Reply<&'static str> {
    if !app.is_ready() {
        return Err(Failure::new(503, "starting", "the service is still starting"));
    }
    let checked = tokio::time::timeout(Duration::from_secs(5), app.unless_stopping(app.engine.check_registry())).await;
    checked.map_err(|_| Failure::new(503, "database-unavailable", "the database has not answered for 5 seconds"))??;
    Ok("ready\n")
}

/// Get metrics for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "operations", security(("token" = ["viewer"])),
    responses((status = 200, description = "OpenMetrics text.", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(Auth(caller): Auth, State(app): State<App>) -> Reply<impl IntoResponse> {
    let text = app.metrics.render(&app.engine.cluster_health(&caller).await?)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
