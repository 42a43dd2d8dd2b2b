//! The bytes that each stored step of a rollout costs, against the same with a tenth of the topics and events.
//!
//! The service runs on PostgreSQL. Kafka is the stand-in, with writes to every topic, and the agents are simulated. The
//! CLI watches. Both the database's and the clients' connections go through a relay that counts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};

use crate::kafka_stand_in::{Size, StandIn};
use crate::measure::{FLAT, Samples, report};
use crate::postgres::Postgres;
use crate::support::{Process, Service, SimulatedAgents, block_on, wait_until};

const BROKERS: i32 = 6;
/// Longer than a window of the traffic signal.
const WINDOW: Duration = Duration::from_secs(6);
const WINDOWS: usize = 5;

pub fn run() {
    let postgres = Postgres::launch();
    let (large, small) = (bytes_per_step(&postgres, 2000, 400), bytes_per_step(&postgres, 200, 40));
    for (index, what) in ["to the database", "from the database", "to six agents and the CLI"].into_iter().enumerate() {
        let samples = |windows: &[[f64; 3]]| Samples::new("kB", windows.iter().map(|window| window[index]));
        let work = format!("Sent {what} for a step, 2,000 topics and 400 events");
        report(&work, "200 and 40", &(samples(&large), samples(&small)), FLAT);
    }
}

fn bytes_per_step(postgres: &Postgres, topics: i32, events: usize) -> Vec<[f64; 3]> {
    let kafka = StandIn::start(Size { brokers: BROKERS, topics, partitions_per_topic: 1 });
    let (database, database_url) = Relay::to(&postgres.create_database());
    let service = Service::serve(&["--database-url", &database_url]);
    let (clients, url) = Relay::to(&service.url);
    let _agents = SimulatedAgents::start(&service, &url, "big", &kafka, BROKERS);

    // Its risk names every topic.
    let request = json!({
        "configuration": "main", "platform": "kafka", "properties": "message.max.bytes=1000000", "bake_seconds": 3600,
        "accept": ["clients-refused"],
    });
    let started = service.post("/v1/clusters/big/rollouts", request).has_status(202).json();
    assert_eq!(started["risks"][0]["topics"].as_array().unwrap().len(), topics as usize);
    let id = started["id"].as_str().unwrap();
    let path = format!("/v1/rollouts/{id}");
    let rollout = || service.get(&path).has_status(200).json();
    wait_until("it bakes", || watches_traffic(&rollout()));
    for _ in 0..events / 2 {
        service.post(&format!("{path}/pause"), json!({})).has_status(200);
        service.post(&format!("{path}/resume"), json!({})).has_status(200);
    }
    let mut watch = Process::spawn(service.command(&["rollout", "watch", id]).env("KAFCONF_URL", &url));
    watch.wait_for_text("resumed by");
    sleep(WINDOW);

    let counts = || {
        [&database.to_server, &database.from_server, &clients.from_server].map(|bytes| bytes.load(Ordering::Relaxed))
    };
    let window = |_| {
        let (first, before) = (rollout(), counts());
        sleep(WINDOW);
        let (after, last) = (counts(), rollout());
        assert!(watches_traffic(&last), "{} {}", last["waiting"], last["signals"]);
        let steps = last["version"].as_u64().unwrap() - first["version"].as_u64().unwrap();
        [0, 1, 2].map(|index| (after[index] - before[index]) as f64 / steps as f64 / 1e3)
    };
    let windows = (0..WINDOWS).map(window).collect();
    assert!(watch.is_running());
    windows
}

fn watches_traffic(rollout: &Value) -> bool {
    let goes_on =
        |signal: &Value| signal["signal"] == "traffic" && signal["detail"].as_str().unwrap().contains("go on");
    rollout["state"] == "running" && rollout["signals"].as_array().unwrap().iter().any(goes_on)
}

#[derive(Clone, Default)]
struct Relay {
    to_server: Arc<AtomicU64>,
    from_server: Arc<AtomicU64>,
}

impl Relay {
    /// Also returns `url` as it leads through the relay.
    fn to(url: &str) -> (Self, String) {
        let (relay, mut url) = (Self::default(), reqwest::Url::parse(url).unwrap());
        let server = ("127.0.0.1", url.port().unwrap());
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let counters = relay.clone();
        let accept = async move {
            while let (Ok((client, _)), Ok(server)) = (listener.accept().await, TcpStream::connect(server).await) {
                client.set_nodelay(true).and_then(|()| server.set_nodelay(true)).unwrap();
                let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
                tokio::spawn(pass_on(from_client, to_server, counters.to_server.clone()));
                tokio::spawn(pass_on(from_server, to_client, counters.from_server.clone()));
            }
        };
        block_on(async { drop(tokio::spawn(accept)) });
        (relay, url.to_string())
    }
}

async fn pass_on(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, count: Arc<AtomicU64>) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut buffer).await? {
        count.fetch_add(length as u64, Ordering::Relaxed);
        to.write_all(&buffer[..length]).await?;
    }
    Ok(())
}
