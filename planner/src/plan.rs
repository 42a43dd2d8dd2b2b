//! What applying a revision would do to a cluster.

use kafconf_validator::{Finding, KafkaVersion, Platform, Settings};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::{Blocker, NodeId, Risk, RiskCode, Step};

/// A stored revision, by name and number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RevisionRef {
    pub configuration: String,
    pub revision: u64,
}

/// The document that a plan aims for.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// Empty for the state before kafconf.
    pub text: Vec<u8>,
    pub platform: Platform,
    pub kafka_version: KafkaVersion,
}

/// What applying a revision would do to a cluster as it is now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// A hash of the target text, the changes and the risk codes.
    pub plan_id: String,
    /// No finding is an error. A plan that is not valid has no changes.
    pub valid: bool,
    /// The checks again, with the cluster's real version, broker count and values.
    pub findings: Vec<Finding>,
    pub changes: Vec<Change>,
    pub steps: Vec<Step>,
    pub risks: Vec<Risk>,
    pub blockers: Vec<Blocker>,
    /// Whether there is anything to apply; with a `source`, whether that source still has to apply this text.
    pub pending: bool,
    /// Someone else has applied since this `source` last did.
    pub superseded: bool,
    /// The stored revision that the plan is for. Absent for unsaved text, and for the state before kafconf.
    #[serde(default)]
    pub target: Option<RevisionRef>,
    /// Overrides of keys that the revision does not set. They are left alone.
    #[serde(default)]
    pub unmanaged: Vec<Override>,
    /// What the plan could not see, and whatever else is worth knowing about the whole.
    #[serde(default)]
    pub notes: Vec<String>,
}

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
}

/// How a change reaches the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ChangeMethod)]
pub enum Method {
    Live,
    Restart,
    /// MSK decides.
    Managed,
    /// The key has no effect on this cluster.
    None,
    /// This cluster cannot take the change, which is a blocker.
    Unsupported,
}

/// Where a node's value comes from, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    BrokerOverride,
    ClusterOverride,
    File,
    Default,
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

impl Target {
    /// The SHA-256 of the text, in hex.
    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.text))
    }

    /// The settings as the document spells them.
    pub fn settings(&self) -> Settings {
        kafconf_validator::settings(&self.text)
    }
}

impl Plan {
    /// Sets `plan_id`, once the changes and risks are final.
    pub fn seal(&mut self, target: &Target) {
        let changes: Vec<_> = self.changes.iter().map(|c| (&c.key, &c.from, &c.to, &c.nodes, c.method)).collect();
        let content = serde_json::json!([target.hash(), changes, self.risk_codes()]);
        self.plan_id = hex::encode(&Sha256::digest(content.to_string())[..16]);
    }

    /// The codes of its risks, sorted, each once.
    pub fn risk_codes(&self) -> Vec<RiskCode> {
        RiskCode::ALL.into_iter().filter(|code| self.risks.iter().any(|risk| risk.code == *code)).collect()
    }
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
        }
    }
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Restart => "restart",
            Self::Managed => "managed",
            Self::None => "no effect",
            Self::Unsupported => "unsupported",
        }
    }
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

impl std::fmt::Display for RevisionRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}@{}", self.configuration, self.revision)
    }
}
