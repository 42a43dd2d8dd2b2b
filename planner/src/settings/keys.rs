//! What rollouts need to know about particular keys, beyond the catalog.

pub use kafconf_validator::reach::*;
use kafconf_validator::{Release, Settings, catalog, value};

/// Stands for a value that Kafka or an agent does not reveal.
pub use kafconf_validator::HIDDEN;

pub const MIN_ISR: &str = "min.insync.replicas";

/// Keys that brokers before [`KEEPS_SYNONYMS`] forget at a live log change, if a file gives them in a coarser unit.
pub const TIMES_WITH_SYNONYMS: [&str; 3] = ["log.retention.ms", "log.roll.jitter.ms", "log.roll.ms"];

/// The first minor release that has the fix in every patch. Kafka does not tell its patch number.
pub const KEEPS_SYNONYMS: Release = Release::new(3, 9);

/// Whether two thread counts are within half and double of each other. What is no number is near anything.
pub fn are_near(a: Option<&str>, b: Option<&str>) -> bool {
    match (number(a), number(b)) {
        (Some(a), Some(b)) => a <= b.saturating_mul(2) && b <= a.saturating_mul(2),
        _ => true,
    }
}

/// Whether a node that starts with this thread count in its file, and these overrides of it, drops every override.
pub fn is_trap(file: Option<&str>, own: Option<&str>, cluster: Option<&str>) -> bool {
    !(are_near(file, own) && are_near(file, cluster) && are_near(own, cluster))
}

/// The thread counts that are such a trap, given a node's whole file, its own overrides and the cluster's.
pub fn traps(release: Release, file: &Settings, overrides: [&Settings; 2]) -> Vec<&'static str> {
    let traps = |key: &&str| {
        let in_file = file.get(*key).cloned().or_else(|| default(release, key));
        let [own, cluster] = overrides.map(|layer| layer.get(*key).map(String::as_str));
        is_trap(in_file.as_deref(), own, cluster)
    };
    THREAD_COUNTS.into_iter().filter(traps).collect()
}

/// Whether a node that is only a controller, and has this `file`, reads a key. It passes over those of a listener that
/// it neither has nor reaches its peers through.
pub fn controller_reads(key: &str, file: &Settings) -> bool {
    let listener = catalog::split_listener(key).map(|(name, _)| name);
    let has = |listener: &str| {
        let mut lists =
            ["listeners", "controller.listener.names"].into_iter().filter_map(|key| file.get(key)).peekable();
        let is_unknown = lists.peek().is_none();
        let mut names = lists.flat_map(|list| list.split(',')).filter_map(|entry| entry.split("://").next());
        is_unknown || names.any(|name| name.trim().eq_ignore_ascii_case(listener))
    };
    catalog::acts_on_controller(key) && listener.is_none_or(has)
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
