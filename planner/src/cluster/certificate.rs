//! The certificates that nodes show, and the listeners that show them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Node;
use crate::plan::risk::listeners;
use crate::settings::revealed;

/// What a listener has shown in a handshake.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Certificate {
    pub listener: String,
    pub subject: String,
    pub issuer: String,
    /// The id of the key that signed it, if it tells. Two authorities may have one name.
    pub authority_key: Option<String>,
    /// Its SHA-256, in hex.
    pub fingerprint: String,
    pub expires_at: Timestamp,
    /// kafconf's own trust store accepts it.
    pub trusted: bool,
}

/// A listener that speaks TLS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsListener {
    pub name: String,
    /// As `host:port`.
    pub address: String,
}

impl Node {
    /// By the node's own description, so a silent node has none.
    pub fn tls_listeners(&self) -> Vec<TlsListener> {
        let Some(config) = &self.config else { return Vec::new() };
        let values = revealed(&config.effective);
        let own_host = self.address.as_ref().and_then(|address| Some(address.rsplit_once(':')?.0));
        let reach = |name: &str| {
            let within = |key: &str| listeners::address_of(values.get(key)?, name);
            // It has no such listener, and only connects to one of that name.
            let bound = within("listeners")?;
            let (host, port) = within("advertised.listeners").unwrap_or(bound).rsplit_once(':')?;
            let host = if matches!(host, "" | "0.0.0.0" | "[::]") { own_host? } else { host };
            Some(format!("{host}:{port}"))
        };
        let secured = listeners::of(&values).into_iter().filter(|listener| listener.tls);
        secured.filter_map(|it| Some(TlsListener { address: reach(&it.name)?, name: it.name })).collect()
    }
}
