//! What a revision gives each node of one cluster, once its selectors have had their say.

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::selector::{self, Member, Nodes, PerNode};
use kafconf_validator::{Settings, value};

use super::Model;
use crate::{Node, NodeId, Observation};

/// Its keys are main keys that have an effect here, and its values are canonical.
pub struct Expected {
    /// What a node gets that no selector names.
    pub bare: Settings,
    /// Only the nodes that get something else.
    selected: BTreeMap<NodeId, Settings>,
    /// The keys that a line gives to one node by its id.
    by_id: BTreeSet<String>,
}

impl Expected {
    pub fn of(revision: &Settings, model: &Model, observation: &Observation) -> Self {
        let revision = selector::for_cluster(revision, &observation.name);
        let per_node = PerNode::new(&revision);
        let by_id = revision.keys().filter(|key| matches!(selector::split(key).0.nodes, Nodes::One(_)));
        let by_id = by_id.map(|key| selector::main_key(key).to_owned()).collect();
        let resolved = |member| {
            let mut settings = value::resolve(model.release, &per_node.of(member));
            settings.retain(|key, _| model.has_effect(key));
            settings
        };
        let bare = resolved(Member { id: -1, broker: false, controller: false });
        let each = observation.nodes.iter().map(|node| (node.id, resolved(node.member())));
        Self { selected: each.filter(|(_, settings)| *settings != bare).collect(), bare, by_id }
    }

    pub fn on(&self, node: NodeId) -> &Settings {
        self.selected.get(&node).unwrap_or(&self.bare)
    }

    /// The keys that any node gets.
    pub fn keys(&self) -> BTreeSet<&str> {
        self.selected.values().chain([&self.bare]).flat_map(Settings::keys).map(String::as_str).collect()
    }

    /// Whether a line gives the key to one node by its id, be that node here or not.
    pub fn names_a_node(&self, key: &str) -> bool {
        self.by_id.contains(key)
    }

    /// Whether a selector gives the node another value than a bare key does.
    pub fn is_selected(&self, node: NodeId, key: &str) -> bool {
        self.on(node).get(key) != self.bare.get(key)
    }
}

impl Node {
    /// The node as a selector sees it.
    pub fn member(&self) -> Member {
        Member { id: self.id, broker: self.broker, controller: self.controller }
    }
}
