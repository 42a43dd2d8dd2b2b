//! Starts a rollout: plan again, check what the caller agreed to, and store it.

use kafconf_openapi::{ClusterKind, Role, RollbackRequest, RolloutRequest};
use kafconf_planner::{Execution, RevisionRef, RiskCode, Rollout, RolloutOptions, RolloutState, words};
use kafconf_registry::{Appended, AuditEvent, ClusterRecord, Reader, now};

use super::backend::Planned;
use super::planning::{Aim, check_source, options};
use crate::clusters::find;
use crate::input::check_text;
use crate::{Caller, Engine, Error, Result};

const KEY_CHARS: usize = 256;

/// A request for a rollout or a rollback, once its aim is known.
struct Order {
    aim: Aim,
    /// Where unsaved text is stored, and its description.
    store_as: (String, Option<String>),
    rollback: bool,
    source: Option<String>,
    idempotency_key: Option<String>,
    plan_id: Option<String>,
    accept: Vec<RiskCode>,
    options: RolloutOptions,
}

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
            check_text("Idempotency-Key", idempotency_key.as_deref(), KEY_CHARS)?;
            if let Some(key) = &idempotency_key
                && let Some(rollout) = self.registry.read().await?.rollout_by_key(name, key).await?
            {
                return Ok(rollout);
            }
            check_source(request.source.as_deref())?;
            let on_failure = request.on_failure.unwrap_or_default();
            let options = RolloutOptions { on_failure, ..options(request.bake_seconds, request.max_parallel)? };
            let description = request.document.description.clone();
            let order = Order {
                aim: self.aim(&cluster, &request.configuration, request.revision, request.document).await?,
                store_as: (request.configuration, description),
                rollback: false,
                source: request.source,
                idempotency_key,
                plan_id: request.plan_id,
                accept: request.accept,
                options,
            };
            self.place(caller, cluster, order, &event).await
        })
        .await
    }

    pub async fn rollback(&self, caller: &Caller, name: &str, request: RollbackRequest) -> Result<Rollout> {
        let event = caller.event("rollout.rollback", name).on_cluster(name);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, name).await?;
            let on_failure = request.on_failure.unwrap_or_default();
            let options = RolloutOptions { on_failure, ..options(request.bake_seconds, request.max_parallel)? };
            crate::clusters::require_idle(&mut self.registry.read().await?, name).await?;
            let order = Order {
                aim: self.rollback_aim(&cluster).await?,
                store_as: Default::default(),
                rollback: true,
                source: None,
                idempotency_key: None,
                plan_id: request.plan_id,
                accept: request.accept,
                options,
            };
            self.place(caller, cluster, order, &event).await
        })
        .await
    }

    async fn place(
        &self,
        caller: &Caller,
        cluster: ClusterRecord,
        order: Order,
        event: &AuditEvent,
    ) -> Result<Rollout> {
        let name = &cluster.info.name;
        let joined = joinable(&mut self.registry.read().await?, name, &order).await?;
        let planned = match joined {
            Some(_) => None,
            None => Some(
                self.plan_aim(&cluster, &order.aim, order.options).await.and_then(|planned| approve(planned, &order)),
            ),
        };

        // Planning took time, in which a twin of this request, or another rollout, may have got in first.
        let mut transaction = self.registry.write().await?;
        if let Some(rollout) = joinable(&mut transaction, name, &order).await?.or(joined) {
            if let Some(key) = &order.idempotency_key {
                transaction.remember_key(key, &rollout).await?;
            }
            transaction.commit().await?;
            return Ok(rollout);
        }
        let Planned { plan, work, kafka_cluster_id } = planned.ok_or(Error::PlanStale)??;
        let stored = find(&mut transaction, name).await?;
        if stored.ledger != cluster.ledger || stored.info.uid != cluster.info.uid {
            return Err(Error::PlanStale);
        }

        if let Some(id) = kafka_cluster_id.as_ref().or(stored.kafka_cluster_id.as_ref()) {
            require_no_twin_at_work(&mut transaction, &stored, id).await?;
        }

        let mut rollout = Rollout {
            target_hash: order.aim.hash(),
            rollback: order.rollback,
            source: order.source,
            author: caller.name().to_owned(),
            accepted: RiskCode::ALL.into_iter().filter(|code| order.accept.contains(code)).collect(),
            ..Rollout::new(new_id(), name.clone(), plan, order.options, now())
        };
        match order.aim {
            Aim::Unsaved(document, _) => {
                let (configuration, description) = order.store_as;
                let appended = transaction.append(caller.draft(&configuration, *document, description)).await?;
                let (Appended::Created(revision) | Appended::Unchanged(revision)) = appended else {
                    return Err(Error::PlanStale);
                };
                rollout.target = Some(RevisionRef { configuration, revision: revision.info.revision });
            }
            Aim::Stored(RevisionRef { configuration, revision }, target) => {
                let found = transaction.revision(&configuration, Some(revision)).await?;
                found.filter(|found| found.text == target.text).ok_or(Error::PlanStale)?;
            }
            Aim::Origin => {}
        }
        if rollout.steps.is_empty() {
            rollout.end(RolloutState::Succeeded, None, now());
        }
        let execution = Execution { rollout, work };
        transaction.insert_execution(&execution).await?;
        if execution.rollout.state.is_final() {
            let mut ledger = stored.ledger;
            execution.settle(&mut ledger);
            transaction.set_ledger(name, &ledger).await?;
        }
        let rollout = execution.rollout;
        if let Some(key) = &order.idempotency_key {
            transaction.remember_key(key, &rollout).await?;
        }
        if let Some(id) = &kafka_cluster_id {
            transaction.pin_kafka_cluster_id(name, id).await?;
        }
        transaction
            .audit(&AuditEvent { subject: rollout.id.clone(), ..event.clone() }.detail(describe(&rollout)))
            .await?;
        transaction.commit().await?;
        Ok(rollout)
    }
}

/// The rollout that this order repeats. Fails if another one holds the cluster.
async fn joinable(reader: &mut Reader, cluster: &str, order: &Order) -> Result<Option<Rollout>> {
    if let Some(key) = &order.idempotency_key
        && let Some(rollout) = reader.rollout_by_key(cluster, key).await?
    {
        return Ok(Some(rollout));
    }
    match reader.unfinished_execution(cluster).await?.map(|execution| execution.rollout) {
        Some(rollout)
            if order.source.is_none() || rollout.source != order.source || rollout.target_hash != order.aim.hash() =>
        {
            Err(Error::RolloutInProgress { cluster: cluster.to_owned(), id: rollout.id })
        }
        rollout => Ok(rollout),
    }
}

/// One Kafka cluster may be registered under several names, and still takes one rollout at a time. MSK keeps its own
/// updates apart.
async fn require_no_twin_at_work(reader: &mut Reader, cluster: &ClusterRecord, kafka_cluster_id: &str) -> Result<()> {
    if cluster.info.kind == ClusterKind::Msk {
        return Ok(());
    }
    let is_twin = |other: &ClusterRecord| {
        other.info.kind != ClusterKind::Msk && other.kafka_cluster_id.as_deref() == Some(kafka_cluster_id)
    };
    for twin in reader.clusters().await?.into_iter().filter(is_twin) {
        if let Some(Execution { rollout, .. }) = reader.unfinished_execution(&twin.info.name).await? {
            return Err(Error::RolloutInProgress { cluster: cluster.info.name.clone(), id: rollout.id });
        }
    }
    Ok(())
}

/// Lets a plan through only if it is the one that the caller saw, can be applied, and has no risk left unaccepted.
fn approve(planned: Planned, order: &Order) -> Result<Planned> {
    let plan = &planned.plan;
    let unaccepted: Vec<_> = plan.risks.iter().filter(|risk| !order.accept.contains(&risk.code)).cloned().collect();
    if !plan.valid {
        Err(Error::Invalid(planned.plan.findings))
    } else if order.plan_id.as_ref().is_some_and(|id| *id != plan.plan_id) {
        Err(Error::PlanStale)
    } else if !plan.blockers.is_empty() {
        Err(Error::Blocked(planned.plan.blockers))
    } else if !unaccepted.is_empty() {
        Err(Error::RisksNotAccepted(unaccepted))
    } else {
        Ok(planned)
    }
}

/// Short enough to type, and random so that it never repeats, even after a restore.
fn new_id() -> String {
    format!("r-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

fn describe(rollout: &Rollout) -> String {
    format!("to {}, {}", words::target(rollout.target.as_ref()), accepting(&rollout.accepted))
}

/// Accepted risks, for the audit log.
pub(super) fn accepting(codes: &[RiskCode]) -> String {
    let codes: Vec<_> = codes.iter().map(|code| code.code()).collect();
    format!("accepting {}", if codes.is_empty() { "no risk".to_owned() } else { codes.join(", ") })
}
