//! Each entry by itself: its key, its type and its range.

use crate::catalog::{self, Accepts, Kind};
use crate::config::Config;
use crate::finding::{Draft, quote};
use crate::parser::Entry;
use crate::{Scope, msk, value};

rules! {
    /// The document is larger than 1 MiB or has more than 10,000 entries.
    TOO_LARGE = "too-large", Error;
    /// The document is not a properties file.
    WRONG_FORMAT = "wrong-format", Error;
    /// A value is not of its key's type.
    WRONG_TYPE = "wrong-type", Error;
    /// A number is outside the bounds of Kafka or of the platform.
    OUT_OF_RANGE = "out-of-range", Error;
    /// A value is none of the words that its key takes.
    INVALID_VALUE = "invalid-value", Error;
    /// The platform does not let a configuration set this key.
    KEY_NOT_ALLOWED = "key-not-allowed", Error;
    /// Shared settings hold a key that says who or where one node is.
    NODE_IDENTITY = "node-identity", Error;
    /// Shared settings hold a secret.
    INLINE_SECRET = "inline-secret", Error;
    /// The release, in this mode, does not read the key.
    NO_EFFECT = "no-effect", Warning;
    /// A default does not suit the topics of an MSK cluster with tiered storage.
    TIERED_STORAGE_LIMIT = "tiered-storage-limit", Error;
}

pub(crate) fn too_large(limit: &str) -> Draft {
    TOO_LARGE.whole(format!("the document is past the limit of {limit}")).help("check that this is the right file")
}

pub(crate) fn holds_secret(key: &str, value: &str) -> bool {
    catalog::is_secret(key) && !value.is_empty() && value::providers(value).next().is_none()
}

pub(super) fn check(config: &Config, entry: &Entry) -> Option<Draft> {
    let (name, text, platform) = (quote(&entry.key), entry.value(), config.options.platform);
    let shared = config.options.scope == Scope::Shared;
    if entry.bad_escape {
        return Some(WRONG_FORMAT.at_value(entry, "`\\u` needs four hex digits").help("write a backslash as `\\\\`"));
    }
    if shared && holds_secret(&entry.key, text) {
        let help = "use a config provider reference, or set it in each node's base file";
        return Some(INLINE_SECRET.at_key(entry, format!("{name} holds a secret")).help(help));
    }
    if shared && catalog::is_identity(&entry.key) {
        return Some(
            NODE_IDENTITY.at_key(entry, format!("{name} belongs to one node")).help("set it in the node's own file"),
        );
    }
    if !msk::allows(platform, &entry.key) {
        let help = if msk::EXPRESS_DYNAMIC.contains(&entry.key.as_str()) { "set it live" } else { "remove it" };
        let help = format!("{help}, or use `--platform kafka` for a cluster of your own");
        return Some(KEY_NOT_ALLOWED.at_key(entry, format!("MSK does not let a configuration set {name}")).help(help));
    }
    let key = catalog::key_or_latest(config.release, &entry.key)?;
    let typed = match key.kind {
        Kind::Boolean => value::boolean(text).is_some(),
        Kind::Short => text.parse::<i16>().is_ok(),
        Kind::Int => text.parse::<i32>().is_ok(),
        Kind::Long => text.parse::<i64>().is_ok(),
        Kind::Double => value::double(text).is_some(),
        _ => true,
    };
    if !typed {
        let message = format!("{name} is of type {}, which {} is not", key.kind, quote(text));
        return Some(WRONG_TYPE.at_value(entry, message).help(format!("write a plain {}", key.kind)));
    }
    let mut bounds = msk::bounds(platform, key.name);
    match key.accepts() {
        Accepts::Range(own) => bounds = bounds.or(Some(own)),
        Accepts::OneOf { words, any_case: false } if !words.split(',').any(|word| word == text) => {
            let help = format!("use one of {words}");
            return Some(INVALID_VALUE.at_value(entry, format!("{name} does not take {}", quote(text))).help(help));
        }
        _ => {}
    }
    if let Some(bounds) = bounds.filter(|bounds| !bounds.contain(value::double(text).unwrap_or_default())) {
        let message = format!("{name} must be {bounds}, not {text}");
        return Some(OUT_OF_RANGE.at_value(entry, message).help(format!("use a value in range: {bounds}")));
    }
    (!catalog::has_effect(config.release, config.mode, &entry.key)).then(|| {
        NO_EFFECT
            .at_key(entry, format!("{name} has no effect on Kafka {} in {} mode", config.release, config.mode))
            .help("remove it")
    })
}
