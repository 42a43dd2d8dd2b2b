//! The node agent, and the launcher of the bundled Kafka fleet.
//!
//! An [`Agent`] keeps one node's configuration file and restarts its Kafka when a rollout asks. A [`Fleet`] is several
//! real Kafka processes on this machine, each with the same agent as a remote node has. The launcher uses the agent;
//! the agent knows nothing of the launcher.

mod agent;
mod control;
mod files;
mod kafka_log;
mod launcher;

pub use agent::{Agent, AgentError, Commands, NodeFiles};
pub use control::Control;
pub use files::FileError;
pub use launcher::{
    Daemon, Fleet, FleetNode, Installation, LaunchError, LaunchEvent, LaunchOptions, Layout, Member, QuorumKind, Shape,
};
