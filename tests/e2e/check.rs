//! `check`, `explain` and `completions`, which need no service.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Output, Sandbox};

const BROKER: &str = include_str!("../../validator/tests/files/broker.properties");

#[test]
fn a_value_past_msks_bound_is_shown_with_its_line_and_the_way_out() {
    let sandbox = Sandbox::new();
    let bad = sandbox.write("bad.properties", "num.partitions=3\n\nreplica.lag.time.max.ms=30001\n");
    let output = sandbox.run(&["check", &bad]).exits(1);
    let output =
        output.says("bad.properties:3:25").says("10000 to 30000").says("help:").says("checked as shared on msk");
    assert!(!output.text().contains('\x1B'));
    sandbox.run(&["check", &bad, "--platform", "kafka"]).ok();
    sandbox.run(&["check", &sandbox.write("edge.properties", "replica.lag.time.max.ms=30000")]).ok();

    let mut result = sandbox.run(&["check", &bad, "--format", "json"]).exits(1).json();
    let findings = result["findings"].take();
    let expected = json!({"file": bad, "platform": "msk", "scope": "shared", "kafka_version": "4.2", "valid": false, "findings": null});
    assert_eq!(result, expected);
    let place = ["rule", "severity", "key", "line", "column"].map(|field| findings[0][field].clone());
    assert_eq!(json!(place), json!(["out-of-range", "error", "replica.lag.time.max.ms", 3, 25]));

    sandbox.run(&["check", &bad, "--format", "github"]).exits(1).says(",line=3,col=25,");
    let log = sandbox.run(&["check", &bad, "--format", "sarif"]).exits(1).json();
    assert_eq!(log["runs"][0]["results"][0]["ruleId"], "out-of-range");
}

#[test]
fn colour_can_be_forced_and_turned_off() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("a.properties", "num.partitions=0");
    let is_coloured = |variables: &[&str]| {
        let mut command = sandbox.command(&["check", &file]);
        Output::of(command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1"))))
            .text()
            .contains('\x1B')
    };
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn each_file_is_judged_as_what_it_is_and_the_worst_decides_the_exit() {
    let sandbox = Sandbox::new();
    let (node, shared) = (sandbox.write("node", BROKER), sandbox.write("shared", "min.insync.replicas=1"));
    let mut from_stdin = sandbox.command(&["check", &node, "-", "--format", "json"]);
    let lines = Output::of(from_stdin.stdin(File::open(sandbox.path().join("shared")).unwrap())).ok().text();
    let guesses: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .map(|result| json!([result["scope"], result["platform"]]))
        .collect();
    assert_eq!(guesses, [json!(["node", "kafka"]), json!(["shared", "msk"])]);

    sandbox.run(&["check", &node, "--deny-warnings"]).ok();
    sandbox.run(&["check", &node, &shared, "--deny-warnings"]).exits(1);
    sandbox.run(&["check", &node, "--brokers", "2"]).ok().says("replication-above-brokers");
    sandbox.run(&["check", "missing", &shared]).exits(2).says("no such file").says("min-isr-one");
    sandbox.run(&["check", &sandbox.write("large", vec![b'#'; 2 << 20])]).exits(1).says("1 MiB");
    sandbox.run(&["check", "--cluster", &node, &sandbox.write("twin", BROKER)]).exits(1).says("duplicate-node-id");
    sandbox
        .run(&["check", &shared, "--kafka-version", "3.9.x", "--upgrade-to", "4.0.x.kraft"])
        .ok()
        .says("upgrade-removed");
    for wrong in [["--upgrade-to", "3.9"], ["--kafka-version", "new"], ["--platform", "aws"], ["--fix", "-"]] {
        sandbox.run(&["check", &node, wrong[0], wrong[1]]).exits(2);
    }
}

#[test]
fn many_files_are_reported_in_order() {
    let sandbox = Sandbox::new();
    let files: Vec<String> =
        (0..100).map(|number| sandbox.write(&format!("f{number}"), format!("num.io.threads={number}"))).collect();
    let output = Output::of(sandbox.command(&["check", "--format", "json"]).args(&files)).exits(1).text();
    let results: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(results.iter().map(|result| result["file"].as_str().unwrap()).collect::<Vec<_>>(), files);
    assert_eq!(results.iter().filter(|result| result["valid"] == false).count(), 1);
}

#[test]
fn a_fix_goes_through_a_link_and_keeps_the_mode() {
    let sandbox = Sandbox::new();
    sandbox.write("real", "# Keep\r\nlog.retention.ms=30d\r\n");
    let (real, link) = (sandbox.path().join("real"), sandbox.path().join("link"));
    symlink(&real, &link).unwrap();
    let fix = || sandbox.run(&["check", "--fix", link.to_str().unwrap()]);

    fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
    fix().exits(2).says("unchanged");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fix().ok().says("fixed[wrong-type]");
    assert!(!fix().ok().text().contains("fixed["));
    assert_eq!(fs::read_to_string(&real).unwrap(), "# Keep\r\nlog.retention.ms=2592000000\r\n");
    assert_eq!((link.is_symlink(), real.metadata().unwrap().permissions().mode() & 0o777), (true, 0o640));
}

#[test]
fn keys_rules_risks_and_blockers_are_explained() {
    let sandbox = Sandbox::new();
    sandbox.run(&["explain", "log.segment.bytes"]).ok().says("1 GiB").says("live");
    assert_eq!(sandbox.run(&["explain", "num.partitions", "--format", "json"]).ok().json()["method"], "restart");
    sandbox.run(&["explain", "out-of-range"]).ok().says("bounds");
    sandbox.run(&["explain", "retention-shortened"]).ok().says("--accept retention-shortened");
    sandbox.run(&["explain", "lockout"]).ok().says("blocker of a plan").says("shut kafconf out");
    sandbox.run(&["explain", "KAFKA_NUM_PARTITIONS"]).exits(1).says("`num.partitions`");
    sandbox.run(&["explain", "log.retention.byte"]).exits(1).says("log.retention.bytes");
}

#[test]
fn bash_completes_a_flag() {
    let sandbox = Sandbox::new();
    let script = sandbox.run(&["completions", "bash"]).ok().text();
    let ask =
        "\nCOMP_WORDS=(kafconf check --upg); COMP_CWORD=2; _kafconf kafconf --upg check; echo \"${COMPREPLY[@]}\"";
    sandbox.write("complete", script + ask);
    let output = Output::of(std::process::Command::new("bash").arg(sandbox.path().join("complete")));
    assert_eq!(output.ok().text().trim(), "--upgrade-to");
}
