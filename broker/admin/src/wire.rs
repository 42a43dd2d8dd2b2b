//! Frames and messages as bytes. Nothing that a peer sends may panic or exhaust memory here.

use std::ops::Range;

use bytes::{Buf, BufMut, Bytes, BytesMut, TryGetError};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Message, StrBytes};

/// The largest reply that we read. Metadata for a million partitions is about half of it.
pub(crate) const MAX_FRAME: usize = 128 << 20;

/// The longest list or string that we accept inside a reply.
const MAX_LENGTH: usize = 1 << 21;

/// Later versions of Fetch and Produce know a topic only by its id.
const LAST_WITH_TOPIC_NAMES: i16 = 12;

/// A request that we send. kafka-protocol has such a trait only together with its server side.
pub(crate) trait Request: Message + Encodable + HeaderVersion + Clone + Send + Sync + 'static {
    const KEY: ApiKey;
    type Response: Decodable + HeaderVersion + Send + 'static;
}

macro_rules! requests {
    ($($key:ident: $request:ty => $response:ty,)*) => {$(
        impl Request for $request {
            const KEY: ApiKey = ApiKey::$key;
            type Response = $response;
        }
    )*};
}

requests! {
    ApiVersions: ApiVersionsRequest => ApiVersionsResponse,
    CreateTopics: CreateTopicsRequest => CreateTopicsResponse,
    DeleteTopics: DeleteTopicsRequest => DeleteTopicsResponse,
    DescribeAcls: DescribeAclsRequest => DescribeAclsResponse,
    DescribeConfigs: DescribeConfigsRequest => DescribeConfigsResponse,
    DescribeLogDirs: DescribeLogDirsRequest => DescribeLogDirsResponse,
    DescribeQuorum: DescribeQuorumRequest => DescribeQuorumResponse,
    DescribeShareGroupOffsets: DescribeShareGroupOffsetsRequest => DescribeShareGroupOffsetsResponse,
    ElectLeaders: ElectLeadersRequest => ElectLeadersResponse,
    Fetch: FetchRequest => FetchResponse,
    FindCoordinator: FindCoordinatorRequest => FindCoordinatorResponse,
    IncrementalAlterConfigs: IncrementalAlterConfigsRequest => IncrementalAlterConfigsResponse,
    JoinGroup: JoinGroupRequest => JoinGroupResponse,
    ListGroups: ListGroupsRequest => ListGroupsResponse,
    ListOffsets: ListOffsetsRequest => ListOffsetsResponse,
    ListPartitionReassignments: ListPartitionReassignmentsRequest => ListPartitionReassignmentsResponse,
    ListTransactions: ListTransactionsRequest => ListTransactionsResponse,
    Metadata: MetadataRequest => MetadataResponse,
    OffsetCommit: OffsetCommitRequest => OffsetCommitResponse,
    OffsetFetch: OffsetFetchRequest => OffsetFetchResponse,
    Produce: ProduceRequest => ProduceResponse,
    SaslAuthenticate: SaslAuthenticateRequest => SaslAuthenticateResponse,
    SaslHandshake: SaslHandshakeRequest => SaslHandshakeResponse,
    SyncGroup: SyncGroupRequest => SyncGroupResponse,
}

/// A request as it goes on the wire, with its length in front.
pub(crate) fn encode<R: Request>(request: &R, version: i16, correlation_id: i32) -> Result<BytesMut, String> {
    let mut frame = BytesMut::new();
    frame.put_i32(0);
    RequestHeader::default()
        .with_request_api_key(R::KEY as i16)
        .with_request_api_version(version)
        .with_correlation_id(correlation_id)
        .with_client_id(Some(StrBytes::from_static_str("kafconf")))
        .encode(&mut frame, R::header_version(version))
        .and_then(|()| request.encode(&mut frame, version))
        .map_err(|error| error.to_string())?;
    let length = i32::try_from(frame.len() - 4).map_err(|_| "the request is too large")?;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

/// Decodes the reply to an `R` from a frame without its length.
///
/// Only flexible versions are safe to decode, and SaslHandshake, which has none and is checked by hand.
pub(crate) fn decode<R: Request>(frame: Bytes, version: i16, correlation_id: i32) -> Result<R::Response, String> {
    if !frame.starts_with(&correlation_id.to_be_bytes()) {
        return Err("it answers another request".into());
    }
    if R::KEY == ApiKey::SaslHandshake {
        let mechanisms = frame.get(6..10).map(|mut count| count.get_u32());
        if mechanisms.is_none_or(|count| count as usize > frame.len().min(MAX_LENGTH)) {
            return Err("a list is longer than the reply".into());
        }
    }
    let mut guarded = Guarded { bytes: frame, varint: 0, shift: 0 };
    ResponseHeader::decode(&mut guarded, R::Response::header_version(version))
        .and_then(|_| R::Response::decode(&mut guarded, version))
        .map_err(|error| error.to_string())
}

/// The highest version of `R` that both sides speak, among the flexible ones.
pub(crate) fn common_version<R: Request>(theirs: (i16, i16)) -> Option<i16> {
    let ours = match R::KEY {
        ApiKey::Fetch | ApiKey::Produce => LAST_WITH_TOPIC_NAMES,
        _ => R::VERSIONS.max,
    };
    let version = theirs.1.min(ours);
    let flexible = R::header_version(version) >= 2 || R::KEY == ApiKey::SaslHandshake;
    (flexible && version >= theirs.0.max(R::VERSIONS.min)).then_some(version)
}

/// A reply that refuses impossible lengths.
///
/// kafka-protocol reserves memory for a list before it reads it, so nine bytes can abort the process. In flexible
/// versions every length is a varint, read through `try_get_u8`; we follow along and fail the read.
struct Guarded {
    bytes: Bytes,
    varint: usize,
    shift: u32,
}

impl Buf for Guarded {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }

    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        let byte = self.bytes.try_get_u8()?;
        self.varint |= usize::from(byte & 0x7f) << self.shift;
        let continues = byte >= 0x80;
        // Tags are varints too, and are not lengths: hence the allowance of one byte's worth.
        if self.varint > MAX_LENGTH.min(self.remaining() + 0x80) || (continues && self.shift == 21) {
            return Err(TryGetError { requested: self.varint, available: self.remaining() });
        }
        (self.varint, self.shift) = if continues { (self.varint, self.shift + 7) } else { (0, 0) };
        Ok(byte)
    }
}

impl ByteBuf for Guarded {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.get_bytes(size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_list_length_is_an_error_and_not_an_abort() {
        let frame = Bytes::from_static(&[0, 0, 0, 7, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x07]);
        assert!(decode::<MetadataRequest>(frame, 12, 7).is_err());
        let frame = Bytes::from_static(&[0, 0, 0, 7, 0, 0, 0x7f, 0xff, 0xff, 0xff]);
        assert!(decode::<SaslHandshakeRequest>(frame, 1, 7).is_err());
    }

    #[test]
    fn a_long_string_passes_the_guard() {
        let mut frame = vec![0, 0, 0, 7, 0, 0, 58, 0xc9, 0x01];
        frame.extend([b'x'; 200]);
        frame.extend([1, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        let reply = decode::<SaslAuthenticateRequest>(frame.into(), 2, 7).unwrap();
        assert_eq!(reply.error_message.unwrap().len(), 200);
    }

    #[test]
    fn the_reply_to_another_request_is_refused() {
        let frame = Bytes::from_static(&[0, 0, 0, 8, 0, 0, 0, 0, 0, 0]);
        assert!(decode::<SaslHandshakeRequest>(frame.clone(), 1, 8).is_ok());
        assert_eq!(decode::<SaslHandshakeRequest>(frame, 1, 7).unwrap_err(), "it answers another request");
    }

    #[test]
    fn only_flexible_versions_are_chosen() {
        assert_eq!(common_version::<MetadataRequest>((0, 12)), Some(12));
        assert_eq!(common_version::<MetadataRequest>((0, 99)), Some(13));
        assert_eq!(common_version::<MetadataRequest>((0, 8)), None);
        assert_eq!(common_version::<MetadataRequest>((50, 99)), None);
        assert_eq!(common_version::<SaslHandshakeRequest>((0, 1)), Some(1));
    }

    /// Decodes random replies in every version that we may choose. Small bytes dominate, so that decoding gets deep.
    fn fuzz<R: Request>() {
        let mut decoded = 0;
        for seed in 0..crate::fuzz_rounds() {
            let mut random = fastrand::Rng::with_seed(seed);
            let Some(version) = common_version::<R>((0, random.i16(0..=R::VERSIONS.max))) else { continue };
            let mut frame = vec![0, 0, 0, 1];
            frame.extend((0..random.usize(..200)).map(|_| match random.u8(..20) {
                0 => 0xff,
                1 => random.u8(..),
                2..10 => random.u8(1..4),
                _ => 0,
            }));
            decoded += usize::from(decode::<R>(frame.into(), version, 1).is_ok());
        }
        assert!(decoded > 0, "no random reply to {:?} decoded, so the fuzzing is too shallow", R::KEY);
    }

    #[test]
    fn fuzz_replies() {
        fuzz::<ApiVersionsRequest>();
        fuzz::<CreateTopicsRequest>();
        fuzz::<DeleteTopicsRequest>();
        fuzz::<DescribeAclsRequest>();
        fuzz::<DescribeConfigsRequest>();
        fuzz::<DescribeLogDirsRequest>();
        fuzz::<DescribeQuorumRequest>();
        fuzz::<DescribeShareGroupOffsetsRequest>();
        fuzz::<ElectLeadersRequest>();
        fuzz::<FetchRequest>();
        fuzz::<FindCoordinatorRequest>();
        fuzz::<IncrementalAlterConfigsRequest>();
        fuzz::<JoinGroupRequest>();
        fuzz::<ListGroupsRequest>();
        fuzz::<ListOffsetsRequest>();
        fuzz::<ListPartitionReassignmentsRequest>();
        fuzz::<ListTransactionsRequest>();
        fuzz::<MetadataRequest>();
        fuzz::<OffsetCommitRequest>();
        fuzz::<OffsetFetchRequest>();
        fuzz::<ProduceRequest>();
        fuzz::<SaslAuthenticateRequest>();
        fuzz::<SaslHandshakeRequest>();
        fuzz::<SyncGroupRequest>();
    }
}
