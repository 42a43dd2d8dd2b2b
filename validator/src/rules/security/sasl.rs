//! A listener's SASL mechanisms and their logins.

use super::channel::{Channel, ENABLED, JAAS, Peer};
use super::{jaas, mechanisms};
use crate::config::{Config, Role};
use crate::finding::{Draft, list, quote};
use crate::rules::pairs::CONFLICTING_SETTINGS;
use crate::rules::{classes, nearest, quorum};
use crate::selector::Nodes;
use crate::{Mode, Severity, value};

rules! {
    /// Kafka cannot read a `sasl.jaas.config` value.
    ///
    /// The node exits as it opens the listener. The form is `MODULE required name="value" ...;` with one module and one
    /// semicolon. The finding says which part is wrong, and shows none of the value.
    INVALID_JAAS = "invalid-jaas", Error;

    /// A SASL mechanism has no login in the file.
    ///
    /// The node exits unless its JVM has a JAAS file with a `KafkaServer` section, which kafconf does not see. This is
    /// a warning when other logins are in the file, or the mechanism is Kerberos only by default.
    LOGIN_ELSEWHERE = "login-elsewhere", Note;

    /// A SASL mechanism lacks something without which the node exits.
    ///
    /// Kerberos needs a service name, OAuth's handlers need their endpoints, and a node needs credentials for the
    /// mechanism with which it signs in to others. The finding names the key or option.
    SASL_INCOMPLETE = "sasl-incomplete", Error;

    /// The node starts, but clients or other nodes cannot sign in.
    ///
    /// PLAIN admits only the `user_NAME` options of its own module, a mechanism's name is in upper case, and KRaft has
    /// SCRAM from 3.5 on. When a node that is both broker and controller would refuse itself, this is an error.
    SIGN_IN_FAILS = "sign-in-fails", Warning;

    /// An OAUTHBEARER listener has no handler that verifies tokens.
    ///
    /// Kafka's default takes unsigned tokens and no others, so anybody can sign in under any name. Set
    /// `listener.name.NAME.oauthbearer.sasl.server.callback.handler.class`.
    UNSIGNED_TOKENS = "unsigned-tokens", Warning;

    /// Controllers sign in to each other with SCRAM.
    ///
    /// SCRAM's credentials are in the metadata log, which a controller reads only once there is a quorum. One voter
    /// works; several refuse each other whenever all start at once. Use PLAIN over TLS, or certificates.
    SCRAM_BETWEEN_CONTROLLERS = "scram-between-controllers", Warning;
}

pub(super) const MECHANISMS: [&str; 5] = ["GSSAPI", "OAUTHBEARER", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];

pub(super) fn check(channel: &Channel, drafts: &mut Vec<Draft>) {
    if !channel.may_use_sasl() {
        return;
    }
    drafts.extend([offered_names(channel), not_offered_to_controllers(channel)].into_iter().flatten());
    for mechanism in channel.mechanisms() {
        let mut login = None;
        match channel.entry_for(&mechanism, JAAS) {
            None if channel.is_complete() => drafts.push(login_elsewhere(channel, &mechanism)),
            None => {}
            Some(entry) => match jaas::read(channel.config, entry) {
                Some(Err(fault)) => {
                    let message =
                        format!("Kafka cannot read {}, and would exit: {}", quote(&entry.key), fault.problem());
                    drafts.push(INVALID_JAAS.at_key(entry, message).help(fault.help()));
                }
                Some(Ok(read)) => match classes::login_module(channel.config, entry, &read.module) {
                    Some(wrong) => drafts.push(wrong),
                    None => login = Some((entry, read)),
                },
                None => {}
            },
        }
        mechanisms::check(channel, &mechanism, login.as_ref().map(|(entry, login)| (*entry, login)), drafts);
    }
}

fn offered_names(channel: &Channel) -> Option<Draft> {
    if !channel.is_opened {
        return None;
    }
    let entry = channel.entry(ENABLED)?;
    let offered = channel.offered()?;
    if offered.is_empty() && channel.is_complete() {
        let message = format!("{} offers no mechanism, so nobody can sign in", channel.title());
        return Some(SIGN_IN_FAILS.at_value(entry, message).help(format!("list one, such as `{}`", MECHANISMS[4])));
    }
    let is_slip = |name: &str| {
        let upper = name.to_uppercase();
        nearest(&upper, MECHANISMS.into_iter()).is_some()
            || upper.starts_with("SCRAM")
            || upper.contains(' ')
            || ["KERBEROS", "OAUTH", "PLAINTEXT", "SASL_PLAINTEXT", "SASL_SSL", "SSL"].contains(&upper.as_str())
    };
    // Any other name may be a plugin's, as `AWS_MSK_IAM` is.
    let wrong = offered.iter().find(|name| !MECHANISMS.contains(name) && is_slip(name))?;
    let message = format!("Kafka has no mechanism {}, so nobody can sign in with it", quote(wrong));
    Some(SIGN_IN_FAILS.at_value(entry, message).help(format!("the names are {}", list(MECHANISMS, "and"))))
}

/// `KafkaConfig` checks this for the listener between brokers, but not for that of the controllers.
fn not_offered_to_controllers(channel: &Channel) -> Option<Draft> {
    if !channel.is_opened || channel.dials != Some(Peer::Controllers) {
        return None;
    }
    let mechanism = channel.dialled_with()?;
    let offered = channel.offered().filter(|offered| !offered.contains(&mechanism))?;
    let key = Peer::Controllers.mechanism_key();
    let message = format!(
        "nodes would sign in to the controllers with {}, but {} offers {}",
        quote(mechanism),
        channel.title(),
        list(offered, "and")
    );
    let draft = CONFLICTING_SETTINGS.at_value_or_absent(channel.config.entry(key), key, message);
    Some(draft.help(format!("add it to `{}{ENABLED}`, or set `{key}` to one that is there", channel.prefix)))
}

fn login_elsewhere(channel: &Channel, mechanism: &str) -> Draft {
    let config = channel.config;
    let key = channel.key_for(mechanism, JAAS);
    let message = format!(
        "{} has no login for {} here, so the node exits unless its JVM has a JAAS file with a `KafkaServer` section",
        channel.title(),
        quote(mechanism)
    );
    let names_kerberos = config.entries().any(|entry| {
        entry.key.contains("sasl.kerberos.") || (entry.key.contains("mechanism") && entry.value().contains("GSSAPI"))
    });
    if mechanism == "GSSAPI" && !names_kerberos {
        let is_offered = channel.is_opened && channel.entry(ENABLED).is_none();
        let unset = match channel.dials {
            Some(peer) if !is_offered => peer.mechanism_key(),
            _ => ENABLED,
        };
        let draft = LOGIN_ELSEWHERE.absent(unset, format!("`{unset}` is Kerberos by default, and {message}"));
        return draft
            .severity(Severity::Warning)
            .help("unless you use Kerberos, set it to the mechanism that you do use");
    }
    let has_others = config.entries().any(|entry| entry.key.starts_with("listener.name.") && entry.key.ends_with(JAAS));
    let severity = if has_others { Severity::Warning } else { Severity::Note };
    let help = format!("set {}, unless `-Djava.security.auth.login.config` names such a file", quote(&key));
    LOGIN_ELSEWHERE.absent(&key, message).severity(severity).help(help)
}

pub(super) fn check_controllers(config: &Config, channels: &[Channel], drafts: &mut Vec<Draft>) {
    let Some(entry) = config.entry(Peer::Controllers.mechanism_key()) else { return };
    let is_used = channels
        .iter()
        .any(|channel| !channel.is_complete() || (channel.dials == Some(Peer::Controllers) && channel.may_use_sasl()));
    // A broker may well use SCRAM with controllers that use something else among themselves.
    let roles = config.entry("process.roles").map(|roles| roles.value());
    let is_for_brokers = entry.nodes == Nodes::Brokers
        || config.role() == Some(Role::Broker)
        || roles.is_some_and(|roles| value::items(roles).eq(["broker"]));
    let is_alone = quorum::voters(config).is_some_and(|voters| voters.value.len() == 1);
    if entry.value().starts_with("SCRAM-") && config.mode == Mode::Kraft && is_used && !is_for_brokers && !is_alone {
        let message =
            "controllers cannot check SCRAM credentials until they have a quorum, so they would never form one";
        let help = "between controllers use PLAIN over TLS, or certificates; enable the new mechanism on all before any uses it";
        drafts.push(SCRAM_BETWEEN_CONTROLLERS.at_value(entry, message).help(help));
    }
}
