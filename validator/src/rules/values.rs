//! Each value by itself: its type, its range and its syntax.

use std::collections::HashSet;

use super::secrets::{holds_secret, shown};
use super::{mistakes, nearest, numbers, protocol, syntax};
use crate::catalog::{self, Accepts, Bounds, Key, Kind};
use crate::config::{Config, Role};
use crate::document::escape;
use crate::finding::{Draft, list, quote};
use crate::parser::Entry;
use crate::{address, msk, value};

rules! {
    /// A value is not of its key's type.
    ///
    /// Kafka would not start. Numbers are plain digits in the key's own unit, and a switch is `true` or `false`. For
    /// `7d`, `1GiB` or `1.048576e+07` the finding gives the number meant, and `--fix` writes it where there is one reading.
    WRONG_TYPE = "wrong-type", Error;

    /// A number is outside Kafka's bounds, or outside those that MSK documents.
    ///
    /// Kafka would not start, or MSK does not support the value. MSK's bounds hold on every version. Use a value
    /// within the bounds given; their edges are allowed.
    OUT_OF_RANGE = "out-of-range", Error;

    /// A value is none of the words that its key takes, or is not written as the key requires.
    ///
    /// Kafka would not start. The finding lists the words, or shows the form.
    INVALID_VALUE = "invalid-value", Error;
}

pub(super) fn check(config: &Config, entry: &Entry) -> Option<Draft> {
    let key = definition(config, &entry.key)?;
    if is_provided(config, entry) {
        return None;
    }
    let refusal = refusal(config, entry, key, entry.value());
    let refused = refusal.is_some();
    let draft = mistakes::check_value(config, entry, key, refused).or(refusal)?;
    if !holds_secret(&entry.key, entry.value()) {
        return Some(draft);
    }
    let message = format!("Kafka would refuse the value of {}", quote(&entry.key));
    let help = "check whether a `\\` at the end of its line joins it to the next";
    refused.then(|| INVALID_VALUE.at_value(entry, message).help(help))
}

/// Whether a config provider supplies some of the value, so that only the node can know it.
/// A node's file must declare the provider; shared settings may leave that to the base files; MSK has none.
pub(super) fn is_provided(config: &Config, entry: &Entry) -> bool {
    let exists = |provider| !config.is_node() || config.providers.contains(provider);
    !config.on_msk() && value::providers(entry.value()).any(exists)
}

/// The definition that a value is held to. MSK takes some keys that the release has dropped.
fn definition(config: &Config, name: &str) -> Option<&'static Key> {
    if config.on_msk() {
        return catalog::key_or_latest(config.release, name);
    }
    catalog::key(config.release, name).or_else(|| catalog::unlisted(name))
}

/// Why `text` would be refused as this entry's value.
pub(super) fn refusal(config: &Config, entry: &Entry, key: &Key, text: &str) -> Option<Draft> {
    let msk_bounds = msk::bounds(config.options.platform, key.name);
    let as_topic = match key.name {
        // Kafka turns any negative retention into -1 before a topic sees it.
        "log.retention.ms" => Accepts::Anything,
        // Every node checks these. The others fail when a broker sets up its logs.
        "compression.type" | "log.roll.ms" | "log.roll.jitter.ms" => *key.topic_accepts,
        _ if config.role() == Some(Role::Controller) => Accepts::Anything,
        _ => *key.topic_accepts,
    };
    wrong_type(entry, key, text)
        .or_else(|| out_of_range(config, entry, key, text, msk_bounds?, " on MSK"))
        .or_else(|| not_accepted(config, entry, key, text, *key.accepts))
        .or_else(|| not_accepted(config, entry, key, text, as_topic))
        .or_else(|| not_accepted(config, entry, key, text, checked_in_code(config, key)))
        .or_else(|| syntax::check(config, entry, text))
}

/// What Kafka requires of a value without saying so in its `ConfigDef`.
fn checked_in_code(config: &Config, key: &Key) -> Accepts {
    match key.name {
        "log.cleaner.threads" => Accepts::Range(Bounds::at_least(1.0)),
        "offsets.topic.compression.codec" | "share.coordinator.state.topic.compression.codec" => {
            Accepts::Range(Bounds::between(0.0, 4.0))
        }
        "share.coordinator.snapshot.update.records.per.snapshot" => Accepts::Range(Bounds::between(0.0, 500.0)),
        "metrics.recording.level" => Accepts::OneOf { words: "DEBUG,INFO,TRACE", any_case: true },
        "security.inter.broker.protocol" if !config.since(3, 0) => {
            Accepts::OneOf { words: syntax::PROTOCOLS, any_case: true }
        }
        _ => Accepts::Anything,
    }
}

fn wrong_type(entry: &Entry, key: &Key, text: &str) -> Option<Draft> {
    let (wanted, fits) = match key.kind {
        Kind::Boolean => ("`true` or `false`", value::boolean(text).is_some()),
        Kind::Short | Kind::Int | Kind::Long => ("a whole number", is_digits(text)),
        Kind::Double => ("a number", value::double(text).is_some()),
        Kind::Class => ("the name of a Java class", super::classes::is_class_name(text)),
        Kind::String | Kind::List | Kind::Password => return None,
    };
    if fits {
        return too_wide(entry, key, text);
    }
    let name = quote(&entry.key);
    if text.is_empty() {
        let caution = super::caution::before_changing(&entry.key);
        let help = format!("give it a value, or remove the line for the default{caution}; was a variable unset?");
        return Some(WRONG_TYPE.at_value(entry, format!("{name} must be {wanted}, but its value is empty")).help(help));
    }
    let draft = WRONG_TYPE.at_value(entry, format!("{name} must be {wanted}, not {}", quote(text)));
    Some(match numbers::reading(key, text) {
        Some(numbers::Reading { help, certain: Some(meant) }) => draft.help(help).edit(entry.value_span.clone(), meant),
        Some(numbers::Reading { help, certain: None }) => draft.help(help),
        None => draft.help(numbers::advice(key, wanted)),
    })
}

fn is_digits(text: &str) -> bool {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn too_wide(entry: &Entry, key: &Key, text: &str) -> Option<Draft> {
    let (bits, max) = match key.kind {
        Kind::Short => (16, i16::MAX.into()),
        Kind::Int => (32, i32::MAX.into()),
        Kind::Long => (64, i64::MAX),
        _ => return None,
    };
    (!text.parse::<i64>().is_ok_and(|number| (-max - 1..=max).contains(&number))).then(|| {
        let message = format!("{} is a {bits}-bit number, and {} does not fit", quote(&entry.key), quote(text));
        OUT_OF_RANGE.at_value(entry, message).help(format!("the largest value is {max}"))
    })
}

fn out_of_range(config: &Config, entry: &Entry, key: &Key, text: &str, bounds: Bounds, place: &str) -> Option<Draft> {
    let number = value::double(text).filter(|number| !bounds.contain(*number))?;
    let message = format!("{} must be {}{place}, not {}", quote(&entry.key), bounds.describe(key.name), quote(text));
    let mut help = match (bounds.min, bounds.max) {
        (_, Some(max)) if number > max => format!("lower it to {max} or less"),
        (min, _) => format!("raise it to {} or more", min.unwrap_or_default()),
    };
    let kafka_takes_it = || {
        [*key.accepts, *key.topic_accepts].iter().all(|own| !matches!(own, Accepts::Range(own) if !own.contain(number)))
    };
    if config.on_msk() && !place.is_empty() && kafka_takes_it() && !key.name.starts_with("socket.") {
        help.push_str(", or use `--platform kafka` for a cluster of your own");
    }
    Some(OUT_OF_RANGE.at_value(entry, message).help(help))
}

fn not_accepted(config: &Config, entry: &Entry, key: &Key, text: &str, accepts: Accepts) -> Option<Draft> {
    let invalid = |problem: String, help: &str| {
        Some(INVALID_VALUE.at_value(entry, format!("{} {problem}", quote(&entry.key))).help(help))
    };
    match accepts {
        Accepts::Range(bounds) => out_of_range(config, entry, key, text, bounds, ""),
        Accepts::OneOf { words, any_case } => {
            let is_it = |word: &str| word == text || (any_case && word.eq_ignore_ascii_case(text));
            (!words.split(',').any(is_it)).then(|| wrong_word(entry, text, text, words))
        }
        Accepts::List { non_empty: true, .. } | Accepts::NonEmpty if text.is_empty() => {
            invalid("must not be empty".to_owned(), "give it a value, or remove the line")
        }
        Accepts::List { no_blanks: true, .. } if value::items(text).any(str::is_empty) => {
            let tidy = value::items(text).filter(|item| !item.is_empty()).collect::<Vec<_>>().join(",");
            let draft = invalid("has an empty item".to_owned(), "remove the extra comma")?;
            Some(if tidy.is_empty() { draft } else { draft.edit(entry.value_span.clone(), escape(&tidy, false)) })
        }
        // Kafka drops the repeats in any other list.
        Accepts::List { .. } if key.name == "group.streams.rack.aware.assignment.tags" => {
            let mut seen = HashSet::new();
            let twice = value::items(text).find(|tag| !seen.insert(*tag))?;
            invalid(format!("has {} twice", quote(twice)), "list each tag once")
        }
        Accepts::List { words: Some(words), .. } => {
            let item = value::items(text).find(|item| words.split(',').all(|word| word != *item))?;
            Some(wrong_word(entry, text, item, words))
        }
        Accepts::Voters => {
            let problem = address::voters(text, config.release).err()?;
            invalid(
                format!("cannot be read: {problem}"),
                "write each voter like `1@controller-1:9093`, with commas between",
            )
        }
        Accepts::Addresses => {
            let item = value::items(text).find(|item| address::server(item, config.release).is_none())?;
            invalid(
                format!("cannot be read: {} is not host:port", quote(item)),
                "write each server like `controller-1:9093`, without an id",
            )
        }
        Accepts::ProtocolVersion { versions } if protocol::find(versions, text, config.release).is_none() => {
            let help = format!("write a version up to {}", config.release);
            invalid(format!("is {}, which Kafka {} does not know", shown(entry), config.release), &help)
        }
        Accepts::Anything | Accepts::List { .. } | Accepts::NonEmpty | Accepts::ProtocolVersion { .. } => None,
    }
}

fn wrong_word(entry: &Entry, text: &str, wrong: &str, words: &'static str) -> Draft {
    let message = format!("{} takes {}, not {}", quote(&entry.key), list(words.split(','), "or"), quote(wrong));
    let draft = INVALID_VALUE.at_value(entry, message);
    let recased = |item: &str| words.split(',').find(|word| word.eq_ignore_ascii_case(item));
    if recased(wrong).is_some()
        && let Some(meant) = value::items(text).map(recased).collect::<Option<Vec<_>>>()
    {
        let meant = meant.join(",");
        return draft.help(format!("letter case matters: write `{meant}`")).edit(entry.value_span.clone(), meant);
    }
    match nearest(wrong, words.split(',')) {
        Some(word) => draft.help(format!("did you mean `{word}`?")),
        None if wrong == "none" && words.contains("uncompressed") => {
            draft.help("for no compression, write `uncompressed`")
        }
        None => draft.help("use one of those words"),
    }
}
