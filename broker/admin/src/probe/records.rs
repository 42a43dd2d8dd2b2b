//! The probe as a producer and a reader.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use jiff::Timestamp;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{FetchRequest, ProduceRequest};
use kafka_protocol::records::{
    Compression, NO_PARTITION_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE, Record, RecordBatchDecoder,
    RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

use super::setback::{Setback, judge};
use super::topic::PROBE_NAME;
use crate::address::Address;
use crate::admin::text;
use crate::{Admin, Error};

pub(super) const WRITE_LIMIT: Duration = Duration::from_secs(5);
/// With the write's, this makes 20 s for the round trip.
const READ_LIMIT: Duration = Duration::from_secs(15);
const VALUE_BYTES: usize = 4096;
/// A real record has waited in a batch, or is being retried.
const RECORD_AGE_MS: i64 = 1000;
const ALL_REPLICAS: i16 = -1;
const FETCH_BYTES: i32 = 1 << 20;

impl Admin {
    /// Writes one record with `acks=all`, and returns its offset.
    pub(super) async fn write_record(&self, leader: &Address, partition: i32) -> Result<i64, Setback> {
        const DOING: &str = "writing a record of 4 KiB";
        let data = PartitionProduceData::default().with_index(partition).with_records(Some(batch()?));
        let topic = TopicProduceData::default().with_name(text(PROBE_NAME).into()).with_partition_data(vec![data]);
        let request = ProduceRequest::default()
            .with_acks(ALL_REPLICAS)
            .with_timeout_ms(WRITE_LIMIT.as_millis() as i32)
            .with_topic_data(vec![topic]);
        // A second more, so that the broker's own word on a time-out gets here.
        let reply = self.probe_pool.call(leader, &request, WRITE_LIMIT + Duration::from_secs(1)).await;
        let reply = reply.map_err(|error| Setback::of_call(DOING, &error))?;
        let result = reply.responses.first().and_then(|topic| topic.partition_responses.first());
        let result = result.ok_or_else(|| Setback::of_call(DOING, &Error::incomplete(leader)))?;
        let of_record = result.record_errors.first().and_then(|error| error.batch_index_error_message.as_deref());
        judge(DOING, result.error_code, of_record.or(result.error_message.as_deref()))?;
        Ok(result.base_offset)
    }

    /// Fetches the batch at `offset`. The broker may have compressed it, so its checksum and its place must do.
    pub(super) async fn read_record(&self, leader: &Address, partition: i32, offset: i64) -> Result<(), Setback> {
        const DOING: &str = "reading the record back";
        let wanted = FetchPartition::default()
            .with_partition(partition)
            .with_fetch_offset(offset)
            .with_partition_max_bytes(FETCH_BYTES);
        let topic = FetchTopic::default().with_topic(text(PROBE_NAME).into()).with_partitions(vec![wanted]);
        let request = FetchRequest::default()
            .with_max_wait_ms(500)
            .with_min_bytes(1)
            .with_max_bytes(FETCH_BYTES)
            .with_topics(vec![topic]);
        let reply = self.probe_pool.call(leader, &request, READ_LIMIT).await;
        let reply = reply.map_err(|error| Setback::of_call(DOING, &error))?;
        judge(DOING, reply.error_code, None)?;
        let nothing = || Setback::Faltering(format!("{DOING}: the broker acknowledged it, and does not return it"));
        let result = reply.responses.first().and_then(|topic| topic.partitions.first()).ok_or_else(nothing)?;
        judge(DOING, result.error_code, None)?;
        if result.preferred_read_replica.0 >= 0 {
            // A replica selector sends readers elsewhere, which is all that this broker does for them.
            return Ok(());
        }
        let mut records = first_batch(result.records.clone().unwrap_or_default());
        match RecordBatchDecoder::decode_batch_info(&mut records) {
            Ok(batches) if batches.iter().any(|batch| batch.min_offset == offset) => Ok(()),
            Ok(_) => Err(nothing()),
            Err(error) => Err(Setback::Refused(format!("{DOING}: {error}"))),
        }
    }
}

/// A reply may end in the middle of a later batch.
fn first_batch(mut records: Bytes) -> Bytes {
    const BEFORE_LENGTH: usize = 8;
    if let Some(length) = records.get(BEFORE_LENGTH..).and_then(<[u8]>::first_chunk::<4>) {
        records.truncate((u32::from_be_bytes(*length) as usize).saturating_add(BEFORE_LENGTH + 4));
    }
    records
}

/// One keyed record. Its value is random, so that no compression shrinks it.
fn batch() -> Result<Bytes, Setback> {
    let unmade = |error: &dyn std::fmt::Display| Setback::Untried(format!("no record could be made: {error}"));
    let mut value = vec![0; VALUE_BYTES];
    aws_lc_rs::rand::fill(&mut value).map_err(|error| unmade(&error))?;
    let record = Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: NO_PARTITION_LEADER_EPOCH,
        producer_id: NO_PRODUCER_ID,
        producer_epoch: NO_PRODUCER_EPOCH,
        timestamp_type: TimestampType::Creation,
        offset: 0,
        sequence: NO_SEQUENCE,
        timestamp: Timestamp::now().as_millisecond() - RECORD_AGE_MS,
        key: Some(Bytes::from_static(b"kafconf")),
        value: Some(value.into()),
        headers: Default::default(),
    };
    let mut bytes = BytesMut::new();
    let options = RecordEncodeOptions { version: 2, compression: Compression::None };
    RecordBatchEncoder::encode(&mut bytes, [&record], &options).map_err(|error| unmade(&error))?;
    Ok(bytes.freeze())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_read_although_the_next_is_cut_short() {
        let whole = batch().unwrap();
        assert_eq!(first_batch([&whole[..], &whole[..100]].concat().into()), whole);
    }

    #[test]
    fn no_cut_of_a_batch_passes_for_one() {
        let whole = batch().unwrap();
        for length in 0..100 {
            let batches = RecordBatchDecoder::decode_batch_info(&mut first_batch(whole.slice(..length)));
            assert!(batches.unwrap_or_default().is_empty(), "{length}");
        }
    }
}
