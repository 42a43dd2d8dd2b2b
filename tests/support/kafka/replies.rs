//! The stand-in's replies, in the one version of each that it offers.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::wire::{Reader, Writer};
use super::{Cluster, RACKS, Size};

const LIST_OFFSETS: i16 = 2;
const METADATA: i16 = 3;
const LIST_GROUPS: i16 = 16;
const API_VERSIONS: i16 = 18;
const DESCRIBE_CONFIGS: i16 = 32;
const DESCRIBE_LOG_DIRS: i16 = 35;
const ALTER_CONFIGS: i16 = 44;
const DESCRIBE_QUORUM: i16 = 55;

const VERSIONS: [(i16, i16); 8] = [
    (LIST_OFFSETS, 7),
    (METADATA, 12),
    (LIST_GROUPS, 4),
    (API_VERSIONS, 3),
    (DESCRIBE_CONFIGS, 4),
    (DESCRIBE_LOG_DIRS, 4),
    (ALTER_CONFIGS, 1),
    (DESCRIBE_QUORUM, 1),
];
/// The `metadata.version` of Kafka 4.2.
const METADATA_LEVEL: i16 = 29;

impl Cluster {
    /// The reply in parts, without its length; or `None` to hang up.
    pub fn reply(&self, broker: i32, key: i16, correlation_id: i32, request: &mut Reader) -> Option<Vec<Arc<Vec<u8>>>> {
        let mut out = Writer::default();
        out.i32(correlation_id);
        if key == API_VERSIONS {
            api_versions(&mut out);
            return Some(vec![Arc::new(out.0)]);
        }
        out.no_tags();
        if key != DESCRIBE_QUORUM {
            let throttle_time = 0;
            out.i32(throttle_time);
        }
        let mut large_part = None;
        match key {
            METADATA => large_part = Some(self.metadata(broker, request, &mut out)?),
            DESCRIBE_LOG_DIRS => large_part = Some(self.log_dirs[broker as usize - 1].clone()),
            DESCRIBE_CONFIGS => self.describe_configs(broker, request, &mut out),
            ALTER_CONFIGS => self.alter_configs(request, &mut out),
            DESCRIBE_QUORUM => self.quorum(&mut out),
            LIST_OFFSETS => offsets(request, self.state().writes_end_at, &mut out),
            LIST_GROUPS => _ = out.i16(0).empty_list().no_tags(),
            _ => return None,
        }
        Some([Arc::new(out.0)].into_iter().chain(large_part).collect())
    }

    /// Writes the brokers, and returns the rest.
    fn metadata(&self, broker: i32, request: &mut Reader, out: &mut Writer) -> Option<Arc<Vec<u8>>> {
        let mut state = self.state();
        let alive = self.size.brokers - i32::from(state.missing_last.contains(&broker));
        out.list((1..=alive).zip(&self.ports), |out, (id, port)| {
            out.i32(id).text("127.0.0.1").i32((*port).into()).text(format!("rack-{}", id % RACKS).as_str())
        });
        out.text(format!("stand-in-{}", self.ports[0]).as_str()).i32(1);
        let wants_all_topics = request.length().is_none();
        if !wants_all_topics {
            return Some(Arc::new(topics(Size { topics: 0, ..self.size }, None)));
        }
        state.asked_to_list.push(broker);
        if state.refusing_listings.contains(&broker) {
            return None;
        }
        Some(if state.doubting.contains(&broker) { Arc::new(topics(self.size, Some(1))) } else { self.topics.clone() })
    }

    fn quorum(&self, out: &mut Writer) {
        let now = now_in_milliseconds();
        fn replica(out: &mut Writer, (id, now): (i32, i64)) -> &mut Writer {
            out.i32(id).i64(1).i64(now).i64(now)
        }
        out.i16(0).list(["__cluster_metadata"], |out, name| {
            out.text(name).list([0], |out, index| {
                let (leader, epoch, high_watermark) = (1, 1, 1);
                out.i32(index).i16(0).i32(leader).i32(epoch).i64(high_watermark);
                out.list((1..=3).map(|id| (id, now)), replica)
                    .list((4..=self.size.brokers).map(|id| (id, now)), replica)
            })
        });
        out.no_tags();
    }
}

fn api_versions(out: &mut Writer) {
    out.i16(0).list(VERSIONS, |out, (key, version)| out.i16(key).i16(version).i16(version)).i32(0);
    let mut features = Writer::default();
    features.list(["metadata.version"], |out, name| out.text(name).i16(7).i16(METADATA_LEVEL));
    let (tagged_fields, supported_features) = (1, 0);
    out.varint(tagged_fields).varint(supported_features).varint(features.0.len()).raw(&features.0);
}

/// The end of a Metadata reply.
pub fn topics(size: Size, out_of_sync: Option<i32>) -> Vec<u8> {
    let mut out = Writer::default();
    out.list(0..size.topics, |out, topic| {
        out.i16(0).text(topic_name(topic).as_str()).raw(&i128::from(topic + 1).to_be_bytes()).i8(0);
        out.list(0..size.partitions_per_topic, |out, index| {
            let replicas = size.replicas(topic, index);
            let isr: Vec<i32> = replicas.into_iter().filter(|id| Some(*id) != out_of_sync).collect();
            out.i16(0).i32(index).i32(isr[0]).i32(0).ids(&replicas).ids(&isr).ids(&[])
        });
        let authorized_operations = i32::MIN;
        out.i32(authorized_operations)
    });
    out.no_tags();
    out.0
}

/// The end of a broker's DescribeLogDirs reply.
pub fn log_dirs(size: Size, broker: i32) -> Vec<u8> {
    let held = |topic| -> Vec<i32> {
        (0..size.partitions_per_topic).filter(|index| size.replicas(topic, *index).contains(&broker)).collect()
    };
    let mut out = Writer::default();
    out.i16(0).list(["/var/lib/kafka"], |out, directory| {
        let topics = (0..size.topics).map(|topic| (topic, held(topic))).filter(|(_, indexes)| !indexes.is_empty());
        out.i16(0).text(directory).list(topics, |out, (topic, indexes)| {
            out.text(topic_name(topic).as_str()).list(indexes, |out, index| out.i32(index).i64(1 << 20).i64(0).i8(0))
        });
        let (total_bytes, usable_bytes) = (1 << 40, 1 << 39);
        out.i64(total_bytes).i64(usable_bytes)
    });
    out.no_tags();
    out.0
}

/// Every partition gains a hundred records a second.
fn offsets(request: &mut Reader, writes_end_at: Option<i64>, out: &mut Writer) {
    let _replica_and_isolation = request.take::<5>();
    let partition = |request: &mut Reader| {
        let (index, _epoch_and_time) = (request.i32(), request.take::<12>());
        index
    };
    let topics = request.list(|request| (request.text().unwrap(), request.list(partition)));
    let end = now_in_milliseconds().min(writes_end_at.unwrap_or(i64::MAX)) / 10;
    out.list(topics, |out, (name, indexes)| {
        out.text(name.as_str()).list(indexes, |out, index| out.i32(index).i16(0).i64(-1).i64(end).i32(0))
    });
    out.no_tags();
}

fn topic_name(number: i32) -> String {
    format!("orders.events-{number:05}")
}

fn now_in_milliseconds() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}
