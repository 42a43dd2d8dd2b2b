//! Tiered storage: what a broker needs to start with it, and to copy anything.

use super::durability::REPLICATION_ABOVE_BROKERS;
use super::effect::NO_EFFECT;
use super::identity::missing;
use super::listeners::{Node, UNKNOWN_LISTENER};
use super::pairs::CONFLICTING_SETTINGS;
use super::security::Channel;
use crate::config::{Config, Role};
use crate::finding::{Draft, list, quote};
use crate::{Severity, catalog, value};

rules! {
    /// Tiered storage is on, but the broker cannot keep track of what it copies.
    ///
    /// Kafka's own metadata manager is a client of the cluster, with settings of its own under
    /// `rlmm.config.remote.log.metadata.common.client.`. Without a listener to dial, or without credentials for it, nothing
    /// is tiered and local disks fill; newer releases exit after two minutes.
    TIERING_INCOMPLETE = "tiering-incomplete", Warning;
}

pub(super) const SWITCH: &str = "remote.log.storage.system.enable";
const STORAGE_CLASS: &str = "remote.log.storage.manager.class.name";
pub(super) const LISTENER: &str = "remote.log.metadata.manager.listener.name";

/// Each local limit, and the limit of the whole log that it may not exceed.
const LIMITS: [(&str, &str); 2] =
    [("log.local.retention.ms", "log.retention.ms"), ("log.local.retention.bytes", "log.retention.bytes")];

pub(super) fn check(config: &Config, node: Option<&Node>, drafts: &mut Vec<Draft>) {
    let mentions_it =
        config.all.iter().any(|entry| entry.key.starts_with("remote.") || entry.key.starts_with("log.local."));
    // MSK sets it up itself, and a controller needs only the switch.
    if !mentions_it || config.on_msk() || config.role() == Some(Role::Controller) {
        return;
    }
    let Some(switch) = config.flag(SWITCH).filter(|switch| switch.value) else {
        return drafts.extend(without_switch(config));
    };
    if !config.since(3, 6) {
        let message = format!("Kafka {} has this key, but tiered storage came with 3.6", config.release);
        return drafts.push(NO_EFFECT.on(&switch, message).help("remove it until you upgrade"));
    }
    drafts.extend(LIMITS.iter().filter_map(|(local, whole)| local_limit(config, local, whole)));
    if config.is_node() && config.entry(STORAGE_CLASS).is_none() {
        let why = "tiered storage is on, so the node would exit: Kafka brings no storage manager of its own";
        drafts.push(missing(
            STORAGE_CLASS,
            why,
            "name your plugin's class, and its jars in `remote.log.storage.manager.class.path`",
        ));
    }
    if let Some(node) = node {
        drafts.extend(metadata_client(node).into_iter().chain(metadata_topic(config)));
    }
}

fn without_switch(config: &Config) -> Option<Draft> {
    // A switch that is written as off is off on purpose.
    if !config.is_node() || config.entry(SWITCH).is_some() || !config.since(3, 6) {
        return None;
    }
    let mut written = [STORAGE_CLASS, LIMITS[0].0, LIMITS[1].0].into_iter().filter_map(|key| config.entry(key));
    let entry = written.find(|entry| entry.value() != "-2")?;
    let message = format!("`{}` has no effect, since `{SWITCH}` is off", entry.key);
    Some(
        NO_EFFECT
            .at_key(entry, message)
            .help("to tier, turn that on for brokers and controllers, and `remote.storage.enable` on each topic"),
    )
}

fn local_limit(config: &Config, local: &str, whole: &str) -> Option<Draft> {
    let (local, whole) = (config.int(local)?, config.assumed_int(whole)?);
    // -1 is no limit, and a local limit of -2 follows the other.
    let exceeds = whole.value >= 0 && (local.value == -1 || local.value > whole.value);
    exceeds.then(|| {
        let limit = value::human(value::main_key(whole.key), &whole.value.to_string());
        let message = format!(
            "{local}, which is more than the {} that `{}` allows for the whole log, so a broker would exit",
            limit.unwrap_or_else(|| whole.value.to_string()),
            whole.key
        );
        let draft = CONFLICTING_SETTINGS.on(&local.or(whole), message);
        let severity = if whole.is_known() { Severity::Error } else { Severity::Warning };
        draft
            .severity(severity)
            .help(format!("raise `{}`, which counts remote records too, or lower the local limit", whole.key))
    })
}

/// How the keys of Kafka's own metadata manager begin. None if the broker uses another.
pub(super) fn manager_prefix<'a>(config: &Config<'a>) -> Option<&'a str> {
    let class = config.text("remote.log.metadata.manager.class.name")?;
    if Some(class.value) != catalog::key(config.release, class.key)?.default {
        return None;
    }
    Some(config.text("remote.log.metadata.manager.impl.prefix")?.value)
}

/// A key of the metadata manager that lacks its prefix, and so never reaches it.
pub(super) fn unprefixed(config: &Config, entry: &crate::parser::Entry) -> Option<Draft> {
    let rest = entry.key.strip_prefix("remote.log.metadata.")?;
    let starts = ["common.client.", "consume", "initialization.", "producer.", "topic.", "admin."];
    let prefix = manager_prefix(config).unwrap_or("rlmm.config.");
    starts.iter().any(|start| rest.starts_with(start)).then(|| {
        let message =
            format!("{} has no effect: the metadata manager gets only keys with its prefix", quote(&entry.key));
        NO_EFFECT.at_key(entry, message).help(format!("begin it with {}", quote(prefix)))
    })
}

fn metadata_client(node: &Node) -> Option<Draft> {
    let config = node.config;
    let name = config.text(LISTENER);
    let advertised: Vec<&str> = node.advertised_by_broker().map(|listener| listener.name.as_str()).collect();
    if let Some(name) = name.filter(|name| !advertised.contains(&name.value.to_uppercase().as_str())) {
        let message = format!("the broker advertises no listener {}, so it would exit", quote(name.value));
        return Some(UNKNOWN_LISTENER.on(&name, message).help(format!("write {}", list(advertised, "or"))));
    }
    let prefix = format!("{}remote.log.metadata.", manager_prefix(config)?);
    let has = |part: &str| config.entries().any(|entry| entry.key.starts_with(&prefix) && entry.key.contains(part));
    if has(".bootstrap.servers") || config.unknowable.contains(LISTENER) {
        return None;
    }
    let Some(name) = name else {
        let message =
            format!("`{LISTENER}` is not set, so the broker cannot reach its metadata topic, and tiers nothing");
        return Some(
            TIERING_INCOMPLETE.absent(LISTENER, message).help(format!("set it to {}", list(advertised, "or"))),
        );
    };
    let channel = Channel::all_of(node).into_iter().find(|channel| channel.name.eq_ignore_ascii_case(name.value))?;
    let has_store =
        ["ssl.truststore.location", "ssl.truststore.certificates"].iter().any(|key| channel.entry(key).is_some());
    let lacking = if channel.may_use_sasl() && !has(".sasl.") {
        "sasl.*"
    } else if channel.may_use_tls() && has_store && !has(".ssl.") {
        "ssl.*"
    } else {
        return None;
    };
    let message = format!(
        "the metadata manager dials {} as a client, without the broker's own `{lacking}` settings, so it may tier nothing",
        channel.title()
    );
    Some(
        TIERING_INCOMPLETE
            .on(&name, message)
            .help(format!("give it {}", quote(&format!("{prefix}common.client.{lacking}")))),
    )
}

fn metadata_topic(config: &Config) -> Option<Draft> {
    let key = format!("{}remote.log.metadata.topic.replication.factor", manager_prefix(config)?);
    let entry = config.entry(&key);
    let replicas: u32 = entry.map_or(Some(3), |entry| entry.value().parse().ok())?;
    let brokers = config.options.brokers.filter(|brokers| replicas > *brokers)?;
    let message = format!(
        "tiered storage's metadata topic needs {replicas} brokers and the cluster has {brokers}, so nothing is tiered"
    );
    let draft = REPLICATION_ABOVE_BROKERS.at_value_or_absent(entry, &key, message);
    Some(draft.help(format!("set {} to {brokers} or less, or add brokers", quote(&key))))
}
