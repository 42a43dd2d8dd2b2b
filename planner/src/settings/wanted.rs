//! What a rollout aims for, key by key, and what it would go back to.

use std::collections::BTreeSet;

use kafconf_validator::Settings;

use crate::settings::keys::HIDDEN;
use crate::settings::{Model, Setting, Slot, Wanted, WantedByKey, keys};
use crate::{Ledger, NodeId, Placement};

/// The revision's values, and for each key of ours that it no longer sets, what that key displaced.
pub fn of_revision(settings: &Settings, ledger: &Ledger, model: &Model) -> WantedByKey {
    // An agent may hold keys that the ledger lacks, after a restore. They are ours all the same.
    let written: BTreeSet<&String> = model.nodes.iter().flat_map(|node| node.written.keys()).collect();
    let strays = written.into_iter().map(|key| (key.clone(), Wanted::Restore(model.setting(key).overrides())));
    let dropped = ledger.owned.iter().map(|(key, displaced)| (key.clone(), Wanted::Restore(displaced.clone())));
    let set = settings.iter().filter(|(key, _)| model.has_effect(key));
    let mut goal: WantedByKey = strays.collect();
    goal.extend(dropped);
    goal.extend(set.map(|(key, value)| (key.clone(), Wanted::Value(value.clone()))));
    goal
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
        let peer = setting.slots.iter().find(is_model).filter(|_| unwell.contains(&slot.node));
        // A thread count is bound to the node's own overrides, so no peer can speak for it.
        let model = peer.filter(|_| !keys::is_thread_count(&setting.key)).unwrap_or(slot);
        Some((slot.node, running_file(model)?))
    });
    Placement { files: files.collect(), ..setting.overrides() }
}
