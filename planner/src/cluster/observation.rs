//! One look at a cluster: what Kafka and the agents said, with nothing inferred.

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::{Mode, Release, Settings};
use serde::{Deserialize, Serialize};

use crate::{AgentReport, Certificate};

/// A node's `node.id` or `broker.id`.
pub type NodeId = i32;

/// Settings as Kafka lists them: a secret, a key it does not know and a key without a value are `None`.
pub type Values = BTreeMap<String, Option<String>>;

/// How much a look takes in. Each depth includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Every node asked directly, its configuration, the cluster-level overrides and one sample of the quorum.
    Nodes,
    /// Also topics, partitions, and what log directories reveal: hidden partitions and replicas that catch up.
    Partitions,
    /// Also proof that each voter still fetches, which can take one fetch interval.
    Gate,
}

/// A cluster at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub depth: Depth,
    /// What kafconf calls the cluster, for `%cluster-` selectors.
    pub name: String,
    /// `None` when no node answered.
    pub cluster_id: Option<String>,
    pub mode: Mode,
    /// The feature `eligible.leader.replicas.version` is on.
    pub elr: bool,
    /// Every node that the inventory, the metadata, a replica list or the quorum names, by id, but for those in
    /// `cordoned`.
    pub nodes: Vec<Node>,
    /// The nodes that kafconf leaves alone and counts as away.
    pub cordoned: Vec<Node>,
    /// The cluster-level dynamic defaults.
    pub overrides: Values,
    /// `None` in ZooKeeper mode, and when the quorum has no leader that answers.
    pub quorum: Option<Quorum>,
    /// The nodes that follow the quorum without a vote, brokers included.
    pub observers: Vec<NodeId>,
    /// Somebody else runs the controllers and does not show them, as MSK does.
    pub hides_quorum: bool,
    /// The quorum's leader, or in ZooKeeper mode the controller.
    pub active_controller: Option<NodeId>,
    /// Internal topics included, by name. Empty at [`Depth::Nodes`].
    pub topics: Vec<Topic>,
    /// Partitions (`topic-3`) that a log directory holds and the metadata does not show.
    pub hidden: Vec<String>,
    /// The partitions that are being reassigned, each with the replicas that it gains. Empty at [`Depth::Nodes`].
    pub reassignments: BTreeMap<PartitionId, Vec<NodeId>>,
    /// Calls that failed or were refused, so that the look is incomplete. A node that is simply silent is not one.
    pub gaps: Vec<Gap>,
    pub access: Access,
}

/// Something that a look should have shown and did not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Kafka denied the call, so asking again will not help.
    pub denied: bool,
    /// The cause and the way out.
    pub message: String,
}

/// How kafconf itself signs in to the cluster, so that a plan can tell what would lock it out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub tls: bool,
    pub client_certificate: bool,
    pub sasl_mechanism: Option<String>,
    /// The SASL user name, where the mechanism has one.
    pub user: Option<String>,
}

/// A broker, a controller, or both.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub id: NodeId,
    pub broker: bool,
    /// A KRaft controller.
    pub controller: bool,
    pub rack: Option<String>,
    /// The `host:port` that was asked.
    pub address: Option<String>,
    pub release: Option<Release>,
    /// The node itself answered during this look. A broker did so on its client listener, and lists itself as alive.
    pub answers: bool,
    /// It did not count as answering only because the controller has fenced it.
    pub fenced: bool,
    /// Why it did not answer.
    pub silence: Option<String>,
    /// `None` when it is silent, or is a controller too old to describe itself.
    pub config: Option<NodeConfig>,
    /// The total size of its replicas that are out of their ISR. Growth means that it catches up.
    pub catching_up_bytes: u64,
    /// Its log directories that are offline, each with Kafka's error. Empty at [`Depth::Nodes`].
    pub failed_log_dirs: Vec<String>,
    /// The latest word of its agent, however old.
    pub agent: Option<AgentReport>,
    /// That word is recent, so it holds for the process as well as for the files.
    pub agent_answers: bool,
    /// It is known to have an agent, of which there is no word. Its files may hold anything.
    pub awaits_agent: bool,
    /// What its TLS listeners show. Only some looks ask.
    pub certificates: Vec<Certificate>,
}

/// A node's own description of its configuration, split by layer. Keys are spelt as Kafka lists them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeConfig {
    /// The value of every entry: what the node really runs.
    pub effective: Values,
    /// From the entries' synonyms: its per-broker overrides.
    pub broker: Values,
    /// From the entries' synonyms: the cluster-level overrides as far as this node has heard of them.
    pub cluster: Values,
    /// From the entries' synonyms: the file as it was when the process started.
    pub file: Values,
}

/// The KRaft metadata quorum, as its leader describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quorum {
    pub leader: NodeId,
    pub voters: Vec<Voter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Voter {
    pub id: NodeId,
    /// When it was last level with the leader, in milliseconds on the leader's clock. `None` if missing or negative.
    pub caught_up_at: Option<i64>,
    /// Its fetch time advanced between two recent samples. Always true of the leader; meaningful at [`Depth::Gate`].
    pub fetching: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topic {
    pub name: String,
    /// The effective values of [`Topic::KEYS`].
    pub settings: Settings,
    /// The topic keys that the topic sets itself, which hide the brokers' values.
    pub own: BTreeSet<String>,
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partition {
    pub index: i32,
    pub leader: Option<NodeId>,
    /// The preferred leader comes first.
    pub replicas: Vec<NodeId>,
    /// The replicas that are in sync according to every broker that was asked to list the topics.
    pub isr: Vec<NodeId>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PartitionId {
    pub topic: String,
    pub index: i32,
}

/// One incremental change of dynamic configuration. A `None` value deletes the override.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alteration {
    /// The broker whose own overrides change, or `None` for the cluster level.
    pub node: Option<NodeId>,
    pub set: Values,
}

impl Access {
    /// Whether an IAM policy decides what kafconf may do, and no ACL. It speaks OAUTHBEARER for nothing else.
    pub fn is_iam(&self) -> bool {
        self.sasl_mechanism.as_deref() == Some("OAUTHBEARER")
    }
}

impl Partition {
    /// Whether fewer replicas are in sync than this minimum asks, which is never more than there are.
    pub(crate) fn falls_short_of(&self, min_isr: usize) -> bool {
        self.isr.len() < min_isr.min(self.replicas.len())
    }
}

impl Topic {
    /// The topic keys that every look at partitions reads.
    pub const KEYS: [&str; 6] =
        ["cleanup.policy", "min.insync.replicas", "retention.bytes", "retention.ms", "segment.bytes", "segment.ms"];

    /// The effective value of a numeric key.
    pub fn number(&self, key: &str) -> Option<i64> {
        self.settings.get(key)?.parse().ok()
    }

    /// The smallest replication factor among its partitions.
    pub fn replication(&self) -> usize {
        self.partitions.iter().map(|partition| partition.replicas.len()).min().unwrap_or(0)
    }

    /// Whether its cleanup policy includes `policy`.
    pub fn cleans_by(&self, policy: &str) -> bool {
        self.settings.get("cleanup.policy").is_some_and(|list| list.split(',').any(|item| item.trim() == policy))
    }
}

impl Observation {
    /// A look at which nothing answered.
    pub fn empty(depth: Depth) -> Self {
        Self {
            depth,
            name: String::new(),
            cluster_id: None,
            mode: Mode::Kraft,
            elr: false,
            nodes: Vec::new(),
            cordoned: Vec::new(),
            overrides: Values::new(),
            quorum: None,
            observers: Vec::new(),
            hides_quorum: false,
            active_controller: None,
            topics: Vec::new(),
            hidden: Vec::new(),
            reassignments: BTreeMap::new(),
            gaps: Vec::new(),
            access: Access::default(),
        }
    }

    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.iter().find(|node| node.id == id)
    }

    pub fn brokers(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.broker)
    }

    /// The oldest release that any node runs.
    pub fn release(&self) -> Option<Release> {
        self.nodes.iter().filter_map(|node| node.release).min()
    }

    pub fn partitions(&self) -> impl Iterator<Item = (&Topic, &Partition)> {
        self.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |partition| (topic, partition)))
    }
}

impl std::fmt::Display for PartitionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.topic, self.index)
    }
}
