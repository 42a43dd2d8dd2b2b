//! The receivers of notifications.

use axum::extract::State;
use axum::http::StatusCode;
use kafconf_engine::Engine;
use kafconf_openapi::{CreatedWebhook, NewWebhook, Page, PageQuery, Webhook, WebhookTest};
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{Auth, Json, Paging, Path};
use super::operation::{Operation, operations};
use crate::problem::Reply;

pub(super) fn routes() -> Vec<Operation> {
    operations![list_webhooks, add_webhook, remove_webhook, test_webhook]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Name {
    /// The webhook's name.
    #[param(example = "chat")]
    name: String,
}

/// List webhooks by name, with how their deliveries are going.
#[utoipa::path(get, path = "/v1/webhooks", tag = "governance", security(("token" = ["admin"])), params(PageQuery),
    responses((status = 200, description = "One page.", body = Page<Webhook>)))]
async fn list_webhooks(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Paging(page): Paging,
) -> Reply<Json<Page<Webhook>>> {
    Ok(Json(engine.webhooks(&caller, &page).await?))
}

/// Add a webhook.
///
/// It gets each event as a `Notification`, at least once, signed as the Standard Webhooks specification says.
#[utoipa::path(post, path = "/v1/webhooks", tag = "governance", security(("token" = ["admin"])), request_body = NewWebhook,
    responses((status = 201, description = "The webhook, with its secret for the only time.", body = CreatedWebhook),
        (status = 404, description = "`unknown-cluster`"),
        (status = 409, description = "`webhook-exists` or `too-many-webhooks`")))]
async fn add_webhook(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Json(webhook): Json<NewWebhook>,
) -> Reply<(StatusCode, Json<CreatedWebhook>)> {
    Ok((StatusCode::CREATED, Json(engine.add_webhook(&caller, webhook).await?)))
}

/// Remove a webhook, and drop what still waits for it.
#[utoipa::path(delete, path = "/v1/webhooks/{name}", tag = "governance", security(("token" = ["admin"])), params(Name),
    responses((status = 204, description = "It is removed."), (status = 404, description = "`unknown-webhook`")))]
async fn remove_webhook(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<StatusCode> {
    engine.remove_webhook(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a webhook a test notification now.
#[utoipa::path(post, path = "/v1/webhooks/{name}/test", tag = "governance", security(("token" = ["admin"])), params(Name),
    responses((status = 200, description = "How it went, well or not.", body = WebhookTest),
        (status = 404, description = "`unknown-webhook`")))]
async fn test_webhook(
    Auth(caller): Auth,
    State(engine): State<Engine>,
    Path(Name { name }): Path<Name>,
) -> Reply<Json<WebhookTest>> {
    Ok(Json(engine.test_webhook(&caller, &name).await?))
}
