//! What the admin protocol and the agents would say of a simulated cluster.

use kafconf_planner::{Depth, Node, NodeConfig, Observation, Partition, PartitionId, Quorum, Topic, Values, Voter};
use kafconf_validator::{Mode, Release, Settings};

use super::cluster::{self, Cluster, KEYS, MIN_ISR, Shape};

/// How long an agent's last report is taken for the present.
const AGENT_FRESH: i64 = 25_000;

impl Cluster {
    pub fn look(&self, depth: Depth) -> Observation {
        let mut observation = Observation { name: "sim".into(), ..self.look_at_all(depth) };
        observation.cordon(&self.cordoned);
        observation
    }

    fn look_at_all(&self, depth: Depth) -> Observation {
        let mut observation = Observation::empty(depth);
        observation.nodes = self.nodes.iter().map(|node| self.describe(node)).collect();
        if self.shape == Shape::Zookeeper {
            observation.mode = Mode::Zookeeper;
        }
        let Some(broker) = self.nodes.iter().find(|node| node.broker && node.answers(self.now)) else {
            return observation;
        };
        (observation.elr, observation.active_controller) = (self.elr, self.active);
        observation.overrides = values(&self.overrides);
        let voters = self.nodes.iter().filter(|node| node.votes).map(|node| Voter {
            id: node.id,
            caught_up_at: Some(node.alive_at),
            fetching: node.is_alive(self.now),
        });
        let leader = self.active.filter(|_| self.shape != Shape::Zookeeper);
        observation.quorum = leader.map(|leader| Quorum { leader, voters: voters.collect() });
        for topic in self.topics.iter().filter(|_| depth >= Depth::Partitions) {
            let inherited = [("cleanup.policy", "log.cleanup.policy"), ("retention.ms", "log.retention.ms")];
            let mut settings: Settings =
                inherited.map(|(key, from)| (key.into(), self.value(broker, from).unwrap())).into();
            settings.insert("segment.ms".into(), "604800000".into());
            settings.insert(MIN_ISR.into(), self.min_isr(topic).to_string());
            settings.extend(topic.own.clone());
            let partitions = (0..).zip(&topic.partitions).map(|(index, partition)| Partition {
                index,
                leader: partition.leader,
                replicas: partition.replicas.clone(),
                isr: partition.isr.clone(),
            });
            for (index, partition) in (0..).zip(&topic.partitions) {
                let id = PartitionId { topic: topic.name.clone(), index };
                observation.reassignments.extend(partition.adding.map(|node| (id, vec![node])));
            }
            let (name, own) = (topic.name.clone(), topic.own.keys().cloned().collect());
            observation.topics.push(Topic { name, settings, own, partitions: partitions.collect() });
        }
        observation
    }

    fn describe(&self, node: &cluster::Node) -> Node {
        let answers = node.answers(self.now);
        let config = (answers && (node.broker || self.release >= Release::new(3, 7))).then(|| NodeConfig {
            effective: KEYS.iter().map(|(key, ..)| (key.to_string(), self.value(node, key))).collect(),
            broker: values(&node.own),
            cluster: values(&self.overrides),
            file: values(&node.started_file()),
        });
        let catching_up = matches!(node.life, cluster::Life::Up { syncs_at } if self.now < syncs_at);
        Node {
            id: node.id,
            broker: node.broker,
            controller: node.votes,
            rack: node.rack.clone(),
            release: answers.then_some(self.release),
            answers,
            fenced: node.is_fenced(self.now),
            config,
            catching_up_bytes: if catching_up { self.now as u64 } else { 0 },
            agent: node.report.as_ref().map(|(_, report)| report.clone()),
            agent_answers: node.report.as_ref().is_some_and(|(at, _)| self.now - at < AGENT_FRESH),
            ..Node::default()
        }
    }
}

fn values(settings: &Settings) -> Values {
    settings.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect()
}
