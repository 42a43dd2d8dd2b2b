//! The log of the service or an agent. A thread of its own writes it, so that a reader that stalls holds up no work.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Lines that may wait to be written. Any more are dropped, and counted.
const BACKLOG: usize = 8192;

static DROPPED: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

enum Message {
    Line(Vec<u8>),
    /// Dropped once all before it is written.
    Marker(SyncSender<()>),
}

/// The running log. Dropping it gives the lines so far a moment to be written.
pub struct Log(Queue);

/// The queue to the writing thread.
#[derive(Clone)]
struct Queue(SyncSender<Message>);

impl Log {
    /// `level` holds for kafconf's own crates, unless `KAFCONF_LOG` says otherwise.
    pub fn start(format: Option<Format>, level: Level) -> Self {
        let (sender, queue) = mpsc::sync_channel(BACKLOG);
        std::thread::spawn(move || write_out(&queue));
        let log = Self(Queue(sender));

        let level = std::env::var("KAFCONF_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(level);
        // Libraries stay at warnings whatever is asked: the AWS SDK's details hold credentials.
        let filter = Targets::new().with_default(Level::WARN).with_target("kafconf", level);
        let (filtered, writer) = (tracing_subscriber::registry().with(filter), log.0.clone());
        let lines = tracing_subscriber::fmt::layer().with_writer(move || writer.clone()).with_target(false);
        let _ = match format.unwrap_or(if io::stderr().is_terminal() { Format::Text } else { Format::Json }) {
            Format::Text => filtered.with(lines).try_init(),
            Format::Json => filtered.with(lines.json().flatten_event(true).with_span_list(false)).try_init(),
        };
        log
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let (marker, reached) = mpsc::sync_channel(1);
        if self.0.0.try_send(Message::Marker(marker)).is_ok() {
            let _ = reached.recv_timeout(Duration::from_secs(1));
        }
    }
}

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.try_send(Message::Line(line.to_vec())).is_err() {
            DROPPED.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_out(queue: &Receiver<Message>) {
    while let Ok(first) = queue.recv() {
        let (mut lines, mut markers) = (Vec::new(), Vec::new());
        for message in std::iter::once(first).chain(queue.try_iter().take(BACKLOG)) {
            match message {
                Message::Line(line) => lines.extend(line),
                Message::Marker(marker) => markers.push(marker),
            }
        }
        let _ = io::stderr().write_all(&lines);
        drop(markers);
        if let dropped @ 1.. = DROPPED.swap(0, Ordering::Relaxed) {
            tracing::warn!(dropped, "log lines were dropped, because standard error is not being read fast enough");
        }
        // Lines that come meanwhile go out in one write, and wake nobody.
        std::thread::sleep(Duration::from_millis(10));
    }
}
