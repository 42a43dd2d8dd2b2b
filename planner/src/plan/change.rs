//! One setting that a plan changes.

use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::risk;
use crate::{Layer, NodeId, words};

/// One setting that changes, with its synonyms merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// The strongest synonym: `log.retention.ms` for a change of `log.retention.hours`.
    pub key: String,
    /// Today's value on the first node that differs.
    pub from: Option<String>,
    pub to: Option<String>,
    /// `from` in human units, where it has any.
    pub from_human: Option<String>,
    pub to_human: Option<String>,
    /// The layer that `from` comes from.
    pub source: Layer,
    pub nodes: Vec<NodeId>,
    pub method: Method,
    /// What it does cannot be undone, so it lands last.
    pub irreversible: bool,
    /// The revision no longer sets the key, so the value from before kafconf comes back.
    pub restored: bool,
    /// Per-broker overrides of the key that go.
    pub removes: Vec<Override>,
    /// Topics whose own setting hides the change.
    pub hidden_by: Vec<String>,
    pub notes: Vec<String>,
    /// Each pair of values with its nodes, where there is more than one. `from` and `to` are the first's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
}

/// A change as some of its nodes see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Variant {
    pub nodes: Vec<NodeId>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub source: Layer,
}

impl Variant {
    pub(crate) fn of(change: &Change) -> Self {
        Self { nodes: change.nodes.clone(), from: change.from.clone(), to: change.to.clone(), source: change.source }
    }

    /// The note that stands for it, for those who read only `from` and `to`.
    pub fn in_words(&self, key: &str) -> String {
        let value = |value: &Option<String>| words::value(key, value.as_deref());
        format!("on {}: {} to {}", words::nodes(&self.nodes), value(&self.from), value(&self.to))
    }
}

vocabulary! {
    /// How a change reaches the nodes.
    pub enum Method as ChangeMethod in "snake_case" or Unrecognized {
        Live,
        Restart,
        /// MSK decides.
        Managed,
        /// The key has no effect on this cluster.
        None,
        /// This cluster cannot take the change, which is a blocker.
        Unsupported,
    }
}

/// A dynamic setting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Override {
    /// Null at the cluster level.
    pub node: Option<NodeId>,
    pub key: String,
    /// Null where Kafka does not reveal it.
    pub value: Option<String>,
}

impl Change {
    /// A reversible change with nothing more to say of it.
    pub fn new(key: &str, from: Option<String>, to: Option<String>, source: Layer, method: Method) -> Self {
        let human = |value: &Option<String>| kafconf_validator::value::human(key, value.as_deref()?);
        Self {
            key: key.to_owned(),
            from_human: human(&from),
            to_human: human(&to),
            from,
            to,
            source,
            nodes: Vec::new(),
            method,
            irreversible: false,
            restored: false,
            removes: Vec::new(),
            hidden_by: Vec::new(),
            notes: Vec::new(),
            variants: Vec::new(),
        }
    }

    /// The change once for each pair of values. What is said of the whole goes with the last.
    pub fn each_variant(&self) -> Vec<Self> {
        let mut each: Vec<Self> = Vec::new();
        for Variant { nodes, from, to, source } in self.variants.iter().cloned() {
            let plain = Self::new(&self.key, from, to, source, self.method);
            let irreversible = self.irreversible && risk::is_irreversible(&plain);
            each.push(Self { nodes, irreversible, restored: self.restored, ..plain });
        }
        let Some(last) = each.last_mut() else { return vec![self.clone()] };
        let stand_ins: Vec<String> = self.variants.iter().map(|variant| variant.in_words(&self.key)).collect();
        last.notes = self.notes.iter().filter(|note| !stand_ins.contains(note)).cloned().collect();
        (last.removes, last.hidden_by) = (self.removes.clone(), self.hidden_by.clone());
        each
    }

    /// Whether it waits for [`crate::Phase::Commit`], as it cannot be undone or leaves less room for failure.
    pub(crate) fn goes_last(&self) -> bool {
        self.irreversible || risk::raises_min_isr(self)
    }

    /// Whether only the files or overrides that hold the value change. A secret may differ, though it reads the same.
    pub fn keeps_value(&self) -> bool {
        self.from == self.to && self.to.as_deref() != Some(kafconf_validator::HIDDEN) && self.variants.is_empty()
    }
}

impl Method {
    /// What people call it.
    pub fn name(self) -> &'static str {
        if self == Self::None { "no effect" } else { self.as_str() }
    }
}
