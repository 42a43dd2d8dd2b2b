//! Signing in and out, and the visitor of a page.
//!
//! Only the console reads the session cookie. The JSON API takes a bearer token and nothing else.

use std::time::Duration;

use axum::Form;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use kafconf_engine::{Caller, Engine, Error, SESSION_LIFE};
use kafconf_openapi::{Role, Secret};
use maud::{Markup, html};
use serde::Deserialize;

use super::page::{Page, Section, Trouble};
use super::widgets::{command, escape};
use crate::{App, trace};

pub const COOKIE: &str = "kafconf_session";
pub const WRONG_TOKEN: &str = "that token is wrong, has expired or was revoked";

/// Someone who is signed in. Anyone else is sent to the sign-in page, and comes back afterwards.
pub struct Visitor {
    pub engine: Engine,
    pub caller: Caller,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SignIn {
    /// Where to go afterwards.
    next: String,
    /// From a one-time link.
    code: Option<Secret>,
}

#[derive(Deserialize)]
pub struct SignInForm {
    token: Secret,
    #[serde(default)]
    next: String,
}

/// A link that signs one browser in with `token`, once. `url` is where this very process listens.
pub fn sign_in_link(engine: &Engine, url: &str, token: &Secret) -> String {
    format!("{url}/sign-in?code={}", engine.new_sign_in_code(token).expose())
}

impl Visitor {
    /// Whether to offer what needs this role. The use case decides whether it is done.
    pub fn may(&self, role: Role) -> bool {
        self.caller.require(role).is_ok()
    }

    /// Shows the page, or else what went wrong in making it. The use cases' futures are large, so it is boxed.
    pub fn show(
        &self,
        section: Section,
        page: impl Future<Output = Result<Page, Trouble>>,
    ) -> impl Future<Output = Response> {
        let page = Box::pin(page);
        async move {
            page.await
                .unwrap_or_else(|trouble| trouble.concealed(&self.caller).into_page())
                .respond(Some((&self.caller, section)))
        }
    }
}

impl FromRequestParts<App> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        let engine = &app.engine;
        match engine.resume_session(&session(&parts.headers)).await {
            Ok(caller) => {
                Ok(Self { engine: engine.clone(), caller: caller.in_request(trace::request_id().unwrap_or_default()) })
            }
            Err(Error::Unauthenticated) => {
                let query = match parts.uri.path_and_query().map_or("/", |path| path.as_str()) {
                    "/" => String::new(),
                    here => format!("?next={}", escape(here)),
                };
                Err(Redirect::to(&format!("/sign-in{query}")).into_response())
            }
            Err(error) => Err(Trouble::from(error).into_page().respond(None)),
        }
    }
}

pub async fn form(
    State(engine): State<Engine>,
    headers: HeaderMap,
    query: Result<Query<SignIn>, QueryRejection>,
) -> Response {
    let SignIn { next, code } = query.map(|query| query.0).unwrap_or_default();
    let Some(code) = code else { return sign_in_page(&next, None) };
    match engine.redeem_sign_in_code(code.expose()).await {
        Ok(session) => admit(&headers, &session, &next),
        // The browser that spent the link may well follow it again.
        Err(_) if engine.resume_session(&session(&headers)).await.is_ok() => Redirect::to("/").into_response(),
        Err(error) => sign_in_page(&next, Some(refusal(error, "that link has been used or has expired; use a token"))),
    }
}

pub async fn sign_in(
    State(engine): State<Engine>,
    headers: HeaderMap,
    form: Result<Form<SignInForm>, FormRejection>,
) -> Response {
    let SignInForm { token, next } = match form {
        Ok(Form(credentials)) => credentials,
        Err(rejection) => return sign_in_page("", Some(rejection.into())),
    };
    match engine.open_session(token.expose().trim()).await {
        Ok(session) => admit(&headers, &session, &next),
        Err(error) => sign_in_page(&next, Some(refusal(error, WRONG_TOKEN))),
    }
}

pub async fn sign_out(headers: HeaderMap) -> Response {
    ([(header::SET_COOKIE, cookie(&headers, "", Duration::ZERO))], Redirect::to("/sign-in")).into_response()
}

fn admit(headers: &HeaderMap, session: &Secret, next: &str) -> Response {
    let cookie = cookie(headers, session.expose(), SESSION_LIFE);
    ([(header::SET_COOKIE, cookie)], Redirect::to(own_path(next))).into_response()
}

pub fn refusal(error: Error, unauthenticated: &str) -> Trouble {
    match error {
        Error::Unauthenticated => Trouble::new(StatusCode::UNAUTHORIZED, unauthenticated),
        error => error.into(),
    }
}

fn sign_in_page(next: &str, trouble: Option<Trouble>) -> Response {
    let body = html! {
        form.card.narrow.stack method="post" action="/sign-in" {
            h1 { "Sign in" }
            @if let Some(trouble) = &trouble { (trouble.notice("Not signed in")) }
            input type="hidden" name="next" value=(own_path(next));
            (token_field("token"))
            button { "Sign in" }
            (command("An admin makes a token, here one that only reads", "kafconf token create me --role viewer"))
        }
    };
    Page::new("Sign in", body).refused(trouble.as_ref()).respond(None)
}

pub fn token_field(name: &str) -> Markup {
    html! {
        label.field {
            span { "Token" }
            input type="password" name=(name) autocomplete="current-password" required autofocus;
        }
    }
}

pub fn session(headers: &HeaderMap) -> String {
    // Another program on this host may have left a cookie that is not ASCII on the same line.
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let ours = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == COOKIE);
    ours.map(|cookie| cookie.value().to_owned()).unwrap_or_default()
}

/// The browser's own `Origin` tells whether it uses HTTPS, also when a proxy ends TLS before us.
pub fn cookie(headers: &HeaderMap, value: &str, life: Duration) -> String {
    let https = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = Cookie::build((COOKIE, value)).path("/").http_only(true).same_site(SameSite::Lax).secure(https);
    cookie.max_age(life.try_into().unwrap_or_default()).to_string()
}

/// `next` if it leads to a page of ours, and otherwise the front page.
pub fn own_path(next: &str) -> &str {
    let plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::own_path;

    #[test]
    fn signing_in_never_leads_to_another_site() {
        assert_eq!(own_path("/clusters/local?q=log"), "/clusters/local?q=log");
        for next in ["", "https://example.com", "//example.com", "/\\example.com", "/\t/example.com", "/\r\nX: y"] {
            assert_eq!(own_path(next), "/", "{next:?}");
        }
    }
}
