//! Which nodes a restart is for.

use kafconf_validator::vocabulary;

use crate::{Blocker, BlockerCode, Node, NodeId, Observation, words};

/// A node is chosen if it meets every condition that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RestartChoice {
    pub nodes: Vec<NodeId>,
    pub role: Option<NodeRole>,
    /// Its file has changed since it started.
    pub stale: bool,
    /// The name of a command that each agent runs between stop and start.
    pub hook: Option<String>,
}

vocabulary! {
    pub enum NodeRole in "snake_case" or Unrecognized {
        Broker,
        Controller,
    }
}

impl RestartChoice {
    /// Whether the node meets the conditions on its id and role.
    pub(crate) fn includes(&self, node: &Node) -> bool {
        let has_role = match self.role {
            None => true,
            Some(NodeRole::Broker) => node.broker,
            Some(NodeRole::Controller) => node.controller,
            Some(NodeRole::Unrecognized(_)) => false,
        };
        has_role && (self.nodes.is_empty() || self.nodes.contains(&node.id))
    }

    /// Why nodes that it names by id are not to be had.
    pub(crate) fn unmet(&self, observation: &Observation) -> Vec<Blocker> {
        let mut blockers = unavailable(&self.nodes, observation);
        let named = observation.nodes.iter().filter(|node| self.nodes.contains(&node.id));
        let nodes: Vec<NodeId> = named.filter(|node| !self.includes(node)).map(|node| node.id).collect();
        if !nodes.is_empty()
            && let Some(role) = self.role
        {
            let message = format!("there is no {role} on {}. Name another node, or another role", words::nodes(&nodes));
            blockers.push(Blocker { nodes, ..Blocker::new(BlockerCode::UnsupportedChange, message) });
        }
        blockers
    }
}

/// A node that was asked for by its id must not be passed over in silence.
pub(crate) fn unavailable(asked: &[NodeId], observation: &Observation) -> Vec<Blocker> {
    let is_cordoned = |id: &NodeId| observation.cordoned.iter().any(|node| node.id == *id);
    let absent = asked.iter().copied().filter(|id| observation.node(*id).is_none());
    let (cordoned, unknown): (Vec<NodeId>, Vec<NodeId>) = absent.partition(is_cordoned);
    let mut blockers = Vec::new();
    if !cordoned.is_empty() {
        let message =
            format!("cordoned, and so left alone: {}. Run `kafconf node uncordon` first", words::nodes(&cordoned));
        blockers.push(Blocker { nodes: cordoned, ..Blocker::new(BlockerCode::NodeCordoned, message) });
    }
    if !unknown.is_empty() {
        let known: Vec<NodeId> = observation.nodes.iter().map(|node| node.id).collect();
        let message = format!("the cluster has no {}; it has {}", words::nodes(&unknown), words::nodes(&known));
        blockers.push(Blocker { nodes: unknown, ..Blocker::new(BlockerCode::NodeUnreachable, message) });
    }
    blockers
}
