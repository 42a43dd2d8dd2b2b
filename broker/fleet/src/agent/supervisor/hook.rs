//! The part of a restart in which Kafka is down and the operator's hook runs.

use std::time::Duration;

use kafconf_planner::HookState;
use tokio::time::Instant;

use super::Supervisor;
use crate::agent::error::AgentError;
use crate::agent::hooks::HookProgress;
use crate::agent::state::RestartPhase;

/// A shutdown may end the hook before it ends us. If we are still here after this long, there is no shutdown.
const SHUTDOWN_REACHES_US: Duration = Duration::from_secs(10);

/// What this agent has itself seen of the hook.
#[derive(Clone, Copy)]
pub(super) enum Witnessed {
    Nothing,
    Running,
    CutShort(Instant),
}

impl Supervisor {
    /// Goes on with a restart once Kafka has stopped.
    pub(super) async fn after_stop(&mut self) -> Result<(), AgentError> {
        if self.keeper.state.hook.is_none() {
            self.start().await;
            return Ok(());
        }
        (self.running, self.interrupted, self.recovery) = (false, None, None);
        self.keeper.state.hook_state = Some(HookState::Running);
        self.set_phase(RestartPhase::Hook).await;
        self.follow_hook(false).await
    }

    /// `running` is whether Kafka runs: the hook, or the host's boot, may have started it.
    pub(super) async fn follow_hook(&mut self, running: bool) -> Result<(), AgentError> {
        let name = self.keeper.state.hook.clone().unwrap_or_default();
        let outcome = match (self.hooks.progress()?, self.witnessed) {
            (HookProgress::NotBegun, _) => {
                tracing::info!(hook = name, "running the hook");
                let Err(error) = self.hooks.begin(&name) else {
                    self.witnessed = Witnessed::Running;
                    return Ok(());
                };
                Err(format!("could not run: {error}"))
            }
            (HookProgress::Running, _) => {
                self.witnessed = Witnessed::Running;
                return Ok(());
            }
            (HookProgress::Succeeded, _) => Ok(HookState::Done),
            (HookProgress::Failed(how), _) => Err(how),
            (HookProgress::CutShort, Witnessed::Nothing) => Ok(HookState::Unwitnessed),
            (HookProgress::CutShort, Witnessed::Running) => {
                self.witnessed = Witnessed::CutShort(Instant::now());
                return Ok(());
            }
            (HookProgress::CutShort, Witnessed::CutShort(since)) if since.elapsed() < SHUTDOWN_REACHES_US => {
                return Ok(());
            }
            (HookProgress::CutShort, Witnessed::CutShort(_)) => Err(format!("was killed\n{}", self.hooks.last_words())),
        };
        self.witnessed = Witnessed::Nothing;
        self.keeper.state.hook_state = Some(*outcome.as_ref().unwrap_or(&HookState::Failed));
        match outcome {
            Ok(_) if !running => self.start().await,
            // The next look finds the process, and notes its start.
            Ok(_) => self.set_phase(RestartPhase::Done).await,
            Err(how) => {
                let failure = self.keeper.redact(format!("the hook `{name}` {how}").trim_end());
                tracing::error!("{failure}");
                self.keeper.state.hook_failure = Some(failure);
                self.set_phase(RestartPhase::Done).await;
            }
        }
        Ok(())
    }
}
