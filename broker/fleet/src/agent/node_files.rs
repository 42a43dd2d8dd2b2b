//! Where a node's files are: the operator's base, the file that Kafka reads, and the agent's own beside that.

use std::path::PathBuf;

/// The two files that the operator names.
#[derive(Clone, Debug)]
pub struct NodeFiles {
    /// Read, and never written.
    pub base: PathBuf,
    /// What Kafka is started with.
    pub config: PathBuf,
}

impl NodeFiles {
    /// The config file's path with `suffix` added.
    pub(super) fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = self.config.clone().into_os_string();
        path.push(suffix);
        path.into()
    }

    pub(super) fn state(&self) -> PathBuf {
        self.beside(".kafconf-state")
    }

    pub(super) fn last_started(&self) -> PathBuf {
        self.beside(".last-started")
    }

    pub(super) fn are_the_same(&self) -> bool {
        self.config.canonicalize().is_ok_and(|config| self.base.canonicalize().is_ok_and(|base| base == config))
    }
}
