//! Monitors, against a real Prometheus.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use serde_json::{Value, json};

use super::{column, ends, plan, signal, start};
use crate::support::{Fleet, Process, Sandbox, Service, Signal, Spec, free_ports, wait_until};

/// It scrapes one gauge, `shop_errors`, five times a second.
struct Prometheus {
    url: String,
    errors: Arc<AtomicU32>,
    process: Process,
}

impl Prometheus {
    fn start(sandbox: &Sandbox) -> Self {
        let (exporter, errors) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicU32::new(0)));
        let job = json!({"job_name": "shop", "static_configs": [{"targets": [exporter.local_addr().unwrap()]}]});
        sandbox.write(
            "prometheus.yml",
            json!({"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}).to_string(),
        );
        let gauge = errors.clone();
        thread::spawn(move || export(&exporter, &gauge));

        let address = format!("127.0.0.1:{}", free_ports(1));
        let mut command = sandbox.tool("deploy/debian/usr/bin/prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=series", "--web.listen-address", &address]);
        let mut process = Process::spawn(&mut command);
        process.wait_for_text("Server is ready to receive web requests");
        Self { url: format!("http://{address}"), errors, process }
    }

    #[track_caller]
    fn watch(&self, service: &Service, cluster: &str, name: &str, query: &str, more: &[&str]) {
        service
            .run(&[&["monitor", "add", cluster, name, "--prometheus", &self.url, "--query", query], more].concat())
            .ok();
    }
}

fn export(listener: &TcpListener, gauge: &AtomicU32) {
    for mut stream in listener.incoming().flatten() {
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n";
        let _ = writeln!(stream, "{head}shop_errors {}", gauge.load(Ordering::Relaxed));
    }
}

fn test(service: &Service, cluster: &str) -> Value {
    service.run(&["monitor", "test", cluster, "--format", "json"]).json()
}

#[test]
fn only_rows_of_numbers_within_bounds_are_well() {
    let service = Service::serve(&[]);
    let mut prometheus = Prometheus::start(&service.sandbox);
    service.run(&["cluster", "add", "prod", "--fleet"]).ok();
    prometheus.watch(&service, "prod", "0", "shop_errors", &["--max", "0"]);
    wait_until("the gauge has been scraped", || test(&service, "prod")["well"] == true);

    let cases = [
        ("shop_errors + 7", "harmed", r#"job="shop"} is 7, above 5"#),
        ("-2", "harmed", "the value is -2, below -1"),
        ("shop_erorrs", "unknown", "no rows"),
        ("shop_errors / 0", "unknown", "is NaN"),
        ("sum(", "unknown", "parse error"),
        ("shop_errors[1m]", "unknown", "an instant vector"),
    ];
    for (number, (query, ..)) in (1..).zip(cases) {
        prometheus.watch(&service, "prod", &number.to_string(), query, &["--min", "-1", "--max", "5"]);
    }
    let results = test(&service, "prod");
    for (number, (_, state, words)) in (1..).zip(cases) {
        let result = &results["monitors"][number];
        assert!(result["state"] == state && result["detail"].as_str().unwrap().contains(words), "{result}");
    }
    service.run(&["monitor", "list", "prod"]).ok().says("`shop_errors` is at most 0");

    prometheus.process.signal(Signal::STOP);
    service.run(&["monitor", "test", "prod"]).exits(1).says("did not answer within 5 s");
    assert_eq!(column(&test(&service, "prod")["monitors"], "state"), json!(vec!["unknown"; 7]));
}

#[test]
fn a_monitors_address_and_credentials_follow_a_rotation_of_the_key() {
    let sandbox = Sandbox::new();
    let (old, new) = ("A".repeat(43) + "=\n", "B".repeat(42) + "A=\n");
    sandbox.write("keys", &old);
    let mut service = Service::start(&sandbox, &["serve", "--key-file", "keys"], &[]);
    service.run(&["cluster", "add", "prod", "--fleet"]).ok();
    sandbox.write("header", format!("Authorization: Bearer {}\n", service.token));
    let needs_a_token = format!("{}/v1/whoami", service.url);
    service.run(&["monitor", "add", "prod", "me", "--url", &needs_a_token, "--header-file", "header"]).ok();

    for (keys, opens) in [(&format!("{new}{old}"), true), (&new, true), (&old, false)] {
        sandbox.write("keys", keys);
        service.restart();
        let (code, words) = if opens { (0, "200 OK") } else { (1, "--key-file") };
        service.run(&["monitor", "test", "prod"]).exits(code).says(words);
    }
    service.run(&["monitor", "remove", "prod", "me"]).ok();
}

#[test]
fn setting_the_probe_or_the_bake_leaves_the_rest_as_it_is() {
    let service = Service::serve(&[]);
    service.run(&["cluster", "add", "prod", "--fleet"]).ok();
    let set = |args: &[&str]| {
        let cluster = service.run(&[&["cluster", "set", "prod", "--format", "json"], args].concat()).ok().json();
        json!([cluster["accepted_risks"], cluster["probe"], cluster["bake_seconds"]])
    };
    assert_eq!(set(&["--accept", "small-quorum"]), json!([["small-quorum"], null, null]));
    assert_eq!(set(&["--probe", "on"]), json!([["small-quorum"], true, null]));
    assert_eq!(set(&["--bake", "5m"]), json!([["small-quorum"], true, 300]));
    assert_eq!(set(&[]), json!([[], true, 300]));
    service.run(&["cluster", "set", "prod", "--bake", "8d"]).says("limited to 7 days");
}

#[test]
#[ignore = "long: a monitor must stay bad for 30 s"]
fn a_monitor_that_goes_bad_undoes_the_change_and_holds_up_no_rollback() {
    const KEY: &str = "log.cleaner.backoff.ms";
    let fleet = Fleet::up(Spec::nodes(1));
    let prometheus = Prometheus::start(&fleet.sandbox);
    prometheus.watch(&fleet, "local", "errors", "shop_errors", &["--max", "0"]);
    prometheus.watch(&fleet, "local", "hint", "absent_metric", &["--advisory"]);
    wait_until("the gauge has been scraped", || test(&fleet, "local")["well"] == true);
    fleet.run(&["cluster", "set", "local", "--bake", "2s"]).ok();
    let done = ends(&fleet, &start(&fleet, "local", &format!("{KEY}=20000")), "succeeded", &[]);
    assert_eq!(signal(&done, "probe")["state"], "well");

    fleet.run(&["cluster", "set", "local", "--bake", "1m"]).ok();
    let id = start(&fleet, "local", &format!("{KEY}=30000"));
    wait_until("the change is live", || fleet.kafka().value(1, KEY).as_deref() == Some("30000"));
    prometheus.errors.store(3, Ordering::Relaxed);
    ends(&fleet, &id, "rolled_back", &["monitor", "errors", "is 3, above 0"]);
    assert_eq!(fleet.kafka().value(1, KEY).as_deref(), Some("20000"));

    let risks = plan(&fleet, "local", &format!("{KEY}=30000"))["risks"].take();
    assert_eq!(column(&risks, "code"), json!(["already-unhealthy"]), "{risks}");
    fleet.run(&["rollback", "local", "--yes", "--bake", "2s"]).ok();
    assert_eq!(fleet.kafka().value(1, KEY).as_deref(), Some("15000"));
}
