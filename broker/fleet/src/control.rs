//! One way to open an agent, whoever runs its Kafka.

use kafconf_planner::NodeId;

use crate::agent::{Agent, AgentError, Commands, NodeFiles};
use crate::launcher::FleetNode;

/// Who runs Kafka on this node. The service never chooses this, and never sends a command.
#[derive(Clone, Debug)]
pub enum Control {
    Commands(Commands),
    Bundled(Box<FleetNode>),
}

impl Agent {
    /// Checks that the files are this node's and that the process can be watched. Writes a missing config file.
    pub async fn open(node: NodeId, files: NodeFiles, control: Control) -> Result<Self, AgentError> {
        match control {
            Control::Commands(commands) => Self::with_commands(node, files, commands).await,
            Control::Bundled(bundled) => Self::with_process(node, files, bundled).await,
        }
    }
}
