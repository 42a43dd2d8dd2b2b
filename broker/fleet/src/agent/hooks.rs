//! The operator's commands that a restart can ask for, by name, between stop and start.
//!
//! A hook may outlive its agent, or take the host down with it. So it is never waited for: a shell around it holds a
//! lock while it runs and leaves its exit status in a file, and any agent can read both.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use super::commands::{shell, was_interrupted};
use super::error::AgentError;
use super::node_files::NodeFiles;
use crate::files::{self, failed};
use crate::kafka_log;

/// Its standard input is the lock, which the hook and whatever that leaves running must not inherit. The empty status
/// file says that the hook has begun.
const WRAPPER: &str = r#": >"$2"; sh -c "$1" </dev/null; echo $? >"$2""#;

pub(super) struct Hooks {
    pub commands: BTreeMap<String, String>,
    lock: PathBuf,
    status: PathBuf,
    output: PathBuf,
}

/// What has become of the last hook.
pub(super) enum HookProgress {
    NotBegun,
    Running,
    Succeeded,
    /// With its exit status and the end of its output.
    Failed(String),
    /// It ended without a word of its own, as at a reboot.
    CutShort,
}

impl Hooks {
    pub fn none(files: &NodeFiles) -> Self {
        let [lock, status, output] =
            [".kafconf-hook-lock", ".kafconf-hook-status", ".kafconf-hook-output"].map(|suffix| files.beside(suffix));
        Self { commands: BTreeMap::new(), lock, status, output }
    }

    /// Forgets the last hook, so that its outcome cannot pass for the next one's.
    pub fn clear(&self) -> Result<(), AgentError> {
        if matches!(self.progress()?, HookProgress::Running) {
            return Err(AgentError::Hook("an earlier hook still runs".to_owned()));
        }
        match fs::remove_file(&self.status) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(failed("remove", &self.status)(error).into())
            }
            _ => Ok(()),
        }
    }

    pub fn command(&self, name: &str) -> Result<&str, AgentError> {
        let unknown =
            || AgentError::Hook(format!("this agent was not started with the hook `{}`", name.escape_debug()));
        self.commands.get(name).map(String::as_str).ok_or_else(unknown)
    }

    pub fn begin(&self, name: &str) -> Result<(), AgentError> {
        let command = self.command(name)?;
        let Some(lock) = files::try_lock(&self.lock)? else { return Ok(()) };
        let output = files::private().write(true).truncate(true).open(&self.output);
        let output = output.map_err(failed("write", &self.output))?;
        let errors = output.try_clone().map_err(failed("write", &self.output))?;
        // Without a place for its status, it would run again and again.
        fs::write(&self.status, "")
            .and_then(|()| fs::remove_file(&self.status))
            .map_err(failed("write", &self.status))?;
        let mut wrapper = shell(WRAPPER);
        wrapper.args(["kafconf-hook", command]).arg(&self.status).stdin(lock).stdout(output).stderr(errors);
        wrapper.spawn().map_err(failed("run", "sh".as_ref()))?;
        Ok(())
    }

    pub fn progress(&self) -> Result<HookProgress, AgentError> {
        let Some(lock) = files::try_lock(&self.lock)? else { return Ok(HookProgress::Running) };
        // A command that is being spawned shares the descriptor for a moment, so closing it is not enough.
        lock.unlock().map_err(failed("unlock", &self.lock))?;
        let Some(status) = files::read_if_present(&self.status)? else { return Ok(HookProgress::NotBegun) };
        Ok(match String::from_utf8_lossy(&status).trim().parse::<u8>() {
            Ok(0) => HookProgress::Succeeded,
            Ok(code) if !was_interrupted(ExitStatus::from_raw(i32::from(code) << 8)) => {
                HookProgress::Failed(format!("has failed with status {code}\n{}", self.last_words()))
            }
            _ => HookProgress::CutShort,
        })
    }

    pub fn last_words(&self) -> String {
        kafka_log::last_lines(&files::end_of(&self.output, 0))
    }
}
