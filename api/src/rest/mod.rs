//! The REST API: one module for each resource. A handler unpacks a request and calls the engine; its attribute and its
//! doc comment are its entry in the spec.

mod access;
mod backup;
mod clusters;
mod configurations;
mod extract;
mod freezes;
mod health;
mod key_history;
mod maintenance;
mod monitors;
mod operation;
mod promotion;
mod proposals;
mod rollouts;
mod spec;
mod webhooks;

use std::sync::LazyLock;

use axum::Router;
use axum::http::{Method, Uri, header};
use axum::routing::get;
use kafconf_engine::quote;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

use self::extract::Auth;
use self::operation::Operation;
use crate::App;
use crate::problem::Failure;

/// The OpenAPI document, as `/openapi.json` serves it.
pub fn spec() -> &'static str {
    static SPEC: LazyLock<String> = LazyLock::new(|| {
        let mut described = OpenApiRouter::with_openapi(spec::outline());
        for operation in operations() {
            described = described.routes((operation.describe)());
        }
        format!("{:#}\n", spec::finish(described.into_openapi()))
    });
    &SPEC
}

pub(crate) fn router() -> Router<App> {
    // Swagger UI's default is to send the spec to an online validator.
    let docs = SwaggerUi::new("/docs").config(Config::from("/openapi.json").validator_url("none"));
    operations()
        .fold(Router::new(), |router, operation| router.route(&operation.path, operation.handler))
        .method_not_allowed_fallback(wrong_method)
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], spec())))
        .merge(docs)
        .fallback(unknown_route)
}

fn operations() -> impl Iterator<Item = Operation> {
    let resources = [
        configurations::routes(),
        clusters::routes(),
        monitors::routes(),
        rollouts::routes(),
        maintenance::routes(),
        proposals::routes(),
        promotion::routes(),
        freezes::routes(),
        webhooks::routes(),
        key_history::routes(),
        access::routes(),
        backup::routes(),
        health::routes(),
    ];
    resources.into_iter().flatten()
}

async fn unknown_route(_: Auth, uri: Uri) -> Failure {
    Failure::new(404, "unknown-route", format!("there is no route {}; /docs lists them", quote(uri.path())))
}

async fn wrong_method(_: Auth, method: Method) -> Failure {
    Failure::new(405, "wrong-method", format!("this route does not take {}; see `Allow`", quote(method.as_str())))
}
