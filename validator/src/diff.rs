//! What differs between two documents, as Kafka would see it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Effect, Release, Settings, selector, value};

/// One setting that differs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// The setting's main key: `log.retention.ms` also stands for the keys in minutes and hours. It keeps its
    /// selector.
    pub key: String,
    /// The old value in that key's unit; null if it was not set.
    pub from: Option<String>,
    /// The new value; null if it is no longer set.
    pub to: Option<String>,
    /// The old value in words, such as "7 days".
    pub from_human: Option<String>,
    /// The new value in words.
    pub to_human: Option<String>,
    pub method: Effect,
}

/// The settings that differ, by key. Order, spacing and units make no difference, and secrets are hidden.
pub fn diff(from: &Settings, to: &Settings, release: Release) -> Vec<Difference> {
    let (from, to) = (selector::resolve(release, from), selector::resolve(release, to));
    let changed: BTreeSet<&String> =
        from.keys().chain(to.keys()).filter(|key| from.get(*key) != to.get(*key)).collect();
    let difference = |key: &String| {
        let bare = selector::split(key).1;
        let shown = |side: &Settings| {
            side.get(key).map(|value| {
                if crate::rules::holds_secret(key, value) { crate::rules::HIDDEN } else { value }.to_owned()
            })
        };
        let human = |side: &Settings| value::human(bare, side.get(key)?);
        Difference {
            key: key.clone(),
            from: shown(&from),
            to: shown(&to),
            from_human: human(&from),
            to_human: human(&to),
            method: Effect::of(release, bare, to.get(key).map(String::as_str)),
        }
    };
    changed.into_iter().map(difference).collect()
}
