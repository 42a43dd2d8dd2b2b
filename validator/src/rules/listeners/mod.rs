//! Where a node listens, what it tells others, and which listener serves whom.

mod node;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use self::node::{CONTROL_PLANE, CONTROLLER_NAMES, INTER_BROKER, INTER_BROKER_PROTOCOL, Listeners};
pub(super) use self::node::{MAP, Node, advertised, advertises_controller, brokers_use_sasl, controller_ports};
use super::effect::NO_EFFECT;
use super::identity::missing;
use super::pairs::CONFLICTING_SETTINGS;
use crate::address::{self, Listener};
use crate::config::{Config, Role, Setting};
use crate::finding::{Draft, list, quote};
use crate::{Mode, catalog, value};

rules! {
    /// A listener is not `NAME://host:port`, or two have the same name or port.
    ///
    /// Kafka would not start. On Kubernetes, a `tcp://` address in place of the port comes from the `KAFKA_PORT`
    /// variable that a Service named `kafka` sets.
    INVALID_LISTENER = "invalid-listener", Error;

    /// A key names a listener that the node does not have, does not advertise, or has no security protocol for.
    ///
    /// Kafka would not start. The finding lists the names that exist; Kafka keeps them in upper case.
    UNKNOWN_LISTENER = "unknown-listener", Error;

    /// The controller listeners do not fit the node's role.
    ///
    /// A controller must listen on each of `controller.listener.names`, and on nothing else unless it is a broker too.
    /// A node that is only a broker names them but does not listen on them. Before 3.9 they must not be advertised.
    /// Otherwise Kafka would not start.
    CONTROLLER_LISTENER = "controller-listener", Error;

    /// A node advertises `0.0.0.0`, or lists a voter there.
    ///
    /// That address is for listening; nobody can connect to it, and Kafka would not start. Set `advertised.listeners`
    /// to a name that clients and the other nodes can reach. Where Kafka takes such a voter, this is a warning.
    UNROUTABLE_ADDRESS = "unroutable-address", Error;
}

pub(super) fn check(config: &Config, node: Option<&Node>, drafts: &mut Vec<Draft>) {
    if let (Some(_), Some(protocol)) = (config.entry(INTER_BROKER), config.entry(INTER_BROKER_PROTOCOL)) {
        let draft = CONFLICTING_SETTINGS
            .at_key(protocol, format!("only one of `{INTER_BROKER}` and `{INTER_BROKER_PROTOCOL}` may be set"));
        return drafts.push(draft.help("remove this one: the listener's protocol comes from the protocol map"));
    }
    let Some(node) = node else { return };
    // Later checks assume what earlier ones establish, and one wrong name would trip several.
    let checks = [
        Node::distinct,
        Node::mapped,
        Node::controller_listeners,
        Node::advertised_controllers,
        Node::broker_listeners,
        Node::control_plane,
        Node::early_start,
    ];
    drafts.extend(checks.iter().find_map(|check| check(node)));
    drafts.extend([node.unroutable(), node.mechanism()].into_iter().flatten());
    drafts.extend(node.unused_prefixes());
}

impl Node<'_> {
    fn distinct(&self) -> Option<Draft> {
        for listeners in [&self.listeners, self.told()] {
            if let Some(odd) = listeners.value.iter().find(|listener| !address::is_host(listener.host)) {
                let draft = INVALID_LISTENER.on(listeners, format!("{} is not a host name", quote(odd.host)));
                return Some(draft.help("write one host name or IP address"));
            }
            let mut names = BTreeSet::new();
            if let Some(twin) = listeners.value.iter().find(|listener| !names.insert(&listener.name)) {
                let draft = INVALID_LISTENER.on(listeners, format!("two listeners are named {}", quote(&twin.name)));
                return Some(draft.help(format!("give each a name of its own, with its protocol in `{MAP}`")));
            }
        }
        let mut by_port: HashMap<i32, Vec<&str>> = HashMap::new();
        self.listeners.value.iter().find_map(|listener| {
            let hosts = by_port.entry(listener.port).or_default();
            hosts.push(listener.host);
            let problem = match hosts[..] {
                _ if u16::try_from(listener.port).is_err() => "is not a port",
                [_] => return None,
                _ if listener.port == 0 => return None,
                [first, second] if self.config.since(3, 6) && address::are_dual_stack(first, second) => return None,
                _ => "is the port of two listeners",
            };
            Some(
                INVALID_LISTENER
                    .on(&self.listeners, format!("{} {problem}", listener.port))
                    .help("give each listener a port of its own, up to 65535"),
            )
        })
    }

    fn mapped(&self) -> Option<Draft> {
        let unmapped = |setting: Setting<()>, name: &str| {
            (!self.protocols.contains_key(&name.to_uppercase())).then(|| {
                let message = format!(
                    "the listener {} has no security protocol: `{MAP}` has {}",
                    quote(name),
                    list(self.protocols.keys(), "and")
                );
                let example = quote(&format!("{}:PLAINTEXT", name.to_uppercase()));
                UNKNOWN_LISTENER
                    .on(&setting, message)
                    .help(format!("use one of those names, or add this one to the map, like {example}"))
            })
        };
        let among = |listeners: &Listeners| {
            listeners.value.iter().find_map(|listener| unmapped(listeners.with(()), &listener.name))
        };
        let named = |key| self.config.text(key).and_then(|name| unmapped(name.with(()), name.value));
        let dialled = || {
            if !self.is_strict_kraft() || self.role != Role::Broker {
                return None;
            }
            let names = self.config.text(CONTROLLER_NAMES)?;
            self.controller_names.iter().find_map(|name| unmapped(names.with(()), name))
        };
        among(&self.listeners)
            .or_else(|| among(self.told()))
            .or_else(|| named(INTER_BROKER))
            .or_else(|| named(CONTROL_PLANE))
            .or_else(dialled)
    }

    fn controller_listeners(&self) -> Option<Draft> {
        if !self.config.since(3, 0) {
            return None;
        }
        let needs_names = self.config.mode == Mode::Kraft || self.config.is_migrating();
        let Some(names) = self.config.text(CONTROLLER_NAMES).filter(|_| !self.controller_names.is_empty()) else {
            let help = "name the listener that controllers use, such as `CONTROLLER`";
            return needs_names.then(|| missing(CONTROLLER_NAMES, "every KRaft node needs it", help));
        };
        let wrong = |setting: Setting<()>, message: String, help: &str| {
            Some(CONTROLLER_LISTENER.on(&setting, message).help(help))
        };
        if !needs_names {
            let message = format!("`{CONTROLLER_NAMES}` is for KRaft, but the node has no `process.roles`");
            return wrong(
                names.with(()),
                message,
                "remove it; set `process.roles` only on a new node, as a ZooKeeper broker needs a migration",
            );
        }
        if self.config.mode == Mode::Zookeeper {
            return None;
        }
        if self.role == Role::Broker {
            let own = self.listeners.value.iter().find(|listener| self.is_controllers(listener))?;
            let message =
                format!("a node that is only a broker must not listen on the controller listener {}", quote(&own.name));
            return wrong(
                self.listeners.with(()),
                message,
                "remove it from `listeners`, and keep it in the protocol map",
            );
        }
        let own = self.names();
        if let Some(name) = self.controller_names.iter().find(|name| !own.contains(**name)) {
            let message = format!(
                "the controller listener {} is not among this node's listeners: {}",
                quote(name),
                list(&own, "and")
            );
            return wrong(
                names.with(()),
                message,
                "add it to `listeners`; write the name in upper case and without spaces",
            );
        }
        if self.role == Role::Combined {
            return None;
        }
        if self.controller_names.len() > self.is_controller_name.len()
            && self.config.since(3, 9)
            && !self.config.since(4, 2)
        {
            // These releases only compare the two counts.
            if self.controller_names.len() == own.len() {
                return None;
            }
            return wrong(names.with(()), format!("`{CONTROLLER_NAMES}` has a name twice"), "list each once");
        }
        if let Some(other) = self.listeners.value.iter().find(|listener| !self.is_controllers(listener)) {
            let message = format!(
                "a node that is only a controller must not listen on {}, which is no controller listener",
                quote(&other.name)
            );
            return wrong(self.listeners.with(()), message, "remove it from `listeners`");
        }
        let shared = self.config.since(4, 0)
            && self.inter_broker.key == INTER_BROKER
            && self.is_controller_name.contains(self.inter_broker.value.as_str());
        if !shared {
            return None;
        }
        let message = "the listener between brokers must not be a controller listener".to_owned();
        wrong(self.inter_broker.with(()), message, "remove it from a controller's file")
    }

    fn advertised_controllers(&self) -> Option<Draft> {
        if self.config.since(3, 9) {
            return None;
        }
        let advertised = self.advertised.as_ref()?;
        let what = if self.role == Role::Controller && self.is_strict_kraft() {
            "a controller set `advertised.listeners`".to_owned()
        } else {
            // 2.8 objects only when the address is the very same.
            let own: BTreeSet<&Listener> = self.listeners.value.iter().collect();
            let refused =
                |listener| if self.config.since(3, 0) { self.is_strict_kraft() } else { own.contains(listener) };
            let listener =
                advertised.value.iter().find(|listener| self.is_controllers(listener) && refused(*listener))?;
            format!("a node advertise the controller listener {}", quote(&listener.name))
        };
        let message = format!("Kafka {} does not let {what}", self.config.release);
        Some(
            CONTROLLER_LISTENER
                .on(advertised, message)
                .help("remove it: before 3.9, nodes find controllers by the voters alone"),
        )
    }

    fn broker_listeners(&self) -> Option<Draft> {
        if self.role == Role::Controller {
            return None;
        }
        let advertised: BTreeSet<&str> = self.advertised_by_broker().map(|listener| listener.name.as_str()).collect();
        let own = self.names();
        if advertised.is_empty() {
            let draft =
                UNKNOWN_LISTENER.on(self.told(), "the broker advertises no listener for clients and other brokers");
            return Some(draft.help("add one that is not a controller listener, such as `PLAINTEXT://broker-1:9092`"));
        }
        if let Some(name) = advertised.difference(&own).next() {
            let message = format!("{} is advertised, but the node listens only on {}", quote(name), list(&own, "and"));
            return Some(UNKNOWN_LISTENER.on(self.told(), message).help("add it to `listeners`, or correct its name"));
        }
        (!advertised.contains(self.inter_broker.value.as_str())).then(|| {
            let key = if self.inter_broker.entry().is_some() { self.inter_broker.key } else { INTER_BROKER };
            let message = format!(
                "brokers would reach each other on {}, which this node does not advertise",
                quote(&self.inter_broker.value)
            );
            let draft = UNKNOWN_LISTENER.on(&Setting { key, ..self.inter_broker.with(()) }, message);
            draft.help(format!("set `{INTER_BROKER}` to {}", list(&advertised, "or")))
        })
    }

    fn control_plane(&self) -> Option<Draft> {
        let setting = self.config.text(CONTROL_PLANE)?;
        let name = setting.value.to_uppercase();
        let problem = if self.is_strict_kraft() {
            "is not supported under KRaft"
        } else if self.advertised_by_broker().all(|listener| listener.name != name) {
            "must name an advertised listener"
        } else if name == self.inter_broker.value {
            "must not name the listener between brokers"
        } else {
            return None;
        };
        Some(
            CONTROLLER_LISTENER
                .on(&setting, format!("`{CONTROL_PLANE}` {problem}"))
                .help("remove it, or under ZooKeeper give it a listener of its own"),
        )
    }

    fn early_start(&self) -> Option<Draft> {
        let setting = self.config.text("early.start.listeners")?;
        let own = self.names();
        let stranger = value::items(setting.value).find(|name| !name.is_empty() && !own.contains(name))?;
        let message =
            format!("{} is to start early, but the node listens only on {}", quote(stranger), list(&own, "and"));
        Some(UNKNOWN_LISTENER.on(&setting, message).help("use those names, in upper case"))
    }

    fn unroutable(&self) -> Option<Draft> {
        let is_open = |listener: &&Listener| listener.host == "0.0.0.0";
        let listener = match &self.advertised {
            Some(advertised) => advertised.value.iter().find(is_open),
            None => self.advertised_by_broker().find(is_open),
        };
        // A controller listener that is not advertised expressly goes by the machine's name, except in one version.
        let implicit = || {
            let is_advertised =
                |name| self.advertised.iter().any(|told| told.value.iter().any(|told| told.name == name));
            let is_affected = self.config.options.kafka_version.as_str() == "3.9.0";
            let open = self.listeners.value.iter().filter(is_open).find(|own| is_affected && self.is_controllers(own));
            open.filter(|own| !is_advertised(own.name.as_str()))
        };
        let listener = listener.or_else(implicit)?;
        let message =
            format!("the node would advertise {} at 0.0.0.0, to which nobody can connect", quote(&listener.name));
        Some(
            UNROUTABLE_ADDRESS
                .on(self.told(), message)
                .help("give `advertised.listeners` a host name that clients and other nodes can reach"),
        )
    }

    fn mechanism(&self) -> Option<Draft> {
        if !self.uses_sasl() {
            return None;
        }
        let mechanism = self.config.text("sasl.mechanism.inter.broker.protocol")?;
        let own_key = format!("listener.name.{}.sasl.enabled.mechanisms", self.inter_broker.value.to_lowercase());
        let enabled = self.config.text(if self.config.entry(&own_key).is_some() {
            &own_key
        } else {
            "sasl.enabled.mechanisms"
        })?;
        value::items(enabled.value).all(|item| item != mechanism.value).then(|| {
            let message = format!(
                "brokers would sign in to each other with {}, which {} lacks",
                quote(mechanism.value),
                quote(enabled.key)
            );
            CONFLICTING_SETTINGS
                .on(&mechanism.or(enabled), message)
                .help(format!("enable it, or set `{}` to one that is", mechanism.key))
        })
    }

    /// `listener.name.NAME.KEY` for a listener that the node neither has nor dials.
    fn unused_prefixes(&self) -> Vec<Draft> {
        let names: LazyCell<BTreeSet<String>, _> = LazyCell::new(|| {
            // During a migration, a controller dials the brokers on their own listener.
            let dialled = self.config.is_migrating().then_some(self.inter_broker.value.as_str());
            self.names().iter().chain(&self.controller_names).chain(&dialled).map(|name| name.to_lowercase()).collect()
        });
        let help = LazyCell::new(|| format!("the names, in lower case, are {}", list(&*names, "and")));
        let unused = self.config.entries().filter_map(|entry| {
            let (name, _) = catalog::split_listener(&entry.key)?;
            let message = || format!("{} has no effect: the node has no listener {}", quote(&entry.key), quote(name));
            (!names.contains(name)).then(|| NO_EFFECT.at_key(entry, message()).help(&*help))
        });
        unused.collect()
    }
}
