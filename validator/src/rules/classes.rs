//! Classes that a node loads by name. Only its JVM can say whether one exists, but some names cannot be right.

use super::nearest;
use super::values::INVALID_VALUE;
use crate::catalog::{self, Kind};
use crate::config::Config;
use crate::finding::{Draft, list, quote};
use crate::parser::Entry;
use crate::{Mode, Severity, value};

rules! {
    /// A class cannot be loaded: Kafka has dropped it, it belongs to the other mode, or it is not a class name.
    ///
    /// The node exits as it starts. Use the class that the finding names. A name that is a slip away from one of
    /// Kafka's own is a warning.
    WRONG_CLASS = "wrong-class", Error;

    /// A class is not one of Kafka's own, so only the node can tell whether it exists.
    ///
    /// The node exits as it starts if the class is missing. Put its jar on every node before you roll this out.
    UNVERIFIED_CLASS = "unverified-class", Note;
}

const KRAFT_AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
pub(super) const ZOOKEEPER_AUTHORIZER: &str = "kafka.security.authorizer.AclAuthorizer";
const OLD_AUTHORIZER: &str = "kafka.security.auth.SimpleAclAuthorizer";
const OWN: [&str; 4] = [
    KRAFT_AUTHORIZER,
    ZOOKEEPER_AUTHORIZER,
    "org.apache.kafka.common.replica.RackAwareReplicaSelector",
    "org.apache.kafka.common.metrics.JmxReporter",
];

/// Keys that name classes though their type is text. An empty value names none.
const NAMED_IN_TEXT: [&str; 4] =
    ["authorizer.class.name", "kafka.metrics.reporters", "metric.reporters", "replica.selector.class"];

/// Lists of assignors, and those that go by a short name from 4.0 on.
const ASSIGNORS: [(&str, &[&str]); 3] = [
    ("group.consumer.assignors", &["uniform", "range"]),
    ("group.share.assignors", &["simple"]),
    ("group.streams.assignors", &["sticky"]),
];

pub(super) fn is_class_name(text: &str) -> bool {
    let is_identifier = |word: &str| {
        word.starts_with(|first: char| !first.is_ascii_digit())
            && word.chars().all(|next| next.is_ascii_alphanumeric() || "_$".contains(next))
    };
    text.split('.').all(is_identifier)
}

pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    let names_classes = |key: &str| {
        NAMED_IN_TEXT.contains(&key) || catalog::key(config.release, key).is_some_and(|key| key.kind == Kind::Class)
    };
    for entry in config.entries().filter(|entry| names_classes(&entry.key) && config.text(&entry.key).is_some()) {
        // Judging every item of a long list would make the check slow for nothing.
        let found = value::items(entry.value()).take(20).filter_map(|class| judge(config, entry, class));
        drafts.extend(found.min_by_key(|draft| draft.severity));
    }
    drafts.extend(ASSIGNORS.iter().filter_map(|(key, built_in)| assignors(config, key, built_in)));
}

fn judge(config: &Config, entry: &Entry, class: &str) -> Option<Draft> {
    let wrong = |problem: &str, help: String| {
        Some(WRONG_CLASS.at_value(entry, format!("{} {problem}, so the node would exit", quote(class))).help(help))
    };
    let authorizer =
        format!("use `{}`", if config.mode == Mode::Kraft { KRAFT_AUTHORIZER } else { ZOOKEEPER_AUTHORIZER });
    // On its own platform, a version does not say which mode shared settings are for.
    let mode_is_certain = config.is_node() || config.options.mode.is_some() || config.since(4, 0);
    let own =
        catalog::key(config.release, &entry.key).and_then(|key| key.default) == Some(class) || OWN.contains(&class);
    match class {
        "" => None,
        OLD_AUTHORIZER if config.since(3, 0) => wrong("was removed in Kafka 3.0", authorizer),
        ZOOKEEPER_AUTHORIZER if config.since(4, 0) => wrong("was removed in Kafka 4.0", authorizer),
        ZOOKEEPER_AUTHORIZER
            if config.mode == Mode::Kraft && mode_is_certain && config.entry("zookeeper.connect").is_none() =>
        {
            wrong("needs ZooKeeper", authorizer)
        }
        _ if own || class == OLD_AUTHORIZER => None,
        _ if super::secrets::holds_secret(&entry.key, entry.value()) => None,
        _ if !is_class_name(class) => {
            wrong("is not the name of a Java class", "write the class's full name, with its package".to_owned())
        }
        _ => match nearest(class, OWN.into_iter())
            .or_else(|| OWN.into_iter().find(|own| own.rsplit('.').next() == Some(class)))
        {
            Some(meant) => {
                let draft = WRONG_CLASS
                    .at_value(entry, format!("Kafka has no class {}, and the node exits without it", quote(class)));
                Some(draft.severity(Severity::Warning).help(format!("did you mean `{meant}`?")))
            }
            None if class.starts_with("org.apache.kafka.common.security.") => None,
            None => {
                let message = format!("{} must be on every node's class path, or the node exits", quote(class));
                Some(UNVERIFIED_CLASS.at_value(entry, message).help("install its jar before you roll this out"))
            }
        },
    }
}

fn assignors(config: &Config, key: &str, built_in: &[&str]) -> Option<Draft> {
    let setting = config.text(key).filter(|_| config.since(3, 6))?;
    let built_in = if config.since(4, 0) { built_in } else { &[] };
    let mut names: Vec<&str> = value::items(setting.value).collect();
    if config.since(4, 2) {
        names.dedup();
    }
    let help = || match built_in {
        [] => "write the full name of a class, with its package".to_owned(),
        _ => format!("use {}, or the full name of a class of your own", list(built_in, "or")),
    };
    if let Some(name) =
        names.iter().find(|name| !(built_in.contains(name) || name.contains('.') && is_class_name(name)))
    {
        return Some(
            WRONG_CLASS
                .on(&setting, format!("{} is neither a built-in assignor nor a class", quote(name)))
                .help(help()),
        );
    }
    (key == "group.share.assignors" && names.len() != 1)
        .then(|| INVALID_VALUE.on(&setting, format!("`{key}` must name exactly one assignor")).help(help()))
}
