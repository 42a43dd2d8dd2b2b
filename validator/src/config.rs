//! A parsed document as the rules see it.

use std::collections::HashMap;

use crate::parser::Entry;
use crate::{Mode, Options, Release, catalog};

pub(crate) struct Config<'a> {
    pub options: &'a Options,
    /// The release whose catalog applies.
    pub release: Release,
    pub mode: Mode,
    entries: &'a [Entry],
    last: HashMap<&'a str, &'a Entry>,
}

impl<'a> Config<'a> {
    pub fn new(options: &'a Options, entries: &'a [Entry]) -> Self {
        let last = entries.iter().map(|entry| (entry.key.as_str(), entry)).collect();
        let mode = options.mode.unwrap_or_else(|| options.kafka_version.mode(options.platform));
        Self { options, release: catalog::nearest(options.kafka_version.release()), mode, entries, last }
    }

    /// The entries that count, in order: of a repeated key, the last.
    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.entries.iter().filter(|entry| self.last[entry.key.as_str()].span == entry.span)
    }
}
