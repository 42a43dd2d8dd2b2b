//! One look at a cluster. Every node is asked directly, all at once.

mod brokers;
mod configs;
mod controllers;
mod listing;
mod quorum;
mod reassignments;
mod topics;

use std::collections::BTreeMap;

use kafconf_planner::{Depth, Gap, Node, NodeId, Observation};
use kafconf_validator::Mode;

use self::brokers::View;
pub(crate) use self::configs::BROKER_RESOURCE;
use self::quorum::Sample;
use crate::address::Address;
use crate::{Admin, Error, Known};

/// An observation in the making.
struct Look {
    observation: Observation,
    nodes: BTreeMap<NodeId, Node>,
    /// Where a node was asked in vain, and what came of it. One that nothing else names has left the cluster.
    silent: BTreeMap<NodeId, (Address, String)>,
    /// The silent nodes that did answer, only not as live brokers.
    fenced: Vec<NodeId>,
    /// Why no broker at all could be reached.
    unreached: Option<Error>,
}

impl Admin {
    /// Looks at the cluster. This cannot fail: a silent node and a refused call are part of what is seen.
    ///
    /// `inventory` names the nodes to account for even if the cluster has lost them. `extra_topic_keys` are read
    /// beside [`kafconf_planner::Topic::KEYS`].
    pub async fn observe(&self, inventory: &[Known], depth: Depth, extra_topic_keys: &[&str]) -> Observation {
        // The wait for the voters comes first, so that all else is fresh when the caller acts on it.
        let earlier = match depth {
            Depth::Gate => Box::pin(self.await_fetches(inventory)).await,
            _ => None,
        };
        Box::pin(self.look(inventory, depth, extra_topic_keys, earlier.as_ref())).await
    }

    async fn look(&self, inventory: &[Known], depth: Depth, keys: &[&str], earlier: Option<&Sample>) -> Observation {
        let mut look = Look::new(depth);
        look.observation.access = self.access.clone();
        for known in inventory {
            let node = look.node(known.id);
            node.broker |= known.broker;
            node.controller |= known.controller;
            node.address = node.address.take().or_else(|| known.address.clone());
        }
        let (mut views, listings) = self.ask_brokers(&mut look).await;
        look.observation.mode = self.memory().mode.unwrap_or(Mode::Kraft);

        let mut of_topics = Look::new(depth);
        of_topics.observation.access = self.access.clone();
        // So far it is known only with ZooKeeper.
        of_topics.observation.active_controller = look.observation.active_controller;
        let holdings: Vec<_> = views.iter_mut().filter_map(View::take_holdings).collect();
        tokio::join!(
            self.ask_controllers(&mut look, &views, earlier),
            self.ask_topics(&mut of_topics, listings, holdings, keys)
        );
        look.absorb_topics(of_topics);
        if depth >= Depth::Partitions && !views.is_empty() {
            self.memory().advertised.retain(|id, _| look.nodes.contains_key(id));
        }
        look.finish()
    }
}

impl Look {
    fn new(depth: Depth) -> Self {
        Self {
            observation: Observation::empty(depth),
            nodes: BTreeMap::new(),
            silent: BTreeMap::new(),
            fenced: Vec::new(),
            unreached: None,
        }
    }

    fn node(&mut self, id: NodeId) -> &mut Node {
        self.nodes.entry(id).or_insert_with(|| Node { id, ..Node::default() })
    }

    fn gap(&mut self, what: &str, error: &Error) {
        let error = error.clone().under(&self.observation.access);
        let gap = Gap { denied: !error.is_transient(), message: format!("cannot {what}: {error}") };
        if !self.observation.gaps.contains(&gap) {
            self.observation.gaps.push(gap);
        }
    }

    fn absorb_topics(&mut self, other: Self) {
        self.observation.topics = other.observation.topics;
        self.observation.hidden = other.observation.hidden;
        self.observation.reassignments = other.observation.reassignments;
        self.observation.gaps.extend(other.observation.gaps);
        for (id, holder) in other.nodes {
            let node = self.node(id);
            node.broker = true;
            node.catching_up_bytes = holder.catching_up_bytes;
            node.failed_log_dirs = holder.failed_log_dirs;
        }
    }

    fn finish(mut self) -> Observation {
        for node in self.nodes.values_mut().filter(|node| !node.answers) {
            let (address, silence) = self.silent.remove(&node.id).unzip();
            node.address = address.map(|address| address.to_string()).or(node.address.take());
            node.fenced = self.fenced.contains(&node.id);
            node.silence = Some(silence.unwrap_or_else(|| "the cluster does not list it as alive".into()));
        }
        // With no node to be silent, the cause would be lost; and a refusal must not pass for an outage.
        if let Some(error) = self.unreached.take().filter(|error| self.nodes.is_empty() || !error.is_transient()) {
            self.gap("reach the cluster", &error);
        }
        Observation { nodes: self.nodes.into_values().collect(), ..self.observation }
    }
}
