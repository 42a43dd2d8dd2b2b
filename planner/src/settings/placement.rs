//! The places in which a key can be set.

use std::collections::BTreeMap;

use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};

use crate::NodeId;

vocabulary! {
    /// Where a node's value comes from, strongest first.
    pub enum Layer in "snake_case" or Unrecognized {
        BrokerOverride,
        ClusterOverride,
        File,
        Default,
    }
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::BrokerOverride => "broker override",
            Self::ClusterOverride => "cluster override",
            _ => self.as_str(),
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
    /// These nodes run these values, and the others what they would without us.
    PerNode { values: BTreeMap<NodeId, String>, rest: Placement },
}

impl Wanted {
    /// Whether the revision sets the key.
    pub(crate) fn is_set(&self) -> bool {
        !matches!(self, Self::Restore(_))
    }

    /// The revision's value for a node, if it has one.
    pub(crate) fn value_for(&self, node: NodeId) -> Option<&String> {
        match self {
            Self::Value(value) => Some(value),
            Self::Restore(_) => None,
            Self::PerNode { values, .. } => values.get(&node),
        }
    }
}

/// What a rollout wants of each key, by main key.
pub type WantedByKey = BTreeMap<String, Wanted>;
