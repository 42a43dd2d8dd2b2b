//! What waits in a node's files, on real Kafka under an agent process.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Fleet, Output, Process, Signal, Spec, wait_for, wait_until};

/// One node, and the base file that it was set up with.
struct Host {
    fleet: Fleet,
    base: String,
}

impl Host {
    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.fleet.directory(1).join(file)).unwrap()
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.fleet.directory(1).join(file), text).unwrap();
    }

    /// Makes the base file the first one with `lines` added, and waits until the service knows that `kinds` wait.
    fn edit_base(&self, lines: &str, kinds: &[&str]) {
        self.write("base.properties", &format!("{}{lines}", self.base));
        self.await_next_start(kinds);
    }

    #[track_caller]
    fn await_next_start(&self, kinds: &[&str]) {
        wait_until(&format!("drift reports {kinds:?}"), || {
            let report = self.fleet.get("/v1/clusters/remote/drift").json();
            let found = report["next_start"].as_array().map(|items| items.iter().map(|item| &item["kind"]));
            found.is_some_and(|found| found.eq(kinds))
        });
    }

    fn drift(&self) -> Output {
        self.fleet.run(&["drift", "remote"])
    }

    fn plan(&self, text: &str) -> Value {
        self.fleet.sandbox.write("main.properties", text);
        self.fleet.run(&["plan", "remote", "main", "--file", "main.properties", "--format", "json"]).json()
    }

    /// Starts `kafconf apply` with the plan's risks accepted.
    fn apply(&self, text: &str) -> Process {
        self.fleet.sandbox.write("main.properties", text);
        let risks = self.fleet.accepting(&["plan", "remote", "main", "--file", "main.properties"]);
        let apply = ["apply", "remote", "main", "--file", "main.properties", "--yes", "--bake", "0s"];
        Process::spawn(self.fleet.command(&apply).args(risks))
    }
}

#[test]
fn nothing_in_a_nodes_files_reaches_it_unseen() {
    let fleet = Fleet::with_agents(Spec::nodes(1));
    let mut host = Host { base: fs::read_to_string(fleet.directory(1).join("base.properties")).unwrap(), fleet };
    host.fleet.wait_ready();
    adoption_puts_the_revision_in_the_file(&host);
    a_broken_base_is_kept_from_the_node(&mut host);
    a_base_edit_is_planned_with_its_risk(&host);
    a_hand_edit_is_drift_that_apply_repairs(&host);
    a_revert_falls_back_on_the_file_that_served(&host);
    an_exit_is_explained_by_this_run_alone(&host);
}

fn adoption_puts_the_revision_in_the_file(host: &Host) {
    host.fleet.run(&["cluster", "import", "remote", "main"]).ok();
    host.fleet.run(&["apply", "remote", "main", "--yes"]).ok();
    let config = host.read("server.properties");
    assert!(config.split("# Managed by kafconf").nth(1).unwrap().contains("\ndefault.replication.factor=1\n"));
    assert_eq!(host.fleet.starts(1), 1);
    host.await_next_start(&[]);
    host.drift().ok().says("No drift");
}

fn a_broken_base_is_kept_from_the_node(host: &mut Host) {
    let config = host.read("server.properties");
    host.edit_base("num.network.threads=three\n", &["unbootable_base"]);
    host.drift().exits(1).says("At the next restart").says("num.network.threads");
    assert_eq!(host.plan("num.partitions=5")["blockers"][0]["code"], "unbootable-base");
    assert!(host.fleet.get("/v1/clusters/remote").json()["converged"] == false);
    let metric = r#"kafconf_next_start{cluster="remote",kind="unbootable_base"} 1"#;
    assert!(host.fleet.get("/metrics").text().contains(metric));

    host.write("base.properties", "");
    host.fleet.restart_agent(1);
    host.fleet.agent(1).wait_for_text("connected to");
    host.drift().exits(1).says("process.roles");
    assert_eq!(host.read("server.properties"), config);
    host.edit_base("", &[]);
}

fn a_base_edit_is_planned_with_its_risk(host: &Host) {
    host.edit_base("ssl.key.password=hunter2\n", &["harmless_edit"]);
    assert!(!host.drift().ok().says("ssl.key.password").text().contains("hunter2"));

    host.edit_base("log.retention.hours=1\n", &["risky_edit"]);
    let plan = host.plan("num.partitions=5");
    let retention = plan["changes"].as_array().unwrap().iter().find(|change| change["key"] == "log.retention.ms");
    let retention = retention.unwrap();
    assert_eq!((&retention["from"], &retention["to"]), (&json!("604800000"), &json!("3600000")));
    assert!(plan["risks"].as_array().unwrap().iter().any(|risk| risk["code"] == "retention-shortened"));
    host.edit_base("", &[]);
}

fn a_hand_edit_is_drift_that_apply_repairs(host: &Host) {
    let config = host.read("server.properties");
    host.write("server.properties", &format!("{config}num.io.threads=3\n"));
    host.await_next_start(&["hand_edit"]);
    host.drift().exits(1).says("edited by hand").says("kafconf apply remote main@1");
    host.fleet.run(&["apply", "remote", "main", "--yes"]).ok();
    assert_eq!((host.read("server.properties"), host.fleet.starts(1)), (config, 1));
}

fn a_revert_falls_back_on_the_file_that_served(host: &Host) {
    host.edit_base("replica.selector.class=org.absent.X\n", &["harmless_edit"]);
    host.apply("num.partitions=5").wait().exits(1).says("org.absent.X");
    let rollouts = host.fleet.get("/v1/rollouts").json();
    assert_eq!(rollouts["items"][0]["state"], "rolled_back");
    assert_eq!(host.fleet.kafka().value(1, "num.partitions").as_deref(), Some("1"));
    assert!(!host.read("server.properties.last-started").contains("absent"));
    host.drift().exits(1).says("Kafka did not come up with it");
    host.edit_base("", &[]);
}

fn an_exit_is_explained_by_this_run_alone(host: &Host) {
    let mut rollout = host.apply("num.partitions=5");
    let starts = host.fleet.starts(1);
    wait_for("the new process", || (host.fleet.starts(1) > starts).then_some(()));
    host.fleet.end_node(1, Signal::KILL);
    let said = rollout.wait().exits(1).says("no fatal error").text();
    assert!(!said.contains("absent") && !said.contains("recovering"), "{said}");
}
