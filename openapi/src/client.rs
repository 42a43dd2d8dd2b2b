//! The HTTP client: how requests are sent, and how they fail. The calls themselves are in `calls.rs`.

use std::time::Duration;

use kafconf_validator::vocabulary::tolerantly;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::unreachable::{Obstacle, root_cause};
use crate::{Page, PageQuery, Problem};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than any request that the service holds open on purpose.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The URL, token or certificate cannot be used.
    #[error("{0}")]
    Settings(String),
    /// No whole reply came. The request may or may not have been carried out.
    #[error("cannot reach kafconf at {url}: {cause}")]
    Unreachable { url: String, cause: String, obstacle: Obstacle },
    /// The service said no.
    #[error("{0}")]
    Problem(Box<Problem>),
    /// Something answered, but not as kafconf does.
    #[error("{url} did not answer as kafconf does (HTTP {status}): {cause}")]
    Unexpected { url: String, status: u16, cause: String },
}

impl ClientError {
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Problem(problem) => Some(problem),
            _ => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Settings(_) => false,
            Self::Unreachable { .. } => true,
            Self::Problem(problem) => problem.status == 503,
            Self::Unexpected { status, .. } => matches!(status, 502..=504),
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, ClientError>;

/// A connection to one service, as one token. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    authorization: HeaderValue,
}

impl Client {
    /// A client that trusts the system's certificate authorities.
    pub fn new(url: &str, token: &str) -> Result<Self> {
        Self::with_ca(url, token, None)
    }

    /// A client that trusts only the certificates in `ca_pem`, if given: authorities, or the service's own.
    pub fn with_ca(url: &str, token: &str, ca_pem: Option<&[u8]>) -> Result<Self> {
        let settings = |message: &str| ClientError::Settings(message.to_owned());
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed = parsed
            .filter(|url| url.username().is_empty() && url.password().is_none() && url.query().is_none())
            .ok_or_else(|| settings("the service's URL must look like https://HOST:PORT or http://HOST:PORT"))?;
        let mut authorization = HeaderValue::from_str(&format!("Bearer {}", token.trim()))
            .map_err(|_| settings("the token has a character that no token has; copy it again"))?;
        authorization.set_sensitive(true);

        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("kafconf/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT)
            // The service closes a connection that has been idle for ten seconds.
            .pool_idle_timeout(Duration::from_secs(5));
        if matches!(parsed.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            builder = builder.no_proxy();
        }
        if let Some(pem) = ca_pem {
            let trust = crate::trust::only(pem).ok_or_else(|| settings("the CA file has no PEM certificate"))?;
            builder = builder.tls_backend_preconfigured(trust);
        } else if parsed.scheme() == "http" {
            // Loading the system's authorities takes longer than most commands.
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| ClientError::Settings(root_cause(&error)))?;
        Ok(Self { http, url: parsed.as_str().trim_end_matches('/').to_owned(), authorization })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A request to `/v1/` and these path segments, each of which is escaped.
    pub(crate) fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let mut url = format!("{}/v1", self.url);
        for &segment in segments {
            // A URL parser would resolve these into another route. Escaped twice, they arrive as an unknown name.
            let segment = match segment {
                "" => " ",
                "." => "%2E",
                ".." => "%2E%2E",
                segment => segment,
            };
            url.push('/');
            url.extend(utf8_percent_encode(segment, ESCAPED));
        }
        self.http.request(method, url).header(reqwest::header::AUTHORIZATION, self.authorization.clone())
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, segments: &[&str], query: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::GET, segments).query(query)).await
    }

    pub(crate) async fn post<T: DeserializeOwned>(&self, segments: &[&str], body: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::POST, segments).json(body)).await
    }

    pub(crate) async fn delete(&self, segments: &[&str]) -> Result<()> {
        self.send(self.request(Method::DELETE, segments)).await.map(drop)
    }

    /// Follows a list until it ends or has given `most` items.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        segments: &[&str],
        filter: &impl Serialize,
        most: Option<usize>,
    ) -> Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let wanted = most.map_or(usize::MAX, |most| most.saturating_sub(items.len()));
            if wanted == 0 {
                return Ok(items);
            }
            let query = PageQuery { cursor, limit: Some(wanted.min(PageQuery::MAX_LIMIT as usize) as u32) };
            let page: Page<T> = self.json(self.request(Method::GET, segments).query(filter).query(&query)).await?;
            items.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    pub(crate) async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let response = self.send(request).await?;
        self.body(response).await
    }

    /// Sends a request, and turns every reply but a success into an error.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(ClientError::Problem(self.body(response).await?))
    }

    async fn body<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status().as_u16();
        let bytes = response.bytes().await.map_err(|error| self.unreachable(&error))?;
        // The service may be newer than this client.
        tolerantly(|| serde_json::from_slice(&bytes)).map_err(|error| ClientError::Unexpected {
            url: self.url.clone(),
            status,
            cause: error.to_string(),
        })
    }

    pub(crate) fn unreachable(&self, error: &reqwest::Error) -> ClientError {
        let obstacle = Obstacle::of(error);
        let cause = match obstacle {
            // rustls has only its own identifiers for this.
            Obstacle::UnknownAuthority => "no authority that is trusted here has signed its certificate".to_owned(),
            _ => root_cause(error),
        };
        ClientError::Unreachable { url: self.url.clone(), cause, obstacle }
    }
}
