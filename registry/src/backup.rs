//! Backups, in a form that either database reads.
//!
//! A backup is JSON, one value a line: a header, the rows table by table, and the SHA-256 of all that. Agents' reports
//! and the notifications that wait to be sent are left out, since they describe a moment that is over.

use std::collections::HashSet;
use std::io::{self, BufRead, Read, Write};

use aws_lc_rs::digest::{Context, SHA256};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use kafconf_openapi::{LOCAL_CLUSTER, Restored};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use sqlx::AssertSqlSafe;

use self::Kind::{Bytes, Integer, Text};
use crate::effect::Effect;
use crate::insert::insert_rows;
use crate::sql::{Connection, Row, Statement, Value, parameters, sql};
use crate::{Error, Registry, Result, Transaction, now, schema, sha256};

/// Rows read or written at a time. A row can be over a megabyte.
const BATCH: usize = 32;
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    KafconfBackup { schema: i64, created_at: Timestamp },
    Row { table: String, values: Map<String, Json> },
    End { sha256: String },
}

#[derive(Clone, Copy)]
enum Kind {
    Integer,
    Text,
    Bytes,
}

struct Table {
    name: &'static str,
    /// The order of its rows. A key that is not among the `columns` is numbered afresh by a restore.
    key: &'static [(&'static str, Kind)],
    columns: &'static [(&'static str, Kind)],
}

/// Each after those that it refers to.
#[rustfmt::skip]
const TABLES: [Table; 14] = [
    Table { name: "configurations", key: &[("name", Text)], columns: &[
        ("name", Text), ("uid", Text), ("created_at", Integer), ("description", Text), ("msk_kafka_versions", Text),
        ("latest", Integer),
    ] },
    Table { name: "revisions", key: &[("configuration", Text), ("revision", Integer)], columns: &[
        ("configuration", Text), ("revision", Integer), ("platform", Text), ("kafka_version", Text), ("author", Text),
        ("created_at", Integer), ("description", Text), ("hash", Text), ("body", Bytes),
    ] },
    Table { name: "clusters", key: &[("name", Text)], columns: &[
        ("name", Text), ("info", Text), ("sealed_credentials", Bytes), ("kafka_cluster_id", Text), ("ledger", Text),
        ("applied_configuration", Text), ("applied_revision", Integer),
    ] },
    Table { name: "monitors", key: &[("cluster", Text), ("name", Text)], columns: &[
        ("cluster", Text), ("name", Text), ("info", Text), ("sealed_endpoint", Bytes),
    ] },
    Table { name: "rollouts", key: &[("position", Integer)], columns: &[
        ("id", Text), ("cluster", Text), ("configuration", Text), ("revision", Integer), ("unfinished", Integer),
        ("version", Integer), ("rollout", Text), ("work", Text), ("logged", Integer),
    ] },
    Table { name: "rollout_journal", key: &[("rollout", Text), ("version", Integer)], columns: &[
        ("rollout", Text), ("version", Integer), ("stamp", Text), ("entry", Text),
    ] },
    Table { name: "key_log", key: &[("position", Integer)], columns: &[
        ("cluster", Text), ("key", Text), ("entry", Text),
    ] },
    Table { name: "known_drift", key: &[("cluster", Text)], columns: &[("cluster", Text), ("drift", Text)] },
    Table { name: "idempotency_keys", key: &[("cluster", Text), ("key", Text)], columns: &[
        ("cluster", Text), ("key", Text), ("rollout", Text),
    ] },
    Table { name: "breaks", key: &[("cluster", Text)], columns: &[("cluster", Text), ("breaks", Text)] },
    Table { name: "proposals", key: &[("position", Integer)], columns: &[
        ("id", Text), ("cluster", Text), ("open_until", Integer), ("proposal", Text), ("plan", Text),
    ] },
    Table { name: "webhooks", key: &[("name", Text)], columns: &[("name", Text), ("info", Text), ("sealed_receiver", Bytes)] },
    Table { name: "tokens", key: &[("hash", Text)], columns: &[
        ("hash", Text), ("name", Text), ("details", Text), ("agent_cluster", Text), ("agent_node", Integer),
        ("access_key_id", Text), ("sealed_secret", Bytes), ("revoked_at", Integer),
    ] },
    Table { name: "audit", key: &[("id", Integer)], columns: &[
        ("at", Integer), ("actor", Text), ("action", Text), ("subject", Text), ("cluster", Text), ("outcome", Text),
        ("detail", Text), ("request_id", Text),
    ] },
];

impl Registry {
    /// Writes the registry as it is at one moment, while others go on using it.
    pub async fn backup(&self, out: &mut (dyn Write + Send)) -> Result<()> {
        let mut snapshot = self.snapshot().await?;
        let mut digest = Context::new(&SHA256);
        write_line(out, &mut digest, &Line::KafconfBackup { schema: schema::VERSION, created_at: now() })?;
        for table in &TABLES {
            table
                .scan(&mut snapshot.connection, |row| {
                    let values =
                        table.columns.iter().zip(row).map(|((name, _), value)| ((*name).into(), to_json(value)));
                    write_line(out, &mut digest, &Line::Row { table: table.name.to_owned(), values: values.collect() })
                })
                .await?;
        }
        let sha256 = hex::encode(digest.clone().finish());
        write_line(out, &mut digest, &Line::End { sha256 })?;
        out.flush().map_err(unwritable)
    }
}

impl Transaction {
    /// Replaces the configurations, clusters, rollouts and webhooks with a backup's. Tokens and the audit log only gain what they
    /// lack: so a restore locks nobody out, undoes no revocation, and erases no history.
    pub async fn restore(&mut self, input: &mut (dyn BufRead + Send)) -> Result<Restored> {
        let mut lines = Lines { input, digest: Context::new(&SHA256), number: 0 };
        match lines.next()? {
            Line::KafconfBackup { schema, .. } if schema <= schema::VERSION => {}
            Line::KafconfBackup { .. } => return Err(bad("a newer kafconf made it; restore it with that one")),
            _ => return Err(bad("its first line is missing")),
        }
        self.effects.push(Effect::Everything);
        for statement in
            ["DELETE FROM webhooks", "DELETE FROM clusters", "DELETE FROM revisions", "DELETE FROM configurations"]
        {
            sql(statement).run(&mut self.connection).await?;
        }
        let [.., audit] = &TABLES;
        let mut audited = HashSet::new();
        let remember = |row: Vec<Value>| {
            audited.insert(fingerprint(&row));
            Ok(())
        };
        audit.scan(&mut self.connection, remember).await?;

        let mut restored = Restored::default();
        let mut line = lines.next()?;
        for table in &TABLES {
            let mut rows = Vec::new();
            while let Line::Row { table: name, values } = &line
                && name == table.name
            {
                let row = table.row_from_json(values).ok_or_else(|| lines.damaged())?;
                if table.name == "tokens" {
                    self.restore_token(table, row, values, &mut restored).await?;
                } else if table.name != audit.name || !audited.contains(&fingerprint(&row)) {
                    rows.push(row);
                }
                if rows.len() == BATCH {
                    self.restore_rows(table, std::mem::take(&mut rows), &mut restored).await?;
                }
                line = lines.next()?;
            }
            self.restore_rows(table, rows, &mut restored).await?;
        }
        match line {
            Line::End { .. } => Ok(restored),
            _ => Err(lines.damaged()),
        }
    }

    async fn restore_rows(&mut self, table: &Table, rows: Vec<Vec<Value>>, restored: &mut Restored) -> Result<()> {
        let count = rows.len() as u64;
        match table.name {
            "configurations" => restored.configurations += count,
            "revisions" => restored.revisions += count,
            "clusters" => restored.clusters += count,
            "rollouts" => restored.rollouts += count,
            _ => {}
        }
        insert_rows(&mut self.connection, &table.target(), rows).await.map_err(refused_row)
    }

    /// Leaves it out if the token, or its name, is here already.
    async fn restore_token(
        &mut self,
        tokens: &Table,
        row: Vec<Value>,
        values: &Map<String, Json>,
        restored: &mut Restored,
    ) -> Result<()> {
        let insert =
            format!("INSERT INTO {} VALUES ({}) ON CONFLICT DO NOTHING", tokens.target(), parameters(row.len()));
        let insert = row.into_iter().fold(sql(AssertSqlSafe(insert)), Statement::bind);
        let inserted = insert.run(&mut self.connection).await.map_err(refused_row)?;
        let text = |column| values.get(column).and_then(Json::as_str).unwrap_or_default();
        if values.get("revoked_at").is_none_or(Json::is_null) {
            restored.tokens += inserted;
        }
        // The bundled fleet's agents get new tokens at every start.
        if text("agent_cluster") != LOCAL_CLUSTER && !self.knows_token_hash(text("hash")).await? {
            let name = text("name");
            restored
                .warnings
                .push(format!("this service keeps its own token `{name}`; the backup's is not valid here"));
        }
        Ok(())
    }
}

impl Table {
    fn target(&self) -> String {
        format!("{} ({})", self.name, names(self.columns))
    }

    /// Visits the `columns` of every row, in the order of the key.
    async fn scan(&self, connection: &mut Connection, mut visit: impl FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
        let (key, mut after) = (names(self.key), Vec::new());
        loop {
            let condition =
                if after.is_empty() { String::new() } else { format!("WHERE ({key}) > ({})", parameters(after.len())) };
            let select =
                sql(AssertSqlSafe(format!("SELECT * FROM {} {condition} ORDER BY {key} LIMIT {BATCH}", self.name)));
            let select = after.drain(..).fold(select, Statement::bind);
            let rows = select.all(connection, |row| Ok((values(row, self.key)?, values(row, self.columns)?))).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for (key, row) in rows {
                after = key;
                visit(row)?;
            }
        }
    }

    /// A column that an older backup lacks is null.
    fn row_from_json(&self, values: &Map<String, Json>) -> Option<Vec<Value>> {
        let value = |&(name, kind): &(&str, Kind)| match (kind, values.get(name).unwrap_or(&Json::Null)) {
            (Integer, Json::Null) => Some(Value::Integer(None)),
            (Text, Json::Null) => Some(Value::Text(None)),
            (Bytes, Json::Null) => Some(Value::Bytes(None)),
            (Integer, json) => json.as_i64().map(Value::from),
            (Text, json) => json.as_str().map(Value::from),
            (Bytes, json) => Some(Value::Bytes(Some(BASE64_STANDARD.decode(json.as_str()?).ok()?))),
        };
        self.columns.iter().map(value).collect()
    }
}

/// Reads a backup, and checks its checksum on reaching it.
struct Lines<'a> {
    input: &'a mut (dyn BufRead + Send),
    digest: Context,
    number: u64,
}

impl Lines<'_> {
    fn next(&mut self) -> Result<Line> {
        let mut bytes = Vec::new();
        let read = (&mut *self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
        self.number += 1;
        if read.map_err(|error| bad(&error.to_string()))? == 0 {
            return Err(bad("it is cut short"));
        }
        let line = serde_json::from_slice(&bytes).map_err(|_| self.damaged())?;
        if let Line::End { sha256 } = &line
            && *sha256 != hex::encode(self.digest.clone().finish())
        {
            return Err(bad("it does not match its checksum, so it was changed or damaged"));
        }
        self.digest.update(&bytes);
        Ok(line)
    }

    fn damaged(&self) -> Error {
        bad(&format!("line {} is not as `kafconf backup` writes it", self.number))
    }
}

fn write_line(out: &mut (dyn Write + Send), digest: &mut Context, line: &Line) -> Result<()> {
    let mut bytes = serde_json::to_vec(line).map_err(Error::damaged)?;
    bytes.push(b'\n');
    digest.update(&bytes);
    out.write_all(&bytes).map_err(unwritable)
}

fn values(row: &Row, columns: &[(&str, Kind)]) -> Result<Vec<Value>> {
    let value = |&(name, kind): &(&str, Kind)| match kind {
        Integer => row.get(name).map(Value::Integer),
        Text => row.get(name).map(Value::Text),
        Bytes => row.get(name).map(Value::Bytes),
    };
    columns.iter().map(value).collect()
}

fn to_json(value: Value) -> Json {
    match value {
        Value::Integer(number) => number.into(),
        Value::Text(text) => text.into(),
        Value::Bytes(bytes) => bytes.map(|bytes| BASE64_STANDARD.encode(bytes)).into(),
    }
}

fn fingerprint(row: &[Value]) -> String {
    sha256(format!("{row:?}").as_bytes())
}

fn names(columns: &[(&str, Kind)]) -> String {
    columns.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

fn bad(reason: &str) -> Error {
    Error::BadBackup(reason.to_owned())
}

/// A row that breaks a constraint is the backup's fault.
fn refused_row(error: Error) -> Error {
    match error {
        Error::Other(reason) => Error::BadBackup(reason),
        error => error,
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::Full(error.to_string())
}
