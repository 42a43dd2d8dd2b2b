//! Programs that tests run, to their end or in the background.

use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::wait_for;

/// How a program ended.
#[derive(Debug)]
pub struct Output {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A program in the background. It is killed when dropped, and its output is shown if the test has failed.
pub struct Process {
    child: Child,
    name: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Output {
    /// Runs `command` to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        Process::spawn(command).wait()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "wrong exit status after:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that the output has `words`, wherever its lines happen to break.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(flat(&self.text()).contains(&flat(words)), "no `{words}` in:\n{}", self.text());
        self
    }

    /// Standard output, then standard error.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.text()))
    }
}

impl Process {
    /// Output goes to files, which need no reader and which a daemon may keep open.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let words = std::iter::once(command.get_program()).chain(command.get_args().take(5));
        let name = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        command.stdout(Stdio::from(stdout.reopen().unwrap())).stderr(Stdio::from(stderr.reopen().unwrap()));
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {name}: {error}"));
        Self { child, name, stdout, stderr }
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// What it has printed so far.
    pub fn output(&self) -> Output {
        let read = |file: &NamedTempFile| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        Output { code: -1, stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits until it has printed `words`. It must not end before.
    #[track_caller]
    pub fn wait_for_text(&mut self, words: &str) {
        super::wait_until(words, || {
            let running = self.is_running();
            let said = self.output().text().contains(words);
            assert!(said || running, "{} ended before it said `{words}`", self.name);
            said
        });
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    #[track_caller]
    pub fn wait(&mut self) -> Output {
        let status = wait_for(&format!("the end of {}", self.name), || self.child.try_wait().unwrap());
        Output { code: status.code().unwrap_or(-1), ..self.output() }
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Ctrl-C, then waits for the end.
    #[track_caller]
    pub fn interrupt(&mut self) -> Output {
        self.signal(Signal::INT);
        self.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            show_end(&self.name, &self.output().text());
        }
    }
}

pub(super) fn show_end(name: &str, text: &str) {
    let lines: Vec<_> = text.lines().collect();
    eprintln!("---- the end of {name}");
    for line in &lines[lines.len().saturating_sub(25)..] {
        eprintln!("{}", line.chars().take(400).collect::<String>());
    }
}
