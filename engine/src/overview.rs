//! Clusters as people and monitors see them: what is stored, together with how they are doing.

use kafconf_planner::{ClusterStatus, NodeId, RolloutState};

/// What is known of a cluster without asking it.
#[derive(Clone, Debug)]
pub struct ClusterHealth {
    pub name: String,
    pub latest_rollout: Option<RolloutState>,
    /// Whether each node's agent has been heard from lately.
    pub agents: Vec<(NodeId, bool)>,
    /// From this replica's last look, if it has had one.
    pub status: Option<ClusterStatus>,
}
