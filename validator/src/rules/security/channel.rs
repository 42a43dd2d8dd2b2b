//! One listener's settings: those under its prefix, and else the node's own.

use std::collections::BTreeSet;

use super::jaas::{self, Login};
use crate::config::{Config, Role};
use crate::finding::{Draft, quote};
use crate::parser::Entry;
use crate::rules::listeners::Node;
use crate::{Mode, Rule, catalog, value};

/// No real node has more listeners or mechanisms, and each one costs a look at several keys.
const MOST: usize = 32;

pub(super) const ENABLED: &str = "sasl.enabled.mechanisms";
pub(super) const JAAS: &str = "sasl.jaas.config";

/// A listener that the node opens, dials on other nodes, or both.
pub(in crate::rules) struct Channel<'a> {
    pub config: &'a Config<'a>,
    /// In upper case. Empty for whichever listeners have no keys of their own, where the listeners are not known.
    pub name: String,
    /// `listener.name.NAME.`, in lower case.
    pub prefix: String,
    /// None where the text is only a part of a node's settings. Then no key may be called missing.
    pub protocol: Option<&'a str>,
    pub is_opened: bool,
    pub dials: Option<Peer>,
}

/// Whom a node reaches over a listener.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rules) enum Peer {
    Brokers,
    Controllers,
}

impl Peer {
    pub fn mechanism_key(self) -> &'static str {
        match self {
            Self::Brokers => "sasl.mechanism.inter.broker.protocol",
            Self::Controllers => "sasl.mechanism.controller.protocol",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Brokers => "other brokers",
            Self::Controllers => "the controllers",
        }
    }
}

impl<'a> Channel<'a> {
    /// The channels of a node whose listeners are known.
    pub fn all_of(node: &'a Node<'a>) -> Vec<Self> {
        let config = node.config;
        let opened = node.names();
        // During a migration, brokers and controllers dial each other whatever their mode and role.
        let dials_controllers = config.mode == Mode::Kraft || config.is_migrating();
        let dials_brokers = node.role != Role::Controller || config.is_migrating();
        let to_controllers = if dials_controllers { node.controller_names.first().copied() } else { None };
        let to_brokers = dials_brokers.then_some(node.inter_broker.value.as_str());
        let names: BTreeSet<&str> = opened.iter().copied().chain(to_controllers).chain(to_brokers).collect();
        let channel = |name: &str| {
            let dials = if Some(name) == to_controllers {
                Some(Peer::Controllers)
            } else if Some(name) == to_brokers {
                Some(Peer::Brokers)
            } else {
                None
            };
            let protocol = node.protocols.get(&name.to_uppercase())?;
            Some(Self { protocol: Some(protocol), is_opened: opened.contains(name), dials, ..Self::new(config, name) })
        };
        names.into_iter().take(MOST).filter_map(channel).collect()
    }

    /// Where the listeners are not known: one channel for each prefix in the text, and one for the keys without.
    pub fn named_in(config: &'a Config<'a>) -> Vec<Self> {
        let name = |entry: &'a Entry| Some(catalog::split_listener(&entry.key)?.0);
        let names: BTreeSet<&str> = config.entries().filter_map(name).chain([""]).collect();
        names.into_iter().take(MOST).map(|name| Self::new(config, name)).collect()
    }

    fn new(config: &'a Config<'a>, name: &str) -> Self {
        let prefix = if name.is_empty() { String::new() } else { format!("listener.name.{}.", name.to_lowercase()) };
        Self { config, name: name.to_uppercase(), prefix, protocol: None, is_opened: true, dials: None }
    }

    /// Whether a key that the text lacks is one that the node lacks.
    pub fn is_complete(&self) -> bool {
        self.protocol.is_some()
    }

    pub fn may_use_tls(&self) -> bool {
        self.protocol.is_none_or(|protocol| protocol.ends_with("SSL"))
    }

    pub fn may_use_sasl(&self) -> bool {
        self.protocol.is_none_or(|protocol| protocol.starts_with("SASL_"))
    }

    /// "the listener `CLIENTS`", for a message.
    pub fn title(&self) -> String {
        if self.name.is_empty() { "a listener".to_owned() } else { format!("the listener {}", quote(&self.name)) }
    }

    /// The entry under this listener's prefix.
    pub fn own(&self, key: &str) -> Option<&'a Entry> {
        self.config.entry(&format!("{}{key}", self.prefix))
    }

    /// The entry that counts for this listener.
    pub fn entry(&self, key: &str) -> Option<&'a Entry> {
        self.own(key).or_else(|| self.config.entry(key))
    }

    /// The value that counts for this listener, with Kafka's default if the file is complete.
    pub fn text(&self, key: &str) -> Option<&'a str> {
        match self.entry(key) {
            Some(entry) => self.config.known(entry),
            // A container's image may give a key that the text lacks.
            None if self.config.unknowable.contains(key) => None,
            None if self.is_complete() => catalog::key(self.config.release, key)?.default,
            None => None,
        }
    }

    /// `listener.name.NAME.MECHANISM.KEY`.
    pub fn key_for(&self, mechanism: &str, key: &str) -> String {
        format!("{}{}.{key}", self.prefix, mechanism.to_lowercase())
    }

    pub fn entry_for(&self, mechanism: &str, key: &str) -> Option<&'a Entry> {
        self.config.entry(&self.key_for(mechanism, key))
    }

    /// The mechanisms that it offers to those who connect, if they are known.
    pub fn offered(&self) -> Option<Vec<&'a str>> {
        if !self.is_opened || !self.may_use_sasl() {
            return Some(Vec::new());
        }
        Some(value::items(self.text(ENABLED)?).filter(|name| !name.is_empty()).take(MOST).collect())
    }

    /// The mechanism with which the node signs in to its peers here.
    pub fn dialled_with(&self) -> Option<&'a str> {
        if !self.may_use_sasl() {
            return None;
        }
        let key = self.dials?.mechanism_key();
        match self.config.entry(key) {
            Some(entry) => self.config.known(entry),
            None if self.config.unknowable.contains(key) => None,
            None => Some("GSSAPI"),
        }
    }

    /// Every mechanism for which Kafka loads a login here. Where that is not known, those that have one in the text.
    pub fn mechanisms(&self) -> BTreeSet<String> {
        if self.is_complete()
            && let Some(offered) = self.offered()
        {
            return offered.into_iter().chain(self.dialled_with()).map(String::from).collect();
        }
        if self.name.is_empty() {
            // A login is read only under a listener's prefix.
            return BTreeSet::new();
        }
        let written = self.config.entries().filter_map(|entry| {
            let mechanism = entry.key.strip_prefix(&self.prefix)?.strip_suffix(".sasl.jaas.config")?;
            Some(mechanism.to_uppercase())
        });
        written.take(MOST).collect()
    }

    /// A mechanism's login, if the text has one that can be read.
    pub fn login(&self, mechanism: &str) -> Option<Login> {
        jaas::read(self.config, self.entry_for(mechanism, JAAS)?)?.ok()
    }

    /// A finding on the line that gives this listener its protocol.
    pub fn at_protocol(&self, rule: &Rule, message: String) -> Draft {
        let keys = [crate::rules::listeners::MAP, "listeners"];
        rule.at_value_or_absent(keys.iter().find_map(|key| self.config.entry(key)), "listeners", message)
    }
}
