//! Where logs end, and where groups stand in them. This takes `Describe` alone, and reads no record.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use jiff::Timestamp;
use kafconf_planner::{Commit, NodeId, Observation, Offsets, PartitionId, PartitionOffsets};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{ListGroupsRequest, ListOffsetsRequest, OffsetFetchRequest};

use crate::admin::text;
use crate::error::{check, printable};
use crate::pool::within;
use crate::{Admin, Error, is_probe_group};

const LIMIT: Duration = Duration::from_secs(3);
const LATEST: i64 = -1;
const GROUPS_PER_REQUEST: usize = 500;

/// Partition indexes by topic.
type Partitions<'a> = BTreeMap<&'a str, BTreeSet<i32>>;

/// Which end of a log to ask for. The number is the replica id that gets it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    /// As a consumer, of the leader.
    HighWatermark = -1,
    /// As Kafka's "debugging replica", to which a follower answers too.
    OwnLog = -2,
}

impl Admin {
    /// The offsets of `wanted`, from the brokers that answered in `observation`. It fails if it gets none at all.
    pub async fn read_offsets(&self, observation: &Observation, wanted: &[PartitionId]) -> Result<Offsets, Error> {
        let at = Timestamp::now();
        let mut partitions = Partitions::new();
        for partition in wanted {
            partitions.entry(&partition.topic).or_default().insert(partition.index);
        }
        let answering: BTreeSet<_> = observation.brokers().filter(|node| node.answers).map(|node| node.id).collect();
        let mut questions = questions(observation, &partitions);
        questions.retain(|(broker, _), _| answering.contains(broker));
        let (ends, commits) = tokio::join!(
            join_all(questions.iter().map(|((broker, end), asked)| self.log_ends(*broker, *end, asked))),
            try_join_all(answering.iter().map(|broker| self.commits_on(*broker, &partitions))),
        );

        let mut found = BTreeMap::<PartitionId, PartitionOffsets>::new();
        let mut failure = answering.is_empty().then_some(Error::NoAddress);
        for ((broker, end), reply) in questions.into_keys().zip(ends) {
            for (partition, offset) in reply.map_err(|error| failure = Some(error)).unwrap_or_default() {
                let offsets = found.entry(partition).or_default();
                match end {
                    End::HighWatermark => offsets.high_watermark = Some(offset),
                    End::OwnLog => drop(offsets.log_ends.insert(broker, offset)),
                }
            }
        }
        if let Some(error) = failure
            && found.is_empty()
        {
            return Err(error);
        }
        let commits = commits.map(|commits| commits.concat()).map_err(|error| error.to_string());
        Ok(Offsets { at, partitions: found, commits })
    }

    /// A partition that the broker cannot speak for, say because its leader has just moved, is left out.
    async fn log_ends(
        &self,
        broker: NodeId,
        end: End,
        asked: &Partitions<'_>,
    ) -> Result<Vec<(PartitionId, i64)>, Error> {
        let topics = asked.iter().map(|(name, indexes)| {
            let latest = |index| ListOffsetsPartition::default().with_partition_index(index).with_timestamp(LATEST);
            let partitions = indexes.iter().copied().map(latest).collect();
            ListOffsetsTopic::default().with_name(text(name).into()).with_partitions(partitions)
        });
        let request = ListOffsetsRequest::default().with_replica_id((end as i32).into()).with_topics(topics.collect());
        let reply = self.pool.call(&self.route(Some(broker)).await?, &request, LIMIT).await?;

        let (mut ends, mut refusal) = (Vec::new(), None);
        for topic in &reply.topics {
            for partition in &topic.partitions {
                let id = PartitionId { topic: topic.name.to_string(), index: partition.partition_index };
                match check(partition.error_code, None, "Describe on topic `*`") {
                    Ok(()) if partition.offset >= 0 => ends.push((id, partition.offset)),
                    Ok(()) => {}
                    Err(error) => refusal = Some(error),
                }
            }
        }
        match refusal {
            Some(error) if ends.is_empty() => Err(error),
            _ => Ok(ends),
        }
    }

    /// What the groups that a broker coordinates have committed for `wanted`.
    async fn commits_on(&self, coordinator: NodeId, wanted: &Partitions<'_>) -> Result<Vec<Commit>, Error> {
        let broker = &self.route(Some(coordinator)).await?;
        let groups = within(LIMIT, broker, async {
            let mut listed = self.pool.call(broker, &ListGroupsRequest::default(), LIMIT).await?;
            check(listed.error_code, None, "Describe on group `*`")?;
            listed.groups.retain(|group| !is_probe_group(&group.group_id));
            let mut groups = Vec::new();
            for batch in listed.groups.chunks(GROUPS_PER_REQUEST) {
                let all_topics = OffsetFetchRequestGroup::default().with_topics(None);
                let asked = batch.iter().map(|group| all_topics.clone().with_group_id(group.group_id.clone()));
                let request = OffsetFetchRequest::default().with_groups(asked.collect());
                groups.extend(self.pool.call(broker, &request, LIMIT).await?.groups);
            }
            Ok(groups)
        });

        // A group that has just moved or gone has no topics in the reply.
        let mut commits = Vec::new();
        for group in groups.await? {
            for topic in &group.topics {
                let Some(indexes) = wanted.get(topic.name.as_str()) else { continue };
                let known = topic.partitions.iter().filter(|at| at.error_code == 0 && at.committed_offset >= 0);
                commits.extend(known.filter(|at| indexes.contains(&at.partition_index)).map(|at| Commit {
                    group: printable(&group.group_id),
                    coordinator,
                    partition: PartitionId { topic: topic.name.to_string(), index: at.partition_index },
                    offset: at.committed_offset,
                }));
            }
        }
        Ok(commits)
    }
}

/// What to ask each broker.
fn questions<'a>(observation: &'a Observation, wanted: &Partitions) -> BTreeMap<(NodeId, End), Partitions<'a>> {
    let mut questions = BTreeMap::<_, Partitions>::new();
    for topic in &observation.topics {
        let Some(indexes) = wanted.get(topic.name.as_str()) else { continue };
        for partition in topic.partitions.iter().filter(|partition| indexes.contains(&partition.index)) {
            let of_leader = partition.leader.map(|leader| (leader, End::HighWatermark));
            let of_replicas = partition.replicas.iter().map(|replica| (*replica, End::OwnLog));
            for question in of_replicas.chain(of_leader) {
                questions.entry(question).or_default().entry(&topic.name).or_default().insert(partition.index);
            }
        }
    }
    questions
}
