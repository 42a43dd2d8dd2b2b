//! The use cases of kafconf and its rollout worker.
//!
//! Each use case is a method of [`Engine`] that takes the [`Caller`], and authorizes and audits by itself. REST, the
//! MSK protocol and the console are doors onto the same methods.

mod access;
mod backup;
mod clusters;
mod configurations;
mod error;
mod governance;
mod input;
mod monitors;
mod notifications;
mod outbound;
mod rollouts;
mod targets;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use kafconf_planner::{ClusterStatus, Patience};
pub use kafconf_registry::{ClusterRecord, Error as RegistryError, Location, Order, Registry, Revision};
use parking_lot::Mutex;

pub use crate::access::caller::Caller;
pub use crate::access::keys::{Keys, read_or_create_secret};
pub use crate::access::sessions::SESSION_LIFE;
pub use crate::access::tokens::new_token_secret;
pub use crate::clusters::local_fleet::LocalFleet;
pub use crate::clusters::msk_door::ClusterView;
pub use crate::clusters::overview::ClusterHealth;
pub use crate::configurations::revisions::MskTerms;
pub use crate::error::{Error, Result, quote};

/// Everything that kafconf can do. Clones share their state.
#[derive(Clone)]
pub struct Engine {
    registry: Registry,
    keys: Arc<Keys>,
    /// This process runs the bundled fleet.
    local_fleet: Arc<AtomicBool>,
    patience: Patience,
    drift_interval: Duration,
    /// What this replica last saw of each cluster, by name. Like all that it keeps in memory, it is no authority.
    statuses: Arc<Mutex<HashMap<String, ClusterStatus>>>,
    connections: Arc<targets::Connections>,
    msk_clients: Arc<targets::MskClients>,
    rounds: targets::Rounds,
    sign_in_codes: access::sessions::SignInCodes,
    /// Where people reach the console, for the links in notifications.
    public_url: Arc<str>,
    started: Instant,
}

impl Engine {
    pub fn new(registry: Registry, keys: Keys, patience: Patience, drift_interval: Duration) -> Self {
        Self {
            registry,
            keys: Arc::new(keys),
            local_fleet: Arc::default(),
            patience,
            drift_interval,
            statuses: Arc::default(),
            connections: Arc::default(),
            msk_clients: Arc::default(),
            rounds: Default::default(),
            sign_in_codes: Default::default(),
            public_url: Arc::default(),
            started: Instant::now(),
        }
    }

    /// Has notifications link to the console at `url`. Without it, their links are bare paths.
    pub fn with_public_url(self, url: &str) -> Self {
        Self { public_url: url.into(), ..self }
    }

    /// Fails if the database cannot be used now.
    pub async fn check_registry(&self) -> Result<()> {
        Ok(self.registry.check().await?)
    }

    /// Waits for the database's connections to close.
    pub async fn close(&self) {
        self.registry.close().await;
    }
}

/// Short enough to type, and random so that it never repeats, even after a restore.
fn new_id(prefix: &str) -> String {
    format!("{prefix}-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}
