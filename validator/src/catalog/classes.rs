//! Kafka's own classes that a setting can name, and the releases that have them.

use crate::Release;

pub(crate) const SECURITY: &str = "org.apache.kafka.common.security.";
pub(crate) const KRAFT_AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
pub(crate) const ZOOKEEPER_AUTHORIZER: &str = "kafka.security.authorizer.AclAuthorizer";
pub(crate) const OLD_AUTHORIZER: &str = "kafka.security.auth.SimpleAclAuthorizer";
pub(crate) const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
pub(crate) const SCRAM_MODULE: &str = "org.apache.kafka.common.security.scram.ScramLoginModule";
pub(crate) const OAUTH_MODULE: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";
pub(crate) const KERBEROS_MODULE: &str = "com.sun.security.auth.module.Krb5LoginModule";

/// A class that Kafka or Java brings along.
pub(crate) struct Class {
    pub name: &'static str,
    /// The key that takes it, without any prefix.
    pub key: &'static str,
    pub since: Release,
    /// The first release without it.
    pub gone: Option<Release>,
}

impl Class {
    pub fn is_in(&self, release: Release) -> bool {
        self.since <= release && self.gone.is_none_or(|gone| release < gone)
    }

    const fn new(key: &'static str, name: &'static str) -> Self {
        Self { name, key, since: Release::new(0, 0), gone: None }
    }

    const fn since(self, major: u16, minor: u16) -> Self {
        Self { since: Release::new(major, minor), ..self }
    }

    const fn gone(self, major: u16, minor: u16) -> Self {
        Self { gone: Some(Release::new(major, minor)), ..self }
    }
}

pub(crate) const AUTHORIZER: &str = "authorizer.class.name";
pub(crate) const LOGIN_MODULE: &str = "sasl.jaas.config";
pub(crate) const LOGIN_HANDLER: &str = "sasl.login.callback.handler.class";
pub(crate) const SERVER_HANDLER: &str = "sasl.server.callback.handler.class";
const PRINCIPAL_BUILDER: &str = "principal.builder.class";

#[rustfmt::skip]
pub(crate) static CLASSES: &[Class] = &[
    Class::new(AUTHORIZER, KRAFT_AUTHORIZER).since(3, 2),
    Class::new(AUTHORIZER, ZOOKEEPER_AUTHORIZER).gone(4, 0),
    Class::new(AUTHORIZER, OLD_AUTHORIZER).gone(3, 0),
    Class::new(LOGIN_MODULE, PLAIN_MODULE),
    Class::new(LOGIN_MODULE, SCRAM_MODULE),
    Class::new(LOGIN_MODULE, OAUTH_MODULE),
    Class::new(LOGIN_MODULE, KERBEROS_MODULE),
    Class::new(LOGIN_HANDLER, "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler").since(3, 4),
    Class::new(LOGIN_HANDLER, "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler").since(3, 1).gone(4, 0),
    Class::new(LOGIN_HANDLER, "org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredLoginCallbackHandler"),
    Class::new(SERVER_HANDLER, "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler").since(3, 4),
    Class::new(SERVER_HANDLER, "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerValidatorCallbackHandler").since(3, 1).gone(4, 0),
    Class::new(SERVER_HANDLER, "org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler"),
    Class::new(SERVER_HANDLER, "org.apache.kafka.common.security.plain.internals.PlainServerCallbackHandler"),
    Class::new(PRINCIPAL_BUILDER, "org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder"),
    Class::new(PRINCIPAL_BUILDER, "org.apache.kafka.common.security.auth.DefaultPrincipalBuilder").gone(3, 0),
    Class::new("ssl.engine.factory.class", "org.apache.kafka.common.security.ssl.DefaultSslEngineFactory"),
    Class::new("replica.selector.class", "org.apache.kafka.common.replica.RackAwareReplicaSelector"),
    Class::new("metric.reporters", "org.apache.kafka.common.metrics.JmxReporter"),
];

/// A class's name without its package.
pub(crate) fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}
