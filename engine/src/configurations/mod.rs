//! Configurations and their revisions.

mod import;
pub(crate) mod revisions;
