//! `kafconf agent` as on a remote host: a process of its own, HTTPS out, and the operator's commands.

use std::fs;
use std::process::Command;

use crate::support::{Fleet, Output, Process, Sandbox, Signal, Spec, wait_until};

const TLS: [&str; 4] = ["--tls-cert", "service-chain.pem", "--tls-key", "service.key"];

fn token(fleet: &Fleet, name: &str, scope: &str) -> String {
    let created = fleet.run(&["token", "create", name, "--agent", scope, "--format", "json"]).ok().json();
    created["token"].as_str().unwrap().to_owned()
}

#[test]
fn a_remote_agent_restarts_its_node_and_never_harms_it() {
    let sandbox = Sandbox::new();
    for (name, issuer) in [("ca", None), ("stranger", None), ("service", Some("ca"))] {
        sandbox.certificate(name, issuer);
    }
    let mut fleet = Fleet::with_agents_in(&sandbox, Spec { args: TLS.into(), ..Spec::nodes(1) });
    let base = fs::read(fleet.directory(1).join("base.properties")).unwrap();
    let pid = fleet.pid(1);

    mistakes_are_refused(&mut fleet);
    fleet.restart_agent(1);
    fleet.agent(1).wait_for_text("connected to");
    fleet.process.kill();
    fleet.agent(1).wait_for_text("Kafka is left as it is");
    fleet.restart();
    assert_eq!(fleet.pid(1), pid, "neither a lost agent nor a lost service stops Kafka");

    sandbox.write("main.properties", "num.partitions=5\n");
    let apply = ["apply", "remote", "main", "--file", "main.properties", "--yes", "--bake", "0s"];
    let risks = fleet.accepting(&["plan", "remote", "main", "--file", "main.properties"]);
    let mut rollout = Process::spawn(fleet.command(&apply).args(risks));
    fleet.agent(1).wait_for_text("restarting Kafka");
    fleet.restart_agent(1);
    rollout.wait().ok();
    assert_eq!(fleet.kafka().value(1, "num.partitions").as_deref(), Some("5"));
    assert_eq!(fleet.starts(1), 2, "an agent that is killed in mid-restart restarts once");
    assert_eq!(fs::read(fleet.directory(1).join("base.properties")).unwrap(), base);

    fleet.end_node(1, Signal::KILL);
    wait_until("the service hears that Kafka has gone", || {
        fleet.run(&["cluster", "show", "remote", "--format", "json"]).json()["nodes"][0]["process"] == "stopped"
    });
    assert_eq!(fleet.starts(1), 2, "an agent starts nothing unasked");
}

#[test]
#[ignore = "long: recovers 1,000 partitions"]
fn an_agent_sees_log_recovery() {
    let fleet = Fleet::with_agents(Spec::nodes(1));
    fleet.kafka().create_topic("wide", 1000, 1, &[]);
    fleet.kafka().produce("wide", 2000, 0);
    let is_recovering =
        || fleet.get("/v1/clusters/remote").json()["nodes"][0]["reason"].to_string().contains("recover");
    assert!(!is_recovering());
    fleet.end_node(1, Signal::KILL);
    wait_until("the exit is seen", || fleet.get("/v1/clusters/remote").json()["nodes"][0]["process"] == "stopped");
    fleet.start_node(1);
    wait_until("recovery is seen", is_recovering);
    fleet.wait_ready();
    assert!(!is_recovering());
}

fn mistakes_are_refused(fleet: &mut Fleet) {
    let (own, other_node) = (token(fleet, "own", "remote/1"), token(fleet, "other-node", "remote/2"));
    let run = |mut agent: Command, token: &str| Output::of(agent.env("KAFCONF_TOKEN", token));
    run(fleet.agent_command("remote", 1, 1), &own).exits(2).says("another agent already keeps");
    fleet.agent(1).interrupt().ok();

    run(fleet.agent_command("remote", 2, 1), &other_node).exits(1).says("base.properties belongs to node 1");
    run(fleet.agent_command("remote", 1, 1), &other_node).exits(1).says("the service refused this agent");
    run(fleet.agent_command("remote", 1, 1), &fleet.token).exits(1).says("the service refused this agent");
    run(fleet.agent_command("remote", 1, 1), "").exits(2).says("kafconf token create NAME --agent remote/1");

    // Node 1 of another Kafka cluster.
    let data = fleet.sandbox.write("other/meta.properties", "node.id=1\ncluster.id=another-cluster\n");
    fleet
        .sandbox
        .write("other.properties", format!("node.id=1\nlog.dirs={}", data.trim_end_matches("/meta.properties")));
    let other = |base: &str, config: &str, status: &str| {
        let mut agent = fleet.command(&["agent", "--cluster", "remote", "--node", "1", "--base-file", base]);
        agent.args(["--config-file", config, "--start-command", "false", "--stop-command", "false"]);
        agent.args(["--status-command", status]);
        agent
    };
    run(other("other.properties", "out", "true"), &own)
        .exits(1)
        .says("belongs to the Kafka cluster")
        .says("another-cluster");
    run(other("other.properties", "./other.properties", "true"), &own).exits(2).says("are the same file");
    run(other("absent.properties", "out", "true"), &own).exits(2).says("cannot read absent.properties");
    run(other("other.properties", "out", "./absent-command"), &own).exits(2).says("the status command was not found");

    let mut agent = fleet.agent_command("remote", 1, 1);
    agent.env("KAFCONF_TOKEN", &own).env("KAFCONF_CA_FILE", fleet.sandbox.path().join("stranger.pem"));
    let mut distrustful = Process::spawn(&mut agent);
    distrustful.wait_for_text("certificate");
    assert!(!distrustful.interrupt().ok().text().contains("connected to"));
}
