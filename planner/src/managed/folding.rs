//! Folds live values into the document. An update writes them there, and then our overrides go.
//!
//! With `log.retention.ms` at 7 days in the document and 30 days live, the update's document has 30 days, and the
//! override is deleted once every broker has started with that. Deleted any sooner, it would cost 23 days of records.

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::{Settings, value};
use serde::{Deserialize, Serialize};

use super::ours::overriding;
use super::{Inputs, brokers};
use crate::settings::{Model, Setting, keys};
use crate::{
    Alteration, Blocker, BlockerCode, Change, Layer, Ledger, Method, Observation, Placement, Plan, Step, StepKind,
    Values, words,
};

/// The stored state of that step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Folding {
    /// For each key that an override of ours holds.
    pub aims: BTreeMap<String, Aim>,
    /// The overrides' values from before the step, once it has begun.
    pub before: Option<Settings>,
    /// The overrides that had to stay, once it is done.
    pub pinned: Option<Settings>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Aim {
    /// What the brokers are to run, unless that is a default which we do not know.
    pub value: Option<String>,
    pub is_in_document: bool,
    /// Somebody's overrides that come back, as the revision no longer sets the key.
    pub theirs: Placement,
}

/// Adds the step that takes our overrides away after the last update, or the blockers that they are.
pub(super) fn schedule(inputs: &Inputs, wanted: &Settings, document: &Settings, plan: &mut Plan) -> Folding {
    let Inputs { snapshot, observation, .. } = *inputs;
    for change in plan.changes.iter().filter(|change| change.source == Layer::ClusterOverride && !change.keeps_value())
    {
        let (key, from, to) = (&change.key, change.from.as_deref(), change.to.as_deref());
        if observation.is_none() {
            let message = format!(
                "an override of kafconf's holds {key}, and MSK's API cannot change it. Give the cluster a bootstrap address"
            );
            plan.blockers.push(Blocker::new(BlockerCode::UnsupportedChange, message));
        } else if keys::is_thread_count(key) && from.is_some() && !keys::are_near(from, to) {
            let message = format!(
                "{key} has an override, and a broker that starts with under half or over double of that drops every \
                 override. Change it in smaller steps, or first apply its present value with `--live off`"
            );
            plan.blockers.push(Blocker::new(BlockerCode::OverridesDropped, message));
        }
    }

    let held = snapshot.ours.held();
    if observation.is_none() || held.is_empty() {
        return Folding::default();
    }
    let Some(last_update) = plan.steps.iter().rposition(|step| step.kind == StepKind::Update) else {
        return Folding::default();
    };
    let Step { phase, nodes, .. } = plan.steps[last_update].clone();
    let summary = format!("take away kafconf's overrides of {}", words::list(&held));
    let step = Step::new(StepKind::Alter, phase, nodes, summary, "they would hide MSK's configuration");
    plan.steps.insert(last_update + 1, step);

    let release = snapshot.release();
    let (wanted, document) = (value::resolve(release, wanted), value::resolve(release, document));
    let defaults = brokers::defaults(snapshot, observation);
    let aim = |key: &String| Aim {
        value: document.get(key).or(defaults.get(key)).cloned(),
        is_in_document: document.contains_key(key),
        theirs: snapshot.ours.coming_back(key, &wanted).cloned().unwrap_or_default(),
    };
    Folding { aims: held.into_iter().map(|key| (key.clone(), aim(key))).collect(), ..Folding::default() }
}

impl Aim {
    /// The override that has to stay, or the brokers would not run the value.
    fn pin(&self, setting: &Setting) -> Option<String> {
        let lacks_value = |slot| self.is_in_document && setting.start(slot) != self.value.as_deref();
        let needs_pin = setting.cluster_only || setting.slots.iter().any(|slot| slot.fragile || lacks_value(slot));
        if needs_pin && self.theirs.cluster.is_none() { self.value.clone() } else { None }
    }
}

impl Folding {
    pub fn is_owed(&self) -> bool {
        !self.aims.is_empty() && self.pinned.is_none()
    }

    /// Takes note of the overrides, unless it has already.
    pub fn begin(&mut self, observation: &Observation) {
        self.before.get_or_insert_with(|| overriding(self.aims.keys(), observation));
    }

    /// The next request, if one is left: the cluster's overrides first, then each broker's own.
    pub fn next(&self, observation: &Observation) -> Option<Alteration> {
        let model = Model::of(observation);
        let mut by_node = BTreeMap::<_, Values>::new();
        for (key, aim) in &self.aims {
            let setting = model.setting(key);
            let cluster = aim.theirs.cluster.clone().or(aim.pin(&setting));
            if setting.cluster != cluster {
                by_node.entry(None).or_default().insert(key.clone(), cluster);
            }
            for slot in &setting.slots {
                let own = aim.theirs.brokers.get(&slot.node);
                if slot.own.as_ref() != own {
                    by_node.entry(Some(slot.node)).or_default().insert(key.clone(), own.cloned());
                }
            }
        }
        by_node.pop_first().map(|(node, set)| Alteration { node, set })
    }

    /// A change for each value that some broker runs in place of its aim. An aborted rollout leaves its canary with one.
    pub fn changes(&self, observation: &Observation) -> Vec<Change> {
        let model = Model::of(observation);
        let mut changes = Vec::new();
        for (key, aim) in &self.aims {
            let setting = model.setting(key);
            let to = aim.theirs.cluster.as_deref().or(aim.value.as_deref());
            let inheriting = setting.slots.iter().filter(|slot| !aim.theirs.brokers.contains_key(&slot.node));
            let running: BTreeSet<&str> = inheriting.filter_map(|slot| setting.actual(slot)).collect();
            for from in running.into_iter().filter(|from| Some(*from) != to) {
                let (from, to) = (Some(from.to_owned()), to.map(str::to_owned));
                changes.push(Change::new(key, from, to, Layer::ClusterOverride, Method::Live));
            }
        }
        changes
    }

    /// The keys whose value some broker does not run yet. MSK's defaults are whatever the brokers show.
    pub fn unconfirmed(&self, observation: &Observation) -> BTreeSet<String> {
        let keys = self.changes(observation).into_iter().map(|change| change.key);
        keys.filter(|key| self.aims[key].is_in_document).collect()
    }

    pub fn finish(&mut self, observation: &Observation) {
        let model = Model::of(observation);
        let pins = self.aims.iter().filter_map(|(key, aim)| Some((key.clone(), aim.pin(&model.setting(key))?)));
        self.pinned = Some(pins.collect());
    }

    /// Aims at these values from before, which the document of the way back gives.
    pub fn turn_round(&mut self, values: &Settings) {
        let aim = |value: &String| Aim { value: Some(value.clone()), is_in_document: true, ..Aim::default() };
        self.aims = values.iter().map(|(key, value)| (key.clone(), aim(value))).collect();
        self.pinned = None;
    }

    /// Takes the overrides that have gone out of the ledger.
    pub fn settle(&self, ledger: &mut Ledger) {
        let Some(pinned) = &self.pinned else { return };
        ledger.owned.retain(|key, _| !self.aims.contains_key(key));
        ledger.pinned.retain(|key, _| !self.aims.contains_key(key));
        ledger.pinned.extend(pinned.clone());
    }
}
