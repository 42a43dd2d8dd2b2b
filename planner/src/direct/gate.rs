//! May this node stop now? Whatever is unknown says no.

use std::collections::BTreeSet;

use kafconf_validator::Mode;

use crate::plan::risk;
use crate::{Node, NodeHealth, NodeId, Observation, Partition, Process, Risk, RiskCode, Waiting, words};

/// Why a node may not stop.
#[derive(Debug, PartialEq)]
pub enum Closed {
    /// Time may change this.
    Wait(Waiting),
    /// Only consent changes this.
    Risk(Risk),
}

pub struct Gate<'a> {
    pub observation: &'a Observation,
    pub accepted: &'a [RiskCode],
    /// Nodes that a rollout has seen fail, and that are not expected to catch up as they are.
    pub failed: &'a BTreeSet<NodeId>,
    /// Leaders from which followers cannot fetch until they have restarted.
    pub blamed_leaders: &'a BTreeSet<NodeId>,
}

/// Why the node is to stop, which decides how much its stop can take away.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// It serves, so the rest of the cluster must be whole.
    Change,
    /// It does not serve, for a cause that we do not know.
    RepairSilent,
    /// It has failed in a rollout, and will not get well by itself.
    RepairFailed,
}

/// What stopping one node would do to one of its partitions.
enum Effect {
    Safe,
    /// Too few replicas would be left in sync. The others may yet catch up.
    TooFewInSync,
    /// Enough would be left in sync only with replicas on other failed nodes, which answer no client either. No wait
    /// helps, as each of those nodes would wait for the others.
    LeftToFailed,
    /// It would go offline, and no wait helps, as its followers cannot fetch from this very node.
    Offline,
}

impl Gate<'_> {
    /// Checks `node`, given that the nodes in `together` stop at the same time.
    pub fn check(&self, node: &Node, together: &[NodeId]) -> Result<(), Closed> {
        let id = node.id;
        if !node.agent_answers {
            return Err(wait(format!("the agent of node {id} does not answer"), vec![id]));
        }
        self.check_effects(node, together)
    }

    /// As [`Self::check`], whoever makes the stop.
    pub fn check_effects(&self, node: &Node, together: &[NodeId]) -> Result<(), Closed> {
        let id = node.id;
        if node.is_stopped() {
            return Ok(());
        }
        if node.is_recovering() {
            return Err(wait(format!("node {id} is {}, which a restart would begin again", node.log_work()), vec![id]));
        }
        if self.failed.contains(&id) && !self.observation.any_broker_answers() {
            // Nothing is served, so nothing can be taken away.
            return Ok(());
        }
        self.check_view()?;
        let purpose = self.purpose(node);
        if purpose == Purpose::Change {
            self.check_others(id, together)?;
        }
        self.check_quorum(node, together, purpose)?;
        self.check_partitions(node, together, purpose)
    }

    fn purpose(&self, node: &Node) -> Purpose {
        if self.failed.contains(&node.id) && self.observation.health_after_failure(node) != NodeHealth::Ready {
            Purpose::RepairFailed
        } else if !self.observation.is_up(node) {
            Purpose::RepairSilent
        } else {
            Purpose::Change
        }
    }

    fn check_view(&self) -> Result<(), Closed> {
        let observation = self.observation;
        let message = if let Some(gap) = observation.gaps.first() {
            gap.message.clone()
        } else if !observation.hidden.is_empty() {
            format!("an ACL hides {} from kafconf", words::list(&observation.hidden))
        } else if !observation.any_broker_answers() {
            "no broker answers".to_owned()
        } else {
            return Ok(());
        };
        Err(wait(format!("the cluster cannot be seen whole: {message}"), Vec::new()))
    }

    /// Metadata shows a dead node as in sync for seconds, so every other node must answer for itself.
    fn check_others(&self, id: NodeId, together: &[NodeId]) -> Result<(), Closed> {
        let observation = self.observation;
        let mut away = Vec::new();
        for other in observation.nodes.iter().filter(|other| other.id != id && !together.contains(&other.id)) {
            let is_leaving = matches!(other.process(), Some(Process::Stopping | Process::Starting));
            if is_leaving || !observation.is_up(other) {
                away.push(other.id);
            }
        }
        if !away.is_empty() {
            let message = format!("node {id} cannot stop while there is no answer from {}", words::nodes(&away));
            return Err(wait(message, away));
        }

        // Without this, each retry of a bad value would take one more node with it.
        for other in observation.nodes.iter().filter(|other| other.id != id && self.failed.contains(&other.id)) {
            match observation.health_after_failure(other) {
                NodeHealth::Ready => {}
                // It cannot recover before this node has restarted.
                NodeHealth::OutOfSync(_) if self.blamed_leaders.contains(&id) => {}
                health => {
                    let message = format!("node {} failed and has not recovered: {health}", other.id);
                    return Err(wait(message, vec![other.id]));
                }
            }
        }
        Ok(())
    }

    fn check_quorum(&self, node: &Node, together: &[NodeId], purpose: Purpose) -> Result<(), Closed> {
        let observation = self.observation;
        if observation.hides_quorum {
            return Ok(());
        }
        let lacks_quorum = observation.mode == Mode::Kraft && observation.quorum.is_none();
        if observation.active_controller.is_none() || lacks_quorum {
            if purpose == Purpose::RepairFailed {
                // The failed node may be the very voter that the quorum lacks.
                return Ok(());
            }
            return Err(wait("the cluster has no active controller".to_owned(), Vec::new()));
        }
        let Some(quorum) = &observation.quorum else {
            // ZooKeeper holds the metadata, and we stop none of its nodes.
            return Ok(());
        };
        let votes = observation.votes(node);
        if votes && !observation.is_up(node) && !observation.is_caught_up(node.id) {
            // The quorum is doing without it already.
            return Ok(());
        }

        let size = quorum.voters.len();
        let mut needed = quorum.majority();
        if votes && size <= 2 {
            self.require_consent(risk::small_quorum(size))?;
            needed = size - 1;
        }
        let (mut sound, mut behind) = (0, Vec::new());
        for voter in quorum.voters.iter().filter(|voter| voter.id != node.id && !together.contains(&voter.id)) {
            let is_up = observation.node(voter.id).is_some_and(|other| observation.is_up(other));
            if is_up && voter.fetching && observation.is_caught_up(voter.id) {
                sound += 1;
            } else {
                behind.push(voter.id);
            }
        }
        if sound >= needed {
            return Ok(());
        }
        let id = node.id;
        let message = format!(
            "without node {id}, only {sound} of {size} voters would be caught up, and the quorum needs {needed}"
        );
        Err(wait(message, behind))
    }

    fn check_partitions(&self, node: &Node, together: &[NodeId], purpose: Purpose) -> Result<(), Closed> {
        let (observation, id) = (self.observation, node.id);
        // A node that answers no client has caused whatever outage its restart could.
        if node.broker && node.answers {
            for risk in risk::of_partitions(observation, &[id], None) {
                self.require_consent(risk)?;
            }
        }

        let staying = observation.brokers().filter(|other| other.answers && other.id != id);
        let staying: BTreeSet<NodeId> = staying.map(|other| other.id).filter(|id| !together.contains(id)).collect();
        let (mut short, mut missing) = (Vec::new(), BTreeSet::new());
        let (mut left_to_failed, mut offline) = (Vec::new(), Vec::new());
        for (topic, partition) in observation.partitions().filter(|(_, partition)| partition.replicas.contains(&id)) {
            match self.effect(node, purpose, partition, topic.min_isr(), &staying, together) {
                Effect::Safe => {}
                Effect::LeftToFailed => left_to_failed.push(topic.id_of(partition).to_string()),
                Effect::Offline => offline.push(topic.id_of(partition).to_string()),
                Effect::TooFewInSync => {
                    short.push(topic.id_of(partition));
                    let others = partition.replicas.iter().filter(|other| **other != id);
                    missing.extend(others.filter(|other| !staying.contains(other) || !partition.isr.contains(other)));
                }
            }
        }
        if !short.is_empty() {
            let mut message =
                format!("stopping node {id} would leave too few replicas in sync for {}", words::list(&short));
            let cordoned = observation.cordoned.iter().map(|node| node.id).filter(|id| missing.contains(id));
            let cordoned: Vec<NodeId> = cordoned.collect();
            if !cordoned.is_empty() {
                message += &format!(", with {} cordoned", words::nodes(&cordoned));
            }
            return Err(Closed::Wait(Waiting::on_partitions(message, missing.into_iter().collect(), &short)));
        }
        if !left_to_failed.is_empty() {
            let message = format!(
                "while node {id} restarts, acks=all writes to {} depend on other failed nodes, which answer no client",
                words::list(&left_to_failed)
            );
            self.require_consent(Risk { partitions: left_to_failed, ..Risk::new(RiskCode::NoIsrHeadroom, message) })?;
        }
        if !offline.is_empty() {
            let message =
                format!("no follower can fetch from node {id}, so its restart takes {} offline", words::list(&offline));
            self.require_consent(Risk { partitions: offline, ..Risk::new(RiskCode::SingleReplicaOffline, message) })?;
        }
        Ok(())
    }

    /// `staying` are the other brokers that answer and do not stop.
    fn effect(
        &self,
        node: &Node,
        purpose: Purpose,
        partition: &Partition,
        min_isr: usize,
        staying: &BTreeSet<NodeId>,
        together: &[NodeId],
    ) -> Effect {
        let is_repair = purpose != Purpose::Change;
        let is_in_sync = partition.isr.contains(&node.id);
        let Some(leader) = partition.leader else {
            // It is offline, and only a repair can bring it back.
            return if is_repair { Effect::Safe } else { Effect::TooFewInSync };
        };
        if is_repair && !is_in_sync {
            // The partition is doing without this node already.
            return Effect::Safe;
        }
        if purpose == Purpose::RepairFailed && leader == node.id && !node.answers {
            // Its leader answers no client, so it is as good as offline.
            return Effect::Safe;
        }

        // Where no replica can be spared, the operator has accepted that. All others must be in sync, so that it stays
        // one. The node itself need not be: its restart may be what gets it back.
        let needed = min_isr.min(partition.replicas.len() - 1);
        let left_in_sync = partition.isr.iter().filter(|other| staying.contains(other)).count();
        if left_in_sync >= needed {
            return Effect::Safe;
        }

        let stays_failed = |other: &&NodeId| {
            let is_running = self.observation.node(**other).and_then(Node::process) == Some(Process::Running);
            let stops = **other == node.id || together.contains(other);
            self.failed.contains(other) && is_running && !stops && !staying.contains(other)
        };
        let failed_in_sync = partition.isr.iter().filter(stays_failed).count();
        if purpose == Purpose::RepairFailed && left_in_sync + failed_in_sync >= needed {
            return Effect::LeftToFailed;
        }

        let others_answer = partition.replicas.iter().all(|other| *other == node.id || staying.contains(other));
        if !(others_answer && self.blamed_leaders.contains(&node.id) && self.blamed_leaders.contains(&leader)) {
            return Effect::TooFewInSync;
        }
        // Waiting would be for ever: the missing replicas catch up only once a blamed leader has restarted.
        let refuses_writes_already = partition.isr.len() < min_isr;
        if refuses_writes_already || left_in_sync > 0 { Effect::Safe } else { Effect::Offline }
    }

    fn require_consent(&self, risk: Risk) -> Result<(), Closed> {
        if self.accepted.contains(&risk.code) { Ok(()) } else { Err(Closed::Risk(risk)) }
    }
}

fn wait(message: String, nodes: Vec<NodeId>) -> Closed {
    Closed::Wait(Waiting::on_nodes(message, nodes))
}
