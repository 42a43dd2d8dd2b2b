//! What each Kafka release says about its broker keys, and what we know about them besides.

mod accepts;
pub(crate) mod classes;
mod facts;
mod hash;
mod table;
pub mod verdict;

pub(crate) use accepts::{Accepts, Bounds};
pub use facts::{acts_on_controller, has_effect, is_identity, is_secret};
pub(crate) use facts::{controller_consults, only_controller_reads, successor};

use std::sync::LazyLock;

use self::table::Table;
use crate::Release;

include!(concat!(env!("OUT_DIR"), "/catalog.rs"));

/// A broker key as one release defines it.
#[derive(Debug, PartialEq)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub update: Update,
    /// Whether a node's file must set it.
    pub required: bool,
    /// Whether Kafka leaves it out of its manual and of DescribeConfigs.
    pub internal: bool,
    pub deprecated: bool,
    pub(crate) accepts: &'static Accepts,
    topic: Option<&'static str>,
    /// What the topic setting of the same meaning takes, where that differs. A node hands the value on as it starts.
    pub(crate) topic_accepts: &'static Accepts,
    /// A bit for each of `RELEASES` that defines it so.
    releases: u64,
}

vocabulary! {
    /// The type of a key's value.
    pub enum Kind in "kebab-case" {
        Boolean,
        /// A 16-bit whole number.
        Short,
        /// A 32-bit whole number.
        Int,
        /// A 64-bit whole number.
        Long,
        Double,
        String,
        /// Items with commas between them.
        List,
        /// The name of a Java class.
        Class,
        Password,
    }
}
parsed_as!(Kind, "a type");

vocabulary! {
    /// How a key can be changed.
    pub enum Update in "kebab-case" {
        /// Only by a restart.
        ReadOnly,
        /// Live, on one broker at a time.
        PerBroker,
        /// Live, on one broker or as the default of all.
        ClusterWide,
    }
}
parsed_as!(Update, "an update mode");

impl Key {
    /// A key that a part of Kafka reads for itself, so that no catalog has it.
    pub(crate) const fn unlisted(name: &'static str, kind: Kind, default: Option<&'static str>) -> Self {
        let (required, internal, deprecated, update) = (false, false, false, Update::ReadOnly);
        Self {
            name,
            kind,
            default,
            update,
            required,
            internal,
            deprecated,
            accepts: &Accepts::Anything,
            topic: None,
            topic_accepts: &Accepts::Anything,
            releases: 0,
        }
    }
}

static UNLISTED: [Key; 4] = [
    Key::unlisted("allow.everyone.if.no.acl.found", Kind::Boolean, Some("false")),
    Key::unlisted("config.providers", Kind::List, None),
    Key::unlisted("custom.advertised.listeners", Kind::List, None),
    Key::unlisted("super.users", Kind::String, None),
];

/// The releases that have a catalog, oldest first.
pub fn releases() -> impl DoubleEndedIterator<Item = Release> + Clone {
    RELEASES.iter().copied()
}

/// The release whose catalog stands for this one: the nearest, in the same major version if there is one.
pub fn nearest(release: Release) -> Release {
    RELEASES[position(release)]
}

/// A release's keys, by name.
pub fn keys(release: Release) -> impl Iterator<Item = &'static Key> + Clone {
    let bit = 1 << position(release);
    KEYS.iter().filter(move |key| key.releases & bit != 0)
}

/// A release's definition of a key. `listener.name.NAME.ssl.keystore.type` gives that of `ssl.keystore.type`.
pub fn key(release: Release, name: &str) -> Option<&'static Key> {
    let bit = 1 << position(release);
    let defined = |name| definitions(name).iter().find(|key| key.releases & bit != 0);
    defined(name).or_else(|| unprefixed(name).skip(1).find_map(defined))
}

/// The topic setting that hides this broker key, in whatever unit the broker key is.
pub fn topic_key(name: &str) -> Option<&'static str> {
    definitions(crate::value::main_key(name)).iter().find_map(|key| key.topic)
}

/// The broker key that gives a topic setting its default.
pub(crate) fn broker_key(topic_key: &str) -> Option<&'static str> {
    KEYS.iter().find(|key| key.topic == Some(topic_key)).map(|key| key.name)
}

/// A key that the authorizers, the config providers or MSK read, on every release.
pub(crate) fn unlisted(name: &str) -> Option<&'static Key> {
    UNLISTED.iter().find(|key| key.name == name)
}

/// A release's definition of a key, or else that of the newest release that has it.
pub(crate) fn key_or_latest(release: Release, name: &str) -> Option<&'static Key> {
    let latest = || is_known(name).then(|| releases().rev().find_map(|release| key(release, name)))?;
    key(release, name).or_else(|| unlisted(name)).or_else(latest)
}

/// The releases that have a key, oldest first.
pub(crate) fn releases_with(name: &str) -> Vec<Release> {
    releases().filter(|release| key(*release, name).is_some() || unlisted(name).is_some()).collect()
}

/// The name of every key of any release.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    KEYS.chunk_by(|a, b| a.name == b.name).map(|same| same[0].name).chain(UNLISTED.iter().map(|key| key.name))
}

/// Who reads a key that is no broker's: `topic`, `producer` or `consumer`.
pub(crate) fn foreign_owners(name: &str) -> impl Iterator<Item = &'static str> {
    static OWNERS: LazyLock<Table> = LazyLock::new(|| Table::read(include_str!("../../catalog/foreign.tsv")));
    OWNERS.get(name)
}

/// What a key means, in one line.
pub(crate) fn summary(name: &str) -> Option<&'static str> {
    static SUMMARIES: LazyLock<Table> = LazyLock::new(|| Table::read(include_str!("../../catalog/summaries.tsv")));
    SUMMARIES.get(name).next()
}

/// Whether any release has this key.
pub(crate) fn is_known(name: &str) -> bool {
    !definitions(name).is_empty() || unprefixed(name).skip(1).any(|name| !definitions(name).is_empty())
}

/// Every definition that a name has had.
fn definitions(name: &str) -> &'static [Key] {
    let mut candidates = hash::slots(name).map(|slot| &KEYS[INDEX[slot].0.into()..INDEX[slot].1.into()]);
    candidates.find(|keys| keys.first().is_none_or(|key| key.name == name)).unwrap_or_default()
}

/// The `NAME` and the `KEY` of `listener.name.NAME.KEY`.
pub fn split_listener(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("listener.name.")?.split_once('.')
}

/// A name, then what is left of it without a listener's prefix, then without a SASL mechanism's too.
pub(crate) fn unprefixed(name: &str) -> impl Iterator<Item = &str> {
    let after_listener = split_listener(name).map(|(_, rest)| rest);
    let after_mechanism = after_listener
        .and_then(|rest| Some(rest.split_once('.')?.1))
        .filter(|rest| rest.starts_with("sasl.") || *rest == "connections.max.reauth.ms");
    [Some(name), after_listener, after_mechanism].into_iter().flatten()
}

/// The place in `RELEASES` of the release, or of the one that stands for it.
fn position(wanted: Release) -> usize {
    let number = |release: Release| u32::from(release.major) * 100_000 + u32::from(release.minor);
    let nearest = || (0..RELEASES.len()).min_by_key(|place| number(RELEASES[*place]).abs_diff(number(wanted)));
    RELEASES.iter().rposition(|release| *release == wanted).or_else(nearest).unwrap_or_default()
}
