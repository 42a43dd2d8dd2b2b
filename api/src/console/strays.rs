//! Addresses that no route has. A person gets a page, or the page that they meant; a program gets the API's answer.

use axum::extract::{MatchedPath, Request};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::page::Trouble;
use super::session::own_path;

const FOR_PROGRAMS: [&str; 2] = ["v1", "msk"];
const FOR_PEOPLE: [&str; 8] =
    ["audit", "checker", "clusters", "configurations", "proposals", "reference", "rollouts", "sign-in"];

pub async fn guide(request: Request, next: Next) -> Response {
    if request.extensions().get::<MatchedPath>().is_some() || !is_from_a_person(&request) {
        return next.run(request).await;
    }
    let (path, query) = (request.uri().path(), request.uri().query());
    let response = if path.ends_with('/') {
        let query = query.map(|query| format!("?{query}")).unwrap_or_default();
        Redirect::to(own_path(&format!("{}{query}", path.trim_end_matches('/')))).into_response()
    } else {
        Trouble::no_such_page().into_page().respond(None)
    };
    super::add_headers(response).await
}

fn is_from_a_person(request: &Request) -> bool {
    let section = request.uri().path().split('/').nth(1).unwrap_or_default();
    if !request.method().is_safe() || FOR_PROGRAMS.contains(&section) {
        return false;
    }
    let accept = request.headers().get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
    FOR_PEOPLE.contains(&section) || accept.is_some_and(|accept| accept.contains("text/html"))
}
