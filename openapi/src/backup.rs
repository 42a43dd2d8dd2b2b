//! Backups.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// To clients a backup is opaque.
pub const BACKUP_CONTENT_TYPE: &str = "application/octet-stream";

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RestoreQuery {
    /// Discard the configurations, clusters and rollouts that the service has now. Without it, a service that has
    /// any refuses.
    #[serde(default)]
    pub replace: bool,
}

/// What a restore brought back.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Restored {
    pub configurations: u64,
    pub revisions: u64,
    pub clusters: u64,
    pub rollouts: u64,
    pub tokens: u64,
    /// What needs a person: rollouts that were cut short, credentials that this service's keys cannot open.
    pub warnings: Vec<String>,
}
