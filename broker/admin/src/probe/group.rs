//! The probe as a member of a consumer group.
//!
//! It is a static member, which takes its own place again at once. So a round needs no memory of the last, and no
//! member that a crash has left behind holds up a rebalance.

use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use kafconf_planner::NodeId;
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, FindCoordinatorRequest, JoinGroupRequest,
    JoinGroupResponse, OffsetCommitRequest, SyncGroupRequest,
};
use kafka_protocol::protocol::Encodable;

use super::setback::{Setback, judge};
use super::topic::PROBE_NAME;
use crate::Admin;
use crate::address::Address;
use crate::admin::text;
use crate::wire::Request;

pub(super) const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub(super) const COMMIT_LIMIT: Duration = Duration::from_secs(10);

/// The defaults of Kafka's own consumer.
const SESSION_TIMEOUT_MS: i32 = 45_000;
const REBALANCE_TIMEOUT_MS: i32 = 300_000;
const PROTOCOL_TYPE: &str = "consumer";
const ASSIGNOR: &str = "range";
const INSTANCE: &str = "kafconf";

/// A group, and what it has read.
pub(super) struct Reader<'a> {
    pub coordinator: &'a Address,
    pub group: String,
    pub partition: i32,
    pub next_offset: i64,
    /// How long the broker makes a new group wait for more members.
    pub initial_delay: Duration,
}

impl Admin {
    pub(super) async fn join_and_commit(&self, broker: NodeId, reader: &Reader<'_>) -> Result<(), Setback> {
        self.confirm_coordinator(broker, reader).await?;
        let member = self.join(reader).await?;
        self.commit(reader, &member).await
    }

    /// This would create the offsets topic, so it must be known to exist.
    async fn confirm_coordinator(&self, broker: NodeId, reader: &Reader<'_>) -> Result<(), Setback> {
        const DOING: &str = "finding a group's coordinator";
        let request = FindCoordinatorRequest::default().with_coordinator_keys(vec![text(&reader.group)]);
        for found in self.ask(DOING, reader.coordinator, &request, COMMIT_LIMIT).await?.coordinators {
            judge(DOING, found.error_code, None)?;
            if found.node_id.0 != broker {
                return Err(Setback::Moving(format!("{DOING}: it has moved to node {}", found.node_id.0)));
            }
        }
        Ok(())
    }

    async fn join(&self, reader: &Reader<'_>) -> Result<JoinGroupResponse, Setback> {
        const DOING: &str = "joining a group with a session of 45 s";
        let subscription = ConsumerProtocolSubscription::default().with_topics(vec![text(PROBE_NAME)]);
        let protocol =
            JoinGroupRequestProtocol::default().with_name(text(ASSIGNOR)).with_metadata(embed(&subscription)?);
        let request = JoinGroupRequest::default()
            .with_group_id(text(&reader.group).into())
            .with_session_timeout_ms(SESSION_TIMEOUT_MS)
            .with_rebalance_timeout_ms(REBALANCE_TIMEOUT_MS)
            .with_group_instance_id(Some(text(INSTANCE)))
            .with_protocol_type(text(PROTOCOL_TYPE))
            .with_protocols(vec![protocol]);
        let member = self.ask(DOING, reader.coordinator, &request, COMMIT_LIMIT + reader.initial_delay).await?;
        judge(DOING, member.error_code, None)?;

        let owned =
            TopicPartition::default().with_topic(text(PROBE_NAME).into()).with_partitions(vec![reader.partition]);
        let assignment = SyncGroupRequestAssignment::default()
            .with_member_id(member.member_id.clone())
            .with_assignment(embed(&ConsumerProtocolAssignment::default().with_assigned_partitions(vec![owned]))?);
        let request = SyncGroupRequest::default()
            .with_group_id(text(&reader.group).into())
            .with_generation_id(member.generation_id)
            .with_member_id(member.member_id.clone())
            .with_group_instance_id(Some(text(INSTANCE)))
            .with_protocol_type(Some(text(PROTOCOL_TYPE)))
            .with_protocol_name(Some(text(ASSIGNOR)))
            .with_assignments(vec![assignment]);
        judge(DOING, self.ask(DOING, reader.coordinator, &request, COMMIT_LIMIT).await?.error_code, None)?;
        Ok(member)
    }

    async fn commit(&self, reader: &Reader<'_>, member: &JoinGroupResponse) -> Result<(), Setback> {
        const DOING: &str = "committing an offset";
        let offset = OffsetCommitRequestPartition::default()
            .with_partition_index(reader.partition)
            .with_committed_offset(reader.next_offset);
        let topic =
            OffsetCommitRequestTopic::default().with_name(text(PROBE_NAME).into()).with_partitions(vec![offset]);
        let request = OffsetCommitRequest::default()
            .with_group_id(text(&reader.group).into())
            .with_generation_id_or_member_epoch(member.generation_id)
            .with_member_id(member.member_id.clone())
            .with_group_instance_id(Some(text(INSTANCE)))
            .with_topics(vec![topic]);
        let reply = self.ask(DOING, reader.coordinator, &request, COMMIT_LIMIT).await?;
        let mut results = reply.topics.iter().flat_map(|topic| &topic.partitions);
        results.try_for_each(|result| judge(DOING, result.error_code, None))
    }

    async fn ask<R: Request>(
        &self,
        doing: &str,
        to: &Address,
        request: &R,
        limit: Duration,
    ) -> Result<R::Response, Setback> {
        self.probe_pool.call(to, request, limit).await.map_err(|error| Setback::of_call(doing, &error))
    }
}

/// The name of a group that `broker` coordinates, if it leads any partition of the offsets topic.
pub(super) fn group_on(broker: NodeId, offsets_topic: &MetadataResponseTopic) -> Option<String> {
    let count = offsets_topic.partitions.len();
    let led = offsets_topic.partitions.iter().filter(|partition| partition.leader_id.0 == broker);
    let led: Vec<_> = led.map(|partition| partition.partition_index as usize).collect();
    // Consecutive numbers hash too much alike to hit every partition, so they are scattered.
    let scattered = (0..count * 40).map(|number| (number as u32).wrapping_mul(0x9e37_79b1));
    let mut names = scattered.map(|number| format!("{PROBE_NAME}-{number:08x}"));
    names.find(|name| led.contains(&partition_of(name, count)))
}

/// Where Kafka keeps a group: by the size of Java's hash of its name.
fn partition_of(group: &str, partitions: usize) -> usize {
    let hash = group.bytes().fold(0_i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    hash.checked_abs().unwrap_or(0) as usize % partitions
}

/// A message of the consumer protocol, in its first version, as it travels inside a request.
fn embed(message: &impl Encodable) -> Result<Bytes, Setback> {
    let mut bytes = BytesMut::new();
    bytes.put_i16(0);
    message.encode(&mut bytes, 0).map_err(|error| Setback::Untried(format!("no request could be made: {error}")))?;
    Ok(bytes.freeze())
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::metadata_response::MetadataResponsePartition;

    use super::*;

    #[test]
    fn a_broker_that_leads_any_one_partition_gets_a_group() {
        for count in [1, 3, 31, 50, 62, 200] {
            let led_by_its_own = |index: i32| {
                MetadataResponsePartition::default().with_partition_index(index).with_leader_id(index.into())
            };
            let topic = MetadataResponseTopic::default().with_partitions((0..count).map(led_by_its_own).collect());
            for broker in 0..count {
                let group = group_on(broker, &topic).unwrap_or_else(|| panic!("none for {broker} of {count}"));
                assert_eq!(partition_of(&group, count as usize), broker as usize);
            }
            assert_eq!(group_on(count, &topic), None);
        }
    }
}
