//! Selectors, by which one revision serves unlike nodes and clusters.
//!
//! ```text
//! num.io.threads=8                       every node, unless a line below says otherwise
//! %cluster-prod.num.io.threads=12        the nodes of the cluster `prod`
//! %controller.num.io.threads=4           controllers, on any cluster
//! %cluster-prod.%node-3.num.io.threads=16
//! ```
//!
//! Node beats role, role beats cluster, and cluster beats a bare key. Of two for the same nodes, the one that also names
//! the cluster wins.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::{Release, Settings, value};

/// Whom a key is for. The default is everybody, which a bare key means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector<'a> {
    pub cluster: Option<&'a str>,
    pub nodes: Nodes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Nodes {
    #[default]
    All,
    Brokers,
    Controllers,
    One(i32),
}

/// A node, as far as selectors tell nodes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: i32,
    pub broker: bool,
    pub controller: bool,
}

/// A key's selector, and the key without it. What only looks like a selector stays part of the key.
pub fn split(key: &str) -> (Selector<'_>, &str) {
    let (mut selector, mut rest) = (Selector::default(), key);
    if let Some((word, after)) = first_word(rest)
        && let Some(name) = word.strip_prefix("cluster-").filter(|name| is_cluster_name(name))
    {
        (selector.cluster, rest) = (Some(name), after);
    }
    if let Some((word, after)) = first_word(rest)
        && let Some(nodes) = Nodes::named(word)
    {
        (selector.nodes, rest) = (nodes, after);
    }
    (selector, rest)
}

/// The setting that a key stands for, whoever it is for and in whatever unit.
pub fn main_key(key: &str) -> &str {
    value::main_key(split(key).1)
}

/// As [`value::resolve`], for the keys of each selector by themselves.
pub fn resolve(release: Release, settings: &Settings) -> Settings {
    let mut resolved = Settings::new();
    for (selector, group) in by_selector(settings) {
        let group = value::resolve(release, &group).into_iter();
        resolved.extend(group.map(|(key, value)| (format!("{selector}{key}"), value)));
    }
    resolved
}

/// The settings as they are on one cluster. Only selectors of roles and nodes are left.
pub fn for_cluster(settings: &Settings, cluster: &str) -> Settings {
    let groups = by_selector(settings);
    let mut by_nodes: BTreeMap<Nodes, Settings> = BTreeMap::new();
    // Those that name no cluster sort first, so those that do are laid over them.
    for (selector, group) in groups.into_iter().filter(|(it, _)| it.cluster.is_none_or(|name| name == cluster)) {
        lay_over(by_nodes.entry(selector.nodes).or_default(), group);
    }
    let with_selector = |(nodes, group): (Nodes, Settings)| {
        let selector = Selector { cluster: None, nodes };
        group.into_iter().map(move |(key, value)| (format!("{selector}{key}"), value))
    };
    by_nodes.into_iter().flat_map(with_selector).collect()
}

/// What each node gets of settings that are [`for_cluster`] already.
pub struct PerNode(BTreeMap<Nodes, Settings>);

impl PerNode {
    pub fn new(settings: &Settings) -> Self {
        let groups = by_selector(settings).into_iter().filter(|(selector, _)| selector.cluster.is_none());
        Self(groups.map(|(selector, group)| (selector.nodes, group)).collect())
    }

    /// The node's settings, with no selector. Where its two roles tie, the broker's value stands.
    pub fn of(&self, member: Member) -> Settings {
        let mut settings = Settings::new();
        for nodes in [Nodes::All, Nodes::Controllers, Nodes::Brokers, Nodes::One(member.id)] {
            if nodes.include(member)
                && let Some(group) = self.0.get(&nodes)
            {
                lay_over(&mut settings, group.clone());
            }
        }
        settings
    }

    /// The selectors of roles and nodes that none of `members` answers to.
    pub fn unmatched(&self, members: &[Member]) -> Vec<Selector<'static>> {
        let named = self.0.keys().filter(|nodes| **nodes != Nodes::All);
        let unmatched = named.filter(|nodes| !members.iter().any(|member| nodes.include(*member)));
        unmatched.map(|&nodes| Selector { cluster: None, nodes }).collect()
    }
}

/// The clusters that the settings name.
pub fn clusters(settings: &Settings) -> BTreeSet<&str> {
    settings.keys().filter_map(|key| split(key).0.cluster).collect()
}

impl Nodes {
    pub fn include(self, member: Member) -> bool {
        match self {
            Self::All => true,
            Self::Brokers => member.broker,
            Self::Controllers => member.controller,
            Self::One(id) => member.id == id,
        }
    }

    fn named(word: &str) -> Option<Self> {
        match word {
            "broker" => Some(Self::Brokers),
            "controller" => Some(Self::Controllers),
            _ => {
                let digits = word.strip_prefix("node-")?;
                // One spelling for each id, or two lines for one node could hide each other.
                digits.parse().ok().filter(|id: &i32| *id >= 0 && id.to_string() == digits).map(Self::One)
            }
        }
    }
}

/// As it stands before a key, with its last dot.
impl fmt::Display for Selector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cluster) = self.cluster {
            write!(f, "%cluster-{cluster}.")?;
        }
        match self.nodes {
            Nodes::All => Ok(()),
            Nodes::Brokers => f.write_str("%broker."),
            Nodes::Controllers => f.write_str("%controller."),
            Nodes::One(id) => write!(f, "%node-{id}."),
        }
    }
}

/// The `WORD` of `%WORD.REST`, and the `REST`.
fn first_word(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix('%')?.split_once('.').filter(|(_, rest)| !rest.is_empty())
}

fn is_cluster_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '-')
}

fn by_selector(settings: &Settings) -> BTreeMap<Selector<'_>, Settings> {
    let mut groups: BTreeMap<Selector, Settings> = BTreeMap::new();
    for (key, value) in settings {
        let (selector, bare) = split(key);
        groups.entry(selector).or_default().insert(bare.to_owned(), value.clone());
    }
    groups
}

/// A stronger line replaces a weaker one in any unit.
fn lay_over(settings: &mut Settings, stronger: Settings) {
    let replaced: BTreeSet<&str> = stronger.keys().map(|key| value::main_key(key)).collect();
    settings.retain(|key, _| !replaced.contains(value::main_key(key)));
    settings.extend(stronger);
}
