//! What a plan has to say about the nodes that it leaves alone.

use kafconf_validator::Settings;

use super::can_stop;
use crate::plan::risk;
use crate::settings::{Model, keys};
use crate::{
    Blocker, BlockerCode, Change, Edit, Layer, Method, NodeId, Observation, Phase, Risk, RiskCode, Step, StepKind,
    Values, words,
};

pub fn note(steps: &[Step], observation: &Observation) -> Option<String> {
    let ids = observation.cordoned_ids();
    if ids.is_empty() {
        return None;
    }
    let reaches_all = cluster_level_edits(steps).any(|edit| edit.value.is_some());
    let reach =
        if reaches_all { ". Kafka gives an override of the whole cluster to every node all the same" } else { "" };
    Some(format!("cordoned, and so left alone and counted as away: {}{reach}", words::nodes(&ids)))
}

/// Says so if a restart would wait for ever, since the cluster cannot spare a node beside the cordoned ones.
pub fn closed_gate(steps: &[Step], observation: &Observation) -> Option<String> {
    let away = observation.cordoned_ids();
    if away.is_empty() {
        return None;
    }
    let stops = steps.iter().filter(|step| step.kind == StepKind::Restart && step.phase != Phase::Repair);
    let restarted: Vec<NodeId> = stops.flat_map(|step| step.nodes.clone()).collect();

    let what = if quorum_needs_them(&away, &restarted, observation) {
        "the quorum"
    } else if partitions_need_them(&away, &restarted, observation) {
        "some partitions"
    } else {
        return None;
    };
    Some(format!(
        "{what} cannot spare a node beside the cordoned {}, so a restart will wait and then pause",
        words::nodes(&away)
    ))
}

/// Whether a voter restarts while the voters that are `away` leave no more than a majority.
///
/// The gate cannot be asked: a plan's look does not prove that voters fetch, so it would always wait for that.
fn quorum_needs_them(away: &[NodeId], restarted: &[NodeId], observation: &Observation) -> bool {
    let Some(quorum) = &observation.quorum else { return false };
    let stops_a_voter = quorum.voters.iter().any(|voter| restarted.contains(&voter.id));
    let present = quorum.voters.iter().filter(|voter| !away.contains(&voter.id)).count();
    stops_a_voter && present < quorum.voters.len() && present <= quorum.majority()
}

/// Whether the gate of a node that restarts would wait for a replica that is `away`.
fn partitions_need_them(away: &[NodeId], restarted: &[NodeId], observation: &Observation) -> bool {
    let but_for_the_quorum = Observation { hides_quorum: true, ..observation.clone() };
    restarted.iter().any(|id| {
        let verdict = can_stop(*id, &RiskCode::ALL, &but_for_the_quorum);
        verdict.is_some_and(|verdict| verdict.nodes.iter().any(|node| away.contains(node)))
    })
}

/// The risks that a cordoned broker alone runs, since it does not have the value that the others start from.
pub fn risks(steps: &[Step], known: &[Risk], after: &Settings, observation: &Observation) -> Vec<Risk> {
    let mut risks = Vec::new();
    for change in changes(steps, observation) {
        for mut risk in risk::of_changes(std::slice::from_ref(&change), after, Some(observation)) {
            if known.iter().all(|known| known.code != risk.code) {
                risk.message += &format!(
                    ". That is on the cordoned {}, which an override of the cluster reaches",
                    words::nodes(&change.nodes)
                );
                risks.push(risk);
            }
        }
    }
    risks
}

/// What the overrides of the whole cluster that these steps set or delete do to the cordoned brokers.
fn changes(steps: &[Step], observation: &Observation) -> Vec<Change> {
    let last_values: Values = cluster_level_edits(steps).map(|edit| (edit.key.clone(), edit.value.clone())).collect();
    if last_values.is_empty() {
        return Vec::new();
    }
    let mut changes = Vec::new();
    for node in observation.cordoned.iter().filter(|node| node.broker) {
        let model = Model::of(&observation.with_node_back(node.id));
        for (key, value) in &last_values {
            let setting = model.setting(key);
            let slot = setting.slots.iter().find(|slot| slot.node == node.id);
            if slot.is_some_and(|slot| slot.own.is_some()) {
                continue;
            }
            let underneath = slot.map_or(setting.default.as_deref(), |slot| setting.start(slot)).map(str::to_owned);
            let (from, to) = (setting.cluster.clone().or(underneath.clone()), value.clone().or(underneath));
            if from != to {
                let source = slot.map_or(Layer::Default, |slot| setting.layer(slot));
                changes.push(Change { nodes: vec![node.id], ..Change::new(key, from, to, source, Method::Live) });
            }
        }
    }
    changes
}

/// An override of the cluster reaches a cordoned node, whose file cannot follow. If a thread count gets too far from
/// that file, the node drops every override at its next start.
pub fn traps(steps: &[Step], observation: &Observation) -> Vec<Blocker> {
    let of_thread_counts = cluster_level_edits(steps).filter(|edit| keys::is_thread_count(&edit.key));
    let last_values: Settings =
        of_thread_counts.filter_map(|edit| Some((edit.key.clone(), edit.value.clone()?))).collect();
    if last_values.is_empty() {
        return Vec::new();
    }
    let mut blockers = Vec::new();
    for node in &observation.cordoned {
        let model = Model::of(&observation.with_node_back(node.id));
        for (key, value) in &last_values {
            let setting = model.setting(key);
            let slot = setting.slots.iter().find(|slot| slot.node == node.id);
            let (file, own) =
                slot.map_or((setting.default.as_deref(), None), |it| (setting.file(it), it.own.as_deref()));
            if keys::is_trap(file, own, Some(value)) {
                let message = format!(
                    "node {} is cordoned, so its file stays at {key}={}. With an override of {value} it would drop every \
                     override at its next start, retention included. Uncordon it first, or ask for a nearer value",
                    node.id,
                    file.unwrap_or_default()
                );
                blockers.push(Blocker { nodes: vec![node.id], ..Blocker::new(BlockerCode::OverridesDropped, message) });
            }
        }
    }
    blockers
}

fn cluster_level_edits(steps: &[Step]) -> impl Iterator<Item = &Edit> {
    let edits = steps.iter().filter(|step| step.kind == StepKind::Alter).flat_map(|step| &step.edits);
    edits.filter(|edit| edit.node.is_none())
}
