//! One Kafka process of the bundled fleet, and its directory.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::process::Command;

use super::{Daemon, Installation, LaunchError, Layout, Member};
use crate::agent::{Agent, AgentError, KafkaProcess, NodeFiles};
use crate::files::failed;
use crate::kafka_log;

/// A broker waits five minutes for the controller to let it go, and only then flushes its logs.
const STOP_GRACE: Duration = Duration::from_secs(360);

/// A Kafka download logs through Log4j, which is silent unless configured. The cache has slf4j-simple instead.
pub(super) const LOGGING: [(&str, &str); 2] = [
    (
        "log4j.properties",
        "log4j.rootLogger=INFO, out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n\
         log4j.appender.out.layout=org.apache.log4j.PatternLayout\n\
         log4j.appender.out.layout.ConversionPattern=%d %p %c{1} - %m%n\n",
    ),
    (
        "log4j2.properties",
        "rootLogger.level=INFO\nrootLogger.appenderRef.out.ref=out\nappender.out.type=Console\nappender.out.name=out\n\
         appender.out.layout.type=PatternLayout\nappender.out.layout.pattern=%d %p %c{1} - %m%n\n",
    ),
];

#[derive(Clone, Debug)]
pub struct FleetNode {
    pub member: Member,
    pub files: NodeFiles,
    pub daemon: Daemon,
    pub directory: PathBuf,
    installation: Installation,
}

impl FleetNode {
    pub(super) fn new(fleet: &Path, member: Member, installation: Installation) -> Self {
        let (directory, daemon) = (directory(fleet, member.id), Daemon::of_node(fleet, member.id));
        let files = NodeFiles { base: directory.join("base.properties"), config: directory.join("server.properties") };
        Self { member, files, daemon, directory, installation }
    }

    /// The command that runs this node in the foreground.
    pub fn command(&self) -> Command {
        let mut command = java(&self.installation, &self.directory, "kafka.Kafka");
        command.arg(&self.files.config);
        command
    }

    pub async fn agent(&self) -> Result<Agent, AgentError> {
        Agent::with_process(self.member.id, self.files.clone(), Box::new(self.clone())).await
    }

    pub(super) fn data(&self) -> PathBuf {
        self.directory.join("data")
    }

    /// Formats the data directory for KRaft, unless that has been done.
    pub(super) async fn format(&self, layout: &Layout) -> Result<(), LaunchError> {
        if self.data().join("meta.properties").exists() {
            return Ok(());
        }
        let mut command = java(&self.installation, &self.directory, "kafka.tools.StorageTool");
        command.arg("format").args(layout.format_options(self.member)).arg("--config").arg(&self.files.config);
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.map_err(failed("run", &self.installation.java))?;
        if output.status.success() {
            return Ok(());
        }
        let said = [output.stdout, output.stderr].concat();
        let log = self.directory.join("format.log");
        std::fs::write(&log, &said).map_err(failed("write", &log))?;
        let last_words = kafka_log::last_words(&String::from_utf8_lossy(&said));
        Err(LaunchError::Boot {
            name: format!("node {}", self.member.id),
            what: "could not be formatted",
            log,
            last_words,
        })
    }
}

impl KafkaProcess for FleetNode {
    fn interval(&self) -> Duration {
        Duration::from_millis(250)
    }

    fn log(&self) -> &Path {
        &self.daemon.log
    }

    fn is_running(&self) -> BoxFuture<'_, Result<bool, AgentError>> {
        Box::pin(async { Ok(self.daemon.is_running()) })
    }

    fn stop(&self) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(async {
            self.daemon.stop(STOP_GRACE).await;
            Ok(())
        })
    }

    fn start(&self) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(async { Ok(self.daemon.start(self.command()).await?) })
    }
}

pub(super) fn directory(fleet: &Path, id: i32) -> PathBuf {
    fleet.join(format!("node-{id}"))
}

impl Daemon {
    /// The process of node `id` of the fleet in the directory `fleet`.
    pub fn of_node(fleet: &Path, id: i32) -> Self {
        Self::new(&directory(fleet, id), "kafka.log")
    }
}

/// A JVM that works in `directory`, one below the fleet's, and logs to its standard output or error.
pub(super) fn java(installation: &Installation, directory: &Path, main_class: &str) -> Command {
    let options = [
        "-Dlog4j.configuration=file:../log4j.properties",
        "-Dlog4j2.configurationFile=../log4j2.properties",
        "-Dorg.slf4j.simpleLogger.showDateTime=true",
        "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
        "-Dorg.slf4j.simpleLogger.showThreadName=false",
        "-Dorg.slf4j.simpleLogger.showShortLogName=true",
    ];
    let mut command = installation.command(&options, main_class);
    command.current_dir(directory);
    command
}
