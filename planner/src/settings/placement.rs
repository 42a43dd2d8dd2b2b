//! The places in which a key can be set.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::NodeId;

/// Where a node's value comes from, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    BrokerOverride,
    ClusterOverride,
    File,
    Default,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::BrokerOverride => "broker override",
            Self::ClusterOverride => "cluster override",
            Self::File => "file",
            Self::Default => "default",
        }
    }
}

/// Where one key is set, apart from the operator's base files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Placement {
    pub files: BTreeMap<NodeId, String>,
    pub cluster: Option<String>,
    pub brokers: BTreeMap<NodeId, String>,
}

impl Placement {
    pub(crate) fn overriding(&self, node: NodeId) -> Option<&str> {
        self.brokers.get(&node).or(self.cluster.as_ref()).map(String::as_str)
    }
}

/// What a rollout wants of one key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    /// Every node runs this value.
    Value(String),
    /// The key is set where, and as, it once was.
    Restore(Placement),
}

/// What a rollout wants of each key, by main key.
pub type WantedByKey = BTreeMap<String, Wanted>;
