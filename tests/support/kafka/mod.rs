//! A stand-in for a Kafka cluster that is too large to run: each broker is a port on loopback that speaks the protocol.
//!
//! It has racks, a quorum, topics that all take writes steadily, and overrides. It stores no record and never restarts.

mod configs;
mod replies;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

use self::wire::Reader;

const RACKS: i32 = 3;

/// Brokers are numbered from 1, and the first three are the quorum too. A partition has three replicas.
#[derive(Clone, Copy)]
pub struct Size {
    pub brokers: i32,
    pub topics: i32,
    pub partitions_per_topic: i32,
}

pub struct StandIn {
    cluster: Arc<Cluster>,
    _runtime: Runtime,
}

/// What is wrong with the cluster, and what it has been asked.
#[derive(Default)]
pub struct State {
    /// No broker answers anything.
    pub hangs: bool,
    /// No partition grows after this many milliseconds since 1970.
    pub writes_end_at: Option<i64>,
    /// These brokers list broker 1 as out of every ISR.
    pub doubting: BTreeSet<i32>,
    /// These list the last broker as dead.
    pub missing_last: BTreeSet<i32>,
    /// These hang up when they are asked for all topics.
    pub refusing_listings: BTreeSet<i32>,
    /// The brokers that have been asked for all topics, in order.
    pub asked_to_list: Vec<i32>,
    /// By the name of the resource: a broker's id, or nothing for the cluster.
    overrides: BTreeMap<String, BTreeMap<String, String>>,
}

struct Cluster {
    size: Size,
    ports: Vec<u16>,
    /// The large parts of replies are made once, so that the stand-in takes little time from what is measured.
    topics: Arc<Vec<u8>>,
    log_dirs: Vec<Arc<Vec<u8>>>,
    state: Mutex<State>,
    bytes: AtomicU64,
}

impl StandIn {
    pub fn start(size: Size) -> Self {
        let runtime = Runtime::new().unwrap();
        let bind = |_| runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let listeners: Vec<TcpListener> = (1..=size.brokers).map(bind).collect();
        let cluster = Arc::new(Cluster {
            size,
            ports: listeners.iter().map(|listener| listener.local_addr().unwrap().port()).collect(),
            topics: Arc::new(replies::topics(size, None)),
            log_dirs: (1..=size.brokers).map(|broker| Arc::new(replies::log_dirs(size, broker))).collect(),
            state: Mutex::default(),
            bytes: AtomicU64::default(),
        });
        for (broker, listener) in (1..).zip(listeners) {
            let cluster = cluster.clone();
            runtime.spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(cluster.clone().serve(broker, stream));
                }
            });
        }
        Self { cluster, _runtime: runtime }
    }

    pub fn bootstrap(&self) -> String {
        format!("127.0.0.1:{}", self.cluster.ports[0])
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.cluster.state()
    }

    /// How much has gone over its connections, both ways.
    pub fn bytes(&self) -> u64 {
        self.cluster.bytes.load(Ordering::Relaxed)
    }

    /// What a broker's file holds.
    pub fn file(&self, broker: i32) -> BTreeMap<String, String> {
        self.cluster.file(broker)
    }
}

impl Cluster {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    async fn serve(self: Arc<Self>, broker: i32, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        loop {
            let mut frame = vec![0; stream.read_u32().await? as usize];
            stream.read_exact(&mut frame).await?;
            if self.state().hangs {
                continue;
            }
            let mut request = Reader(&frame);
            let (key, _version, correlation_id) = (request.i16(), request.i16(), request.i32());
            let client_id_and_tags = request.i16() as usize + 1;
            request.0 = &request.0[client_id_and_tags..];
            let Some(parts) = self.reply(broker, key, correlation_id, &mut request) else { return Ok(()) };
            let length: usize = parts.iter().map(|part| part.len()).sum();
            self.bytes.fetch_add((frame.len() + length + 8) as u64, Ordering::Relaxed);
            stream.write_all(&[&(length as u32).to_be_bytes(), &parts[0][..]].concat()).await?;
            for part in &parts[1..] {
                stream.write_all(part).await?;
            }
        }
    }
}

impl Size {
    /// Each is in another rack, and the first leads.
    fn replicas(self, topic: i32, partition: i32) -> [i32; 3] {
        [0, 1, 2].map(|place| (topic + partition + place) % self.brokers + 1)
    }
}
