//! Inserting many rows in few statements.

use std::fmt::Write;

use sqlx::{AssertSqlSafe, PgConnection, Postgres};

use crate::sql::{Connection, Statement, Value, in_time, parameters, sql};
use crate::{Error, Result};

/// Rows in one `INSERT` on SQLite. It bounds how many distinct statements a connection has to keep prepared.
const ROWS_PER_INSERT: usize = 32;

/// `target` is `table (column, ...)`.
pub(crate) async fn insert_rows(connection: &mut Connection, target: &str, rows: Vec<Vec<Value>>) -> Result<()> {
    match connection {
        _ if rows.is_empty() => Ok(()),
        Connection::Postgres(held) => insert_as_arrays(held, target, rows).await,
        Connection::PostgresTransaction(held) => insert_as_arrays(held, target, rows).await,
        Connection::Sqlite(_) | Connection::SqliteTransaction(_) => insert_as_lists(connection, target, rows).await,
    }
}

/// An array for each column makes it one statement for any number of rows, which PostgreSQL need not plan again.
async fn insert_as_arrays(connection: &mut PgConnection, target: &str, rows: Vec<Vec<Value>>) -> Result<()> {
    let mut columns: Vec<Column> = rows.first().into_iter().flatten().map(Column::for_values_like).collect();
    for row in rows {
        columns.iter_mut().zip(row).try_for_each(|(column, value)| column.push(value))?;
    }
    let text = format!("INSERT INTO {target} SELECT * FROM unnest({})", parameters(columns.len()));
    let mut query = sqlx::query::<Postgres>(AssertSqlSafe(text));
    for column in columns {
        query = match column {
            Column::Integers(values) => query.bind(values),
            Column::Texts(values) => query.bind(values),
            Column::Bytes(values) => query.bind(values),
        };
    }
    in_time(query.execute(connection)).await.map(drop)
}

enum Column {
    Integers(Vec<Option<i64>>),
    Texts(Vec<Option<String>>),
    Bytes(Vec<Option<Vec<u8>>>),
}

impl Column {
    fn for_values_like(value: &Value) -> Self {
        match value {
            Value::Integer(_) => Self::Integers(Vec::new()),
            Value::Text(_) => Self::Texts(Vec::new()),
            Value::Bytes(_) => Self::Bytes(Vec::new()),
        }
    }

    fn push(&mut self, value: Value) -> Result<()> {
        match (self, value) {
            (Self::Integers(values), Value::Integer(value)) => values.push(value),
            (Self::Texts(values), Value::Text(value)) => values.push(value),
            (Self::Bytes(values), Value::Bytes(value)) => values.push(value),
            _ => return Err(Error::Other("the values of one column differ in type".to_owned())),
        }
        Ok(())
    }
}

async fn insert_as_lists(connection: &mut Connection, target: &str, rows: Vec<Vec<Value>>) -> Result<()> {
    let mut rows = rows.into_iter().peekable();
    while rows.peek().is_some() {
        let mut text = format!("INSERT INTO {target} VALUES ");
        let mut values = Vec::new();
        for row in rows.by_ref().take(ROWS_PER_INSERT) {
            text.push_str(if values.is_empty() { "(" } else { ",(" });
            for (column, value) in row.into_iter().enumerate() {
                values.push(value);
                let _ = write!(text, "{}${}", if column == 0 { "" } else { "," }, values.len());
            }
            text.push(')');
        }
        values.into_iter().fold(sql(AssertSqlSafe(text)), Statement::bind).run(connection).await?;
    }
    Ok(())
}
