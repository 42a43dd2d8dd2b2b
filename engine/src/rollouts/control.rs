//! Following a rollout, and pausing, resuming or aborting it.

use std::time::Duration;

use kafconf_openapi::Role;
use kafconf_planner::{Command, Execution, RiskCode, Rollout, RolloutState};
use kafconf_registry::{Reader, now};
use tokio::time::{Instant, timeout_at};

use super::record::{Transition, accepting, record};
use super::rollback::whole_ledger;
use crate::clusters::stored;
use crate::{Caller, Engine, Error, Result};

impl Engine {
    pub async fn rollout(&self, caller: &Caller, id: &str) -> Result<Rollout> {
        caller.require(Role::Viewer)?;
        let mut reader = self.registry.read().await?;
        let mut rollout = find(&mut reader, caller, id).await?.rollout;
        if rollout.state.is_final() && rollout.state != RolloutState::Succeeded {
            let cluster = stored::find(&mut reader, &rollout.cluster).await?;
            rollout.undone_by_rollback = whole_ledger(&mut reader, &cluster).await?.would_undo_unfinished(id);
        }
        Ok(rollout)
    }

    /// Waits up to `wait` for a version beyond `after`; or without one, for the rollout to end or pause.
    pub async fn watch_rollout(
        &self,
        caller: &Caller,
        id: &str,
        after: Option<u64>,
        wait: Duration,
    ) -> Result<Rollout> {
        let deadline = Instant::now() + wait;
        let mut changes = self.registry.watch_cluster(&self.rollout(caller, id).await?.cluster);
        loop {
            let rollout = self.rollout(caller, id).await?;
            let is_news = after.map_or(rollout.state == RolloutState::Paused, |version| rollout.version > version);
            if is_news || rollout.state.is_final() || timeout_at(deadline, changes.next()).await.is_err() {
                return Ok(rollout);
            }
        }
    }

    pub async fn pause_rollout(&self, caller: &Caller, id: &str) -> Result<Rollout> {
        self.command(caller, id, "rollout.pause", Command::Pause).await
    }

    pub async fn resume_rollout(&self, caller: &Caller, id: &str, accept: Vec<RiskCode>) -> Result<Rollout> {
        self.command(caller, id, "rollout.resume", Command::Resume(accept)).await
    }

    pub async fn abort_rollout(&self, caller: &Caller, id: &str) -> Result<Rollout> {
        self.command(caller, id, "rollout.abort", Command::Abort).await
    }

    async fn command(&self, caller: &Caller, id: &str, action: &'static str, command: Command) -> Result<Rollout> {
        let event = caller.event(action, id);
        self.auditing_refusal(&event, async {
            caller.require(Role::Operator)?;
            let mut transaction = self.registry.write().await?;
            let mut execution = find(&mut transaction, caller, id).await?;
            if !execution.command(&command, caller.name(), now()) {
                let state = execution.rollout.state.name();
                return Err(Error::conflict(
                    "rollout-ended",
                    format!("rollout {id} has ended as {state}; start a new one"),
                ));
            }
            let mut event = event.clone().on_cluster(&execution.rollout.cluster);
            if let Command::Resume(accept) = &command {
                event = event.detail(accepting(accept));
            }
            record(&mut transaction, &mut execution, Transition::Commanded(event)).await?;
            transaction.commit().await?;
            Ok(execution.rollout)
        })
        .await
    }
}

async fn find(reader: &mut Reader, caller: &Caller, id: &str) -> Result<Execution> {
    let unknown = || Error::UnknownRollout(id.to_owned());
    crate::input::check_name(id).map_err(|_| unknown())?;
    let execution = reader.execution(id).await?.ok_or_else(unknown)?;
    caller.require_on(Role::Viewer, &execution.rollout.cluster)?;
    Ok(execution)
}
