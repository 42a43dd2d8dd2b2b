//! A broker's listeners, from the values that it runs.

use kafconf_validator::{Settings, catalog};

pub(crate) struct Listener {
    pub name: String,
    pub tls: bool,
    pub sasl: bool,
}

impl Listener {
    /// The name of its own form of a key.
    pub fn key(&self, bare: &str) -> String {
        format!("listener.name.{}.{bare}", self.name.to_ascii_lowercase())
    }

    pub fn offers(&self, mechanism: &str, values: &Settings) -> bool {
        const KEY: &str = "sasl.enabled.mechanisms";
        let listed = values.get(&self.key(KEY)).or(values.get(KEY));
        self.sasl && listed.is_none_or(|list| list.split(',').any(|item| item.trim() == mechanism))
    }
}

/// The broker's own listeners, and those on which it reaches the controllers.
pub(crate) fn of(values: &Settings) -> Vec<Listener> {
    let own = items(values, "listeners").filter_map(|listener| listener.split("://").next());
    let mut listeners: Vec<Listener> = Vec::new();
    for name in own.chain(items(values, "controller.listener.names")) {
        if listeners.iter().all(|known| !known.name.eq_ignore_ascii_case(name)) {
            let protocol = protocol_in(values.get("listener.security.protocol.map"), name);
            let (tls, sasl) = (protocol.ends_with("SSL"), protocol.starts_with("SASL_"));
            listeners.push(Listener { name: name.to_owned(), tls, sasl });
        }
    }
    listeners
}

/// The protocol that a value of `listener.security.protocol.map` gives a listener.
pub(crate) fn protocol_in(map: Option<&String>, listener: &str) -> String {
    let mut entries = map.into_iter().flat_map(|map| map.split(',')).filter_map(|entry| entry.split_once(':'));
    let mapped = entries.find(|(name, _)| name.trim().eq_ignore_ascii_case(listener));
    mapped.map_or(listener, |(_, protocol)| protocol.trim()).to_ascii_uppercase()
}

/// The name of the listener that the broker advertises at `address`, a `host:port`.
pub(crate) fn advertised_at<'a>(values: &'a Settings, address: &str) -> Option<&'a str> {
    let port = |address: &str| address.rsplit(':').next().map(str::to_owned);
    let all = || items(values, "advertised.listeners").chain(items(values, "listeners"));
    let named = || all().filter_map(|listener| listener.split_once("://"));
    // A listener without a host advertises the machine's name.
    let found = named().find(|(_, at)| *at == address).or_else(|| named().find(|(_, at)| port(at) == port(address)));
    found.map(|(name, _)| name)
}

/// The `host:port` that a list of listeners gives one of them.
pub(crate) fn address_of<'a>(list: &'a str, listener: &str) -> Option<&'a str> {
    let mut named = list.split(',').filter_map(|entry| entry.trim().split_once("://"));
    named.find(|(name, _)| name.eq_ignore_ascii_case(listener)).map(|(_, address)| address)
}

/// The `NAME` of a key such as `listener.name.NAME.max.connections`.
pub(crate) fn named_in(key: &str) -> Option<&str> {
    catalog::split_listener(key).map(|(name, _)| name)
}

fn items<'a>(values: &'a Settings, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    values.get(key).into_iter().flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
}
