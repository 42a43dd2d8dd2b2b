//! `/v1/whoami`, `/v1/tokens` and `/v1/audit`.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use kafconf_engine::Engine;
use kafconf_openapi::{AuditEntry, AuditFilter, CreatedToken, NewToken, Page, PageQuery, Token};

use super::extract::{Auth, Json, Paging, Path, Query};
use super::operation::{Operation, operations};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![whoami, list_tokens, create_token, revoke_token, list_audit]
}

/// Get the token that this request carries.
#[utoipa::path(get, path = "/v1/whoami", tag = "access", security(("token" = [])),
    responses((status = 200, description = "The token, without its secret.", body = Token)))]
async fn whoami(Auth(caller): Auth) -> Json<Token> {
    Json(caller.token().clone())
}

/// List the tokens that have not been revoked, by name.
#[utoipa::path(get, path = "/v1/tokens", tag = "access", security(("token" = ["admin"])), params(PageQuery),
    responses((status = 200, description = "One page.", body = Page<Token>)))]
async fn list_tokens(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Paging(page): Paging,
) -> Reply<Json<Page<Token>>> {
    Ok(Json(engine.tokens(&caller, &page).await?))
}

/// Create a token.
#[utoipa::path(post, path = "/v1/tokens", tag = "access", security(("token" = ["admin"])), request_body = NewToken,
    responses((status = 201, description = "The token, with secrets that are never shown again.", body = CreatedToken),
        (status = 404, description = "`unknown-cluster`, for an agent's token."),
        (status = 409, description = "`token-exists` or `not-a-fleet`")))]
async fn create_token(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Json(request): Json<NewToken>,
) -> Reply<impl IntoResponse> {
    let created = engine.create_token(&caller, request).await?;
    Ok((StatusCode::CREATED, [(header::CACHE_CONTROL, "no-store")], Json(created)))
}

/// Revoke a token, at once and on every replica.
#[utoipa::path(delete, path = "/v1/tokens/{name}", tag = "access", security(("token" = ["admin"])),
    params(("name" = String, Path, example = "ci")),
    responses((status = 204, description = "It is revoked."), (status = 404, description = "`unknown-token`")))]
async fn revoke_token(Auth(caller): Auth, State(engine): State<Engine>, Path(name): Path<String>) -> Reply<StatusCode> {
    engine.revoke_token(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read the audit log, newest first.
#[utoipa::path(get, path = "/v1/audit", tag = "access", security(("token" = ["viewer"])), params(AuditFilter, PageQuery),
    responses((status = 200, description = "One page.", body = Page<AuditEntry>)))]
async fn list_audit(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Query(filter): Query<AuditFilter>,
    Paging(page): Paging,
) -> Reply<Json<Page<AuditEntry>>> {
    Ok(Json(engine.audit_log(&caller, &filter, &page).await?))
}
