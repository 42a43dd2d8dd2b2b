//! A directory in which the binary finds no service or data but the test's own.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{env, fs};

use super::Output;

/// Waits for its input to close, which happens even if the test process is killed. Then it kills every process that
/// holds the lock on a fleet's `pid` file, which is the one that the file names, and deletes the sandbox.
const SWEEP: &str = r#"read -r _
for file in "$1"/*/fleet/pid "$1"/*/fleet/*/pid; do
    [ -f "$file" ] && ! flock --nonblock --shared "$file" true && kill -KILL "$(cat "$file")" && flock -w 30 "$file" true
done
rm -rf "$1""#;

/// A temporary working directory. Clones share it, and the last one removes it with any Kafka that still runs there.
#[derive(Clone)]
pub struct Sandbox(Arc<Sweeper>);

struct Sweeper {
    path: PathBuf,
    process: Child,
}

impl Sandbox {
    pub fn new() -> Self {
        let path = tempfile::Builder::new().prefix("kafconf-test-").tempdir().unwrap().keep();
        let mut sweep = Command::new("sh");
        sweep.args(["-c", SWEEP, "sweep"]).arg(&path).process_group(0);
        let process = sweep.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self(Arc::new(Sweeper { path, process }))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The default data directory of the commands run here.
    pub fn data_dir(&self) -> PathBuf {
        self.path().join("kafconf")
    }

    /// Writes a file and returns its whole path. Commands run here can also use `name` alone.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.into_os_string().into_string().unwrap()
    }

    /// The built binary with no `KAFCONF_` variable, so it finds a service of this sandbox by itself.
    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_kafconf"), args)
    }

    /// As [`Self::command`], for another program.
    pub fn command_of(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path()).stdin(Stdio::null());
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"KAFCONF_")) {
            command.env_remove(name);
        }
        command.env("XDG_STATE_HOME", self.path().join("state")).env("XDG_DATA_HOME", self.path());
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("AWS_ACCESS_KEY_ID", "dummy").env("AWS_SECRET_ACCESS_KEY", "dummy");
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.wait();
    }
}
