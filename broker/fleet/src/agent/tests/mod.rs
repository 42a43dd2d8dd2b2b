//! The supervisor against shell commands that stand for a service manager. Real Kafka is tested end to end.

mod hooks;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use kafconf_openapi::agent::AgentSync;
use kafconf_planner::{AgentReport, Directive, FileReport, Process as Reported};
use kafconf_validator::Settings;
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::link::{Answer, FRESH};
use super::*;

/// Kafka "runs" while the file `up` exists. Each command notes itself in `calls`; the file `hold` makes a stop slow,
/// and `cut` interrupts it. Kafka does not start with the word "absent" in its file.
struct Host(TempDir);

struct Running {
    task: JoinHandle<()>,
    states: watch::Receiver<AgentSync>,
    answer: watch::Sender<Option<Answer>>,
}

impl Host {
    fn new() -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        let data = host.0.path().display();
        host.write(
            "base",
            &format!("# mine\nnode.id=1\nzookeeper.connect=zk:2181\nlisteners=\nlog.dirs={data}\nnum.io.threads=2\n"),
        );
        host.write("up", "");
        host
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.0.path().join(name)).unwrap();
    }

    fn add_to_base(&self, line: &str) {
        self.write("base", &format!("{}{line}\n", self.read("base")));
    }

    async fn open(&self, node: NodeId) -> Result<Agent, AgentError> {
        let here = |command: &str| format!("cd '{}' && {command}", self.0.path().display());
        let commands = Commands {
            start: here(
                "echo start >>calls && if [ -e broken ]; then cat broken; false; \
                         elif grep -q absent config; then echo 'ERROR Fatal error: no such class'; false; \
                         else touch up; (sleep 2; cp config read) & fi",
            ),
            stop: here("if [ -e cut ]; then rm cut; kill $$; fi; [ -e hold ] || rm up; echo stop >>calls"),
            status: here("[ -e up ]"),
            log: None,
        };
        let files = NodeFiles { base: self.0.path().join("base"), config: self.0.path().join("config") };
        let hook = here(
            "echo hook >>calls; echo $PPID >wrapper; while [ -e slow ]; do sleep 0.1; done; \
                         if [ -e bad ]; then cat bad; exit 3; fi",
        );
        Ok(Agent::with_commands(node, files, commands).await?.with_hooks([("patch".to_owned(), hook)].into()))
    }

    async fn run(&self) -> Running {
        let agent = self.open(1).await.unwrap();
        let (answer, answers) = watch::channel(None);
        let states = agent.supervisor.states();
        Running { task: tokio::spawn(agent.supervisor.run(answers, CancellationToken::new())), states, answer }
    }

    /// An agent that is killed after its stop command, with Kafka still there.
    async fn interrupt_a_restart(&self) {
        self.write("hold", "");
        let agent = self.run().await;
        agent.direct("4", Some("a"), |_| self.read("calls") == "stop\n").await;
        agent.kill().await;
        self.remove("hold");
    }
}

impl Running {
    /// Repeats a directive, as the service does, until `done`.
    async fn direct(&self, threads: &str, restart: Option<&str>, done: impl Fn(&AgentReport) -> bool) -> AgentReport {
        let directive = Directive { settings: settings(threads), restart: restart.map(Into::into), hook: None };
        self.until(|report| {
            self.answer.send_replace(Some(Answer { directive: Some(directive.clone()), asked: Instant::now() }));
            done(report)
        })
        .await
    }

    async fn restart_with_hook(&self, name: &str, token: &str, done: impl Fn(&AgentReport) -> bool) -> AgentReport {
        let directive = Directive { settings: Settings::new(), restart: Some(token.into()), hook: Some(name.into()) };
        self.until(|report| {
            self.answer.send_replace(Some(Answer { directive: Some(directive.clone()), asked: Instant::now() }));
            done(report)
        })
        .await
    }

    async fn until(&self, done: impl Fn(&AgentReport) -> bool) -> AgentReport {
        let wait = async {
            loop {
                let report = self.states.borrow().report.clone();
                if done(&report) {
                    return report;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        timeout(Duration::from_secs(60), wait).await.unwrap_or_else(|_| panic!("stuck at {:?}", self.states.borrow()))
    }

    async fn kill(self) {
        self.task.abort();
        self.task.await.unwrap_err();
    }
}

fn settings(threads: &str) -> Settings {
    [("num.io.threads".to_owned(), threads.to_owned())].into()
}

fn restarted(report: &AgentReport) -> bool {
    report.restart.is_some() && report.process == Reported::Running && report.started == report.written
}

fn wrote(threads: &str) -> impl Fn(&AgentReport) -> bool {
    move |report| report.written == settings(threads)
}

#[tokio::test]
async fn settings_lie_over_the_untouched_base_and_the_last_started_file_is_kept() {
    let host = Host::new();
    let base = host.read("base");
    host.write("config", &base);
    fs::set_permissions(host.0.path().join("config"), PermissionsExt::from_mode(0o640)).unwrap();
    let agent = host.run().await;
    agent.direct("3", None, wrote("3")).await;
    let report = agent.direct("4", None, wrote("4")).await;

    assert_eq!(properties::trimmed(host.read("config").as_bytes())["num.io.threads"], "4");
    assert_eq!(fs::metadata(host.0.path().join("config")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!((host.read("base"), host.read("config.last-started")), (base.clone(), base));
    assert_eq!((report.started, host.read("calls")), (Settings::new(), String::new()));
}

#[tokio::test]
async fn one_token_restarts_once_even_across_agents() {
    let host = Host::new();
    let agent = host.run().await;
    agent.direct("4", Some("a"), restarted).await;
    agent.direct("5", Some("a"), wrote("5")).await;
    agent.kill().await;
    let agent = host.run().await;
    agent.direct("6", Some("a"), wrote("6")).await;
    assert_eq!(host.read("calls"), "stop\nstart\n");

    agent.direct("7", Some("b"), |report| report.started == settings("7") && restarted(report)).await;
    assert_eq!(host.read("calls"), "stop\nstart\nstop\nstart\n");
}

#[tokio::test]
async fn a_late_answer_restarts_nothing() {
    let host = Host::new();
    let agent = host.run().await;
    let directive = Some(Directive { settings: settings("4"), restart: Some("a".into()), hook: None });
    agent.answer.send_replace(Some(Answer { directive, asked: Instant::now() - FRESH }));
    assert_eq!(agent.until(wrote("4")).await.restart, None);
    assert_eq!(host.read("calls"), "");
}

#[tokio::test]
async fn an_agent_killed_in_mid_restart_starts_kafka_with_no_word_from_the_service() {
    let host = Host::new();
    host.interrupt_a_restart().await;
    host.remove("up");
    host.run().await.until(restarted).await;
    assert_eq!(host.read("calls"), "stop\nstart\n");
}

#[tokio::test]
async fn an_interrupted_stop_is_repeated_only_while_the_service_still_wants_it() {
    let host = Host::new();
    host.interrupt_a_restart().await;
    let agent = host.run().await;
    let report = agent.direct("4", None, |report| report.restart.is_none()).await;
    assert_eq!((report.process, host.read("calls")), (Reported::Running, "stop\n".into()));

    agent.direct("4", Some("a"), restarted).await;
    assert_eq!(host.read("calls"), "stop\nstop\nstart\n");
}

#[tokio::test]
async fn a_failed_start_is_reported_without_secrets_and_not_repeated() {
    let host = Host::new();
    host.write("base", &(host.read("base") + "ssl.key.password=hunter2\n"));
    host.write("broken", "cannot use hunter2");
    let agent = host.run().await;
    let report = agent.direct("4", Some("a"), |report| report.process == Reported::Stopped).await;
    assert_eq!(report.error.unwrap(), "the start command failed (exit status: 1)\ncannot use [hidden]");
    agent.direct("5", Some("a"), wrote("5")).await;
    assert_eq!(host.read("calls"), "stop\nstart\n");
}

#[tokio::test]
async fn a_node_that_recovers_its_logs_is_not_stopped() {
    let host = Host::new();
    // Nothing can listen on port 0.
    host.write("base", &host.read("base").replace("listeners=", "listeners=A://127.0.0.1:0"));
    fs::create_dir(host.0.path().join("orders-0")).unwrap();
    let agent = host.run().await;
    let report = agent.direct("4", Some("a"), wrote("4")).await;
    assert!(report.recovery.is_some());
    assert_eq!((report.restart, host.read("calls")), (None, String::new()));
}

#[tokio::test]
async fn a_new_base_passes_through_and_an_edit_by_hand_is_only_reported() {
    let host = Host::new();
    let agent = host.run().await;
    agent.direct("4", None, wrote("4")).await;
    agent.answer.send_replace(None);
    host.write("base", &(host.read("base") + "broker.rack=b\n"));
    agent.until(|report| report.base.contains_key("broker.rack")).await;
    assert!(host.read("config").contains("broker.rack=b"));

    host.write("config", &host.read("config").replace("threads=4", "threads=9"));
    agent.until(wrote("9")).await;
    agent.direct("4", None, wrote("4")).await;
    assert!(host.read("config").contains("threads=4"));
}

#[tokio::test]
async fn the_wrong_node_and_a_second_agent_are_refused() {
    let host = Host::new();
    assert!(matches!(host.open(2).await, Err(AgentError::WrongNode { asked: 2, found: 1, .. })));
    let _first = host.run().await;
    assert!(matches!(host.open(1).await, Err(AgentError::AlreadyRunning(_))));
}

fn files(report: &AgentReport) -> &FileReport {
    report.files.as_ref().unwrap()
}

#[tokio::test]
async fn a_base_that_would_not_start_stays_out_of_the_config_file_even_across_agents() {
    let host = Host::new();
    let good = host.read("base");
    host.write("config", &good);
    let mut agent = host.run().await;
    for (base, why) in [
        (Some(format!("{good}num.network.threads=three\n")), "`num.network.threads`"),
        (Some(String::new()), "is not set"),
        (Some(good.replace("node.id=1", "node.id=2")), "belongs to node 2"),
        (Some(format!("{good}broker.rack=C:\\users\n")), "without four hex digits"),
        (None, "cannot read"),
    ] {
        base.map_or_else(|| host.remove("base"), |base| host.write("base", &base));
        let is_refused = |report: &AgentReport| files(report).refused_base.as_ref().is_some_and(|is| is.contains(why));
        agent.until(is_refused).await;
        agent.kill().await;
        agent = host.run().await;
        let report = agent.until(is_refused).await;
        assert_eq!((host.read("config"), &report.base["node.id"][..]), (good.clone(), "1"));
    }
    agent.direct("4", Some("a"), restarted).await;
    assert!(host.read("config").contains("# mine"), "the way back stays open, from the last good base");

    host.write("base", &format!("{good}broker.rack=b\n"));
    assert_eq!(files(&agent.until(|report| report.base.contains_key("broker.rack")).await).refused_base, None);
}

#[tokio::test]
async fn a_file_that_kafka_runs_with_is_not_refused_whatever_the_validator_says() {
    let host = Host::new();
    host.add_to_base("num.partitions=${SET_BY_OVERRIDE}");
    host.write("config", &host.read("base"));
    let agent = host.run().await;
    host.add_to_base("broker.rack=b");
    agent.until(|report| report.base.contains_key("broker.rack")).await;
    let report = agent.direct("4", Some("a"), restarted).await;
    assert_eq!(*files(&report), FileReport { start_seen: true, ..FileReport::default() });
}

#[tokio::test]
async fn settings_that_would_not_start_are_not_written() {
    let host = Host::new();
    host.write("config", &host.read("base"));
    let report = host.run().await.direct("0", Some("a"), |report| report.error.is_some()).await;
    assert!(report.error.unwrap().contains("would not start"));
    assert_eq!((host.read("config"), host.read("calls")), (host.read("base"), String::new()));
}

#[tokio::test]
async fn a_revert_that_cannot_bring_the_node_back_starts_it_from_the_file_that_served() {
    let host = Host::new();
    let good = host.read("base");
    host.write("config", &good);
    let agent = host.run().await;
    host.add_to_base("replica.selector.class=org.absent.X");
    agent.until(|report| report.base.contains_key("replica.selector.class")).await;
    agent.direct("4", Some("a"), |report| report.process == Reported::Stopped).await;
    assert_eq!(host.read("calls"), "stop\nstart\n", "a first failure is the rollout's to judge");

    let report = agent.direct("2", Some("b"), |report| restarted(report) && report.started == settings("2")).await;
    assert!(files(&report).refused_base.as_ref().unwrap().contains("no such class"));
    assert_eq!((host.read("config.last-started"), host.read("config").contains("absent")), (good, false));
}

#[tokio::test]
async fn the_file_that_served_comes_back_whole_since_its_base_alone_may_delete_data() {
    let host = Host::new();
    host.add_to_base("log.retention.hours=1");
    let agent = host.run().await;
    let direct = async |settings: Settings, token: &str, done: &dyn Fn(&AgentReport) -> bool| {
        let directive = Some(Directive { settings, restart: Some(token.into()), hook: None });
        let ask = || agent.answer.send_replace(Some(Answer { directive: directive.clone(), asked: Instant::now() }));
        agent
            .until(|report| {
                ask();
                report.restart.as_deref() == Some(token) && done(report)
            })
            .await
    };
    direct([("log.retention.ms".to_owned(), "2592000000".to_owned())].into(), "a", &restarted).await;
    agent.until(|_| host.read("config.last-started").contains("2592000000")).await;

    // The 30 days move from the revision into the base, which also gains a class that is not there.
    host.write("base", &host.read("base").replace("hours=1", "hours=720"));
    host.add_to_base("replica.selector.class=org.absent.X");
    agent.until(|report| report.base.contains_key("replica.selector.class")).await;
    direct(settings("4"), "b", &|report| report.process == Reported::Stopped).await;
    direct(Settings::new(), "c", &restarted).await;

    let file = kafconf_validator::settings(host.read("config").as_bytes());
    assert_eq!((file["log.retention.ms"].as_str(), file.get("replica.selector.class")), ("2592000000", None));
}

#[tokio::test]
async fn an_edit_of_the_base_during_a_restart_waits_until_kafka_has_read_its_file() {
    let host = Host::new();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    host.add_to_base(&format!("listeners=PLAINTEXT://127.0.0.1:{port}"));
    host.write("hold", "");
    let agent = host.run().await;
    agent.direct("4", Some("a"), |_| host.read("calls") == "stop\n").await;
    host.add_to_base("log.retention.hours=1");
    // Nor does the next agent take it in.
    agent.kill().await;
    host.remove("up");
    let agent = host.run().await;
    agent.until(|_| !host.read("read").is_empty()).await;
    assert!(!host.read("read").contains("log.retention"));

    let _listening = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
    let report = agent.until(|report| report.base.contains_key("log.retention.hours")).await;
    assert_eq!(files(&report).at_start, [("log.retention.hours".to_owned(), None)].into());
}

#[tokio::test]
async fn a_base_is_not_blamed_when_the_one_that_served_fails_too() {
    let host = Host::new();
    host.write("config", &host.read("base"));
    let agent = host.run().await;
    host.add_to_base("broker.rack=b");
    agent.until(|report| report.base.contains_key("broker.rack")).await;
    host.write("broken", "no disk");
    for token in ["a", "b"] {
        let has_failed = |report: &AgentReport| report.restart.as_deref() == Some(token) && report.error.is_some();
        agent.direct("4", Some(token), has_failed).await;
    }
    agent.until(|report| files(report).refused_base.is_none() && report.base.contains_key("broker.rack")).await;
}

#[tokio::test]
async fn edits_are_reported_with_secrets_and_plugins_keys_by_name_only() {
    let host = Host::new();
    host.add_to_base("ssl.key.password=hunter2");
    host.write("config", &host.read("base"));
    let agent = host.run().await;
    host.write("base", &(host.read("base").replace("hunter2", "hunter3") + "log.retention.hours=1\n"));
    let report = agent.until(|report| report.base.contains_key("log.retention.hours")).await;
    let at_start = format!("{:?}", files(&report).at_start);
    assert_eq!(at_start, r#"{"log.retention.hours": None, "ssl.key.password": Some("[hidden]")}"#);

    host.write("config", &(host.read("config").replace("threads=2", "threads=two") + "vendor.key=t0ken\n"));
    let report = agent.until(|report| files(report).edited.len() == 2).await;
    let edited = format!("{:?}", files(&report).edited);
    assert_eq!(edited, r#"{"num.io.threads": Some("two"), "vendor.key": Some("[hidden]")}"#);
    assert!(files(&report).unbootable.as_ref().unwrap().contains("num.io.threads"));
}

#[tokio::test]
async fn a_restart_whose_stop_command_is_interrupted_is_finished() {
    let host = Host::new();
    host.write("cut", "");
    let report = host.run().await.direct("4", Some("a"), restarted).await;
    assert_eq!((report.error, host.read("calls")), (None, "stop\nstart\n".into()));
}

#[tokio::test]
async fn a_cleanly_stopped_node_does_not_recover_its_logs() {
    let host = Host::new();
    host.write("base", &host.read("base").replace("listeners=", "listeners=A://127.0.0.1:0"));
    fs::create_dir(host.0.path().join("orders-0")).unwrap();
    host.write(".kafka_cleanshutdown", "");
    host.remove("up");
    let agent = host.run().await;
    host.write("up", "");
    assert_eq!(agent.until(|report| report.process == Reported::Running).await.recovery, None);
    host.remove(".kafka_cleanshutdown");
    assert!(agent.until(|report| report.recovery.is_some()).await.clean_logs);
}

#[tokio::test]
async fn a_directory_that_cannot_be_written_gives_one_error_and_stops_nothing() {
    let host = Host::new();
    let mut agent = host.run().await;
    // Unlike a mode, this stops root too.
    host.remove("config.kafconf-state");
    fs::create_dir(host.0.path().join("config.kafconf-state")).unwrap();
    agent.direct("4", Some("a"), |report| report.error.is_some()).await;
    agent.states.mark_unchanged();
    let until = Instant::now() + Duration::from_millis(1500);
    agent.direct("4", Some("a"), |_| Instant::now() > until).await;
    assert_eq!((agent.states.has_changed().unwrap(), host.read("calls")), (false, String::new()));

    fs::remove_dir(host.0.path().join("config.kafconf-state")).unwrap();
    agent.direct("4", Some("a"), |report| restarted(report) && report.error.is_none()).await;
}

#[tokio::test]
async fn a_secret_that_is_typed_over_one_of_our_settings_stays_on_the_host() {
    let host = Host::new();
    let agent = host.run().await;
    let send = |password: &str| {
        let settings = [("ssl.key.password".to_owned(), password.to_owned())].into();
        let directive = Some(Directive { settings, restart: None, hook: None });
        agent.answer.send_replace(Some(Answer { directive, asked: Instant::now() }));
    };
    send("${env:KEY}");
    agent.until(|report| !report.written.is_empty()).await;
    host.write("config", &host.read("config").replace("${env:KEY}", "hunter2"));
    let report = agent.until(|report| !files(report).edited.is_empty()).await;
    assert!(!format!("{report:?}").contains("hunter2"));

    send(&report.written["ssl.key.password"]);
    agent.until(|report| report.written["ssl.key.password"] == "${env:KEY}").await;
}
