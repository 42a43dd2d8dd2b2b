//! Replicas on one PostgreSQL carry a rollout on real Kafka through the loss of a replica, or of the database.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::postgres::Postgres;
use crate::support::{Fleet, Sandbox, Service, Signal, Spec, wait_for, wait_until};

const LEADS: &str = "this replica runs the rollouts now";
/// Changing it takes a restart.
const RESTART_KEY: &str = "socket.request.max.bytes";
const LIVE_KEY: &str = "num.io.threads";

#[test]
fn a_rollout_on_one_node_outlives_every_fault() {
    outlive_every_fault(1);
}

#[test]
#[ignore = "long: three rolling restarts of three nodes"]
fn a_rollout_on_three_nodes_outlives_every_fault_under_load() {
    outlive_every_fault(3);
}

fn outlive_every_fault(nodes: u8) {
    let (postgres, sandbox) = (Postgres::launch(), Sandbox::new());
    let url: &str = postgres.create_database().leak();
    // The agents call the fleet's own replica, so the faults go to the other one, which starts first and leads.
    let mut other = Service::start(&sandbox, &["serve", "--database-url", url], &[]);
    other.process.wait_for_text(LEADS);
    let mut fleet = Fleet::with_agents_in(&sandbox, Spec { args: vec!["--database-url", url], ..Spec::nodes(nodes) });
    fleet.wait_ready();
    if nodes > 1 {
        fleet.kafka().create_topic("load", 6, 3, &[]);
        fleet.kafka().start_load("load");
    }

    // Frozen. It wakes after a later rollout, and must undo nothing of that.
    let id = start_and_reach_a_restart(&fleet, 1, 9);
    other.process.signal(Signal::STOP);
    assert_finished(&fleet, &id, 1, 9);
    let later = start(&fleet, 1, 10);
    assert_finished(&fleet, &later, 1, 10);
    let before = fleet.get("/v1/rollouts").json();
    other.process.signal(Signal::CONT);
    other.process.wait_for_text("this replica no longer runs rollouts");
    wait_until("the woken replica serves", || other.get("/readyz").status == 200);
    assert_eq!(other.get("/v1/rollouts").has_status(200).json(), before);
    assert_finished(&fleet, &later, 1, 10);

    // Killed.
    fleet.process.interrupt().ok();
    wait_until("the other replica leads again", || other.process.output().stderr.matches(LEADS).count() == 2);
    fleet.restart();
    let id = start_and_reach_a_restart(&fleet, 2, 11);
    other.process.kill();
    assert_finished(&fleet, &id, 2, 11);

    // PostgreSQL crashes.
    let id = start_and_reach_a_restart(&fleet, 3, 12);
    postgres.stop();
    assert_eq!(fleet.get(&format!("/v1/rollouts/{id}")).has_status(503).json()["code"], "database-unavailable");
    fleet.get("/readyz").has_status(503);
    fleet.get("/healthz").has_status(200);
    postgres.start();
    assert_finished(&fleet, &id, 3, 12);
    if nodes > 1 {
        fleet.kafka().stop_load().assert_unharmed();
    }

    restore_a_rollout_that_was_about_to_restart(&mut fleet, 3);
}

/// Without its agent the rollout cannot get past its first step, so the backup has it waiting to touch that node.
fn restore_a_rollout_that_was_about_to_restart(fleet: &mut Fleet, restarts: usize) {
    fleet.nodes().into_iter().for_each(|node| fleet.agent(node).kill());
    let files = |fleet: &Fleet| -> Vec<_> {
        fleet
            .nodes()
            .into_iter()
            .map(|node| std::fs::read(fleet.directory(node).join("server.properties")).unwrap())
            .collect()
    };
    let (id, before) = (start(fleet, restarts + 1, 13), files(fleet));
    wait_until("the rollout runs", || fleet.get(&format!("/v1/rollouts/{id}")).json()["state"] == "running");
    fleet.run(&["backup", "mid-rollout"]).ok();
    fleet.run(&["restore", "mid-rollout", "--replace"]).exits(1).says("rollout abort");
    fleet.post(&format!("/v1/rollouts/{id}/abort"), json!({})).has_status(200);
    assert_eq!(end_of(fleet, &id)["state"], "aborted");

    fleet.run(&["restore", "mid-rollout", "--replace"]).ok().says("is given up");
    for node in fleet.nodes() {
        fleet.restart_agent(node);
        fleet.agent(node).wait_for_text("connected to");
    }
    assert_eq!(end_of(fleet, &id)["state"], "aborted");
    fleet.wait_ready();
    assert_eq!(files(fleet), before);
    assert_runs(fleet, restarts, 12);
}

/// The value of the restart key that takes the nodes' `restarts`th restart.
fn restart_value(restarts: usize) -> String {
    (100_000_000 + restarts).to_string()
}

fn start(fleet: &Fleet, restarts: usize, threads: u32) -> String {
    let request = json!({
        "configuration": "main",
        "platform": "kafka",
        "properties": {RESTART_KEY: restart_value(restarts), LIVE_KEY: threads},
        "accept": ["single-replica-offline", "small-quorum"],
        "bake_seconds": 0,
    });
    let started = fleet.post(&format!("/v1/clusters/{}/rollouts", fleet.cluster), request).has_status(202).json();
    started["id"].as_str().unwrap().to_owned()
}

/// Returns while the first node is down or booting.
fn start_and_reach_a_restart(fleet: &Fleet, restarts: usize, threads: u32) -> String {
    let pids = || fleet.nodes().into_iter().map(|node| fleet.pid(node)).collect::<Vec<_>>();
    let before = pids();
    let id = start(fleet, restarts, threads);
    wait_until("a node restarts", || pids() != before);
    assert_eq!(fleet.get(&format!("/v1/rollouts/{id}")).json()["state"], "running");
    id
}

fn end_of(fleet: &Fleet, id: &str) -> Value {
    wait_for("the end of the rollout", || {
        let rollout = fleet.get(&format!("/v1/rollouts/{id}?wait=5")).json();
        ["succeeded", "failed", "rolled_back", "aborted", "paused"]
            .iter()
            .any(|state| rollout["state"] == *state)
            .then_some(rollout)
    })
}

#[track_caller]
fn assert_finished(fleet: &Fleet, id: &str, restarts: usize, threads: u32) {
    let rollout = end_of(fleet, id);
    assert_eq!(rollout["state"], "succeeded", "{rollout:#}");
    assert_runs(fleet, restarts, threads);
}

/// Kafka's own client reads the values, and no node has restarted more often than it had to.
#[track_caller]
fn assert_runs(fleet: &Fleet, restarts: usize, threads: u32) {
    for node in fleet.brokers() {
        assert_eq!(fleet.kafka().value(node, RESTART_KEY), Some(restart_value(restarts)));
        assert_eq!(fleet.kafka().value(node, LIVE_KEY), Some(threads.to_string()));
        assert_eq!(fleet.starts(node), 1 + restarts, "starts of node {node}");
    }
}

#[test]
fn a_replica_that_cannot_ask_for_the_lead_says_so_and_is_not_ready() {
    const LOCK: &str = "EXECUTE ON FUNCTION pg_try_advisory_lock(bigint)";
    let postgres = Postgres::launch();
    let url = postgres.create_database();
    postgres
        .execute(&url, &format!("CREATE USER plain; GRANT ALL ON SCHEMA public TO plain; REVOKE {LOCK} FROM PUBLIC"));
    let mut service = Service::serve(&["--database-url", &url.replace("kafconf@", "plain@")]);
    service.process.wait_for_text("cannot ask for the lock under which rollouts run");
    service.process.output().says("permission denied");
    assert_eq!(service.get("/readyz").has_status(503).json()["code"], "cannot-lead");

    postgres.execute(&url, &format!("GRANT {LOCK} TO plain"));
    wait_until("it is ready", || service.get("/readyz").status == 200);
    service.process.wait_for_text(LEADS);
}

/// A mock greets as that release does, and the greeting is all that kafconf may go by.
#[test]
fn postgresql_13_is_refused_at_start() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://kafconf@{}/kafconf?sslmode=disable", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        // Signed in; a parameter; ready for a query.
        client.write_all(b"R\0\0\0\x08\0\0\0\0S\0\0\0\x19server_version\x0013.23\0Z\0\0\0\x05I").unwrap();
        let _ = client.read_to_end(&mut Vec::new());
    });
    let serve = ["serve", "--listen", "127.0.0.1:0", "--database-url", &url];
    Sandbox::new().run(&serve).exits(2).says("this is PostgreSQL 13").says("14 or later");
}
