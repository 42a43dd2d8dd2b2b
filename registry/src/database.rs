//! Opening, migrating and connecting: everything in which SQLite and PostgreSQL differ.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection as _, PgPool, SqlitePool};

use crate::sql::{Connection, in_time, sql};
use crate::{Error, Result, schema};

/// The advisory lock that PostgreSQL writers take in turn.
const WRITE_LOCK: i64 = 0x6b61_6663_6f6e_6601;

const RECENTLY_USED: Duration = Duration::from_millis(50);

/// The first to have `idle_session_timeout`.
const OLDEST_POSTGRES: u32 = 14;

/// Where the registry lives.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
}

impl FromStr for Location {
    type Err = Error;

    /// The error never repeats the URL, which may hold a password.
    fn from_str(url: &str) -> Result<Self> {
        match url.split_once(':') {
            Some(("sqlite", path)) => match path.strip_prefix("//").unwrap_or(path) {
                "" | ":memory:" => Err(Error::BadUrl),
                path => Ok(Self::Sqlite(path.into())),
            },
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Box::new(url.parse().or(Err(Error::BadUrl))?))),
            _ => Err(Error::BadUrl),
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "SQLite at {}", path.display()),
            Self::Postgres(options) => {
                let database = options.get_database().unwrap_or(options.get_username());
                write!(f, "PostgreSQL at {}:{}/{database}", options.get_host(), options.get_port())
            }
        }
    }
}

pub(crate) enum Database {
    /// `owner` is the lock that keeps every other process out, which is what makes caching sound.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
        owner: File,
    },
    Postgres(PgPool),
}

impl Database {
    pub async fn open(location: &Location) -> Result<Self> {
        match location {
            Location::Sqlite(path) => Self::open_sqlite(path).await,
            Location::Postgres(options) => Self::open_postgres(options).await,
        }
    }

    async fn open_sqlite(path: &Path) -> Result<Self> {
        let failed = |error: std::io::Error| Error::Other(format!("cannot open {}: {error}", path.display()));
        let private = |path: &Path| OpenOptions::new().append(true).create(true).mode(0o600).open(path).map_err(failed);
        let owner = private(&path.with_added_extension("lock"))?;
        owner.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(path.display().to_string()),
            TryLockError::Error(error) => failed(error),
        })?;
        // SQLite gives its log the mode of the main file.
        private(path)?;

        let options = SqliteConnectOptions::new()
            .filename(path)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(10))
            .disable_statement_logging();
        let pool = |size| SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
        let writer = pool(1).idle_timeout(None).max_lifetime(None).connect_with(options.clone()).await?;
        schema::for_sqlite().run(&writer).await.map_err(schema::explain)?;
        let readers = pool(4).connect_lazy_with(options.pragma("query_only", "ON").pragma("cache_size", "-512"));
        Ok(Self::Sqlite { readers, writer, owner })
    }

    async fn open_postgres(options: &PgConnectOptions) -> Result<Self> {
        let options = options.clone().application_name("kafconf").disable_statement_logging();
        // Unlike a pool, a single connection says at once why it cannot be made.
        let connecting = tokio::time::timeout(Duration::from_secs(15), options.connect()).await;
        let mut first = connecting.map_err(|_| Error::Unavailable("no reply in 15 seconds".to_owned()))??;
        if let Some(major @ ..OLDEST_POSTGRES) = first.server_version_num().map(|number| number / 10_000) {
            return Err(Error::OldPostgres(major));
        }
        schema::for_postgres().run_direct(None, &mut first, false).await.map_err(schema::explain)?;
        first.close().await?;

        // The timeout takes the write lock from a replica that freezes inside a transaction.
        let options = options.options([("idle_in_transaction_session_timeout", "10s"), ("lock_timeout", "20s")]);
        let pool = PgPoolOptions::new().max_connections(12).acquire_timeout(Duration::from_secs(3));
        // Testing a connection costs as much as the query, and tells nothing new of one that has only just answered.
        let pool = pool.test_before_acquire(false).before_acquire(|connection, since| {
            Box::pin(async move {
                if since.idle_for > RECENTLY_USED {
                    connection.ping().await?;
                }
                Ok(true)
            })
        });
        Ok(Self::Postgres(pool.connect_lazy_with(options)))
    }

    /// A connection on which each statement sees the latest commit.
    pub async fn read(&self) -> Result<Connection> {
        Ok(match self {
            Self::Sqlite { readers, .. } => Connection::Sqlite(readers.acquire().await?),
            Self::Postgres(pool) => Connection::Postgres(pool.acquire().await?),
        })
    }

    /// A connection on which all statements see one moment, and which holds up no writer.
    pub async fn snapshot(&self) -> Result<Connection> {
        Ok(match self {
            Self::Sqlite { readers, .. } => Connection::SqliteTransaction(readers.begin().await?),
            Self::Postgres(pool) => Connection::PostgresTransaction(
                in_time(pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")).await?,
            ),
        })
    }

    /// A transaction beside which nobody else writes, on any replica. What it reads stays true until it ends.
    pub async fn write(&self) -> Result<Connection> {
        match self {
            Self::Sqlite { writer, .. } => {
                Ok(Connection::SqliteTransaction(writer.begin_with("BEGIN IMMEDIATE").await?))
            }
            Self::Postgres(pool) => {
                let mut connection = Connection::PostgresTransaction(
                    in_time(pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED")).await?,
                );
                sql("SELECT pg_advisory_xact_lock($1)").bind(WRITE_LOCK).run(&mut connection).await?;
                Ok(connection)
            }
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { readers, writer, owner } => {
                readers.close().await;
                writer.close().await;
                let _ = owner.unlock();
            }
            Self::Postgres(pool) => pool.close().await,
        }
    }
}
