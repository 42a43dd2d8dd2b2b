//! Where errors meet HTTP.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use kafconf_engine::{Error, RegistryError};
use kafconf_openapi::Problem;
use kafconf_planner::PrerequisiteCode;

use crate::trace;

pub(crate) type Reply<T> = Result<T, Failure>;

/// A [`Problem`] on its way out.
#[derive(Debug)]
pub(crate) struct Failure(pub Box<Problem>);

impl Failure {
    pub fn new(status: u16, code: &str, detail: impl Into<String>) -> Self {
        Problem::new(status, code, detail).into()
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Error::bad_request(detail).into()
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(Box::new(problem))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        problem(error).into()
    }
}

impl IntoResponse for Failure {
    fn into_response(mut self) -> Response {
        self.0.request_id = trace::request_id();
        let status = StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, Problem::CONTENT_TYPE)], Json(&self.0)).into_response();
        let headers = response.headers_mut();
        match status {
            StatusCode::UNAUTHORIZED => headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
            _ => None,
        };
        response.extensions_mut().insert(trace::Code(self.0.code));
        response
    }
}

/// What a caller is told of an error. The cause of a fault of ours goes to the log instead.
pub(crate) fn problem(error: Error) -> Problem {
    let detail = error.to_string();
    let new = |status, code| Problem::new(status, code, &detail);
    let hidden = |status, code, shown: &str| {
        tracing::error!(request_id = trace::request_id(), cause = detail, "a request failed");
        Problem::new(status, code, shown)
    };
    match error {
        Error::BadRequest(_) | Error::Registry(RegistryError::BadCursor) => new(400, "invalid-request"),
        Error::Unauthenticated => new(401, "unauthenticated"),
        Error::Forbidden(_) => new(403, "forbidden"),
        Error::UnknownConfiguration(_) => new(404, "unknown-configuration"),
        Error::UnknownRevision { .. } => new(404, "unknown-revision"),
        Error::UnknownCluster(_) => new(404, "unknown-cluster"),
        Error::UnknownRollout(_) => new(404, "unknown-rollout"),
        Error::UnknownNode { .. } => new(404, "unknown-node"),
        Error::UnknownMonitor { .. } => new(404, "unknown-monitor"),
        Error::UnknownProposal(_) => new(404, "unknown-proposal"),
        Error::UnknownWebhook(_) => new(404, "unknown-webhook"),
        Error::UnknownToken(_) => new(404, "unknown-token"),
        Error::StaleRevision { latest, .. } => Problem { latest_revision: Some(latest), ..new(409, "stale-revision") },
        Error::ConfigurationInUse { clusters, .. } => Problem { clusters, ..new(409, "configuration-in-use") },
        Error::PlanStale => new(409, "plan-stale"),
        Error::RolloutInProgress { id, .. } => Problem { rollout: Some(id), ..new(409, "rollout-in-progress") },
        Error::Unmet { prerequisites, proposal } => {
            let first = prerequisites.first();
            let code = first.map_or(PrerequisiteCode::ApprovalRequired, |first| first.code);
            let is_hold = matches!(code, PrerequisiteCode::Frozen | PrerequisiteCode::OutsideWindow);
            let next_opening = if is_hold { first.and_then(|first| first.until) } else { None };
            Problem { prerequisites, proposal, next_opening, ..new(409, code.as_str()) }
        }
        Error::Conflict { code, .. } => new(409, code),
        Error::TooLarge(_) => new(413, "too-large"),
        Error::Invalid(findings) => Problem { findings, ..new(422, "invalid-configuration") },
        Error::RisksNotAccepted(risks) => Problem { risks, ..new(422, "risks-not-accepted") },
        Error::Blocked(blockers) => Problem { blockers, ..new(422, "blocked") },
        Error::Registry(RegistryError::BadBackup(_)) => new(422, "invalid-backup"),
        Error::ClusterUnreachable(_) => new(424, "cluster-unreachable"),
        Error::MissingKey(_) => new(424, "missing-key"),
        Error::Registry(RegistryError::Unavailable(_)) => {
            hidden(503, "database-unavailable", "the service cannot reach its database; try again shortly")
        }
        Error::Registry(RegistryError::CannotLead(_)) => {
            hidden(503, "cannot-lead", "this replica could not run rollouts; its log has the cause")
        }
        Error::Registry(RegistryError::NewerSchema { .. }) => new(503, "newer-schema"),
        Error::Registry(RegistryError::Full(_)) => hidden(507, "disk-full", &detail),
        Error::Internal(_)
        | Error::Registry(
            RegistryError::InUse(_)
            | RegistryError::BadUrl
            | RegistryError::OldPostgres(_)
            | RegistryError::Damaged(_)
            | RegistryError::Other(_),
        ) => hidden(500, "internal", "the service failed; its log has the cause under this `request_id`"),
    }
}
