//! Telling log recovery from a hang, with no access to Kafka's metrics.
//!
//! A broker opens its client listeners only once its logs are loaded. While it recovers them it writes an index and a
//! snapshot for each segment, and so keeps changing the partitions' directories.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tokio::net::TcpStream;
use tokio::time::timeout;

use super::base::Base;

/// Longer than one segment takes to recover.
const QUIET: Duration = Duration::from_secs(60);

/// Whether the broker accepts connections. A node without a client listener has no logs to recover.
pub(super) async fn listens(base: &Base) -> bool {
    let Some((host, port)) = base.client_listeners().into_iter().next() else { return true };
    timeout(Duration::from_millis(200), TcpStream::connect((host, port))).await.is_ok_and(|stream| stream.is_ok())
}

/// When a partition's directory last changed, in milliseconds, if that was after `since` and not long ago.
pub(super) async fn progress(base: &Base, since: SystemTime) -> Option<u64> {
    let log_dirs: Vec<PathBuf> = base.log_dirs().map(Into::into).collect();
    let newest = tokio::task::spawn_blocking(move || {
        let entries = log_dirs.iter().flat_map(fs::read_dir).flatten().flatten();
        let partitions = entries.filter(|entry| entry.file_name() != "__cluster_metadata-0");
        partitions.filter_map(|entry| entry.metadata().ok().filter(fs::Metadata::is_dir)?.modified().ok()).max()
    });
    let newest = newest.await.ok()??;
    let recent = newest > since && newest.elapsed().unwrap_or_default() < QUIET;
    recent.then_some(newest.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis() as u64)
}
