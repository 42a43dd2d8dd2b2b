//! Gives each request an id, a line in the log and a place in the metrics.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::metrics::Metrics;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Routes that programs call over and over. Their successes are logged at debug level.
const ROUTINE: [&str; 4] = ["/healthz", "/readyz", "/metrics", "/v1/clusters/{name}/agents/{node}"];

tokio::task_local! {
    static CURRENT: String;
}

/// The code of the problem that a response carries.
#[derive(Clone)]
pub(crate) struct Code(pub String);

/// The id of the request being served.
pub(crate) fn request_id() -> Option<String> {
    CURRENT.try_with(String::clone).ok()
}

pub(crate) async fn observe(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(|id| is_plain(id));
    let id = given.map_or_else(new_id, str::to_owned);
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("unmatched", MatchedPath::as_str);

    let mut response = CURRENT.scope(id.clone(), next.run(request)).await;

    let (status, elapsed) = (response.status().as_u16(), started.elapsed());
    metrics.count(&method, route, status, elapsed);
    // The query is left out: it is the caller's to fill, with anything.
    macro_rules! log {
        ($level:ident) => {
            tracing::$level!(
                request_id = id,
                method = method.as_str(),
                path = uri.path(),
                status,
                code = response.extensions().get::<Code>().map(|code| code.0.as_str()),
                micros = elapsed.as_micros() as u64,
                "request"
            )
        };
    }
    if status < 400 && ROUTINE.contains(&route) {
        log!(debug);
    } else {
        log!(info);
    }

    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn new_id() -> String {
    static PROCESS: LazyLock<u32> = LazyLock::new(|| uuid::Uuid::new_v4().as_fields().0);
    static COUNT: AtomicU64 = AtomicU64::new(1);
    format!("{:08x}-{:08x}", *PROCESS, COUNT.fetch_add(1, Ordering::Relaxed))
}
