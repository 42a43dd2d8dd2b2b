//! Changes that Kafka accepts and that hurt its clients. Each is undone although every risk was accepted.

use std::fs;

use serde_json::json;

use super::{TOPIC, column, ends, outcome, plan, shown, signal, start};
use crate::support::{Fleet, Level, Pace, Signal, Spec, Workload, free_ports, wait_until};

const BY_ADDRESS: &str = "max.connections.per.ip.overrides";

fn fleet(partitions: u32, args: Vec<&'static str>) -> Fleet {
    let fleet = Fleet::with_agents(Spec { args, ..Spec::default() });
    fleet.kafka().create_topic(TOPIC, partitions, 3, &[]);
    fleet
}

fn switch_probe(fleet: &Fleet, switch: &str) {
    fleet.run(&["cluster", "set", fleet.cluster, "--probe", switch]).ok();
}

fn application(fleet: &Fleet) -> Workload {
    Workload::start(&fleet.bootstrap(), TOPIC, Pace::Steady, &[])
}

/// `key=value` is rolled back for a reason with these words, and every broker runs what it ran before.
#[track_caller]
fn is_undone(fleet: &Fleet, setting: &str, words: &[&str]) {
    let (key, _) = setting.split_once('=').unwrap();
    let values = || fleet.brokers().into_iter().map(|node| fleet.kafka().value(node, key)).collect::<Vec<_>>();
    let before = values();
    ends(fleet, &start(fleet, fleet.cluster, setting), "rolled_back", words);
    assert_eq!(values(), before);
}

#[test]
fn live_changes_that_refuse_clients_are_undone() {
    // Harm need not last longer than this.
    let fleet = fleet(6, vec!["--fail-after", "6s"]);
    let running = application(&fleet);
    assert_eq!(signal(&plan(&fleet, fleet.cluster, "message.max.bytes=2048"), "probe")["watches"], false);
    is_undone(&fleet, "message.max.bytes=2048", &["traffic"]);
    drop(running);

    switch_probe(&fleet, "on");
    is_undone(&fleet, "message.max.bytes=2048", &["probe", "MessageTooLarge"]);
    is_undone(&fleet, "log.message.timestamp.before.max.ms=1", &["probe", "InvalidTimestamp"]);
    is_undone(&fleet, &format!("{BY_ADDRESS}=127.0.0.1:0"), &["fresh connection", "closed a new connection"]);
    application(&fleet);
    a_lockout_by_another_hand_shows_and_may_be_cured(&fleet);
}

fn a_lockout_by_another_hand_shows_and_may_be_cured(fleet: &Fleet) {
    fleet.kafka().alter(Level::Node(2), &[(BY_ADDRESS, Some("127.0.0.1:0"))]);
    let readiness = || column(&fleet.get("/v1/clusters/remote").json()["nodes"], "ready");
    wait_until("node 2 is not ready", || readiness()[1] == false);
    fleet.run(&["cluster", "show", fleet.cluster]).ok().says("a fresh connection fails");

    fleet.run(&["cluster", "set", fleet.cluster, "--bake", "1s"]).ok();
    let cure = format!("{BY_ADDRESS}=127.0.0.1:1000");
    let risks = plan(fleet, fleet.cluster, &cure)["risks"].take();
    assert!(column(&risks, "code").as_array().unwrap().contains(&json!("already-unhealthy")), "{risks}");
    ends(fleet, &start(fleet, fleet.cluster, &cure), "succeeded", &[]);
    fleet.wait_ready();
}

#[test]
#[ignore = "long: restarts nodes under two harmful changes"]
fn restarts_that_hurt_groups_or_fence_the_node_are_undone() {
    let fleet = fleet(6, Vec::new());
    switch_probe(&fleet, "on");
    let _running = application(&fleet);
    is_undone(&fleet, "broker.heartbeat.interval.ms=15000", &[]);
    application(&fleet);
    is_undone(&fleet, "group.max.session.timeout.ms=10000", &["probe", "InvalidSessionTimeout"]);
    application(&fleet);
}

#[test]
#[ignore = "long: restarts a node twice"]
fn a_leader_that_no_follower_can_fetch_from_is_blamed_alone() {
    let fleet = fleet(90, Vec::new());
    is_undone(&fleet, "socket.request.max.bytes=700", &["socket.request.max.bytes"]);
    let mut starts: Vec<_> = fleet.brokers().into_iter().map(|node| fleet.starts(node)).collect();
    starts.sort_unstable();
    assert_eq!(starts, [1, 1, 3]);
    fleet.kafka().produce(TOPIC, 90, 0);
}

#[test]
#[ignore = "long: restarts every node, and one twice more"]
fn closing_a_cluster_without_acls_is_undone_although_kafconf_itself_gets_in() {
    let mut fleet = Fleet::with_agents(Spec::default());
    let bootstrap = add_authorizer_and_listener(&mut fleet);
    fleet.kafka().create_topic(TOPIC, 6, 3, &[]);
    let sign_in = [
        "security.protocol=SASL_PLAINTEXT",
        "sasl.mechanism=PLAIN",
        r#"sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="shop" password="pw";"#,
    ];
    let _running = Workload::start(&bootstrap, TOPIC, Pace::Steady, &sign_in);
    is_undone(&fleet, "allow.everyone.if.no.acl.found=false", &["traffic"]);
    Workload::start(&bootstrap, TOPIC, Pace::Steady, &sign_in);
}

/// Makes kafconf a super user, and gives the user `shop` a listener, whose address it returns.
fn add_authorizer_and_listener(fleet: &mut Fleet) -> String {
    let first_port = free_ports(3);
    fleet.nodes().into_iter().for_each(|node| fleet.signal(node, Signal::TERM));
    wait_until("every node has ended", || fleet.nodes().into_iter().all(|node| fleet.pid(node).is_none()));
    for node in fleet.nodes() {
        let listener = format!("SHOP://127.0.0.1:{}", first_port + node as u16 - 1);
        fleet.agent(node).kill();
        for file in ["base.properties", "server.properties"].map(|name| fleet.directory(node).join(name)) {
            let mut text = String::new();
            for line in fs::read_to_string(&file).unwrap().lines() {
                text += &match line.split('=').next() {
                    Some("listeners" | "advertised.listeners") => format!("{line},{listener}\n"),
                    Some("listener.security.protocol.map") => format!("{line},SHOP:SASL_PLAINTEXT\n"),
                    _ => format!("{line}\n"),
                };
            }
            text += "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\n\
                     allow.everyone.if.no.acl.found=true\nsuper.users=User:ANONYMOUS\nsasl.enabled.mechanisms=PLAIN\n\
                     listener.name.shop.plain.sasl.jaas.config=\
                     org.apache.kafka.common.security.plain.PlainLoginModule required user_shop=\"pw\";\n";
            fs::write(file, text).unwrap();
        }
        fleet.start_node(node);
        fleet.restart_agent(node);
    }
    fleet.wait_ready();
    format!("127.0.0.1:{first_port}")
}

#[test]
#[ignore = "long: a rolling restart beside a throttled reassignment"]
fn a_stalled_reassignment_is_not_taken_for_a_nodes_failure() {
    let fleet = fleet(6, vec!["--fail-after", "30s", "--pause-after", "60s"]);
    let kafka = fleet.kafka();
    let throttled = [("leader.replication.throttled.replicas", "*"), ("min.insync.replicas", "1")];
    kafka.create_placed_topic("archive", &[&[1, 2]], &throttled);
    kafka.fill("archive", 60);
    let throttle = |rate| {
        for node in fleet.brokers() {
            kafka.alter(Level::Node(node), &[("leader.replication.throttled.rate", rate)]);
        }
    };
    throttle(Some("1"));
    kafka.reassign("archive", 0, &[1, 2, 3]);

    let id = start(&fleet, fleet.cluster, "num.partitions=2");
    let stopped = outcome(&fleet, &id);
    assert!(!kafka.partitions("archive")[0].isr.contains(&3), "the reassignment did not stall");
    if stopped["state"] != "succeeded" {
        ends(&fleet, &id, "paused", &["reassign"]);
        throttle(None);
        fleet.run(&["rollout", "resume", &id]).ok();
        ends(&fleet, &id, "succeeded", &[]);
    }
    let starts: Vec<_> = fleet.brokers().into_iter().map(|node| fleet.starts(node)).collect();
    assert_eq!(starts, [2, 2, 2], "{}", shown(&fleet, &id));
}
