//! The files of one cluster's nodes, held against each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::secrets::{HIDDEN, holds_secret};
use super::{caution, listeners, placement, quorum};
use crate::config::{Config, Role};
use crate::finding::{Draft, quote};
use crate::{Mode, Severity, address, catalog, value};

rules! {
    /// Two nodes have the same id.
    ///
    /// The second to start is refused, or takes the first one's place. Brokers and controllers share one range of ids;
    /// give each node its own.
    DUPLICATE_NODE_ID = "duplicate-node-id", Error;

    /// Nodes disagree about the voters, or about the ZooKeeper ensemble.
    ///
    /// They may count different majorities and elect two leaders, or form two clusters. Give every node the same list.
    /// When only the addresses differ, which may be names for the same machines, this is a warning.
    VOTERS_DIFFER = "voters-differ", Error;

    /// Two brokers advertise the same address.
    ///
    /// Clients and replicas that want one reach the other. Give each broker its own host name or port.
    ADDRESS_CLASH = "address-clash", Error;

    /// A setting that the cluster should share differs between nodes that read it.
    ///
    /// Behaviour then depends on which node leads a partition, answers a request or is the active controller. Give all
    /// the same value. Settings that follow a machine's size or paths, such as threads and key stores, are not compared.
    SETTINGS_DIFFER = "settings-differ", Warning;
}

/// What may differ from machine to machine, by how the key begins.
const LOCAL: &[&str] = &[
    "background.threads",
    "cordoned.",
    "early.start.",
    "inter.broker.listener.name",
    "kafka.metrics.",
    "listener.",
    "log.cleaner.dedupe.",
    "log.cleaner.io.",
    "log.cleaner.threads",
    "metric",
    "num.io.",
    "num.network.",
    "num.recovery.",
    "num.replica.",
    "queued.",
    "remote.log.metadata.manager.class.path",
    "remote.log.storage.manager.class.path",
    "sasl.",
    "security.",
    "socket.",
    "ssl.",
    "zookeeper.ssl.",
];

/// Of the keys that a controller reads, those that it should share with the brokers.
const SHARED_WITH_CONTROLLERS: &[&str] = &[
    "authorizer.class.name",
    "default.replication.factor",
    "delete.topic.enable",
    "min.insync.replicas",
    "num.partitions",
    "unclean.leader.election.enable",
];

/// A node's file, and its name.
pub(super) type File<'a> = (&'a str, Config<'a>);

/// The findings for each node. Of two nodes that clash, the later gets the finding.
pub(crate) fn compare(nodes: &[File]) -> Vec<Vec<Draft>> {
    let mut drafts = vec![Vec::new(); nodes.len()];
    for check in [ids, voters, ensembles, addresses, settings] {
        check(nodes, &mut drafts);
    }
    placement::compare(nodes, &mut drafts);
    drafts
}

fn ids(nodes: &[File], drafts: &mut [Vec<Draft>]) {
    let mut owners = HashMap::new();
    for (index, (_, config)) in nodes.iter().enumerate() {
        let Some(id) = config.node_id().filter(|id| id.value >= 0) else { continue };
        let first = *owners.entry(id.value).or_insert(index);
        if first != index {
            let message = format!("{id}, and so is the id in {}", quote(nodes[first].0));
            drafts[index].push(
                DUPLICATE_NODE_ID
                    .on(&id, message)
                    .help("give the node that has never run another id; one that has run must keep its own"),
            );
        }
    }
}

fn voters(nodes: &[File], drafts: &mut [Vec<Draft>]) {
    let lists = nodes.iter().enumerate().filter_map(|(index, (_, config))| {
        let voters = quorum::voters(config).filter(|voters| !voters.value.is_empty())?;
        Some((index, voters.value.into_iter().collect::<BTreeSet<_>>()))
    });
    let ids = |voters: &BTreeSet<address::Voter>| voters.iter().map(|voter| voter.id).collect::<Vec<_>>();
    for (index, own, usual_index, usual) in dissenters(lists.collect()) {
        let Some(setting) = nodes[index].1.text(quorum::VOTERS) else { continue };
        let (what, severity) = if ids(&own) == ids(&usual) {
            ("voters' addresses", Severity::Warning)
        } else {
            ("voters", Severity::Error)
        };
        let draft =
            VOTERS_DIFFER.on(&setting, format!("the {what} differ from those in {}", quote(nodes[usual_index].0)));
        drafts[index].push(draft.severity(severity).help("give every node the list that the running quorum has"));
    }
}

fn ensembles(nodes: &[File], drafts: &mut [Vec<Draft>]) {
    let lists = nodes.iter().enumerate().filter(|(_, (_, config))| config.mode == Mode::Zookeeper).filter_map(
        |(index, (_, config))| {
            let connect = config.text("zookeeper.connect")?.value;
            let (servers, root) = connect.split_once('/').unwrap_or((connect, ""));
            Some((index, (root, value::items(servers).collect::<BTreeSet<_>>())))
        },
    );
    for (index, own, usual_index, usual) in dissenters(lists.collect()) {
        let Some(setting) = nodes[index].1.text("zookeeper.connect") else { continue };
        let (what, severity) = if own.0 == usual.0 {
            ("servers differ from those", Severity::Warning)
        } else {
            ("path differs from that", Severity::Error)
        };
        let draft = VOTERS_DIFFER.on(&setting, format!("the ZooKeeper {what} in {}", quote(nodes[usual_index].0)));
        drafts[index].push(
            draft
                .severity(severity)
                .help("give every broker the servers and path that hold the cluster's metadata now"),
        );
    }
}

fn addresses(nodes: &[File], drafts: &mut [Vec<Draft>]) {
    let mut owners = HashMap::new();
    for (index, (_, config)) in nodes.iter().enumerate() {
        let Some(advertised) = listeners::advertised(config) else { continue };
        // Without a host, each node advertises its own machine's name.
        let named = advertised.value.iter().filter(|listener| !listener.host.is_empty() && listener.port != 0);
        let claims: Vec<_> = named
            .map(|listener| (listener, *owners.entry((listener.host.to_lowercase(), listener.port)).or_insert(index)))
            .collect();
        if let Some((listener, first)) = claims.into_iter().find(|(_, first)| *first != index) {
            let message = format!(
                "{} advertises {} too",
                quote(nodes[first].0),
                quote(&format!("{}:{}", listener.host, listener.port))
            );
            // Each machine has a loopback of its own, which may be meant for tools on that machine.
            let is_side_door = address::is_loopback(listener.host)
                && advertised.value.iter().any(|other| !address::is_loopback(other.host));
            let draft = ADDRESS_CLASH.on(&advertised, message).help("give each broker its own host name or port");
            drafts[index].push(if is_side_door { draft.severity(Severity::Warning) } else { draft });
        }
    }
}

fn settings(nodes: &[File], drafts: &mut [Vec<Draft>]) {
    let is_shared = |key: &&str| {
        let has_own_rule = *key == super::tiering::SWITCH;
        catalog::is_known(key)
            && !catalog::is_identity(key)
            && !has_own_rule
            && !LOCAL.iter().any(|start| key.starts_with(start))
    };
    let written = nodes.iter().flat_map(|(_, config)| config.entries()).map(|entry| value::main_key(&entry.key));
    for key in written.filter(is_shared).collect::<BTreeSet<_>>() {
        let values =
            nodes.iter().enumerate().filter_map(|(index, (_, config))| Some((index, shared_value(config, key)?)));
        for (index, own, usual_index, usual) in dissenters(values.collect()) {
            let config = &nodes[index].1;
            let show = |text: &str| match value::human(key, text) {
                _ if holds_secret(key, text) => HIDDEN.to_owned(),
                Some(words) => words,
                None if text.is_empty() => "not set".to_owned(),
                None => quote(text),
            };
            let entry = value::synonyms(key).iter().chain([&key]).find_map(|key| config.entry(key));
            let by_default = if entry.is_none() && !own.is_empty() { " by default" } else { "" };
            let message = format!(
                "`{key}` is {}{by_default} here, but {} in {}",
                show(&own),
                show(&usual),
                quote(nodes[usual_index].0)
            );
            let draft = SETTINGS_DIFFER.at_value_or_absent(entry, key, message);
            drafts[index].push(
                draft.help(format!("give every node that reads it the same value{}", caution::before_changing(key))),
            );
        }
    }
}

/// A node's value for a key, if it reads the key and the value can be known.
fn shared_value(config: &Config, key: &str) -> Option<String> {
    let reads = match config.role()? {
        Role::Controller => SHARED_WITH_CONTROLLERS.contains(&key) || catalog::only_controller_reads(key),
        Role::Broker => config.mode == Mode::Zookeeper || !catalog::only_controller_reads(key),
        Role::Combined => true,
    };
    if !reads || !catalog::has_effect(config.release, config.mode, key) || config.unknowable.contains(key) {
        return None;
    }
    if !value::synonyms(key).is_empty() {
        return Some(config.int(key)?.value.to_string());
    }
    Some(config.text(key).map(|setting| value::canonical(config.release, key, setting.value)).unwrap_or_default())
}

/// The nodes whose value is not the most common one, each with its value and with a node that has the common one.
/// In a tie, the value of the earlier node counts as common.
fn dissenters<T: Ord + Clone>(values: Vec<(usize, T)>) -> Vec<(usize, T, usize, T)> {
    let mut holders: BTreeMap<&T, Vec<usize>> = BTreeMap::new();
    for (index, value) in &values {
        holders.entry(value).or_default().push(*index);
    }
    let common = holders.into_iter().min_by_key(|(_, nodes)| (std::cmp::Reverse(nodes.len()), nodes[0]));
    let Some((usual, nodes)) = common else { return Vec::new() };
    values
        .iter()
        .filter(|(_, own)| own != usual)
        .map(|(index, own)| (*index, own.clone(), nodes[0], usual.clone()))
        .collect()
}
