//! What each SASL mechanism needs besides a login that can be read.

use super::channel::{Channel, ENABLED, Peer};
use super::jaas::Login;
use super::sasl::{SASL_INCOMPLETE, SIGN_IN_FAILS, UNSIGNED_TOKENS};
use crate::catalog::classes::{
    self, KERBEROS_MODULE, LOGIN_HANDLER, OAUTH_MODULE, PLAIN_MODULE, SCRAM_MODULE, SERVER_HANDLER,
};
use crate::config::Role;
use crate::finding::{Draft, quote};
use crate::parser::Entry;
use crate::{Mode, Severity, value};

const SERVICE_NAME: &str = "sasl.kerberos.service.name";
const KEYS_URL: &str = "sasl.oauthbearer.jwks.endpoint.url";
const TOKEN_URL: &str = "sasl.oauthbearer.token.endpoint.url";

/// One mechanism on one listener.
struct Mechanism<'a> {
    channel: &'a Channel<'a>,
    name: &'a str,
    login: Option<(&'a Entry, &'a Login)>,
}

pub(super) fn check(channel: &Channel, name: &str, login: Option<(&Entry, &Login)>, drafts: &mut Vec<Draft>) {
    let mechanism = Mechanism { channel, name, login };
    if let Some(draft) = mechanism.other_module() {
        return drafts.push(draft);
    }
    // What the text lacks may be in the rest of the node's settings.
    if !channel.is_complete() {
        return;
    }
    let found = match name {
        "PLAIN" => [mechanism.credentials(), mechanism.plain_users().or_else(|| mechanism.own_user())],
        "SCRAM-SHA-256" | "SCRAM-SHA-512" => [mechanism.credentials(), mechanism.scram_under_kraft()],
        "OAUTHBEARER" => [mechanism.token_source(), mechanism.token_check()],
        _ => [None, None],
    };
    drafts.extend(found.into_iter().flatten().chain(mechanism.service_name()));
}

impl<'a> Mechanism<'a> {
    fn is_offered(&self) -> bool {
        self.channel.offered().is_some_and(|offered| offered.contains(&self.name))
    }

    /// Whom the node signs in to with this mechanism.
    fn peer(&self) -> Option<Peer> {
        if self.channel.dialled_with() == Some(self.name) { self.channel.dials } else { None }
    }

    fn own(&self, key: &str) -> Option<&'a Entry> {
        self.channel.entry_for(self.name, key)
    }

    /// OAuth's keys may stand under the mechanism, under the listener, or alone.
    fn oauth(&self, key: &str) -> Option<&'a Entry> {
        self.own(key).or_else(|| self.channel.entry(key))
    }

    /// One of Kafka's login modules that belongs to another mechanism.
    fn other_module(&self) -> Option<Draft> {
        let (entry, login) = self.login?;
        let wanted = match self.name {
            "PLAIN" => PLAIN_MODULE,
            "SCRAM-SHA-256" | "SCRAM-SHA-512" => SCRAM_MODULE,
            "OAUTHBEARER" => OAUTH_MODULE,
            "GSSAPI" => KERBEROS_MODULE,
            _ => return None,
        };
        let modules = [PLAIN_MODULE, SCRAM_MODULE, OAUTH_MODULE, KERBEROS_MODULE];
        let given = modules.into_iter().find(|module| *module == login.module && *module != wanted)?;
        let message = format!(
            "`{}` is not the login module of {}, so signing in with it fails",
            classes::simple_name(given),
            self.name
        );
        Some(SIGN_IN_FAILS.at_key(entry, message).help(format!("use `{wanted}`")))
    }

    fn credentials(&self) -> Option<Draft> {
        let (peer, (entry, login)) = (self.peer()?, self.login?);
        let is_kafkas = [PLAIN_MODULE, SCRAM_MODULE].contains(&login.module.as_str());
        let has_other_source = self.channel.entry("sasl.client.callback.handler.class").is_some()
            || self.own("sasl.login.class").is_some();
        let lacking = ["username", "password"].into_iter().find(|option| !login.has(option))?;
        (is_kafkas && !has_other_source).then(|| {
            let message = format!("the login has no `{lacking}`, so the node cannot sign in to {}", peer.name());
            SASL_INCOMPLETE
                .at_key(entry, message)
                .help("add `username=\"...\"` and `password=\"...\"` for the node itself")
        })
    }

    /// The login, if its own options are all the users that the listener admits.
    fn user_list(&self) -> Option<(&'a Entry, &'a Login)> {
        let has_handler =
            self.own(SERVER_HANDLER).is_some_and(|handler| !handler.value().starts_with(classes::SECURITY));
        self.login.filter(|(_, login)| self.is_offered() && !has_handler && login.module == PLAIN_MODULE)
    }

    fn plain_users(&self) -> Option<Draft> {
        let (entry, _) = self.user_list().filter(|(_, login)| !login.names().any(|name| name.starts_with("user_")))?;
        let message =
            format!("the login has no `user_NAME` option, so {} admits nobody with PLAIN", self.channel.title());
        let draft = SIGN_IN_FAILS.at_key(entry, message).severity(self.severity_of_refusal());
        Some(draft.help("add `user_NAME=\"password\"` for each user, the nodes' own included"))
    }

    fn own_user(&self) -> Option<Draft> {
        // Only a node that signs in here needs to be among the users.
        self.peer()?;
        let (entry, login) = self.user_list()?;
        let option = format!("user_{}", login.known("username")?);
        let problem = if login.names().any(value::is_placeholder) {
            return None;
        } else if !login.has(&option) {
            "has no `user_NAME` option"
        } else if login.known(&option)? != login.known("password")? {
            "has another password in its `user_NAME` option"
        } else {
            return None;
        };
        let message = format!("the login's own `username` {problem}, so nodes that share this login refuse each other");
        let draft = SIGN_IN_FAILS.at_key(entry, message).severity(self.severity_of_refusal());
        Some(draft.help("give the nodes' user a `user_NAME` option with the same password"))
    }

    /// The broker in a combined node signs in to the controller in the same node, so no other file can save it.
    fn severity_of_refusal(&self) -> Severity {
        let dials_itself = self.peer() == Some(Peer::Controllers) && self.channel.config.role() == Some(Role::Combined);
        if dials_itself { Severity::Error } else { Severity::Warning }
    }

    fn scram_under_kraft(&self) -> Option<Draft> {
        let config = self.channel.config;
        let lacks_scram = config.mode == Mode::Kraft && !config.since(3, 5) && self.own(SERVER_HANDLER).is_none();
        if !lacks_scram || !self.is_offered() {
            return None;
        }
        let entry = self.channel.entry(ENABLED)?;
        let message =
            format!("under KRaft, Kafka {} cannot store SCRAM credentials, so nobody can sign in", config.release);
        Some(SIGN_IN_FAILS.at_value(entry, message).help("use another mechanism, or Kafka 3.5 or later"))
    }

    /// Where a listener offers Kerberos, Kafka wants a service name for the login of each of its mechanisms.
    fn service_name(&self) -> Option<Draft> {
        let offers_kerberos = self.is_offered() && self.channel.offered()?.contains(&"GSSAPI");
        if !(self.name == "GSSAPI" || offers_kerberos) || self.own("sasl.login.class").is_some() {
            return None;
        }
        let (entry, login) = self.login?;
        let Some(setting) = self.channel.entry(SERVICE_NAME) else {
            return (!login.has("serviceName")).then(|| {
                let message =
                    format!("{} uses Kerberos without a service name, so the node would exit", self.channel.title());
                SASL_INCOMPLETE
                    .absent(SERVICE_NAME, message)
                    .help("set it to the first part of the nodes' principals, such as `kafka`")
            });
        };
        (login.known("serviceName")? != self.channel.config.known(setting)?).then(|| {
            let message =
                format!("the login's `serviceName` differs from {}, so the node would exit", quote(&setting.key));
            SASL_INCOMPLETE.at_key(entry, message).help("keep the one that is the first part of the nodes' principals")
        })
    }

    /// Whether a handler is Kafka's own for OpenID Connect, with none of its parts replaced.
    fn is_oidc(&self, handler: &Entry, simple_name: &str, part: &str) -> bool {
        let class = handler.value();
        class.starts_with(classes::SECURITY) && classes::simple_name(class) == simple_name && self.oauth(part).is_none()
    }

    fn lacks(&self, handler: &Entry, key: &str, help: &str) -> Option<Draft> {
        self.oauth(key).is_none_or(|entry| entry.value().is_empty()).then(|| {
            let message = format!("this handler needs `{key}`, so the node would exit");
            SASL_INCOMPLETE
                .at_value(handler, message)
                .help(format!("set {} {help}", quote(&self.channel.key_for(self.name, key))))
        })
    }

    /// How the node gets a token of its own. Kafka asks for one even on a listener that it never dials.
    fn token_source(&self) -> Option<Draft> {
        if let Some(handler) = self.own(LOGIN_HANDLER) {
            if !self.is_oidc(handler, "OAuthBearerLoginCallbackHandler", "sasl.oauthbearer.jwt.retriever.class") {
                return None;
            }
            return self
                .lacks(handler, TOKEN_URL, "to where the provider issues tokens")
                .or_else(|| self.url(TOKEN_URL));
        }
        let (entry, login) = self.login.filter(|(_, login)| login.module == OAUTH_MODULE)?;
        let claim = login.known("unsecuredLoginPrincipalClaimName").unwrap_or("sub");
        if login.has(&format!("unsecuredLoginStringClaim_{claim}")) || self.own("sasl.login.class").is_some() {
            return None;
        }
        let handler = quote(&self.channel.key_for(self.name, LOGIN_HANDLER));
        if let Some(peer) = self.peer() {
            let message = format!("the node has no way to get a token, so it cannot sign in to {}", peer.name());
            return Some(SASL_INCOMPLETE.at_key(entry, message).help(format!("set {handler}")));
        }
        login.names().next().map(|_| {
            let message =
                "with options but no login handler, Kafka makes an unsigned token, and exits as that has no subject";
            let help = format!("set {handler}, or add the option `unsecuredLoginStringClaim_sub=\"unused\"`");
            SASL_INCOMPLETE.at_key(entry, message).help(help)
        })
    }

    fn token_check(&self) -> Option<Draft> {
        if !self.is_offered() {
            return None;
        }
        let handler = self.own(SERVER_HANDLER).filter(|handler| !handler.value().contains(".unsecured."));
        let Some(handler) = handler else {
            let message =
                format!("{} takes unsigned tokens only, so anybody can sign in under any name", self.channel.title());
            let key = self.channel.key_for(self.name, SERVER_HANDLER);
            let help = format!("once its clients have signed tokens, set {} and `{KEYS_URL}`", quote(&key));
            return Some(UNSIGNED_TOKENS.absent(&key, message).help(help));
        };
        if !self.is_oidc(handler, "OAuthBearerValidatorCallbackHandler", "sasl.oauthbearer.jwt.validator.class") {
            return None;
        }
        (self.lacks(handler, KEYS_URL, "to where the provider publishes its keys"))
            .or_else(|| self.unverified(handler, "audience"))
            .or_else(|| self.unverified(handler, "issuer"))
            .or_else(|| self.url(KEYS_URL))
    }

    /// From 4.4 on, a token's audience and issuer must be checked unless the settings say otherwise.
    fn unverified(&self, handler: &Entry, claim: &str) -> Option<Draft> {
        let waiver = self.oauth(&format!("sasl.oauthbearer.allow.unverified.{claim}"));
        if !self.channel.config.since(4, 4) || waiver.is_some_and(|entry| value::boolean(entry.value()) != Some(false))
        {
            return None;
        }
        self.lacks(
            handler,
            &format!("sasl.oauthbearer.expected.{claim}"),
            &format!("to the {claim} in your clients' tokens"),
        )
    }

    fn url(&self, key: &str) -> Option<Draft> {
        let entry = self.oauth(key)?;
        let url = self.channel.config.known(entry)?.to_lowercase();
        if !["https:", "http:", "file:"].iter().any(|scheme| url.starts_with(scheme)) {
            let message =
                format!("{} is no `https:`, `http:` or `file:` URL, so the node would exit", quote(&entry.key));
            return Some(SASL_INCOMPLETE.at_key(entry, message).help("write the whole URL"));
        }
        self.channel.config.since(4, 0).then(|| {
            let message = "from Kafka 4.0 on, the node exits unless its JVM is allowed to open this URL";
            let help = "list it in `-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls`";
            SASL_INCOMPLETE.at_key(entry, message).severity(Severity::Note).help(help)
        })
    }
}
