//! Classes that a node loads by name. Only its JVM can say whether one exists, but some names cannot be right.

use super::nearest;
use super::values::INVALID_VALUE;
use crate::catalog::classes::{
    AUTHORIZER, CLASSES, Class, KRAFT_AUTHORIZER, LOGIN_MODULE, SECURITY, ZOOKEEPER_AUTHORIZER, simple_name,
};
use crate::catalog::{self, Kind};
use crate::config::Config;
use crate::finding::{Draft, list, quote};
use crate::parser::Entry;
use crate::{HIDDEN, Mode, Severity, value};

rules! {
    /// A class cannot be loaded: Kafka has dropped or moved it, it belongs to the other mode or to another key, or it is
    /// not a class name.
    ///
    /// The node exits as it starts. Use the class that the finding names. A name that is a slip away from one of
    /// Kafka's own is a warning, unless it is in Kafka's package for security.
    WRONG_CLASS = "wrong-class", Error;

    /// A class is not one of Kafka's own, so only the node can tell whether it exists.
    ///
    /// The node exits as it starts if the class is missing. Put its jar on every node before you roll this out.
    UNVERIFIED_CLASS = "unverified-class", Note;
}

const ANOTHER_CLASS: &str = "name a class that this release has for this key";

/// Keys that name classes though their type is text. An empty value names none.
const NAMED_IN_TEXT: [&str; 6] = [
    "authorizer.class.name",
    "kafka.metrics.reporters",
    "metric.reporters",
    "remote.log.metadata.manager.class.name",
    "remote.log.storage.manager.class.name",
    "replica.selector.class",
];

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
    let key = catalog::key(config.release, &entry.key)?;
    if class.is_empty()
        || class == HIDDEN
        || key.default == Some(class)
        || super::secrets::holds_secret(&entry.key, entry.value())
    {
        return None;
    }
    if let Some(own) = CLASSES.iter().find(|own| own.name == class) {
        return misplaced(config, entry, key.name, own);
    }
    if !is_class_name(class) {
        let message = format!("{} is not the name of a Java class, so the node would exit", quote(class));
        return Some(WRONG_CLASS.at_value(entry, message).help("write the class's full name, with its package"));
    }
    if let Some(meant) = meant_by(config, key.name, class) {
        let draft =
            WRONG_CLASS.at_value(entry, format!("Kafka has no class {}, and the node exits without it", quote(class)));
        // Nobody else's class is in this package.
        let severity = if class.starts_with(SECURITY) { Severity::Error } else { Severity::Warning };
        return Some(draft.severity(severity).help(format!("did you mean `{meant}`?")));
    }
    // A slip away from a class of another release or another key.
    if class.starts_with(SECURITY) && nearest(class, CLASSES.iter().map(|own| own.name)).is_some() {
        let message = format!("Kafka has no class {}, and the node exits without it", quote(class));
        return Some(WRONG_CLASS.at_value(entry, message).help(ANOTHER_CLASS));
    }
    let message = format!("{} must be on every node's class path, or the node exits", quote(class));
    let is_kafkas = class.starts_with(SECURITY) && CLASSES.iter().all(|own| own.key != key.name);
    (!is_kafkas).then(|| UNVERIFIED_CLASS.at_value(entry, message).help("install its jar before you roll this out"))
}

/// The classes that this version has for a key.
fn own_classes<'a>(config: &Config, key: &'a str) -> impl Iterator<Item = &'static str> + use<'a> {
    let release = config.options.kafka_version.release();
    CLASSES.iter().filter(move |own| own.key == key && own.is_in(release)).map(|own| own.name)
}

/// Kafka's class of which this is a slip: a letter or two are wrong, or the package is.
fn meant_by(config: &Config, key: &str, class: &str) -> Option<&'static str> {
    let has_no_own_package =
        !class.contains('.') || ["org.apache.kafka.", "kafka."].iter().any(|start| class.starts_with(start));
    let by_name = || {
        own_classes(config, key)
            .find(|own| has_no_own_package && simple_name(own).eq_ignore_ascii_case(simple_name(class)))
    };
    nearest(class, own_classes(config, key)).or_else(by_name)
}

/// One of Kafka's own classes in a release, a mode or a key that it is not for.
fn misplaced(config: &Config, entry: &Entry, key: &str, class: &Class) -> Option<Draft> {
    // On its own platform, a version does not say which mode shared settings are for.
    let mode_is_certain = config.is_node() || config.options.mode.is_some() || config.since(4, 0);
    let release = config.options.kafka_version.release();
    let problem = match class.gone {
        Some(gone) if release >= gone => format!("was removed in Kafka {gone}"),
        _ if release < class.since => format!("came with Kafka {}", class.since),
        _ if class.key != key => format!("is a class for `{}`", class.key),
        _ if !mode_is_certain => return None,
        _ if class.name == KRAFT_AUTHORIZER && config.mode == Mode::Zookeeper => "needs KRaft".to_owned(),
        _ if class.name == ZOOKEEPER_AUTHORIZER
            && config.mode == Mode::Kraft
            && config.entry("zookeeper.connect").is_none() =>
        {
            "needs ZooKeeper".to_owned()
        }
        _ => return None,
    };
    let moved = own_classes(config, key).find(|own| simple_name(own) == simple_name(class.name));
    let help = match (key, moved) {
        (AUTHORIZER, _) if config.mode == Mode::Kraft => format!("use `{KRAFT_AUTHORIZER}`"),
        (AUTHORIZER, _) => format!("use `{ZOOKEEPER_AUTHORIZER}`"),
        (_, Some(moved)) => format!("use `{moved}`"),
        _ => ANOTHER_CLASS.to_owned(),
    };
    Some(WRONG_CLASS.at_value(entry, format!("`{}` {problem}, so the node would not start", class.name)).help(help))
}

/// What is wrong with the module of a JAAS login. Its name is not shown, as a mangled value may have a secret there.
pub(super) fn login_module(config: &Config, entry: &Entry, module: &str) -> Option<Draft> {
    if own_classes(config, LOGIN_MODULE).any(|own| own == module) {
        return None;
    }
    if module == "com.sun.security.auth.module.JndiLoginModule" && config.since(3, 4) {
        let draft = WRONG_CLASS.at_key(entry, "Kafka forbids this login module, and exits unless its JVM allows it");
        return Some(
            draft
                .severity(Severity::Warning)
                .help("use another module: this one can run code from the server that it asks"),
        );
    }
    let meant = meant_by(config, LOGIN_MODULE, module)?;
    let message =
        format!("the login module of {} is no class that Kafka has, so the node would exit", quote(&entry.key));
    Some(WRONG_CLASS.at_key(entry, message).help(format!("did you mean `{meant}`?")))
}

fn assignors(config: &Config, key: &str, built_in: &[&str]) -> Option<Draft> {
    if !config.since(3, 6) {
        return None;
    }
    let setting = config.text(key)?;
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
