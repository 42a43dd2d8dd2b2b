//! May this node stop now? Whatever is unknown says no.

use std::collections::BTreeSet;

use kafconf_validator::Mode;

use crate::plan::risk;
use crate::{Node, NodeId, Observation, Process, Risk, RiskCode, Voter, Waiting, words};

/// How many partitions a reason names.
const NAMED: usize = 20;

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
}

impl Gate<'_> {
    /// Checks `node`, given that the nodes in `together` stop at the same time.
    pub fn check(&self, node: &Node, together: &[NodeId]) -> Result<(), Closed> {
        let id = node.id;
        if !node.agent_answers {
            return Err(wait(format!("the agent of node {id} does not answer"), vec![id]));
        }
        if node.is_stopped() {
            return Ok(());
        }
        if node.is_recovering() {
            return Err(wait(format!("node {id} is recovering its logs, which a restart would begin again"), vec![id]));
        }
        let failed = self.failed.contains(&id);
        let up = self.observation.is_up(node);
        if failed && !self.observation.brokers().any(|node| node.answers) {
            // Nothing is served, so nothing can be taken away.
            return Ok(());
        }
        self.check_view()?;
        let repairing = !up || (failed && self.observation.lingering(node).is_some());
        if !repairing {
            self.check_others(id, together)?;
        }
        self.check_quorum(node, together, failed && repairing)?;
        self.check_partitions(id, together, repairing)
    }

    fn check_view(&self) -> Result<(), Closed> {
        let observation = self.observation;
        let message = if let Some(gap) = observation.gaps.first() {
            gap.message.clone()
        } else if !observation.hidden.is_empty() {
            format!("an ACL hides {} from kafconf", words::list(&observation.hidden))
        } else if !observation.brokers().any(|node| node.answers) {
            "no broker answers".to_owned()
        } else {
            return Ok(());
        };
        Err(wait(format!("the cluster cannot be seen whole: {message}"), Vec::new()))
    }

    /// Metadata shows a dead node as in sync for seconds, so every other node must answer for itself.
    fn check_others(&self, id: NodeId, together: &[NodeId]) -> Result<(), Closed> {
        let observation = self.observation;
        let leaving = |node: &Node| matches!(node.process(), Some(Process::Stopping | Process::Starting));
        let others = observation.nodes.iter().filter(|node| node.id != id && !together.contains(&node.id));
        let away: Vec<NodeId> = others.filter(|node| !observation.is_up(node) || leaving(node)).map(|n| n.id).collect();
        if !away.is_empty() {
            return Err(wait(
                format!("node {id} cannot stop while there is no answer from {}", words::nodes(&away)),
                away,
            ));
        }
        // Otherwise each retry of a bad value would take one more node with it.
        let failed = observation.nodes.iter().filter(|node| node.id != id && self.failed.contains(&node.id));
        let unwell = failed.filter_map(|node| Some((node.id, observation.lingering(node)?))).next();
        unwell.map_or(Ok(()), |(other, why)| {
            Err(wait(format!("node {other} failed and has not recovered: {why}"), vec![other]))
        })
    }

    fn check_quorum(&self, node: &Node, together: &[NodeId], hopeless: bool) -> Result<(), Closed> {
        let (observation, id) = (self.observation, node.id);
        if observation.active_controller.is_none() || (observation.mode == Mode::Kraft && observation.quorum.is_none())
        {
            return if hopeless {
                Ok(())
            } else {
                Err(wait("the cluster has no active controller".to_owned(), Vec::new()))
            };
        }
        let Some(quorum) = &observation.quorum else { return Ok(()) };
        let votes = observation.votes(node);
        if votes && !observation.is_up(node) && !observation.is_caught_up(id) {
            return Ok(());
        }
        let staying = quorum.voters.iter().filter(|voter| voter.id != id && !together.contains(&voter.id));
        let (sound, behind): (Vec<&Voter>, Vec<_>) = staying.partition(|voter| {
            let up = observation.node(voter.id).is_some_and(|node| observation.is_up(node));
            up && voter.fetching && observation.is_caught_up(voter.id)
        });
        let size = quorum.voters.len();
        let needed = match size {
            1 | 2 if votes => {
                self.consent(risk::small_quorum(size))?;
                size - 1
            }
            _ => size / 2 + 1,
        };
        if sound.len() >= needed {
            return Ok(());
        }
        let message = format!(
            "without node {id}, only {} of {size} voters would be caught up, and the quorum needs {needed}",
            sound.len()
        );
        Err(wait(message, behind.iter().map(|voter| voter.id).collect()))
    }

    fn check_partitions(&self, id: NodeId, together: &[NodeId], repairing: bool) -> Result<(), Closed> {
        let observation = self.observation;
        let answering: BTreeSet<NodeId> = observation.brokers().filter(|node| node.answers).map(|n| n.id).collect();
        let mute = self.failed.contains(&id) && !answering.contains(&id);
        let mut short = Vec::new();
        let mut missing = BTreeSet::new();
        for (topic, partition) in observation.partitions().filter(|(_, partition)| partition.replicas.contains(&id)) {
            let in_sync =
                |node: &NodeId| partition.isr.contains(node) && answering.contains(node) && !together.contains(node);
            let others = partition.replicas.iter().filter(|node| **node != id);
            let staying = others.clone().filter(|node| in_sync(node)).count();
            let (replicas, min_isr) = (partition.replicas.len(), topic.min_isr());
            let unserved = partition.leader.is_none_or(|leader| leader == id && mute);
            let safe = if repairing && (unserved || !partition.isr.contains(&id)) {
                true
            } else if replicas > min_isr {
                partition.leader.is_some() && staying >= min_isr
            } else {
                partition.leader.is_some() && staying == replicas - 1 && (repairing || partition.isr.contains(&id))
            };
            if !safe {
                short.push(topic.id_of(partition).to_string());
                missing.extend(others.filter(|node| !in_sync(node)));
            }
        }
        // A node that answers no client has caused whatever outage its restart could.
        if answering.contains(&id) {
            risk::of_partitions(observation, &[id], None).into_iter().try_for_each(|risk| self.consent(risk))?;
        }
        if short.is_empty() {
            return Ok(());
        }
        let message = format!("stopping node {id} would leave too few replicas in sync for {}", words::list(&short));
        short.truncate(NAMED);
        Err(Closed::Wait(Waiting { message, nodes: missing.into_iter().collect(), partitions: short }))
    }

    fn consent(&self, risk: Risk) -> Result<(), Closed> {
        if self.accepted.contains(&risk.code) { Ok(()) } else { Err(Closed::Risk(risk)) }
    }
}

fn wait(message: String, nodes: Vec<NodeId>) -> Closed {
    Closed::Wait(Waiting { message, nodes, partitions: Vec::new() })
}
