//! Which revisions have changed each key.
//!
//! Storing a revision does not pay for this. The index is brought up to date when it is asked, and now and then.

use std::collections::BTreeMap;
use std::sync::Arc;

use kafconf_openapi::{KeyRevision, Page, PageQuery};
use kafconf_validator::{Difference, Settings, diff, settings};

use crate::configurations::{info, select_info};
use crate::insert::insert_rows;
use crate::paging::{fetch_limit, number_cursor, page};
use crate::sql::{Value, json, sql};
use crate::{Error, Reader, Registry, Result, Revision, index_key};

/// How much is indexed in one transaction, for which every other writer waits.
const MOST_REVISIONS: i64 = 2000;
const MOST_BYTES: u64 = 8 << 20;

/// How far the index of a configuration has come.
#[derive(PartialEq)]
struct Mark {
    uid: String,
    indexed: u64,
    latest: u64,
}

impl Registry {
    /// The revisions that changed `key`, in any unit and behind any selector. Newest first.
    pub async fn key_history(&self, name: &str, key: &str, query: &PageQuery) -> Result<Page<KeyRevision>> {
        let before = number_cursor(query)?.unwrap_or(u64::MAX);
        self.index_revisions(name).await?;
        let select = select_info!(
            ", c.changes FROM revision_changes c ",
            "JOIN revisions r ON r.configuration = c.configuration AND r.revision = c.revision ",
            "WHERE c.configuration = $1 AND c.key = $2 AND c.revision < $3 ORDER BY c.revision DESC LIMIT $4"
        );
        let found = sql(select)
            .bind(name)
            .bind(index_key(key).as_str())
            .bind(before)
            .bind(fetch_limit(query))
            .all(&mut self.read().await?.connection, |row| {
                Ok(KeyRevision { info: info(row)?, changes: row.json("changes")? })
            })
            .await?;
        Ok(page(query, found, |found| found.info.revision.to_string()))
    }

    /// Catches up on every configuration, so that nobody who asks has to wait for that.
    pub async fn index_all_revisions(&self) -> Result<()> {
        let behind = sql("SELECT name FROM configurations WHERE COALESCE(indexed_revision, 0) < latest");
        let names: Vec<String> = behind.all(&mut self.read().await?.connection, |row| row.get("name")).await?;
        for name in names {
            self.index_revisions(&name).await?;
        }
        Ok(())
    }

    /// Up to the revision that is the latest now, so that steady writers cannot keep it going.
    async fn index_revisions(&self, name: &str) -> Result<()> {
        let goal = self.read().await?.mark(name).await?.map_or(0, |mark| mark.latest);
        loop {
            let mut snapshot = self.snapshot().await?;
            let Some(mark) = snapshot.mark(name).await?.filter(|mark| mark.indexed < goal.min(mark.latest)) else {
                return Ok(());
            };
            let earlier = snapshot.revision(name, Some(mark.indexed)).await?;
            let batch = snapshot.next_batch(name, mark.indexed).await?;
            drop(snapshot);
            let reached = batch.last().ok_or_else(|| Error::damaged("a revision is missing"))?.info.revision;
            let rows = tokio::task::spawn_blocking(move || rows(earlier, &batch)).await.map_err(Error::damaged)??;

            let mut transaction = self.write().await?;
            // Another caller may have got there first, or the configuration may have been made anew.
            if transaction.mark(name).await?.is_some_and(|now| (&now.uid, now.indexed) == (&mark.uid, mark.indexed)) {
                let target = "revision_changes (configuration, key, revision, changes)";
                insert_rows(&mut transaction.connection, target, rows).await?;
                let advance = sql("UPDATE configurations SET indexed_revision = $1 WHERE name = $2");
                advance.bind(reached).bind(name).run(&mut transaction.connection).await?;
                transaction.commit().await?;
            }
        }
    }
}

impl Reader {
    async fn mark(&mut self, name: &str) -> Result<Option<Mark>> {
        sql("SELECT uid, latest, COALESCE(indexed_revision, 0) AS reached FROM configurations WHERE name = $1")
            .bind(name)
            .first(&mut self.connection, |row| {
                Ok(Mark { uid: row.get("uid")?, indexed: row.number("reached")?, latest: row.number("latest")? })
            })
            .await
    }

    async fn next_batch(&mut self, name: &str, after: u64) -> Result<Vec<Revision>> {
        let sizes = sql("SELECT CAST(LENGTH(body) AS BIGINT) AS bytes FROM revisions
                         WHERE configuration = $1 AND revision > $2 ORDER BY revision LIMIT $3");
        let sizes =
            sizes.bind(name).bind(after).bind(MOST_REVISIONS).all(&mut self.connection, |row| row.number("bytes"));
        let (mut count, mut total) = (0_i64, 0);
        for bytes in sizes.await? {
            if total < MOST_BYTES {
                (count, total) = (count + 1, total + bytes);
            }
        }
        let select = select_info!(
            ", r.body FROM revisions r WHERE configuration = $1 AND revision > $2 ORDER BY revision LIMIT $3"
        );
        sql(select)
            .bind(name)
            .bind(after)
            .bind(count)
            .all(&mut self.connection, |row| Ok(Revision { info: info(row)?, text: row.get("body")? }))
            .await
    }
}

fn rows(earlier: Option<Arc<Revision>>, batch: &[Revision]) -> Result<Vec<Vec<Value>>> {
    let mut before: Settings = earlier.map(|earlier| settings(&earlier.text)).unwrap_or_default();
    let mut rows = Vec::new();
    for Revision { info, text } in batch {
        let after = settings(text);
        let mut by_key: BTreeMap<String, Vec<Difference>> = BTreeMap::new();
        for difference in diff(&before, &after, info.kafka_version.release()) {
            by_key.entry(index_key(&difference.key)).or_default().push(difference);
        }
        for (key, changes) in by_key {
            rows.push(vec![info.name.as_str().into(), key.as_str().into(), info.revision.into(), json(&changes)?]);
        }
        before = after;
    }
    Ok(rows)
}
