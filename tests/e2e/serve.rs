//! `kafconf serve` as its operator meets it: start-up errors, HTTPS, keys, the log and shutdown.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use kafconf_planner::AgentReport;
use serde_json::{Value, json};

use crate::support::{Fleet, Output, Request, Sandbox, Service, Signal, Spec, free_ports, repository, wait_until};

#[test]
fn a_bad_start_names_the_cause_and_the_way_out() {
    let running = Service::serve(&[]);
    let serve = |args: &[&str]| running.sandbox.run(&[&["serve"], args].concat()).exits(2);
    let elsewhere = |args: &[&str]| serve(&[&["--listen", "127.0.0.1:0", "--data-dir", "other"], args].concat());

    serve(&["--listen", "127.0.0.1:0"]).says("another kafconf is using").says("--data-dir");
    serve(&["--listen", running.url.trim_start_matches("http://"), "--data-dir", "other"]).says("the port is in use");
    serve(&["--listen", "0.0.0.0:0"]).says("--allow-plain-http");
    serve(&["--listen", "7460"]).says("HOST:PORT");
    elsewhere(&["--key-file", "missing"]).says("openssl rand");
    elsewhere(&["--tls-cert", "kafconf/key", "--tls-key", "kafconf/key"]).says("no PEM certificate");
    let refused = format!("postgres://user:hunter2@127.0.0.1:{}/kafconf", free_ports(1));
    for url in [&refused, "mysql://user:hunter2@127.0.0.1/kafconf"] {
        let said = elsewhere(&["--database-url", url]).says("database").text();
        assert!(!said.contains("hunter2"), "{said}");
    }
    running.sandbox.write("damaged/registry.db", "not a database, but long enough to be taken for one".repeat(20));
    serve(&["--listen", "127.0.0.1:0", "--data-dir", "damaged"]).says("restore a backup");
    running.get("/readyz").has_status(200);
}

#[test]
fn https_is_trusted_only_as_told() {
    let sandbox = Sandbox::new();
    let certify = |name: &str, more: &[&str]| {
        let mut openssl = Command::new("openssl");
        openssl.args(["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]);
        openssl.args([
            "-subj",
            &format!("/CN={name}"),
            "-keyout",
            &format!("{name}.key"),
            "-out",
            &format!("{name}.pem"),
        ]);
        Output::of(openssl.args(more).current_dir(sandbox.path())).ok();
    };
    certify("authority", &[]);
    certify("stranger", &[]);
    let signed = ["-CA", "authority.pem", "-CAkey", "authority.key"];
    certify(
        "server",
        &[&signed[..], &["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]].concat(),
    );
    sandbox.run(&["serve", "--tls-cert", "server.pem", "--tls-key", "stranger.key"]).exits(2).says("usable pair");

    let service = Service::start(&sandbox, &["serve", "--tls-cert", "server.pem", "--tls-key", "server.key"], &[]);
    let list = |url: &str, trusted: &str| {
        Output::of(service.command(&["config", "list"]).env("KAFCONF_URL", url).env("KAFCONF_CA_FILE", trusted))
    };
    sandbox.run(&["config", "list"]).ok();
    list(&service.url, "authority.pem").ok();
    list(&service.url, "stranger.pem").exits(2).says("no authority that is trusted").says("KAFCONF_CA_FILE");
    list(&service.url.replace("https", "http"), "authority.pem").exits(2).says("write https://");
    list(&service.url.replace("127.0.0.1", "localhost"), "authority.pem").exits(2).says("not valid for name");
    assert!(Request::new("GET", &format!("{}/healthz", service.url.replace("https", "http"))).try_send().is_err());
}

#[test]
fn keys_rotate_without_losing_credentials() {
    let sandbox = Sandbox::new();
    let (old, new) = ("A".repeat(43) + "=\n", "B".repeat(42) + "A=\n");
    sandbox.write("keys", &old);
    let mut service = Service::start(&sandbox, &["serve", "--key-file", "keys"], &[]);
    let credentials = json!({"properties": "security.protocol=PLAINTEXT"});
    service.post("/v1/clusters", json!({"name": "prod", "fleet": true, "credentials": credentials})).has_status(201);
    service.run(&["token", "create", "aws", "--role", "viewer", "--aws"]).ok();

    // Changing the addresses needs the stored credentials.
    for (keys, opens) in [(&new, false), (&format!("{new}{old}"), true), (&new, true), (&old, false)] {
        sandbox.write("keys", keys);
        service.restart();
        let reply = service.request("PATCH", "/v1/clusters/prod").json(&json!({"bootstrap": []})).send();
        assert_eq!(reply.has_status(if opens { 200 } else { 424 }).text().contains("--key-file"), !opens);
        assert_eq!(service.process.interrupt().ok().stderr.contains("credentials of token `aws`"), !opens);
    }
}

#[test]
fn a_new_first_token_is_the_way_back_in_and_a_revoked_one_stays_revoked() {
    let mut service = Service::serve(&[]);
    service.run(&["token", "revoke", "admin"]).ok();
    service.restart();
    service.get("/v1/whoami").has_status(401);
    service.process.interrupt().ok().says("has been revoked");

    let again = Service::start(&service.sandbox, &["serve"], &[("KAFCONF_ADMIN_TOKEN", "a-new-first-admin-token")]);
    assert_eq!(again.get("/v1/whoami").has_status(200).json()["role"], "admin");
}

#[test]
fn it_keeps_its_files_private_logs_json_and_stops_cleanly() {
    let mut service = Service::serve(&[]);
    service.post("/v1/clusters", json!({"name": "a", "fleet": true})).has_status(201);
    let agent = service.post("/v1/tokens", json!({"name": "a1", "agent": {"cluster": "a", "node": 1}})).json();
    let id = service.get("/v1/clusters/b").has_status(404).json()["request_id"].take();
    for directory in [service.sandbox.data_dir(), service.sandbox.path().join("state/kafconf/services")] {
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!(mode(&directory), 0o700);
        assert!(fs::read_dir(directory).unwrap().all(|file| mode(&file.unwrap().path()) == 0o600));
    }

    let held = service.anonymous("POST", "/v1/clusters/a/agents/1").token(agent["token"].as_str().unwrap());
    let held = std::thread::spawn(|| held.json(&json!({"report": AgentReport::default()})).send());
    wait_until("the agent has called", || service.get("/metrics").text().contains("kafconf_agent_up{"));
    service.process.signal(Signal::TERM);
    let log = service.process.wait().ok().stderr;
    assert_eq!(held.join().unwrap().has_status(503).json()["code"], "stopping");
    service.sandbox.run(&["config", "list"]).exits(2).says("no kafconf service is running");

    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["request_id"] == id).unwrap();
    assert_eq!((&line["status"], &line["code"]), (&json!(404), &json!("unknown-cluster")));
    assert_eq!(lines.last().unwrap()["message"], "stopped");
    assert!(!log.contains(&service.token));
}

#[test]
fn the_manuals_curl_script_runs_the_main_job() {
    let script = include_str!("../../docs/api.md").split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let fleet = Fleet::up(Spec::nodes(1));
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", script]).current_dir(repository(""));
    shell.env("KAFCONF_URL", &fleet.url).env("KAFCONF_TOKEN", &fleet.token).env("no_proxy", "127.0.0.1");
    Output::of(&mut shell).ok().says("false").says("succeeded 2 2 admin 1 admin").says("[]");
    let rollouts = fleet.get("/v1/rollouts").json();
    assert_eq!(
        (&rollouts["items"][0]["rollback"], &rollouts["items"][1]["state"]),
        (&json!(true), &json!("succeeded"))
    );
}
