//! Tokens and latest revisions, which nearly every request reads.
//!
//! It is on for SQLite alone. There one process makes every write and updates the cache before it acknowledges one, so
//! a cached answer is never older than an acknowledged write. Replicas on PostgreSQL ask the database each time,
//! through `lookups`.

use std::collections::HashMap;
use std::sync::Arc;

use kafconf_openapi::Token;
use parking_lot::Mutex;

use crate::Revision;
use crate::effect::Effect;

const MAX_REVISION_BYTES: usize = 8 << 20;
/// Roughly what a cached revision takes beside its text.
const REVISION_OVERHEAD: usize = 512;

pub(crate) struct Cache {
    enabled: bool,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    generation: Generation,
    tokens: HashMap<String, Arc<Token>>,
    latest: HashMap<String, Arc<Revision>>,
    latest_bytes: usize,
}

/// Counts commits. A miss hands it out, and what was then read is kept only if nothing has committed since.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Generation(u64);

impl Cache {
    pub fn new(enabled: bool) -> Self {
        Self { enabled, entries: Mutex::default() }
    }

    pub fn token(&self, hash: &str) -> Result<Arc<Token>, Generation> {
        let entries = self.entries.lock();
        entries.tokens.get(hash).cloned().ok_or(entries.generation)
    }

    pub fn keep_token(&self, missed: Generation, hash: &str, token: &Arc<Token>) {
        let mut entries = self.entries.lock();
        if self.enabled && entries.generation == missed {
            entries.tokens.insert(hash.to_owned(), token.clone());
        }
    }

    pub fn latest(&self, name: &str) -> Result<Arc<Revision>, Generation> {
        let entries = self.entries.lock();
        entries.latest.get(name).cloned().ok_or(entries.generation)
    }

    pub fn keep_latest(&self, missed: Generation, revision: &Arc<Revision>) {
        let mut entries = self.entries.lock();
        if self.enabled && entries.generation == missed {
            entries.set_latest(revision);
        }
    }

    pub fn apply(&self, effect: &Effect) {
        let mut entries = self.entries.lock();
        let generation = Generation(entries.generation.0 + 1);
        match effect {
            Effect::Latest(revision) if self.enabled => entries.set_latest(revision),
            Effect::ConfigurationDeleted(name) => entries.remove_latest(name),
            Effect::Tokens => entries.tokens.clear(),
            Effect::Everything => *entries = Entries::default(),
            Effect::Latest(_) | Effect::Cluster(_) => return,
        }
        entries.generation = generation;
    }
}

impl Entries {
    fn set_latest(&mut self, revision: &Arc<Revision>) {
        self.remove_latest(&revision.info.name);
        if self.latest_bytes > MAX_REVISION_BYTES {
            self.latest.clear();
            self.latest_bytes = 0;
        }
        self.latest_bytes += revision.text.len() + REVISION_OVERHEAD;
        self.latest.insert(revision.info.name.clone(), revision.clone());
    }

    fn remove_latest(&mut self, name: &str) {
        if let Some(revision) = self.latest.remove(name) {
            self.latest_bytes -= revision.text.len() + REVISION_OVERHEAD;
        }
    }
}
