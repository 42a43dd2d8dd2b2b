//! Plans, rollouts and rollbacks.

use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use kafconf_engine::{Caller, Engine};
use kafconf_openapi::limits::WAIT_SECONDS;
use kafconf_openapi::{
    KnownQuery, Page, PageQuery, PlanRequest, Problem, ResumeRequest, RollbackPlanRequest, RollbackRequest,
    RolloutFilter, RolloutRequest, WatchQuery,
};
use kafconf_planner::{Plan, Rollout};
use serde::Deserialize;
use utoipa::IntoParams;

use super::clusters::Name;
use super::extract::{Auth, Json, Paging, Path, Query};
use super::operation::{Operation, operations};
use crate::App;
use crate::problem::{Failure, Reply};

pub(super) fn routes() -> Vec<Operation> {
    operations![
        plan,
        start_rollout,
        plan_rollback,
        rollback,
        list_rollouts,
        get_rollout,
        pause_rollout,
        resume_rollout,
        abort_rollout
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Id {
    /// The rollout's id.
    id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WaitQuery {
    /// Hold the request for up to this many seconds, 60 at most. The answer is then 200 once the rollout has ended or
    /// paused, and 503 `rollout-running` until it has, so that a client that retries with the same key waits it out.
    wait: Option<u64>,
    /// From this time on, `wait` answers 202 with the running rollout in place of 503, so that a client which has run
    /// out of patience still learns its id.
    until: Option<Timestamp>,
}

/// Find what a revision, or unsaved text, would do to a cluster as it is now.
///
/// It writes nothing.
#[utoipa::path(post, path = "/v1/clusters/{name}/plan", tag = "rollouts", security(("token" = ["viewer"])),
    params(Name), request_body = PlanRequest,
    responses((status = 200, description = "The plan, valid or not.", body = Plan),
        (status = 404, description = "`unknown-cluster`, `unknown-configuration` or `unknown-revision`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn plan(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<PlanRequest>,
) -> Reply<Json<Plan>> {
    Ok(Json(engine.plan(&caller, &name, request).await?))
}

/// Roll a revision out, first storing it if it comes as `properties`.
#[utoipa::path(post, path = "/v1/clusters/{name}/rollouts", tag = "rollouts", security(("token" = ["operator"])),
    params(Name, WaitQuery, ("Idempotency-Key" = Option<String>, Header, nullable = false, max_length = 256,
        description = "A request that repeats a key is answered with the rollout that the first one started.")),
    request_body = RolloutRequest,
    responses((status = 202, description = "The rollout, started or joined.", body = Rollout),
        (status = 200, description = "With `wait`: the rollout, ended or paused.", body = Rollout),
        (status = 404, description = "`unknown-cluster`, `unknown-configuration` or `unknown-revision`"),
        (status = 409, description = "`plan-stale`, `rollout-in-progress`, `frozen`, `outside-window`, `not-soaked` or `approval-required`"),
        (status = 422, description = "`invalid-configuration`, `risks-not-accepted` or `blocked`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`"),
        (status = 503, description = "`rollout-running` (with `wait`), `database-unavailable` or `stopping`")))]
async fn start_rollout(
    Auth(caller): Auth,
    State(app): State<App>,
    Path(Name { name }): Path<Name>,
    Query(WaitQuery { wait, until }): Query<WaitQuery>,
    headers: HeaderMap,
    Json(request): Json<RolloutRequest>,
) -> Reply<Response> {
    let rollout = app.engine.start_rollout(&caller, &name, request, idempotency_key(&headers)?).await?;
    let Some(wait) = wait else { return Ok(accepted(rollout)) };
    let rollout = watch(&app, &caller, &rollout.id, None, wait).await?;
    if !rollout.state.is_under_way() {
        return Ok(Json(rollout).into_response());
    }
    if until.is_some_and(|until| Timestamp::now() >= until) {
        return Ok(accepted(rollout));
    }
    let detail = format!("rollout {} is still running; repeat the request to go on waiting", rollout.id);
    Err(Problem { rollout: Some(rollout.id), ..Problem::new(503, "rollout-running", detail) }.into())
}

/// Find what a rollback would do to a cluster as it is now.
#[utoipa::path(post, path = "/v1/clusters/{name}/rollback/plan", tag = "rollouts", security(("token" = ["viewer"])),
    params(Name), request_body = RollbackPlanRequest,
    responses((status = 200, description = "The plan.", body = Plan),
        (status = 404, description = "`unknown-cluster`, `unknown-configuration` or `unknown-revision`"),
        (status = 409, description = "`rollout-in-progress`, `nothing-to-roll-back` or `rollback-target-deleted`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn plan_rollback(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<RollbackPlanRequest>,
) -> Reply<Json<Plan>> {
    Ok(Json(engine.plan_rollback(&caller, &name, request).await?))
}

/// Roll back.
///
/// A new rollout undoes the last change, or goes to the revision `to`. It is refused if the last rollout left nothing to
/// undo. A rollout that is paused or holding is turned round instead, and ends as `rolled_back`.
#[utoipa::path(post, path = "/v1/clusters/{name}/rollback", tag = "rollouts", security(("token" = ["operator"])),
    params(Name), request_body = RollbackRequest,
    responses((status = 202, description = "The new rollout, or the one that turns round.", body = Rollout),
        (status = 404, description = "`unknown-cluster`, `unknown-configuration` or `unknown-revision`"),
        (status = 409, description = "`plan-stale`, `rollout-in-progress`, `nothing-to-roll-back` or `rollback-target-deleted`; \
            and for an older revision, `frozen`, `outside-window`, `not-soaked` or `approval-required`"),
        (status = 422, description = "`invalid-configuration`, `risks-not-accepted` or `blocked`"),
        (status = 424, description = "`cluster-unreachable` or `missing-key`")))]
async fn rollback(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
    Json(request): Json<RollbackRequest>,
) -> Reply<Response> {
    Ok(accepted(engine.rollback(&caller, &name, request).await?))
}

/// List rollouts, newest first.
#[utoipa::path(get, path = "/v1/rollouts", tag = "rollouts", security(("token" = ["viewer"])),
    params(RolloutFilter, PageQuery), responses((status = 200, description = "One page.", body = Page<Rollout>),
        (status = 404, description = "`unknown-cluster`")))]
async fn list_rollouts(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Query(filter): Query<RolloutFilter>,
    Paging(page): Paging,
) -> Reply<Json<Page<Rollout>>> {
    Ok(Json(engine.rollouts(&caller, &filter, &page).await?))
}

/// Get a rollout, or wait for it to change.
#[utoipa::path(get, path = "/v1/rollouts/{id}", tag = "rollouts", security(("token" = ["viewer"])), params(Id, WatchQuery, KnownQuery),
    responses((status = 200, description = "The rollout.", body = Rollout), (status = 404, description = "`unknown-rollout`")))]
async fn get_rollout(
    Auth(caller): Auth,
    State(app): State<App>,
    Path(Id { id }): Path<Id>,
    Query(query): Query<WatchQuery>,
    Query(KnownQuery { known_events }): Query<KnownQuery>,
) -> Reply<Json<Rollout>> {
    let mut rollout = match query.wait {
        Some(wait) => watch(&app, &caller, &id, query.after, wait).await?,
        None => app.engine.rollout(&caller, &id).await?,
    };
    if let Some(known_events) = known_events {
        rollout.shorten(known_events);
    }
    Ok(Json(rollout))
}

/// Pause a rollout. It keeps its cluster's lock.
#[utoipa::path(post, path = "/v1/rollouts/{id}/pause", tag = "rollouts", security(("token" = ["operator"])), params(Id),
    responses((status = 200, description = "The rollout.", body = Rollout),
        (status = 404, description = "`unknown-rollout`"), (status = 409, description = "`rollout-ended`")))]
async fn pause_rollout(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Id { id }): Path<Id>,
) -> Reply<Json<Rollout>> {
    Ok(Json(engine.pause_rollout(&caller, &id).await?))
}

/// Resume a paused rollout.
#[utoipa::path(post, path = "/v1/rollouts/{id}/resume", tag = "rollouts", security(("token" = ["operator"])), params(Id),
    request_body = ResumeRequest,
    responses((status = 200, description = "The rollout.", body = Rollout),
        (status = 404, description = "`unknown-rollout`"), (status = 409, description = "`rollout-ended` or `approval-required`"),
        (status = 422, description = "`risks-not-accepted`")))]
async fn resume_rollout(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Id { id }): Path<Id>,
    Json(request): Json<ResumeRequest>,
) -> Reply<Json<Rollout>> {
    Ok(Json(engine.resume_rollout_with(&caller, &id, request).await?))
}

/// Abort a rollout. It finishes the current node and reverts nothing.
#[utoipa::path(post, path = "/v1/rollouts/{id}/abort", tag = "rollouts", security(("token" = ["operator"])), params(Id),
    responses((status = 200, description = "The rollout, ended or about to end.", body = Rollout),
        (status = 404, description = "`unknown-rollout`"), (status = 409, description = "`rollout-ended`")))]
async fn abort_rollout(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Id { id }): Path<Id>,
) -> Reply<Json<Rollout>> {
    Ok(Json(engine.abort_rollout(&caller, &id).await?))
}

async fn watch(app: &App, caller: &Caller, id: &str, after: Option<u64>, seconds: u64) -> Reply<Rollout> {
    let wait = Duration::from_secs(seconds.min(WAIT_SECONDS));
    let rollout = app.unless_stopping(Box::pin(app.engine.watch_rollout(caller, id, after, wait))).await?;
    app.engine.confirm(caller).await?;
    Ok(rollout)
}

pub(super) fn accepted(rollout: Rollout) -> Response {
    (StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/rollouts/{}", rollout.id))], Json(rollout)).into_response()
}

pub(super) fn idempotency_key(headers: &HeaderMap) -> Reply<Option<String>> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    let key = key.to_str().ok().filter(|key| (1..=256).contains(&key.len()));
    Ok(Some(key.ok_or_else(|| Failure::bad_request("`Idempotency-Key` must be 1 to 256 ASCII characters"))?.to_owned()))
}
