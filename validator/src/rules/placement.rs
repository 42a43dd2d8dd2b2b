//! What the files of one cluster say about where its nodes stand, and how they treat each other.

use super::cluster::{File, SETTINGS_DIFFER};
use super::listeners::Node;
use super::security::principals;
use super::{quorum, tiering, timing};
use crate::Mode;
use crate::address::{self, Listener};
use crate::config::{Config, Role};
use crate::finding::{Draft, quote};

rules! {
    /// Some brokers have a `broker.rack` and others have none.
    ///
    /// Under ZooKeeper, creating a topic fails. Under KRaft the brokers without one count as one more rack, so replicas
    /// may share a zone. `kafka-reassign-partitions` refuses to plan in both. Give every broker a rack.
    RACK_ON_SOME = "rack-on-some", Warning;

    /// A node is known to the others as `localhost`, though they run on different hosts.
    ///
    /// Each of them then dials itself. Nodes are taken to be on different hosts, or in different containers, when they
    /// bind the same port or go by different names. Use a name that the other nodes can reach.
    LOOPBACK_BETWEEN_HOSTS = "loopback-between-hosts", Warning;
}

/// Pairs of nodes are compared only among so many controllers.
const MOST_CONTROLLERS: usize = 9;

pub(super) fn compare(files: &[File], drafts: &mut [Vec<Draft>]) {
    for check in [racks, loopback, tiered_storage, controllers_and_others] {
        check(files, drafts);
    }
}

fn is_broker(config: &Config) -> bool {
    matches!(config.role(), Some(Role::Broker | Role::Combined))
}

fn racks(files: &[File], drafts: &mut [Vec<Draft>]) {
    const RACK: &str = "broker.rack";
    let has_rack = |config: &Config| config.entry(RACK).is_some_and(|rack| !rack.value().is_empty());
    let Some((with_rack, _)) = files.iter().find(|(_, config)| is_broker(config) && has_rack(config)) else { return };
    for ((_, config), drafts) in
        files.iter().zip(drafts).filter(|((_, config), _)| is_broker(config) && !has_rack(config))
    {
        let harm = if config.mode == Mode::Zookeeper {
            "topics can be neither created nor reassigned"
        } else {
            "replicas are not kept apart by rack, and no reassignment can be planned"
        };
        let message = format!("this broker has no rack but {} has one, so {harm}", quote(with_rack));
        drafts.push(RACK_ON_SOME.absent(RACK, message).help("set `broker.rack` on every broker"));
    }
}

/// The address that a broker gives to other brokers.
fn between_brokers<'a>(node: &'a Node<'a>) -> Option<&'a Listener<'a>> {
    node.advertised_by_broker()
        .find(|listener| node.role != Role::Controller && listener.name == node.inter_broker.value)
}

fn dials_itself(node: &Node, evidence: &str) -> Option<Draft> {
    let listener = between_brokers(node).filter(|listener| address::is_loopback(listener.host))?;
    let message = format!(
        "other brokers are told to reach this one at {}, which is their own host: {evidence}",
        quote(listener.host)
    );
    let help = format!(
        "advertise {} under a name that they can reach, and give local clients another listener",
        quote(&listener.name)
    );
    Some(LOOPBACK_BETWEEN_HOSTS.on(node.told(), message).help(help))
}

/// One file is enough when the node is one of several voters with different hosts.
pub(super) fn check_alone(node: &Node) -> Option<Draft> {
    between_brokers(node).filter(|listener| node.role == Role::Combined && address::is_loopback(listener.host))?;
    let voters = quorum::voters(node.config)?.value;
    let remote: Vec<&str> = voters.iter().map(|voter| voter.host).filter(|host| !address::is_loopback(host)).collect();
    if remote.iter().all(|host| *host == remote[0]) {
        return None;
    }
    dials_itself(node, "the voters are on different hosts")
}

fn loopback(files: &[File], drafts: &mut [Vec<Draft>]) {
    let nodes: Vec<Option<Node>> = files.iter().map(|(_, config)| Node::read(config)).collect();
    for (index, node) in nodes.iter().enumerate() {
        let Some(node) = node.as_ref().filter(|node| check_alone(node).is_none()) else { continue };
        let voters = quorum::voters(node.config).filter(|voters| {
            let own = node.config.node_id().map(|id| id.value);
            voters.value.iter().any(|voter| Some(voter.id) != own && address::is_loopback(voter.host))
        });
        if voters.is_none() && !between_brokers(node).is_some_and(|listener| address::is_loopback(listener.host)) {
            continue;
        }
        let others = || {
            let named = files.iter().zip(&nodes).enumerate().filter(|(other, _)| *other != index);
            named.filter_map(|(_, ((name, _), other))| Some((*name, other.as_ref()?)))
        };
        let apart_from = |(name, other): (&str, &Node)| {
            if node.config.is_isolated && other.config.is_isolated {
                return Some(format!("{} runs in another container", quote(name)));
            }
            Some(format!("{} binds port {} too", quote(name), shared_port(node, other)?))
        };
        let by_name = |(name, other): (&str, &Node)| {
            let host = between_brokers(other)?.host;
            (!host.is_empty() && !address::is_loopback(host)).then(|| format!("{} is at {}", quote(name), quote(host)))
        };
        let brokers = || others().filter(|(_, other)| other.role != Role::Controller);
        if let Some(evidence) = brokers().find_map(apart_from).or_else(|| brokers().find_map(by_name)) {
            drafts[index].extend(dials_itself(node, &evidence));
        }
        let Some(voters) = voters else { continue };
        let is_local_voter = |(_, other): &(&str, &Node)| {
            let id = other.config.node_id().map(|id| id.value);
            voters.value.iter().any(|voter| Some(voter.id) == id && address::is_loopback(voter.host))
        };
        if let Some(evidence) = others().filter(is_local_voter).find_map(apart_from) {
            let message = format!("a voter is listed at this node's own host, but runs on another: {evidence}");
            drafts[index].push(
                LOOPBACK_BETWEEN_HOSTS
                    .on(&voters, message)
                    .help("list each voter under a name that every node can reach"),
            );
        }
    }
}

/// A port that both nodes bind, which they could not do on one host.
fn shared_port(first: &Node, second: &Node) -> Option<i32> {
    let is_open = |listener: &Listener| ["", "0.0.0.0", "::"].contains(&listener.host);
    let clash = |own: &Listener, other: &Listener| {
        own.port == other.port && own.port != 0 && (own.host == other.host || is_open(own) || is_open(other))
    };
    // No real node has more listeners.
    let mut own = first.listeners.value.iter().take(32);
    own.find(|own| second.listeners.value.iter().take(32).any(|other| clash(own, other))).map(|own| own.port)
}

/// Whatever most nodes say, the way out is to turn it on: turning it off cuts tiered topics off from their records.
fn tiered_storage(files: &[File], drafts: &mut [Vec<Draft>]) {
    let Some((tiering, _)) = files.iter().find(|(_, config)| config.is_on(tiering::SWITCH)) else { return };
    for ((_, config), drafts) in files.iter().zip(drafts) {
        let Some(switch) = config.flag(tiering::SWITCH).filter(|switch| !switch.value) else { continue };
        let (harm, help) = if config.role() == Some(Role::Controller) {
            (
                "while this controller is active it refuses every tiered topic",
                "turn it on here: a controller needs only this key",
            )
        } else {
            ("this broker cannot serve a tiered topic", "turn it on here, with the storage manager's settings")
        };
        let message = format!("tiered storage is off here but on in {}, so {harm}", quote(tiering));
        drafts.push(SETTINGS_DIFFER.on(&switch, message).help(help));
    }
}

/// What the controllers' files decide about the other nodes: how long a session is, and who is a super user.
fn controllers_and_others(files: &[File], drafts: &mut [Vec<Draft>]) {
    let is_controller = |config: &Config| matches!(config.role(), Some(Role::Controller | Role::Combined));
    let controllers =
        || files.iter().enumerate().filter(|(_, (_, config))| is_controller(config)).take(MOST_CONTROLLERS);
    for (index, (_, controller)) in controllers() {
        if controller.entry("authorizer.class.name").is_some() {
            drafts[index]
                .extend(files.iter().find_map(|(name, other)| principals::check_between(controller, other, name)));
        }
    }
    let sessions = controllers().filter_map(|(_, (name, config))| Some((name, config.int(timing::SESSION)?)));
    let Some((name, session)) = sessions.min_by_key(|(_, session)| session.value) else { return };
    for ((_, config), drafts) in files.iter().zip(drafts).filter(|((_, config), _)| is_broker(config)) {
        let Some((heartbeat, own)) = config.int(timing::HEARTBEAT).zip(config.int(timing::SESSION)) else { continue };
        // The broker's own file may have said so already.
        if timing::too_slow(heartbeat, own, "").is_none() && timing::too_slow(heartbeat, session, "").is_some() {
            let message = format!("{heartbeat}, but {session} in {}, and the controller's session counts", quote(name));
            let help = "give the controllers a session of three intervals or more";
            drafts.push(timing::HEARTBEAT_TOO_SLOW.on(&heartbeat, message).help(help));
        }
    }
}
