//! Edits that go together.

use crate::Edit;

/// Edits that go together, in the order that keeps every node on a wanted or former value.
#[derive(Debug, Default)]
pub struct Round {
    pub files: Vec<Edit>,
    pub sets: Vec<Edit>,
    pub cluster: Vec<Edit>,
    pub deletes: Vec<Edit>,
}

impl Round {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.sets.is_empty() && self.cluster.is_empty() && self.deletes.is_empty()
    }

    pub fn join(&mut self, other: Self) {
        self.files.extend(other.files);
        self.sets.extend(other.sets);
        self.cluster.extend(other.cluster);
        self.deletes.extend(other.deletes);
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.files.iter().chain(&self.sets).chain(&self.cluster).chain(&self.deletes)
    }
}
