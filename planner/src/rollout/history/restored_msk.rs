//! What is in MSK's document that the ledger did not put there: other people's changes, and the strays that kafconf set
//! after a backup was taken.

use std::collections::BTreeSet;

use kafconf_validator::Settings;
use kafconf_validator::value::{self, main_key};

use super::entries::Foreign;
use super::ledger::Ledger;
use crate::managed::Snapshot;
use crate::{Drift, Layer, NodeId, words};

impl Ledger {
    /// As [`Ledger::taking_stock`], from the attached document.
    pub fn taking_stock_on_msk(&self, snapshot: &Snapshot) -> Self {
        let mut ledger = self.clone();
        // Somebody else's document holds somebody else's keys.
        let is_ours = snapshot.cluster.attached.as_ref().is_some_and(|it| it.arn.contains(":configuration/kafconf-"));
        if self.restored
            && is_ours
            && let Some(foreign) = &self.foreign
        {
            let changed = snapshot.document.iter().filter(|(key, value)| foreign.document.get(*key) != Some(value));
            for stray in changed.map(|(key, _)| main_key(key)) {
                let mut before = foreign.document.clone();
                before.retain(|key, _| main_key(key) == stray);
                ledger.msk.displaced.entry(stray.to_owned()).or_insert(before);
            }
        }
        let document = ledger.msk.compose(&snapshot.document, &Settings::new());
        ledger.foreign = Some(Foreign { document, ..Foreign::default() });
        ledger
    }

    /// Names the keys outside ours that have changed in the attached document since the last rollout began.
    pub fn note_of_others_on_msk(&self, applied: &Settings, snapshot: &Snapshot) -> Option<String> {
        let resolved = |document| value::resolve(snapshot.release(), document);
        let (before, now) = (resolved(&self.foreign.as_ref()?.document), resolved(&snapshot.document));
        let (applied, memory) = (resolved(applied), self.taking_stock_on_msk(snapshot).msk);
        let is_theirs = |key: &&String| !applied.contains_key(*key) && !memory.displaced.contains_key(*key);
        let keys: BTreeSet<&String> = before.keys().chain(now.keys()).filter(is_theirs).collect();
        let change = |key: &String| {
            let (from, to) = (before.get(key).map(String::as_str), now.get(key).map(String::as_str));
            (from != to).then(|| format!("{key} from {} to {}", words::value(key, from), words::value(key, to)))
        };
        let changes: Vec<String> = keys.into_iter().filter_map(change).collect();
        if changes.is_empty() {
            return None;
        }
        let attached = snapshot.cluster.attached.as_ref()?;
        Some(format!(
            "Somebody has attached {attached} since kafconf's last rollout. It changes what the applied revision does \
             not set: {}. The next apply carries that over.",
            words::list(changes)
        ))
    }

    /// As [`Ledger::stray_drift`], on each of these brokers.
    pub fn stray_drift_on_msk(&self, applied: &Settings, snapshot: &Snapshot, brokers: &[NodeId]) -> Vec<Drift> {
        if !self.restored {
            return Vec::new();
        }
        let memory = self.taking_stock_on_msk(snapshot).msk;
        let now = snapshot.effective(&snapshot.document);
        let without_strays = snapshot.effective(&memory.compose(&snapshot.document, applied));
        let applied = value::resolve(snapshot.release(), applied);
        let is_applied = |key: &String| applied.contains_key(key) || memory.unset.contains(key);
        let strays = memory.displaced.keys().filter(|key| !is_applied(key) && snapshot.has_effect(key));
        let mut drift = Vec::new();
        for key in strays.filter(|key| now.get(*key) != without_strays.get(*key)) {
            for &node in brokers {
                let (expected, actual) = (without_strays.get(key).cloned(), now.get(key).cloned());
                drift.push(Drift { node, key: key.clone(), expected, actual, source: Layer::File });
            }
        }
        drift
    }
}
