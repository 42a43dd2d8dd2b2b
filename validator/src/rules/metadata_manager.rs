//! The keys of tiered storage's metadata manager, which Kafka reads only as it starts that manager.

use super::keys::{self, MISSPELT_KEY};
use super::listeners::Node;
use super::security::sasl::INVALID_JAAS;
use super::security::{Channel, jaas};
use super::tiering::{LISTENER, SWITCH, manager_prefix};
use super::values::{self, OUT_OF_RANGE};
use super::{holds_secret, nearest};
use crate::Severity;
use crate::catalog::{self, Key, Kind};
use crate::config::{Config, Role};
use crate::finding::{Draft, quote};
use crate::parser::Entry;

const RETENTION: &str = "remote.log.metadata.topic.retention.ms";
/// Only newer releases read this one.
const MIN_ISR: &str = "remote.log.metadata.topic.min.isr";

/// Each key, and its least value.
static KEYS: [(Key, i64); 7] = [
    (Key::unlisted("remote.log.metadata.consume.wait.ms", Kind::Long, None), 0),
    (Key::unlisted("remote.log.metadata.initialization.retry.interval.ms", Kind::Long, None), 0),
    (Key::unlisted("remote.log.metadata.initialization.retry.max.timeout.ms", Kind::Long, None), 0),
    (Key::unlisted(MIN_ISR, Kind::Short, None), 1),
    (Key::unlisted("remote.log.metadata.topic.num.partitions", Kind::Int, None), 1),
    (Key::unlisted("remote.log.metadata.topic.replication.factor", Kind::Short, None), 1),
    (Key::unlisted(RETENTION, Kind::Long, None), 1),
];

/// How the keys begin that the manager hands to its clients.
const CLIENTS: [&str; 4] = [
    "remote.log.metadata.admin.",
    "remote.log.metadata.common.client.",
    "remote.log.metadata.consumer.",
    "remote.log.metadata.producer.",
];

pub(super) fn check(config: &Config, node: Option<&Node>, drafts: &mut Vec<Draft>) {
    let is_mentioned = config.all.iter().any(|entry| entry.key.contains(".remote.log.metadata."));
    if !is_mentioned || config.on_msk() || config.role() == Some(Role::Controller) || !config.since(3, 6) {
        return;
    }
    let known_prefix = manager_prefix(config);
    let is_another = known_prefix.is_none() && config.entry("remote.log.metadata.manager.class.name").is_some();
    if is_another {
        return;
    }
    let is_started = config.role().is_some() && known_prefix.is_some() && config.is_on(SWITCH);
    for entry in config.entries() {
        let Some(name) = entry.key.strip_prefix(known_prefix.unwrap_or("rlmm.config.")) else { continue };
        let found = match CLIENTS.iter().find_map(|client| name.strip_prefix(client)) {
            Some("sasl.jaas.config") => login(config, node, entry),
            Some(own) if own.starts_with("ssl.") || own.starts_with("sasl.") => {
                let is_real = keys::is_real(own) || catalog::foreign_owners(own).next().is_some();
                if is_real { None } else { misspelt(entry, own, catalog::names().chain(["sasl.mechanism"])) }
            }
            Some(_) => None,
            None => match KEYS.iter().find(|(key, _)| key.name == name) {
                Some((key, least)) => number(config, entry, key, *least),
                None => misspelt(entry, name, KEYS.iter().map(|(key, _)| key.name)),
            },
        };
        // Where the manager may never start, Kafka may never look at the value.
        let is_certain = is_started && name != MIN_ISR;
        drafts.extend(found.map(|draft| if is_certain { draft } else { draft.severity(Severity::Warning) }));
    }
}

fn misspelt(entry: &Entry, name: &str, names: impl Iterator<Item = &'static str>) -> Option<Draft> {
    let meant = format!("{}{}", entry.key.strip_suffix(name)?, nearest(name, names)?);
    let message = format!("the metadata manager has no key {}, and would ignore it", quote(&entry.key));
    Some(MISSPELT_KEY.at_key(entry, message).help(format!("did you mean {}?", quote(&meant))))
}

fn number(config: &Config, entry: &Entry, key: &Key, least: i64) -> Option<Draft> {
    let text = config.known(entry).filter(|text| !holds_secret(&entry.key, text))?;
    values::refusal(config, entry, key, text).or_else(|| {
        let is_unlimited = |number: i64| key.name == RETENTION && number == -1;
        let number = text.parse::<i64>().ok().filter(|number| *number < least && !is_unlimited(*number))?;
        let or_unlimited = if key.name == RETENTION { ", or -1 for no limit" } else { "" };
        let message = format!("{} must be at least {least}{or_unlimited}, not `{number}`", quote(&entry.key));
        Some(OUT_OF_RANGE.at_value(entry, message).help(format!("raise it to {least} or more")))
    })
}

fn login(config: &Config, node: Option<&Node>, entry: &Entry) -> Option<Draft> {
    let fault = jaas::read(config, entry)?.err()?;
    let message = format!("Kafka cannot read {}, so nothing is tiered: {}", quote(&entry.key), fault.problem());
    // Older releases keep running without the manager.
    let exits = config.since(4, 2) && node.is_some_and(signs_in);
    let severity = if exits { Severity::Error } else { Severity::Warning };
    Some(INVALID_JAAS.at_key(entry, message).help(fault.help()).severity(severity))
}

/// Whether the manager's clients use SASL: by a protocol of their own, or else by that of the listener that they dial.
fn signs_in(node: &Node) -> bool {
    let config = node.config;
    if let Some(own) = config.entries().find(|entry| entry.key.ends_with(".common.client.security.protocol")) {
        return own.value().starts_with("SASL_");
    }
    let Some(name) = config.text(LISTENER) else { return false };
    Channel::all_of(node).iter().any(|channel| channel.name.eq_ignore_ascii_case(name.value) && channel.may_use_sasl())
}
