//! What a commit changes outside the database.

use std::sync::Arc;

use crate::Revision;

/// What the cache and the watchers must learn when a transaction commits.
pub(crate) enum Effect {
    Latest(Arc<Revision>),
    ConfigurationDeleted(String),
    Tokens,
    Cluster(String),
    Everything,
}
