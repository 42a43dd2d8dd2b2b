//! Starting, stopping and watching Kafka's process, in the way that was configured on the node.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::AgentError;
use crate::files::{self, failed};
use crate::{FleetNode, kafka_log};

/// A broker waits five minutes for the controller to let it go, and only then flushes its logs.
const STOP_GRACE: Duration = Duration::from_secs(360);
/// How long a process may take to appear after its start command has succeeded.
const APPEAR: Duration = Duration::from_secs(5);
const STATUS_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

/// Who runs Kafka on this node. The service never chooses this, and never sends a command.
#[derive(Clone, Debug)]
pub enum Control {
    Commands(Commands),
    Bundled(Box<FleetNode>),
}

/// The operator's commands, each run by `sh -c`.
#[derive(Clone, Debug)]
pub struct Commands {
    pub start: String,
    /// It may return before Kafka has ended.
    pub stop: String,
    /// Exits with 0 while Kafka's process runs, from its start to its end.
    pub status: String,
    /// Kafka's log, whose end explains an exit. Without it, the commands' own output is used.
    pub log: Option<PathBuf>,
}

/// A [`Control`] with the file that takes the commands' output. A pipe would stay open as long as a daemon lives.
#[derive(Clone)]
pub(super) struct Runner {
    pub control: Control,
    pub output: PathBuf,
}

impl Runner {
    /// How often the process and the files are worth looking at.
    pub fn interval(&self) -> Duration {
        Duration::from_millis(if matches!(self.control, Control::Bundled(_)) { 250 } else { 1000 })
    }

    pub fn log(&self) -> &Path {
        match &self.control {
            Control::Commands(commands) => commands.log.as_ref().unwrap_or(&self.output),
            Control::Bundled(node) => &node.daemon.log,
        }
    }

    /// An error means that we do not know.
    pub async fn is_running(&self) -> Result<bool, AgentError> {
        let commands = match &self.control {
            Control::Commands(commands) => commands,
            Control::Bundled(node) => return Ok(node.daemon.is_running()),
        };
        let failure = |problem: String| AgentError::Command { which: "status", problem };
        let status = shell(&commands.status).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).status();
        match timeout(STATUS_LIMIT, status).await {
            Err(_) => Err(failure(format!("did not end within {} s", STATUS_LIMIT.as_secs()))),
            Ok(Err(error)) => Err(failure(format!("cannot run: {error}"))),
            Ok(Ok(status)) => match status.code() {
                Some(126 | 127) | None => Err(failure(format!("was not found, or could not run ({status})"))),
                Some(code) => Ok(code == 0),
            },
        }
    }

    /// Returns once the process has ended, however long that takes, or when the stop command has failed.
    pub async fn stop(&self) -> Result<(), AgentError> {
        let commands = match &self.control {
            Control::Commands(commands) => commands,
            Control::Bundled(node) => {
                node.daemon.stop(STOP_GRACE).await;
                return Ok(());
            }
        };
        if !self.is_running().await? {
            return Ok(());
        }
        let from = files::length(&self.output);
        let status = self.spawn(&commands.stop)?.wait().await.map_err(failed("wait for", Path::new("sh")))?;
        while !matches!(self.is_running().await, Ok(false)) {
            self.check("stop", status, from)?;
            sleep(POLL).await;
        }
        Ok(())
    }

    /// Returns once the process runs, or has had the time to. The start command may stay in the foreground.
    pub async fn start(&self) -> Result<(), AgentError> {
        let commands = match &self.control {
            Control::Commands(commands) => commands,
            Control::Bundled(node) => return Ok(node.daemon.start(node.command()).await?),
        };
        let from = files::length(&self.output);
        let mut child = self.spawn(&commands.start)?;
        let mut deadline = None;
        loop {
            sleep(POLL).await;
            if matches!(self.is_running().await, Ok(true)) {
                return Ok(());
            }
            if let Ok(Some(status)) = child.try_wait() {
                self.check("start", status, from)?;
                if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + APPEAR) {
                    return Ok(());
                }
            }
        }
    }

    /// The command gets a process group of its own, so that it outlives the agent.
    fn spawn(&self, command: &str) -> Result<Child, AgentError> {
        let spawn = || {
            let output = files::private().append(true).open(&self.output)?;
            shell(command).stdout(File::try_clone(&output)?).stderr(output).spawn()
        };
        Ok(spawn().map_err(failed("run a command with its output in", &self.output))?)
    }

    fn check(&self, which: &'static str, status: ExitStatus, from: u64) -> Result<(), AgentError> {
        if status.success() {
            return Ok(());
        }
        let output = kafka_log::last_words(&files::end_of(&self.output, from));
        Err(AgentError::Command { which, problem: format!("failed ({status})\n{output}").trim_end().to_owned() })
    }
}

fn shell(command: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).stdin(Stdio::null()).env_remove("KAFCONF_TOKEN").process_group(0);
    shell
}
