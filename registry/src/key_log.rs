//! The values that each cluster has run, newest last, and the drift that has been entered among them.

use kafconf_openapi::{Page, PageQuery};
use kafconf_planner::{KeyChange, KnownDrift, Rollout};

use crate::insert::insert_rows;
use crate::paging::{NewestFirst, page};
use crate::sql::{json, sql};
use crate::{Reader, Result, Transaction, index_key};

/// A rollout can be over a megabyte.
const ROLLOUTS_AT_ONCE: i64 = 32;

impl Reader {
    /// Newest first.
    pub async fn key_log(&mut self, cluster: &str, key: Option<&str>, query: &PageQuery) -> Result<Page<KeyChange>> {
        let entries = NewestFirst::new("SELECT position, entry FROM key_log", "position", query)?
            .equal("cluster", Some(cluster))
            .equal("key", key.map(index_key).as_deref())
            .statement()
            .all(&mut self.connection, |row| Ok((row.number("position")?, row.json("entry")?)))
            .await?;
        Ok(page(query, entries, |(position, _)| position.to_string()).map(|(_, entry)| entry))
    }

    /// The oldest few that have ended, and whose changes are not in the log yet.
    pub async fn unlogged_rollouts(&mut self, cluster: &str) -> Result<Vec<Rollout>> {
        sql("SELECT rollout FROM rollouts WHERE cluster = $1 AND logged IS NULL AND unfinished = 0
             ORDER BY position LIMIT $2")
        .bind(cluster)
        .bind(ROLLOUTS_AT_ONCE)
        .all(&mut self.connection, |row| row.json("rollout"))
        .await
    }

    pub async fn known_drift(&mut self, cluster: &str) -> Result<KnownDrift> {
        let select = sql("SELECT drift FROM known_drift WHERE cluster = $1").bind(cluster);
        Ok(select.first(&mut self.connection, |row| row.json("drift")).await?.unwrap_or_default())
    }
}

impl Transaction {
    /// Read the rollout as unlogged in this same transaction.
    pub async fn log_rollout(&mut self, rollout: &Rollout, entries: &[KeyChange]) -> Result<()> {
        sql("UPDATE rollouts SET logged = 1 WHERE id = $1").bind(rollout.id.as_str()).run(&mut self.connection).await?;
        self.extend_key_log(&rollout.cluster, entries).await
    }

    pub async fn log_drift(&mut self, cluster: &str, known: &KnownDrift, entries: &[KeyChange]) -> Result<()> {
        sql("INSERT INTO known_drift (cluster, drift) VALUES ($1, $2) ON CONFLICT (cluster) DO UPDATE SET drift = $2")
            .bind(cluster)
            .bind(json(known)?)
            .run(&mut self.connection)
            .await?;
        self.extend_key_log(cluster, entries).await
    }

    async fn extend_key_log(&mut self, cluster: &str, entries: &[KeyChange]) -> Result<()> {
        let row = |entry: &KeyChange| Ok(vec![cluster.into(), index_key(&entry.key).as_str().into(), json(entry)?]);
        let rows = entries.iter().map(row).collect::<Result<_>>()?;
        insert_rows(&mut self.connection, "key_log (cluster, key, entry)", rows).await
    }
}
