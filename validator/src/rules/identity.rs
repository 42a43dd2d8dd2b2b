//! Who a node is: its mode, id, roles and directories.

use std::collections::HashSet;

use super::pairs::CONFLICTING_SETTINGS;
use super::values::INVALID_VALUE;
use crate::config::{Config, Role};
use crate::finding::{Draft, quote};
use crate::{Mode, Severity, value};

rules! {
    /// A node's file lacks a key that its mode or role requires.
    ///
    /// Kafka would not start. Add the key. If the file holds only the settings that a cluster shares, check it with
    /// `--scope shared`.
    MISSING_KEY = "missing-key", Error;

    /// A ZooKeeper node's file is checked against Kafka 4.0 or later, which runs only under KRaft.
    ///
    /// Adding `process.roles` is not enough, as the node would come up without the cluster's metadata. Migrate the
    /// cluster to KRaft on 3.9 first; until then, check with `--kafka-version 3.9`.
    ZOOKEEPER_REMOVED = "zookeeper-removed", Error;

    /// A node's id is negative, is among those that Kafka reserves, or differs between `node.id` and `broker.id`.
    ///
    /// Kafka would not start. Give the node one id; it must stay the one that its data directory was formatted with.
    INVALID_NODE_ID = "invalid-node-id", Error;

    /// A node is both broker and controller.
    ///
    /// That suits development and small clusters. Load on the broker can stall the quorum, and the two cannot be
    /// restarted or sized apart, so production clusters usually have three nodes that are only controllers.
    COMBINED_ROLES = "combined-roles", Note;

    /// A KRaft broker has several log directories before Kafka supports that.
    ///
    /// Before 3.7, the partitions on a failed disk stay offline instead of getting new leaders; in 3.7 support is in
    /// early access, which is a note. Use one directory, or Kafka 3.8 or later.
    JBOD_UNSUPPORTED = "jbod-unsupported", Warning;

    /// A node keeps its data under `/tmp`, which is also Kafka's default.
    ///
    /// Many systems empty it at boot or remove its old files, and the node's data is gone. Set `log.dirs` to a
    /// directory on a data disk.
    TEMPORARY_LOG_DIR = "temporary-log-dir", Warning;
}

pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    drafts.extend(rebalance_protocols(config));
    if !config.is_node() {
        return;
    }
    let checks = [mode, roles, id, directories, cordoned, several_directories, temporary_directory];
    drafts.extend(checks.iter().filter_map(|check| check(config)));
}

pub(super) fn missing(key: &str, why: &str, help: &str) -> Draft {
    MISSING_KEY.absent(key, format!("`{key}` is not set, and {why}")).help(help)
}

fn mode(config: &Config) -> Option<Draft> {
    let (roles, zookeeper) = (config.entry("process.roles"), config.entry("zookeeper.connect"));
    match (config.mode, roles, zookeeper) {
        (Mode::Zookeeper, _, None) => Some(missing(
            "zookeeper.connect",
            "neither is `process.roles`, so the node has no mode",
            "set `process.roles` for KRaft or `zookeeper.connect` for ZooKeeper; for shared settings, use `--scope shared`",
        )),
        (Mode::Kraft, None, Some(_)) => {
            let message = format!(
                "this is a ZooKeeper node's file, without `process.roles`, and Kafka {} runs only under KRaft",
                config.release
            );
            let help =
                "the cluster needs a migration to KRaft on 3.9 first; until then, check with `--kafka-version 3.9`";
            Some(ZOOKEEPER_REMOVED.absent("process.roles", message).help(help))
        }
        (Mode::Kraft, None, None) => Some(missing(
            "process.roles",
            "every node needs it",
            "write `broker`, `controller` or `broker,controller`; for shared settings, use `--scope shared`",
        )),
        (Mode::Kraft, Some(_), None) if config.is_migrating() => Some(missing(
            "zookeeper.connect",
            "a migration needs it",
            "set it, or turn `zookeeper.metadata.migration.enable` off",
        )),
        _ => None,
    }
}

fn roles(config: &Config) -> Option<Draft> {
    if config.mode != Mode::Kraft {
        return None;
    }
    let roles = config.text("process.roles")?;
    let count = value::items(roles.value).count();
    let distinct = value::items(roles.value).collect::<HashSet<_>>().len();
    if count == 0 || (distinct < count && !config.since(4, 2)) {
        let draft = INVALID_VALUE.on(
            &roles,
            if count == 0 { "`process.roles` names no role" } else { "`process.roles` names a role twice" },
        );
        return Some(draft.help("write `broker`, `controller` or `broker,controller`"));
    }
    (config.role() == Some(Role::Combined)).then(|| {
        let draft = COMBINED_ROLES.on(&roles, "this node is both broker and controller, which suits development");
        draft
            .help("give a new production cluster controllers of their own; a node that has run cannot just drop a role")
    })
}

fn id(config: &Config) -> Option<Draft> {
    let written = |key| config.int(key).filter(|id| id.entry().is_some());
    if let (Some(node), Some(broker)) = (written("node.id"), written("broker.id"))
        && node.value != broker.value
        && config.since(3, 0)
    {
        return Some(
            INVALID_NODE_ID
                .on(&broker, format!("{broker} but {node}, and a node has one id"))
                .help("keep one of the two: on a node that has run, the id in its `meta.properties`"),
        );
    }
    let has_id = config.entry("node.id").is_some() || config.entry("broker.id").is_some();
    if config.mode == Mode::Kraft && !has_id {
        config.entry("process.roles")?;
        return Some(missing(
            "node.id",
            "every KRaft node needs it",
            "give the node a number that no other broker or controller has; if it has run, the one in its `meta.properties`",
        ));
    }
    let id = config.node_id()?;
    let generated = config.mode == Mode::Zookeeper && config.flag("broker.id.generation.enable")?.value;
    // Only ZooKeeper hands out ids, and not to a broker that is migrating.
    let least = if generated && !(config.is_migrating() && config.since(3, 7)) { -1 } else { 0 };
    if id.value < least {
        return Some(
            INVALID_NODE_ID
                .on(&id, format!("{id}, but the node needs an id of 0 or more"))
                .help("give it a number that no other node has"),
        );
    }
    let reserved = config.int("reserved.broker.max.id").filter(|reserved| generated && id.value > reserved.value)?;
    let draft = INVALID_NODE_ID
        .on(&id, format!("{id} but {reserved}, and Kafka keeps the ids above that for those it generates"));
    Some(draft.help("raise `reserved.broker.max.id`, or set `broker.id.generation.enable=false`"))
}

fn directories(config: &Config) -> Option<Draft> {
    let dirs = config.log_dirs()?;
    if dirs.value.is_empty() {
        return Some(INVALID_VALUE.on(&dirs, format!("`{}` names no directory", dirs.key)).help("name at least one"));
    }
    let several = Some(&dirs).filter(|dirs| dirs.value.len() > 1)?;
    let clash = if config.is_migrating() && config.mode == Mode::Zookeeper && config.since(3, 5) && !config.since(3, 7)
    {
        "a migration to KRaft"
    } else if config.is_on("remote.log.storage.system.enable") && config.since(3, 6) && !config.since(3, 8) {
        "tiered storage"
    } else {
        return None;
    };
    let message = format!("in Kafka {}, {clash} does not work with several log directories", config.release);
    Some(
        CONFLICTING_SETTINGS
            .on(several, message)
            .help("use Kafka 3.8 or later, or one directory once the replicas have been moved off the others"),
    )
}

fn cordoned(config: &Config) -> Option<Draft> {
    let cordoned = config.text("cordoned.log.dirs").filter(|cordoned| {
        value::items(cordoned.value).any(|dir| dir != "*") && config.role() != Some(Role::Controller)
    })?;
    let dirs: HashSet<&str> = config.log_dirs()?.value.into_iter().collect();
    let stranger = value::items(cordoned.value).find(|dir| !dirs.contains(dir))?;
    let message = format!("{} is cordoned, but is not one of the node's log directories", quote(stranger));
    Some(
        CONFLICTING_SETTINGS
            .on(&cordoned, message)
            .help("list directories from `log.dirs`, or write `*` alone for all"),
    )
}

fn several_directories(config: &Config) -> Option<Draft> {
    let applies = config.mode == Mode::Kraft && !config.since(3, 8) && config.role()? != Role::Controller;
    let dirs = config.log_dirs().filter(|dirs| applies && dirs.value.len() > 1)?;
    let draft = if config.since(3, 7) {
        JBOD_UNSUPPORTED
            .on(&dirs, "several log directories under KRaft are in early access in Kafka 3.7")
            .severity(Severity::Note)
    } else {
        let release = config.release;
        JBOD_UNSUPPORTED.on(&dirs, format!("Kafka {release} does not support several log directories under KRaft: a failed disk's partitions stay offline"))
    };
    Some(draft.help("use Kafka 3.8 or later, or one directory once the replicas have been moved off the others"))
}

fn temporary_directory(config: &Config) -> Option<Draft> {
    // A controller with a directory for its metadata keeps nothing elsewhere.
    let own = if config.role() == Some(Role::Controller) { config.text("metadata.log.dir") } else { None };
    let dirs = own.map(|dir| dir.with(vec![dir.value])).or_else(|| config.log_dirs())?;
    let dir = dirs.value.iter().find(|dir| dir.starts_with("/tmp/"))?;
    let message = format!("the node keeps its data in {}, which the system may empty", quote(dir));
    Some(TEMPORARY_LOG_DIR.on(&dirs, message).help(
        "set `log.dirs` to a directory on a data disk; on a node that has run, stop it and move its data there first",
    ))
}

fn rebalance_protocols(config: &Config) -> Option<Draft> {
    let protocols = config.text("group.coordinator.rebalance.protocols")?;
    let has = |protocol| value::items(protocols.value).any(|item| item == protocol);
    let (problem, help) = if !has("classic") {
        ("must include `classic`", "add `classic`")
    } else if has("consumer") && config.mode == Mode::Zookeeper && config.since(3, 8) {
        ("can include `consumer` only under KRaft", "remove `consumer`")
    } else {
        return None;
    };
    Some(INVALID_VALUE.on(&protocols, format!("`{}` {problem}", protocols.key)).help(help))
}
