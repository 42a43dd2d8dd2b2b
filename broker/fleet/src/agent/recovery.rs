//! Telling a node that works on its logs from one that hangs, with no access to Kafka's metrics.
//!
//! A broker opens its client listeners only once its logs are loaded. While it recovers them it writes an index and a
//! snapshot for each segment, and so keeps changing the partitions' directories. Loading clean logs changes them too.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::properties::Properties;

/// Longer than one segment takes to recover.
const QUIET: Duration = Duration::from_secs(60);
/// Kafka leaves this in each log directory at a clean stop, and deletes it when it loads the logs.
const CLEAN_STOP: &str = ".kafka_cleanshutdown";

/// Whether the node accepts connections. If its file gives no address that we can try, it is taken to.
pub(super) async fn listens(file: &Properties) -> bool {
    let connects = |address| async move {
        timeout(Duration::from_millis(200), TcpStream::connect(address)).await.is_ok_and(|stream| stream.is_ok())
    };
    let answers = join_all(file.listeners().into_iter().map(connects)).await;
    answers.is_empty() || answers.contains(&true)
}

/// Whether the last process closed its logs in good order, and no new one has opened them yet.
pub(super) fn stopped_cleanly(file: &Properties) -> bool {
    file.log_dirs().all(|directory| directory.join(CLEAN_STOP).exists())
}

/// When a partition's directory last changed, in milliseconds, if that was after `since` and not long ago.
pub(super) async fn progress(file: &Properties, since: SystemTime) -> Option<u64> {
    if stopped_cleanly(file) {
        // The changes are those of the shutdown.
        return None;
    }
    let log_dirs: Vec<PathBuf> = file.log_dirs().map(Into::into).collect();
    let newest = tokio::task::spawn_blocking(move || {
        let entries = log_dirs.iter().flat_map(fs::read_dir).flatten().flatten();
        let partitions = entries.filter(|entry| entry.file_name() != "__cluster_metadata-0");
        partitions.filter_map(|entry| entry.metadata().ok().filter(fs::Metadata::is_dir)?.modified().ok()).max()
    });
    let newest = newest.await.ok()??;
    let recent = newest > since && newest.elapsed().unwrap_or_default() < QUIET;
    recent.then_some(newest.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis() as u64)
}
