//! Why an agent cannot work.

use std::path::PathBuf;

use kafconf_openapi::ClientError;
use kafconf_planner::NodeId;

use crate::files::FileError;

/// None of these touches Kafka, which goes on as it was.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("this agent is for node {asked}, but {} belongs to node {found}", file.display())]
    WrongNode { asked: NodeId, found: NodeId, file: PathBuf },
    #[error("the base file and the config file are the same file")]
    SameFile,
    #[error("another agent already keeps {}", .0.display())]
    AlreadyRunning(PathBuf),
    #[error("{} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: serde_json::Error },
    #[error("{} is left as it is, since Kafka would not start from the new one: {fault}", path.display())]
    Unbootable { path: PathBuf, fault: String },
    #[error("the {which} command {problem}")]
    Command { which: &'static str, problem: String },
    #[error("{0}")]
    Hook(String),
    #[error("the service refused this agent: {0}")]
    Refused(ClientError),
    #[error(transparent)]
    File(#[from] FileError),
}

impl AgentError {
    /// The way out.
    pub fn help(&self) -> &'static str {
        match self {
            Self::WrongNode { .. } => "run it on that node's host, or correct --node and use that node's token",
            Self::SameFile => "copy the file, and give the copy as --base-file: the agent never writes to that one",
            Self::AlreadyRunning(_) => "a node takes one agent; stop the other first",
            Self::Damaged { .. } => "delete that file, start the agent, and apply the cluster's revision again",
            Self::Unbootable { .. } => "correct the base file, or the revision",
            Self::Command { .. } => "try the command in `sh -c`, as the agent's user",
            Self::Hook(_) => "start the agent with `--hook NAME=COMMAND`, and let one hook end before the next",
            Self::Refused(_) => {
                "check --cluster and --node, and that KAFCONF_TOKEN is from `kafconf token create NAME --agent \
                 CLUSTER/NODE`"
            }
            Self::File(_) => "the agent must be able to read the base file, and write to the config file's directory",
        }
    }
}
