//! The released binary: its CLI and agent against today's service, and the state that it leaves for an upgrade.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::{Value, json};

use super::under_way::{self, MAX_BYTES, MskState};
use crate::msk_stand_in::{CLUSTER, Scripted};
use crate::support::{
    Fleet, KafkaTurn, Level, Output, Process, Sandbox, Signal, Spec, Witness, block_on, free_ports, repository,
    wait_until,
};

/// `KAFCONF_TEST_RELEASED`, or else what `tests/released` builds.
static BINARY: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("KAFCONF_TEST_RELEASED") {
    Some(path) => path.into(),
    None => {
        let built = Command::new(repository("tests/released")).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        String::from_utf8(built.stdout).unwrap().trim().into()
    }
});

/// The same command, with the released binary in place of today's.
fn released(today: &Command) -> Command {
    let mut command = Command::new(&*BINARY);
    command.args(today.get_args()).current_dir(today.get_current_dir().unwrap()).stdin(std::process::Stdio::null());
    for (name, value) in today.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
#[ignore = "long: builds the released binary"]
fn the_released_cli_and_agent_work_with_todays_service() {
    LazyLock::force(&BINARY);
    let mut fleet = Fleet::with_agents(Spec::nodes(1));
    fleet.agent(1).interrupt().ok();
    let fleet = fleet;
    let run = |line: &str| Output::of(&mut released(&fleet.command(&words(line))));

    // Its agent starts from the operator's files, as on a host that no newer agent has been on.
    for entry in fs::read_dir(fleet.directory(1)).unwrap().map(|entry| entry.unwrap().path()) {
        if entry.to_string_lossy().ends_with(".kafconf-state") {
            fs::remove_file(entry).unwrap();
        }
    }
    let token = run("token create old --agent remote/1 --format json").ok().json()["token"].take();
    let mut agent = released(&fleet.agent_command("remote", 1, 1));
    let mut agent = Process::spawn(agent.env("KAFCONF_TOKEN", token.as_str().unwrap()));
    agent.wait_for_text("connected to");

    let terms = "--yes --bake 1s --accept small-quorum,single-replica-offline,no-isr-headroom";
    let values = || [MAX_BYTES, "num.partitions"].map(|key| fleet.kafka().value(1, key).unwrap());
    let original = values();
    fleet.sandbox.write("live", format!("{MAX_BYTES}=4000000"));
    fleet.sandbox.write("restart", format!("{MAX_BYTES}=4000000\nnum.partitions=5"));
    run("plan remote main --file live").ok().says("live");
    run(&format!("apply remote main --file live {terms}")).ok();
    run(&format!("apply remote main --file restart {terms}")).ok();
    assert_eq!(values(), ["4000000", "5"]);

    fleet.kafka().alter(Level::Node(1), &[(MAX_BYTES, Some("5000000"))]);
    wait_until("the override is drift", || run("drift remote").code == 1);
    run(&format!("apply remote main {terms}")).ok();
    run("drift remote").ok();
    run(&format!("rollback remote {terms}")).ok().says("main@1");
    run(&format!("rollback remote {terms}")).ok();
    assert_eq!(values(), original);

    // A node that does not come back, and the way back from that.
    fleet.sandbox.write("broken", "replica.selector.class=org.absent.X");
    let failed = run(&format!("apply remote main --file broken {terms} --format json")).exits(1).json();
    assert_eq!(failed["state"], "rolled_back");

    let show = format!("rollout show {}", failed["id"].as_str().unwrap());
    let reading = ["cluster list", "cluster show remote", "config list", "config history main", "config show main"];
    let more = ["config diff main@2", "rollout list", &show, "token list", "audit", "explain num.partitions"];
    for line in reading.into_iter().chain(more) {
        run(line).ok();
        run(&format!("{line} --format json")).ok().json();
    }
    run("cluster import remote imported").ok();
    run("backup kept").ok();
    run("restore kept --replace").ok();
    assert!(agent.is_running() && !agent.output().text().contains("did not answer as kafconf does"));
}

/// `tests/fixtures/under-way/make.sh` runs this, and names a folder in which the state is kept.
#[test]
#[ignore = "long: builds the released binary"]
fn what_the_released_service_leaves_under_way_is_carried_on() {
    LazyLock::force(&BINARY);
    let scratch = Sandbox::new();
    let folder = env::var_os("KAFCONF_TEST_KEEP").map_or(scratch.path().to_owned(), PathBuf::from);
    leave_an_msk_update(&folder);
    leave_a_paused_restart(&folder);
    under_way::carries_the_msk_update_on(&folder);
    under_way::carries_the_restart_on(&folder);
}

/// The released service in a sandbox, where its CLI finds it.
struct Old {
    sandbox: Sandbox,
    process: Process,
}

impl Old {
    fn start(sandbox: &Sandbox, line: &str, env: &[(&str, &str)]) -> Self {
        let mut command = released(&sandbox.command(&words(&format!("{line} --listen 127.0.0.1:{}", free_ports(1)))));
        let mut process = Process::spawn(command.envs(env.iter().copied()));
        process.wait_for_text(if line.starts_with("up") { "Ctrl-C stops it all" } else { "The admin token is" });
        Self { sandbox: sandbox.clone(), process }
    }

    fn run(&self, line: &str) -> Output {
        Output::of(&mut released(&self.sandbox.command(&words(line))))
    }

    fn apply(&self, cluster: &str, text: &str, terms: &str) -> Value {
        self.sandbox.write("properties", text);
        self.run(&format!("apply {cluster} main --file properties --yes --format json {terms}")).ok().json()
    }

    /// Stops it, and keeps a backup and its data directory under this name.
    fn keep(mut self, folder: &Path, name: &str) {
        self.run("backup backup").ok();
        fs::copy(self.sandbox.path().join("backup"), folder.join(format!("{name}.backup"))).unwrap();
        self.process.signal(Signal::TERM);
        self.process.wait().ok();
        let mut tar = Command::new("tar");
        tar.args(words("--create --gzip --sparse --owner=0 --group=0 --exclude=kafka.log --exclude=pid --file"));
        Output::of(tar.arg(folder.join(format!("{name}.tar.gz"))).arg("kafconf").current_dir(self.sandbox.path())).ok();
    }
}

fn leave_an_msk_update(folder: &Path) {
    let msk = block_on(Scripted::start());
    let theirs = msk.world().put("theirs", "", "log.retention.hours=24\nnum.partitions=3\n");
    msk.world().attached = Some(theirs);
    // The endpoint comes from the environment, so that no port is stored.
    let old = Old::start(&Sandbox::new(), "serve", &[("AWS_ENDPOINT_URL", &msk.url)]);
    old.run(&format!("cluster add prod --msk-arn {CLUSTER}")).ok();
    old.apply("prod", "num.partitions=4", "");
    msk.world().states = ["UPDATE_IN_PROGRESS"; 10_000].into();
    let id = old.apply("prod", "num.partitions=6\ncompression.type=lz4", "--no-wait")["id"].take();
    wait_until("MSK is at work", || {
        old.run(&format!("rollout show {}", id.as_str().unwrap())).stdout.contains("begun")
    });
    old.keep(folder, "msk");
    fs::write(folder.join("msk.json"), json!(MskState::of(&msk.world())).to_string()).unwrap();
}

fn leave_a_paused_restart(folder: &Path) {
    let (_turn, sandbox, port) = (KafkaTurn::take(), Sandbox::new(), free_ports(2));
    let mut old = Old::start(&sandbox, &format!("up --nodes 2 --kafka-port {port}"), &[]);
    let kafka = Witness::new(&format!("127.0.0.1:{port}"), &[]);
    kafka.alter(Level::Cluster, &[(MAX_BYTES, Some("2000000"))]);
    kafka.alter(Level::Node(1), &[(MAX_BYTES, Some("3000000"))]);
    drop(kafka);
    old.apply("local", &format!("{MAX_BYTES}=4000000"), "--bake 0s");

    let terms = "--no-wait --bake 1s --accept small-quorum";
    let id = old.apply("local", &format!("{MAX_BYTES}=4000000\nnum.partitions=5"), terms)["id"].take();
    let id = id.as_str().unwrap();
    wait_until("the first node is starting", || {
        let rollout = old.run(&format!("rollout show {id} --format json")).ok().json();
        rollout["events"].as_array().unwrap().iter().any(|event| event["stage"] == "start")
    });
    old.run(&format!("rollout pause {id}")).ok();
    wait_until("it serves again", || {
        let cluster = old.run("cluster show local --format json").json();
        cluster["nodes"].as_array().unwrap().iter().all(|node| node["ready"] == true)
    });
    old.process.interrupt().ok();

    // Whoever opens the state must find no address in it to connect to. An agent's report goes with its token.
    let old = Old::start(&sandbox, "serve", &[]);
    let service = old.process.output().text();
    let url = service.split_whitespace().find(|word| word.starts_with("http://127.0.0.1:")).unwrap();
    let token = fs::read_to_string(sandbox.data_dir().join("admin-token")).unwrap();
    let patch = crate::support::Request::new("PATCH", &format!("{url}/v1/clusters/local")).token(token.trim());
    old.run("token revoke local-agent-1").ok();
    old.run("token revoke local-agent-2").ok();
    patch.json(&json!({"bootstrap": []})).send().has_status(200);
    old.keep(folder, "fleet");
}
