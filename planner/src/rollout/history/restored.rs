//! Strays: keys that kafconf set after a backup was taken, and that the restored ledger therefore does not own.
//!
//! An agent knows which keys we wrote. Without agents Kafka does not say who set an override, so each rollout notes the
//! overrides that are not ours, and after a restore any other one at the cluster level counts as ours.

use std::collections::BTreeSet;

use kafconf_validator::Settings;

use super::entries::Foreign;
use super::ledger::Ledger;
use crate::settings::{Expected, Model, Wanted};
use crate::{Drift, Observation, Placement};

impl Ledger {
    /// The ledger to plan from, and to store when that plan starts: it owns the strays, and knows what is foreign.
    pub fn taking_stock(&self, observation: &Observation) -> Self {
        let model = Model::of(observation);
        let mut ledger = self.clone();
        if self.restored {
            for key in self.strays(&model) {
                ledger.owned.entry(key.to_owned()).or_insert_with(|| self.displaced_by_stray(&model, key));
            }
        }
        let unowned = model.overridden().into_iter().map(|key| (key.to_owned(), model.setting(key).overrides()));
        // What one of our keys has displaced comes back when the key goes.
        let overrides = unowned.chain(ledger.owned.clone()).collect();
        ledger.foreign = Some(Foreign { overrides, ..Foreign::default() });
        ledger
    }

    /// Where a key of ours that the applied revision lacks is in force: a stray, or what a rollout left behind when it
    /// stopped short. `applied` are the settings of the applied revision.
    pub fn stray_drift(&self, applied: &Settings, observation: &Observation) -> Vec<Drift> {
        if !self.restored && !self.unfinished {
            return Vec::new();
        }
        let model = Model::of(observation);
        let expected = Expected::of(applied, &model, observation);
        let applied = expected.keys();
        let is_up = |id| observation.node(id).is_some_and(|node| observation.is_up(node));
        let mut drift = Vec::new();
        for (key, displaced) in self.taking_stock(observation).owned {
            if applied.contains(key.as_str()) {
                continue;
            }
            let (setting, wanted) = (model.setting(&key), Wanted::Restore(displaced));
            for slot in setting.acting().filter(|slot| is_up(slot.node)) {
                let (expected, actual) = (setting.wanted(slot, &wanted), setting.running(slot));
                if expected != actual {
                    let (expected, actual) = (expected.map(str::to_owned), actual.map(str::to_owned));
                    drift.push(Drift {
                        node: slot.node,
                        key: key.clone(),
                        expected,
                        actual,
                        source: setting.layer(slot),
                    });
                }
            }
        }
        drift
    }

    fn strays<'a>(&self, model: &'a Model) -> BTreeSet<&'a str> {
        if model.nodes.iter().any(|node| node.agent) {
            return model.nodes.iter().flat_map(|node| node.written.keys()).map(String::as_str).collect();
        }
        let Some(foreign) = &self.foreign else { return BTreeSet::new() };
        let is_new = |key: &&str| {
            let now = model.setting(key).overrides().cluster;
            let known = foreign.overrides.get(*key).and_then(|placement| placement.cluster.as_ref());
            now.is_some() && now.as_ref() != known && now.as_ref() != self.pinned.get(*key)
        };
        model.overridden().into_iter().filter(is_new).collect()
    }

    fn displaced_by_stray(&self, model: &Model, key: &str) -> Placement {
        let setting = model.setting(key);
        let mut now = setting.overrides();
        let ours = setting.slots.iter().find_map(|slot| slot.written.clone()).or(now.cluster.clone());
        let is_ours = |value: &String| Some(value) == ours.as_ref();
        if !now.cluster.iter().chain(now.brokers.values()).any(is_ours) {
            return now;
        }
        if let Some(known) = self.foreign.as_ref().and_then(|foreign| foreign.overrides.get(key)) {
            return known.clone();
        }
        now.cluster.take_if(|value| is_ours(value));
        now.brokers.retain(|_, value| !is_ours(value));
        now
    }
}
