//! Reading and writing.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use crate::effect::Effect;
use crate::journal::Replays;
use crate::sql::{Connection, in_time};
use crate::{Error, Registry, Result, changes};

/// A connection that reads.
pub struct Reader {
    pub(crate) connection: Connection,
    pub(crate) replays: Arc<Replays>,
}

/// Writes that all happen or, if it is dropped uncommitted, none. Only one is open at a time across all replicas, so
/// what it reads stays true until it commits.
///
/// While one is open, read through it, and wait for nothing but the database.
pub struct Transaction {
    reader: Reader,
    registry: Registry,
    pub(crate) effects: Vec<Effect>,
    _turn: OwnedMutexGuard<()>,
}

impl Registry {
    pub async fn read(&self) -> Result<Reader> {
        Ok(self.reader(self.0.database.read().await?))
    }

    /// A reader whose every statement sees the same moment.
    pub async fn snapshot(&self) -> Result<Reader> {
        Ok(self.reader(self.0.database.snapshot().await?))
    }

    pub async fn write(&self) -> Result<Transaction> {
        let turn = self.0.write_turn.clone().lock_owned().await;
        let reader = self.reader(self.0.database.write().await?);
        Ok(Transaction { reader, registry: self.clone(), effects: Vec::new(), _turn: turn })
    }

    fn reader(&self, connection: Connection) -> Reader {
        Reader { connection, replays: self.0.replays.clone() }
    }
}

impl Transaction {
    /// Returns once the writes are on disk.
    pub async fn commit(self) -> Result<()> {
        // A task of its own: a caller that hangs up between the commit and its effects must not leave the cache stale.
        tokio::spawn(self.finish()).await.map_err(|error| Error::Other(error.to_string()))?
    }

    async fn finish(self) -> Result<()> {
        let Self { reader: Reader { mut connection, .. }, registry, effects, _turn } = self;
        changes::tell_replicas(&mut connection, &effects).await?;
        let outcome = match connection {
            Connection::SqliteTransaction(transaction) => transaction.commit().await.map_err(Error::from),
            Connection::PostgresTransaction(transaction) => in_time(transaction.commit()).await,
            Connection::Sqlite(_) | Connection::Postgres(_) => Ok(()),
        };
        // A commit that reports failure may still have happened.
        for effect in if outcome.is_ok() { &effects[..] } else { &[Effect::Everything] } {
            registry.0.cache.apply(effect);
            registry.0.watchers.apply(effect);
        }
        outcome
    }
}

impl Deref for Transaction {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}
