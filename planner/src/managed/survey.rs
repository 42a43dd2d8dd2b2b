//! Status, drift, values and import for an MSK cluster: from its attached document, and from the brokers where we
//! can see them.

use jiff::Timestamp;
use kafconf_validator::{Settings, msk, value};

use super::memory::replace;
use super::{Snapshot, TopicView, brokers, ours};
use crate::{
    ClusterStatus, Depth, Drift, DriftReport, Import, Layer, Node, NodeConfig, Observation, Unverified, ValueGrid,
    Values,
};

/// A cluster's nodes and health. [`ClusterStatus::judge_convergence`] adds the rest.
pub fn status(snapshot: &Snapshot, observation: Option<&Observation>, now: Timestamp) -> ClusterStatus {
    let mut status = match observation {
        Some(seen) => crate::cluster::status(seen, now),
        None => status_by_api(snapshot, now),
    };
    status.kafka_version = Some(snapshot.version.to_string());
    status.mode = Some(snapshot.mode());
    status.tiered = snapshot.cluster.tiered;
    if !snapshot.cluster.is_active() {
        let problem = format!("MSK reports the cluster as {}", snapshot.cluster.describe_state());
        if observation.is_none() {
            // MSK's word is then all that there is on each broker.
            for node in &mut status.nodes {
                (node.ready, node.reason) = (false, Some(problem.clone()));
            }
        }
        status.problems.push(problem);
    }
    status
}

/// Of the topics, only those with a replica out of sync need to have been described.
fn status_by_api(snapshot: &Snapshot, now: Timestamp) -> ClusterStatus {
    let mut seen = assumed(snapshot);
    if let Some(described) = brokers::with_topics(snapshot, None) {
        seen.topics.clone_from(&described.topics);
    }
    if let TopicView::Seen(_) = snapshot.topics {
        seen.depth = Depth::Partitions;
    }
    let mut status = crate::cluster::status(&seen, now);
    match &snapshot.topics {
        TopicView::NotAsked => {}
        TopicView::Unseen(reason) | TopicView::Unanswered(reason) => {
            status.problems.push(format!("kafconf cannot see whether replicas are in sync: {reason}"));
        }
        TopicView::Seen(topics) => {
            status.partitions.iter_mut().for_each(|partitions| partitions.total = topics.partitions);
            status.problems.extend(brokers::out_of_sync_in(&topics.lagging));
        }
    }
    status
}

/// Where the attached document, or a broker, differs from `applied`, the settings of the applied revision.
pub fn drift(
    applied: &Settings,
    snapshot: &Snapshot,
    observation: Option<&Observation>,
    now: Timestamp,
) -> DriftReport {
    let mut report = match observation {
        Some(seen) if seen.any_broker_answers() => crate::cluster::drift(applied, seen, now),
        Some(seen) => drift_in_silence(applied, snapshot, seen, now),
        None => DriftReport { checked_at: now, ..DriftReport::default() },
    };
    let attached = value::resolve(snapshot.release(), &snapshot.document);
    let defaults = brokers::defaults(snapshot, observation);
    let mut expected = value::resolve(snapshot.release(), applied);
    let unset = snapshot.ours.unset.iter().filter(|key| attached.contains_key(*key));
    expected.extend(unset.filter_map(|key| Some((key.clone(), defaults.get(key)?.clone()))));
    if let Some(seen) = observation {
        // An override at another value is somebody's change, and no longer ours to explain.
        let mut live = snapshot.ours.values(seen);
        live.retain(|key, value| snapshot.ours.live.contains_key(key) && expected.get(key) == Some(value));
        report.notes = ours::notes(snapshot, &live);
        // The document is meant to lag behind these, so only the brokers can say what they run.
        expected.retain(|key, _| !snapshot.ours.live.contains_key(key));
    }
    expected.retain(|key, _| snapshot.has_effect(key));
    for (key, expected) in expected {
        let actual = attached.get(&key).or(defaults.get(&key));
        let source = if attached.contains_key(&key) { Layer::File } else { Layer::Default };
        for node in brokers::ids(snapshot, observation) {
            let key = key.clone();
            if actual != Some(&expected) && !report.drift.iter().any(|drift| drift.node == node && drift.key == key) {
                report.unverified.retain(|it| it.node != node || it.key != key);
                report.drift.push(Drift {
                    node,
                    key,
                    expected: Some(expected.clone()),
                    actual: actual.cloned(),
                    source,
                });
            } else if observation.is_none() {
                let reason = "MSK's configuration agrees; only a bootstrap address would show an override".to_owned();
                report.unverified.push(Unverified { node, key, reason });
            }
        }
    }
    report
}

/// A look at which no broker answered may not even name them, so they are counted as MSK counts them.
fn drift_in_silence(applied: &Settings, snapshot: &Snapshot, seen: &Observation, now: Timestamp) -> DriftReport {
    let release = Some(snapshot.release());
    let silent = |id| Node { id, broker: true, release, ..Node::default() };
    let nodes = brokers::ids(snapshot, Some(seen)).into_iter().map(silent).collect();
    let unseen = brokers::out_of_sight(seen).into_iter().next().map(|blocker| blocker.message);
    DriftReport { unseen, ..crate::cluster::drift(applied, &Observation { nodes, ..seen.clone() }, now) }
}

pub fn values(applied: &Settings, snapshot: &Snapshot, observation: Option<&Observation>) -> ValueGrid {
    crate::cluster::values(applied, observation.unwrap_or(&assumed(snapshot)))
}

/// The attached document, with our live values. Other overrides are left out: making them part of it would restart every broker.
pub fn import(snapshot: &Snapshot, observation: Option<&Observation>) -> Import {
    let mut import = Import { nodes: brokers::ids(snapshot, observation), ..Import::default() };
    for (key, value) in &snapshot.document {
        // MSK stores values that it does not check.
        let entry = kafconf_validator::render(&Settings::from([(key.clone(), value.clone())]));
        let valid = kafconf_validator::validate(entry.into_bytes(), snapshot.platform(), snapshot.version.clone());
        if valid.is_ok() && msk::allows(snapshot.platform(), key) && snapshot.has_effect(key) {
            import.settings.insert(key.clone(), value.clone());
        } else {
            import.left_out.push(key.clone());
        }
    }
    if let Some(seen) = observation {
        let live = snapshot.ours.values(seen);
        for key in live.keys().filter(|key| snapshot.ours.live.contains_key(*key)) {
            replace(&mut import.settings, key, &live);
        }
        import.disagreements = crate::cluster::import_shared(seen).disagreements;
    }
    import
}

/// What the brokers would say if they ran the attached document and had no overrides.
fn assumed(snapshot: &Snapshot) -> Observation {
    let listed = |settings: &Settings| -> Values {
        settings.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect()
    };
    let mut effective = snapshot.effective(&snapshot.document);
    // MSK sets the other keys itself, to values that it does not publish.
    effective.retain(|key, _| msk::allows(snapshot.platform(), key) && snapshot.has_effect(key));
    let config =
        NodeConfig { effective: listed(&effective), file: listed(&snapshot.document), ..NodeConfig::default() };
    let release = Some(snapshot.release());
    let node = |id| Node { id, broker: true, answers: true, release, config: Some(config.clone()), ..Node::default() };
    let nodes = brokers::ids(snapshot, None).into_iter().map(node).collect();
    Observation { mode: snapshot.mode(), nodes, ..Observation::empty(Depth::Nodes) }
}
