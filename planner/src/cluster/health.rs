//! What an observation says of the health of nodes, partitions and the quorum.

use std::fmt;

use crate::settings::keys::MIN_ISR;
use crate::{Node, NodeId, Observation, Partition, PartitionId, Process, Quorum, Topic, Values, words};

/// Kafka's default for `controller.quorum.fetch.timeout.ms`.
const FETCH_TIMEOUT_MS: i64 = 2000;

/// How a node is doing. Where several hold, it is the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeHealth {
    RecoveringLogs,
    /// It opens the logs that it closed in good order.
    LoadingLogs,
    Stopped,
    Stopping,
    Starting,
    /// It does not answer, for this reason if one is known.
    Silent(Option<String>),
    NoQuorumLeader,
    BehindInQuorum,
    /// It is out of the ISR of these partitions.
    OutOfSync(Vec<PartitionId>),
    /// These log directories are offline.
    FailedLogDirs(Vec<String>),
    Ready,
}

impl fmt::Display for NodeHealth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RecoveringLogs => f.write_str("it is recovering its logs"),
            Self::LoadingLogs => f.write_str("it is loading its logs"),
            Self::Stopped => f.write_str("its process is not running"),
            Self::Stopping => f.write_str("it is stopping"),
            Self::Starting => f.write_str("it is starting"),
            Self::Silent(Some(why)) => write!(f, "it does not answer: {why}"),
            Self::Silent(None) => f.write_str("it does not answer"),
            Self::NoQuorumLeader => f.write_str("the quorum has no leader"),
            Self::BehindInQuorum => f.write_str("it is behind in the quorum"),
            Self::OutOfSync(behind) => write!(f, "it is out of the ISR of {}", words::count(behind.len(), "partition")),
            Self::FailedLogDirs(directories) => write!(f, "a log directory is offline: {}", words::list(directories)),
            Self::Ready => f.write_str("it is ready"),
        }
    }
}

impl Node {
    /// What its agent says of the process, if the agent answers.
    pub fn process(&self) -> Option<Process> {
        if self.agent_answers { self.agent.as_ref().map(|agent| agent.process) } else { None }
    }

    /// The keys that somebody has changed in its config file by hand, as far as its agent tells.
    pub(crate) fn hand_edits(&self) -> &Values {
        static NONE: Values = Values::new();
        self.agent.as_ref().and_then(|agent| agent.files.as_ref()).map_or(&NONE, |files| &files.edited)
    }

    /// Why its agent does not use the operator's base file, if it does not.
    pub(crate) fn refused_base(&self) -> Option<&str> {
        self.agent.as_ref()?.files.as_ref()?.refused_base.as_deref()
    }

    pub fn is_stopped(&self) -> bool {
        self.process() == Some(Process::Stopped) && !self.answers
    }

    pub fn is_recovering(&self) -> bool {
        !self.answers && self.agent_answers && self.agent.as_ref().is_some_and(|agent| agent.recovery.is_some())
    }

    /// Whether its last stop was clean, so that it has logs to load and none to recover.
    fn has_clean_logs(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.clean_logs)
    }

    /// What a node that [`Self::is_recovering`] does, in words.
    pub(crate) fn log_work(&self) -> &'static str {
        if self.has_clean_logs() { "loading its logs" } else { "recovering its logs" }
    }
}

impl Quorum {
    /// How many voters it takes to elect a leader or to commit anything.
    pub(crate) fn majority(&self) -> usize {
        self.voters.len() / 2 + 1
    }
}

impl Topic {
    pub fn min_isr(&self) -> usize {
        self.number(MIN_ISR).and_then(|number| usize::try_from(number).ok()).unwrap_or(1)
    }

    pub fn id_of(&self, partition: &Partition) -> PartitionId {
        PartitionId { topic: self.name.clone(), index: partition.index }
    }
}

impl Observation {
    /// Whether the node shows itself alive. A controller's own listener is often out of reach, so the quorum's
    /// word counts for it.
    pub fn is_up(&self, node: &Node) -> bool {
        node.answers || (!node.broker && !node.is_stopped() && self.is_caught_up(node.id))
    }

    /// Whether a voter leads, or trails the leader by less than the fetch timeout that the leader runs with.
    pub fn is_caught_up(&self, id: NodeId) -> bool {
        let Some(quorum) = &self.quorum else { return false };
        let configured = self
            .node(quorum.leader)
            .and_then(|leader| leader.config.as_ref())
            .and_then(|config| config.effective.get("controller.quorum.fetch.timeout.ms")?.as_deref()?.parse().ok());
        let lag =
            self.caught_up_at(quorum.leader).zip(self.caught_up_at(id)).map(|(leader, own)| leader.saturating_sub(own));
        id == quorum.leader || lag.is_some_and(|lag| lag < configured.unwrap_or(FETCH_TIMEOUT_MS))
    }

    pub(crate) fn caught_up_at(&self, id: NodeId) -> Option<i64> {
        self.quorum.as_ref()?.voters.iter().find(|voter| voter.id == id)?.caught_up_at
    }

    /// Whether the node votes. Without a quorum to ask, every controller is taken to.
    pub fn votes(&self, node: &Node) -> bool {
        self.quorum.as_ref().map_or(node.controller, |quorum| quorum.voters.iter().any(|voter| voter.id == node.id))
    }

    pub fn voters(&self) -> usize {
        self.quorum
            .as_ref()
            .map_or_else(|| self.nodes.iter().filter(|node| node.controller).count(), |q| q.voters.len())
    }

    /// Whether there are nodes, and every one of them is up.
    pub fn is_whole(&self) -> bool {
        !self.nodes.is_empty() && self.down().is_empty()
    }

    pub fn down(&self) -> Vec<NodeId> {
        self.nodes.iter().filter(|node| !self.is_up(node)).map(|node| node.id).collect()
    }

    /// The nodes that are down, and the brokers that do not describe their settings.
    pub(crate) fn unreadable(&self) -> Vec<NodeId> {
        let unreadable = self.nodes.iter().filter(|node| !self.is_up(node) || (node.broker && node.config.is_none()));
        unreadable.map(|node| node.id).collect()
    }

    pub fn any_broker_answers(&self) -> bool {
        self.brokers().any(|node| node.answers)
    }

    /// The partitions that have a leader, and a replica on the node that is not in sync.
    pub fn behind(&self, id: NodeId) -> impl Iterator<Item = PartitionId> {
        let lagging = self.partitions().filter(move |(_, partition)| partition.lacks(id));
        lagging.map(|(topic, partition)| topic.id_of(partition))
    }

    /// Whether a reassignment is only just building this replica, which was never in sync.
    pub(crate) fn is_being_added(&self, partition: &PartitionId, id: NodeId) -> bool {
        self.reassignments.get(partition).is_some_and(|adding| adding.contains(&id))
    }

    pub fn health(&self, node: &Node) -> NodeHealth {
        if !self.is_up(node) {
            return match node.process() {
                _ if node.is_recovering() && node.has_clean_logs() => NodeHealth::LoadingLogs,
                _ if node.is_recovering() => NodeHealth::RecoveringLogs,
                Some(Process::Stopped) => NodeHealth::Stopped,
                Some(Process::Stopping) => NodeHealth::Stopping,
                Some(Process::Starting) => NodeHealth::Starting,
                _ => NodeHealth::Silent(node.silence.clone()),
            };
        }
        if self.votes(node) && !self.is_caught_up(node.id) {
            return if self.quorum.is_some() { NodeHealth::BehindInQuorum } else { NodeHealth::NoQuorumLeader };
        }
        let behind: Vec<_> =
            self.behind(node.id).filter(|partition| !self.is_being_added(partition, node.id)).collect();
        if !behind.is_empty() {
            return NodeHealth::OutOfSync(behind);
        }
        if !node.failed_log_dirs.is_empty() {
            return NodeHealth::FailedLogDirs(node.failed_log_dirs.clone());
        }
        NodeHealth::Ready
    }

    /// The health of a node that has failed, which has more to prove: the quorum's word is not enough for a controller
    /// whose peers answer for themselves.
    pub(crate) fn health_after_failure(&self, node: &Node) -> NodeHealth {
        let peers_answer = self.nodes.iter().any(|peer| !peer.broker && peer.answers);
        match self.health(node) {
            NodeHealth::Ready if !node.answers && peers_answer => NodeHealth::Silent(None),
            health => health,
        }
    }

    /// Why a node is not ready, if it is not.
    pub fn unreadiness(&self, node: &Node) -> Option<String> {
        match self.health(node) {
            NodeHealth::Ready => None,
            health => Some(health.to_string()),
        }
    }
}

impl Partition {
    /// Whether it has a leader, and a replica on the node that is not in sync.
    pub(crate) fn lacks(&self, id: NodeId) -> bool {
        let is_short = self.leader.is_some() && self.isr.len() < self.replicas.len();
        is_short && self.replicas.contains(&id) && !self.isr.contains(&id)
    }
}
