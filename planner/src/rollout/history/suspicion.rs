//! Values that a rollout left in force while they may have been refusing clients.
//!
//! The next rollout cannot judge them: a client that is refused already is missing from its baseline.

use std::collections::BTreeMap;

use kafconf_validator::Settings;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::plan::risk;
use crate::rollout::verdict::{REFUSING_RISKS, limits_clients};
use crate::{Change, Layer, Method, Plan, Risk, RiskCode, Rollout, SignalKind, SignalState, Target, words};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspicion {
    /// The id of the rollout that was aborted, or that failed.
    rollout: String,
    /// What its signals last said.
    why: String,
    /// By key: those that are known to refuse clients, or else all that it changed.
    suspects: BTreeMap<String, Suspect>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Suspect {
    /// The last value with which clients were seen to work.
    good: Option<String>,
    left: Option<String>,
}

impl Suspicion {
    /// Of a rollout that has changed nodes and stopped short.
    fn of(rollout: &Rollout) -> Option<Self> {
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
        let mut suspects = BTreeMap::new();
        for change in rollout.changes.iter().filter(|change| change.method != Method::None) {
            suspects.insert(change.key.clone(), Suspect { good: change.from.clone(), left: change.to.clone() });
        }
        if suspects.iter().any(|(key, suspect)| suspect.refuses_clients_with(key, &suspect.left)) {
            suspects.retain(|key, suspect| suspect.refuses_clients_with(key, &suspect.left));
        }
        (!suspects.is_empty() && !rollout.rollback).then(|| Self { rollout: rollout.id.clone(), why, suspects })
    }
}

impl Suspect {
    /// Judged from the good value, since a limit that rises from the suspect one may still be too low.
    fn refuses_clients_with(&self, key: &str, value: &Option<String>) -> bool {
        let change = Change::new(key, self.good.clone(), value.clone(), Layer::Default, Method::Live);
        risk::of_changes(&[change], &Settings::new(), None).iter().any(|risk| REFUSING_RISKS.contains(&risk.code))
    }

    fn is_cured_by(&self, change: &Change) -> bool {
        change.to == self.good || (change.to != self.left && !self.refuses_clients_with(&change.key, &change.to))
    }
}

impl Ledger {
    /// Takes in a rollout that has changed nodes and stopped short.
    pub(super) fn note_suspects(&mut self, rollout: &Rollout) {
        let Some(mut suspicion) = Suspicion::of(rollout) else { return };
        // Where both have a key, only the earlier one knows a good value.
        suspicion.suspects.extend(self.suspicion.take().into_iter().flat_map(|earlier| earlier.suspects));
        self.suspicion = Some(suspicion);
    }

    /// For a plan that leaves any suspect uncured, unless it goes back to the applied revision.
    pub fn risk_of_keeping_suspects(&self, target: &Target, plan: &Plan) -> Option<Risk> {
        let Suspicion { rollout, why, suspects } = self.suspicion.as_ref()?;
        let is_cured =
            |key: &str| plan.changes.iter().any(|change| change.key == key && suspects[key].is_cured_by(change));
        let uncured: Vec<&String> = suspects.keys().filter(|key| !is_cured(key)).collect();
        if uncured.is_empty() || self.applied_hash() == Some(&target.hash()) {
            return None;
        }
        let message = format!(
            "rollout {rollout} ended {why}, and this plan does not put {} back. No signal sees a client that is refused \
             already: check your clients, or undo that rollout with `kafconf rollback`",
            words::list(uncured)
        );
        Some(Risk::new(RiskCode::AlreadyUnhealthy, message))
    }
}
