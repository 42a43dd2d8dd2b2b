//! What a plan has to say about a revision's selectors, and about the lack of them.

use std::collections::BTreeMap;

use kafconf_validator::selector::{self, PerNode};
use kafconf_validator::{Settings, catalog};

use crate::settings::{Expected, Model, Wanted, WantedByKey};
use crate::{Blocker, BlockerCode, Node, NodeId, Observation, Warning, WarningCode, words};

/// Selectors that match no node, or only nodes that do not read the key.
pub fn unmatched(
    revision: &Settings,
    expected: &Expected,
    goal: &WantedByKey,
    observation: &Observation,
) -> Vec<Warning> {
    let members: Vec<_> = observation.nodes.iter().chain(&observation.cordoned).map(Node::member).collect();
    let ids: Vec<NodeId> = members.iter().map(|member| member.id).collect();
    let mut messages = Vec::new();
    for selector in PerNode::new(&selector::for_cluster(revision, &observation.name)).unmatched(&members) {
        messages
            .push(format!("`{selector}` matches no node, so its lines do nothing. There are {}", words::nodes(&ids)));
    }
    for key in expected.keys().into_iter().filter(|key| !goal.get(*key).is_some_and(Wanted::is_set)) {
        messages.push(format!("{key} is set only for controllers, which do not read it"));
    }
    messages.into_iter().map(|message| Warning { code: WarningCode::UnmatchedSelector, message }).collect()
}

/// Keys that give one value to nodes which run different ones, perhaps for a reason.
pub fn flattened(goal: &WantedByKey, model: &Model) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (key, want) in goal {
        let Wanted::Value(value) = want else { continue };
        let setting = model.setting(key);
        let mut by_value: BTreeMap<Option<&str>, Vec<NodeId>> = BTreeMap::new();
        for slot in setting.acting() {
            by_value.entry(setting.running(slot)).or_default().push(slot.node);
        }
        if by_value.len() < 2 {
            continue;
        }
        let others = by_value.iter().filter(|(running, _)| **running != Some(value));
        let Some((_, odd)) = others.min_by_key(|(_, nodes)| nodes.len()) else { continue };
        let today = by_value
            .iter()
            .map(|(running, nodes)| format!("{} on {}", words::value(key, *running), words::nodes(nodes)));
        let message = format!(
            "{key} is {} today, and the revision gives {} to all. To keep a node apart, add a line such as \
             `%node-{}.{key}=...`",
            words::list(today),
            words::value(key, Some(value)),
            odd[0]
        );
        warnings.push(Warning { code: WarningCode::FlattensNodes, message });
    }
    warnings
}

/// A controller takes a value of its own only through its file, and so only from an agent.
pub fn undeliverable(
    expected: &Expected,
    goal: &WantedByKey,
    model: &Model,
    observation: &Observation,
) -> Vec<Blocker> {
    let unread = observation.nodes.iter().filter(|node| !node.broker && model.node(node.id).is_none());
    let mut blockers = Vec::new();
    for (key, want) in goal.iter().filter(|(key, _)| catalog::acts_on_controller(key)) {
        let selected = unread.clone().map(|node| node.id).filter(|id| expected.is_selected(*id, key));
        let nodes: Vec<NodeId> = selected.collect();
        if matches!(want, Wanted::PerNode { .. }) && !nodes.is_empty() {
            let message = format!(
                "{key} cannot change on {}: no agent runs there, and a controller takes no override of its own",
                words::nodes(&nodes)
            );
            blockers.push(Blocker { nodes, ..Blocker::new(BlockerCode::UnsupportedChange, message) });
        }
    }
    blockers
}
