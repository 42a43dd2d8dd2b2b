//! The use cases of kafconf and its rollout worker.
//!
//! Each use case is a method of [`Engine`] that takes the [`Caller`], and authorizes and audits by itself. REST, the
//! MSK protocol and the console are doors onto the same methods.

mod audit;
mod backup;
mod caller;
mod clusters;
mod configurations;
mod error;
mod import;
mod input;
mod keys;
mod local_fleet;
mod msk;
mod overview;
mod rollout;
mod sessions;
mod tokens;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use kafconf_planner::Patience;
pub use kafconf_registry::{ClusterRecord, Error as RegistryError, Location, Order, Registry, Revision};

pub use crate::caller::Caller;
pub use crate::configurations::MskTerms;
pub use crate::error::{Error, Result, quote};
pub use crate::keys::{Keys, read_or_create_secret};
pub use crate::local_fleet::LocalFleet;
pub use crate::msk::ClusterView;
pub use crate::overview::ClusterHealth;
pub use crate::sessions::SESSION_LIFE;
pub use crate::tokens::new_token_secret;

/// Everything that kafconf can do. Clones share their state.
#[derive(Clone)]
pub struct Engine {
    registry: Registry,
    keys: Arc<Keys>,
    /// This process runs the bundled fleet.
    local_fleet: Arc<AtomicBool>,
    rollouts: Arc<rollout::Runtime>,
    msk_clients: Arc<msk::Clients>,
    sign_in_codes: sessions::SignInCodes,
}

impl Engine {
    pub fn new(registry: Registry, keys: Keys, patience: Patience, drift_interval: Duration) -> Self {
        let rollouts = Arc::new(rollout::Runtime::new(patience, drift_interval));
        Self {
            registry,
            keys: Arc::new(keys),
            local_fleet: Arc::default(),
            rollouts,
            msk_clients: Arc::default(),
            sign_in_codes: Default::default(),
        }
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
