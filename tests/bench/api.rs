//! The API against etcd's HTTP gateway, and against itself with ten times the revisions or the agents.
//!
//! Figures are microseconds a request, the inverse of the rate. kafconf authenticates, validates, audits and logs each
//! request as it always does; etcd runs with its defaults, so without authentication. Both flush writes to disk.

use std::env;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kafconf_planner::AgentReport;
use serde_json::json;
use tokio::task::JoinSet;

use crate::load::{Call, Target};
use crate::measure::{FLAT, Goal, Samples, allow_many_files, in_turns, megabytes, report, time};
use crate::postgres::Postgres;
use crate::support::{Fleet, Process, Request, Sandbox, Service, Spec, block_on, free_ports, wait_until};

const PAYLOAD: &str = include_str!("../../examples/msk.properties");
const REVISIONS: &str = "/v1/configurations/main/revisions";
const CONNECTIONS: usize = 32;
const ROUNDS: usize = 5;

/// A debug build only shows that the benchmark runs, so it does a fiftieth of the work.
fn sized(count: usize) -> usize {
    if cfg!(debug_assertions) { count / 50 } else { count }
}

/// The example file, never the same twice, so that each write is a new revision.
fn payload() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{PAYLOAD}# {}\n", COUNT.fetch_add(1, Ordering::Relaxed))
}

fn write() -> Call {
    Call { line: format!("POST {REVISIONS}"), body: json!({"properties": payload()}).to_string(), status: 201 }
}

fn read(revision: &str) -> Call {
    Call::get(&format!("{REVISIONS}/{revision}"))
}

fn serve(postgres: Option<&Postgres>) -> Service {
    postgres
        .map_or_else(|| Service::serve(&[]), |server| Service::serve(&["--database-url", &server.create_database()]))
}

fn memory(process: &Process, field: &str) -> Samples {
    Samples::new("MB", [megabytes(process.pid(), field)])
}

pub fn against_etcd() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::launch());
    let (etcd_process, etcd) = start_etcd(&sandbox);
    let key = BASE64_STANDARD.encode("main");
    let etcd_call = |route, body: serde_json::Value| Call {
        line: format!("POST /v3/kv/{route}"),
        body: body.to_string(),
        status: 200,
    };
    let put = || etcd_call("put", json!({"key": key, "value": BASE64_STANDARD.encode(payload())}));
    let range = || etcd_call("range", json!({"key": key}));
    let limit = |most| Samples::new("MB", [most]);

    for (database, server, goals) in [
        ("SQLite", None, [Goal::Faster(3.0), Goal::Faster(1.0)]),
        ("PostgreSQL", Some(&postgres), [Goal::Faster(1.0), Goal::AtMost(1.5)]),
    ] {
        let service = serve(server);
        let (ours, idle) = (Target::of(&service), memory(&service.process, "VmRSS"));
        let compare = |count, own: &dyn Fn() -> Call, other: &dyn Fn() -> Call| {
            let count = sized(count);
            in_turns(ROUNDS, "µs", |_| ours.load(CONNECTIONS, count, own), |_| etcd.load(CONNECTIONS, count, other))
        };
        let (writes, reads) = (compare(4_000, &write, &put), compare(8_000, &|| read("latest"), &range));
        report(&format!("Read the latest revision, 32 connections, {database}"), "etcd", &reads, goals[0]);
        report(&format!("Write a revision, 32 connections, {database}"), "etcd", &writes, goals[1]);
        if server.is_none() {
            let peaks = (memory(&service.process, "VmHWM"), memory(&etcd_process, "VmHWM"));
            report("Peak memory under those loads", "etcd", &peaks, Goal::AtMost(1.0));
            report("Memory of the idle service", "the limit", &(idle, limit(30.0)), Goal::AtMost(1.0));
        } else {
            let (callers, count) = (unlike_callers(&service), sized(8_000));
            let own =
                |_| Target::load_from(&callers, count, |caller| Call::get(&format!("{}/latest", revisions_of(caller))));
            let reads = in_turns(ROUNDS, "µs", own, |_| etcd.load(CONNECTIONS, count, range));
            report(
                &format!("The same read, each with its own token and configuration, {database}"),
                "etcd",
                &reads,
                goals[0],
            );
        }
    }
}

fn revisions_of(caller: usize) -> String {
    format!("/v1/configurations/team-{caller}/revisions")
}

/// A token and a configuration for each connection, so that no two of them ask the same.
fn unlike_callers(service: &Service) -> Vec<Target> {
    let caller = |number| {
        service.post(&revisions_of(number), json!({"properties": payload()})).has_status(201);
        let created = service.post("/v1/tokens", json!({"name": format!("team-{number}"), "role": "viewer"}));
        Target { token: created.has_status(201).json()["token"].as_str().map(str::to_owned), ..Target::of(service) }
    };
    (0..CONNECTIONS).map(caller).collect()
}

pub fn agent_memory() {
    let mut fleet = Fleet::with_agents(Spec::nodes(1));
    fleet.wait_ready();
    let figures = (memory(fleet.agent(1), "VmHWM"), Samples::new("MB", [20.0]));
    report("Peak memory of an agent", "the limit", &figures, Goal::AtMost(1.0));
}

pub fn growth() {
    let postgres = Postgres::launch();
    for (database, server) in [("SQLite", None), ("PostgreSQL", Some(&postgres))] {
        more_revisions(database, server);
        more_agents(database, server);
    }
}

fn more_revisions(database: &str, server: Option<&Postgres>) {
    let services = [serve(server), serve(server)];
    let ([many, few], stored) = (services.each_ref().map(Target::of), [sized(100_000), sized(10_000)]);
    many.load(2 * CONNECTIONS, stored[0], write);
    few.load(2 * CONNECTIONS, stored[1], write);
    // Each call is given the number of a revision halfway down the history.
    let compare = |work: &str, count, call: &dyn Fn(usize) -> Call| {
        let run = |target: &Target, stored: usize| target.load(CONNECTIONS, sized(count), || call(stored / 2));
        let figures = in_turns(ROUNDS, "µs", |_| run(&many, stored[0]), |_| run(&few, stored[1]));
        report(
            &format!("{work}, {} revisions, {database}", stored[0]),
            &format!("{} revisions", stored[1]),
            &figures,
            FLAT,
        );
    };
    compare("Read the latest revision", 2_000, &|_| read("latest"));
    compare("Read an old revision", 2_000, &|middle| read(&middle.to_string()));
    compare("List a page of 100", 500, &|middle| Call::get(&format!("{REVISIONS}?cursor={middle}")));
    compare("Write a revision", 500, &|_| write());
    a_keys_history(database, server);
}

/// Every revision changes one key, and only the first sets another. The first call brings the index up to date.
fn a_keys_history(database: &str, server: Option<&Postgres>) {
    static COUNT: AtomicU64 = AtomicU64::new(2_000_000);
    let write = || {
        let text = format!("num.io.threads=9\nmessage.max.bytes={}\n", COUNT.fetch_add(1, Ordering::Relaxed));
        Call { line: format!("POST {REVISIONS}"), body: json!({"properties": text}).to_string(), status: 201 }
    };
    let history = |key: &str| Call::get(&format!("{}?key={key}", REVISIONS.replace("revisions", "history")));
    let (services, stored) = ([serve(server), serve(server)], [sized(100_000), sized(10_000)]);
    let [many, few] = services.each_ref().map(Target::of);
    many.load(2 * CONNECTIONS, stored[0], write);
    few.load(2 * CONNECTIONS, stored[1], write);
    let first_call =
        |target: &Target| Samples::new("ms", [time(|| _ = target.load(1, 1, || history("num.io.threads")))]);
    let against = format!("{} revisions", stored[1]);
    let work = format!("A key's history with nothing indexed, {} revisions, {database}", stored[0]);
    report(&work, &against, &(first_call(&many), first_call(&few)), Goal::AtMost(15.0));
    for (often, key) in [("once", "num.io.threads"), ("in each", "message.max.bytes")] {
        let run = |target: &Target| target.load(CONNECTIONS, sized(500), || history(key));
        let figures = in_turns(ROUNDS, "µs", |_| run(&many), |_| run(&few));
        report(
            &format!("History of a key that changed {often}, {} revisions, {database}", stored[0]),
            &against,
            &figures,
            FLAT,
        );
    }
}

/// The agents are simulated: each repeats the real protocol's call, with a token of its own.
fn more_agents(database: &str, server: Option<&Postgres>) {
    allow_many_files();
    let (services, counts, mut agents) = ([serve(server), serve(server)], [sized(1_000), sized(100)], JoinSet::new());
    for (service, count) in services.iter().zip(counts) {
        Target::of(service).load(1, 2, write);
        service.post("/v1/clusters", json!({"name": "idle", "fleet": true})).has_status(201);
        for node in 0..count {
            let request = json!({"name": format!("agent-{node}"), "agent": {"cluster": "idle", "node": node}});
            let token = service.post("/v1/tokens", request).has_status(201).json()["token"].as_str().map(str::to_owned);
            let body = json!({"report": AgentReport::default()}).to_string();
            let call = Call { line: format!("POST /v1/clusters/idle/agents/{node}"), body, status: 200 };
            let target = Target { token, ..Target::of(service) };
            let agent = async move {
                let mut connection = target.connect().await;
                loop {
                    connection.call(&call).await;
                }
            };
            block_on(async { drop(agents.spawn(agent)) });
        }
        wait_until("every agent has called", || {
            service.get("/metrics").text().matches("kafconf_agent_up{").count() == count
        });
    }
    // An old revision is not cached, so it competes with the agents for the database.
    let run = |service| Target::of(service).load(1, sized(2_000), || read("1"));
    let figures = in_turns(3 * ROUNDS, "µs", |_| run(&services[0]), |_| run(&services[1]));
    assert!(agents.try_join_next().is_none(), "an agent was refused");
    let work = format!("Read an old revision, one connection, {} idle agents, {database}", counts[0]);
    report(&work, &format!("{} agents", counts[1]), &figures, Goal::AtMost(2.0));
    block_on(agents.shutdown());
}

fn start_etcd(sandbox: &Sandbox) -> (Process, Target) {
    let program = env::var_os("KAFCONF_BENCH_ETCD").expect("run this through tests/bench/run, which fetches etcd");
    let port = free_ports(2);
    let (address, peer) = (format!("127.0.0.1:{port}"), format!("http://127.0.0.1:{}", port + 1));
    let url = format!("http://{address}");
    let mut etcd = Command::new(program);
    etcd.args(["--listen-client-urls", &url, "--advertise-client-urls", &url, "--listen-peer-urls", &peer]);
    etcd.args(["--initial-advertise-peer-urls", &peer, "--initial-cluster", &format!("default={peer}")]);
    let process = Process::spawn(etcd.current_dir(sandbox.path()));
    let is_healthy = || Request::new("GET", &format!("{url}/health")).try_send().is_ok_and(|reply| reply.status == 200);
    wait_until("etcd serves", is_healthy);
    (process, Target { address, token: None })
}
