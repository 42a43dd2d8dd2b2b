//! Real Kafka nodes under a service: bundled by `kafconf up`, or with an agent process each.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use kafconf_fleet::{Daemon, FleetNode, LaunchOptions, Layout, QuorumKind};
use rustix::process::{Pid, kill_process};

use super::process::show_end;
use super::{KafkaTurn, Process, Sandbox, Service, Shape, Signal, Witness, block_on, free_ports, wait_until};

/// Which fleet to start. The default is three nodes of the bundled release, in the combined shape, unless
/// `KAFCONF_TEST_KAFKA`, `KAFCONF_TEST_SHAPE` and `KAFCONF_TEST_QUORUM` say otherwise.
#[derive(Clone, Debug)]
pub struct Spec {
    pub nodes: u8,
    pub shape: Shape,
    pub quorum: QuorumKind,
    /// Each as `NAME=COMMAND`, for the agents of [`Fleet::with_agents`].
    pub hooks: Vec<&'static str>,
    pub kafka_version: Option<String>,
    /// Further arguments of `up` or `serve`, such as `--fail-after`.
    pub args: Vec<&'static str>,
    /// The service's environment.
    pub env: Vec<(&'static str, &'static str)>,
}

/// It dereferences to its [`Service`]. Everything is killed when it is dropped.
pub struct Fleet {
    agents: BTreeMap<i32, (Process, Command)>,
    kafka: OnceLock<Witness>,
    pub service: Service,
    /// The name that the service knows it by.
    pub cluster: &'static str,
    pub layout: Layout,
    _turn: KafkaTurn,
}

impl Default for Spec {
    fn default() -> Self {
        let shape = env::var("KAFCONF_TEST_SHAPE").map_or(Shape::Combined, |shape| shape.parse().unwrap());
        let quorum = env::var("KAFCONF_TEST_QUORUM").map_or(QuorumKind::Static, |quorum| quorum.parse().unwrap());
        Self {
            nodes: 3,
            shape,
            quorum,
            hooks: Vec::new(),
            kafka_version: env::var("KAFCONF_TEST_KAFKA").ok(),
            args: Vec::new(),
            env: Vec::new(),
        }
    }
}

impl Spec {
    pub fn nodes(nodes: u8) -> Self {
        Self { nodes, ..Self::default() }
    }
}

impl Fleet {
    /// `kafconf up`, as cluster `local`. Killing the service kills the agents too, and `restart` adopts the nodes.
    pub fn up(spec: Spec) -> Self {
        let turn = KafkaTurn::take();
        let (nodes, shape) = (spec.nodes.to_string(), spec.shape.to_string());
        let port = free_ports(spec.nodes.into()).to_string();
        let mut args = vec!["up", "--nodes", &nodes, "--shape", &shape, "--kafka-port", &port];
        args.extend(spec.kafka_version.iter().flat_map(|version| ["--kafka-version", version]));
        if spec.quorum == QuorumKind::Dynamic {
            args.extend(["--quorum", "dynamic"]);
        }
        args.extend(spec.args);
        Self::new(Service::start(&Sandbox::new(), &args, &spec.env), "local", turn)
    }

    /// `kafconf serve` and one `kafconf agent` process a node, as cluster `remote`. Each can be killed alone.
    pub fn with_agents(spec: Spec) -> Self {
        Self::with_agents_in(&Sandbox::new(), spec)
    }

    /// As `with_agents`, in a sandbox that may hold files for the service's arguments.
    pub fn with_agents_in(sandbox: &Sandbox, spec: Spec) -> Self {
        let turn = KafkaTurn::take();
        let options = LaunchOptions {
            nodes: Some(spec.nodes),
            shape: Some(spec.shape),
            quorum: Some(spec.quorum),
            kafka_version: spec.kafka_version,
            kafka_home: None,
            kafka_port: Some(free_ports(spec.nodes.into())),
        };
        let nodes = block_on(async {
            let fleet = kafconf_fleet::Fleet::open(&sandbox.data_dir(), options, |_| {}).await.unwrap();
            fleet.start(|_| {}).await.unwrap_or_else(|error| panic!("{error}"));
            fleet.nodes
        });
        let service = Service::start(sandbox, &[&["serve"], &spec.args[..]].concat(), &spec.env);
        let mut fleet = Self::new(service, "remote", turn);
        fleet.run(&["cluster", "add", fleet.cluster, "--fleet", "--bootstrap", &fleet.bootstrap()]).ok();
        for node in nodes {
            write_start_script(&node);
            let (id, cluster) = (node.member.id, fleet.cluster);
            let (name, scope) = (format!("agent-{id}"), format!("{cluster}/{id}"));
            let created = fleet.run(&["token", "create", &name, "--agent", &scope, "--format", "json"]).ok().json();
            let mut command = fleet.agent_command(cluster, id, id);
            command.args(spec.hooks.iter().flat_map(|hook| ["--hook", hook]));
            command.env("KAFCONF_TOKEN", created["token"].as_str().unwrap());
            let mut process = Process::spawn(&mut command);
            process.wait_for_text("connected to");
            fleet.agents.insert(id, (process, command));
        }
        fleet
    }

    fn new(service: Service, cluster: &'static str, turn: KafkaTurn) -> Self {
        let layout = serde_json::from_slice(&fs::read(service.sandbox.data_dir().join("fleet/fleet.json")).unwrap());
        Self { agents: BTreeMap::new(), kafka: OnceLock::new(), service, cluster, layout: layout.unwrap(), _turn: turn }
    }

    /// `kafconf agent` for `cluster` and `node`, on the files of node `host`. It has the admin's token so far.
    pub fn agent_command(&self, cluster: &str, node: i32, host: i32) -> Command {
        let mut command = self.command(&["agent", "--cluster", cluster, "--node", &node.to_string()]);
        command.args([
            "--base-file",
            "base.properties",
            "--config-file",
            "server.properties",
            "--log-file",
            "kafka.log",
        ]);
        command.args(["--start-command", "sh start.sh", "--stop-command", r#"kill "$(cat pid)""#]);
        command.args(["--status-command", "! flock --nonblock --shared pid true"]).current_dir(self.directory(host));
        command
    }

    /// Brokers, then separate controllers.
    pub fn nodes(&self) -> Vec<i32> {
        self.layout.members().iter().map(|member| member.id).collect()
    }

    pub fn brokers(&self) -> Vec<i32> {
        (1..=self.layout.brokers.into()).collect()
    }

    pub fn bootstrap(&self) -> String {
        self.layout.bootstrap().join(",")
    }

    /// Kafka's own client, started on first use.
    pub fn kafka(&self) -> &Witness {
        self.kafka.get_or_init(|| Witness::new(&self.bootstrap(), &[]))
    }

    /// Holds `base.properties`, `server.properties`, `kafka.log` and `data/`.
    pub fn directory(&self, node: i32) -> PathBuf {
        self.sandbox.data_dir().join(format!("fleet/node-{node}"))
    }

    /// The node's process, while it runs.
    pub fn pid(&self, node: i32) -> Option<i32> {
        self.daemon(node).pid()
    }

    #[track_caller]
    pub fn signal(&self, node: i32, signal: Signal) {
        kill_process(self.pid(node).and_then(Pid::from_raw).expect("the node does not run"), signal).unwrap();
    }

    /// Sends a node a signal that ends it, and waits for that.
    #[track_caller]
    pub fn end_node(&self, node: i32, signal: Signal) {
        self.signal(node, signal);
        wait_until("the node has ended", || self.pid(node).is_none());
    }

    /// Kafka's log, over all starts.
    pub fn log(&self, node: i32) -> String {
        String::from_utf8_lossy(&fs::read(self.daemon(node).log).unwrap_or_default()).into_owned()
    }

    /// How often the node's process has been started, the first time and failed starts included.
    pub fn starts(&self, node: i32) -> usize {
        self.log(node).matches("Registered signal handlers for").count()
    }

    /// Waits until the service calls every node ready.
    #[track_caller]
    pub fn wait_ready(&self) {
        wait_until("every node is ready", || {
            let cluster = self.run(&["cluster", "show", self.cluster, "--format", "json"]).json();
            let nodes = cluster["nodes"].as_array().unwrap();
            nodes.iter().filter(|node| node["ready"] == true).count() == self.nodes().len()
        });
    }

    /// The `--accept` flags for every risk that the `plan` command with these arguments names.
    #[track_caller]
    pub fn accepting(&self, plan: &[&str]) -> Vec<String> {
        let plan = self.run(&[plan, &["--format", "json"]].concat()).ok().json();
        let codes = plan["risks"].as_array().unwrap().iter().map(|risk| risk["code"].as_str().unwrap());
        codes.map(|code| format!("--accept={code}")).collect()
    }

    /// The agent of a node of a fleet [`Fleet::with_agents`].
    pub fn agent(&mut self, node: i32) -> &mut Process {
        &mut self.agents.get_mut(&node).expect("only `with_agents` has agent processes").0
    }

    /// Kills a node's agent if it still runs, and starts it again.
    pub fn restart_agent(&mut self, node: i32) {
        let (process, command) = self.agents.get_mut(&node).expect("only `with_agents` has agent processes");
        process.kill();
        *process = Process::spawn(command);
    }

    /// Starts a stopped node of a fleet [`Fleet::with_agents`] behind its agent's back.
    pub fn start_node(&self, node: i32) {
        super::Output::of(Command::new("sh").arg("start.sh").current_dir(self.directory(node))).ok();
    }

    fn daemon(&self, node: i32) -> Daemon {
        Daemon::of_node(&self.sandbox.data_dir().join("fleet"), node)
    }
}

/// A start script such as an operator would write. Like the launcher, it has Kafka hold a lock on its `pid` file.
fn write_start_script(node: &FleetNode) {
    let command = node.command();
    let words = std::iter::once(command.as_std().get_program()).chain(command.as_std().get_args());
    let java: Vec<_> = words.map(|word| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''"))).collect();
    let script = format!("exec 9>>pid\nflock 9\n{} >>kafka.log 2>&1 &\necho $! >pid\n", java.join(" "));
    fs::write(node.directory.join("start.sh"), script).unwrap();
}

impl Deref for Fleet {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

impl DerefMut for Fleet {
    fn deref_mut(&mut self) -> &mut Service {
        &mut self.service
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.nodes().into_iter().for_each(|node| show_end(&format!("node {node}'s log"), &self.log(node)));
        }
    }
}
