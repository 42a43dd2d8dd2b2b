//! What waits in a node's files, as its agent sees it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The state of a node's files. Every secret, and every key that Kafka does not define, has `[hidden]` for its value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FileReport {
    /// Why the node would not start from the operator's base file. The agent keeps the last good one in use.
    pub refused_base: Option<String>,
    /// The keys that somebody has changed in the config file itself, each with its value there. Null if removed.
    pub edited: BTreeMap<String, Option<String>>,
    /// Why the node would not start from the config file as it is on disk.
    pub unbootable: Option<String>,
    /// The keys that the running process, or else the last one, read otherwise than the base with `written` on top
    /// gives them now, each with the value that it read. Null if it had none.
    pub at_start: BTreeMap<String, Option<String>>,
    /// The agent saw that start. Otherwise it takes the process to have read the config file as the agent found it.
    pub start_seen: bool,
}
