//! What a plan has to say about the nodes that it leaves alone.

use kafconf_validator::Settings;

use crate::settings::{Model, keys};
use crate::{Blocker, BlockerCode, NodeId, Observation, Step, StepKind, words};

pub fn note(steps: &[Step], observation: &Observation) -> Option<String> {
    let ids: Vec<NodeId> = observation.cordoned.iter().map(|node| node.id).collect();
    if ids.is_empty() {
        return None;
    }
    let reaches_all = cluster_level_edits(steps).next().is_some();
    let reach =
        if reaches_all { ". Kafka gives an override of the whole cluster to every node all the same" } else { "" };
    Some(format!("cordoned, and so left alone and counted as away: {}{reach}", words::nodes(&ids)))
}

/// An override of the cluster reaches a cordoned node, whose file cannot follow. If a thread count gets too far from
/// that file, the node drops every override at its next start.
pub fn traps(steps: &[Step], observation: &Observation) -> Vec<Blocker> {
    let last_values: Settings = cluster_level_edits(steps).filter(|(key, _)| keys::is_thread_count(key)).collect();
    let mut blockers = Vec::new();
    for node in observation.cordoned.iter().filter(|_| !last_values.is_empty()) {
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

fn cluster_level_edits(steps: &[Step]) -> impl Iterator<Item = (String, String)> {
    let edits = steps.iter().filter(|step| step.kind == StepKind::Alter).flat_map(|step| &step.edits);
    edits.filter(|edit| edit.node.is_none()).filter_map(|edit| Some((edit.key.clone(), edit.value.clone()?)))
}
