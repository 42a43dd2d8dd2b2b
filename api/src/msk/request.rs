//! What every MSK call shares: its signature, its parameters, paging, and the form of a reply.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, OriginalUri, Path, Query, Request, State};
use axum::http::HeaderName;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use jiff::Timestamp;
use kafconf_engine::{Caller, Engine, Error};
use kafconf_openapi::{Page, PageQuery};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::arn::{Region, is_word};
use super::error::{MskError, Reply};
use super::signature::Claim;
use crate::{body, trace};

const MAX_RESULTS: u32 = 100;

/// Lets a request through only with a valid signature. Its body is read only once its key is known.
pub async fn authenticate(
    State(engine): State<Engine>,
    OriginalUri(uri): OriginalUri,
    request: Request,
    next: Next,
) -> Result<Response, MskError> {
    let (mut parts, body) = request.into_parts();
    let claim = Claim::read(&parts.headers, Timestamp::now())?;
    let (secret, caller) = engine.aws_key(claim.authorization.access_key_id).await?.ok_or(Error::Unauthenticated)?;
    let caller = caller.in_request(trace::request_id().unwrap_or_default());
    let body = body::read(Request::from_parts(parts.clone(), body)).await?;
    claim.verify(&parts.method, &uri, &body, secret.expose())?;

    let region = Region(claim.authorization.region.to_owned());
    parts.extensions.insert(Signed { caller, region, body });
    Ok(next.run(Request::from_parts(parts, Body::empty())).await)
}

/// AWS clients show this header with an error.
pub async fn add_request_id(mut response: Response) -> Response {
    let id = trace::request_id().and_then(|id| id.try_into().ok());
    response.headers_mut().extend(id.map(|id| (HeaderName::from_static("x-amzn-requestid"), id)));
    response
}

#[derive(Clone)]
struct Signed {
    caller: Caller,
    region: Region,
    body: Bytes,
}

/// An authenticated call.
pub struct Call {
    pub engine: Engine,
    pub caller: Caller,
    pub region: Region,
    body: Bytes,
    path: BTreeMap<String, String>,
    query: BTreeMap<String, String>,
}

impl FromRequestParts<Engine> for Call {
    type Rejection = MskError;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Result<Self, MskError> {
        let Signed { caller, region, body } = parts.extensions.remove().ok_or(Error::Unauthenticated)?;
        let Path(path) = Path::from_request_parts(parts, engine).await.map_err(|_| MskError::invalid("arn"))?;
        let query = Query::try_from_uri(&parts.uri).map(|Query(query)| query).unwrap_or_default();
        Ok(Self { engine: engine.clone(), caller, region, body, path, query })
    }
}

impl Call {
    /// A decoded segment of the path.
    pub fn path(&self, name: &str) -> &str {
        self.path.get(name).map_or("", String::as_str)
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn body<T: DeserializeOwned>(&self) -> Result<T, MskError> {
        serde_json::from_slice(&self.body).map_err(|_| MskError::bad_request("Invalid request body"))
    }

    /// The page that `maxResults` and `nextToken` ask for, of the list that the reply calls `member`.
    pub fn page(&self, member: &str) -> Result<PageQuery, MskError> {
        let limit = self.query("maxResults").map_or(Some(MAX_RESULTS), |text| text.parse().ok());
        let limit = limit.filter(|limit| (1..=MAX_RESULTS).contains(limit)).ok_or(MskError::invalid("maxResults"))?;
        let cursor = |token| {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
            text.strip_prefix(member)?.strip_prefix(':').filter(|cursor| is_word(cursor)).map(str::to_owned)
        };
        let token = self.query("nextToken").filter(|token| !token.is_empty());
        let cursor = token.map(|token| cursor(token).ok_or(MskError::invalid("nextToken"))).transpose()?;
        Ok(PageQuery { cursor, limit: Some(limit) })
    }

    /// Replies with the page that was asked for of a list that is short enough to make whole.
    pub fn reply_page_of(&self, member: &str, all: impl IntoIterator<Item = Value>) -> Reply {
        let PageQuery { cursor, limit } = self.page(member)?;
        let start = cursor.map_or(Ok(0), |cursor| cursor.parse().or(Err(MskError::invalid("nextToken"))))?;
        let mut rest = all.into_iter().skip(start);
        let items: Vec<_> = rest.by_ref().take(limit.unwrap_or(MAX_RESULTS) as usize).collect();
        let next_cursor = rest.next().map(|_| (start + items.len()).to_string());
        reply_page(member, Page { items, next_cursor })
    }
}

pub fn reply_page(member: &str, page: Page<Value>) -> Reply {
    let token = page.next_cursor.map(|cursor| BASE64_URL_SAFE_NO_PAD.encode(format!("{member}:{cursor}")));
    reply(json!({member: page.items, "nextToken": token}))
}

/// MSK leaves out a member that has no value.
pub fn reply(mut body: Value) -> Reply {
    fn prune(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.retain(|_, member| !member.is_null());
                members.values_mut().for_each(prune);
            }
            Value::Array(items) => items.iter_mut().for_each(prune),
            _ => {}
        }
    }
    prune(&mut body);
    Ok(Json(body))
}

/// As MSK writes a time: `2019-05-21T19:37:40.626Z`.
pub fn time(at: Timestamp) -> String {
    format!("{at:.3}")
}

/// The members of two objects.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut object, more) {
        members.extend(more);
    }
    object
}
