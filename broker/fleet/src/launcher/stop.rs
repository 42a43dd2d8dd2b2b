//! Stopping a whole fleet.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Daemon, Fleet, LaunchError, Layout, lock, stored_layout};

impl Fleet {
    /// How long nodes get to shut down cleanly when they all stop.
    pub const STOP_GRACE: Duration = Duration::from_secs(30);

    /// Stops all nodes together, and kills those that are left after `grace`.
    ///
    /// One after another, the last would wait five minutes for a quorum that is gone.
    pub async fn stop(&self, grace: Duration) {
        stop(processes(&self.directory, &self.layout), grace).await;
    }

    /// Stops the fleet in `data_dir`, and first the `kafconf up` that runs it, if there is one.
    ///
    /// Returns how many of the fleet's processes ran, or `None` if the directory has no fleet.
    pub async fn down(data_dir: &Path) -> Result<Option<usize>, LaunchError> {
        let directory = data_dir.join("fleet");
        let owner = Daemon::new(&directory, "");
        let layout = stored_layout(&directory)?;
        if layout.is_none() && !owner.is_running() {
            return Ok(None);
        }
        let all = layout.map(|layout| processes(&directory, &layout)).unwrap_or_default();
        let running = all.iter().flatten().filter(|daemon| daemon.is_running()).count();
        owner.stop(Self::STOP_GRACE * 3).await;
        let _lock = lock(&directory).await?.ok_or_else(|| LaunchError::AlreadyUp(data_dir.to_owned()))?;
        stop(all, Self::STOP_GRACE).await;
        Ok(Some(running))
    }
}

/// The brokers, and then what they need in order to shut down cleanly.
pub(super) fn processes(directory: &Path, layout: &Layout) -> [Vec<Daemon>; 2] {
    let mut groups = [Vec::new(), vec![zookeeper(directory)]];
    for member in layout.members() {
        groups[usize::from(member.client_port.is_none())].push(Daemon::of_node(directory, member.id));
    }
    groups
}

pub(super) fn zookeeper(directory: &Path) -> Daemon {
    Daemon::new(&directory.join("zookeeper"), "zookeeper.log")
}

async fn stop(groups: [Vec<Daemon>; 2], grace: Duration) {
    for group in groups {
        join_all(group.iter().map(|daemon| daemon.stop(grace))).await;
    }
}
