//! The supervisor against shell commands that stand for a service manager. Real Kafka is tested end to end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use kafconf_openapi::agent::AgentSync;
use kafconf_planner::{AgentReport, Directive, Process as Reported};
use kafconf_validator::Settings;
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::link::{Answer, FRESH};
use super::*;

/// Kafka "runs" while the file `up` exists. Each command notes itself in `calls`; the file `hold` makes a stop slow.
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
        host.write("base", &format!("# mine\nnode.id=1\nlisteners=\nlog.dirs={data}\nnum.io.threads=2\n"));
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

    async fn open(&self, node: NodeId) -> Result<Agent, AgentError> {
        let here = |command: &str| format!("cd '{}' && {command}", self.0.path().display());
        let commands = Commands {
            start: here("echo start >>calls && if [ -e broken ]; then cat broken; false; else touch up; fi"),
            stop: here("[ -e hold ] || rm up; echo stop >>calls"),
            status: here("[ -e up ]"),
            log: None,
        };
        let files = NodeFiles { base: self.0.path().join("base"), config: self.0.path().join("config") };
        Agent::open(node, files, Control::Commands(commands)).await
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
        let directive = Directive { settings: settings(threads), restart: restart.map(Into::into) };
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

    assert_eq!(base::trimmed(host.read("config").as_bytes())["num.io.threads"], "4");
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
    let directive = Some(Directive { settings: settings("4"), restart: Some("a".into()) });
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
