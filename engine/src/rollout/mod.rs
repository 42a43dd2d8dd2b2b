//! Plans, rollouts, and everything else that looks at a cluster.

mod agents;
mod backend;
mod control;
mod kafka;
mod observe;
mod planning;
mod start;
mod survey;
mod worker;

use std::collections::HashMap;
use std::time::Duration;

use kafconf_planner::{ClusterStatus, Patience};
use parking_lot::Mutex;

use self::observe::Connection;
pub(crate) use self::worker::Run;

/// What one process keeps in memory about clusters. None of it is an authority.
pub(crate) struct Runtime {
    pub patience: Patience,
    drift_interval: Duration,
    /// By the cluster's uid.
    connections: Mutex<HashMap<String, Connection>>,
    /// By the cluster's name.
    statuses: Mutex<HashMap<String, ClusterStatus>>,
}

impl Runtime {
    pub fn new(patience: Patience, drift_interval: Duration) -> Self {
        Self { patience, drift_interval, connections: Mutex::default(), statuses: Mutex::default() }
    }
}
