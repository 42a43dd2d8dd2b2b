//! `rollback` and its neighbours on the command line: on real Kafka with and without agents, and on a stand-in for MSK.

use std::process::Command;

use serde_json::json;

use crate::msk_stand_in::{CLUSTER, Scripted};
use crate::support::{Fleet, Level, Output, Sandbox, Service, Spec, block_on, wait_until};

const KEY: &str = "message.max.bytes";
const OTHER: &str = "log.cleaner.backoff.ms";
const BY_HAND: &str = "log.index.interval.bytes";

fn kafconf(service: &Service, line: &str) -> Output {
    service.run(&line.split_whitespace().collect::<Vec<_>>())
}

/// `line` is a cluster, a configuration, and any options.
fn apply(service: &Service, line: &str, text: &str) -> Output {
    service.sandbox.write("next", text);
    kafconf(service, &format!("apply {line} --file next --platform kafka --yes"))
}

#[test]
fn rollback_undoes_the_right_thing_with_agents_and_without() {
    let fleet = Fleet::up(Spec::nodes(1));
    kafconf(&fleet, &format!("cluster add plain --bootstrap {}", fleet.bootstrap())).ok();
    fleet.kafka().alter(Level::Cluster, &[(BY_HAND, Some("8192"))]);
    for cluster in ["plain", "local"] {
        // Each cluster has a configuration of its own name.
        let apply = |text: &str| apply(&fleet, &format!("{cluster} {cluster} --bake 0s"), text);
        let roll_back = |options: &str| kafconf(&fleet, &format!("rollback {cluster} --yes --bake 0s {options}"));
        let value = |key| fleet.kafka().value(1, key).unwrap();
        let original = [value(KEY), value(OTHER)];

        // A fix by hand is drift, and must not send the rollback to the bad revision.
        apply(&format!("{KEY}=2000001")).ok();
        apply(&format!("{KEY}=2000002")).ok();
        fleet.kafka().alter(Level::Cluster, &[(KEY, Some("2000009"))]);
        wait_until("the fix is in force", || value(KEY) == "2000009");
        roll_back("").ok().says(&format!("({cluster}@2, by admin,"));
        assert_eq!(value(KEY), "2000001");

        // `apply || rollback`, where Kafka refuses the change.
        apply(&format!("{KEY}=2000003")).ok();
        let refused = apply(&format!("{KEY}=2000003\nmetric.reporters=org.absent.X")).exits(1).text();
        assert!(!refused.contains("kafconf rollback"), "{refused}");
        roll_back("").exits(1).says("left nothing to undo").says(&format!("--to {cluster}@1"));
        assert_eq!(value(KEY), "2000003");
        roll_back(&format!("--to {cluster}@1")).ok();
        assert_eq!(value(KEY), "2000001");
        let history = kafconf(&fleet, &format!("config history {cluster}")).ok();
        history.says(&format!("failed on {cluster}")).says(&format!("rolled back on {cluster}"));

        // A paused rollout is turned round by the one command.
        let baking = format!("{cluster} {cluster} --bake 1h --no-wait --format json");
        let id = self::apply(&fleet, &baking, &format!("{KEY}=2000005")).ok().json()["id"].take();
        wait_until("the canary has it", || value(KEY) == "2000005");
        kafconf(&fleet, &format!("rollout pause {}", id.as_str().unwrap())).ok().says("kafconf rollback");
        roll_back("").ok().says("turns round the paused rollout").says("Rolled back");
        assert_eq!(value(KEY), "2000001");

        // A key that was set after the backup is drift. One that was there by hand before it is not.
        kafconf(&fleet, "backup older").ok();
        apply(&format!("{KEY}=2000001\n{OTHER}=17000")).ok();
        kafconf(&fleet, "restore older --replace").ok();
        // No waiting: what the agent last reported must outlast the restore.
        let drift = kafconf(&fleet, &format!("drift {cluster} --format json")).exits(1).json()["drift"].take();
        assert_eq!((drift.as_array().unwrap().len(), &drift[0]["key"]), (1, &json!(OTHER)), "{drift}");
        kafconf(&fleet, &format!("apply {cluster} {cluster}@1 --yes --bake 0s")).ok().says("set-since-backup");
        kafconf(&fleet, &format!("drift {cluster}")).ok();

        // The last change that was tried is still the one that was turned round.
        roll_back("").exits(1).says(&format!("--to {cluster}@1"));
        roll_back(&format!("--to {cluster}@1")).ok();
        roll_back("").ok().says("the state before kafconf");
        assert_eq!([value(KEY), value(OTHER)], original);
        assert_eq!(value(BY_HAND), "8192");
    }
    a_restored_fleet_waits_for_its_agents(&fleet);
}

/// A new service has the agents' tokens from the backup, and nothing of what they have reported.
fn a_restored_fleet_waits_for_its_agents(fleet: &Fleet) {
    kafconf(fleet, "cluster set plain --fleet").ok();
    kafconf(fleet, "token create plain-1 --agent plain/1").ok();
    kafconf(fleet, "backup latest").ok();
    let new = Service::serve(&[]);
    kafconf(&new, &format!("restore {}", fleet.sandbox.path().join("latest").display())).ok();

    let text = format!("{KEY}=2000006");
    apply(&new, "plain plain --bake 0s", &text).exits(1).says("no agent has called from node 1");
    assert_eq!(kafconf(&new, "drift plain --format json").json()["silent_agents"], json!([1]));
    kafconf(&new, "token revoke plain-1").ok();
    apply(&new, "plain plain --bake 0s", &text).ok();
}

#[test]
fn a_slip_in_the_configurations_name_is_asked_about_or_said() {
    let msk = block_on(Scripted::start());
    let service = Service::start(&Sandbox::new(), &["serve"], &[("AWS_ENDPOINT_URL", &msk.url)]);
    kafconf(&service, &format!("cluster add prod --msk-arn {CLUSTER}")).ok();
    service.sandbox.write("same", "num.partitions=2");
    kafconf(&service, "apply prod prod --file same --yes --bake 0s").ok();
    let applied = || service.get("/v1/clusters/prod").json()["applied"]["configuration"].take();

    // `script` gives the command a terminal, on which it types what comes on its own input.
    let slip = service.command(&[]);
    let mut terminal = Command::new("script");
    terminal.args(["-qec", &format!("'{}' apply prod prd --file same", slip.get_program().display()), "/dev/null"]);
    terminal.envs(slip.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(service.sandbox.path());
    terminal.stdin(std::fs::File::open(service.sandbox.write("answer", "n\n")).unwrap());
    Output::of(&mut terminal).exits(1).says("to another configuration?");
    assert_eq!(applied(), "prod");

    kafconf(&service, "apply prod prd --file same --yes --format json").ok().says("other-configuration");
    assert_eq!(applied(), "prd");
    kafconf(&service, "config delete prod").ok().says("`kafconf rollback prod` can no longer go back");
    kafconf(&service, "rollback prod --to prod").exits(2).says("give the revision's number");
}
