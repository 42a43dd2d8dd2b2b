//! A process that outlives us, and that a later run can find again.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use crate::files::{self, FileError, failed};

const POLL: Duration = Duration::from_millis(25);
/// A longer log is set aside at the next start.
const MAX_LOG: u64 = 32 << 20;

/// The process whose `pid` file and log are in one directory.
///
/// The process holds a lock on its `pid` file, which it inherits as standard input. So it runs exactly while the file
/// is locked: neither a zombie nor a reused process id can mislead us.
#[derive(Debug, Clone)]
pub struct Daemon {
    pid_file: PathBuf,
    pub log: PathBuf,
}

impl Daemon {
    pub(crate) fn new(directory: &Path, log_name: &str) -> Self {
        Self { pid_file: directory.join("pid"), log: directory.join(log_name) }
    }

    pub fn is_running(&self) -> bool {
        let Ok(file) = File::open(&self.pid_file) else { return false };
        let running = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        // A child that another thread is spawning shares this descriptor for a moment, so closing is not enough.
        let _ = file.unlock();
        running
    }

    /// The process id, while it runs.
    pub fn pid(&self) -> Option<i32> {
        self.is_running().then(|| fs::read_to_string(&self.pid_file).ok()?.trim().parse().ok()).flatten()
    }

    /// Starts `command` unless the process runs already.
    pub async fn start(&self, mut command: Command) -> Result<(), FileError> {
        let mut lock = loop {
            match files::try_lock(&self.pid_file)? {
                Some(lock) => break lock,
                None if self.is_running() => return Ok(()),
                None => sleep(POLL).await,
            }
        };
        if files::length(&self.log) > MAX_LOG {
            fs::rename(&self.log, self.log.with_extension("log.1")).map_err(failed("rename", &self.log))?;
        }
        let log = File::options().create(true).append(true).open(&self.log).map_err(failed("open", &self.log))?;
        let program = PathBuf::from(command.as_std().get_program());
        let mut spawn = || {
            lock.set_len(0)?;
            // In a process group of its own, it does not get the terminal's Ctrl-C.
            command.process_group(0).stdin(lock.try_clone()?).stdout(log.try_clone()?).stderr(log.try_clone()?);
            let child = command.spawn()?;
            lock.write_all(format!("{}\n", child.id().unwrap_or_default()).as_bytes())
        };
        spawn().map_err(failed("run", &program))
    }

    /// Asks the process to end, and kills it if it has not after `grace`.
    pub(crate) async fn stop(&self, grace: Duration) {
        self.signal(Signal::TERM);
        // A frozen process must wake to handle the request.
        self.signal(Signal::CONT);
        if !self.ends_within(grace).await {
            self.signal(Signal::KILL);
            self.ends_within(Duration::from_secs(30)).await;
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(pid) = self.pid().filter(|pid| *pid > 1).and_then(Pid::from_raw) {
            // It may have ended just now.
            let _ = kill_process(pid, signal);
        }
    }

    async fn ends_within(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while self.is_running() && Instant::now() < deadline {
            sleep(POLL).await;
        }
        !self.is_running()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[tokio::test]
    async fn a_second_handle_adopts_the_process_and_stops_it() {
        let directory = tempfile::tempdir().unwrap();
        let first = Daemon::new(directory.path(), "out.log");
        first.start(shell("exec sleep 60")).await.unwrap();
        let pid = first.pid().unwrap();

        let second = Daemon::new(directory.path(), "out.log");
        second.start(shell("exec sleep 60")).await.unwrap();
        assert_eq!(second.pid(), Some(pid));
        second.stop(Duration::from_secs(30)).await;
        assert!(!first.is_running());
    }

    #[test]
    fn a_stale_pid_file_names_no_process() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("pid"), std::process::id().to_string()).unwrap();
        assert_eq!(Daemon::new(directory.path(), "out.log").pid(), None);
    }
}
