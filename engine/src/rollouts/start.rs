//! Starts a rollout: plan again, check what the caller agreed to, and store it.

use kafconf_openapi::{Role, RollbackRequest, RolloutRequest};
use kafconf_planner::{Command, Execution, RevisionRef, RiskCode, Rollout, RolloutOptions, RolloutState, words};
use kafconf_registry::{Appended, AuditEvent, ClusterRecord, now};

use super::admit::{StartRequest, admit, joinable, require_no_twin_at_work};
use super::propose::{check_source, options};
use super::record::{Transition, accepting, record};
use super::requested::Requested;
use super::rollback::Rollback;
use crate::clusters::stored::find;
use crate::input::check_text;
use crate::targets::{Direction, Planned};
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
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, name).await?;
            check_idempotency_key(idempotency_key.as_deref())?;
            if let Some(key) = &idempotency_key
                && let Some(rollout) = self.registry.read().await?.rollout_by_key(name, key).await?
            {
                return Ok(rollout);
            }
            check_source(request.source.as_deref())?;
            let on_failure = request.on_failure.unwrap_or_default();
            let options =
                RolloutOptions { on_failure, ..options(&cluster, request.bake_seconds, request.max_parallel)? };
            let description = request.document.description.clone();
            let start = StartRequest {
                requested: self.requested(&cluster, &request.configuration, request.revision, request.document).await?,
                store_as: (request.configuration, description),
                rollback: false,
                undoes: None,
                source: request.source,
                idempotency_key,
                plan_id: request.plan_id,
                accept: request.accept,
                options,
            };
            Box::pin(self.place(caller, cluster, start, &event)).await
        })
        .await
    }

    pub async fn rollback(&self, caller: &Caller, name: &str, request: RollbackRequest) -> Result<Rollout> {
        let event = caller.event("rollout.rollback", name).on_cluster(name);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, name).await?;
            let on_failure = request.on_failure.unwrap_or_default();
            let options =
                RolloutOptions { on_failure, ..options(&cluster, request.bake_seconds, request.max_parallel)? };
            let (requested, undoes, direction) = match self.resolve_rollback(&cluster, request.to.as_ref()).await? {
                Rollback::TurnRound(paused) => return self.turn_round(caller, &paused.id, request, &event).await,
                Rollback::To { requested, undoes, direction } => (requested, undoes, direction),
            };
            let start = StartRequest {
                requested: *requested,
                store_as: Default::default(),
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

    /// Has a paused rollout put its values back.
    async fn turn_round(
        &self,
        caller: &Caller,
        id: &str,
        request: RollbackRequest,
        event: &AuditEvent,
    ) -> Result<Rollout> {
        let mut transaction = self.registry.write().await?;
        let paused = transaction.execution(id).await?.filter(|found| found.rollout.state == RolloutState::Paused);
        let mut execution = paused.ok_or(Error::PlanStale)?;
        let plan =
            find(&mut transaction, &execution.rollout.cluster).await?.ledger.plan_turning_round(&execution.rollout);
        admit(&plan, request.plan_id.as_deref(), &request.accept)?;

        let detail = format!("turning it round, {}", accepting(&request.accept));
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

    pub(super) async fn place(
        &self,
        caller: &Caller,
        cluster: ClusterRecord,
        start: StartRequest,
        event: &AuditEvent,
    ) -> Result<Rollout> {
        let name = &cluster.info.name;
        let joined = joinable(&mut self.registry.read().await?, name, &start).await?;
        let direction = if start.rollback { Direction::Back } else { Direction::Forward };
        let planned =
            match joined {
                Some(_) => None,
                None => Some(self.plan_requested(&cluster, &start.requested, start.options, direction).await.and_then(
                    |planned| admit(&planned.plan, start.plan_id.as_deref(), &start.accept).map(|()| planned),
                )),
            };

        // Planning took time, in which a twin of this request, or another rollout, may have got in first.
        let mut transaction = self.registry.write().await?;
        if let Some(rollout) = joinable(&mut transaction, name, &start).await?.or(joined) {
            if let Some(key) = &start.idempotency_key {
                transaction.remember_key(key, &rollout).await?;
            }
            transaction.commit().await?;
            return Ok(rollout);
        }
        let Planned { plan, work, ledger, kafka_cluster_id } = planned.ok_or(Error::PlanStale)??;
        let stored = find(&mut transaction, name).await?;
        if (&stored.ledger, &stored.info.uid, &stored.info.cordoned)
            != (&cluster.ledger, &cluster.info.uid, &cluster.info.cordoned)
        {
            return Err(Error::PlanStale);
        }

        if let Some(id) = kafka_cluster_id.as_ref().or(stored.kafka_cluster_id.as_ref()) {
            require_no_twin_at_work(&mut transaction, &stored, id).await?;
        }

        let mut rollout = Rollout {
            target_hash: start.requested.hash(),
            rollback: start.rollback,
            undoes: start.undoes,
            source: start.source,
            hook: start.requested.hook(),
            author: caller.name().to_owned(),
            accepted: RiskCode::ALL.into_iter().filter(|code| start.accept.contains(code)).collect(),
            ..Rollout::new(new_id(), name.clone(), plan, start.options, now())
        };
        match start.requested {
            Requested::Unsaved(document, _) => {
                let (configuration, description) = start.store_as;
                let appended = transaction.append(caller.draft(&configuration, *document, description)).await?;
                let (Appended::Created(revision) | Appended::Unchanged(revision)) = appended else {
                    return Err(Error::PlanStale);
                };
                rollout.target = Some(RevisionRef { configuration, revision: revision.info.revision });
            }
            Requested::Stored(RevisionRef { configuration, revision }, target) => {
                let found = transaction.revision(&configuration, Some(revision)).await?;
                found.filter(|found| found.text == target.text).ok_or(Error::PlanStale)?;
            }
            Requested::Origin | Requested::Maintenance(_) => {}
        }
        if rollout.steps.is_empty() {
            rollout.end(RolloutState::Succeeded, None, now());
        }
        let entry = AuditEvent { subject: rollout.id.clone(), ..event.clone() }.detail(describe(&rollout));
        transaction.set_ledger(name, &ledger).await?;
        let mut execution = Execution { rollout, work };
        record(&mut transaction, &mut execution, Transition::Started(entry)).await?;
        let rollout = execution.rollout;
        if let Some(key) = &start.idempotency_key {
            transaction.remember_key(key, &rollout).await?;
        }
        if let Some(id) = &kafka_cluster_id {
            transaction.pin_kafka_cluster_id(name, id).await?;
        }
        transaction.commit().await?;
        Ok(rollout)
    }
}

pub(super) fn check_idempotency_key(key: Option<&str>) -> Result<()> {
    check_text("Idempotency-Key", key, KEY_CHARS)
}

/// Short enough to type, and random so that it never repeats, even after a restore.
fn new_id() -> String {
    format!("r-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

fn describe(rollout: &Rollout) -> String {
    if rollout.maintenance.is_some() {
        let nodes = rollout.worked_on();
        let nodes = if nodes.is_empty() { "no node".to_owned() } else { words::nodes(&nodes) };
        let hook = rollout.hook.as_ref().map(|hook| format!(" with the hook `{hook}`")).unwrap_or_default();
        return format!("{nodes}{hook}, {}", accepting(&rollout.accepted));
    }
    let undoing = rollout.undoes.as_ref().map(|undone| format!(", undoing {}", undone.id)).unwrap_or_default();
    format!("to {}, {}{undoing}", words::target(rollout.target.as_ref()), accepting(&rollout.accepted))
}
