//! What rollouts need to know about particular keys, beyond the catalog.

pub use kafconf_validator::reach::*;
use kafconf_validator::{Release, catalog, value};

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
