//! One look before a stop, against one full Metadata reply, on the stand-in for Kafka.
//!
//! Each measurement is a process of its own, which is this program again, so that its peak memory is its own.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use kafconf_admin::{Admin, Security};
use kafconf_planner::Depth;
use kafka_protocol::messages::{ApiKey, MetadataRequest, MetadataResponse, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};

use crate::kafka_stand_in::{Size, StandIn};
use crate::measure::{Goal, Samples, megabytes, report, time};
use crate::support::{Output, block_on};

/// The first argument of a measuring process. The side and the address follow.
pub const MEASURE: &str = "measure-look";

const PARTITIONS: i32 = 200_000;
const METADATA_VERSION: i16 = 12;
/// The first opens the connections, and the last is timed.
const LOOKS: usize = 3;
const ROUNDS: usize = 7;

pub fn run() {
    for (topics, goal) in [(2_000, Goal::AtMost(5.0)), (20_000, Goal::None)] {
        let kafka = StandIn::start(Size { brokers: 100, topics, partitions_per_topic: PARTITIONS / topics });
        let measure = |side: &str| {
            let before = kafka.bytes();
            let mut process = Command::new(std::env::current_exe().unwrap());
            let [time, memory]: [f64; 2] =
                serde_json::from_value(Output::of(process.args([MEASURE, side, &kafka.bootstrap()])).ok().json())
                    .unwrap();
            [time, (kafka.bytes() - before) as f64 / LOOKS as f64 / 1e6, memory]
        };
        let (ours, theirs): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (measure("look"), measure("metadata"))).unzip();
        for (index, (what, unit)) in [("Time", "ms"), ("Bytes", "MB"), ("Memory", "MB")].into_iter().enumerate() {
            let samples = |rounds: &[[f64; 3]]| Samples::new(unit, rounds.iter().map(|round| round[index]));
            let work = format!("{what} of a look before a stop, {topics} topics");
            report(&work, "one Metadata reply", &(samples(&ours), samples(&theirs)), goal);
        }
    }
}

/// Prints the milliseconds of one look, and the megabytes that the process has gained at its peak.
pub fn measure(side: &str, address: &str) {
    let admin = Admin::new(vec![address.to_owned()], Security::default()).unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    block_on(async {});
    let idle = megabytes(std::process::id(), "VmRSS");
    let mut look = || {
        let partitions = if side == "look" { gate_look(&admin) } else { fetch_metadata(&mut stream) };
        assert_eq!(partitions, PARTITIONS as usize);
    };
    let times: Vec<f64> = (0..LOOKS).map(|_| time(&mut look)).collect();
    println!("[{}, {}]", times[LOOKS - 1], megabytes(std::process::id(), "VmHWM") - idle);
}

fn gate_look(admin: &Admin) -> usize {
    let observation = block_on(admin.observe(&[], Depth::Gate, &[]));
    assert_eq!(observation.gaps, []);
    assert!(observation.nodes.len() == 100 && observation.nodes.iter().all(|node| node.answers));
    assert!(observation.quorum.as_ref().unwrap().voters.iter().all(|voter| voter.fetching));
    observation.partitions().count()
}

fn fetch_metadata(stream: &mut TcpStream) -> usize {
    let header = RequestHeader::default().with_request_api_key(ApiKey::Metadata as i16);
    let header = header.with_request_api_version(METADATA_VERSION).with_client_id(Some(StrBytes::default()));
    let mut request = Vec::new();
    header.encode(&mut request, 2).unwrap();
    MetadataRequest::default().with_topics(None).encode(&mut request, METADATA_VERSION).unwrap();
    stream.write_all(&[&(request.len() as u32).to_be_bytes(), &request[..]].concat()).unwrap();

    let mut length = [0; 4];
    stream.read_exact(&mut length).unwrap();
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame).unwrap();
    let mut frame = axum::body::Bytes::from(frame);
    ResponseHeader::decode(&mut frame, 1).unwrap();
    let reply = MetadataResponse::decode(&mut frame, METADATA_VERSION).unwrap();
    reply.topics.iter().map(|topic| topic.partitions.len()).sum()
}
