//! What an observation says of the health of nodes, partitions and the quorum.

use crate::settings::keys::MIN_ISR;
use crate::{Node, NodeId, Observation, Partition, PartitionId, Process, Topic, words};

/// Kafka's default for `controller.quorum.fetch.timeout.ms`.
const FETCH_TIMEOUT_MS: i64 = 2000;

impl Node {
    /// What its agent says of the process, if the agent answers.
    pub fn process(&self) -> Option<Process> {
        self.agent.as_ref().filter(|_| self.agent_answers).map(|agent| agent.process)
    }

    pub fn is_stopped(&self) -> bool {
        self.process() == Some(Process::Stopped) && !self.answers
    }

    pub fn is_recovering(&self) -> bool {
        !self.answers && self.agent_answers && self.agent.as_ref().is_some_and(|agent| agent.recovery.is_some())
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

    /// The partitions that have a leader, and a replica on the node that is not in sync.
    pub fn behind(&self, id: NodeId) -> impl Iterator<Item = PartitionId> {
        let lags = move |p: &Partition| {
            p.leader.is_some() && p.isr.len() < p.replicas.len() && p.replicas.contains(&id) && !p.isr.contains(&id)
        };
        self.partitions().filter(move |(_, partition)| lags(partition)).map(|(topic, partition)| topic.id_of(partition))
    }

    /// Why a node that has failed cannot count as recovered. The quorum's word is not enough for a controller whose
    /// peers answer for themselves.
    pub(crate) fn lingering(&self, node: &Node) -> Option<String> {
        let mute = !node.answers && self.nodes.iter().any(|peer| !peer.broker && peer.answers);
        self.unreadiness(node).or_else(|| mute.then(|| "it does not answer".to_owned()))
    }

    /// Why a node is not ready, if it is not.
    pub fn unreadiness(&self, node: &Node) -> Option<String> {
        if !self.is_up(node) {
            return Some(match (node.process(), &node.silence) {
                _ if node.is_recovering() => "it is recovering its logs".to_owned(),
                (Some(Process::Stopped), _) => "its process is not running".to_owned(),
                (Some(Process::Stopping), _) => "it is stopping".to_owned(),
                (Some(Process::Starting), _) => "it is starting".to_owned(),
                (_, Some(silence)) => format!("it does not answer: {silence}"),
                (_, None) => "it does not answer".to_owned(),
            });
        }
        if self.votes(node) && !self.is_caught_up(node.id) {
            return Some(
                if self.quorum.is_some() { "it is behind in the quorum" } else { "the quorum has no leader" }
                    .to_owned(),
            );
        }
        let behind = self.behind(node.id).count();
        (behind > 0).then(|| format!("it is out of the ISR of {}", words::count(behind, "partition")))
    }
}
