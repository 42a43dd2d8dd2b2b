//! What a rollout aims for, key by key, and what it would go back to.

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::catalog;

use crate::settings::keys::HIDDEN;
use crate::settings::{Expected, Model, Setting, Slot, Wanted, WantedByKey, keys};
use crate::{Ledger, NodeId, Observation, Placement};

/// The revision's values, and for each key of ours that it no longer sets, what that key displaced.
pub fn of_revision(expected: &Expected, ledger: &Ledger, model: &Model, observation: &Observation) -> WantedByKey {
    // An agent may hold keys that the ledger lacks, after a restore. They are ours all the same.
    let written: BTreeSet<&String> = model.nodes.iter().flat_map(|node| node.written.keys()).collect();
    let strays = written.into_iter().map(|key| (key.clone(), Wanted::Restore(model.setting(key).overrides())));
    let dropped = ledger.owned.iter().map(|(key, displaced)| (key.clone(), Wanted::Restore(displaced.clone())));
    let mut goal: WantedByKey = strays.collect();
    goal.extend(dropped);
    for key in expected.keys() {
        let readers: Vec<NodeId> = observation
            .nodes
            .iter()
            .filter(|it| it.broker || catalog::acts_on_controller(key))
            .map(|it| it.id)
            .collect();
        let values: BTreeMap<NodeId, String> =
            readers.iter().filter_map(|id| Some((*id, expected.on(*id).get(key)?.clone()))).collect();
        let Some(first) = values.values().next().or(expected.bare.get(key)) else { continue };
        let is_same_on_all = values.len() == readers.len() && values.values().all(|value| value == first);
        // One value for all is an override of the cluster, which also reaches cordoned nodes and those yet to come.
        let suits_any_node =
            !expected.names_a_node(key) || (expected.bare.get(key) == Some(first) && observation.cordoned.is_empty());
        let want = if is_same_on_all && suits_any_node {
            Wanted::Value(first.clone())
        } else {
            per_node(&model.setting(key), values, ledger)
        };
        goal.insert(key.to_owned(), want);
    }
    goal
}

/// `values` for some nodes. The others keep what they have without us.
fn per_node(setting: &Setting, mut values: BTreeMap<NodeId, String>, ledger: &Ledger) -> Wanted {
    let mut rest = ledger.owned.get(&setting.key).cloned().unwrap_or_else(|| setting.overrides());
    rest.cluster.take_if(|value| ledger.pinned.get(&setting.key) == Some(value));
    rest.brokers.retain(|node, _| !values.contains_key(node));
    let Some(theirs) = rest.cluster.clone() else { return Wanted::PerNode { values, rest } };

    // Somebody's cluster-level override would hide a controller's file, and binds each broker's thread count.
    let is_in_the_way = |slot: &Slot| match values.get(&slot.node) {
        None => false,
        Some(value) if !slot.broker => *value != theirs,
        Some(value) => keys::is_thread_count(&setting.key) && !keys::are_near(Some(value), Some(&theirs)),
    };
    if setting.acting().any(is_in_the_way) || setting.acting().all(|slot| values.contains_key(&slot.node)) {
        for slot in setting.acting() {
            values.entry(slot.node).or_insert_with(|| rest.brokers.get(&slot.node).unwrap_or(&theirs).clone());
        }
        rest = Placement::default();
    }
    Wanted::PerNode { values, rest }
}

/// The placement that gives every node what it runs now. An `unwell` node's own file may be what ails it, so a
/// healthy peer's stands in.
pub fn snapshot(setting: &Setting, unwell: &BTreeSet<NodeId>) -> Placement {
    let running_file = |slot: &Slot| match setting.start(slot) {
        start if start == setting.file(slot) || setting.overriding(slot).is_some() => slot.written.clone(),
        start if start == slot.base.as_deref().or(setting.default.as_deref()) => None,
        start => start.filter(|start| *start != HIDDEN).map(str::to_owned),
    };
    let files = setting.slots.iter().filter(|slot| slot.agent).filter_map(|slot| {
        let is_model = |peer: &&Slot| peer.agent && peer.broker == slot.broker && !unwell.contains(&peer.node);
        // A thread count is bound to the node's own overrides, so no peer can speak for it.
        let goes_by_peer = unwell.contains(&slot.node) && !keys::is_thread_count(&setting.key);
        let model = if goes_by_peer { setting.slots.iter().find(is_model).unwrap_or(slot) } else { slot };
        Some((slot.node, running_file(model)?))
    });
    Placement { files: files.collect(), ..setting.overrides() }
}
