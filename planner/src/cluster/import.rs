//! What a cluster runs, as the settings of a first revision.

use std::collections::BTreeMap;

use kafconf_validator::selector::{Nodes, Selector};
use kafconf_validator::{Settings, catalog};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::values::{ValueRow, row, set_keys};
use crate::settings::Model;
use crate::{Layer, Node, NodeId, Observation};

/// What a cluster runs, as the settings of a first revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Import {
    /// With selectors where the nodes differ.
    pub settings: Settings,
    /// Keys left out because the nodes disagree. That happens only on MSK, which gives all brokers one document.
    pub disagreements: Vec<ValueRow>,
    /// The nodes that the cells of `disagreements` stand for.
    pub nodes: Vec<NodeId>,
    /// Keys left out because they identify a node, are secret, or cannot be read.
    pub left_out: Vec<String>,
}

/// The settings that the nodes run, less those that identify a node, are secret or have no effect.
pub fn import(observation: &Observation) -> Import {
    let mut import = import_shared(observation);
    for row in std::mem::take(&mut import.disagreements) {
        let cells = observation.nodes.iter().zip(&row.cells);
        let values: Vec<_> = cells.filter_map(|(node, cell)| Some((node, cell.as_ref()?.value.as_ref()))).collect();
        for (nodes, value) in by_role(&values).unwrap_or_else(|| by_node(&values)) {
            import.settings.insert(format!("{}{}", Selector { cluster: None, nodes }, row.key), value.clone());
        }
    }
    import
}

/// As [`import`], but with the keys in which nodes differ set aside.
pub(crate) fn import_shared(observation: &Observation) -> Import {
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

/// A line for each role, if the roles are all that the nodes differ by.
fn by_role<'a>(values: &[(&Node, Option<&'a String>)]) -> Option<Vec<(Nodes, &'a String)>> {
    if values.iter().any(|(node, _)| node.broker && node.controller) {
        return None;
    }
    let mut lines = Vec::new();
    for (nodes, is_broker) in [(Nodes::Brokers, true), (Nodes::Controllers, false)] {
        let mut of_role = values.iter().filter(|(node, _)| node.broker == is_broker).map(|(_, value)| *value);
        let first = of_role.next()?;
        if of_role.any(|value| value != first) {
            return None;
        }
        lines.extend(first.map(|value| (nodes, value)));
    }
    Some(lines)
}

/// A bare line for the most common value, which new nodes then get too, and a line for each node that differs.
fn by_node<'a>(values: &[(&Node, Option<&'a String>)]) -> Vec<(Nodes, &'a String)> {
    let mut counts: BTreeMap<Option<&String>, usize> = BTreeMap::new();
    values.iter().for_each(|(_, value)| *counts.entry(*value).or_default() += 1);
    // No line can take a bare key away from a node that has no value.
    let common = counts.iter().max_by_key(|(value, count)| (value.is_none(), **count));
    // What one node alone has, such as the path of its key store, is nothing for a new one.
    let common = common.filter(|(_, count)| **count > 1).and_then(|(value, _)| *value);
    let others = values.iter().filter(|(_, value)| *value != common);
    let others = others.filter_map(|(node, value)| Some((Nodes::One(node.id), (*value)?)));
    common.map(|value| (Nodes::All, value)).into_iter().chain(others).collect()
}
