//! A real PostgreSQL server of a test's own, on loopback. The registry's tests and the end-to-end tests share this file.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    directory: TempDir,
    port: u16,
    process: Mutex<Option<Child>>,
    databases: AtomicU32,
}

impl Postgres {
    pub fn launch() -> Self {
        let directory = tempfile::tempdir().unwrap();
        if geteuid().is_root() {
            std::os::unix::fs::chown(&directory, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let postgres = Self { directory, port, process: Mutex::default(), databases: AtomicU32::default() };
        let options = ["--username=kafconf", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "data"];
        succeed(postgres.command("initdb").args(options));
        postgres.start();
        postgres
    }

    /// Returns the URL of a new, empty database.
    pub fn create_database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        succeed(self.command("createdb").arg(&name));
        format!("postgres://kafconf@127.0.0.1:{}/{name}", self.port)
    }

    /// Runs statements as the superuser, in the database of this URL.
    pub fn execute(&self, url: &str, statements: &str) {
        succeed(self.command("psql").args(["--set=ON_ERROR_STOP=1", "--command", statements, url]));
    }

    pub fn start(&self) {
        let log = self.directory.path().join("log");
        let settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "shared_buffers=16MB"];
        let mut server = self.command("postgres");
        server.args(["-D", "data"]).args(settings.iter().flat_map(|setting| ["-c", setting]));
        *self.process.lock().unwrap() = Some(server.stderr(File::create(&log).unwrap()).spawn().unwrap());
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self.command("pg_isready").args(["--quiet", "--dbname=postgres"]).status().unwrap().success() {
            assert!(Instant::now() < deadline, "PostgreSQL did not start:\n{}", fs::read_to_string(&log).unwrap());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Stops it as a crash would: with no checkpoint, and no goodbye to its clients.
    pub fn stop(&self) {
        if let Some(mut process) = self.process.lock().unwrap().take() {
            kill_process(Pid::from_child(&process), Signal::QUIT).unwrap();
            process.wait().unwrap();
        }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(programs().join(program));
        command.current_dir(&self.directory).env_clear();
        command.env("PGHOST", "127.0.0.1").env("PGPORT", self.port.to_string()).env("PGUSER", "kafconf");
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// The directory of `initdb`: Debian's, or else one on `PATH`.
fn programs() -> PathBuf {
    let debian =
        fs::read_dir("/usr/lib/postgresql").into_iter().flatten().map(|entry| entry.unwrap().path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = debian.chain(std::env::split_paths(&path)).find(|directory| directory.join("initdb").is_file());
    found.expect("PostgreSQL is not installed; run tests/setup/postgres.sh")
}
