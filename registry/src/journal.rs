//! An unfinished rollout is stored as a journal: the whole of it once, then a JSON Patch for each version.
//!
//! So a step costs what it changes, however many topics and events the rollout has. Each process keeps the version that
//! it has last replayed, and reads only the entries since, once for all the agents and watchers that wait for them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use json_patch::Patch;
use kafconf_planner::Execution;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::sync::Mutex as AsyncMutex;

use crate::sql::{Connection, Row, json, sql};
use crate::{Error, Reader, Result, Transaction};

/// A journal begins anew once its patches outweigh both its first entry and this.
const PATCH_BYTES_ALLOWED: usize = 64 << 10;
/// The worker reads an unfinished rollout more often than this, even a paused one.
const FORGET_AFTER: Duration = Duration::from_secs(15);

/// What this process has replayed, by the rollout's id, and when that was last asked for.
#[derive(Default)]
pub(crate) struct Replays(Mutex<HashMap<String, (Instant, Slot)>>);

type Slot = Arc<AsyncMutex<Option<Replay>>>;

/// A journal, replayed up to one entry.
struct Replay {
    version: u64,
    /// A version number can come twice, after a restore or a transaction that did not commit. Its stamp cannot.
    stamp: String,
    json: Json,
    execution: Arc<Execution>,
    first_bytes: usize,
    patch_bytes: usize,
}

struct Entry {
    version: u64,
    stamp: String,
    /// Left out for the entry that the reader has.
    text: Option<String>,
}

impl Reader {
    /// The latest version in a rollout's journal. `None` if it has no journal.
    pub(crate) async fn replay(&mut self, id: &str) -> Result<Option<Arc<Execution>>> {
        let slot = self.replays.slot(id);
        let mut replay = slot.lock().await;
        catch_up(&mut self.connection, id, &mut replay).await?;
        Ok(replay.as_ref().map(|replay| replay.execution.clone()))
    }
}

impl Transaction {
    /// Adds this version to its rollout's journal, or begins one with it.
    pub(crate) async fn append_to_journal(&mut self, execution: &Execution) -> Result<()> {
        let id = execution.rollout.id.as_str();
        let slot = self.replays.slot(id);
        let mut replay = slot.lock().await;
        catch_up(&mut self.connection, id, &mut replay).await?;
        let entry = match replay.as_ref().filter(|replay| !replay.is_long()) {
            Some(last) => {
                json(&json_patch::diff(&last.json, &serde_json::to_value(execution).map_err(Error::damaged)?))?
            }
            None => {
                self.delete_journal(id).await?;
                json(execution)?
            }
        };
        drop(replay);
        let insert = sql("INSERT INTO rollout_journal (rollout, version, stamp, entry) VALUES ($1, $2, $3, $4)");
        let stamp = uuid::Uuid::new_v4().simple().to_string();
        let insert = insert.bind(id).bind(execution.rollout.version).bind(stamp.as_str()).bind(entry);
        insert.run(&mut self.connection).await.map(drop)
    }

    pub(crate) async fn delete_journal(&mut self, id: &str) -> Result<()> {
        sql("DELETE FROM rollout_journal WHERE rollout = $1").bind(id).run(&mut self.connection).await.map(drop)
    }
}

/// Brings `replay` to what this connection sees.
async fn catch_up(connection: &mut Connection, id: &str, replay: &mut Option<Replay>) -> Result<()> {
    // The entries from the known one on; or all of them, if the journal no longer holds that.
    let select = sql("SELECT version, stamp, CASE WHEN stamp = $3 THEN NULL ELSE entry END AS entry
        FROM rollout_journal WHERE rollout = $1 AND version >= COALESCE(
            (SELECT version FROM rollout_journal WHERE rollout = $1 AND version = $2 AND stamp = $3), 0)
        ORDER BY version");
    let (version, stamp) = replay.as_ref().map_or((0, ""), |known| (known.version, known.stamp.as_str()));
    let read =
        |row: &Row| Ok(Entry { version: row.number("version")?, stamp: row.get("stamp")?, text: row.get("entry")? });
    let entries = select.bind(id).bind(version).bind(stamp).all(connection, read).await?;
    // After an error nothing is kept, as only some of the patches may have been applied.
    *replay = replayed(replay.take(), &entries)?;
    Ok(())
}

fn replayed(known: Option<Replay>, entries: &[Entry]) -> Result<Option<Replay>> {
    let (Some((first, patches)), Some(last)) = (entries.split_first(), entries.last()) else { return Ok(None) };
    let (mut json, first_bytes, mut patch_bytes) = match (&first.text, known) {
        (Some(whole), _) => (serde_json::from_str(whole).map_err(Error::damaged)?, whole.len(), 0),
        (None, Some(known)) if !patches.is_empty() => (known.json, known.first_bytes, known.patch_bytes),
        (None, known) => return Ok(known),
    };
    for entry in patches {
        let text = entry.text.as_deref().unwrap_or_default();
        let patch: Patch = serde_json::from_str(text).map_err(Error::damaged)?;
        json_patch::patch(&mut json, &patch).map_err(Error::damaged)?;
        patch_bytes += text.len();
    }
    let execution = Arc::new(Execution::deserialize(&json).map_err(Error::damaged)?);
    Ok(Some(Replay { version: last.version, stamp: last.stamp.clone(), json, execution, first_bytes, patch_bytes }))
}

impl Replay {
    fn is_long(&self) -> bool {
        self.patch_bytes > self.first_bytes.max(PATCH_BYTES_ALLOWED)
    }
}

impl Replays {
    fn slot(&self, id: &str) -> Slot {
        let mut slots = self.0.lock();
        let (asked_at, slot) = slots.entry(id.to_owned()).or_insert_with(|| (Instant::now(), Slot::default()));
        *asked_at = Instant::now();
        slot.clone()
    }
}

/// Ends with the last reader.
pub(crate) async fn forget_unused(replays: Weak<Replays>) {
    loop {
        tokio::time::sleep(FORGET_AFTER).await;
        let Some(replays) = replays.upgrade() else { return };
        replays.0.lock().retain(|_, (asked_at, _)| asked_at.elapsed() < FORGET_AFTER);
    }
}
