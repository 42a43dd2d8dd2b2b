//! Why an attempt of the probe did not succeed, and what that says about clients.

use std::time::Duration;

use kafka_protocol::ResponseError;
use tokio::time::{Instant, sleep};

use crate::Error;
use crate::error::printable;

const RETRY_PAUSE: Duration = Duration::from_millis(100);

const MISSING_RIGHTS: &str = "Kafka denies the probe. Grant the principal Create, Delete, Write and Read on topics, and \
                              Read on groups, with the prefix `__kafconf_probe`; or switch it off with `kafconf \
                              cluster set NAME --probe off`";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Setback {
    /// A leader or a coordinator is on the move. Clients follow it unharmed, so if it lasts, we have only not seen.
    Moving(String),
    /// Clients try again too, and suffer if it lasts.
    Faltering(String),
    /// A client would be refused, or kept waiting too long.
    Refused(String),
    /// The probe cannot be run, which says nothing about clients.
    Untried(String),
}

impl Setback {
    /// A call that got no reply while we were `doing` something.
    pub fn of_call(doing: &str, error: &Error) -> Self {
        let detail = format!("{doing}: {error}");
        match error {
            Error::Timeout { .. } => Self::Refused(detail),
            Error::Iam(_) | Error::TooManyConnects { .. } | Error::Unsupported { .. } => Self::Untried(detail),
            _ => Self::Faltering(detail),
        }
    }

    pub fn missing_rights() -> Self {
        Self::Untried(MISSING_RIGHTS.to_owned())
    }

    pub fn into_detail(self) -> String {
        let (Self::Moving(detail) | Self::Faltering(detail) | Self::Refused(detail) | Self::Untried(detail)) = self;
        detail
    }
}

/// Judges the error code of a reply.
pub(super) fn judge(doing: &str, code: i16, message: Option<&str>) -> Result<(), Setback> {
    use ResponseError::*;
    let Some(error) = ResponseError::try_from_code(code) else { return Ok(()) };
    let mut detail = format!("{doing}: {error} (error {code})");
    if let Some(message) = message.filter(|message| !message.is_empty()) {
        detail = format!("{detail}: {}", printable(message));
    }
    Err(match error {
        TopicAuthorizationFailed | GroupAuthorizationFailed | ClusterAuthorizationFailed => Setback::missing_rights(),
        NotLeaderOrFollower
        | LeaderNotAvailable
        | FencedLeaderEpoch
        | UnknownLeaderEpoch
        | OffsetNotAvailable
        | UnknownTopicOrPartition
        | UnknownTopicId
        | NotCoordinator
        | CoordinatorLoadInProgress
        | RebalanceInProgress
        | IllegalGeneration
        | UnknownMemberId
        | FencedInstanceId => Setback::Moving(detail),
        CoordinatorNotAvailable => Setback::Faltering(detail),
        _ => Setback::Refused(detail),
    })
}

/// Repeats `attempt` as a client would, for up to `limit`.
pub(super) async fn persist<T, F>(limit: Duration, attempt: impl Fn() -> F) -> Result<T, Setback>
where
    F: Future<Output = Result<T, Setback>>,
{
    let deadline = Instant::now() + limit;
    loop {
        match attempt().await {
            Err(Setback::Moving(_) | Setback::Faltering(_)) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_client_would_suffer_is_a_refusal() {
        let of = |error: ResponseError| judge("writing", error.code(), Some("why\n")).unwrap_err();
        assert_eq!(
            of(ResponseError::MessageTooLarge),
            Setback::Refused("writing: MessageTooLarge (error 10): why ".into())
        );
        assert!(matches!(of(ResponseError::NotEnoughReplicas), Setback::Refused(_)));
        assert!(matches!(of(ResponseError::NotLeaderOrFollower), Setback::Moving(_)));
        assert!(matches!(of(ResponseError::CoordinatorLoadInProgress), Setback::Moving(_)));
        assert_eq!(of(ResponseError::GroupAuthorizationFailed), Setback::missing_rights());
    }
}
