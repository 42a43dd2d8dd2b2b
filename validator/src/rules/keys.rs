//! Keys that no Kafka release has.

use super::caution::{self, DIRECTORIES};
use super::spelling::{nearest, nearest_by_words};
use crate::config::Config;
use crate::finding::{Draft, quote};
use crate::parser::Entry;
use crate::{Severity, catalog};

rules! {
    /// A key is a slip away from one that Kafka has.
    ///
    /// Kafka ignores it without a word, so the default stays in force. Use the name offered.
    MISSPELT_KEY = "misspelt-key", Warning;

    /// A key is one of Kafka's but for its letter case, or for `_` or `-` in place of dots.
    ///
    /// Kafka compares names exactly, and ignores this one. Write it as Kafka does; `--fix` does.
    WRONG_CASE = "wrong-case", Warning;

    /// A topic's or a client's key stands in a broker's file.
    ///
    /// Brokers ignore it. Most topic settings have a broker key of another name that gives their default; a client's
    /// settings belong in the client.
    NOT_A_BROKER_KEY = "not-a-broker-key", Warning;

    /// Kafka has no such key, though it begins like Kafka's own.
    ///
    /// Kafka ignores it. Use the name offered or remove it; if a plugin reads it, silence the warning.
    UNKNOWN_KEY = "unknown-key", Warning;

    /// Kafka has no such key, and it does not look like a mistake.
    ///
    /// Kafka passes it to plugins, such as authorizers and metrics reporters, and its value is not checked.
    PLUGIN_KEY = "plugin-key", Note;

    /// A line is neither a setting nor a comment: a title, a `[section]`, a `//` comment, or the rest of the line before.
    ///
    /// Java reads its first word as a key. Begin a comment with `#`, and end a line that goes on with `\`.
    STRAY_LINE = "stray-line", Warning;
}

/// Where Kafka's own plugins and well-known others keep their keys.
const PLUGIN_PREFIXES: &[&str] = &[
    "authorizer.",
    "config.providers.",
    "confluent.",
    "cruise.control.",
    "kafka.csv.",
    "metrics.context.",
    "metrics.jmx.",
    "rlmm.config.",
    "rsm.config.",
];

/// First words that plugins leave to Kafka.
const KAFKA_PREFIXES: &[&str] = &[
    "advertised",
    "auto",
    "broker",
    "compression",
    "controlled",
    "controller",
    "default",
    "delete",
    "group",
    "inter",
    "leader",
    "log",
    "max",
    "message",
    "min",
    "node",
    "num",
    "offsets",
    "process",
    "queued",
    "replica",
    "socket",
    "transaction",
    "transactional",
    "unclean",
    "zookeeper",
];

/// Options of `kafka-topics` that are often taken for keys.
const TOPIC_OPTIONS: &[(&str, &str)] =
    &[("partitions", "num.partitions"), ("replication.factor", "default.replication.factor")];

/// Quotas that Kafka takes only from a live change.
const LIVE_ONLY: &[&str] = &[
    "follower.replication.throttled.rate",
    "leader.replication.throttled.rate",
    "replica.alter.log.dirs.io.max.bytes.per.second",
];

pub(super) fn check(config: &Config, entry: &Entry) -> Option<Draft> {
    let key = entry.key.as_str();
    if is_real(key) || PLUGIN_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
        return None;
    }
    if LIVE_ONLY.contains(&key) {
        let message = format!("Kafka does not read `{key}` from a file");
        return Some(super::effect::NO_EFFECT.at_key(entry, message).help("set it with `kafka-configs`"));
    }
    let found = wrong_case(config, entry).or_else(|| foreign(entry)).or_else(|| misspelt(config, entry));
    let found = found
        .or_else(|| super::security::prefixes::malformed(entry))
        .or_else(|| super::tiering::unprefixed(config, entry));
    Some(found.or_else(|| stray(config, entry)).unwrap_or_else(|| unknown(config, entry)))
}

/// Whether the nodes of some release read the key, be it in a catalog or not.
pub(crate) fn is_real(key: &str) -> bool {
    catalog::is_known(key) || catalog::unlisted(key).is_some()
}

fn wrong_case(config: &Config, entry: &Entry) -> Option<Draft> {
    let dotted = entry.key.to_ascii_lowercase().replace(['_', '-'], ".");
    let bare = ["kafka.cfg.", "kafka."].iter().filter_map(|prefix| dotted.strip_prefix(prefix));
    let bare = bare.filter(|_| !entry.key.contains('.'));
    let meant = std::iter::once(dotted.as_str())
        .chain(bare)
        .find_map(|name| catalog::names().find(|known| known.eq_ignore_ascii_case(name)))?;
    let cause = if entry.key.eq_ignore_ascii_case(meant) {
        "keys are case-sensitive"
    } else {
        "keys are in lower case with dots"
    };
    let draft = WRONG_CASE
        .at_key(entry, format!("Kafka would ignore {}: {cause}", quote(&entry.key)))
        .help(format!("write `{meant}`{}", caution::before_setting(config, meant)));
    // With both spellings in the file, only its author knows which value is meant.
    Some(if config.entry(meant).is_none() && !DIRECTORIES.contains(&meant) {
        draft.edit(entry.key_span.clone(), meant)
    } else {
        draft
    })
}

fn foreign(entry: &Entry) -> Option<Draft> {
    let key = entry.key.as_str();
    let option = TOPIC_OPTIONS.iter().find(|(option, _)| *option == key).map(|(_, broker_key)| *broker_key);
    let owners: Vec<&str> = catalog::foreign_owners(key).collect();
    let owner = match owners[..] {
        _ if option.is_some() || owners.contains(&"topic") => "topic",
        [] => return None,
        [owner] => owner,
        _ => "client",
    };
    let help = match option.or_else(|| catalog::broker_key(key)) {
        Some(broker_key) => {
            format!("the default for all topics is `{broker_key}`{}", caution::before_changing(broker_key))
        }
        None => format!("set it on the {owner}, and remove it here"),
    };
    Some(NOT_A_BROKER_KEY.at_key(entry, format!("`{key}` is a {owner} setting, which brokers ignore")).help(help))
}

fn misspelt(config: &Config, entry: &Entry) -> Option<Draft> {
    let key = entry.key.as_str();
    let meant = catalog::unprefixed(key).find_map(|name| {
        let prefix = &key[..key.len() - name.len()];
        Some(format!("{prefix}{}", nearest(name, catalog::names())?))
    })?;
    let message = format!("Kafka has no key {}, and would ignore it", quote(key));
    let draft = MISSPELT_KEY.at_key(entry, message);
    let Some(directory) = caution::directory_key(config).filter(|_| meant.starts_with("log.dir")) else {
        return Some(draft.help(format!("did you mean {}?{}", quote(&meant), caution::before_setting(config, &meant))));
    };
    let draft = draft
        .help(format!("remove it: `{directory}` is set already, and changing that would leave the node's data behind"));
    // Bitnami's chart writes this one, for the folder of the server's own log files.
    Some(if key == "logs.dir" { draft.severity(Severity::Note) } else { draft })
}

/// The line is not quoted, and the finding has no key: it may be part of a secret that lost its continuation.
fn stray(config: &Config, entry: &Entry) -> Option<Draft> {
    let between = &config.source.text[entry.key_span.end..entry.value_span.start];
    let is_name = entry.key.starts_with(|first: char| first.is_ascii_alphabetic())
        && entry.key.chars().all(|character| character.is_ascii_alphanumeric() || "._-".contains(character));
    let is_dotted = entry.key.trim_end_matches('.').contains('.');
    let is_setting = between.contains('=') || (is_dotted && (between.contains(':') || !entry.value().is_empty()));
    (!is_name || !is_setting).then(|| {
        let message = "this line is neither a `key=value` setting nor a comment, and would be read as a key";
        let help = "begin a title or comment with `#`; if it continues the line before, end that line with `\\`";
        STRAY_LINE.at(entry.span.clone(), message).help(help)
    })
}

fn unknown(config: &Config, entry: &Entry) -> Draft {
    let key = quote(&entry.key);
    if !entry.key.split_once('.').is_some_and(|(first, _)| KAFKA_PREFIXES.contains(&first)) {
        let message = format!("Kafka has no key {key}, so only a plugin would read it");
        return PLUGIN_KEY.at_key(entry, message).help("remove it, unless a plugin needs it");
    }
    let help = match nearest_by_words(&entry.key, catalog::keys(config.release).map(|key| key.name)) {
        Some(name) => format!("the nearest key is `{name}`{}", caution::before_setting(config, name)),
        None => "remove it, unless a plugin needs it".to_owned(),
    };
    UNKNOWN_KEY.at_key(entry, format!("Kafka has no key {key}, and would ignore it")).help(help)
}
