//! The requests that start a rollout of a revision, or a rollback.

use kafconf_openapi::{Role, RollbackRequest, RolloutRequest};
use kafconf_planner::{Command, Rollout, RolloutOptions};
use kafconf_registry::{AuditEvent, now};

use super::admit::{StartRequest, admit};
use super::propose::{check_source, options};
use super::record::{Transition, accepting, record};
use super::rollback::{Rollback, RollbackTarget};
use crate::clusters::stored::find;
use crate::governance::prerequisites::Grounds;
use crate::input::check_text;
use crate::targets::Direction;
use crate::{Caller, Engine, Error, Result};

const KEY_CHARS: usize = 256;

impl Engine {
    /// Starts a rollout, or returns the one that this request has started before.
    pub async fn start_rollout(
        &self,
        caller: &Caller,
        name: &str,
        request: RolloutRequest,
        idempotency_key: Option<String>,
    ) -> Result<Rollout> {
        let event = caller.event("rollout.start", &request.configuration).on_cluster(name);
        self.auditing_refusal(&event, self.start_as(caller, name, request, idempotency_key, &event)).await
    }

    /// `event` is what the audit log is to call the start.
    pub(super) async fn start_as(
        &self,
        caller: &Caller,
        name: &str,
        request: RolloutRequest,
        idempotency_key: Option<String>,
        event: &AuditEvent,
    ) -> Result<Rollout> {
        let cluster = self.cluster_record(caller, Role::Operator, name).await?;
        if let Some(rollout) = self.repeated(name, idempotency_key.as_deref()).await? {
            return Ok(rollout);
        }
        check_source(request.source.as_deref())?;
        let on_failure = request.on_failure.unwrap_or_default();
        let options = RolloutOptions { on_failure, ..options(&cluster, request.bake_seconds, request.max_parallel)? };
        let start = StartRequest {
            grounds: Grounds::checked(caller, request.claims, request.emergency)?,
            description: request.document.description.clone(),
            requested: self
                .requested(caller, &cluster, &request.configuration, request.revision, request.document)
                .await?,
            rollback: false,
            undoes_last_change: false,
            undoes: None,
            source: request.source,
            idempotency_key,
            plan_id: request.plan_id,
            accept: request.accept,
            options,
        };
        Box::pin(self.place(caller, cluster, start, event)).await
    }

    /// The rollout that this key has started. A repeat gets it even if its revision or its source has changed since.
    pub(super) async fn repeated(&self, cluster: &str, idempotency_key: Option<&str>) -> Result<Option<Rollout>> {
        check_idempotency_key(idempotency_key)?;
        let Some(key) = idempotency_key else { return Ok(None) };
        Ok(self.registry.read().await?.rollout_by_key(cluster, key).await?)
    }

    pub async fn rollback(&self, caller: &Caller, name: &str, request: RollbackRequest) -> Result<Rollout> {
        let event = caller.event("rollout.rollback", name).on_cluster(name);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, name).await?;
            let on_failure = request.on_failure.unwrap_or_default();
            let options =
                RolloutOptions { on_failure, ..options(&cluster, request.bake_seconds, request.max_parallel)? };
            let grounds = Grounds::checked(caller, request.claims.clone(), request.emergency.clone())?;
            let RollbackTarget { requested, undoes, direction, undoes_last_change } =
                match self.resolve_rollback(caller, &cluster, request.to.as_ref()).await? {
                    Rollback::TurnRound(paused) => return self.turn_round(caller, &paused.id, request, &event).await,
                    Rollback::To(target) => target,
                };
            let start = StartRequest {
                requested: *requested,
                description: None,
                undoes_last_change,
                grounds,
                rollback: direction == Direction::Back,
                undoes,
                source: None,
                idempotency_key: None,
                plan_id: request.plan_id,
                accept: request.accept,
                options,
            };
            Box::pin(self.place(caller, cluster, start, &event)).await
        })
        .await
    }

    /// Has a rollout that is paused or holding put its values back.
    async fn turn_round(
        &self,
        caller: &Caller,
        id: &str,
        request: RollbackRequest,
        event: &AuditEvent,
    ) -> Result<Rollout> {
        let mut transaction = self.registry.write().await?;
        let paused = transaction.execution(id).await?.filter(|found| found.rollout.stands_still());
        let mut execution = paused.ok_or(Error::PlanStale)?;
        let plan =
            find(&mut transaction, &execution.rollout.cluster).await?.ledger.plan_turning_round(&execution.rollout);
        admit(&plan, request.plan_id.as_deref(), &request.accept)?;

        let detail = format!("turning it round, {}", accepting(&plan.risk_codes()));
        // One that is on its way back already goes on as it was, and may leave keys for the next rollback.
        if !execution.rollout.reverting {
            execution.rollout.turned_round_by = Some(caller.name().to_owned());
        }
        execution.command(&Command::TurnRound, caller.name(), now());
        execution.command(&Command::Resume(request.accept), caller.name(), now());
        let entry = AuditEvent { subject: id.to_owned(), ..event.clone() }.detail(detail);
        record(&mut transaction, &mut execution, Transition::Commanded(entry)).await?;
        transaction.commit().await?;
        Ok(execution.rollout)
    }
}

pub(super) fn check_idempotency_key(key: Option<&str>) -> Result<()> {
    check_text("Idempotency-Key", key, KEY_CHARS)
}
