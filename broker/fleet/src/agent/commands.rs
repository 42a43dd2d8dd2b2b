//! Starting, stopping and watching Kafka's process with the operator's commands.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::future::BoxFuture;
use rustix::process::Signal;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::error::AgentError;
use super::process::KafkaProcess;
use crate::files::{self, failed};
use crate::kafka_log;

/// How long a process may take to appear after its start command has succeeded.
const APPEAR: Duration = Duration::from_secs(5);
/// How long after a stop command that was cut short its stop can still take effect.
pub(super) const LONGEST_SHUTDOWN: Duration = Duration::from_secs(600);
const STATUS_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);
/// How often a command that a signal has cut short is run again.
const REPEATS: u32 = 2;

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

/// [`Commands`] with the file that takes their output. A pipe would stay open as long as a daemon lives.
pub(super) struct Shell {
    pub commands: Commands,
    pub output: PathBuf,
}

impl KafkaProcess for Shell {
    fn interval(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn log(&self) -> &Path {
        self.commands.log.as_ref().unwrap_or(&self.output)
    }

    fn is_running(&self) -> BoxFuture<'_, Result<bool, AgentError>> {
        Box::pin(self.run_status())
    }

    fn stop(&self) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(self.run_stop())
    }

    fn start(&self) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(self.run_start())
    }
}

impl Shell {
    async fn run_status(&self) -> Result<bool, AgentError> {
        let failure = |problem: String| AgentError::Command { which: "status", problem };
        let mut command = shell(&self.commands.status);
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).status();
        match timeout(STATUS_LIMIT, status).await {
            Err(_) => Err(failure(format!("did not end within {} s", STATUS_LIMIT.as_secs()))),
            Ok(Err(error)) => Err(failure(format!("cannot run: {error}"))),
            Ok(Ok(status)) => match status.code() {
                Some(126 | 127) | None => Err(failure(format!("was not found, or could not run ({status})"))),
                Some(code) => Ok(code == 0),
            },
        }
    }

    async fn run_stop(&self) -> Result<(), AgentError> {
        if !self.run_status().await? {
            return Ok(());
        }
        let from = files::length(&self.output);
        let mut status = self.run(&self.commands.stop).await?;
        // A service manager that stops the agent may signal its commands too. Kafka may or may not have heard by
        // then, so it is asked again. That may fail just because it is shutting down, so it gets the time to.
        let mut fails_at = Instant::now();
        for _ in 0..REPEATS {
            if was_interrupted(status) && !matches!(self.run_status().await, Ok(false)) {
                tracing::warn!("the stop command was interrupted ({status}), and runs again");
                fails_at = Instant::now() + LONGEST_SHUTDOWN;
                status = self.run(&self.commands.stop).await?;
            }
        }
        while !matches!(self.run_status().await, Ok(false)) {
            if Instant::now() >= fails_at {
                self.check("stop", status, from)?;
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    /// The start command may stay in the foreground.
    async fn run_start(&self) -> Result<(), AgentError> {
        let from = files::length(&self.output);
        let mut child = self.spawn(&self.commands.start)?;
        let (mut deadline, mut repeats) = (None, 0);
        loop {
            sleep(POLL).await;
            if matches!(self.run_status().await, Ok(true)) {
                return Ok(());
            }
            let Ok(Some(status)) = child.try_wait() else { continue };
            if !was_interrupted(status) {
                self.check("start", status, from)?;
            }
            if Instant::now() < *deadline.get_or_insert_with(|| Instant::now() + APPEAR) {
                continue;
            }
            if !was_interrupted(status) || repeats == REPEATS {
                return self.check("start", status, from);
            }
            tracing::warn!("the start command was interrupted ({status}), and runs again");
            (child, deadline, repeats) = (self.spawn(&self.commands.start)?, None, repeats + 1);
        }
    }

    async fn run(&self, command: &str) -> Result<ExitStatus, AgentError> {
        Ok(self.spawn(command)?.wait().await.map_err(failed("wait for", Path::new("sh")))?)
    }

    /// The command gets a process group of its own, so that it outlives the agent. It runs even if its output has
    /// nowhere to go, or a disk that turns read-only in mid-restart would keep Kafka down.
    fn spawn(&self, command: &str) -> Result<Child, AgentError> {
        let output = || files::private().append(true).open(&self.output).map_or_else(|_| Stdio::null(), Stdio::from);
        Ok(shell(command).stdout(output()).stderr(output()).spawn().map_err(failed("run", Path::new("sh")))?)
    }

    fn check(&self, which: &'static str, status: ExitStatus, from: u64) -> Result<(), AgentError> {
        if status.success() {
            return Ok(());
        }
        let output = kafka_log::last_words(&files::end_of(&self.output, from));
        Err(AgentError::Command { which, problem: format!("failed ({status})\n{output}").trim_end().to_owned() })
    }
}

/// Whether somebody ended the command. A shell reports that of its child as 128 and the signal's number.
pub(super) fn was_interrupted(status: ExitStatus) -> bool {
    let endings = [Signal::HUP, Signal::INT, Signal::KILL, Signal::TERM].map(Signal::as_raw);
    status.signal().or(status.code().map(|code| code - 128)).is_some_and(|signal| endings.contains(&signal))
}

pub(super) fn shell(command: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).stdin(Stdio::null()).env_remove("KAFCONF_TOKEN").process_group(0);
    shell
}
