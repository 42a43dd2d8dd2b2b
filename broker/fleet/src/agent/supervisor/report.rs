//! What the agent tells the service, and its own log.

use kafconf_openapi::agent::AgentSync;
use kafconf_planner::{AgentReport, Process};

use super::Supervisor;
use crate::agent::error::AgentError;
use crate::agent::state::{RestartPhase, State};

impl Supervisor {
    pub(super) fn note_blindness(&mut self, look: Result<(), AgentError>) {
        self.blind = look.err().map(|error| self.log_once(&error, &self.blind));
    }

    /// The error's message without secrets. It is logged unless it is the `last` one again.
    pub(super) fn log_once(&self, error: &AgentError, last: &Option<String>) -> String {
        let message = self.keeper.redact(&error.to_string());
        if last.as_ref() != Some(&message) {
            tracing::error!(config = %self.keeper.paths.config.display(), "{message}");
        }
        message
    }

    pub(super) fn publish(&self) {
        let State { base, started, restart, phase, stop_failed, hook_state, hook_failure, .. } = &self.keeper.state;
        // A restart that did not happen is not reported as taken on, so that the service may ask for it again.
        let withdrawn = self.interrupted.as_ref().is_some_and(|interrupted| interrupted.withdrawn);
        let report = AgentReport {
            base: base.shared(),
            written: self.keeper.written(),
            started: started.clone(),
            restart: if withdrawn { None } else { restart.clone() },
            process: match phase {
                RestartPhase::Stopping if !withdrawn => Process::Stopping,
                RestartPhase::Hook => Process::Stopping,
                RestartPhase::Starting => Process::Starting,
                _ if self.running => Process::Running,
                _ => Process::Stopped,
            },
            recovery: self.recovery,
            clean_logs: self.recovery.is_some() && self.stopped_cleanly,
            error: self
                .obstacle
                .as_ref()
                .or(self.blind.as_ref())
                .or(hook_failure.as_ref())
                .or(self.failure.as_ref())
                .cloned(),
            stop_failed: *stop_failed,
            hooks: self.hooks.commands.keys().cloned().collect(),
            hook: *hook_state,
            files: Some(self.keeper.report.clone()),
        };
        // The service would hold the call, since to it the restart is in hand.
        let no_wait = self.interrupted.is_some() && !withdrawn;
        let sync = AgentSync { cluster_id: base.cluster_id(), report, no_wait };
        if *self.states.borrow() != sync {
            self.states.send_replace(sync);
        }
    }
}
