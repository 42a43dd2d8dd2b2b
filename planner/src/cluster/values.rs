//! What every node runs, key by key: as a grid, and as the settings of a first revision.

use std::collections::BTreeSet;

use kafconf_validator::{Settings, catalog, value};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::settings::keys::HIDDEN;
use crate::settings::{Model, Setting};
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
    /// The applied revision's value, if it sets the key.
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
}

/// What a cluster runs, as the settings of a first revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Import {
    pub settings: Settings,
    /// Keys left out because the nodes disagree.
    pub disagreements: Vec<ValueRow>,
    /// The nodes that the cells of `disagreements` stand for.
    pub nodes: Vec<NodeId>,
    /// Keys left out because they identify a node, are secret, or cannot be read.
    pub left_out: Vec<String>,
}

/// Every key that any node has, with each node's value.
pub fn values(applied: &Settings, observation: &Observation) -> ValueGrid {
    let model = Model::of(observation);
    let applied = value::resolve(model.release, applied);
    let mut keys = set_keys(&model);
    keys.extend(model.nodes.iter().flat_map(|node| node.reported.iter().flat_map(Settings::keys)).map(String::as_str));
    keys.extend(applied.keys().map(String::as_str).filter(|key| model.has_effect(key)));
    let rows = keys.into_iter().map(|key| row(&model.setting(key), applied.get(key), observation));
    ValueGrid { nodes: observation.nodes.iter().map(|node| node.id).collect(), rows: rows.collect() }
}

/// The settings that the nodes share, less those that identify a node, are secret or have no effect.
pub fn import(observation: &Observation) -> Import {
    let model = Model::of(observation);
    let mut import = Import { nodes: observation.nodes.iter().map(|node| node.id).collect(), ..Import::default() };
    for key in set_keys(&model) {
        let setting = model.setting(key);
        let row = row(&setting, None, observation);
        let cells = || row.cells.iter().flatten();
        if cells().all(|cell| cell.source == Layer::Default) {
            continue;
        }
        let readable = cells().all(|cell| !setting.is_opaque(cell.value.as_deref()));
        // Reassignment tools own the throttles.
        if catalog::is_identity(key) || !readable || !model.has_effect(key) || key.ends_with(".throttled.rate") {
            import.left_out.push(key.to_owned());
        } else if row.differs {
            import.disagreements.push(row);
        } else if let Some(value) = cells().find_map(|cell| cell.value.clone()) {
            import.settings.insert(key.to_owned(), value);
        }
    }
    import
}

/// The keys that a file or an override sets anywhere.
fn set_keys(model: &Model) -> BTreeSet<&str> {
    let mut keys = model.overridden();
    keys.extend(model.nodes.iter().flat_map(|node| node.started.keys()).map(String::as_str));
    keys
}

fn row(setting: &Setting, expected: Option<&String>, observation: &Observation) -> ValueRow {
    let cells = observation.nodes.iter().map(|node| {
        let slot = setting.acting().find(|slot| slot.node == node.id).filter(|_| observation.is_up(node))?;
        let value = setting.actual(slot).or(slot.reported.as_deref());
        let drifted = value != Some(HIDDEN) && expected.is_some_and(|expected| value != Some(expected));
        Some(ValueCell { value: value.map(str::to_owned), source: setting.layer(slot), drifted })
    });
    let cells: Vec<_> = cells.collect();
    let distinct: BTreeSet<_> = cells.iter().flatten().map(|cell| &cell.value).collect();
    let differs = distinct.len() > 1 && !catalog::is_identity(&setting.key);
    ValueRow { key: setting.key.clone(), expected: expected.cloned(), differs, cells }
}
