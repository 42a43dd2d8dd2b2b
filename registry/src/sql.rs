//! Statements that run on SQLite and on PostgreSQL alike. Only `insert` and `database` know which one they talk to.
//!
//! Every column is a 64-bit integer, text or bytes, since those behave the same in both. Times are microseconds since
//! the epoch, and structured values are JSON text.

use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{Decode, Postgres, Row as _, SqlSafeStr, SqlStr, Sqlite, Type};

use crate::{Error, Result};

pub(crate) enum Connection {
    Sqlite(PoolConnection<Sqlite>),
    SqliteTransaction(sqlx::Transaction<'static, Sqlite>),
    Postgres(PoolConnection<Postgres>),
    PostgresTransaction(sqlx::Transaction<'static, Postgres>),
}

/// Expands `$body` once for each kind of connection, with `$wrap` as the matching [`Row`] constructor.
macro_rules! on_backend {
    ($statement:expr, $connection:expr, |$query:ident, $executor:ident, $wrap:pat_param| $body:expr) => {
        match $connection {
            Connection::Sqlite(held) => on_backend!(@ $statement, held, Sqlite, $query, $executor, $wrap, $body),
            Connection::SqliteTransaction(held) => on_backend!(@ $statement, held, Sqlite, $query, $executor, $wrap, $body),
            Connection::Postgres(held) => on_backend!(@ $statement, held, Postgres, $query, $executor, $wrap, $body),
            Connection::PostgresTransaction(held) => on_backend!(@ $statement, held, Postgres, $query, $executor, $wrap, $body),
        }
    };
    (@ $statement:expr, $held:ident, $backend:ident, $query:ident, $executor:ident, $wrap:pat_param, $body:expr) => {{
        let mut $query = sqlx::query::<$backend>($statement.text);
        for value in $statement.values {
            $query = match value {
                Value::Integer(value) => $query.bind(value),
                Value::Text(value) => $query.bind(value),
                Value::Bytes(value) => $query.bind(value),
            };
        }
        let ($executor, $wrap) = (&mut **$held, Row::$backend);
        $body
    }};
}

/// SQL with `$1`-style parameters. Only literals convert to [`SqlStr`], so input cannot become SQL by accident.
pub(crate) struct Statement {
    text: SqlStr,
    values: Vec<Value>,
}

pub(crate) fn sql(text: impl SqlSafeStr) -> Statement {
    Statement { text: text.into_sql_str(), values: Vec::new() }
}

/// A statement with a parameter for each key.
pub(crate) fn sql_with_keys(text: impl SqlSafeStr, keys: &[&str]) -> Statement {
    keys.iter().copied().fold(sql(text), Statement::bind)
}

/// `$1, $2, ...`
pub(crate) fn parameters(count: usize) -> String {
    (1..=count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

impl Statement {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Returns how many rows it changed.
    pub async fn run(self, connection: &mut Connection) -> Result<u64> {
        Ok(on_backend!(self, connection, |query, executor, _| in_time(query.execute(executor)).await?.rows_affected()))
    }

    pub async fn all<T>(self, connection: &mut Connection, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.rows(connection).await?.iter().map(read).collect()
    }

    pub async fn first<T>(self, connection: &mut Connection, read: impl Fn(&Row) -> Result<T>) -> Result<Option<T>> {
        self.rows(connection).await?.first().map(read).transpose()
    }

    async fn rows(self, connection: &mut Connection) -> Result<Vec<Row>> {
        Ok(on_backend!(self, connection, |query, executor, wrap| {
            in_time(query.fetch_all(executor)).await?.into_iter().map(wrap).collect()
        }))
    }
}

/// Gives up on a database that falls silent in mid-call, which would otherwise hold up every later write.
pub(crate) async fn in_time<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(Duration::from_secs(60), call).await;
    Ok(outcome.map_err(|_| Error::Unavailable("no reply in 60 seconds".to_owned()))??)
}

/// A parameter. A null keeps its type, since PostgreSQL asks for it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

macro_rules! values {
    ($($source:ty => $variant:ident($convert:expr),)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$source>> for Value {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )*};
}

values! {
    i64 => Integer(i64::from),
    i32 => Integer(i64::from),
    bool => Integer(i64::from),
    // No stored number comes near the cap, so a larger one still matches nothing.
    u64 => Integer(|number| i64::try_from(number).unwrap_or(i64::MAX)),
    Timestamp => Integer(Timestamp::as_microsecond),
    // PostgreSQL refuses NUL in text, even in a comparison.
    &str => Text(|text| text.replace('\0', "\u{fffd}")),
    &[u8] => Bytes(<[u8]>::to_vec),
}

pub(crate) fn json(value: &impl Serialize) -> Result<Value> {
    Ok(Value::Text(Some(serde_json::to_string(value).map_err(Error::damaged)?)))
}

pub(crate) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn get<'r, T>(&'r self, column: &str) -> Result<T>
    where
        T: Decode<'r, Sqlite> + Type<Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub fn number(&self, column: &str) -> Result<u64> {
        u64::try_from(self.get::<i64>(column)?).map_err(Error::damaged)
    }

    pub fn time(&self, column: &str) -> Result<Timestamp> {
        Timestamp::from_microsecond(self.get(column)?).map_err(Error::damaged)
    }

    pub fn parsed<T: FromStr<Err: ToString>>(&self, column: &str) -> Result<T> {
        self.get::<&str>(column)?.parse().map_err(Error::damaged)
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(self.get(column)?).map_err(Error::damaged)
    }
}
