//! A node's listener settings, read together as Kafka reads them.

use std::collections::{BTreeMap, BTreeSet};

use crate::address::{self, Listener};
use crate::config::{Config, Role, Setting};
use crate::{Mode, value};

pub(in crate::rules) const MAP: &str = "listener.security.protocol.map";
pub(super) const CONTROLLER_NAMES: &str = "controller.listener.names";
pub(super) const INTER_BROKER: &str = "inter.broker.listener.name";
pub(super) const INTER_BROKER_PROTOCOL: &str = "security.inter.broker.protocol";
pub(super) const CONTROL_PLANE: &str = "control.plane.listener.name";

pub(in crate::rules) type Listeners<'a> = Setting<'a, Vec<Listener<'a>>>;

/// The ports by which other nodes may know this controller.
pub(in crate::rules) fn controller_ports(config: &Config) -> Option<Vec<i32>> {
    let node = Node::read(config)?;
    let all = node.listeners.value.iter().chain(node.advertised.iter().flat_map(|advertised| &advertised.value));
    let ports: Vec<i32> =
        all.filter(|listener| node.is_first_controller(listener)).map(|listener| listener.port).collect();
    (!ports.is_empty()).then_some(ports)
}

/// Whether `advertised.listeners` has the first controller listener.
pub(in crate::rules) fn advertises_controller(config: &Config) -> bool {
    Node::read(config).is_some_and(|node| {
        let mut advertised = node.advertised.iter().flat_map(|advertised| &advertised.value);
        advertised.any(|listener| node.is_first_controller(listener))
    })
}

/// The listeners that a broker tells clients about.
pub(in crate::rules) fn advertised<'a>(config: &'a Config<'a>) -> Option<Listeners<'a>> {
    let node = Node::read(config).filter(|node| node.role != Role::Controller)?;
    Some(node.told().with(node.advertised_by_broker().cloned().collect()))
}

pub(in crate::rules) fn brokers_use_sasl(config: &Config) -> bool {
    Node::read(config).is_some_and(|node| node.uses_sasl())
}

/// The one listener that a host and a port key stand for before 3.0, where no listeners are set.
fn old_style<'a>(config: &Config<'a>, host: &str, port: &str) -> Option<Listeners<'a>> {
    let host = config.text(host).or_else(|| config.text("host.name"))?;
    let port = config.int(port).or_else(|| config.int("port"))?;
    let listener = Listener { name: "PLAINTEXT".to_owned(), host: host.value, port: port.value.try_into().ok()? };
    Some(host.with(()).or(port.with(())).with(vec![listener]))
}

/// A node's listener settings, when all of them can be known.
pub(in crate::rules) struct Node<'a> {
    pub config: &'a Config<'a>,
    pub role: Role,
    pub listeners: Listeners<'a>,
    /// None when it advertises its listeners as they are.
    pub advertised: Option<Listeners<'a>>,
    /// As written: Kafka compares these with the listeners' names without changing their case.
    pub controller_names: Vec<&'a str>,
    pub is_controller_name: BTreeSet<&'a str>,
    /// The security protocol of each listener name.
    pub protocols: BTreeMap<String, String>,
    pub inter_broker: Setting<'a, String>,
}

impl<'a> Node<'a> {
    pub fn read(config: &'a Config<'a>) -> Option<Self> {
        let keys = ["listeners", "advertised.listeners", MAP, CONTROLLER_NAMES, INTER_BROKER, INTER_BROKER_PROTOCOL];
        let role = config.role()?;
        if keys.iter().any(|key| config.unknowable.contains(key)) {
            return None;
        }
        let parse = |setting: Setting<'a, &'a str>| {
            let mut listeners = address::listeners(setting.value).ok()?;
            // From 4.2 on, Kafka drops the exact repeats in a list.
            if config.since(4, 2) {
                let mut seen = BTreeSet::new();
                let mut items = value::items(setting.value);
                listeners.retain(|_| seen.insert(items.next()));
            }
            Some(setting.with(listeners))
        };
        let listeners = config.text("listeners").and_then(parse).or_else(|| old_style(config, "host.name", "port"))?;
        let has_old_style = ["advertised.host.name", "advertised.port"].iter().any(|key| config.text(key).is_some());
        let old_style_advertised =
            || if has_old_style { old_style(config, "advertised.host.name", "advertised.port") } else { None };
        let names = config.text(CONTROLLER_NAMES).map_or("", |names| names.value);
        let controller_names: Vec<&str> = if config.since(4, 1) {
            value::items(names).filter(|name| !name.is_empty()).collect()
        } else {
            match names.trim_end_matches(',') {
                "" => Vec::new(),
                names => names.split(',').collect(),
            }
        };

        let pairs = address::map(config.text(MAP)?.value).ok()?;
        let mut protocols: BTreeMap<_, _> =
            pairs.iter().map(|(name, protocol)| (name.to_uppercase(), protocol.to_uppercase())).collect();
        // Without a map, and with nothing secured, controller listeners are taken to be plain text.
        let is_secured = |name: &str| ["SSL", "SASL_SSL", "SASL_PLAINTEXT"].contains(&name);
        let secured = controller_names.iter().any(|name| is_secured(name))
            || listeners.value.iter().any(|listener| is_secured(&listener.name));
        if config.mode == Mode::Kraft && config.since(3, 0) && config.entry(MAP).is_none() && !secured {
            protocols.extend(controller_names.iter().map(|name| (name.to_string(), "PLAINTEXT".to_owned())));
        }
        let inter_broker = config.text(INTER_BROKER).or_else(|| config.text(INTER_BROKER_PROTOCOL))?;
        Some(Self {
            config,
            role,
            listeners,
            advertised: config.text("advertised.listeners").and_then(parse).or_else(old_style_advertised),
            is_controller_name: controller_names.iter().copied().collect(),
            controller_names,
            protocols,
            inter_broker: inter_broker.with(inter_broker.value.to_uppercase()),
        })
    }

    pub fn told(&self) -> &Listeners<'a> {
        self.advertised.as_ref().unwrap_or(&self.listeners)
    }

    pub fn is_controllers(&self, listener: &Listener) -> bool {
        self.is_controller_name.contains(listener.name.as_str())
    }

    /// Whether it is the controller listener by which the other nodes reach this one.
    fn is_first_controller(&self, listener: &Listener) -> bool {
        self.controller_names.first() == Some(&listener.name.as_str())
    }

    pub fn advertised_by_broker(&self) -> impl Iterator<Item = &Listener<'a>> {
        let as_written = self.advertised.is_some() && !self.config.since(3, 0);
        self.told().value.iter().filter(move |listener| as_written || !self.is_controllers(listener))
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.listeners.value.iter().map(|listener| listener.name.as_str()).collect()
    }

    /// KRaft was a preview in 2.8, whose check hardly looks at controller listeners.
    pub fn is_strict_kraft(&self) -> bool {
        self.config.mode == Mode::Kraft && self.config.since(3, 0)
    }

    /// Whether any listener that the node opens, or dials for the controllers, has TLS or SASL.
    pub fn is_secured(&self) -> bool {
        let opened = self.listeners.value.iter().map(|listener| listener.name.as_str());
        let mut names = opened.chain(self.controller_names.first().copied());
        names.any(|name| self.protocols.get(name).is_some_and(|protocol| protocol != "PLAINTEXT"))
    }

    pub fn uses_sasl(&self) -> bool {
        let by_name =
            if self.inter_broker.key == INTER_BROKER { self.protocols.get(&self.inter_broker.value) } else { None };
        by_name.unwrap_or(&self.inter_broker.value).starts_with("SASL_")
    }
}
