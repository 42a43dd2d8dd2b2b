//! Stores configurations, clusters, rollouts, tokens and the audit log, in SQLite or PostgreSQL.
//!
//! [`Registry::read`] gives a [`Reader`], and [`Registry::write`] a [`Transaction`]; each module adds the methods for
//! its own tables to those two. The registry knows no roles and decides nothing about rollouts.

mod agents;
mod alerts;
mod append;
mod audit;
mod backup;
mod breaks;
mod cache;
mod changes;
mod clusters;
mod configurations;
mod database;
mod effect;
mod error;
mod insert;
mod journal;
mod key_log;
mod leadership;
mod lookups;
mod monitors;
mod outbox;
mod paging;
mod proposals;
mod revision;
mod revision_changes;
mod rollouts;
mod schema;
mod sql;
mod subscribe;
mod tokens;
mod transaction;
mod webhooks;

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use kafconf_openapi::Token;
use tokio::sync::{Mutex, mpsc};

pub use crate::agents::{HeldReports, Sighting};
pub use crate::alerts::Alerts;
pub use crate::append::{Appended, Draft, Expect};
pub use crate::audit::AuditEvent;
use crate::cache::Cache;
pub use crate::changes::Changes;
use crate::changes::Watchers;
pub use crate::clusters::ClusterRecord;
pub use crate::configurations::Order;
use crate::database::Database;
pub use crate::database::Location;
pub use crate::error::{Error, Result};
pub use crate::leadership::Leadership;
use crate::lookups::Lookups;
pub use crate::monitors::MonitorRecord;
pub use crate::outbox::Letter;
pub use crate::revision::Revision;
pub use crate::tokens::AccessKey;
pub use crate::transaction::{Reader, Transaction};
pub use crate::webhooks::WebhookRecord;

/// The database. Clones share it.
#[derive(Clone)]
pub struct Registry(Arc<Shared>);

struct Shared {
    database: Database,
    cache: Cache,
    tokens: Lookups<Token>,
    latest_revisions: Lookups<Revision>,
    replays: Arc<journal::Replays>,
    watchers: Arc<Watchers>,
    /// Held from a transaction's start until its effects are applied, so that they are applied in commit order.
    write_turn: Arc<Mutex<()>>,
    appends: mpsc::Sender<append::Queued>,
    heartbeats: agents::Heartbeats,
    /// Why this replica cannot even ask to run the worker.
    failure_to_lead: parking_lot::Mutex<Option<String>>,
}

impl Registry {
    /// Creates or upgrades the schema. Refuses one from a newer release.
    pub async fn open(location: &Location) -> Result<Self> {
        let database = Database::open(location).await?;
        let watchers = Arc::new(Watchers::default());
        if let Database::Postgres(pool) = &database {
            tokio::spawn(changes::listen(pool.clone(), watchers.clone()));
        }
        let cache = Cache::new(matches!(database, Database::Sqlite { .. }));
        let (appends, queue) = mpsc::channel(256);
        let shared = Arc::new_cyclic(|shared| Shared {
            database,
            cache,
            tokens: Lookups::start(shared.clone()),
            latest_revisions: Lookups::start(shared.clone()),
            replays: Arc::default(),
            watchers,
            write_turn: Arc::default(),
            appends,
            heartbeats: Default::default(),
            failure_to_lead: Default::default(),
        });
        tokio::spawn(agents::flush_heartbeats(Arc::downgrade(&shared)));
        tokio::spawn(append::commit_in_groups(Arc::downgrade(&shared), queue));
        tokio::spawn(journal::forget_unused(Arc::downgrade(&shared.replays)));
        Ok(Self(shared))
    }

    /// Whether other processes may be using the same database.
    pub fn is_shared(&self) -> bool {
        matches!(self.0.database, Database::Postgres(_))
    }

    /// Fails if the database does not answer, a newer release has upgraded it meanwhile, or rollouts could not run here.
    pub async fn check(&self) -> Result<()> {
        let newest = sql::sql("SELECT MAX(version) AS version FROM _sqlx_migrations");
        let found = newest.first(&mut self.read().await?.connection, |row| row.get("version")).await?;
        let (found, known) = (found.unwrap_or_default(), schema::VERSION);
        if found > known {
            return Err(Error::NewerSchema { found, known });
        }
        self.0.failure_to_lead.lock().clone().map_or(Ok(()), |cause| Err(Error::CannotLead(cause)))
    }

    pub async fn close(&self) {
        self.0.database.close().await;
    }
}

/// The time, as precisely as the database keeps it.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// What a key is filed under: one name for all its units and selectors. PostgreSQL indexes no long text.
fn index_key(key: &str) -> String {
    const LONGEST: usize = 256;
    let key = kafconf_validator::selector::main_key(key);
    if key.len() > LONGEST { sha256(key.as_bytes()) } else { key.to_owned() }
}
