//! The probe's topic: a partition for each broker to lead.

use std::collections::BTreeSet;

use kafconf_planner::NodeId;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{CreateTopicsRequest, DeleteTopicsRequest, MetadataRequest};

use super::setback::{Setback, judge};
use crate::address::Address;
use crate::admin::{PATIENCE, text};
use crate::{Admin, Error};

/// The name of the probe's topic, and the start of its groups' names.
pub const PROBE_NAME: &str = "__kafconf_probe";

const MOST_REPLICAS: usize = 3;
/// These keep it small. All else it inherits from the brokers, so that it feels what other topics feel.
const OWN_SETTINGS: [(&str, &str); 3] =
    [("cleanup.policy", "delete"), ("retention.ms", "600000"), ("segment.ms", "600000")];

pub fn is_probe_group(group: &str) -> bool {
    group.starts_with(PROBE_NAME)
}

impl Admin {
    /// A topic as `broker` sees it. Asking creates nothing.
    pub(super) async fn topic_on(&self, broker: &Address, name: &str) -> Result<MetadataResponseTopic, Setback> {
        let topic = MetadataRequestTopic::default().with_name(Some(text(name).into()));
        let request = MetadataRequest::default().with_topics(Some(vec![topic])).with_allow_auto_topic_creation(false);
        let reply = self.probe_pool.call(broker, &request, self.probe).await;
        // Clients turn away from a broker that is down, and a fresh connection tells of one that shuts them out.
        let topic = reply.and_then(|mut reply| reply.topics.pop().ok_or_else(|| Error::incomplete(broker)));
        topic.map_err(|error| Setback::Untried(format!("it cannot be probed: {error}")))
    }

    pub(super) async fn create_probe_topic(&self, through: &Address, brokers: &[NodeId]) -> Result<(), Setback> {
        const DOING: &str = "the probe's topic cannot be made";
        let assignments = layout(brokers).into_iter().zip(0..).map(|(replicas, index)| {
            let replicas = replicas.into_iter().map(Into::into).collect();
            CreatableReplicaAssignment::default().with_partition_index(index).with_broker_ids(replicas)
        });
        let settings = OWN_SETTINGS
            .map(|(key, value)| CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value))));
        let topic = CreatableTopic::default()
            .with_name(text(PROBE_NAME).into())
            .with_num_partitions(-1)
            .with_replication_factor(-1)
            .with_assignments(assignments.collect())
            .with_configs(settings.into());
        let request =
            CreateTopicsRequest::default().with_topics(vec![topic]).with_timeout_ms(PATIENCE.as_millis() as i32 / 2);
        let reply = async { self.probe_pool.call(&self.topic_maker(through).await?, &request, PATIENCE).await };
        let reply = reply.await.map_err(|error| Setback::Untried(format!("{DOING}: {error}")))?;
        // The round through another broker may have been quicker.
        let mut results =
            reply.topics.iter().filter(|topic| topic.error_code != ResponseError::TopicAlreadyExists.code());
        let outcome = results.try_for_each(|topic| judge(DOING, topic.error_code, topic.error_message.as_deref()));
        outcome.map_err(|setback| Setback::Untried(setback.into_detail()))
    }

    /// Deletes a topic that was made for other brokers than these, so that it is made anew. If that fails, the rounds
    /// say which broker it leaves out.
    pub(super) async fn discard_unfit_probe_topic(&self, through: &Address, brokers: &[NodeId]) {
        let Ok(topic) = self.topic_on(through, PROBE_NAME).await else { return };
        let replicas: Vec<Vec<_>> =
            topic.partitions.iter().map(|partition| partition.replica_nodes.iter().map(|id| id.0).collect()).collect();
        if replicas.is_empty() || fits(&replicas, brokers) {
            return;
        }
        let request = DeleteTopicsRequest::default()
            .with_topics(vec![DeleteTopicState::default().with_name(Some(text(PROBE_NAME).into()))])
            .with_timeout_ms(PATIENCE.as_millis() as i32 / 2);
        if let Ok(maker) = self.topic_maker(through).await {
            let _ = self.probe_pool.call_once(&maker, &request, PATIENCE).await;
        }
    }

    /// With ZooKeeper only the controller makes topics. KRaft names some live broker in its place, which forwards.
    async fn topic_maker(&self, through: &Address) -> Result<Address, Error> {
        let controller = self.brokers_known_to(through, self.probe).await?.controller_id.0;
        self.route(Some(controller)).await
    }
}

/// The replicas of each partition: a broker, and those after it.
fn layout(brokers: &[NodeId]) -> Vec<Vec<NodeId>> {
    let replicas = |first| brokers.iter().cycle().skip(first).take(brokers.len().min(MOST_REPLICAS)).copied().collect();
    (0..brokers.len()).map(replicas).collect()
}

fn fits(partitions: &[Vec<NodeId>], brokers: &[NodeId]) -> bool {
    let preferred: BTreeSet<_> = partitions.iter().filter_map(|replicas| replicas.first()).collect();
    let is_placed = |replicas: &Vec<NodeId>| {
        replicas.len() >= brokers.len().min(MOST_REPLICAS) && replicas.iter().all(|id| brokers.contains(id))
    };
    brokers.iter().all(|id| preferred.contains(id)) && partitions.iter().all(is_placed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_broker_leads_a_partition_of_up_to_three_replicas() {
        assert_eq!(layout(&[7]), [[7]]);
        assert_eq!(layout(&[1, 2]), [[1, 2], [2, 1]]);
        assert_eq!(layout(&[1, 2, 3, 4]), [[1, 2, 3], [2, 3, 4], [3, 4, 1], [4, 1, 2]]);
    }

    #[test]
    fn the_topic_fits_only_the_brokers_that_it_was_made_for() {
        let made = layout(&[1, 2, 3]);
        assert!(fits(&made, &[1, 2, 3]));
        assert!(!fits(&made, &[1, 2, 3, 4]) && !fits(&made, &[1, 2]));
    }
}
