//! The node agent: it dials out to the service, keeps one node's file, and restarts Kafka when a rollout asks.

mod commands;
mod error;
mod hooks;
mod keeper;
mod link;
mod node_files;
mod process;
mod properties;
mod recovery;
mod state;
mod supervisor;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use kafconf_openapi::Client;
use kafconf_openapi::agent::AgentSync;
use kafconf_planner::NodeId;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use self::commands::Commands;
use self::commands::Shell;
pub use self::error::AgentError;
use self::keeper::Keeper;
pub(crate) use self::keeper::prepare_start;
use self::link::Link;
pub use self::node_files::NodeFiles;
pub(crate) use self::process::KafkaProcess;
use self::supervisor::Supervisor;

/// The agent of one node.
pub struct Agent {
    node: NodeId,
    supervisor: Supervisor,
}

impl Agent {
    /// The agent of a node whose Kafka is run by the operator's commands.
    pub(crate) async fn with_commands(node: NodeId, files: NodeFiles, commands: Commands) -> Result<Self, AgentError> {
        let shell = Shell { commands, output: files.beside(".kafconf-output") };
        Self::with_process(node, files, Box::new(shell)).await
    }

    /// Checks that the files are this node's and that the process can be watched. Writes a missing config file.
    pub(crate) async fn with_process(
        node: NodeId,
        files: NodeFiles,
        process: Box<dyn KafkaProcess>,
    ) -> Result<Self, AgentError> {
        Ok(Self { node, supervisor: Supervisor::new(Keeper::open(node, files)?, process).await? })
    }

    /// The commands that a restart may ask for, by name. The service never sends one.
    pub fn with_hooks(mut self, hooks: BTreeMap<String, String>) -> Self {
        self.supervisor.offer_hooks(hooks);
        self
    }

    pub fn node(&self) -> NodeId {
        self.node
    }

    /// The Kafka cluster that the node's data belongs to, once it has any.
    pub fn cluster_id(&self) -> Option<String> {
        self.supervisor.states().borrow().cluster_id.clone()
    }

    /// Reports once, for a caller that must know the service has heard of this node.
    pub async fn introduce(&self, client: &Client, cluster: &str) -> Result<(), AgentError> {
        let sync = AgentSync { no_wait: true, ..self.supervisor.states().borrow().clone() };
        client.sync_agent(cluster, self.node, &sync).await.map(drop).map_err(AgentError::Refused)
    }

    /// Serves `cluster` until `stop`, finishing a restart that is under way. Kafka is never stopped on our own account.
    ///
    /// Dropping the future is safe too: the next agent finishes what this one began.
    pub async fn run(self, client: Client, cluster: String, stop: CancellationToken) -> Result<(), AgentError> {
        let link = Link { client, cluster, node: self.node };
        let states = self.supervisor.states();
        let (answer, answers) = watch::channel(None);
        let mut supervise = std::pin::pin!(self.supervisor.run(answers, stop.clone()));
        tokio::select! {
            () = &mut supervise => Ok(()),
            Err(refusal) = link.run(states, answer) => {
                stop.cancel();
                supervise.await;
                Err(refusal)
            }
        }
    }
}
