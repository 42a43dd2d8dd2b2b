//! Kafka with no kafconf around it, started on empty disks with the settings under trial.

use std::cell::OnceCell;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use super::application::Application;
use crate::support::{KafkaTurn, Output, Process, Sandbox, bundled_kafka, free_ports};

/// How long a node may take over its first start, and at least over a later one.
const FIRST_START: Duration = Duration::from_secs(180);
const LATER_START: Duration = Duration::from_secs(20);

pub struct BareKafka {
    sandbox: Sandbox,
    nodes: u16,
    /// Each node has a port for clients, and after all of those one for the quorum.
    first_port: u16,
    /// How long the first start took, which shows how busy the machine is.
    usual_start: OnceCell<Duration>,
    _turn: KafkaTurn,
}

impl BareKafka {
    /// Formats the disks that every trial starts from a copy of.
    pub fn new(nodes: u16) -> Self {
        let kafka = Self {
            _turn: KafkaTurn::take(),
            usual_start: OnceCell::new(),
            sandbox: Sandbox::new(),
            nodes,
            first_port: free_ports(2 * nodes),
        };
        for node in 0..nodes {
            let file = kafka.write_file(node, &format!("formatted-{node}"), &[]);
            let format = ["kafka.tools.StorageTool", "format", "-t", "c3dlZXAtb2YtdmFsdWVzMQ", "-c", &file];
            Output::of(kafka.java().args(format)).ok();
        }
        kafka
    }

    /// What goes wrong for the application while every node has these settings.
    pub fn harm_of(&self, settings: &[String], application: &mut Application) -> Option<String> {
        let mut processes: Vec<_> = (0..self.nodes).map(|node| self.start(node, settings)).collect();
        let began = Instant::now();
        let limit = self.usual_start.get().map_or(FIRST_START, |usual| LATER_START.max(*usual * 3));
        while !processes.iter().all(|process| process.output().text().contains("Kafka Server started")) {
            if let Some(harm) = processes.iter_mut().find_map(exit_of) {
                return Some(harm);
            }
            if began.elapsed() > limit {
                return Some("a node never finishes starting".to_owned());
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        self.usual_start.get_or_init(|| began.elapsed());
        let harm = application.harm_on(&format!("127.0.0.1:{}", self.first_port));
        processes.iter_mut().find_map(exit_of).or(harm)
    }

    fn start(&self, node: u16, settings: &[String]) -> Process {
        let (formatted, data) = (self.sandbox.path().join(format!("formatted-{node}")), format!("data-{node}"));
        let _ = fs::remove_dir_all(self.sandbox.path().join(&data));
        Output::of(Command::new("cp").arg("-R").arg(formatted).arg(&data).current_dir(self.sandbox.path())).ok();
        Process::spawn(self.java().args(["kafka.Kafka", &self.write_file(node, &data, settings)]))
    }

    /// Few internal partitions and no wait for further members only save time; a setting under trial overrides them.
    fn write_file(&self, node: u16, data: &str, settings: &[String]) -> String {
        let quorum_port = |node| self.first_port + self.nodes + node;
        let voters: Vec<_> = (0..self.nodes).map(|id| format!("{id}@127.0.0.1:{}", quorum_port(id))).collect();
        let (replicas, min_isr) = (self.nodes, self.nodes.div_ceil(2));
        let text = format!(
            "node.id={node}\nprocess.roles=broker,controller\nlog.dirs={data}\n\
             listeners=PLAINTEXT://127.0.0.1:{},CONTROLLER://127.0.0.1:{}\n\
             controller.listener.names=CONTROLLER\ncontroller.quorum.voters={}\n\
             default.replication.factor={replicas}\nmin.insync.replicas={min_isr}\n\
             offsets.topic.replication.factor={replicas}\noffsets.topic.num.partitions=1\n\
             transaction.state.log.replication.factor={replicas}\ntransaction.state.log.min.isr={min_isr}\n\
             transaction.state.log.num.partitions=1\ngroup.initial.rebalance.delay.ms=0\n{}\n",
            self.first_port + node,
            quorum_port(node),
            voters.join(","),
            settings.join("\n"),
        );
        self.sandbox.write(&format!("node-{node}.properties"), text)
    }

    fn java(&self) -> Command {
        let release = bundled_kafka();
        let mut java = Command::new(&release.java);
        java.args(["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+ExitOnOutOfMemoryError", "-cp"]);
        java.arg(release.libs.join("*")).current_dir(self.sandbox.path());
        java
    }
}

fn exit_of(process: &mut Process) -> Option<String> {
    if process.is_running() {
        return None;
    }
    let log = process.output().text();
    let cause = log.lines().find(|line| line.contains("Exception") || line.contains("OutOfMemoryError"));
    Some(format!("a node exits: {}", cause.unwrap_or("its log does not say why")))
}
