//! Asking who changed a key.

use kafconf_validator::Difference;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::RevisionInfo;

/// Which entries of a cluster's log.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct KeyFilter {
    /// Only this key, under any of its names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// Whose history.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct KeyQuery {
    /// The key, under any of its names. Its lines with selectors are listed too.
    #[param(example = "log.retention.hours")]
    pub key: String,
}

/// A revision, and what it changed in one key against the revision before it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeyRevision {
    #[serde(flatten)]
    pub info: RevisionInfo,
    /// One for each selector.
    pub changes: Vec<Difference>,
}
