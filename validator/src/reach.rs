//! Whether a change is made live or by a restart. Plans, `config diff` and `explain` all ask here.

use crate::catalog::{self, Update};
use crate::{HIDDEN, Release};

/// Pool sizes that Kafka changes live only to between half and double of what they are.
pub const THREAD_COUNTS: [&str; 10] = [
    "background.threads",
    "log.cleaner.threads",
    "num.io.threads",
    "num.network.threads",
    "num.recovery.threads.per.data.dir",
    "num.replica.fetchers",
    "remote.log.manager.copier.thread.pool.size",
    "remote.log.manager.expiration.thread.pool.size",
    "remote.log.manager.follower.thread.pool.size",
    "remote.log.reader.threads",
];

/// The widest way in which a key can be set on a running cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Cluster,
    PerBroker,
    Restart,
}

vocabulary! {
    /// How a change takes effect.
    pub enum Effect in "kebab-case" or Unrecognized {
        /// On running nodes.
        Live,
        /// When each node restarts.
        Restart,
        /// Not at all: the release lacks the key.
        None,
    }
}
parsed_as!(Effect, "an effect");

impl Effect {
    /// How `key` gets `value`, or with none, loses its value.
    pub fn of(release: Release, key: &str, value: Option<&str>) -> Self {
        if catalog::key(release, key).is_none() && catalog::is_known(key) && catalog::unlisted(key).is_none() {
            return Self::None;
        }
        // An override that cannot be read back could be neither verified nor put back, so the value goes in the file.
        if is_opaque(release, key, value) || reach(release, key) == Reach::Restart { Self::Restart } else { Self::Live }
    }
}

/// This is narrower than Kafka's update mode, which also counts overrides that Kafka stores and does not act on.
pub fn reach(release: Release, key: &str) -> Reach {
    let Some(definition) = catalog::key(release, key) else { return Reach::Restart };
    let prefixed = definition.name != key;
    let is_store = ["ssl.keystore.", "ssl.truststore."].iter().any(|start| definition.name.starts_with(start));
    match definition.update {
        // The references in a file are resolved once, at start-up.
        _ if key == "config.providers" => Reach::Restart,
        // A listener's own thread count starts from a value that cannot be read, so it cannot be stepped.
        Update::ClusterWide if !(prefixed && is_thread_count(definition.name)) => Reach::Cluster,
        // Of a running listener, Kafka swaps only the stores.
        Update::PerBroker if prefixed && is_store => Reach::PerBroker,
        _ => Reach::Restart,
    }
}

pub fn is_thread_count(key: &str) -> bool {
    THREAD_COUNTS.contains(&key)
}

/// Whether Kafka would not read this value back as it was written: a secret, a plugin's key or a provider reference.
pub fn is_opaque(release: Release, key: &str, value: Option<&str>) -> bool {
    value.is_some_and(|value| value == HIDDEN || value.contains("${"))
        || catalog::key(release, key).is_none()
        || catalog::is_secret(key)
}
