//! Clusters of a size that only the stand-in for Kafka can have.

use jiff::Timestamp;
use kafconf_admin::{Admin, Security};
use kafconf_planner::{Depth, Observation};
use serde_json::{Value, json};

use crate::kafka_stand_in::{Size, StandIn};
use crate::support::{Service, SimulatedAgents, block_on, wait_for, wait_until};

const SMALL: Size = Size { brokers: 6, topics: 3, partitions_per_topic: 6 };
/// More partitions than three brokers may list in one look.
const LARGE: Size = Size { brokers: 9, topics: 34, partitions_per_topic: 1000 };

fn admin(kafka: &StandIn) -> Admin {
    Admin::new(vec![kafka.bootstrap()], Security::default()).unwrap()
}

/// One look, and the brokers that listed the topics for it.
fn look(admin: &Admin, kafka: &StandIn) -> (Observation, Vec<i32>) {
    let observation = block_on(admin.observe(&[], Depth::Partitions, &[]));
    let mut asked = std::mem::take(&mut kafka.state().asked_to_list);
    asked.sort_unstable();
    asked.dedup();
    (observation, asked)
}

fn is_in_any_isr(observation: &Observation, broker: i32) -> bool {
    observation.partitions().any(|(_, partition)| partition.isr.contains(&broker))
}

#[test]
fn in_a_small_cluster_any_one_broker_can_doubt_a_replica() {
    let kafka = StandIn::start(SMALL);
    for doubter in 1..=SMALL.brokers {
        kafka.state().doubting = [doubter].into();
        let (observation, asked) = look(&admin(&kafka), &kafka);
        assert_eq!(asked, [1, 2, 3, 4, 5, 6]);
        assert!(!is_in_any_isr(&observation, 1) && is_in_any_isr(&observation, 2));
        // It holds nine replicas of a mebibyte.
        let behind: Vec<u64> = observation.nodes.iter().map(|node| node.catching_up_bytes).collect();
        assert_eq!(behind, [9 << 20, 0, 0, 0, 0, 0]);
    }
}

#[test]
fn in_a_large_cluster_two_racks_list_the_topics_in_turn_and_every_broker_answers_for_itself() {
    let kafka = StandIn::start(LARGE);
    let admin = admin(&kafka);
    let mut turns = Vec::new();
    for _ in 0..3 {
        let (observation, asked) = look(&admin, &kafka);
        assert!(matches!(asked[..], [one, other] if one % 3 != other % 3), "{asked:?}");
        assert_eq!((observation.partitions().count(), &observation.gaps), (34_000, &Vec::new()));
        assert_eq!(observation.nodes.iter().filter(|node| node.answers && node.config.is_some()).count(), 9);
        assert!(!turns.contains(&asked));
        turns.push(asked);
    }
}

#[test]
fn a_broker_that_knows_of_a_death_is_asked_out_of_turn() {
    let kafka = StandIn::start(LARGE);
    kafka.state().missing_last = [7].into();
    kafka.state().doubting = [7].into();
    let (observation, asked) = look(&admin(&kafka), &kafka);
    assert!(asked.contains(&7) && !is_in_any_isr(&observation, 1), "{asked:?}");
}

#[test]
fn a_broker_that_lists_nothing_is_silent_and_too_few_listings_are_a_gap() {
    let kafka = StandIn::start(LARGE);
    kafka.state().refusing_listings = [2].into();
    let (observation, asked) = look(&admin(&kafka), &kafka);
    assert_eq!((asked, observation.gaps.len()), (vec![2, 3, 4], 0));
    assert!(!observation.node(2).unwrap().answers);

    kafka.state().refusing_listings = (1..=9).collect();
    let (observation, _) = look(&admin(&kafka), &kafka);
    assert!(observation.gaps[0].message.starts_with("cannot list the topics"), "{:?}", observation.gaps);
}

/// Starts a live change that bakes for an hour, and waits until it has changed its canary.
fn start_baking(service: &Service, cluster: &str) -> Value {
    let request = json!({
        "configuration": "main", "platform": "kafka", "properties": "message.max.bytes=1000000", "bake_seconds": 3600,
        "accept": ["clients-refused"],
    });
    let started = service.post(&format!("/v1/clusters/{cluster}/rollouts"), request).has_status(202).json();
    wait_for("the rollout has an event", || {
        let rollout = service.get(&format!("/v1/rollouts/{}", started["id"].as_str().unwrap())).json();
        (rollout["events"] != json!([])).then_some(rollout)
    })
}

#[test]
fn a_watcher_is_sent_only_the_news_until_the_rollout_rests() {
    let (kafka, service) = (StandIn::start(SMALL), Service::serve(&[]));
    let _agents = SimulatedAgents::start(&service, &service.url, "big", &kafka, SMALL.brokers);
    let whole = start_baking(&service, "big");
    let path = format!("/v1/rollouts/{}", whole["id"].as_str().unwrap());
    assert!(whole["risks"] != json!([]) && whole["events_left_out"].is_null(), "{whole}");

    let news = service.get(&format!("{path}?known_events=1")).json();
    assert_eq!((&news["events_left_out"], &news["risks"]), (&json!(1), &json!([])));
    assert!(!news["events"].as_array().unwrap().contains(&whole["events"][0]));
    assert!(service.get(&format!("{path}?known_events=9999")).json()["events_left_out"].is_null());

    let paused = service.post(&format!("{path}/pause"), json!({})).has_status(200).json();
    assert_eq!(service.get(&format!("{path}?known_events=1")).json(), paused);
}

#[test]
fn no_node_can_stop_under_a_second_name_that_was_only_just_added() {
    let (kafka, service) = (StandIn::start(SMALL), Service::serve(&[]));
    service.run(&["cluster", "add", "first", "--bootstrap", &kafka.bootstrap()]).ok();
    service.run(&["node", "can-stop", "first", "4"]).ok();
    start_baking(&service, "first");
    service.run(&["cluster", "add", "second", "--bootstrap", &kafka.bootstrap()]).ok();
    service.run(&["node", "can-stop", "second", "4"]).exits(1).says("holds the cluster");
}

#[test]
fn a_second_name_with_some_other_rule_is_no_way_round_an_approval() {
    let (kafka, service) = (StandIn::start(SMALL), Service::serve(&[]));
    for name in ["first", "second"] {
        service.run(&["cluster", "add", name, "--bootstrap", &kafka.bootstrap()]).ok();
    }
    service.run(&["cluster", "set", "first", "--require-approvals", "1"]).ok();
    service.run(&["cluster", "set", "second", "--window", "Mon-Sun 00:00-24:00 UTC"]).ok();
    let request = json!({"configuration": "main", "platform": "kafka", "properties": "log.roll.ms=600000000"});
    let refusal = service.post("/v1/clusters/second/rollouts", request).has_status(409).text();
    assert!(refusal.contains("is the same Kafka cluster as `first`"), "{refusal}");
}

#[test]
fn a_change_that_was_aborted_with_the_writes_stopped_does_not_just_succeed_when_applied_again() {
    let (kafka, service) = (StandIn::start(SMALL), Service::serve(&[]));
    service.run(&["cluster", "add", "prod", "--bootstrap", &kafka.bootstrap()]).ok();
    let path = format!("/v1/rollouts/{}", start_baking(&service, "prod")["id"].as_str().unwrap());
    kafka.state().writes_end_at = Some(Timestamp::now().as_millisecond());
    wait_until("the stop is seen", || service.get(&path).text().contains("have all but stopped"));
    service.post(&format!("{path}/abort"), json!({})).has_status(200);
    wait_until("it has ended", || service.get(&path).json()["state"] == "aborted");

    let again = ["apply", "prod", "main", "--yes", "--bake", "0s", "--accept", "clients-refused"];
    service.run(&again).exits(1).says("already-unhealthy").says("does not put message.max.bytes back");
    service.run(&["rollback", "prod", "--yes", "--bake", "0s"]).ok();
    service.run(&again).ok();
}
