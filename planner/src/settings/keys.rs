//! What rollouts need to know about particular keys, beyond the catalog.

use kafconf_validator::catalog::{self, Update};
use kafconf_validator::{Release, value};

/// Stands for a value that Kafka or an agent does not reveal.
pub use kafconf_validator::HIDDEN;

pub const MIN_ISR: &str = "min.insync.replicas";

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

/// Keys that brokers before [`KEEPS_SYNONYMS`] forget at a live log change, if a file gives them in a coarser unit.
pub const TIMES_WITH_SYNONYMS: [&str; 3] = ["log.retention.ms", "log.roll.jitter.ms", "log.roll.ms"];

/// The first minor release that has the fix in every patch. Kafka does not tell its patch number.
pub const KEEPS_SYNONYMS: Release = Release::new(3, 9);

/// The widest way in which a key can be set on a running cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Cluster,
    PerBroker,
    Restart,
}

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

/// Whether two thread counts are within half and double of each other. What is no number is near anything.
pub fn are_near(a: Option<&str>, b: Option<&str>) -> bool {
    match (number(a), number(b)) {
        (Some(a), Some(b)) => a <= b.saturating_mul(2) && b <= a.saturating_mul(2),
        _ => true,
    }
}

/// Whether Kafka would not read this value back as it was written: a secret, a plugin's key or a provider reference.
pub fn is_opaque(release: Release, key: &str, value: Option<&str>) -> bool {
    value.is_some_and(|value| value == HIDDEN || value.contains("${"))
        || catalog::key(release, key).is_none()
        || catalog::is_secret(key)
}

/// A main key's built-in value.
pub fn default(release: Release, key: &str) -> Option<String> {
    let of = |name: &str| {
        let definition = catalog::key(release, name).filter(|definition| definition.name == name)?;
        Some(value::canonical(release, name, definition.default?))
    };
    of(key).or_else(|| value::synonyms(key).iter().find_map(|name| of(name)))
}

pub fn number(value: Option<&str>) -> Option<i64> {
    value?.parse().ok()
}
