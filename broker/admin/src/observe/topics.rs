//! Topics and partitions, as the brokers together see them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use futures_util::future::join_all;
use kafconf_planner::{NodeId, Partition, Topic};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_log_dirs_response::{DescribeLogDirsResult, DescribeLogDirsTopic};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{MetadataResponsePartition, MetadataResponseTopic};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeLogDirsRequest, MetadataRequest, TopicName};

use super::Look;
use super::listing::Listing;
use super::quorum::METADATA_TOPIC;
use crate::address::Address;
use crate::admin::{PATIENCE, text};
use crate::error::{check, printable};
use crate::{Admin, Error, PROBE_NAME};

const TOPIC_RESOURCE: i8 = 2;
const FROM_TOPIC: i8 = 1;

/// The replicas on one broker's disks.
pub(super) struct Holdings {
    id: NodeId,
    address: Address,
    replicas: Result<Replicas, Error>,
    failed_log_dirs: Vec<String>,
}

/// A look holds every replica of the cluster, and the reply as it is decoded would take three times the room.
#[derive(Default)]
struct Replicas {
    /// Each with its place in `sizes`.
    topics: Vec<(TopicName, Range<usize>)>,
    /// A partition's index, and its bytes.
    sizes: Vec<(i32, i64)>,
}

impl Replicas {
    fn of(directories: Vec<DescribeLogDirsResult>) -> Self {
        let mut replicas = Self::default();
        for topic in replicas_in(directories).into_iter().filter(|topic| topic.name.as_str() != METADATA_TOPIC) {
            let start = replicas.sizes.len();
            replicas.sizes.extend(topic.partitions.iter().map(|held| (held.partition_index, held.partition_size)));
            replicas.topics.push((topic.name, start..replicas.sizes.len()));
        }
        replicas
    }

    fn by_topic(&self) -> impl Iterator<Item = (&str, &[(i32, i64)])> {
        self.topics.iter().map(|(name, place)| (name.as_str(), &self.sizes[place.clone()]))
    }
}

impl Admin {
    pub(super) async fn holdings(&self, id: NodeId, address: &Address) -> Holdings {
        let directories = self.log_dirs(address).await;
        let failed_log_dirs = directories.iter().flatten().filter_map(failure_of).collect();
        Holdings { id, address: address.clone(), replicas: directories.map(Replicas::of), failed_log_dirs }
    }

    /// What the broker's log directories hold. ACLs on topics hide nothing here.
    pub(crate) async fn replicas_on(&self, broker: &Address) -> Result<Vec<DescribeLogDirsTopic>, Error> {
        self.log_dirs(broker).await.map(replicas_in)
    }

    async fn log_dirs(&self, broker: &Address) -> Result<Vec<DescribeLogDirsResult>, Error> {
        let reply = self.pool.call(broker, &DescribeLogDirsRequest::default().with_topics(None), PATIENCE).await?;
        check(reply.error_code, None, "Describe on the cluster")?;
        Ok(reply.results)
    }

    pub(super) async fn ask_topics(
        &self,
        look: &mut Look,
        listings: Vec<Listing>,
        brokers: Vec<Holdings>,
        extra_keys: &[&str],
    ) {
        let Some(first) = brokers.first() else { return };
        let mut topics = merge(listings.iter().map(Vec::as_slice));
        for id in topics.values().flat_map(|topic| &topic.partitions).flat_map(|partition| &partition.replicas) {
            look.node(*id);
        }
        let unlisted = weigh_replicas(look, &brokers, &topics);
        look.observation.hidden = self.hidden_among(unlisted, &first.address).await;
        let source = reassignment_source(look, &brokers, &topics);
        let (reassignments, ()) =
            tokio::join!(self.reassignments(source), self.describe_topics(look, &brokers, &mut topics, extra_keys));
        look.observation.reassignments = reassignments;
        look.observation.topics = topics.into_values().collect();
    }

    /// A topic on disk and not in the metadata is either hidden, or just being made or deleted. Asked by name, Kafka
    /// says which.
    async fn hidden_among(&self, mut unlisted: BTreeMap<&str, BTreeSet<i32>>, broker: &Address) -> Vec<String> {
        if unlisted.is_empty() {
            return Vec::new();
        }
        let names = unlisted.keys().map(|name| MetadataRequestTopic::default().with_name(Some(text(name).into())));
        let request =
            MetadataRequest::default().with_topics(Some(names.collect())).with_allow_auto_topic_creation(false);
        let reply = self.pool.call(broker, &request, PATIENCE).await;
        for topic in reply.iter().flat_map(|reply| &reply.topics) {
            if let Some(name) = &topic.name
                && topic.error_code != ResponseError::TopicAuthorizationFailed.code()
            {
                unlisted.remove(name.as_str());
            }
        }
        let partitions = unlisted.iter().flat_map(|(name, indexes)| indexes.iter().map(move |index| (name, index)));
        partitions.map(|(name, index)| printable(&format!("{name}-{index}"))).collect()
    }

    /// Inherited values depend on who answers, so each topic is described by one of its leaders.
    async fn describe_topics(
        &self,
        look: &mut Look,
        brokers: &[Holdings],
        topics: &mut BTreeMap<&str, Topic>,
        extra_keys: &[&str],
    ) {
        let keys: BTreeSet<&str> = Topic::KEYS.iter().chain(extra_keys).copied().collect();
        let keys: Vec<_> = keys.into_iter().map(text).collect();
        let mut requests = vec![DescribeConfigsRequest::default(); brokers.len()];
        for topic in topics.values() {
            let position = |leader: NodeId| brokers.iter().position(|broker| broker.id == leader);
            let asked = topic.partitions.iter().find_map(|partition| position(partition.leader?)).unwrap_or(0);
            requests[asked].resources.push(
                DescribeConfigsResource::default()
                    .with_resource_type(TOPIC_RESOURCE)
                    .with_resource_name(text(&topic.name))
                    .with_configuration_keys(Some(keys.clone())),
            );
        }
        let calls = brokers.iter().zip(&requests).filter(|(_, request)| !request.resources.is_empty());
        let replies = join_all(calls.map(|(broker, request)| self.pool.call(&broker.address, request, PATIENCE))).await;
        for reply in replies {
            let results = reply.map(|reply| reply.results).inspect_err(|error| look.gap("read topic settings", error));
            for result in results.unwrap_or_default() {
                let name = result.resource_name.as_str();
                if result.error_code == ResponseError::UnknownTopicOrPartition.code() {
                    // It has been deleted since the metadata was read.
                    topics.remove(name);
                    continue;
                }
                if let Err(error) =
                    check(result.error_code, result.error_message.as_deref(), "DescribeConfigs on topic `*`")
                {
                    look.gap("read topic settings", &error);
                }
                let Some(topic) = topics.get_mut(name) else { continue };
                for entry in result.configs {
                    if entry.config_source == FROM_TOPIC {
                        topic.own.insert(entry.name.to_string());
                    }
                    topic.settings.extend(entry.value.map(|value| (entry.name.to_string(), value.to_string())));
                }
            }
        }
    }
}

fn replicas_in(directories: Vec<DescribeLogDirsResult>) -> Vec<DescribeLogDirsTopic> {
    let topics = directories.into_iter().flat_map(|directory| directory.topics);
    topics.filter(|topic| topic.name.as_str() != PROBE_NAME).collect()
}

/// An offline directory, with Kafka's error.
fn failure_of(directory: &DescribeLogDirsResult) -> Option<String> {
    let error = ResponseError::try_from_code(directory.error_code)?;
    Some(printable(&format!("{}: {error}", directory.log_dir.as_str())))
}

/// The broker to ask about reassignments. There is no need while every replica is in sync, as a new one is not.
fn reassignment_source<'a>(
    look: &Look,
    brokers: &'a [Holdings],
    topics: &BTreeMap<&str, Topic>,
) -> Option<&'a Address> {
    let partitions = || topics.values().flat_map(|topic| &topic.partitions);
    if partitions().all(|partition| partition.isr.len() >= partition.replicas.len()) {
        return None;
    }
    let can_answer = |broker: &&Holdings| match look.observation.active_controller {
        // With ZooKeeper only the controller knows.
        Some(controller) => broker.id == controller,
        // A KRaft broker forwards the question, unless it is shutting down, when it leads nothing.
        None => partitions().any(|partition| partition.leader == Some(broker.id) && partition.isr.len() > 1),
    };
    brokers.iter().find(can_answer).or(brokers.first()).map(|broker| &broker.address)
}

/// Sums up each broker's replicas that are out of sync, and returns the partitions of topics that nobody lists.
fn weigh_replicas<'a>(
    look: &mut Look,
    brokers: &'a [Holdings],
    topics: &BTreeMap<&str, Topic>,
) -> BTreeMap<&'a str, BTreeSet<i32>> {
    let mut unlisted = BTreeMap::<_, BTreeSet<_>>::new();
    let lagging_of = |topic: &Topic| -> BTreeMap<i32, Vec<NodeId>> {
        let lagging = topic.partitions.iter().filter(|partition| partition.isr.len() < partition.replicas.len());
        lagging.map(|partition| (partition.index, partition.isr.clone())).collect()
    };
    // For each topic, the ISRs of those partitions that lack a replica.
    let short_isrs: HashMap<&str, _> = topics.iter().map(|(name, topic)| (*name, lagging_of(topic))).collect();
    for broker in brokers {
        let held = broker.replicas.as_ref().inspect_err(|error| look.gap("list the log directories", error));
        let mut behind = 0_u64;
        for (name, sizes) in held.into_iter().flat_map(Replicas::by_topic) {
            let Some(isrs) = short_isrs.get(name) else {
                unlisted.entry(name).or_default().extend(sizes.iter().map(|(index, _)| *index));
                continue;
            };
            for (index, size) in sizes {
                if isrs.get(index).is_some_and(|isr| !isr.contains(&broker.id)) {
                    behind = behind.saturating_add((*size).try_into().unwrap_or(0));
                }
            }
        }
        let node = look.node(broker.id);
        node.catching_up_bytes = behind;
        node.failed_log_dirs.clone_from(&broker.failed_log_dirs);
    }
    unlisted
}

/// Leader and replicas come from the broker with the newest word; a replica is in sync only if all agree.
fn merge<'a>(views: impl Iterator<Item = &'a [MetadataResponseTopic]>) -> BTreeMap<&'a str, Topic> {
    let mut reports = BTreeMap::<&str, Vec<&MetadataResponsePartition>>::new();
    for topic in views.flatten().filter(|topic| !topic.partitions.is_empty()) {
        if let Some(name) = &topic.name {
            reports.entry(name.as_str()).or_default().extend(&topic.partitions);
        }
    }
    let partition = |reports: &[&MetadataResponsePartition]| {
        let newest = reports[reports.len() - 1];
        let in_sync = newest.isr_nodes.iter().filter(|id| reports.iter().all(|report| report.isr_nodes.contains(id)));
        Partition {
            index: newest.partition_index,
            leader: Some(newest.leader_id.0).filter(|id| *id >= 0),
            replicas: newest.replica_nodes.iter().map(|id| id.0).collect(),
            isr: in_sync.map(|id| id.0).collect(),
        }
    };
    let topic = |(name, mut reports): (&'a str, Vec<&MetadataResponsePartition>)| {
        reports.sort_by_key(|report| (report.partition_index, report.leader_epoch));
        let partitions = reports.chunk_by(|a, b| a.partition_index == b.partition_index).map(partition).collect();
        (name, Topic { name: name.to_owned(), partitions, ..Topic::default() })
    };
    reports.into_iter().map(topic).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(leader: NodeId, epoch: i32, isr: &[NodeId]) -> [MetadataResponseTopic; 1] {
        let partition = MetadataResponsePartition::default()
            .with_leader_id(leader.into())
            .with_leader_epoch(epoch)
            .with_replica_nodes(vec![1.into(), 2.into(), 3.into()])
            .with_isr_nodes(isr.iter().map(|id| (*id).into()).collect());
        [MetadataResponseTopic::default().with_name(Some(text("t").into())).with_partitions(vec![partition])]
    }

    #[test]
    fn a_stale_broker_neither_names_the_leader_nor_widens_the_isr() {
        let (fresh, stale) = (view(2, 5, &[2, 3]), view(1, 4, &[1, 2, 3]));
        let expected = [Partition { index: 0, leader: Some(2), replicas: vec![1, 2, 3], isr: vec![2, 3] }];
        assert_eq!(merge([&fresh[..], &stale[..]].into_iter())["t"].partitions, expected);
        assert_eq!(merge([&stale[..], &fresh[..]].into_iter())["t"].partitions, expected);
    }

    #[test]
    fn a_replica_that_one_broker_doubts_is_not_in_sync() {
        let (grown, before) = (view(2, 5, &[1, 2, 3]), view(2, 5, &[2, 3]));
        assert_eq!(merge([&before[..], &grown[..]].into_iter())["t"].partitions[0].isr, [2, 3]);
    }
}
