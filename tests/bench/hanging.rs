//! How old the last look at a sound cluster gets while other clusters hang. All are stand-ins for Kafka.

use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;

use crate::kafka_stand_in::{Size, StandIn};
use crate::measure::{Goal, Samples, allow_many_files, report};
use crate::support::{Service, wait_for};

const SIZE: Size = Size { brokers: 3, topics: 10, partitions_per_topic: 3 };
const INTERVAL: Duration = Duration::from_secs(5);
const INTERVALS_WATCHED: u32 = 8;

pub fn run() {
    allow_many_files();
    for count in [150, 1000] {
        let (sound, others) = (StandIn::start(SIZE), StandIn::start(SIZE));
        let service = Service::serve(&["--drift-interval", &format!("{}s", INTERVAL.as_secs())]);
        let add = |name: &str, kafka: &StandIn| {
            service.post("/v1/clusters", json!({"name": name, "bootstrap": [kafka.bootstrap()]})).has_status(201);
        };
        // Its name comes last, so that every other look is due before its own.
        add("sound", &sound);
        (0..count).for_each(|number| add(&format!("hangs-{number}"), &others));
        others.state().hangs = true;

        wait_for("a first look", || age_of_last_look(&service));
        let (began, mut oldest) = (Instant::now(), 0_f64);
        while began.elapsed() < INTERVAL * INTERVALS_WATCHED {
            oldest = oldest.max(age_of_last_look(&service).unwrap());
            sleep(Duration::from_millis(50));
        }
        let figures = (Samples::new("s", [oldest]), Samples::new("s", [INTERVAL.as_secs_f64()]));
        let work = format!("Greatest age of a sound cluster's last look, beside {count} that hang");
        report(&work, "`--drift-interval`", &figures, Goal::AtMost(2.0));
    }
}

/// From the list, since asking for the cluster itself would take a fresh look. That look must have found it sound.
fn age_of_last_look(service: &Service) -> Option<f64> {
    let cluster = service.get("/v1/clusters?cursor=s").has_status(200).json()["items"][0].take();
    let checked_at: Timestamp = cluster["checked_at"].as_str()?.parse().unwrap();
    assert_eq!((&cluster["name"], &cluster["problems"]), (&json!("sound"), &json!([])));
    assert!(cluster["nodes"].as_array().unwrap().iter().all(|node| node["ready"] == true), "{cluster}");
    Some(Timestamp::now().duration_since(checked_at).as_secs_f64())
}
