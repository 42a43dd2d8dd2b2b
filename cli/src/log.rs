//! The log of the service or an agent. A thread of its own writes it, so that a reader that stalls holds up no work.

use std::io::{self, BufWriter, IsTerminal, Stderr, Write};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use tracing::Level;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Lines that may wait to be written. Any more are dropped, and counted. The queue's slots are allocated at once, so
/// the library's default of 128,000 would cost an idle service megabytes.
const BACKLOG: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// The running log. Dropping it gives the lines so far a moment to be written.
pub struct Log(Option<WorkerGuard>);

/// Standard error, as the writing thread has it. The thread flushes whenever its queue is empty.
struct Sink {
    stderr: BufWriter<Stderr>,
    dropped: Arc<OnceLock<ErrorCounter>>,
    reported: usize,
}

impl Log {
    /// `level` holds for kafconf's own crates, unless `KAFCONF_LOG` says otherwise.
    pub fn start(format: Option<Format>, level: Level) -> Self {
        let counter = Arc::new(OnceLock::new());
        let sink = Sink { stderr: BufWriter::new(io::stderr()), dropped: counter.clone(), reported: 0 };
        let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(BACKLOG).lossy(true).finish(sink);
        counter.get_or_init(|| writer.error_counter());

        let level = std::env::var("KAFCONF_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(level);
        // Libraries stay at warnings whatever is asked: the AWS SDK's details hold credentials.
        let filter = Targets::new().with_default(Level::WARN).with_target("kafconf", level);
        let filtered = tracing_subscriber::registry().with(filter);
        let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
        let _ = match format.unwrap_or(if io::stderr().is_terminal() { Format::Text } else { Format::Json }) {
            Format::Text => filtered.with(lines).try_init(),
            Format::Json => filtered.with(lines.json().flatten_event(true).with_span_list(false)).try_init(),
        };
        Self(Some(guard))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        // With a full queue the guard complains on standard output, which may be the very pipe that has stalled.
        let (finishing, finished) = mpsc::channel::<()>();
        let guard = self.0.take();
        std::thread::spawn(move || drop((guard, finishing)));
        let _ = finished.recv_timeout(Duration::from_secs(1));
    }
}

impl Write for Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.stderr.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        // Nobody could be told that standard error has closed.
        let _ = self.stderr.flush();
        let total = self.dropped.get().map_or(0, ErrorCounter::dropped_lines);
        if let dropped @ 1.. = total - std::mem::replace(&mut self.reported, total) {
            tracing::warn!(dropped, "log lines were dropped, because standard error is not being read fast enough");
        }
        // Lines that come meanwhile go out in one write, and wake nobody.
        std::thread::sleep(Duration::from_millis(10));
        Ok(())
    }
}
