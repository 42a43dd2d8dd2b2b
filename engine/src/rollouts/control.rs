//! Following a rollout, and pausing, resuming or aborting it.

use std::sync::Arc;
use std::time::Duration;

use kafconf_openapi::{ResumeRequest, Role};
use kafconf_planner::{Command, Execution, RiskCode, Rollout, RolloutState};
use kafconf_registry::{AuditEvent, Reader, now};
use tokio::time::{Instant, timeout_at};

use super::clearance::{self, Clearance};
use super::record::{Transition, accepting, record};
use super::rollback::whole_ledger;
use crate::clusters::stored;
use crate::governance::prerequisites::Grounds;
use crate::governance::{approval, holds};
use crate::{Caller, Engine, Error, Result};

impl Engine {
    pub async fn rollout(&self, caller: &Caller, id: &str) -> Result<Rollout> {
        caller.require(Role::Viewer)?;
        let mut reader = self.registry.read().await?;
        let mut rollout = find(&mut reader, caller, id).await?.rollout.clone();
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
        self.resume_rollout_with(caller, id, ResumeRequest { accept, emergency: None }).await
    }

    /// With an emergency, it also goes past a hold, and needs no approval for a new risk.
    pub async fn resume_rollout_with(&self, caller: &Caller, id: &str, request: ResumeRequest) -> Result<Rollout> {
        let ResumeRequest { accept, emergency } = request;
        let event = self.event_on_rollout(caller, "rollout.resume", id).await?;
        self.auditing_refusal(&event, async {
            caller.require(Role::Operator)?;
            let Grounds { emergency, .. } = Grounds::checked(caller, None, emergency)?;
            let mut transaction = self.registry.write().await?;
            let mut execution = find_unfinished(&mut transaction, caller, id).await?;
            let cluster = stored::find(&mut transaction, &execution.rollout.cluster).await?;
            let mut event = event.clone().detail(accepting(&execution.rollout.risks_among(&accept)));
            if emergency.is_some() {
                execution.rollout.emergency = emergency;
                clearance::declare_emergency(&mut transaction, caller, &execution.rollout).await?;
            } else {
                match clearance::to_resume(&mut transaction, caller, &cluster, &execution.rollout, &accept).await? {
                    Clearance::Granted(None) => {}
                    Clearance::Granted(Some(proposal)) => {
                        event = event.and_detail(approval::spend(&mut transaction, *proposal, id).await?);
                    }
                    Clearance::Refused(error) => {
                        transaction.commit().await?;
                        return Err(error);
                    }
                }
            }
            execution.command(&Command::Resume(accept), caller.name(), now());
            execution.rollout.hold = holds::on_rollout(&cluster, &execution.rollout, now());
            record(&mut transaction, &mut execution, Transition::Commanded(event)).await?;
            transaction.commit().await?;
            Ok(execution.rollout)
        })
        .await
    }

    pub async fn abort_rollout(&self, caller: &Caller, id: &str) -> Result<Rollout> {
        self.command(caller, id, "rollout.abort", Command::Abort).await
    }

    async fn command(&self, caller: &Caller, id: &str, action: &'static str, command: Command) -> Result<Rollout> {
        let event = self.event_on_rollout(caller, action, id).await?;
        self.auditing_refusal(&event, async {
            caller.require(Role::Operator)?;
            let mut transaction = self.registry.write().await?;
            let mut execution = find_unfinished(&mut transaction, caller, id).await?;
            execution.command(&command, caller.name(), now());
            record(&mut transaction, &mut execution, Transition::Commanded(event.clone())).await?;
            transaction.commit().await?;
            Ok(execution.rollout)
        })
        .await
    }

    /// A refusal belongs in the log of the rollout's cluster too.
    async fn event_on_rollout(&self, caller: &Caller, action: &'static str, id: &str) -> Result<AuditEvent> {
        let found = self.registry.read().await?.shared_execution(id).await?;
        Ok(AuditEvent { cluster: found.map(|execution| execution.rollout.cluster.clone()), ..caller.event(action, id) })
    }
}

async fn find_unfinished(reader: &mut Reader, caller: &Caller, id: &str) -> Result<Execution> {
    let execution = find(reader, caller, id).await?;
    if execution.rollout.state.is_final() {
        let state = execution.rollout.state.name();
        return Err(Error::conflict("rollout-ended", format!("rollout {id} has ended as {state}; start a new one")));
    }
    Ok(Arc::unwrap_or_clone(execution))
}

async fn find(reader: &mut Reader, caller: &Caller, id: &str) -> Result<Arc<Execution>> {
    let unknown = || Error::UnknownRollout(id.to_owned());
    crate::input::check_name(id).map_err(|_| unknown())?;
    let execution = reader.shared_execution(id).await?.ok_or_else(unknown)?;
    caller.require_sight_of(&execution.rollout.cluster, "that rollout's cluster")?;
    Ok(execution)
}
