//! The bundled fleet: how it starts, fails to start, outlives a crash, and stops.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Fleet, KafkaTurn, Output, Sandbox, Spec, bundled_kafka, free_ports};

/// `kafconf up` with one node, on ports that are free.
fn up(sandbox: &Sandbox, args: &[&str]) -> std::process::Command {
    let port = free_ports(1).to_string();
    sandbox.command(&[&["up", "--listen", "127.0.0.1:0", "--nodes", "1", "--kafka-port", &port], args].concat())
}

#[test]
fn kafka_outlives_a_crash_and_is_adopted_and_stopped() {
    let mut fleet = Fleet::up(Spec::nodes(1));
    fleet.anonymous("GET", "/readyz").send().has_status(200);
    fleet.kafka().create_topic("orders", 2, 1, &[]);
    fleet.kafka().produce("orders", 10, 0);
    Output::of(&mut up(&fleet.sandbox, &[])).exits(2).says("another `kafconf up` is running").says("--data-dir");

    let pid = fleet.pid(1).unwrap();
    fleet.process.kill();
    Output::of(&mut up(&fleet.sandbox, &[])).exits(2).says("--kafka-port cannot change").says("kafconf down");
    fleet.restart();
    fleet.process.output().says("Adopting node 1");
    assert_eq!((fleet.pid(1), fleet.starts(1)), (Some(pid), 1));

    fleet.process.kill();
    fleet.sandbox.run(&["down"]).ok().says("Stopped the fleet");
    assert_eq!(fleet.pid(1), None);
    fleet.sandbox.run(&["down"]).ok().says("was not running");
    fleet.sandbox.run(&["up", "--nodes", "2"]).exits(2).says("was made with --nodes 1, and cannot change to 2");

    fleet.restart();
    assert_eq!((fleet.kafka().count("orders"), fleet.starts(1)), (10, 2));
    fleet.sandbox.run(&["down"]).ok().says("Stopped the fleet");
    fleet.process.wait().ok();
    assert_eq!(fleet.pid(1), None);

    // Data that claims to be another node's is not started at all.
    let meta = fleet.directory(1).join("data/meta.properties");
    let own = fs::read_to_string(&meta).unwrap();
    fs::write(&meta, own.replace(".id=1\n", ".id=7\n")).unwrap();
    Output::of(&mut up(&fleet.sandbox, &[])).exits(1).says("belongs to node 7").says("no data was deleted");

    // A node that dies at boot: Kafka knows no such format.
    fs::write(&meta, own.replace("version=1\n", "version=9\n")).unwrap();
    let died = Output::of(&mut up(&fleet.sandbox, &[])).exits(1).says("node 1 died while starting");
    died.says("node-1/kafka.log").says("no data was deleted");
}

#[test]
fn missing_programs_are_named_with_their_remedy() {
    let sandbox = Sandbox::new();
    let bin = sandbox.path().join("bin");
    fs::create_dir(&bin).unwrap();
    let run = || {
        Output::of(up(&sandbox, &[]).env("PATH", &bin).env_remove("JAVA_HOME").env("XDG_CACHE_HOME", sandbox.path()))
    };
    run().exits(2).says("needs Java").says("install Java 17 or later");

    let script = |name: &str, body: &str| {
        let path = sandbox.write(&format!("bin/{name}"), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    };
    script("java", r#"echo 'openjdk version "11.0.2"' >&2"#);
    run().exits(2).says("Kafka 4.2.2 needs Java 17 or later, and this is Java 11");

    script("java", r#"echo 'openjdk version "17.0.2"' >&2"#);
    run().exits(2).says("Maven (`mvn`)").says("install Maven").says("--kafka-home");

    script("mvn", "echo '[ERROR] Could not resolve dependencies'; exit 1");
    run().exits(2).says("Maven could not fetch Kafka 4.2.2").says("Could not resolve dependencies");
    assert!(!sandbox.path().join("kafconf/kafka/4.2.2").exists(), "a failed fetch must leave no cache entry");
}

#[test]
fn a_port_in_use_is_named_before_anything_starts() {
    bundled_kafka();
    let sandbox = Sandbox::new();
    let port = free_ports(2);
    let _taken = TcpListener::bind(("127.0.0.1", port + 1)).unwrap();
    let refused = sandbox.run(&["up", "--listen", "127.0.0.1:0", "--nodes", "2", "--kafka-port", &port.to_string()]);
    refused
        .exits(2)
        .says(&format!("port {} on 127.0.0.1, which node 2 needs, is in use", port + 1))
        .says("--kafka-port");

    let (listen, port) = (format!("127.0.0.1:{}", port + 1), port.to_string());
    sandbox.run(&["up", "--listen", &listen, "--nodes", "1", "--kafka-port", &port]).exits(2).says("--listen");
    assert!(!sandbox.data_dir().join("fleet/node-1").exists());
}

#[test]
fn impossible_fleets_are_refused() {
    let sandbox = Sandbox::new();
    let refusal = |args: &[&str]| Output::of(&mut up(&sandbox, args)).exits(2);
    refusal(&["--kafka-version", "../4.2"]).says("is not a Kafka release");
    refusal(&["--kafka-version", "2.8.2"]).says("from 3.6 on");
    refusal(&["--kafka-version", "4.2", "--shape", "zookeeper"]).says("Kafka 4.2.2 has no ZooKeeper mode");
    refusal(&["--kafka-home", "."]).says("holds no Kafka");
    refusal(&["--data-dir", "a,b"]).says("has a comma");
    sandbox.run(&["down"]).ok().says("There is no fleet");
}

#[test]
fn an_installation_is_used_in_place_of_the_cache() {
    let _turn = KafkaTurn::take();
    let sandbox = Sandbox::new();
    sandbox.write("hollow/libs/kafka_2.13-4.1.0.jar", "");
    Output::of(&mut up(&sandbox, &["--kafka-home", "hollow"])).exits(1).says("Could not find or load main class");

    symlink(bundled_kafka().libs.parent().unwrap(), sandbox.path().join("my kafka")).unwrap();
    let mut command = up(&sandbox, &["--kafka-home", "my kafka", "--data-dir", "däta dir"]);
    let mut process = crate::support::Process::spawn(command.env("XDG_CACHE_HOME", sandbox.path().join("empty")));
    process.wait_for_text("Ctrl-C stops it all");
    process.interrupt().ok().says("Kafka 4.2.2 (combined) is cluster `local`");
    sandbox.run(&["down", "--data-dir", "däta dir"]).ok().says("was not running");
    assert!(!sandbox.path().join("empty").exists());
}

#[test]
#[ignore = "long: starts one node four times"]
fn a_node_that_a_revision_keeps_from_starting_can_be_repaired_under_the_next_up() {
    let mut fleet = Fleet::up(Spec::nodes(1));
    fleet.sandbox.write("bad.properties", "replica.selector.class=org.absent.X\n");
    let apply = ["apply", "local", "main", "--file", "bad.properties", "--yes", "--on-failure", "pause"];
    let plan = ["plan", "local", "main", "--file", "bad.properties"];
    Output::of(fleet.command(&apply).args(fleet.accepting(&plan))).exits(3).says("org.absent.X");
    fleet.process.interrupt().ok();

    fleet.restart();
    fleet.process.output().says("warning: node 1 died while starting").says("org.absent.X");
    let paused = fleet.get("/v1/clusters/local").json();
    fleet.run(&["rollout", "abort", paused["rollout"].as_str().unwrap()]);
    fleet.sandbox.write("bad.properties", "num.partitions=2\n");
    Output::of(fleet.command(&apply).args(fleet.accepting(&plan))).ok();
    fleet.wait_ready();
}
