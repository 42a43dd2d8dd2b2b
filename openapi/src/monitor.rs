//! Monitors: outside checks that watch a cluster's rollouts.

use jiff::Timestamp;
use kafconf_planner::SignalState;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Secret;

/// A monitor to add: either `url`, or `prometheus` with `query`. Its address and credentials are stored encrypted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "name": "errors", "prometheus": "https://prometheus.example", "query": "sum(rate(app_errors_total[1m]))", "max": 0.5,
})))]
pub struct NewMonitor {
    #[schema(pattern = "^[0-9A-Za-z][0-9A-Za-z-]*$", max_length = 128)]
    pub name: String,
    /// An endpoint that answers GET with 2xx while all is well, and with 5xx when it is not.
    #[schema(value_type = Option<String>)]
    pub url: Option<Secret>,
    /// A Prometheus server, without `/api/v1/query`.
    #[schema(value_type = Option<String>)]
    pub prometheus: Option<Secret>,
    /// An instant query. It is well if it has rows, and each lies within `min` and `max`.
    pub query: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// It is shown, and holds nothing up.
    #[serde(default)]
    pub advisory: bool,
    /// A header to send, as `NAME: VALUE`.
    #[schema(value_type = Option<String>)]
    pub header: Option<Secret>,
    /// For basic authentication, as `USER:PASSWORD`.
    #[schema(value_type = Option<String>)]
    pub basic_auth: Option<Secret>,
}

/// A monitor of a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Monitor {
    pub name: String,
    /// The endpoint or the Prometheus server, without its query string. Null for all but admins.
    pub url: Option<String>,
    /// Null for a plain endpoint.
    pub query: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub advisory: bool,
    pub has_credentials: bool,
    pub created_at: Timestamp,
}

/// What each monitor of a cluster says now.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MonitorTest {
    /// Every monitor that is not advisory is well.
    pub well: bool,
    pub monitors: Vec<MonitorResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MonitorResult {
    pub name: String,
    pub advisory: bool,
    pub state: SignalState,
    /// The values, or why there are none.
    pub detail: String,
}
