//! Limits on request bodies, which hold for every door.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Frame, SizeHint};
use kafconf_engine::Error;
use kafconf_openapi::limits::BODY_BYTES;
use tokio::time::{Instant, Sleep, sleep};

use crate::problem::{Failure, Reply};

/// A body has this long, and a second more for every [`BYTES_A_SECOND`] that have arrived.
const GRACE: Duration = Duration::from_secs(10);
const BYTES_A_SECOND: f64 = 65_536.0;

#[derive(Debug, thiserror::Error)]
#[error("the request body came too slowly: the limit is 10 seconds, and one more for every 64 KiB")]
struct TooSlow;

/// Makes the body fail once it falls behind, so that a trickle cannot hold a connection.
pub(crate) async fn pace(request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    request.map(|body| Body::new(Paced { body, deadline: Box::pin(sleep(GRACE)) }))
}

/// The whole body, if it is within the limit.
pub(crate) async fn read(request: Request) -> Reply<Bytes> {
    let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if declared.is_some_and(|length: u64| length > BODY_BYTES as u64) {
        return Err(too_large());
    }
    let collected = Limited::new(request.into_body(), BODY_BYTES).collect().await;
    Ok(collected.map_err(|error| unreadable(&*error))?.to_bytes())
}

pub(crate) fn unreadable(error: &(dyn std::error::Error + 'static)) -> Failure {
    let causes = || std::iter::successors(Some(error), |error| error.source());
    if causes().any(|cause| cause.is::<LengthLimitError>()) {
        too_large()
    } else if causes().any(|cause| cause.is::<TooSlow>()) {
        Failure::new(408, "too-slow", TooSlow.to_string())
    } else {
        Failure::bad_request("the request body broke off; send it again")
    }
}

fn too_large() -> Failure {
    Error::TooLarge("a request body is limited to 4 MiB, and a document in it to 1 MiB".to_owned()).into()
}

struct Paced {
    body: Body,
    deadline: Pin<Box<Sleep>>,
}

impl HttpBody for Paced {
    type Data = Bytes;
    type Error = axum::BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(cx) else {
            return self.deadline.as_mut().poll(cx).map(|()| Some(Err(TooSlow.into())));
        };
        let arrived = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()).map_or(0, Bytes::len);
        let earned = self.deadline.deadline() + Duration::from_secs_f64(arrived as f64 / BYTES_A_SECOND);
        // A fast start buys no long silence.
        self.deadline.as_mut().reset(earned.min(Instant::now() + 3 * GRACE));
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
