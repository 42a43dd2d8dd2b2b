//! A parsed document as the rules see it.

use std::fmt;

use foldhash::{HashMap, HashSet};

use crate::parser::{Entry, trim};
use crate::source::Source;
use crate::{Mode, Options, Release, Scope, catalog, value};

pub(crate) struct Config<'a> {
    pub options: &'a Options,
    pub bytes: &'a [u8],
    pub source: &'a Source,
    /// Every entry, repeated keys included.
    pub all: &'a [Entry],
    /// The release whose catalog applies.
    pub release: Release,
    pub mode: Mode,
    /// Keys whose value is refused or comes from a config provider. Rules across keys leave them alone.
    pub unknowable: HashSet<&'a str>,
    /// The config providers that the document declares.
    pub providers: HashSet<&'a str>,
    /// Whether the settings are a part of the nodes' own, which may hold identities and secrets, as no revision may.
    pub is_part: bool,
    /// Whether the node runs in a container with a network of its own.
    pub is_isolated: bool,
    last: HashMap<&'a str, &'a Entry>,
    role: Option<Role>,
}

/// A key's value, and where it comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Setting<'a, T> {
    pub key: &'a str,
    pub value: T,
    pub origin: Origin<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Origin<'a> {
    File(&'a Entry),
    Cluster,
    /// Kafka's default, in a complete file.
    Default,
    /// Kafka's default, though a node's own file may say otherwise.
    Assumed,
}

/// What a node does. A ZooKeeper node is a broker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Broker,
    Controller,
    Combined,
}

impl<'a> Config<'a> {
    pub fn new(options: &'a Options, bytes: &'a [u8], source: &'a Source, all: &'a [Entry]) -> Self {
        let last: HashMap<_, _> = all.iter().map(|entry| (entry.key.as_str(), entry)).collect();
        let release = catalog::nearest(options.kafka_version.release());
        let has_roles = last.get("process.roles").is_some_and(|roles| !roles.value().is_empty());
        let mode = match options.scope {
            Scope::Node if has_roles || release.major >= 4 => Mode::Kraft,
            Scope::Node => Mode::Zookeeper,
            Scope::Shared => options.mode.unwrap_or_else(|| options.kafka_version.mode(options.platform)),
        };
        let items = |key| value::items(last.get(key).map_or("", |entry| entry.value()));
        let has = |role| items("process.roles").any(|item| item == role);
        let role = match (has("broker") || mode == Mode::Zookeeper, has("controller")) {
            (true, true) => Some(Role::Combined),
            (true, false) => Some(Role::Broker),
            (false, true) => Some(Role::Controller),
            (false, false) => None,
        };
        let providers = items("config.providers").collect();
        Self {
            options,
            bytes,
            source,
            all,
            release,
            mode,
            unknowable: HashSet::default(),
            providers,
            is_part: false,
            is_isolated: false,
            last,
            role,
        }
    }

    pub fn is_node(&self) -> bool {
        self.options.scope == Scope::Node
    }

    pub fn on_msk(&self) -> bool {
        self.options.platform.is_msk()
    }

    /// Whether the catalog's release is this one or later.
    pub fn since(&self, major: u16, minor: u16) -> bool {
        self.release >= Release::new(major, minor)
    }

    /// The entry that counts for a key: the last.
    pub fn entry(&self, key: &str) -> Option<&'a Entry> {
        self.last.get(key).copied()
    }

    /// An entry's value, unless it is refused, hidden from us, or left to a provider or a template.
    pub fn known(&self, entry: &'a Entry) -> Option<&'a str> {
        let text = entry.value();
        let is_unknown =
            self.unknowable.contains(entry.key.as_str()) || text == crate::HIDDEN || value::is_placeholder(text);
        (!is_unknown).then_some(text)
    }

    /// Whether the document gives a setting, in any unit.
    pub fn sets(&self, key: &str) -> bool {
        self.entry(key).is_some() || value::synonyms(key).iter().any(|key| self.entry(key).is_some())
    }

    /// The entries that count, in order.
    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        let repeats = self.last.len() < self.all.len();
        self.all
            .iter()
            .filter(move |entry| !repeats || self.entry(&entry.key).is_some_and(|last| std::ptr::eq(last, *entry)))
    }

    /// A key's value if it is known: from the document, else from the cluster, else the default of a complete file.
    pub fn text(&self, key: &str) -> Option<Setting<'a, &'a str>> {
        self.assumed(key).filter(Setting::is_known)
    }

    /// The same, but with Kafka's default where shared settings say nothing.
    pub fn assumed(&self, key: &str) -> Option<Setting<'a, &'a str>> {
        let definition = catalog::key(self.release, key).filter(|_| !self.unknowable.contains(key))?;
        if let Some(entry) = self.entry(key) {
            return Some(Setting { key: &entry.key, value: entry.value(), origin: Origin::File(entry) });
        }
        if let Some((key, value)) = self.options.context.get_key_value(key) {
            return Some(Setting { key, value: trim(value), origin: Origin::Cluster });
        }
        let origin = if self.is_node() { Origin::Default } else { Origin::Assumed };
        Some(Setting { key: definition.name, value: definition.default?, origin })
    }

    pub fn int(&self, key: &str) -> Option<Setting<'a, i64>> {
        self.assumed_int(key).filter(Setting::is_known)
    }

    /// A whole number in its main key's unit, from the strongest synonym. The document's synonyms go first,
    /// as a rollout replaces the cluster's.
    pub fn assumed_int(&self, key: &str) -> Option<Setting<'a, i64>> {
        let synonyms = value::synonyms(key);
        let written = synonyms.iter().find(|key| self.entry(key).is_some());
        let setting = match written {
            Some(written) => self.assumed(written),
            None => synonyms.iter().find_map(|key| self.assumed(key)).or_else(|| self.assumed(key)),
        }?;
        Some(setting.with(value::in_main_unit(setting.key, setting.value.parse().ok()?)))
    }

    pub fn flag(&self, key: &str) -> Option<Setting<'a, bool>> {
        let setting = self.text(key)?;
        Some(setting.with(value::boolean(setting.value)?))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.flag(key).is_some_and(|flag| flag.value)
    }

    /// Whether the node takes part in a move from ZooKeeper to KRaft, and so reads the keys of both.
    pub fn is_migrating(&self) -> bool {
        self.is_on("zookeeper.metadata.migration.enable")
    }

    /// The role of the node, if this is a node's file and it says.
    pub fn role(&self) -> Option<Role> {
        if self.is_node() && !self.unknowable.contains("process.roles") { self.role } else { None }
    }

    /// The node's id. `node.id` and `broker.id` stand in for each other; before 3.0, a `node.id` wins.
    pub fn node_id(&self) -> Option<Setting<'a, i64>> {
        let (own, other) = if self.mode == Mode::Kraft { ("node.id", "broker.id") } else { ("broker.id", "node.id") };
        if !self.since(3, 0) {
            return self.int("node.id").filter(|id| id.value >= 0).or_else(|| self.int("broker.id"));
        }
        let borrowed = self.entry(own).is_none() && self.entry(other).is_some();
        self.int(if borrowed { other } else { own })
    }

    /// The key that names the node's data directories, and those directories.
    pub fn log_dirs(&self) -> Option<Setting<'a, Vec<&'a str>>> {
        let setting = self.text(if self.entry("log.dirs").is_some() { "log.dirs" } else { "log.dir" })?;
        Some(setting.with(value::items(setting.value).filter(|dir| !dir.is_empty()).collect()))
    }
}

impl<'a, T> Setting<'a, T> {
    /// Its entry, if the document sets it.
    pub fn entry(&self) -> Option<&'a Entry> {
        match self.origin {
            Origin::File(entry) => Some(entry),
            Origin::Cluster | Origin::Default | Origin::Assumed => None,
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self.origin, Origin::Assumed)
    }

    pub fn with<U>(&self, value: U) -> Setting<'a, U> {
        Setting { key: self.key, value, origin: self.origin }
    }

    /// This setting if the document has it, otherwise the other: the one that a finding on both can point at.
    pub fn or(self, other: Self) -> Self {
        if self.entry().is_none() && other.entry().is_some() { other } else { self }
    }
}

/// "`key` is 3", and where that comes from unless it is the document.
impl fmt::Display for Setting<'_, i64> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whence = match self.origin {
            Origin::File(_) => "",
            Origin::Cluster => " on the cluster",
            Origin::Default | Origin::Assumed => " by default",
        };
        write!(f, "`{}` is {}{whence}", self.key, self.value)
    }
}
