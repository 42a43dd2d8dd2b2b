//! The one way in which a rollout is stored.

use kafconf_planner::{Conformity, Execution, RiskCode, Rollout, RolloutState};
use kafconf_registry::{AuditEvent, Transaction};

use crate::clusters::stored::find;
use crate::governance::approval;
use crate::notifications::events;
use crate::{Error, Result};

/// The code of the error that says that the worker's version of a rollout is no longer the one that counts.
pub(crate) const OVERTAKEN: &str = "rollout-overtaken";

/// Why a rollout is stored.
pub(crate) enum Transition {
    /// A caller has started it, and this is their audit entry.
    Started(AuditEvent),
    /// A caller has paused, resumed or aborted it.
    Commanded(AuditEvent),
    /// The service has worked on it.
    Progressed,
}

/// Writes the rollout, its audit entries, its notifications and, at its end, the cluster's ledger, so that they commit
/// together. Fails if somebody else has stored the rollout since it was read.
pub(crate) async fn record(
    transaction: &mut Transaction,
    execution: &mut Execution,
    transition: Transition,
) -> Result<()> {
    let is_start = matches!(transition, Transition::Started(_));
    let was_waiting = !is_start && was_waiting_already(transaction, &execution.rollout).await?;
    if is_start {
        transaction.insert_execution(execution).await?;
    } else if !transaction.update_execution(execution).await? {
        return Err(Error::conflict(OVERTAKEN, "the rollout was changed meanwhile"));
    }
    let rollout = &execution.rollout;
    if rollout.state.is_final() {
        conclude(transaction, execution).await?;
    } else if is_start {
        events::started(rollout).publish(transaction).await?;
    } else if rollout.state == RolloutState::Paused && !was_waiting {
        events::stopped(rollout).publish(transaction).await?;
    } else if rollout.is_holding() && !was_waiting {
        events::holding(rollout).publish(transaction).await?;
    }
    let entry = match transition {
        Transition::Started(entry) | Transition::Commanded(entry) => entry,
        Transition::Progressed if rollout.state.is_under_way() => return Ok(()),
        Transition::Progressed => entry_for_stop(rollout),
    };
    Ok(transaction.audit(&entry).await?)
}

/// Whether the stored version is paused or holding as this one is, so that this is no news.
async fn was_waiting_already(transaction: &mut Transaction, rollout: &Rollout) -> Result<bool> {
    if !rollout.stands_still() {
        return Ok(false);
    }
    let stored = transaction.shared_execution(&rollout.id).await?;
    Ok(stored.is_some_and(|stored| stored.rollout.stands_still() && stored.rollout.state == rollout.state))
}

async fn conclude(transaction: &mut Transaction, execution: &Execution) -> Result<()> {
    let rollout = &execution.rollout;
    let mut ledger = find(transaction, &rollout.cluster).await?.ledger;
    let before = ledger.applied_hash().map(str::to_owned);
    execution.settle(&mut ledger);
    transaction.set_ledger(&rollout.cluster, &ledger).await?;
    if rollout.state == RolloutState::Succeeded && rollout.maintenance.is_none() {
        // It has read every value back, so the soak need not wait for the next look.
        let mut breaks = transaction.breaks(&rollout.cluster).await?;
        breaks.note(Conformity::RunsIt, rollout.finished_at.unwrap_or(rollout.created_at));
        transaction.set_breaks(&rollout.cluster, &breaks).await?;
    }
    approval::lapse_after(transaction, rollout, ledger.applied_hash() != before.as_deref()).await?;
    let undone_by_rollback = ledger.would_undo_unfinished(&rollout.id);
    events::stopped(&Rollout { undone_by_rollback, ..rollout.clone() }).publish(transaction).await
}

/// Accepted risks, for the audit log.
pub(crate) fn accepting(codes: &[RiskCode]) -> String {
    let codes: Vec<_> = codes.iter().map(|code| code.code()).collect();
    format!("accepting {}", if codes.is_empty() { "no risk".to_owned() } else { codes.join(", ") })
}

/// The audit entry of a rollout that has paused or ended by itself.
fn entry_for_stop(rollout: &Rollout) -> AuditEvent {
    let action = if rollout.state.is_final() { "rollout.end" } else { "rollout.pause" };
    let state = rollout.state.name();
    let detail = match rollout.reason.as_deref().and_then(|reason| reason.lines().next()) {
        Some(reason) => format!("{state}: {reason}"),
        None => state.to_owned(),
    };
    tracing::info!(outcome = detail, "the rollout has stopped");
    AuditEvent::by_service(action, &rollout.id).on_cluster(&rollout.cluster).detail(detail)
}
