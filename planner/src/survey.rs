//! Reads an observation for people: status, drift, the grid of values, and a first revision.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kafconf_validator::{Settings, catalog, value};

use crate::keys::HIDDEN;
use crate::model::Model;
use crate::setting::Setting;
use crate::{
    ClusterStatus, Depth, Drift, DriftReport, Import, Layer, NodeStatus, Observation, PartitionStatus, QuorumStatus,
    Unverified, ValueCell, ValueGrid, ValueRow, words,
};

/// A cluster's nodes and health. Whether it has converged is the caller's to say.
pub fn status(observation: &Observation, now: Timestamp) -> ClusterStatus {
    let nodes = observation.nodes.iter().map(|node| {
        let reason = observation.unreadiness(node);
        let roles = [(node.broker, "broker"), (node.controller, "controller")];
        NodeStatus {
            id: node.id,
            ready: reason.is_none(),
            reason,
            roles: roles.into_iter().filter(|(has, _)| *has).map(|(_, role)| role.to_owned()).collect(),
            active_controller: observation.active_controller == Some(node.id),
            address: node.address.clone(),
            rack: node.rack.clone(),
            kafka_version: node.release.map(|release| release.to_string()),
            process: node.process(),
        }
    });
    let quorum = observation.quorum.as_ref().map(|quorum| {
        let up = |id| observation.node(id).is_some_and(|node| observation.is_up(node));
        let voters = quorum.voters.len() as u32;
        let caught_up = quorum.voters.iter().filter(|v| up(v.id) && observation.is_caught_up(v.id)).count() as u32;
        QuorumStatus { leader: quorum.leader, voters, caught_up, tolerates: caught_up.saturating_sub(voters / 2 + 1) }
    });
    let sighted = observation.brokers().any(|node| node.answers);
    let mut problems: Vec<String> = observation.gaps.iter().map(|gap| gap.message.clone()).collect();
    if !observation.hidden.is_empty() {
        problems.push(format!("an ACL hides {}", words::list(&observation.hidden)));
    }
    if !sighted && problems.is_empty() {
        problems.push("no broker answers".to_owned());
    }
    ClusterStatus {
        cluster_id: observation.cluster_id.clone(),
        kafka_version: observation.release().map(|release| release.to_string()),
        mode: sighted.then_some(observation.mode),
        nodes: nodes.collect(),
        quorum,
        partitions: (sighted && observation.depth >= Depth::Partitions).then(|| partitions(observation)),
        problems,
        checked_at: Some(now),
        ..ClusterStatus::default()
    }
}

fn partitions(observation: &Observation) -> PartitionStatus {
    let mut status = PartitionStatus::default();
    for (topic, partition) in observation.partitions() {
        let (replicas, in_sync) = (partition.replicas.len(), partition.isr.len());
        let led = partition.leader.is_some();
        status.total += 1;
        for (applies, list) in [
            (!led, &mut status.offline),
            (led && in_sync < replicas, &mut status.under_replicated),
            (led && in_sync < topic.min_isr().min(replicas), &mut status.under_min_isr),
            (led && partition.leader.as_ref() != partition.replicas.first(), &mut status.not_preferred),
        ] {
            list.extend(applies.then(|| topic.id_of(partition).to_string()));
        }
    }
    status
}

/// Where the nodes differ from `applied`, the settings of the applied revision.
pub fn drift(applied: &Settings, observation: &Observation, now: Timestamp) -> DriftReport {
    let model = Model::of(observation);
    let mut report = DriftReport { drift: Vec::new(), unverified: Vec::new(), checked_at: now };
    for (key, expected) in value::resolve(model.release, applied).into_iter().filter(|(key, _)| model.has_effect(key)) {
        let setting = model.setting(&key);
        let opaque = setting.is_opaque(Some(&expected));
        for node in observation.nodes.iter().filter(|node| node.broker || catalog::acts_on_controller(&key)) {
            let slot = setting.slots.iter().find(|slot| slot.node == node.id).filter(|_| observation.is_up(node));
            let actual = slot.map(|slot| setting.actual(slot));
            let reason = match slot.zip(actual) {
                None if observation.is_up(node) => "the node does not describe its settings",
                None => "the node does not answer",
                Some((_, Some(HIDDEN))) => "Kafka does not reveal the value",
                Some((slot, _)) if opaque && !slot.agent => "Kafka does not reveal the value as it was written",
                Some((slot, actual)) if actual != Some(&expected) => {
                    let (expected, actual) = (Some(expected.clone()), actual.map(str::to_owned));
                    report.drift.push(Drift {
                        node: node.id,
                        key: key.clone(),
                        expected,
                        actual,
                        source: setting.layer(slot),
                    });
                    continue;
                }
                Some(_) if opaque || node.config.is_none() => {
                    "Kafka does not read it back; the agent says that the node started with it"
                }
                Some(_) => continue,
            };
            report.unverified.push(Unverified { node: node.id, key: key.clone(), reason: reason.to_owned() });
        }
    }
    report
}

/// Every key that any node has, with each node's value.
pub fn values(applied: &Settings, observation: &Observation) -> ValueGrid {
    let model = Model::of(observation);
    let applied = value::resolve(model.release, applied);
    let mut keys = set_keys(&model);
    keys.extend(model.nodes.iter().flat_map(|node| node.reported.iter().flat_map(Settings::keys)).map(String::as_str));
    keys.extend(applied.keys().map(String::as_str).filter(|key| model.has_effect(key)));
    let rows = keys.into_iter().map(|key| row(&model.setting(key), applied.get(key), observation));
    ValueGrid { nodes: observation.nodes.iter().map(|node| node.id).collect(), rows: rows.collect() }
}

/// The settings that the nodes share, less those that identify a node, are secret or have no effect.
pub fn import(observation: &Observation) -> Import {
    let model = Model::of(observation);
    let mut import = Import { nodes: observation.nodes.iter().map(|node| node.id).collect(), ..Import::default() };
    for key in set_keys(&model) {
        let setting = model.setting(key);
        let row = row(&setting, None, observation);
        let cells = || row.cells.iter().flatten();
        if cells().all(|cell| cell.source == Layer::Default) {
            continue;
        }
        let readable = cells().all(|cell| !setting.is_opaque(cell.value.as_deref()));
        // Reassignment tools own the throttles.
        if catalog::is_identity(key) || !readable || !model.has_effect(key) || key.ends_with(".throttled.rate") {
            import.left_out.push(key.to_owned());
        } else if row.differs {
            import.disagreements.push(row);
        } else if let Some(value) = cells().find_map(|cell| cell.value.clone()) {
            import.settings.insert(key.to_owned(), value);
        }
    }
    import
}

/// The keys that a file or an override sets anywhere.
fn set_keys(model: &Model) -> BTreeSet<&str> {
    let mut keys = model.overridden();
    keys.extend(model.nodes.iter().flat_map(|node| node.started.keys()).map(String::as_str));
    keys
}

fn row(setting: &Setting, expected: Option<&String>, observation: &Observation) -> ValueRow {
    let cells = observation.nodes.iter().map(|node| {
        let slot = setting.acting().find(|slot| slot.node == node.id).filter(|_| observation.is_up(node))?;
        let value = setting.actual(slot).or(slot.reported.as_deref());
        let drifted = value != Some(HIDDEN) && expected.is_some_and(|expected| value != Some(expected));
        Some(ValueCell { value: value.map(str::to_owned), source: setting.layer(slot), drifted })
    });
    let cells: Vec<_> = cells.collect();
    let distinct: BTreeSet<_> = cells.iter().flatten().map(|cell| &cell.value).collect();
    let differs = distinct.len() > 1 && !catalog::is_identity(&setting.key);
    ValueRow { key: setting.key.clone(), expected: expected.cloned(), differs, cells }
}
