//! Offsets and sizes of partitions, from their leaders.

use std::collections::{BTreeMap, HashMap};

use kafconf_planner::{NodeId, Observation, Topic};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};

use crate::address::Address;
use crate::admin::{PATIENCE, text};
use crate::error::check;
use crate::{Admin, Error};

pub(super) const LATEST: i64 = -1;
/// In tiered storage, if the topic has records there.
pub(super) const EARLIEST: i64 = -2;
pub(super) const EARLIEST_LOCAL: i64 = -4;
const AS_CONSUMER: i32 = -1;

/// A value for each partition, by topic and index.
pub(super) type ByPartition<T> = BTreeMap<String, HashMap<i32, T>>;

/// The partitions of one topic that one broker leads.
pub(super) struct Led<'a> {
    pub topic: &'a Topic,
    pub indexes: Vec<i32>,
}

impl Admin {
    /// The offset at each topic's `timestamp`. A topic without one is left out.
    pub(super) async fn offsets_at(
        &self,
        broker: &Address,
        led: &[Led<'_>],
        timestamp: impl Fn(&Led) -> Option<i64>,
    ) -> Result<ByPartition<i64>, Error> {
        let topic = |led: &Led| {
            let partition = ListOffsetsPartition::default().with_timestamp(timestamp(led)?);
            let partitions = led.indexes.iter().map(|index| partition.clone().with_partition_index(*index));
            Some(
                ListOffsetsTopic::default()
                    .with_name(text(&led.topic.name).into())
                    .with_partitions(partitions.collect()),
            )
        };
        let topics: Vec<_> = led.iter().filter_map(topic).collect();
        let mut offsets = ByPartition::new();
        if topics.is_empty() {
            return Ok(offsets);
        }
        let request = ListOffsetsRequest::default().with_replica_id(AS_CONSUMER.into()).with_topics(topics);
        for topic in self.pool.call(broker, &request, PATIENCE).await?.topics {
            let of_topic = offsets.entry(topic.name.to_string()).or_insert_with(HashMap::new);
            for partition in topic.partitions {
                check(partition.error_code, None, "Describe on topic `*`")?;
                of_topic.insert(partition.partition_index, partition.offset);
            }
        }
        Ok(offsets)
    }

    /// The bytes of each replica on the broker's own disks.
    pub(super) async fn sizes_on(&self, broker: &Address) -> Result<ByPartition<i64>, Error> {
        let mut sizes = ByPartition::<i64>::new();
        for topic in self.replicas_on(broker).await? {
            let replicas = topic.partitions.iter().filter(|replica| !replica.is_future_key);
            let of_topic = sizes.entry(topic.name.to_string()).or_default();
            of_topic.extend(replicas.map(|replica| (replica.partition_index, replica.partition_size)));
        }
        Ok(sizes)
    }
}

/// The partitions of the topics with these names, by leader.
pub(super) fn by_leader<'a, 'n>(
    observation: &'a Observation,
    names: impl Iterator<Item = &'n str>,
) -> Result<BTreeMap<NodeId, Vec<Led<'a>>>, Error> {
    let topics: HashMap<_, _> = observation.topics.iter().map(|topic| (topic.name.as_str(), topic)).collect();
    let mut by_leader = BTreeMap::<_, Vec<Led>>::new();
    for topic in names.filter_map(|name| topics.get(name)) {
        let mut indexes = BTreeMap::<_, Vec<_>>::new();
        for partition in &topic.partitions {
            let leader = partition.leader.ok_or_else(|| Error::Refused {
                code: ResponseError::LeaderNotAvailable.code(),
                message: format!("{}-{} has no leader", topic.name, partition.index),
            })?;
            indexes.entry(leader).or_default().push(partition.index);
        }
        for (leader, indexes) in indexes {
            by_leader.entry(leader).or_default().push(Led { topic, indexes });
        }
    }
    Ok(by_leader)
}
