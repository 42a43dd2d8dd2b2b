//! A listener's key store, trust store and protocols, as Kafka's `DefaultSslEngineFactory` takes them.

use super::channel::{Channel, Peer};
use crate::config::Config;
use crate::finding::{Draft, list, quote};
use crate::parser::Entry;
use crate::rules::effect::NO_EFFECT;
use crate::{Release, Severity, value};

rules! {
    /// A TLS listener's store settings do not fit together.
    ///
    /// The node exits as it opens the listener. A JKS or PKCS12 key store needs a location and a password. A PEM store
    /// takes no store password, and is either a file or text in the settings. Each key falls back by itself from
    /// `listener.name.NAME.KEY` to `KEY`, and an empty value counts as set. A file whose name does not fit its type
    /// is a warning.
    TLS_STORE = "tls-store", Error;

    /// A TLS listener has no key store, or demands certificates without a trust store.
    ///
    /// Without a key store the node starts and every handshake fails; on the listener between brokers it exits, which
    /// is an error. Without a trust store, Java's public authorities decide who may connect; where that
    /// concerns only the nodes' own certificates, this is a note. Add the store. A PKCS12 trust store without its
    /// password looks empty.
    TLS_NO_STORE = "tls-no-store", Warning;

    /// A TLS protocol, cipher suite or host name check is none that Java knows.
    ///
    /// The node exits, or every handshake fails. Use Java's names, such as `TLSv1.3` and `TLS_AES_256_GCM_SHA384`.
    /// Protocols that Java knows but has turned off are a warning.
    TLS_PROTOCOL = "tls-protocol", Error;
}

const CLIENT_AUTH: &str = "ssl.client.auth";
const KEY_PASSWORD: &str = "ssl.key.password";
const PRIVATE_KEY: &str = "ssl.keystore.key";
const CHAIN: &str = "ssl.keystore.certificate.chain";
const CERTIFICATES: &str = "ssl.truststore.certificates";

/// The keys of a key store or of a trust store.
struct Store {
    name: &'static str,
    kind: &'static str,
    location: &'static str,
    password: &'static str,
    /// Holds PEM text in place of a file.
    inline: &'static str,
}

const KEYS: Store = Store {
    name: "key store",
    kind: "ssl.keystore.type",
    location: "ssl.keystore.location",
    password: "ssl.keystore.password",
    inline: PRIVATE_KEY,
};
const TRUST: Store = Store {
    name: "trust store",
    kind: "ssl.truststore.type",
    location: "ssl.truststore.location",
    password: "ssl.truststore.password",
    inline: CERTIFICATES,
};

pub(super) fn check(channel: &Channel, drafts: &mut Vec<Draft>) {
    // Another engine reads these keys in its own way.
    if !channel.may_use_tls() || channel.entry("ssl.engine.factory.class").is_some() {
        return;
    }
    for store in [&KEYS, &TRUST] {
        let found = conflict(channel, store).or_else(|| incomplete(channel, store));
        drafts.extend(found.or_else(|| wrong_type(channel, store)).or_else(|| wrong_file(channel, store)));
    }
    drafts.extend([PRIVATE_KEY, CHAIN, CERTIFICATES].iter().filter_map(|key| pem_text(channel, key)));
    if !has_provider(channel) {
        let checks = [
            no_key_store,
            no_trust_store,
            locked_trust_store,
            context_protocol,
            enabled_protocols,
            ciphers,
            host_name_check,
        ];
        drafts.extend(checks.iter().filter_map(|check| check(channel)));
    }
}

/// Whether a security provider may bring keys, store types and protocols of its own.
fn has_provider(channel: &Channel) -> bool {
    let is_other = |key, usual: &[&str]| {
        channel.entry(key).is_some_and(|entry| !usual.iter().any(|name| name.eq_ignore_ascii_case(entry.value())))
    };
    is_other("security.providers", &[""])
        || is_other("ssl.provider", &["SunJSSE"])
        || is_other("ssl.keymanager.algorithm", &["SunX509", "NewSunX509", "PKIX"])
}

fn exits(channel: &Channel, entry: &Entry, problem: &str) -> Draft {
    TLS_STORE.at_key(entry, format!("{problem}, so the node would exit as it sets up {}", channel.title()))
}

/// Two keys that are set, and exclude each other.
fn conflict(channel: &Channel, store: &Store) -> Option<Draft> {
    let (location, inline, kind) =
        (channel.entry(store.location), channel.entry(store.inline), channel.text(store.kind));
    if let (Some(inline), Some(location)) = (inline, location) {
        let problem = format!("both {} and {} give the {}", quote(&inline.key), quote(&location.key), store.name);
        return Some(exits(channel, location, &problem).help(remove(channel, location)));
    }
    if let (Some(inline), Some(kind)) = (inline, kind)
        && kind != "PEM"
    {
        let problem =
            format!("{} holds PEM text, but the {}'s type is {}", quote(&inline.key), store.name, quote(kind));
        return Some(exits(channel, inline, &problem).help(format!("set `{}{}=PEM`", channel.prefix, store.kind)));
    }
    if kind != Some("PEM") {
        return None;
    }
    let password = channel.entry(store.password)?;
    let problem = format!("a PEM {} takes no password, but {} is set", store.name, quote(&password.key));
    let hint =
        if store.inline == PRIVATE_KEY { "; an encrypted key's password goes in `ssl.key.password`" } else { "" };
    Some(exits(channel, password, &problem).help(remove(channel, password) + hint))
}

/// The advice to remove a line, which other listeners may depend on if it has no prefix.
fn remove(channel: &Channel, entry: &Entry) -> String {
    let has_own_stores =
        [KEYS.kind, TRUST.kind, PRIVATE_KEY, CERTIFICATES].iter().any(|key| channel.own(key).is_some());
    if has_own_stores && !entry.key.starts_with(&channel.prefix) {
        "move the line under the prefixes of the listeners that need it: no listener can unset it".to_owned()
    } else {
        "remove the line, as even an empty value counts".to_owned()
    }
}

/// A key that is set, and lacks its partner.
fn incomplete(channel: &Channel, store: &Store) -> Option<Draft> {
    if !channel.is_complete() {
        return None;
    }
    let has = |key| channel.entry(key).is_some();
    let is_key_store = store.inline == PRIVATE_KEY;
    let is_pem = channel.text(store.kind)? == "PEM";
    let (given, lacking) = if is_key_store && has(PRIVATE_KEY) != has(CHAIN) {
        if has(CHAIN) { (CHAIN, PRIVATE_KEY) } else { (PRIVATE_KEY, CHAIN) }
    } else if has(store.password) && !has(store.location) {
        (store.password, store.location)
    } else if is_key_store && has(store.location) && !is_pem && !has(store.password) {
        (store.location, store.password)
    } else if is_key_store && has(store.location) && is_pem && !has(KEY_PASSWORD) && needs_encrypted_pem(channel) {
        (store.location, KEY_PASSWORD)
    } else {
        return None;
    };
    if channel.config.unknowable.contains(lacking) {
        // A container's image may give the key that the text lacks.
        return None;
    }
    let given = channel.entry(given)?;
    let lacking = format!("{}{lacking}", if given.key.starts_with(&channel.prefix) { &channel.prefix } else { "" });
    let message = format!(
        "{} is set but {} is not, so the node would exit as it sets up {}",
        quote(&given.key),
        quote(&lacking),
        channel.title()
    );
    let draft = TLS_STORE.absent(&lacking, message);
    Some(if channel.config.text("password.encoder.secret").is_some() {
        draft.severity(Severity::Warning).help("set it, unless ZooKeeper holds it for this broker")
    } else if !is_pem && looks_like_pem(given.value()) {
        draft.help(format!("for a PEM file, set `{}=PEM`; any other store needs both", store.kind))
    } else {
        draft.help("set both")
    })
}

fn needs_encrypted_pem(channel: &Channel) -> bool {
    channel.config.options.kafka_version.release() < Release::new(3, 2)
}

fn looks_like_pem(path: &str) -> bool {
    [".pem", ".crt"].iter().any(|ending| path.ends_with(ending))
}

fn wrong_type(channel: &Channel, store: &Store) -> Option<Draft> {
    const JAVAS: [&str; 6] = ["JKS", "PKCS12", "JCEKS", "PKCS11", "DKS", "CaseExactJKS"];
    let entry = channel.entry(store.kind)?;
    if channel.is_complete() && channel.entry(store.location).is_none() {
        // Without a file, Java never looks the type up.
        return None;
    }
    let kind = channel.config.known(entry)?;
    if kind == "PEM" || JAVAS.iter().any(|known| known.eq_ignore_ascii_case(kind)) {
        return None;
    }
    let help = match kind.to_uppercase().as_str() {
        "PEM" => "write `PEM`, in upper case",
        "P12" | "PFX" | "PKCS#12" | "PKCS" => "write `PKCS12`",
        "" | "CRT" | "X509" | "X.509" => "write `JKS`, `PKCS12` or `PEM`",
        // A provider in the JVM's own settings may know it, as one knows BCFKS.
        _ => return None,
    };
    Some(exits(channel, entry, &format!("Java has no store type {}", quote(kind))).help(help))
}

fn wrong_file(channel: &Channel, store: &Store) -> Option<Draft> {
    let location = channel.entry(store.location)?;
    let path = channel.config.known(location)?;
    if path.is_empty() {
        let draft = exits(channel, location, &format!("{} is empty", quote(&location.key)));
        return Some(draft.help("name the file, or remove the line together with the store's password"));
    }
    let kind = channel.text(store.kind)?;
    let is_binary = [".jks", ".p12", ".pfx"].iter().any(|ending| path.ends_with(ending));
    let is_other = if kind == "PEM" { is_binary } else { looks_like_pem(path) };
    is_other.then(|| {
        let message = format!("by its name this is no {} file, and the node exits if it cannot read it", quote(kind));
        let help = format!("make `{}` say what the file holds", store.kind);
        TLS_STORE.at_value(location, message).severity(Severity::Warning).help(help)
    })
}

/// Only the lines that open the text are looked at, and none of it is shown.
fn pem_text(channel: &Channel, key: &str) -> Option<Draft> {
    let entry = channel.entry(key)?;
    let text = channel.config.known(entry)?;
    let label = if key == PRIVATE_KEY { "PRIVATE KEY" } else { "CERTIFICATE" };
    let (problem, help) = if !text.contains("-BEGIN") || text.matches(label).count() < 2 {
        (
            format!("holds no {label} between a BEGIN and an END line"),
            "give the PEM text itself, and end each of its lines with ` \\`; a file's path goes in the store's location",
        )
    } else if text.split_once(&format!("{label}-")).is_some_and(|(_, rest)| is_glued(rest)) {
        ("has no space after its BEGIN line".to_owned(), "write a space before the `\\` that ends each line")
    } else if key != PRIVATE_KEY {
        return None;
    } else if text.contains("BEGIN RSA") || text.contains("BEGIN EC") {
        ("is not in PKCS#8, the only form that Kafka reads".to_owned(), "convert it with `openssl pkcs8 -topk8`")
    } else {
        match (text.contains("BEGIN ENCRYPTED"), channel.entry(KEY_PASSWORD)) {
            (true, None) if channel.is_complete() => ("is encrypted".to_owned(), "set `ssl.key.password`"),
            (false, Some(_)) => (
                "is not encrypted, but has a password".to_owned(),
                "keep `ssl.key.password` only for the listeners whose keys are encrypted",
            ),
            _ => return None,
        }
    };
    Some(exits(channel, entry, &format!("{} {problem}", quote(&entry.key))).help(help))
}

/// Whether the body follows the dashes of a BEGIN line at once, as it does when Java has joined the lines.
fn is_glued(after_label: &str) -> bool {
    !after_label.trim_start_matches('-').starts_with(char::is_whitespace)
}

fn no_key_store(channel: &Channel) -> Option<Draft> {
    let has_any = [KEYS.location, KEYS.password, PRIVATE_KEY, CHAIN].iter().any(|key| channel.entry(key).is_some());
    if has_any || !channel.is_complete() || !channel.is_opened {
        return None;
    }
    // Kafka tries a handshake with itself on this listener alone.
    let exits = channel.dials == Some(Peer::Brokers) && channel.config.text("password.encoder.secret").is_none();
    let harm = if exits { "the node would exit" } else { "every handshake on it fails" };
    let draft =
        channel.at_protocol(&TLS_NO_STORE, format!("{} uses TLS but has no key store, so {harm}", channel.title()));
    let draft = draft.help(format!("set `{0}`, or `{1}{0}` for this listener alone", KEYS.location, channel.prefix));
    Some(if exits { draft.severity(Severity::Error) } else { draft })
}

/// The listener's `ssl.client.auth`. A SASL_SSL listener does not fall back on the node's.
pub(super) fn client_auth<'a>(channel: &Channel<'a>) -> Option<&'a Entry> {
    match channel.protocol? {
        "SSL" => channel.entry(CLIENT_AUTH),
        "SASL_SSL" => channel.own(CLIENT_AUTH),
        _ => None,
    }
}

fn no_trust_store(channel: &Channel) -> Option<Draft> {
    if [TRUST.location, TRUST.password, CERTIFICATES].iter().any(|key| channel.entry(key).is_some()) {
        return None;
    }
    let title = channel.title();
    if let Some(demand) = client_auth(channel).filter(|entry| channel.is_opened && entry.value() == "required") {
        let message = format!(
            "{title} demands certificates but has no trust store, so it admits those that Java's own authorities signed, and no others"
        );
        let help = format!("set `{}` to the authorities of your clients", TRUST.location);
        return Some(TLS_NO_STORE.at_value(demand, message).help(help));
    }
    let message = format!(
        "{title} has no trust store, so the node reaches {} only if Java's own authorities signed their certificates",
        channel.dials?.name()
    );
    let help = format!("with an authority of your own, set `{}`", TRUST.location);
    Some(TLS_NO_STORE.absent(TRUST.location, message).severity(Severity::Note).help(help))
}

/// Java reads a JKS store's certificates without its password, but passes over the encrypted ones of a PKCS12 store.
fn locked_trust_store(channel: &Channel) -> Option<Draft> {
    let is_used = channel.dials.is_some() || client_auth(channel).is_some_and(|auth| auth.value() != "none");
    if !is_used {
        return None;
    }
    let (location, path) = written(channel, TRUST.location)?;
    let kind = channel.text(TRUST.kind)?;
    let is_pkcs12 = kind.eq_ignore_ascii_case("PKCS12") || path.ends_with(".p12") || path.ends_with(".pfx");
    (is_pkcs12 && kind != "PEM" && channel.entry(TRUST.password).is_none()).then(|| {
        let message = "without its password a PKCS12 trust store looks empty, so no certificate is trusted";
        let help = format!("set `{}`, unless the store was made without one", TRUST.password);
        TLS_NO_STORE.at_value(location, message).help(help)
    })
}

/// `ssl.client.auth` that asks nobody for a certificate.
pub(super) fn check_client_auth(config: &Config, channels: &[Channel], drafts: &mut Vec<Draft>) {
    let Some(entry) = config.entry(CLIENT_AUTH).filter(|entry| matches!(entry.value(), "required" | "requested"))
    else {
        return;
    };
    let opened = || channels.iter().filter(|channel| channel.is_opened);
    if opened().any(|channel| matches!(channel.protocol, None | Some("SSL"))) {
        return;
    }
    let mut with_sasl = opened().filter(|channel| channel.protocol == Some("SASL_SSL")).peekable();
    if with_sasl.peek().is_none() {
        let message = format!("`{CLIENT_AUTH}` has no effect: no listener of this node uses TLS");
        drafts.push(NO_EFFECT.at_key(entry, message).help("remove it, unless a TLS listener is to follow"));
    } else if let Some(channel) = with_sasl.find(|channel| channel.own(CLIENT_AUTH).is_none()) {
        let message = format!(
            "`{CLIENT_AUTH}` has no effect on a SASL_SSL listener, so {} asks for no certificate",
            channel.title()
        );
        let help = format!("once all its clients have certificates, set `{}{CLIENT_AUTH}`", channel.prefix);
        drafts.push(NO_EFFECT.at_key(entry, message).help(help));
    }
}

/// A key's entry and value, if the text sets it to something plain.
fn written<'a>(channel: &Channel<'a>, key: &str) -> Option<(&'a Entry, &'a str)> {
    let entry = channel.entry(key)?;
    Some((entry, channel.config.known(entry)?))
}

const PROTOCOLS: [&str; 6] = ["TLSv1.3", "TLSv1.2", "TLSv1.1", "TLSv1", "SSLv3", "SSLv2Hello"];

fn context_protocol(channel: &Channel) -> Option<Draft> {
    let (entry, name) = written(channel, "ssl.protocol")?;
    let mut known = PROTOCOLS[..5].iter().chain(&["TLS", "SSL"]);
    (!known.any(|known| known.eq_ignore_ascii_case(name))).then(|| {
        let message = format!("Java has no protocol {}, so the node would exit", quote(name));
        TLS_PROTOCOL
            .at_value(entry, message)
            .help("write one, such as `TLSv1.3`; a list goes in `ssl.enabled.protocols`")
    })
}

fn enabled_protocols(channel: &Channel) -> Option<Draft> {
    let (entry, names) = written(channel, "ssl.enabled.protocols").filter(|(_, names)| !names.is_empty())?;
    if let Some(name) = value::items(names).find(|name| !PROTOCOLS.contains(name)) {
        let message = format!("Java has no protocol {}, so no TLS connection can be set up", quote(name));
        return Some(TLS_PROTOCOL.at_value(entry, message).help(format!("write {}", list(&PROTOCOLS[..2], "or"))));
    }
    value::items(names).all(|name| !PROTOCOLS[..2].contains(&name)).then(|| {
        let message =
            "Java has turned all of these protocols off, so every handshake fails unless the JVM allows them again";
        TLS_PROTOCOL.at_value(entry, message).severity(Severity::Warning).help("add `TLSv1.2`")
    })
}

fn ciphers(channel: &Channel) -> Option<Draft> {
    let (entry, names) = written(channel, "ssl.cipher.suites")?;
    let is_javas = |name: &str| {
        (name.starts_with("TLS_") || name.starts_with("SSL_"))
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let name = value::items(names).find(|name| !is_javas(name))?;
    let message = format!("Java has no cipher suite {}, so no TLS connection can be set up", quote(name));
    let help = "write Java's names, not OpenSSL's, with commas between: `TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384`";
    Some(TLS_PROTOCOL.at_value(entry, message).help(help))
}

fn host_name_check(channel: &Channel) -> Option<Draft> {
    let (entry, name) = written(channel, "ssl.endpoint.identification.algorithm")?;
    let is_used = channel.dials.is_some() || !channel.is_complete();
    let is_known = ["", "https", "ldap", "ldaps"].iter().any(|known| known.eq_ignore_ascii_case(name));
    (is_used && !is_known).then(|| {
        let message = format!("Java has no host name check {}, so the node's own TLS connections fail", quote(name));
        let draft = TLS_PROTOCOL.at_value(entry, message).severity(Severity::Warning);
        draft.help("write `https`, or leave the value empty for no check")
    })
}
