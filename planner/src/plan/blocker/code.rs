//! The blockers, by their codes.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::NodeId;

/// A reason why a plan cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Blocker {
    pub code: BlockerCode,
    /// The cause and the way out.
    pub message: String,
    #[serde(default)]
    pub nodes: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BlockerCode {
    /// The cluster cannot make the change.
    UnsupportedChange,
    /// The change would shut kafconf out of the cluster.
    Lockout,
    /// Neither Kafka nor an agent answers on a node.
    NodeUnreachable,
    /// An ACL hides partitions.
    HiddenPartitions,
    /// A call that the plan depends on failed or was refused.
    CannotObserve,
    /// A restart would make a node drop its overrides, or has done so.
    OverridesDropped,
    /// MSK does not take an update in the cluster's present state.
    ClusterBusy,
}

impl Blocker {
    pub fn new(code: BlockerCode, message: String) -> Self {
        Self { code, message, nodes: Vec::new() }
    }
}

impl BlockerCode {
    pub const ALL: [Self; 7] = [
        Self::UnsupportedChange,
        Self::Lockout,
        Self::NodeUnreachable,
        Self::HiddenPartitions,
        Self::CannotObserve,
        Self::OverridesDropped,
        Self::ClusterBusy,
    ];

    /// Its stable name.
    pub fn code(self) -> &'static str {
        match self {
            Self::UnsupportedChange => "unsupported-change",
            Self::Lockout => "lockout",
            Self::NodeUnreachable => "node-unreachable",
            Self::HiddenPartitions => "hidden-partitions",
            Self::CannotObserve => "cannot-observe",
            Self::OverridesDropped => "overrides-dropped",
            Self::ClusterBusy => "cluster-busy",
        }
    }

    /// The cause, and the way out.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::UnsupportedChange => {
                "kafconf has no safe way to make a change on this cluster: it takes a restart and no agent runs \
                 there, or Kafka would refuse it. Run `kafconf agent` on each node, or leave the key out."
            }
            Self::Lockout => {
                "The change would shut kafconf out, so that it could not be undone: a connection limit, its SASL \
                 mechanism, client certificates or ACLs. Give kafconf a way in that outlasts the change first."
            }
            Self::NodeUnreachable => {
                "Neither Kafka nor an agent answers on a node, so nobody knows what it runs or holds. Bring back the \
                 node, or its agent, which lets a rollout repair it."
            }
            Self::HiddenPartitions => {
                "The brokers hold partitions that kafconf may not describe, so an unsafe stop could look safe. Grant \
                 its principal `Describe` and `DescribeConfigs` on every topic."
            }
            Self::CannotObserve => {
                "A call that the plan depends on failed or was refused, and what is unknown counts as unsafe. Mend \
                 what the message names; a refusal usually means a missing ACL."
            }
            Self::OverridesDropped => {
                "A node that starts with a thread count's override more than double or under half of its file's value \
                 ignores every override, retention included. Set that key in the revision, so that the files get it."
            }
            Self::ClusterBusy => {
                "MSK updates only a cluster that is `ACTIVE`. Wait until its present operation has ended."
            }
        }
    }
}

impl fmt::Display for BlockerCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}
