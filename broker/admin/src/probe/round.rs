//! One round of the probe through one broker.

use std::time::Duration;

use jiff::Timestamp;
use kafconf_planner::{NodeId, Observation, PartitionId, Reading, SignalState};
use kafka_protocol::ResponseError;
use tokio::time::Instant;

use super::group::{COMMIT_LIMIT, OFFSETS_TOPIC, Reader, group_on};
use super::records::WRITE_LIMIT;
use super::setback::{Setback, judge, persist};
use super::topic::PROBE_NAME;
use crate::Admin;
use crate::address::Address;

/// After this long without a round, the next one is the first of a rollout.
const QUIET: Duration = Duration::from_secs(120);
/// Kafka's default for `group.initial.rebalance.delay.ms`.
const INITIAL_DELAY: Duration = Duration::from_secs(3);

/// What a round needs to know of the cluster.
#[derive(Clone, Debug)]
pub struct ProbeTarget {
    broker: NodeId,
    all_brokers: Vec<NodeId>,
    all_answer: bool,
    initial_delay: Duration,
}

/// A record that was written and read back.
struct RoundTrip {
    partition: i32,
    offset: i64,
    written_in: Duration,
    read_in: Duration,
}

impl ProbeTarget {
    pub fn new(broker: NodeId, observation: &Observation) -> Self {
        let initial_delay = || {
            let settings = &observation.node(broker)?.config.as_ref()?.effective;
            settings.get("group.initial.rebalance.delay.ms")?.as_ref()?.parse::<u32>().ok()
        };
        Self {
            broker,
            all_brokers: observation.brokers().map(|node| node.id).collect(),
            all_answer: observation.brokers().all(|node| node.answers),
            initial_delay: initial_delay().map_or(INITIAL_DELAY, |ms| Duration::from_millis(ms.into())),
        }
    }
}

impl Admin {
    /// Writes to a partition that the broker leads and reads the record back, then joins a group that it coordinates
    /// and commits. The topic is made if it is missing.
    pub async fn probe_through(&self, target: &ProbeTarget) -> Reading {
        let began_at = Timestamp::now();
        let (state, detail) = match Box::pin(self.round(target)).await {
            Ok(values) => (SignalState::Well, values),
            Err(Setback::Refused(detail) | Setback::Faltering(detail)) => (SignalState::Harmed, detail),
            Err(Setback::Moving(detail) | Setback::Untried(detail)) => (SignalState::Unknown, detail),
        };
        Reading { began_at, state, detail }
    }

    async fn round(&self, target: &ProbeTarget) -> Result<String, Setback> {
        let address = &self.route(Some(target.broker)).await.map_err(|error| Setback::Untried(error.to_string()))?;
        self.begin_round(target, address).await;
        let trip = persist(WRITE_LIMIT, || self.round_trip(target, address)).await?;
        let group = persist(COMMIT_LIMIT, || self.use_group(target, address, &trip)).await?;
        Ok(format!("wrote in {} ms, read in {} ms, {group}", trip.written_in.as_millis(), trip.read_in.as_millis()))
    }

    /// Only the first round after a quiet time fits the topic to the brokers, and the others wait for it.
    async fn begin_round(&self, target: &ProbeTarget, address: &Address) {
        let mut last_probed = self.last_probed.lock().await;
        if target.all_answer && last_probed.is_none_or(|last| last.elapsed() > QUIET) {
            self.discard_unfit_probe_topic(address, &target.all_brokers).await;
        }
        *last_probed = Some(Instant::now());
    }

    async fn round_trip(&self, target: &ProbeTarget, address: &Address) -> Result<RoundTrip, Setback> {
        let partition = self.partition_led_by(target, address).await?;
        let began = Instant::now();
        let offset = self.write_record(address, partition).await?;
        let written_in = began.elapsed();
        self.read_record(address, partition, offset).await?;
        Ok(RoundTrip { partition, offset, written_in, read_in: began.elapsed() - written_in })
    }

    /// If the broker leads none, this sets about it and asks to be called again.
    async fn partition_led_by(&self, target: &ProbeTarget, address: &Address) -> Result<i32, Setback> {
        let topic = self.topic_on(address, PROBE_NAME).await?;
        if topic.error_code == ResponseError::UnknownTopicOrPartition.code() {
            self.create_probe_topic(address, &target.all_brokers).await?;
        }
        judge("finding the probe's topic", topic.error_code, None)?;

        let broker = target.broker.into();
        let own = topic.partitions.iter().find(|partition| partition.replica_nodes.first() == Some(&broker));
        let led = topic.partitions.iter().find(|partition| partition.leader_id == broker);
        let Some(partition) = own.or(led) else {
            return Err(Setback::Untried(format!(
                "no partition of `{PROBE_NAME}` is meant for it. Delete that topic, and the probe makes it anew"
            )));
        };
        if partition.leader_id == broker {
            return Ok(partition.partition_index);
        }
        if !partition.isr_nodes.contains(&broker) {
            return Err(Setback::Moving("its replica of the probe's partition is not in sync yet".to_owned()));
        }
        let id = PartitionId { topic: PROBE_NAME.to_owned(), index: partition.partition_index };
        Err(Setback::Moving(match self.elect_preferred(&[id]).await {
            Ok(()) => "it does not lead the probe's partition yet".to_owned(),
            Err(error) => format!("it cannot be made to lead the probe's partition: {error}"),
        }))
    }

    /// Says what was done.
    async fn use_group(&self, target: &ProbeTarget, address: &Address, trip: &RoundTrip) -> Result<String, Setback> {
        let offsets_topic = self.topic_on(address, OFFSETS_TOPIC).await?;
        // Our group would create it, with whatever settings the rollout has reached.
        if offsets_topic.error_code == ResponseError::UnknownTopicOrPartition.code() {
            return Ok("tried no group, as the cluster has never had one".to_owned());
        }
        if offsets_topic.error_code == ResponseError::TopicAuthorizationFailed.code() {
            return Err(Setback::Untried(format!("Kafka denies the probe. Grant it Describe on `{OFFSETS_TOPIC}`")));
        }
        judge("finding the groups' topic", offsets_topic.error_code, None)?;
        let Some(group) = group_on(target.broker, &offsets_topic) else {
            return Ok("tried no group, as it coordinates none".to_owned());
        };
        let reader = Reader {
            coordinator: address,
            group,
            partition: trip.partition,
            next_offset: trip.offset.saturating_add(1),
            initial_delay: target.initial_delay,
        };
        let began = Instant::now();
        self.join_and_commit(target.broker, &reader).await?;
        Ok(format!("joined a group and committed in {} ms", began.elapsed().as_millis()))
    }
}
