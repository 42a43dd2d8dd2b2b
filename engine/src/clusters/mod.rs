//! Clusters: registering them, looking at them, and hearing from their agents.

mod agents;
mod connection;
mod key_log;
pub(crate) mod local_fleet;
pub(crate) mod msk_door;
mod nodes;
pub(crate) mod overview;
mod register;
pub(crate) mod stored;
mod survey;
mod timer;
