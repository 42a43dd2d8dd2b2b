//! The judge of the sweep. `Application.java` is the other side.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::{bundled_kafka, repository};

pub struct Application {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Application {
    pub fn new() -> Self {
        let release = bundled_kafka();
        let mut process = Command::new(&release.java)
            .args(["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"])
            .args(["-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "-cp"])
            .args([release.libs.join("*"), repository("tests/e2e/sweep/Application.java")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { replies: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// Creates a topic, writes, runs a transaction, reads and commits in both kinds of group, and connects anew.
    /// Returns the first thing that failed.
    pub fn harm_on(&mut self, bootstrap: &str) -> Option<String> {
        writeln!(self.process.stdin.as_ref().unwrap(), "{bootstrap}").unwrap();
        let mut reply = String::new();
        assert_ne!(self.replies.read_line(&mut reply).unwrap(), 0, "the application ended");
        Some(reply.trim().to_owned()).filter(|reply| reply != "ok")
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
