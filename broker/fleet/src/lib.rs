//! The node agent, and the launcher of the bundled Kafka fleet.
//!
//! An [`Agent`] keeps one node's configuration file and restarts its Kafka when a rollout asks. A [`Fleet`] is several
//! real Kafka processes on this machine, each with the same agent as a remote node has.

mod agent;
mod files;
mod kafka_log;
mod launcher;

pub use agent::{Agent, AgentError, Commands, Control, NodeFiles};
pub use files::FileError;
pub use launcher::{
    Daemon, Fleet, FleetNode, Installation, LaunchError, LaunchEvent, LaunchOptions, Layout, Member, Shape,
};
