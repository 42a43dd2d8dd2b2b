//! `reload-certs` on real TLS. What a broker shows is read with `openssl`, and not from kafconf.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::secured::{Listener, PASSWORD, Secured, sasl};
use crate::support::{Fleet, Level, Output, Sandbox, Shape, Spec, free_ports, wait_until};

fn fingerprint(pipe: &str, sandbox: &Sandbox) -> String {
    let line = format!("{pipe} | openssl x509 -noout -fingerprint -sha256");
    Output::of(Command::new("sh").args(["-c", &line]).current_dir(sandbox.path())).ok().text()
}

/// Whether the listener at `address` shows the certificate that was last made.
fn shows_the_latest(address: &str, sandbox: &Sandbox) -> bool {
    let shown = fingerprint(&format!("openssl s_client -connect {address} </dev/null 2>/dev/null"), sandbox);
    shown == fingerprint("cat broker.pem", sandbox)
}

#[test]
fn a_broker_shows_its_new_certificate_and_a_wrong_authority_fails() {
    let cluster = Secured::start();
    let (service, sandbox) = (&cluster.service, &cluster.service.sandbox);
    cluster.add(&cluster.address(Listener::Sasl), &sasl("SCRAM-SHA-512", "admin", PASSWORD)).ok();
    service.run(&["cluster", "show", "c"]).ok().says("MUTUAL").says("in 1 day").says("CN=broker, by CN=ca");
    let metrics = service.get("/metrics").text();
    assert!(metrics.contains(r#"kafconf_certificate_expiry_timestamp_seconds{cluster="c",node="1",listener="TLS"} "#));
    let reload = |more: &[&str]| service.run(&[&["reload-certs", "c", "--yes", "--bake", "0s"], more].concat());
    let overrides = cluster.kafka.settings(Level::Node(1));

    reload(&[]).exits(3).says("certificate-unchanged");
    sandbox.certificate("broker", Some("ca"));
    assert!(!shows_the_latest(&cluster.address(Listener::Tls), sandbox));
    service.run(&["rollout", "resume", "c"]).ok();
    service.run(&["rollout", "watch", "c"]).ok().says("shows a new certificate");
    assert!([Listener::Tls, Listener::Sasl].into_iter().all(|it| shows_the_latest(&cluster.address(it), sandbox)));
    assert_eq!(cluster.kafka.settings(Level::Node(1)), overrides);

    sandbox.certificate("broker", Some("stranger"));
    reload(&[]).exits(1).says("not trusted").says("Put the old store back");
    sandbox.certificate("broker", Some("ca"));
    reload(&["--accept", "already-unhealthy"]).ok();
    assert_eq!(service.get("/v1/clusters/c").json()["nodes"][0]["ready"], true);
}

#[test]
#[ignore = "long: six nodes, of which three restart for their TLS listener"]
fn only_the_canary_gets_a_wrong_authority_and_no_controller_restarts() {
    let fleet = Fleet::with_agents(Spec { shape: Shape::Separate, ..Spec::default() });
    let (sandbox, first_port) = (&fleet.sandbox, free_ports(3));
    for (name, issuer) in [("ca", None), ("stranger", None), ("broker", Some("ca"))] {
        sandbox.certificate(name, issuer);
    }
    let address = |node: i32| format!("127.0.0.1:{}", first_port + node as u16 - 1);
    let store = |name: &str| format!("listener.name.tls.ssl.keystore.location={}", sandbox.path().join(name).display());
    for (node, plain) in fleet.brokers().into_iter().zip(fleet.layout.bootstrap()) {
        let (base, list) =
            (fleet.directory(node).join("base.properties"), format!("PLAINTEXT://{plain},TLS://{}", address(node)));
        let text = fs::read_to_string(&base).unwrap().replace(&format!("PLAINTEXT://{plain}"), &list);
        let text = text.replace("map=", "map=TLS:SSL,");
        fs::write(base, format!("{text}listener.name.tls.ssl.keystore.type=PEM\n{}\n", store("broker-store.pem")))
            .unwrap();
    }
    fleet.kafka().create_topic("orders", 6, 3, &[]);
    fleet.kafka().start_load("orders");
    wait_until("the brokers to be stale", || {
        fleet.run(&["cluster", "show", "remote"]).text().matches("ready, stale").count() == 3
    });
    fleet.run(&["restart", "remote", "--stale", "--yes", "--bake", "0s"]).ok();
    let renewed =
        || fleet.brokers().into_iter().filter(|node| shows_the_latest(&address(*node), sandbox)).collect::<Vec<_>>();
    let reload = || fleet.run(&["reload-certs", "remote", "--yes", "--bake", "2s"]);

    sandbox.certificate("broker", Some("ca"));
    reload().ok().says("reloaded the stores of nodes 1-3");
    assert_eq!(renewed(), [1, 2, 3]);

    // kafconf uses no TLS here, so it has no trust store to judge by.
    sandbox.certificate("broker", Some("stranger"));
    reload().exits(3).says("another authority, CN=stranger");
    assert_eq!(renewed(), [1]);
    fleet.run(&["rollout", "abort", "remote"]).ok();
    fleet.run(&["rollout", "watch", "remote"]).exits(1);

    sandbox.certificate("broker", Some("ca"));
    sandbox.shell("cp broker-store.pem next.pem");
    let file = sandbox.write("next.properties", store("next.pem"));
    let apply = ["remote", "main", "--file", &file, "--platform", "kafka"];
    let accept = fleet.accepting(&[&["plan"], &apply[..]].concat());
    let accept: Vec<&str> = accept.iter().map(String::as_str).collect();
    fleet.run(&[&["apply", "--yes", "--bake", "0s"], &apply[..], &accept].concat()).ok();
    assert_eq!(renewed(), [1, 2, 3]);
    assert_eq!(
        json!(fleet.nodes().into_iter().map(|node| fleet.starts(node)).collect::<Vec<_>>()),
        json!([2, 2, 2, 1, 1, 1])
    );
    fleet.kafka().stop_load().assert_unharmed();
}
