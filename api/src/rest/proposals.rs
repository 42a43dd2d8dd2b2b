//! Proposals: starts that wait for approval.

use axum::extract::State;
use kafconf_engine::Engine;
use kafconf_openapi::{Page, PageQuery, Proposal, ProposalFilter, Review};
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{Auth, Json, Paging, Path, Query};
use super::operation::{Operation, operations};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![list_proposals, get_proposal, approve_proposal, reject_proposal, withdraw_proposal]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Id {
    /// The proposal's id.
    id: String,
}

/// List proposals, newest first, without their plans.
#[utoipa::path(get, path = "/v1/proposals", tag = "governance", security(("token" = ["viewer"])),
    params(ProposalFilter, PageQuery), responses((status = 200, description = "One page.", body = Page<Proposal>),
        (status = 404, description = "`unknown-cluster`")))]
async fn list_proposals(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Query(filter): Query<ProposalFilter>,
    Paging(page): Paging,
) -> Reply<Json<Page<Proposal>>> {
    Ok(Json(engine.proposals(&caller, &filter, &page).await?))
}

/// Get a proposal with its plan.
#[utoipa::path(get, path = "/v1/proposals/{id}", tag = "governance", security(("token" = ["viewer"])), params(Id),
    responses((status = 200, description = "The proposal.", body = Proposal), (status = 404, description = "`unknown-proposal`")))]
async fn get_proposal(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Id { id }): Path<Id>,
) -> Reply<Json<Proposal>> {
    Ok(Json(engine.proposal(&caller, &id).await?))
}

/// Approve a proposal.
///
/// It is forbidden to its author, and to any token that the author has made. Nothing starts by itself: once there are
/// enough approvals, the request that made the proposal goes through.
#[utoipa::path(post, path = "/v1/proposals/{id}/approve", tag = "governance", security(("token" = ["operator"])),
    params(Id), request_body = Review,
    responses((status = 200, description = "The proposal.", body = Proposal),
        (status = 404, description = "`unknown-proposal`"), (status = 409, description = "`proposal-closed`")))]
async fn approve_proposal(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Id { id }): Path<Id>,
    Json(review): Json<Review>,
) -> Reply<Json<Proposal>> {
    Ok(Json(engine.approve_proposal(&caller, &id, review).await?))
}

/// Reject a proposal. One rejection closes it.
#[utoipa::path(post, path = "/v1/proposals/{id}/reject", tag = "governance", security(("token" = ["operator"])),
    params(Id), request_body = Review,
    responses((status = 200, description = "The proposal.", body = Proposal),
        (status = 404, description = "`unknown-proposal`"), (status = 409, description = "`proposal-closed`")))]
async fn reject_proposal(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Id { id }): Path<Id>,
    Json(review): Json<Review>,
) -> Reply<Json<Proposal>> {
    Ok(Json(engine.reject_proposal(&caller, &id, review).await?))
}

/// Withdraw a proposal, as its author or as an admin.
#[utoipa::path(post, path = "/v1/proposals/{id}/withdraw", tag = "governance", security(("token" = ["operator"])),
    params(Id), request_body = Review,
    responses((status = 200, description = "The proposal.", body = Proposal),
        (status = 404, description = "`unknown-proposal`"), (status = 409, description = "`proposal-closed`")))]
async fn withdraw_proposal(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Id { id }): Path<Id>,
    Json(review): Json<Review>,
) -> Reply<Json<Proposal>> {
    Ok(Json(engine.withdraw_proposal(&caller, &id, review).await?))
}
