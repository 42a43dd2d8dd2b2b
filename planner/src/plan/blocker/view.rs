//! What keeps a cluster from being seen whole.

use crate::{Blocker, BlockerCode, NodeId, Observation, words};

/// What keeps the cluster from being seen whole. While nodes are `repairing`, calls are expected to fail.
pub fn of_view(observation: &Observation, repairing: bool) -> Vec<Blocker> {
    let mut blockers = Vec::new();
    for node in observation.nodes.iter().filter(|node| !observation.is_up(node) && !node.agent_answers) {
        let why = node.silence.as_ref().map(|silence| format!(" ({silence})")).unwrap_or_default();
        let message = format!(
            "nothing answers on node {}{why}. Bring it or its agent back; if it is away on purpose, `kafconf node cordon` it, and if for good, `kafconf node retire` it",
            node.id
        );
        blockers.push(Blocker { nodes: vec![node.id], ..Blocker::new(BlockerCode::NodeUnreachable, message) });
    }
    let unheard = observation.nodes.iter().filter(|node| node.awaits_agent && observation.is_up(node));
    let nodes: Vec<NodeId> = unheard.map(|node| node.id).collect();
    if !nodes.is_empty() {
        let message = format!(
            "no agent has called from {} since the restore, so the files there are unknown. Wait ten seconds, or point \
             the agents at this service; if one is gone for good, revoke its token",
            words::nodes(&nodes)
        );
        blockers.push(Blocker { nodes, ..Blocker::new(BlockerCode::NodeUnreachable, message) });
    }
    for gap in observation.gaps.iter().filter(|gap| gap.denied || !repairing) {
        blockers.push(Blocker::new(BlockerCode::CannotObserve, gap.message.clone()));
    }
    if blockers.is_empty() && !repairing && !observation.any_broker_answers() {
        let why = observation.brokers().find_map(|node| node.silence.as_deref()).unwrap_or("none is known");
        let message = format!(
            "no broker answers ({why}). Wait if they are starting; otherwise check the addresses and credentials"
        );
        blockers.push(Blocker::new(BlockerCode::CannotObserve, message));
    }
    if !observation.hidden.is_empty() {
        let (cause, rights) = if observation.access.is_iam() {
            ("its IAM policy", "`kafka-cluster:DescribeTopic` and `kafka-cluster:DescribeTopicDynamicConfiguration`")
        } else {
            ("an ACL", "Describe and DescribeConfigs")
        };
        let message = format!(
            "{cause} hides {} from kafconf, which cannot tell what a change does to them. Allow {rights} on every topic",
            words::list(&observation.hidden)
        );
        blockers.push(Blocker::new(BlockerCode::HiddenPartitions, message));
    }
    blockers
}
