//! What kafconf holds on an MSK cluster beside its document: live values, as dynamic overrides.

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::{Release, Settings, value};

use super::Snapshot;
use crate::settings::Model;
use crate::{Ledger, Observation, Placement, words};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ours {
    /// The keys that went live, each with the overrides that it displaced.
    pub(super) live: BTreeMap<String, Placement>,
    /// Overrides that only repeat the document, because Kafka cannot do without them.
    pub(super) pinned: Settings,
    /// The keys that the applied revision has taken out of the document.
    pub(super) unset: BTreeSet<String>,
    /// The applied revision's values by main key, if the caller has given them.
    applied: Settings,
}

impl Ours {
    pub fn of(ledger: &Ledger) -> Self {
        Self {
            live: ledger.owned.clone(),
            pinned: ledger.pinned.clone(),
            unset: ledger.msk.unset.clone(),
            applied: Settings::new(),
        }
    }

    /// Takes in the applied revision's settings, which say what the live keys were set to.
    pub fn recall(&mut self, release: Release, applied: &Settings) {
        self.applied = value::resolve(release, applied);
    }

    /// The value that we gave this override, whatever has become of it.
    pub(super) fn last_set(&self, key: &str) -> Option<&String> {
        if self.live.contains_key(key) { self.applied.get(key) } else { self.pinned.get(key) }
    }

    /// The overrides that a live key of ours has displaced, if they come back because `wanted` no longer sets it.
    pub(super) fn coming_back(&self, key: &str, wanted: &Settings) -> Option<&Placement> {
        if wanted.contains_key(key) { None } else { self.live.get(key) }
    }

    /// The keys that an override of ours holds.
    pub(super) fn held(&self) -> BTreeSet<&String> {
        self.live.keys().chain(self.pinned.keys()).collect()
    }

    pub(super) fn holds(&self, key: &str) -> bool {
        self.live.contains_key(key) || self.pinned.contains_key(key)
    }

    /// The values of those overrides, as far as the brokers show them.
    pub(super) fn values(&self, observation: &Observation) -> Settings {
        overriding(self.held(), observation)
    }
}

/// The value of each of these keys that has an override on some broker.
pub(super) fn overriding<'a>(keys: impl IntoIterator<Item = &'a String>, observation: &Observation) -> Settings {
    let model = Model::of(observation);
    let value = |key: &String| {
        let setting = model.setting(key);
        Some((key.clone(), setting.slots.iter().find_map(|slot| setting.overriding(slot))?.to_owned()))
    };
    keys.into_iter().filter_map(value).collect()
}

/// Says of each of these overrides that the document does not give what MSK's console shows in its place.
pub(super) fn notes(snapshot: &Snapshot, overrides: &Settings) -> Vec<String> {
    let attached = value::resolve(snapshot.release(), &snapshot.document);
    let note = |(key, value): (&String, &String)| {
        let in_document = match attached.get(key) {
            Some(same) if same == value => return None,
            Some(other) => format!("has {}", words::value(key, Some(other))),
            None => "lacks it".to_owned(),
        };
        let value = words::value(key, Some(value));
        Some(format!(
            "{key} is {value} by an override of kafconf's. MSK's configuration {in_document} until the next update."
        ))
    };
    overrides.iter().filter_map(note).collect()
}
