//! What a cluster looks like to a person: its health, its values, and its drift.

use jiff::Timestamp;
use kafconf_validator::{Mode, Settings};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Layer, NodeId, Process};

/// A cluster's nodes and health, from one look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClusterStatus {
    /// Kafka's own id.
    pub cluster_id: Option<String>,
    /// The oldest release that a node runs.
    pub kafka_version: Option<String>,
    pub mode: Option<Mode>,
    /// Every node runs the applied revision, and no rollout is under way or was left unfinished.
    pub converged: bool,
    pub nodes: Vec<NodeStatus>,
    pub quorum: Option<QuorumStatus>,
    /// Null when they could not be seen.
    pub partitions: Option<PartitionStatus>,
    /// How many values differ from the applied revision.
    pub drifted: u32,
    /// What could not be seen, and why.
    pub problems: Vec<String>,
    pub checked_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NodeStatus {
    pub id: NodeId,
    /// It answers, is in every ISR that it belongs to, and is caught up in the quorum if it votes.
    pub ready: bool,
    /// Why it is not ready.
    pub reason: Option<String>,
    /// `broker`, `controller` or both.
    pub roles: Vec<String>,
    pub active_controller: bool,
    pub address: Option<String>,
    pub rack: Option<String>,
    pub kafka_version: Option<String>,
    /// What its agent says. Null without one that answers.
    pub process: Option<Process>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct QuorumStatus {
    pub leader: NodeId,
    pub voters: u32,
    pub caught_up: u32,
    /// How many more voters can fail before the majority is lost.
    pub tolerates: u32,
}

/// The partitions, and those in trouble as `topic-3`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PartitionStatus {
    pub total: u32,
    pub offline: Vec<String>,
    pub under_replicated: Vec<String>,
    pub under_min_isr: Vec<String>,
    pub not_preferred: Vec<String>,
}

/// Where a cluster differs from its applied revision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DriftReport {
    pub drift: Vec<Drift>,
    pub unverified: Vec<Unverified>,
    pub checked_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub node: NodeId,
    pub key: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The layer at fault.
    pub source: Layer,
}

/// A value that could not be read back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Unverified {
    pub node: NodeId,
    pub key: String,
    pub reason: String,
}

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

/// How long a topic's records live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RecordLife {
    pub topic: String,
    /// Null if time deletes nothing. A size limit can end a record's life sooner.
    pub shortest_ms: Option<i64>,
    /// Retention plus the time that a segment takes to roll.
    pub longest_ms: Option<i64>,
    /// The size limit per partition.
    pub retention_bytes: Option<i64>,
    /// The topic sets its own retention time.
    pub own: bool,
    /// All of that in words.
    pub summary: String,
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
