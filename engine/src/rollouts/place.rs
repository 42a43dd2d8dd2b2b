//! Makes a request a rollout: plan again, check what the caller agreed to and what the cluster's rules say, and store it.

use kafconf_planner::{Execution, RevisionRef, RiskCode, Rollout, RolloutState, words};
use kafconf_registry::{Appended, AuditEvent, ClusterRecord, Transaction, now};

use super::admit::{StartRequest, admit, joinable, require_no_ruled_twin, require_no_twin_at_work};
use super::clearance::{self, Clearance};
use super::record::{Transition, accepting, record};
use super::requested::Requested;
use super::warnings::warn_of_text;
use crate::clusters::stored::find;
use crate::governance::approval;
use crate::governance::prerequisites::Wish;
use crate::targets::{Direction, Planned};
use crate::{Caller, Engine, Error, Result};

impl Engine {
    pub(super) async fn place(
        &self,
        caller: &Caller,
        cluster: ClusterRecord,
        start: StartRequest,
        event: &AuditEvent,
    ) -> Result<Rollout> {
        let name = &cluster.info.name;
        let repeated = joinable(&mut self.registry.read().await?, name, &start).await?;
        if let Some(repeated) = repeated {
            let mut transaction = self.registry.write().await?;
            let rollout = joinable(&mut transaction, name, &start).await?.unwrap_or(repeated);
            return Box::pin(commit_answer(transaction, start.idempotency_key.as_deref(), rollout)).await;
        }

        // A refusal has to wait for the transaction: its cause may be this very request, sent twice.
        let planned = self.plan_admitted(&cluster, &start).await;
        let is_under_rules = !start.undoes_last_change && start.grounds.emergency.is_none();
        let mut unmet_soak = None;
        if is_under_rules && planned.is_ok() {
            unmet_soak = self.unmet_soak(caller, &cluster, &start.requested).await?;
        }

        // Planning took time, in which the same request, or another rollout, may have got in first.
        let mut transaction = self.registry.write().await?;
        if let Some(rollout) = joinable(&mut transaction, name, &start).await? {
            return Box::pin(commit_answer(transaction, start.idempotency_key.as_deref(), rollout)).await;
        }
        let Planned { plan, work, ledger, kafka_cluster_id } = planned?;
        let stored = find(&mut transaction, name).await?;
        if outdates_plan(&stored, &cluster) || (is_under_rules && soak_rule(&stored) != soak_rule(&cluster)) {
            return Err(Error::PlanStale);
        }

        let wish = if is_under_rules { Wish::of(&stored, &start.requested, &plan, start.options) } else { None };
        if let Some(id) = kafka_cluster_id.as_ref().or(stored.kafka_cluster_id.as_ref()) {
            require_no_twin_at_work(&mut transaction, &stored, id).await?;
            if wish.is_some() {
                require_no_ruled_twin(&mut transaction, caller, &stored, id).await?;
            }
        }

        let mut proposal = None;
        if let Some(wish) = &wish {
            let mut for_review = plan.clone();
            if stored.info.policy.require_approvals > 0 {
                let settings = start.requested.settings();
                let of_text = warn_of_text(&mut transaction, &stored, &start.requested, &settings, &plan).await?;
                for_review.warnings.extend(of_text);
            }
            let claims = start.grounds.claims.as_ref();
            match clearance::to_start(&mut transaction, caller, &stored, wish, claims, &for_review, unmet_soak).await? {
                Clearance::Granted(approved) => proposal = approved,
                Clearance::Refused(error) => {
                    transaction.commit().await?;
                    return Err(error);
                }
            }
        }

        // A risk that was accepted in advance, and that no reviewer saw, would pass unseen when it came up.
        let is_accepted = |code: &RiskCode| {
            start.accept.contains(code) && proposal.as_ref().is_none_or(|proposal| proposal.risks.contains(code))
        };
        let mut rollout = Rollout {
            target_hash: start.requested.hash(),
            rollback: start.rollback,
            undoes_last_change: start.undoes_last_change,
            undoes: start.undoes,
            source: start.source,
            hook: start.requested.hook(),
            author: caller.name().to_owned(),
            claims: start.grounds.claims,
            emergency: start.grounds.emergency,
            proposal: proposal.as_ref().map(|proposal| proposal.id.clone()),
            accepted: RiskCode::ALL.into_iter().filter(is_accepted).collect(),
            ..Rollout::new(crate::new_id("r"), name.clone(), plan, start.options, now())
        };
        settle_target(&mut transaction, caller, start.requested, start.description, &mut rollout).await?;
        if rollout.steps.is_empty() {
            rollout.end(RolloutState::Succeeded, None, now());
        }
        let mut entry = AuditEvent { subject: rollout.id.clone(), ..event.clone() }.and_detail(describe(&rollout));
        if let Some(claims) = &rollout.claims {
            entry = entry.and_detail(claims.to_string());
        }
        if let Some(proposal) = proposal {
            entry = entry.and_detail(approval::spend(&mut transaction, *proposal, &rollout.id).await?);
        }
        clearance::declare_emergency(&mut transaction, caller, &rollout).await?;
        transaction.set_ledger(name, &ledger).await?;
        let mut execution = Execution { rollout, work };
        record(&mut transaction, &mut execution, Transition::Started(entry)).await?;
        if let Some(id) = &kafka_cluster_id {
            transaction.pin_kafka_cluster_id(name, id).await?;
        }
        Box::pin(commit_answer(transaction, start.idempotency_key.as_deref(), execution.rollout)).await
    }

    async fn plan_admitted(&self, cluster: &ClusterRecord, start: &StartRequest) -> Result<Planned> {
        let direction = if start.rollback { Direction::Back } else { Direction::Forward };
        let planned = self.plan_requested(cluster, &start.requested, start.options, direction).await?;
        admit(&planned.plan, start.plan_id.as_deref(), &start.accept)?;
        Ok(planned)
    }
}

/// From now on, a request with this idempotency key gets `rollout`.
async fn commit_answer(mut transaction: Transaction, key: Option<&str>, rollout: Rollout) -> Result<Rollout> {
    if let Some(key) = key {
        transaction.remember_key(key, &rollout).await?;
    }
    transaction.commit().await?;
    Ok(rollout)
}

/// Whether the cluster as it is `stored` now differs from the one that was `planned` for.
fn outdates_plan(stored: &ClusterRecord, planned: &ClusterRecord) -> bool {
    stored.ledger != planned.ledger
        || stored.info.uid != planned.info.uid
        || stored.info.cordoned != planned.info.cordoned
}

fn soak_rule(cluster: &ClusterRecord) -> (Option<&str>, u32) {
    (cluster.info.policy.after.as_deref(), cluster.info.policy.soak_seconds)
}

/// Stores unsaved text, or makes sure that a stored revision is still the one that was planned.
async fn settle_target(
    transaction: &mut Transaction,
    caller: &Caller,
    requested: Requested,
    description: Option<String>,
    rollout: &mut Rollout,
) -> Result<()> {
    match requested {
        Requested::Unsaved(configuration, document, _) => {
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
    Ok(())
}

fn describe(rollout: &Rollout) -> String {
    let accepting = accepting(&rollout.risks_among(&rollout.accepted));
    if rollout.maintenance.is_some() {
        let nodes = rollout.worked_on();
        let nodes = if nodes.is_empty() { "no node".to_owned() } else { words::nodes(&nodes) };
        let hook = rollout.hook.as_ref().map(|hook| format!(" with the hook `{hook}`")).unwrap_or_default();
        return format!("{nodes}{hook}, {accepting}");
    }
    let undoing = rollout.undoes.as_ref().map(|undone| format!(", undoing {}", undone.id)).unwrap_or_default();
    format!("to {}, {accepting}{undoing}", words::target(rollout.target.as_ref()))
}
