//! Values that a rollout left in force while they may have been refusing clients.
//!
//! The next rollout cannot judge them: a client that is refused already is missing from its baseline.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::rollout::verdict::limits_clients;
use crate::{Plan, Risk, RiskCode, Rollout, SignalKind, SignalState, Target, words};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspicion {
    /// The id of the rollout that was aborted, or that failed.
    rollout: String,
    /// What its signals last said.
    why: String,
    /// The value that it was giving each key.
    values: BTreeMap<String, Option<String>>,
}

impl Suspicion {
    /// Of a rollout that has changed nodes and stopped short.
    pub(super) fn of(rollout: &Rollout) -> Option<Self> {
        let shown = |signal, state| rollout.signals.iter().find(|one| one.signal == signal && one.state == state);
        let harmed = [SignalKind::Traffic, SignalKind::Probe].map(|signal| shown(signal, SignalState::Harmed));
        let is_unproven = limits_clients(rollout)
            && rollout.options.bake_seconds > 0
            && shown(SignalKind::Traffic, SignalState::Well).is_none();
        let why = match harmed.into_iter().flatten().next() {
            Some(harmed) => format!("while clients were harmed ({})", harmed.detail),
            None if is_unproven => "before the traffic was seen to go on".to_owned(),
            None => return None,
        };
        let values: BTreeMap<_, _> =
            rollout.changes.iter().map(|change| (change.key.clone(), change.to.clone())).collect();
        (!values.is_empty() && !rollout.rollback).then(|| Self { rollout: rollout.id.clone(), why, values })
    }
}

impl Ledger {
    /// For a plan that keeps every suspect value. One that changes any of them is taken for the cure.
    pub fn risk_of_keeping_suspects(&self, target: &Target, plan: &Plan) -> Option<Risk> {
        let Suspicion { rollout, why, values } = self.suspicion.as_ref()?;
        let changes_one = plan.changes.iter().any(|change| values.get(&change.key).is_some_and(|to| *to != change.to));
        let goes_back = self.applied_hash() == Some(&target.hash());
        if changes_one || goes_back {
            return None;
        }
        let message = format!(
            "rollout {rollout} ended {why}, and left its change of {} in force. No signal sees a client that is refused \
             already: check your clients, or undo it with `kafconf rollback`",
            words::list(values.keys().cloned())
        );
        Some(Risk::new(RiskCode::AlreadyUnhealthy, message))
    }
}
