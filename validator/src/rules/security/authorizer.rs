//! The keys that Kafka's authorizers read for themselves.

use super::channel::Channel;
use super::mapping::{FOR_CERTIFICATES, FOR_KERBEROS, Mapper};
use super::tls;
use crate::catalog::classes::{AUTHORIZER, KRAFT_AUTHORIZER, OLD_AUTHORIZER, ZOOKEEPER_AUTHORIZER};
use crate::config::Config;
use crate::finding::{Draft, quote};
use crate::parser::{Entry, trim};
use crate::rules::effect::NO_EFFECT;
use crate::{Release, Severity, value};

rules! {
    /// `super.users` has commas or spaces between its principals.
    ///
    /// The separator is a semicolon, because certificate names hold commas. The list is read as one principal that
    /// matches nobody, so brokers and tools are denied. Write `User:a;User:b`.
    SUPER_USERS_SEPARATOR = "super-users-separator", Warning;

    /// An item of `super.users` is not `TYPE:NAME`.
    ///
    /// The authorizer refuses it and the node exits. Write `User:NAME`. Where the authorizer is not known to refuse it,
    /// this is a warning: the item still matches nobody.
    INVALID_SUPER_USER = "invalid-super-user", Error;

    /// A super user is written as no client is named.
    ///
    /// Names are compared exactly, after the mapping rules have changed them, and `*` is no wildcard. A certificate's name
    /// has no spaces after its commas, and Kerberos's default rule keeps only the first part of a principal. Whoever is
    /// meant is held to the ACLs like anybody else. The finding gives the name to write.
    SUPER_USER_UNMATCHED = "super-user-unmatched", Warning;

    /// A space follows a value that Kafka does not trim.
    ///
    /// Before 3.6, the ZooKeeper authorizer reads `allow.everyone.if.no.acl.found` with its trailing space, and the
    /// node exits. Remove the space; `--fix` does.
    TRAILING_SPACE = "trailing-space", Error;

    /// On MSK, `allow.everyone.if.no.acl.found=false` closes whatever has no ACL.
    ///
    /// A configuration cannot name super users, so without ACLs nobody is left who could make one. Make the ACLs first,
    /// those of your admin principal among them. Clients that sign in with IAM are not affected. MSK asks for this
    /// value before it allows public access.
    CLOSED_WITHOUT_ACLS = "closed-without-acls", Warning;
}

pub(super) const SUPER_USERS: &str = "super.users";
pub(super) const ALLOW_EVERYONE: &str = "allow.everyone.if.no.acl.found";

pub(super) fn check(config: &Config, channels: &[Channel], drafts: &mut Vec<Draft>) {
    drafts.extend(trailing_space(config));
    if config.is_node() && config.entry(AUTHORIZER).is_none_or(|class| class.value().is_empty()) {
        drafts.extend(without_authorizer(config));
    }
    let Some(entry) = config.entry(SUPER_USERS) else { return };
    let Some(text) = config.known(entry) else { return };
    let found = form(config, entry, text).or_else(|| separator(entry, text));
    drafts.extend(found.or_else(|| unmatched(config, channels, entry, text)));
}

pub(super) fn closed_on_msk(config: &Config) -> Option<Draft> {
    let entry = config.entry(ALLOW_EVERYONE)?;
    entry.value().eq_ignore_ascii_case("false").then(|| {
        let message = "this locks out every client that no ACL names, admins included, unless it signs in with IAM";
        let help = "make the ACLs first, then write `# kafconf: allow closed-without-acls` above this line";
        CLOSED_WITHOUT_ACLS.at_value(entry, message).help(help)
    })
}

pub(super) fn super_users(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(';').map(trim).filter(|user| !user.is_empty())
}

/// Whether a class of the user's own names the clients of this listener.
pub(super) fn has_own_names(channel: &Channel) -> bool {
    channel
        .entry("principal.builder.class")
        .is_some_and(|class| !class.value().ends_with(".DefaultKafkaPrincipalBuilder"))
}

fn without_authorizer(config: &Config) -> Option<Draft> {
    let closes = config.entry(ALLOW_EVERYONE).filter(|entry| value::boolean(entry.value()) == Some(false));
    let entry = closes.or_else(|| config.entry(SUPER_USERS))?;
    let message = format!("`{}` has no effect: without `{AUTHORIZER}`, everybody may do everything", entry.key);
    let help = "if you set an authorizer, keep `allow.everyone.if.no.acl.found=true` until every client has its ACLs";
    // Naming the super users first is the safe way to bring in an authorizer.
    let severity = if closes.is_some() { Severity::Warning } else { Severity::Note };
    Some(NO_EFFECT.at_key(entry, message).severity(severity).help(help))
}

fn form(config: &Config, entry: &Entry, text: &str) -> Option<Draft> {
    let authorizer = config.text(AUTHORIZER).map(|class| class.value);
    let on_zookeeper = matches!(authorizer, Some(ZOOKEEPER_AUTHORIZER | OLD_AUTHORIZER));
    let (problem, help) = if let Some(user) = super_users(text).find(|user| !user.contains(':')) {
        (format!("{} is not `User:NAME`", quote(user)), format!("write {}", quote(&format!("User:{user}"))))
    } else if on_zookeeper && has_blank_item(&entry.raw) {
        ("the list has an empty item".to_owned(), "remove the extra `;`, or the space after the last".to_owned())
    } else {
        return None;
    };
    Some(if on_zookeeper || (authorizer == Some(KRAFT_AUTHORIZER) && config.since(3, 4)) {
        INVALID_SUPER_USER.at_value(entry, format!("{problem}, so the node would exit")).help(help)
    } else {
        let message = format!("{problem}, so it matches nobody, and most authorizers make the node exit");
        INVALID_SUPER_USER.at_value(entry, message).severity(Severity::Warning).help(help)
    })
}

/// Java's `split` drops the empty items at the end, but not one that holds a space.
fn has_blank_item(raw: &str) -> bool {
    let list = raw.trim_end_matches(';');
    !list.is_empty() && list.split(';').any(|user| trim(user).is_empty())
}

fn separator(entry: &Entry, text: &str) -> Option<Draft> {
    let holds_two = |user: &str| user.split([',', ' ']).skip(1).any(|rest| rest.starts_with("User:"));
    super_users(text).any(holds_two).then(|| {
        let message = "`super.users` takes semicolons between principals, so this is one name that matches nobody";
        SUPER_USERS_SEPARATOR.at_value(entry, message).help("write `;` before each further `User:`")
    })
}

fn unmatched(config: &Config, channels: &[Channel], entry: &Entry, text: &str) -> Option<Draft> {
    if channels.iter().any(has_own_names) {
        return None;
    }
    let mappers = mappers(channels);
    // Only so many and so long, since each name is tried against each rule.
    super_users(text).take(32).filter(|user| user.len() <= 256).find_map(|user| {
        let (kind, name) = user.split_once(':')?;
        let (why, meant) = if kind != "User" {
            // Other authorizers have types of their own, such as `Group`.
            (trim(kind).eq_ignore_ascii_case("User").then_some("the type is `User`, exactly")?, trim(name).to_owned())
        } else if name == "*" {
            let message = "`User:*` is no wildcard among the super users, so it matches nobody";
            return Some(SUPER_USER_UNMATCHED.at_value(entry, message).help("name each one"));
        } else if name.starts_with(' ') || name.starts_with('"') {
            ("spaces and quotes count as part of the name", name.trim_matches([' ', '"']).to_owned())
        } else if name == "anonymous" || name == "Anonymous" {
            ("a client that does not sign in is `ANONYMOUS`", name.to_uppercase())
        } else {
            renamed_certificate(mappers.as_deref(), name).or_else(|| shortened_principal(config, channels, name))?
        };
        let meant = format!("User:{meant}");
        super_users(text).all(|other| other != meant).then(|| {
            let draft = SUPER_USER_UNMATCHED.at_value(entry, format!("{} matches nobody: {why}", quote(user)));
            draft.help(format!("add {}, if that is who is meant", quote(&meant)))
        })
    })
}

/// The rules of the listeners that name clients by their certificates. None if any of them is not known.
fn mappers<'a>(channels: &[Channel<'a>]) -> Option<Vec<Mapper<'a>>> {
    let names_by_certificate = |channel: &&Channel| match channel.protocol {
        Some("SSL") => channel.is_opened && tls::client_auth(channel).is_some_and(|auth| auth.value() != "none"),
        Some(_) => false,
        None => channel.entry(FOR_CERTIFICATES).is_some(),
    };
    let rules = channels.iter().filter(names_by_certificate).map(|channel| channel.text(FOR_CERTIFICATES));
    let mut rules: Vec<&str> = rules.collect::<Option<_>>()?;
    rules.dedup();
    rules.into_iter().map(Mapper::new).collect()
}

/// What Kafka calls the holder of a certificate with this name, if no listener calls it so.
fn renamed_certificate(mappers: Option<&[Mapper]>, name: &str) -> Option<(&'static str, String)> {
    let is_of_certificate = name.starts_with("CN=") || name.contains(",CN=") || name.contains(", CN=");
    if !is_of_certificate {
        return None;
    }
    let mappers = mappers?;
    let is_attribute = |part: &str| {
        let word = part.trim_start().split_once('=').map(|(word, _)| word);
        word.is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    let parts = name.split(',').map(|part| if is_attribute(part) { part.trim_start() } else { part });
    let tight = parts.collect::<Vec<_>>().join(",");
    let users: Vec<String> = mappers.iter().filter_map(|mapper| mapper.apply(&tight)).collect();
    // A rule may have made this very name out of a longer one, as `CN=$1` does.
    let may_be_made = !name.contains(',') && mappers.iter().any(Mapper::writes_attributes);
    match users.first() {
        _ if may_be_made || users.iter().any(|user| user == name) => None,
        Some(user) if *user != tight => {
            Some(("`ssl.principal.mapping.rules` gives that certificate another name", user.clone()))
        }
        _ if tight != name => Some(("Kafka writes a certificate's name without spaces after its commas", tight)),
        _ => None,
    }
}

/// `kafka` for `kafka/host@REALM`, where Kerberos's default rule is in force.
fn shortened_principal(config: &Config, channels: &[Channel], name: &str) -> Option<(&'static str, String)> {
    let (principal, realm) = name.split_once('@')?;
    let uses_kerberos = channels.iter().any(|channel| channel.offered().is_some_and(|all| all.contains(&"GSSAPI")));
    let has_rules = config.entries().any(|entry| entry.key.ends_with(FOR_KERBEROS) && entry.value() != "DEFAULT");
    (config.is_node() && uses_kerberos && !has_rules && realm == realm.to_uppercase()).then(|| {
        let first = principal.split('/').next().unwrap_or_default();
        ("Kerberos's default rule keeps only the first part of a principal", first.to_owned())
    })
}

fn trailing_space(config: &Config) -> Option<Draft> {
    let entry = config.entry(ALLOW_EVERYONE).filter(|entry| entry.value_span.end < entry.span.end)?;
    let untrimmed = config.is_node()
        && config.options.kafka_version.release() < Release::new(3, 6)
        && config.text(AUTHORIZER)?.value == ZOOKEEPER_AUTHORIZER;
    (untrimmed && entry.raw != entry.value()).then(|| {
        let message = "a space follows this value; before Kafka 3.6 the authorizer cannot read it, and the node exits";
        TRAILING_SPACE
            .at_value(entry, message)
            .help("remove the space at the end of the line")
            .edit(entry.value_span.end..entry.span.end, "")
    })
}
