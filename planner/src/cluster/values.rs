//! What every node runs, key by key.

use std::collections::BTreeSet;

use kafconf_validator::{Settings, catalog};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::settings::keys::HIDDEN;
use crate::settings::{Expected, Model, Setting};
use crate::{Layer, NodeId, Observation};

/// What every node runs, key by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ValueGrid {
    pub nodes: Vec<NodeId>,
    pub rows: Vec<ValueRow>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ValueRow {
    pub key: String,
    /// The applied revision's value for nodes that no selector names, if it sets the key for them.
    pub expected: Option<String>,
    /// The nodes disagree, and the key is not one that identifies a node.
    pub differs: bool,
    /// In the order of the grid's nodes. Null for a node that is silent, or on which the key does not act.
    pub cells: Vec<Option<ValueCell>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ValueCell {
    /// Null if it has none; `[hidden]` if Kafka does not reveal it.
    pub value: Option<String>,
    pub source: Layer,
    pub drifted: bool,
    /// The applied revision's value for this node.
    #[serde(default)]
    pub expected: Option<String>,
    /// That value comes from a selector of its role or id.
    #[serde(default)]
    pub selected: bool,
}

/// Every key that any node has, with each node's value.
pub fn values(applied: &Settings, observation: &Observation) -> ValueGrid {
    let model = Model::of(observation);
    let expected = Expected::of(applied, &model, observation);
    let mut keys = set_keys(&model);
    keys.extend(model.nodes.iter().flat_map(|node| node.reported.iter().flat_map(Settings::keys)).map(String::as_str));
    keys.extend(expected.keys());
    let rows = keys.into_iter().map(|key| row(&model.setting(key), Some(&expected), observation));
    ValueGrid { nodes: observation.nodes.iter().map(|node| node.id).collect(), rows: rows.collect() }
}

/// The keys that a file or an override sets anywhere.
pub(super) fn set_keys(model: &Model) -> BTreeSet<&str> {
    let mut keys = model.overridden();
    keys.extend(model.nodes.iter().flat_map(|node| node.started.keys()).map(String::as_str));
    keys
}

pub(super) fn row(setting: &Setting, applied: Option<&Expected>, observation: &Observation) -> ValueRow {
    let cells = observation.nodes.iter().map(|node| {
        if !observation.is_up(node) {
            return None;
        }
        let slot = setting.acting().find(|slot| slot.node == node.id)?;
        let value = setting.actual(slot).or(slot.reported.as_deref());
        let expected = applied.and_then(|applied| applied.on(node.id).get(&setting.key)).cloned();
        let drifted = value != Some(HIDDEN) && expected.as_ref().is_some_and(|expected| value != Some(expected));
        let selected = applied.is_some_and(|applied| applied.is_selected(node.id, &setting.key));
        Some(ValueCell { value: value.map(str::to_owned), source: setting.layer(slot), drifted, expected, selected })
    });
    let cells: Vec<_> = cells.collect();
    let distinct: BTreeSet<_> = cells.iter().flatten().map(|cell| &cell.value).collect();
    let differs = distinct.len() > 1 && !catalog::is_identity(&setting.key);
    let expected = applied.and_then(|applied| applied.bare.get(&setting.key)).cloned();
    ValueRow { key: setting.key.clone(), expected, differs, cells }
}
