//! What an agent must not forget. It is stored as `CONFIG.kafconf-state`, which only the agent's user can read.

use std::path::PathBuf;

use kafconf_planner::HookState;
use kafconf_validator::Settings;
use serde::{Deserialize, Serialize};

use super::properties::Properties;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// The last good base, which the config file is made of.
    pub base: Properties,
    /// Where that was read. `None` until one has been.
    pub base_path: Option<PathBuf>,
    /// What we last laid over the base.
    pub written: Settings,
    /// The SHA-256 of the file that we last wrote.
    pub written_hash: Option<String>,
    /// What lay over the base when Kafka last started.
    pub started: Settings,
    /// Whether the config file has been replaced since Kafka last started.
    pub replaced: bool,
    /// Kafka's last start.
    pub last_start: Option<Start>,
    /// The last start after which Kafka served.
    pub served: Option<Start>,
    /// A base that passed the check, and with which Kafka did not come up.
    pub failed_base: Option<FailedBase>,
    /// The token of the last restart that we took on, and how far that got.
    pub restart: Option<String>,
    pub phase: RestartPhase,
    /// The stop command of that restart has failed.
    pub stop_failed: bool,
    /// The name of that restart's hook, how far it has come, and what it said if it failed.
    pub hook: Option<String>,
    pub hook_state: Option<HookState>,
    pub hook_failure: Option<String>,
}

/// What Kafka was started with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Start {
    pub file: Properties,
    /// The base of that file. For a file that was edited by hand, the file itself.
    pub base: Properties,
    /// False for a process that ran before the first agent did.
    pub seen: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FailedBase {
    pub base: Properties,
    /// What Kafka said, without secrets.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RestartPhase {
    #[default]
    Done,
    Stopping,
    Hook,
    Starting,
}

#[cfg(test)]
mod released {
    use std::process::Command;

    use serde_json::Value;

    use super::State;

    /// Every field has a default, so one that is renamed would silently lose its value.
    #[test]
    fn every_field_that_a_released_agent_stored_is_still_read() {
        let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/under-way/0.1.0/fleet.tar.gz");
        for node in [1, 2] {
            let file = format!("kafconf/fleet/node-{node}/server.properties.kafconf-state");
            let bytes = Command::new("tar").args(["-xzOf", archive, &file]).output().unwrap().stdout;
            let kept = serde_json::to_value(serde_json::from_slice::<State>(&bytes).unwrap()).unwrap();
            for (name, stored) in serde_json::from_slice::<Value>(&bytes).unwrap().as_object().unwrap() {
                assert_eq!(kept.get(name), Some(stored), "`{name}` of node {node}");
            }
        }
    }
}
