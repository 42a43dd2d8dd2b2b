//! Keys that Kafka ignores because of the prefix that they have, or lack.

use super::channel::{Channel, ENABLED, JAAS};
use super::sasl::MECHANISMS;
use crate::catalog;
use crate::config::Config;
use crate::finding::{Draft, quote};
use crate::parser::Entry;
use crate::rules::effect::NO_EFFECT;

rules! {
    /// Kafka ignores a security key because of its prefix.
    ///
    /// A login and its handlers are read only as `listener.name.NAME.MECHANISM.KEY`, with both names in lower case, as
    /// in `listener.name.clients.scram-sha-512.sasl.jaas.config`. TLS keys take the listener alone, and most other keys
    /// no prefix at all. The setting has not been in force, so check its value before you correct the key.
    WRONG_PREFIX = "wrong-prefix", Warning;
}

/// Read only under a listener and a mechanism.
const NEED_MECHANISM: [&str; 4] =
    [JAAS, "sasl.login.callback.handler.class", "sasl.login.class", "sasl.server.callback.handler.class"];

/// How the keys begin that may stand under a mechanism.
const TAKE_MECHANISM: [&str; 5] =
    ["connections.max.reauth.ms", "sasl.login.connect.", "sasl.login.read.", "sasl.login.retry.", "sasl.oauthbearer."];

/// The keys beside `ssl.*` and `sasl.*` that a listener may have for itself.
const TAKE_LISTENER: [&str; 6] = [
    "connections.max.reauth.ms",
    "max.connection.creation.rate",
    "max.connections",
    "num.network.threads",
    "principal.builder.class",
    "security.providers",
];

pub(super) fn check(config: &Config, channels: &[Channel], drafts: &mut Vec<Draft>) {
    for entry in config.entries().filter(|entry| catalog::key(config.release, &entry.key).is_some()) {
        drafts.extend(match catalog::split_listener(&entry.key) {
            Some((listener, rest)) => under_listener(channels, entry, listener, rest),
            None => NEED_MECHANISM.contains(&entry.key.as_str()).then(|| lacks_mechanism(channels, entry, &entry.key)),
        });
    }
}

/// A key that no release has, but that ends like a security key and begins like a try at a prefix.
pub(in crate::rules) fn malformed(entry: &Entry) -> Option<Draft> {
    let key = entry.key.as_str();
    let is_mechanism = |start: &str| MECHANISMS.iter().any(|name| name.eq_ignore_ascii_case(start));
    let ends = key.match_indices('.').take(12).map(|(at, _)| (&key[..at], &key[at + 1..]));
    let (_, bare) = ends
        .filter(|(start, _)| start.starts_with("listener") || is_mechanism(start))
        .find(|(_, end)| (end.starts_with("ssl.") || end.starts_with("sasl.")) && catalog::is_known(end))?;
    let help = if NEED_MECHANISM.contains(&bare) {
        format!("write `listener.name.NAME.MECHANISM.{bare}`, keeping any `_` and `-` of both names")
    } else {
        format!("write `listener.name.NAME.{bare}`, keeping any `_` and `-` of the name")
    };
    Some(ignored(entry, "its prefix is not one that Kafka reads").help(help))
}

fn ignored(entry: &Entry, why: &str) -> Draft {
    WRONG_PREFIX.at_key(entry, format!("Kafka ignores {}: {why}", quote(&entry.key)))
}

fn lacks_mechanism(channels: &[Channel], entry: &Entry, bare: &str) -> Draft {
    let mut with_sasl = channels.iter().filter(|channel| channel.is_complete() && channel.may_use_sasl());
    let example = with_sasl.find_map(|channel| {
        let lacking = channel.mechanisms().into_iter().find(|name| channel.entry_for(name, bare).is_none())?;
        Some(channel.key_for(&lacking, bare))
    });
    let meant = example.unwrap_or_else(|| format!("listener.name.NAME.MECHANISM.{bare}"));
    ignored(entry, "a node reads it only under a listener and a mechanism")
        .help(format!("remove it, or write {} to put it in force, in place of any JAAS file", quote(&meant)))
}

/// `rest` is what follows `listener.name.NAME.`.
fn under_listener(channels: &[Channel], entry: &Entry, listener: &str, rest: &str) -> Option<Draft> {
    // A listener that the node lacks has a finding already.
    let channel = channels.iter().find(|channel| channel.name.eq_ignore_ascii_case(listener))?;
    if !entry.key.starts_with(&channel.prefix) {
        let draft = ignored(entry, "the listener's name must be in lower case");
        return (!channel.is_complete()).then(|| draft.help(format!("begin it with {}", quote(&channel.prefix))));
    }
    let bare =
        catalog::unprefixed(&entry.key).find(|name| !name.starts_with("listener.name.") && catalog::is_known(name))?;
    let mechanism = rest.strip_suffix(bare)?.strip_suffix('.');
    let is_security = bare.starts_with("ssl.") || (bare.starts_with("sasl.") && !bare.starts_with("sasl.mechanism."));
    if !is_security && !TAKE_LISTENER.contains(&bare) {
        let help = format!("remove it; `{bare}` would hold for every listener");
        return Some(ignored(entry, "a listener has no value of its own for this key").help(help));
    }
    if let Some(draft) = other_protocol(channel, entry, bare) {
        return Some(draft);
    }
    let Some(mechanism) = mechanism else {
        return NEED_MECHANISM.contains(&bare).then(|| lacks_mechanism(std::slice::from_ref(channel), entry, bare));
    };
    if !NEED_MECHANISM.contains(&bare) && !TAKE_MECHANISM.iter().any(|start| bare.starts_with(start)) {
        let help = format!("write {}", quote(&format!("{}{bare}", channel.prefix)));
        return Some(ignored(entry, "this key takes no mechanism").help(help));
    }
    let respelled = mechanism.to_uppercase().replace('_', "-");
    let meant = if MECHANISMS.contains(&respelled.as_str()) { respelled } else { mechanism.to_uppercase() };
    if meant.to_lowercase() != mechanism {
        let help = format!("write {}", quote(&channel.key_for(&meant, bare)));
        return Some(ignored(entry, "the mechanism's name must be in lower case, with its hyphens").help(help));
    }
    let is_known = channel.is_complete()
        && channel.offered().is_some()
        && channel.dials.is_some() == channel.dialled_with().is_some();
    (is_known && !channel.mechanisms().iter().any(|used| used.eq_ignore_ascii_case(mechanism))).then(|| {
        let message =
            format!("{} has no effect: {} does not use {}", quote(&entry.key), channel.title(), quote(&meant));
        let key = match channel.dials {
            Some(peer) if !channel.is_opened => peer.mechanism_key(),
            _ => ENABLED,
        };
        NO_EFFECT.at_key(entry, message).help(format!("name the mechanism in `{key}`, or remove the line"))
    })
}

/// A TLS key on a listener without TLS, or a SASL key on one without SASL.
fn other_protocol(channel: &Channel, entry: &Entry, bare: &str) -> Option<Draft> {
    let is_unused =
        (bare.starts_with("ssl.") && !channel.may_use_tls()) || (bare.starts_with("sasl.") && !channel.may_use_sasl());
    // `ssl.client.auth=none` promises nothing that the listener does not keep.
    if !is_unused || entry.value() == "none" {
        return None;
    }
    let protocol = channel.protocol?;
    let message = format!("{} has no effect: {} is {protocol}", quote(&entry.key), channel.title());
    let help =
        "remove it, or add a secured listener and move clients there: another protocol on this one locks them out";
    Some(NO_EFFECT.at_key(entry, message).help(help))
}
