//! A cluster's nodes, quorum and partitions, for people to read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kafconf_validator::Mode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::is_stale;
use crate::settings::Model;
use crate::{
    Certificate, Depth, DriftReport, Ledger, NextStart, Node, NodeHealth, NodeId, Observation, Process, words,
};

/// A cluster's nodes and health, from one look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClusterStatus {
    /// Kafka's own id.
    pub cluster_id: Option<String>,
    /// The oldest release that a node runs.
    pub kafka_version: Option<String>,
    pub mode: Option<Mode>,
    /// It has tiered storage turned on.
    #[serde(default)]
    pub tiered: bool,
    /// Every node runs the applied revision, no file has drifted, and no rollout is under way or was left unfinished.
    pub converged: bool,
    pub nodes: Vec<NodeStatus>,
    pub quorum: Option<QuorumStatus>,
    /// Null when they could not be seen.
    pub partitions: Option<PartitionStatus>,
    /// How many values differ from the applied revision.
    pub drifted: u32,
    /// What the nodes' next start would do.
    #[serde(default)]
    pub next_start: Vec<NextStart>,
    /// What could not be seen, and why.
    pub problems: Vec<String>,
    pub checked_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NodeStatus {
    pub id: NodeId,
    /// It answers, also on a new connection, is in every ISR that it belongs to, and is caught up in the quorum if it votes.
    pub ready: bool,
    /// Why it is not ready.
    pub reason: Option<String>,
    /// `broker`, `controller` or both.
    pub roles: Vec<String>,
    pub active_controller: bool,
    pub address: Option<String>,
    pub rack: Option<String>,
    pub kafka_version: Option<String>,
    /// What its agent says. Null without one that answers.
    pub process: Option<Process>,
    /// kafconf leaves it alone, and counts it as away.
    #[serde(default)]
    pub cordoned: bool,
    /// Its file has changed since it started, so a restart would bring something in.
    #[serde(default)]
    pub stale: bool,
    /// It is a controller that follows the quorum without a vote.
    #[serde(default)]
    pub observer: bool,
    /// What its TLS listeners show, as far as kafconf can reach them.
    #[serde(default)]
    pub certificates: Vec<Certificate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct QuorumStatus {
    pub leader: NodeId,
    pub voters: u32,
    pub caught_up: u32,
    /// How many more voters can fail before the majority is lost.
    pub tolerates: u32,
    /// The controllers that follow it without a vote. They count towards no majority.
    #[serde(default)]
    pub observers: Vec<NodeId>,
}

/// The partitions, and those in trouble as `topic-3`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PartitionStatus {
    pub total: u32,
    pub offline: Vec<String>,
    pub under_replicated: Vec<String>,
    pub under_min_isr: Vec<String>,
    pub not_preferred: Vec<String>,
    /// Kafka lists a broker that does not answer as in sync. Only a controller can correct that, and there may be none.
    #[serde(default)]
    pub in_doubt: Vec<String>,
}

impl ClusterStatus {
    /// A look goes over old connections, which outlive a lockout. `refusing` are the brokers that take no new one.
    pub fn judge_fresh_connections(&mut self, refusing: &BTreeMap<NodeId, String>) {
        for node in &mut self.nodes {
            if let Some(error) = refusing.get(&node.id) {
                (node.ready, node.reason) = (false, Some(format!("a fresh connection fails: {error}")));
            }
        }
    }

    /// Fills in `converged`, `drifted` and `next_start`. `is_whole` says that every node is there and nobody else is at
    /// work on them.
    pub fn judge_convergence(&mut self, ledger: &Ledger, drift: &DriftReport, is_whole: bool, has_rollout: bool) {
        self.next_start.clone_from(&drift.next_start);
        if has_rollout {
            // A rollout is meant to move the nodes off the applied revision.
            (self.converged, self.drifted) = (false, 0);
            return;
        }
        self.drifted = u32::try_from(drift.drift.len()).unwrap_or(u32::MAX);
        let is_all_seen = drift.unseen.is_none() && drift.silent_agents.is_empty() && drift.cordoned.is_empty();
        self.converged = is_whole && is_all_seen && !drift.has_drift() && !ledger.unfinished;
    }
}

/// A cluster's nodes and health, but for what [`ClusterStatus::judge_convergence`] adds.
pub fn status(observation: &Observation, now: Timestamp) -> ClusterStatus {
    let model = Model::of(observation);
    let is_cordoned = |node: &Node| observation.node(node.id).is_none();
    let mut all: Vec<&Node> = observation.nodes.iter().chain(&observation.cordoned).collect();
    all.sort_by_key(|node| node.id);
    let is_observer = |node: &Node| node.controller && !observation.votes(node);
    let nodes = all.iter().map(|node| {
        let reason = why_not_ready(node, observation);
        let roles = [(node.broker, "broker"), (node.controller, "controller")];
        NodeStatus {
            id: node.id,
            ready: reason.is_none(),
            reason,
            roles: roles.into_iter().filter(|(has, _)| *has).map(|(_, role)| role.to_owned()).collect(),
            active_controller: observation.active_controller == Some(node.id),
            address: node.address.clone(),
            rack: node.rack.clone(),
            kafka_version: node.release.map(|release| release.to_string()),
            process: node.process(),
            cordoned: is_cordoned(node),
            stale: is_stale(node, &model, observation),
            observer: is_observer(node),
            certificates: node.certificates.clone(),
        }
    });
    let quorum = observation.quorum.as_ref().map(|quorum| {
        let up = |id| observation.node(id).is_some_and(|node| observation.is_up(node));
        let voters = quorum.voters.len() as u32;
        let caught_up = quorum.voters.iter().filter(|v| up(v.id) && observation.is_caught_up(v.id)).count() as u32;
        // Brokers follow the quorum too. One that nothing else names is a controller without an agent.
        let unnamed = observation.observers.iter().copied().filter(|id| all.iter().all(|node| node.id != *id));
        let observers = all.iter().filter(|node| is_observer(node)).map(|node| node.id).chain(unnamed).collect();
        let tolerates = caught_up.saturating_sub(quorum.majority() as u32);
        QuorumStatus { leader: quorum.leader, voters, caught_up, tolerates, observers }
    });
    let sighted = observation.any_broker_answers();
    ClusterStatus {
        cluster_id: observation.cluster_id.clone(),
        kafka_version: observation.release().map(|release| release.to_string()),
        mode: sighted.then_some(observation.mode),
        tiered: observation.brokers().filter_map(|node| node.config.as_ref()).any(|config| {
            config.effective.get("remote.log.storage.system.enable").is_some_and(|it| it.as_deref() == Some("true"))
        }),
        nodes: nodes.collect(),
        quorum,
        partitions: (sighted && observation.depth >= Depth::Partitions).then(|| partitions(observation)),
        problems: problems(observation),
        checked_at: Some(now),
        ..ClusterStatus::default()
    }
}

fn why_not_ready(node: &Node, observation: &Observation) -> Option<String> {
    match observation.health(node) {
        NodeHealth::Ready => None,
        health @ NodeHealth::FailedLogDirs(_) => Some(health.to_string()),
        health if node.failed_log_dirs.is_empty() => Some(health.to_string()),
        // An offline log directory is the likely cause of whatever else is amiss.
        health => Some(format!("{health}, and {}", NodeHealth::FailedLogDirs(node.failed_log_dirs.clone()))),
    }
}

/// What could not be seen, and why.
fn problems(observation: &Observation) -> Vec<String> {
    let mut problems: Vec<String> = observation.gaps.iter().map(|gap| gap.message.clone()).collect();
    if !observation.hidden.is_empty() {
        problems.push(format!("an ACL hides {}", words::list(&observation.hidden)));
    }
    let unheard: Vec<NodeId> = observation.nodes.iter().filter(|node| node.awaits_agent).map(|node| node.id).collect();
    if !unheard.is_empty() {
        problems.push(format!("no agent has called from {} since the restore", words::nodes(&unheard)));
    }
    if !observation.any_broker_answers() && problems.is_empty() {
        problems.push("no broker answers".to_owned());
    }
    problems
}

fn partitions(observation: &Observation) -> PartitionStatus {
    let mut status = PartitionStatus::default();
    let silent: Vec<NodeId> =
        observation.brokers().filter(|node| !observation.is_up(node)).map(|node| node.id).collect();
    for (topic, partition) in observation.partitions() {
        let (replicas, in_sync) = (partition.replicas.len(), partition.isr.len());
        let led = partition.leader.is_some();
        status.total += 1;
        for (applies, list) in [
            (!led, &mut status.offline),
            (led && in_sync < replicas, &mut status.under_replicated),
            (led && partition.falls_short_of(topic.min_isr()), &mut status.under_min_isr),
            (led && partition.leader.as_ref() != partition.replicas.first(), &mut status.not_preferred),
            (led && partition.isr.iter().any(|id| silent.contains(id)), &mut status.in_doubt),
        ] {
            list.extend(applies.then(|| topic.id_of(partition).to_string()));
        }
    }
    status
}
