//! A node's place in the controller quorum.

use std::collections::{BTreeMap, HashSet};

use super::identity::missing;
use super::listeners::UNROUTABLE_ADDRESS;
use super::pairs::CONFLICTING_SETTINGS;
use crate::address::{self, Voter};
use crate::config::{Config, Role, Setting};
use crate::finding::{Draft, list, quote};
use crate::{Mode, Severity};

rules! {
    /// A controller's id is not among the voters, or the id of a node that is only a broker is.
    ///
    /// Brokers and controllers share one range of ids, and Kafka would not start. Correct `node.id`, the voters or the roles.
    VOTER_MISMATCH = "voter-mismatch", Error;

    /// Two voters have the same id or the same address.
    ///
    /// The quorum is smaller than it looks, or waits for a voter that cannot exist. Give each its own.
    DUPLICATE_VOTER = "duplicate-voter", Warning;

    /// The quorum has one voter, or an even number.
    ///
    /// With one, the cluster can elect no leader while it is down, and loses its metadata with that disk. An even
    /// number outlasts no more failures than one voter fewer. Use three or five.
    QUORUM_SIZE = "quorum-size", Warning;

    /// The voters list a controller at another port than the one it listens on.
    ///
    /// Unless something forwards that port, the other nodes cannot reach it. Use the same port in both.
    VOTER_PORT = "voter-port", Warning;
}

pub(super) const VOTERS: &str = "controller.quorum.voters";

pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    if config.mode != Mode::Kraft && !config.is_migrating() {
        return;
    }
    let Some(role) = config.role() else { return };
    if let Some(join) =
        config.flag("controller.quorum.auto.join.enable").filter(|join| join.value && role == Role::Broker)
    {
        drafts.push(
            CONFLICTING_SETTINGS
                .on(&join, "only a controller can join the quorum")
                .help("remove it from a broker's file"),
        );
    }
    let Some(voters) = voters(config) else { return };
    // KRaft was a preview in 2.8, whose check lets through what every later release refuses.
    let certainty = if config.since(3, 0) { Severity::Error } else { Severity::Warning };
    if voters.value.is_empty() {
        let bootstrap = "controller.quorum.bootstrap.servers";
        if !config.since(3, 9) {
            drafts.push(
                missing(VOTERS, "the node needs it to find the controllers", "list each like `1@controller-1:9093`")
                    .severity(certainty),
            );
        } else if config.text(bootstrap).is_some_and(|servers| servers.value.is_empty()) {
            let why = format!("neither is `{bootstrap}`, so the node cannot find the controllers");
            drafts.push(missing(
                VOTERS,
                &why,
                "set the voters for a fixed quorum, or the bootstrap servers for a dynamic one",
            ));
        }
        return;
    }
    drafts.extend(size(&voters).into_iter().chain(duplicate(&voters)));
    if config.mode == Mode::Kraft {
        drafts.extend(
            membership(config, role, &voters)
                .map(|draft| if draft.is_error() { draft.severity(certainty) } else { draft }),
        );
    }
    if voters.value.iter().any(|voter| voter.host == "0.0.0.0") {
        let draft =
            UNROUTABLE_ADDRESS.on(&voters, "a voter's address is 0.0.0.0, at which no other machine can reach it");
        // A controller that advertises no address of its own looks for one among the voters.
        let refused = config.since(4, 2) && role != Role::Broker && !super::listeners::advertises_controller(config);
        let draft = draft.help("write the controller's host name");
        drafts.push(if refused { draft } else { draft.severity(Severity::Warning) });
    }
}

pub(super) fn voters<'a>(config: &Config<'a>) -> Option<Setting<'a, Vec<Voter<'a>>>> {
    let setting = config.text(VOTERS)?;
    Some(setting.with(address::voters(setting.value, config.release).ok()?))
}

fn size(voters: &Setting<Vec<Voter>>) -> Option<Draft> {
    let message = match voters.value.len() {
        1 => "the quorum has one voter, so no leader can be elected while it is down, and its disk is the only copy of the metadata".to_owned(),
        even if even.is_multiple_of(2) => format!("a quorum of {even} voters outlasts no more failures than one of {}", even - 1),
        _ => return None,
    };
    Some(QUORUM_SIZE.on(voters, message).help("give a new cluster three or five controllers; adding voters to the list of a running one can lose its metadata"))
}

fn duplicate(voters: &Setting<Vec<Voter>>) -> Option<Draft> {
    let (mut ids, mut addresses) = (HashSet::new(), HashSet::new());
    let shared = voters.value.iter().find_map(|voter| {
        match (ids.insert(voter.id), addresses.insert((voter.host, voter.port))) {
            (false, _) => Some(format!("the id {}", voter.id)),
            (_, false) => Some(format!("the address {}", quote(&format!("{}:{}", voter.host, voter.port)))),
            _ => None,
        }
    })?;
    Some(
        DUPLICATE_VOTER
            .on(voters, format!("two voters have {shared}"))
            .help("give each controller its own id and address"),
    )
}

fn membership(config: &Config, role: Role, voters: &Setting<Vec<Voter>>) -> Option<Draft> {
    let id = config.node_id().filter(|id| id.value >= 0)?;
    let by_id: BTreeMap<i64, &Voter> = voters.value.iter().map(|voter| (voter.id, voter)).collect();
    match (role, by_id.get(&id.value)) {
        (Role::Broker, None) => None,
        (Role::Broker, Some(_)) => {
            let message = format!("{id}, which is a voter's id, but this node is only a broker");
            Some(VOTER_MISMATCH.on(voters, message).help("correct the voters or the roles, or, if the broker has never run, give it a `node.id` that no controller has"))
        }
        (_, None) => {
            let message = format!(
                "{id} and this node is a controller, but the voters are {}",
                list(by_id.keys().map(i64::to_string), "and")
            );
            Some(VOTER_MISMATCH.on(voters, message).help(
                "write the voters as the other nodes have them, or, if the node has never run, correct its `node.id`",
            ))
        }
        (_, Some(voter)) => {
            let ports = super::listeners::controller_ports(config)?;
            (!ports.contains(&voter.port.into())).then(|| {
                let message = format!(
                    "the voters list this node at port {}, but its controller listener is on {}",
                    voter.port, ports[0]
                );
                VOTER_PORT.on(voters, message).help("use the port of the first listener in `controller.listener.names`")
            })
        }
    }
}
