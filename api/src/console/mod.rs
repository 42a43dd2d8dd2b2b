//! The web console: pages that the server renders from the same use cases as the REST routes. None of them writes.
//!
//! `maud` escapes every value that it is given, and nothing here bypasses that. The content security policy is the
//! second line: it allows no inline script or style, so drawings are positioned by SVG attributes.

mod audit;
mod checker;
mod cluster;
mod clusters;
mod configurations;
mod grid;
mod page;
mod plan;
mod reference;
mod rollouts;
mod session;
mod signals;
mod source;
mod timeline;
mod widgets;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};

pub use self::session::sign_in_link;
use crate::App;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) fn router() -> Router<App> {
    Router::new()
        .route("/", get(clusters::list))
        .route("/clusters/{name}", get(cluster::show))
        .route("/configurations", get(configurations::list))
        .route("/configurations/{name}", get(configurations::history))
        .route("/configurations/{name}/revisions/{number}", get(configurations::revision))
        .route("/configurations/{name}/diff", get(configurations::diff))
        .route("/rollouts", get(rollouts::list))
        .route("/rollouts/{id}", get(rollouts::show))
        .route("/checker", get(checker::open).post(checker::check))
        .route("/reference", get(reference::index))
        .route("/reference/{name}", get(reference::entry))
        .route("/audit", get(audit::list))
        .route("/sign-in", get(session::form).post(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route("/assets/console.css", asset("text/css; charset=utf-8", include_str!("assets/console.css")))
        .route("/assets/console.js", asset("text/javascript; charset=utf-8", include_str!("assets/console.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .layer(map_response(guard))
}

fn asset(content_type: &'static str, body: &'static str) -> MethodRouter<App> {
    get(async move || ([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "max-age=300")], body))
}

async fn guard(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
