//! Extractors that fail with problems. Take [`Auth`] first, so that a missing token is always what a caller hears of.

use std::error::Error as _;

use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use kafconf_engine::{Caller, Error};
use kafconf_openapi::{Document, PageQuery};
use kafconf_validator::HIDDEN;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::problem::{Failure, Reply};
use crate::{App, body, trace};

/// Windows tools put it before the JSON that they save.
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// In characters.
const LONGEST_COMPLAINT: usize = 600;

/// The holder of the request's bearer token.
pub(crate) struct Auth(pub Caller);

impl FromRequestParts<App> for Auth {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let credentials = text_header(&parts.headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let (_, token) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(Error::Unauthenticated)?;
        let caller = app.engine.authenticate(token.trim()).await?;
        Ok(Self(caller.in_request(trace::request_id().unwrap_or_default())))
    }
}

pub(crate) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let path = axum::extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0)).map_err(|rejection| malformed(&rejection.body_text()))
    }
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Reply<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| malformed(&rejection.body_text()))
    }
}

/// `?cursor` and `?limit`.
pub(crate) struct Paging(pub PageQuery);

impl FromRequestParts<App> for Paging {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let Query(page) = Query::<PageQuery>::from_request_parts(parts, app).await?;
        if page.limit.is_some_and(|limit| !(1..=PageQuery::MAX_LIMIT).contains(&limit)) {
            return Err(Failure::bad_request(format!("`limit` must be from 1 to {}", PageQuery::MAX_LIMIT)));
        }
        Ok(Self(page))
    }
}

/// A JSON body, in either direction. A request's is read as JSON whatever its content type, since `curl -d` names
/// another, and an empty one stands for `{}`.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Json<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &App) -> Reply<Self> {
        let bytes = body::read(request).await?;
        let object = match bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).trim_ascii_start() {
            [] => b"{}",
            object @ [b'{', ..] => object,
            _ => {
                return Err(Failure::bad_request(
                    "the body must be a JSON object; where a route takes a properties file as it is, send \
                     `Content-Type: text/plain`",
                ));
            }
        };
        axum::Json::from_bytes(object).map(|json| Self(json.0)).map_err(|rejection| {
            let problem = match rejection {
                JsonRejection::JsonSyntaxError(_) => "the body is not JSON with at most 127 levels of nesting",
                _ => "the body does not suit this route",
            };
            let cause = rejection.source().map(ToString::to_string).unwrap_or_default();
            malformed(&format!("{problem}: {cause}"))
        })
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(bytes) => {
                ([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], bytes).into_response()
            }
            Err(error) => Failure::from(Error::internal(error)).into_response(),
        }
    }
}

/// A body that is either JSON or a properties file as it is.
pub(crate) enum JsonOrFile<T> {
    Json(T),
    File(Document),
}

impl<T: DeserializeOwned> FromRequest<App> for JsonOrFile<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Reply<Self> {
        let content_type =
            text_header(request.headers(), header::CONTENT_TYPE).and_then(|value| value.split(';').next());
        let is = |name: &str| content_type.is_some_and(|given| given.trim().eq_ignore_ascii_case(name));
        if is("text/plain") || is("application/octet-stream") {
            return Ok(Self::File(Document::from_bytes(&body::read(request).await?)));
        }
        Json::from_request(request, app).await.map(|json| Self::Json(json.0))
    }
}

pub(crate) fn text_header(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Passes on a parser's complaint, without what it has in double quotes: in the wrong field, that may be a password.
fn malformed(complaint: &str) -> Failure {
    let unquoted = match (complaint.split_once('"'), complaint.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{HIDDEN}{after}"),
        _ => complaint.to_owned(),
    };
    Failure::bad_request(unquoted.chars().take(LONGEST_COMPLAINT).collect::<String>())
}
