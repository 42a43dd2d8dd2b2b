//! What a node's agent reports, and what a rollout asks of it.

use kafconf_validator::Settings;
use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::files::FileReport;

/// What a node's agent says of its files and its process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AgentReport {
    /// The operator's base file as it is now, or the last good one if `files` refuses that. Every secret, and every
    /// key that Kafka does not define, has `[hidden]` for its value.
    pub base: Settings,
    /// kafconf's settings that lie over the base in the file on disk.
    pub written: Settings,
    /// The settings that lay over the base when the running process, or else the last one, started.
    pub started: Settings,
    /// The token of the last restart that the agent took on. It is reported from before the stop command runs.
    pub restart: Option<String>,
    pub process: Process,
    /// A number that changes while Kafka recovers its logs, and is absent otherwise.
    pub recovery: Option<u64>,
    /// With `recovery`: the last stop was clean, so Kafka only loads its logs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub clean_logs: bool,
    /// Why the last write or command failed; or, once the process has exited, the cause in its log without secrets.
    pub error: Option<String>,
    /// What waits in the files. Agents of release 0.1.0 do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<FileReport>,
    /// The stop command of the restart in `restart` has failed, so the old process still runs. `error` says why.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stop_failed: bool,
    /// The names of the hooks that the agent was started with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hooks: Vec<String>,
    /// How far the hook of the restart in `restart` has come, once Kafka has stopped. `error` has a failure's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<HookState>,
}

vocabulary! {
    pub enum HookState in "snake_case" or Unrecognized {
        Running,
        Done,
        /// It ended together with its agent, as at a reboot.
        Unwitnessed,
        /// Kafka is left stopped.
        Failed,
    }
}

vocabulary! {
    /// Whether Kafka's process runs.
    #[derive(Default)]
    pub enum Process in "snake_case" or Unrecognized {
        /// It runs, which does not mean that it serves.
        Running,
        /// The agent has taken on a restart and the old process has not ended yet.
        Stopping,
        /// The old process has ended and the agent is starting the new one.
        Starting,
        /// It does not run, and the agent is not about to start it.
        #[default]
        Stopped,
    }
}

/// What a rollout wants of one node's agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Directive {
    /// Everything that is to lie over the base file.
    pub settings: Settings,
    /// Once the file is written, stop Kafka if it runs and start it, unless this token has been taken on before.
    /// The permission holds only at the moment that it is received.
    pub restart: Option<String>,
    /// The name of the hook to run between that stop and that start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<String>,
}
