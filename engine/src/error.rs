//! Why a use case did not happen. Each message names the cause and the way out.

use kafconf_planner::{Blocker, NodeId, Prerequisite, Risk};
use kafconf_validator::{Finding, Severity};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("the token is missing, wrong, expired or revoked; send a valid one as `Authorization: Bearer TOKEN`")]
    Unauthenticated,
    #[error("{0}")]
    Forbidden(String),
    /// The request makes no sense, whatever is stored.
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    TooLarge(String),

    #[error("there is no configuration {}; `kafconf config list` shows them", quote(.0))]
    UnknownConfiguration(String),
    #[error("`{name}` has no revision {revision}; its latest is {latest}")]
    UnknownRevision { name: String, revision: u64, latest: u64 },
    #[error("there is no cluster {}; `kafconf cluster list` shows them", quote(.0))]
    UnknownCluster(String),
    #[error("there is no rollout {}; `kafconf rollout list` shows them", quote(.0))]
    UnknownRollout(String),
    #[error("there is no token {}; `kafconf token list` shows them", quote(.0))]
    UnknownToken(String),
    #[error("there is no proposal {}; `kafconf proposal list` shows them", quote(.0))]
    UnknownProposal(String),
    #[error("there is no webhook {}; `kafconf webhook list` shows them", quote(.0))]
    UnknownWebhook(String),
    #[error("`{cluster}` has no node {node}; it has {known}")]
    UnknownNode { cluster: String, node: NodeId, known: String },
    #[error("`{cluster}` has no monitor {}; `kafconf monitor list {cluster}` shows them", quote(name))]
    UnknownMonitor { cluster: String, name: String },

    /// All findings, of which at least one is an error.
    #[error("{}", invalid(.0))]
    Invalid(Vec<Finding>),
    #[error("the plan has risks that were not accepted: {}; read the plan, then accept each by its code", codes(.0))]
    RisksNotAccepted(Vec<Risk>),
    #[error("the plan cannot be applied: {}", .0.iter().map(|blocker| &*blocker.message).collect::<Vec<_>>().join("; "))]
    Blocked(Vec<Blocker>),

    /// `latest` is 0 if the configuration does not exist.
    #[error("{}", stale(name, *latest))]
    StaleRevision { name: String, latest: u64 },
    #[error("`{name}` is applied or rolling out on {}; apply another configuration there first", clusters.join(", "))]
    ConfigurationInUse { name: String, clusters: Vec<String> },
    #[error("the cluster or the revision has changed since that plan was made; plan again and review the new plan")]
    PlanStale,
    #[error(
        "rollout {id} holds `{cluster}`; wait for it to end, or `kafconf rollout abort {id}`, which reverts nothing. \
             To undo it, `kafconf rollout pause {id}` and then roll back"
    )]
    RolloutInProgress { cluster: String, id: String },
    /// The cluster's rules that a start does not meet, of which there is at least one, and the proposal that waits.
    #[error("{}", prerequisites.iter().map(|unmet| &*unmet.message).collect::<Vec<_>>().join(". Also, "))]
    Unmet { prerequisites: Vec<Prerequisite>, proposal: Option<String> },
    /// Any other clash with what is stored, under its own stable code.
    #[error("{message}")]
    Conflict { code: &'static str, message: String },

    #[error("{0}")]
    ClusterUnreachable(String),
    #[error(
        "the credentials of {0} were encrypted with a key that this service does not have; start it with the same \
         --key-file as the service that stored them, or set them again"
    )]
    MissingKey(String),
    #[error(transparent)]
    Registry(#[from] kafconf_registry::Error),
    /// A fault of ours. It is logged, and not shown to the caller.
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::Conflict { code, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::BadRequest(message.into())
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::Internal(cause.to_string())
    }

    /// Whether the service said no, as against being unable to answer.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Registry(error) => matches!(error, kafconf_registry::Error::BadBackup(_)),
            error => !matches!(error, Self::Internal(_)),
        }
    }
}

/// A caller's text for a message: in backticks, cut short, and on one line.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 140;
    let shown: String = text.chars().take(LONGEST).flat_map(char::escape_debug).collect();
    format!("`{shown}{}`", if text.chars().nth(LONGEST).is_some() { "..." } else { "" })
}

fn invalid(findings: &[Finding]) -> String {
    let mut errors = findings.iter().filter(|finding| finding.severity == Severity::Error);
    let first = errors.next().map_or("", |finding| &finding.message);
    match errors.count() {
        0 => format!("the properties have an error: {first}"),
        more => format!("the properties have {} errors; the first: {first}", more + 1),
    }
}

fn codes(risks: &[Risk]) -> String {
    let codes: std::collections::BTreeSet<_> = risks.iter().map(|risk| risk.code.code()).collect();
    Vec::from_iter(codes).join(", ")
}

fn stale(name: &str, latest: u64) -> String {
    match latest {
        0 => format!("`{name}` does not exist; expect revision 0 to create it"),
        _ => format!("`{name}` is at revision {latest}, which is not the one expected; read it, then build on it"),
    }
}
