//! Plans and rollouts on three real nodes, against Kafka's own tools.

use std::path::PathBuf;
use std::process::Command;

use crate::measure::{Goal, in_turns, report, time};
use crate::support::{Fleet, Output, Signal, Spec, bundled_kafka, wait_until};

const TOPIC: &str = "orders";

pub fn run() {
    let fleet = Fleet::with_agents(Spec::default());
    fleet.kafka().create_topic(TOPIC, 12, 3, &[]);
    live_change(&fleet);
    rolling_restart(&fleet);
    large_plan(&fleet);
}

fn apply(fleet: &Fleet, text: &str) -> f64 {
    let file = fleet.sandbox.write("bench.properties", text);
    time(|| _ = fleet.run(&["apply", "remote", "main", "--file", &file, "--yes", "--bake", "0s"]).ok())
}

/// One of Kafka's tools as a whole process, with the JVM options that start it soonest.
fn tool(fleet: &Fleet, class: &str, args: &[&str]) -> f64 {
    let release = bundled_kafka();
    let tools = PathBuf::from(std::env::var_os("KAFCONF_BENCH_KAFKA_TOOLS").expect("run this with tests/run --bench"));
    let mut command = Command::new(&release.java);
    command.args([
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
        "-cp",
    ]);
    command.arg(std::env::join_paths([release.libs.join("*"), tools]).unwrap());
    command.args([class, "--bootstrap-server", &fleet.bootstrap()]).args(args);
    time(|| _ = Output::of(&mut command).ok())
}

/// Both sides change the same key, and one for which Kafka does not restart its log cleaner.
fn live_change(fleet: &Fleet) {
    let ours = |round| apply(fleet, &format!("log.roll.ms={}", 100_000_000 + round));
    let theirs = |round| {
        let change = format!("log.roll.ms={}", 200_000_000 + round);
        let args = ["--alter", "--entity-type", "brokers", "--entity-default", "--add-config", &change];
        tool(fleet, "kafka.admin.ConfigCommand", &args)
    };
    let _warm_up = (ours(99), theirs(99));
    let work = "`apply` of a live change on three nodes";
    report(work, "`kafka-configs --alter`", &in_turns(11, "ms", ours, theirs), Goal::Faster(4.0));
}

fn rolling_restart(fleet: &Fleet) {
    let under_load = |restart: &dyn Fn() -> f64| {
        fleet.kafka().start_load(TOPIC);
        let seconds = restart() / 1000.0;
        fleet.kafka().stop_load().assert_unharmed();
        seconds
    };
    let ours = |round| under_load(&|| apply(fleet, &format!("num.partitions={}", 2 + round)));
    let theirs = |_| {
        let nodes = fleet.get("/v1/clusters/remote").json()["nodes"].clone();
        let mut order = fleet.nodes();
        order.sort_by_key(|id| nodes[*id as usize - 1]["active_controller"] == true);
        under_load(&|| time(|| order.iter().for_each(|node| restart_by_hand(fleet, *node))))
    };
    let work = "Rolling restart of three nodes under load, no failed write";
    report(work, "a bare script", &in_turns(3, "s", ours, theirs), Goal::AtMost(1.15));
}

fn restart_by_hand(fleet: &Fleet, node: i32) {
    fleet.end_node(node, Signal::TERM);
    fleet.start_node(node);
    wait_until("full ISRs", || fleet.kafka().partitions(TOPIC).iter().all(|partition| partition.isr.len() == 3));
    fleet.kafka().elect_preferred();
}

fn large_plan(fleet: &Fleet) {
    for topic in 0..30 {
        fleet.kafka().create_topic(&format!("large-{topic}"), 100, 3, &[]);
    }
    fleet.wait_ready();
    let file = fleet.sandbox.write("bench.properties", "auto.create.topics.enable=false\nmessage.max.bytes=3000000");
    let ours = |_| time(|| _ = fleet.run(&["plan", "remote", "main", "--file", &file]).ok());
    let theirs = |_| tool(fleet, "org.apache.kafka.tools.TopicCommand", &["--describe"]);
    let _warm_up = in_turns(3, "ms", ours, theirs);
    report(
        "`plan` on 3,000 partitions",
        "`kafka-topics --describe`",
        &in_turns(9, "ms", ours, theirs),
        Goal::Faster(5.0),
    );
}
