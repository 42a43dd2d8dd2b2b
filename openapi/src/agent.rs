//! The agent's protocol: one call, `POST /v1/clusters/{name}/agents/{node}`, repeated for ever.
//!
//! The agent sends its state and the service answers with a directive. The service holds the request for up to
//! [`HOLD`] while it has nothing that the agent has not done yet. When the agent's state changes meanwhile, it drops
//! the request and sends a new one.

use std::time::Duration;

use kafconf_planner::{AgentReport, Directive};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The longest that the service holds a request.
pub const HOLD: Duration = Duration::from_secs(10);

/// An agent's state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AgentSync {
    /// The `cluster.id` in the node's `meta.properties`, by which an agent on the wrong cluster is refused.
    pub cluster_id: Option<String>,
    pub report: AgentReport,
    /// Answer at once, even with nothing to do.
    #[serde(default)]
    pub no_wait: bool,
}

/// The service's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AgentReply {
    /// Absent unless a running rollout wants something of this node. The agent then keeps what it has.
    pub directive: Option<Directive>,
}
