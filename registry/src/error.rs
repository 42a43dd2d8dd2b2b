//! What can go wrong in the database.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Trying again later may work.
    #[error("the database does not answer: {0}")]
    Unavailable(String),
    #[error("the database's disk is full or cannot be written; free some space and try again ({0})")]
    Full(String),
    #[error(
        "the database has schema {found}, from a newer kafconf; this one knows up to {known}. Run the newer kafconf, \
         or restore a backup made by this one into a new database"
    )]
    NewerSchema { found: i64, known: i64 },
    #[error(
        "this is PostgreSQL {0}, and kafconf needs 14 or later to take the lead from a replica that freezes; upgrade \
         the server, or use SQLite"
    )]
    OldPostgres(u32),
    #[error(
        "this replica cannot ask for the lock under which rollouts run ({0}); connect to PostgreSQL's primary, with no \
         pooler between, as a role that may take advisory locks"
    )]
    CannotLead(String),
    #[error("another kafconf is using {0}; stop it, or give this one its own --data-dir")]
    InUse(String),
    #[error("the database URL must be postgres://USER@HOST/DATABASE or sqlite://PATH")]
    BadUrl,
    #[error("`cursor` is not one that this list gave out; start again without it")]
    BadCursor,
    #[error("this is not a usable kafconf backup: {0}")]
    BadBackup(String),
    #[error("the database holds a value that cannot be read: {0}")]
    Damaged(String),
    #[error("the database failed: {0}")]
    Other(String),
}

impl Error {
    pub(crate) fn closing() -> Self {
        Self::Unavailable("the registry is closing".to_owned())
    }

    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
        match &error {
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed => {
                Self::Unavailable(error.to_string())
            }
            Database(cause) => {
                let (code, message) = (cause.code().unwrap_or_default(), cause.message().to_owned());
                if cause.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some() {
                    from_sqlite(&code, message)
                } else {
                    from_postgres(&code, message)
                }
            }
            _ => Self::Other(error.to_string()),
        }
    }
}

fn from_sqlite(code: &str, message: String) -> Error {
    const BUSY: u32 = 5;
    const IO_ERROR: u32 = 10;
    const FULL: u32 = 13;
    // The low byte of an extended result code is the primary one.
    match code.parse::<u32>().map(|code| code & 0xff) {
        Ok(BUSY) => Error::Unavailable(message),
        Ok(FULL | IO_ERROR) => Error::Full(message),
        _ => Error::Other(message),
    }
}

fn from_postgres(state: &str, message: String) -> Error {
    match (state, state.get(..2).unwrap_or_default()) {
        ("53100", _) => Error::Full(message),
        // A lost connection, a standby or a timed-out transaction, too few resources, a lock timeout, a shutdown.
        (_, "08" | "25" | "53" | "55" | "57") => Error::Unavailable(message),
        _ => Error::Other(message),
    }
}
