//! What a shorter retention would delete, and who has not read it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use futures_util::future::try_join_all;
use kafconf_planner::{Exposure, GroupLag, NodeId, Observation, RetentionCut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::offset_fetch_response::OffsetFetchResponseGroup;
use kafka_protocol::messages::{ListGroupsRequest, ListOffsetsRequest, OffsetFetchRequest};

use crate::address::Address;
use crate::admin::{PATIENCE, text};
use crate::error::check;
use crate::{Admin, Error};

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const AS_CONSUMER: i32 = -1;
const GROUPS_PER_REQUEST: usize = 500;
const TRIES: u32 = 4;

/// A value for each partition, by topic and index.
type ByPartition<T> = BTreeMap<String, HashMap<i32, T>>;

/// The partitions of one topic that one broker leads.
struct Led<'a> {
    cut: &'a RetentionCut,
    indexes: Vec<i32>,
}

impl Admin {
    /// Upper bounds on what `cuts` would delete at `now_ms`, for the topics that would lose anything.
    pub async fn exposure(
        &self,
        observation: &Observation,
        cuts: &[RetentionCut],
        now_ms: i64,
    ) -> Result<Vec<Exposure>, Error> {
        // Leaders move and coordinators load, so a lookup may fail for a moment.
        for _ in 1..TRIES {
            match self.try_exposure(observation, cuts, now_ms).await {
                Err(error @ Error::Refused { .. }) if error.is_transient() => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                outcome => return outcome,
            }
        }
        self.try_exposure(observation, cuts, now_ms).await
    }

    async fn try_exposure(
        &self,
        observation: &Observation,
        cuts: &[RetentionCut],
        now_ms: i64,
    ) -> Result<Vec<Exposure>, Error> {
        let by_leader = by_leader(observation, cuts)?;
        let mut doomed = ByPartition::new();
        let of_leaders = by_leader.iter().map(|(leader, led)| self.doomed_on(*leader, led, now_ms));
        for (topic, ranges) in try_join_all(of_leaders).await?.into_iter().flatten() {
            doomed.entry(topic).or_insert_with(HashMap::new).extend(ranges);
        }
        if doomed.is_empty() {
            return Ok(Vec::new());
        }
        let coordinators = observation.brokers().filter(|node| node.answers).map(|node| self.groups_on(node.id));
        let groups: Vec<_> = try_join_all(coordinators).await?.into_iter().flatten().collect();
        Ok(sum_up(&doomed, &groups))
    }

    /// The offsets at stake in the partitions that `leader` leads.
    async fn doomed_on(&self, leader: NodeId, led: &[Led<'_>], now_ms: i64) -> Result<ByPartition<Range<i64>>, Error> {
        let broker = &self.route(Some(leader)).await?;
        let cutoff = |cut: &RetentionCut| cut.ms.filter(|ms| *ms >= 0).map(|ms| now_ms.saturating_sub(ms).max(0));
        let sizes = async {
            let by_size = led.iter().any(|led| led.cut.bytes.is_some());
            if by_size { self.replicas_on(broker).await } else { Ok(Vec::new()) }
        };
        let (first, last, kept, held) = tokio::try_join!(
            self.offsets(broker, led, |_| Some(EARLIEST)),
            self.offsets(broker, led, |_| Some(LATEST)),
            self.offsets(broker, led, cutoff),
            sizes,
        )?;
        let mut sizes = ByPartition::<i64>::new();
        for topic in held {
            let replicas = topic.partitions.iter().filter(|replica| !replica.is_future_key);
            let of_topic = sizes.entry(topic.name.to_string()).or_default();
            of_topic.extend(replicas.map(|replica| (replica.partition_index, replica.partition_size)));
        }

        let mut doomed = ByPartition::new();
        for (cut, index) in led.iter().flat_map(|led| led.indexes.iter().map(|index| (led.cut, *index))) {
            let get = |values: &ByPartition<i64>| values.get(&cut.topic)?.get(&index).copied();
            let (first, last) = get(&first).zip(get(&last)).ok_or_else(|| Error::incomplete(broker))?;
            // Kafka does not say how records spread over segments, so any record of an oversized partition may go.
            let oversized = cut.bytes.zip(get(&sizes)).is_some_and(|(limit, size)| (0..size).contains(&limit));
            let end = match get(&kept) {
                _ if oversized => last,
                Some(offset) if offset >= 0 => offset,
                Some(_none_is_recent) => last,
                None => first,
            };
            if (0..end).contains(&first) {
                doomed.entry(cut.topic.clone()).or_insert_with(HashMap::new).insert(index, first..end);
            }
        }
        Ok(doomed)
    }

    async fn offsets(
        &self,
        broker: &Address,
        led: &[Led<'_>],
        timestamp: impl Fn(&RetentionCut) -> Option<i64>,
    ) -> Result<ByPartition<i64>, Error> {
        let topic = |led: &Led| {
            let partition = ListOffsetsPartition::default().with_timestamp(timestamp(led.cut)?);
            let partitions = led.indexes.iter().map(|index| partition.clone().with_partition_index(*index));
            Some(
                ListOffsetsTopic::default()
                    .with_name(text(&led.cut.topic).into())
                    .with_partitions(partitions.collect()),
            )
        };
        let topics = led.iter().filter_map(topic).collect();
        let request = ListOffsetsRequest::default().with_replica_id(AS_CONSUMER.into()).with_topics(topics);
        let mut offsets = ByPartition::new();
        for topic in self.pool.call(broker, &request, PATIENCE).await?.topics {
            let of_topic = offsets.entry(topic.name.to_string()).or_insert_with(HashMap::new);
            for partition in topic.partitions {
                check(partition.error_code, None, "Describe on topic `*`")?;
                of_topic.insert(partition.partition_index, partition.offset);
            }
        }
        Ok(offsets)
    }

    /// The committed offsets of the groups that a broker coordinates.
    async fn groups_on(&self, coordinator: NodeId) -> Result<Vec<OffsetFetchResponseGroup>, Error> {
        const NEEDED: &str = "Describe on group `*`";
        let broker = &self.route(Some(coordinator)).await?;
        let listed = self.pool.call(broker, &ListGroupsRequest::default(), PATIENCE).await?;
        check(listed.error_code, None, NEEDED)?;
        let mut groups = Vec::new();
        for batch in listed.groups.chunks(GROUPS_PER_REQUEST) {
            let all_topics = OffsetFetchRequestGroup::default().with_topics(None);
            let wanted = batch.iter().map(|group| all_topics.clone().with_group_id(group.group_id.clone()));
            let request = OffsetFetchRequest::default().with_groups(wanted.collect());
            groups.extend(self.pool.call(broker, &request, PATIENCE).await?.groups);
        }
        // A share group has no offsets of this kind.
        groups.retain(|group| group.error_code != ResponseError::GroupIdNotFound.code());
        groups.iter().try_for_each(|group| check(group.error_code, None, NEEDED))?;
        Ok(groups)
    }
}

fn by_leader<'a>(observation: &Observation, cuts: &'a [RetentionCut]) -> Result<BTreeMap<NodeId, Vec<Led<'a>>>, Error> {
    let topics: HashMap<_, _> = observation.topics.iter().map(|topic| (&topic.name, topic)).collect();
    let mut by_leader = BTreeMap::<_, Vec<Led>>::new();
    for cut in cuts {
        let mut indexes = BTreeMap::<_, Vec<_>>::new();
        for partition in topics.get(&cut.topic).into_iter().flat_map(|topic| &topic.partitions) {
            let leader = partition.leader.ok_or_else(|| Error::Refused {
                code: ResponseError::LeaderNotAvailable.code(),
                message: format!("{}-{} has no leader", cut.topic, partition.index),
            })?;
            indexes.entry(leader).or_default().push(partition.index);
        }
        for (leader, indexes) in indexes {
            by_leader.entry(leader).or_default().push(Led { cut, indexes });
        }
    }
    Ok(by_leader)
}

fn sum_up(doomed: &ByPartition<Range<i64>>, groups: &[OffsetFetchResponseGroup]) -> Vec<Exposure> {
    let beyond = |range: &Range<i64>, offset: i64| range.end.abs_diff(offset.clamp(range.start, range.end));
    let mut lags = BTreeMap::<&str, Vec<GroupLag>>::new();
    for (group, topic) in groups.iter().flat_map(|group| group.topics.iter().map(move |topic| (group, topic))) {
        let Some(ranges) = doomed.get(topic.name.as_str()) else { continue };
        let committed: HashMap<_, _> =
            topic.partitions.iter().map(|at| (at.partition_index, at.committed_offset)).collect();
        // A group that reads the topic has read nothing of a partition for which it has no offset.
        let unread = ranges.iter().map(|(index, range)| beyond(range, committed.get(index).copied().unwrap_or(0)));
        let unread = unread.fold(0, u64::saturating_add);
        if unread > 0 {
            lags.entry(topic.name.as_str()).or_default().push(GroupLag { group: group.group_id.to_string(), unread });
        }
    }
    let exposure = |(topic, ranges): (&String, &HashMap<i32, Range<i64>>)| {
        let mut groups = lags.remove(topic.as_str()).unwrap_or_default();
        groups.sort_by(|a, b| a.group.cmp(&b.group));
        let records = ranges.values().map(|range| beyond(range, 0)).fold(0, u64::saturating_add);
        Exposure { topic: topic.clone(), records, groups }
    };
    doomed.iter().map(exposure).collect()
}
