//! The plan for having brokers read their key and trust stores again.
//!
//! Kafka does that when a broker's own override names a store, even the one that it has. So each broker in turn gets
//! such overrides, and loses those that it did not have before.

use super::run::{Progress, Reload};
use super::{cordoned, script};
use crate::plan::{blocker, canary, risk, unavailable};
use crate::settings::{Model, WantedByKey};
use crate::{
    Blocker, BlockerCode, Edit, Ledger, Maintenance, Node, NodeId, Observation, Phase, Plan, RolloutOptions, Step,
    StepKind, Work, words,
};

const KEY_STORE: &str = "ssl.keystore.location";
const TRUST_STORE: &str = "ssl.truststore.location";

/// For these brokers, or with none, for all. The observation must hold the nodes' certificates.
pub fn plan_reload(
    asked: &[NodeId],
    ledger: &Ledger,
    observation: &Observation,
    options: RolloutOptions,
) -> (Plan, Work) {
    let mut plan = Plan { valid: true, pending: true, maintenance: Some(Maintenance::ReloadCerts), ..Plan::default() };
    plan.blockers = [blocker::of_view(observation, false), unavailable(asked, observation)].concat();
    let chosen = observation.nodes.iter().filter(|node| asked.is_empty() || asked.contains(&node.id));
    let (mut brokers, controllers): (Vec<&Node>, Vec<&Node>) = chosen.partition(|node| node.broker);
    brokers.sort_by_key(|node| Some(node.id) == observation.active_controller);

    let mut reload = Reload::default();
    let mut steps = Vec::new();
    let everyone: Vec<NodeId> = brokers.iter().map(|node| node.id).collect();
    for node in brokers {
        let edits = store_overrides(node);
        if let Some(blocker) = objection(node, &edits) {
            plan.blockers.push(blocker);
            continue;
        }
        reload.note(node, &edits);
        let summary = format!("have node {} read its stores again, and see its new certificate", node.id);
        let reason = "Kafka does that without a restart";
        steps.push(Step { edits, ..Step::new(StepKind::Alter, Phase::Live, vec![node.id], summary, reason) });
    }
    plan.steps = canary::with_bakes(steps, &everyone, options.bake_seconds);
    if plan.steps.is_empty() && plan.blockers.is_empty() {
        let message = "only brokers read their stores again. Use `kafconf restart` for a controller".to_owned();
        plan.blockers.push(Blocker::new(BlockerCode::UnsupportedChange, message));
    }
    if !plan.steps.is_empty() {
        plan.steps.push(script::verification(observation));
        plan.notes.push("kafconf cannot put a store back. Keep the old files until this has succeeded".to_owned());
    }
    if !controllers.is_empty() {
        let ids: Vec<NodeId> = controllers.iter().map(|node| node.id).collect();
        plan.notes.push(format!("the controllers, {}, read their stores only at a restart", words::nodes(&ids)));
    }
    plan.notes.extend(cordoned::note(&plan.steps, observation));
    plan.risks.extend(risk::of_strimzi(&plan.steps, observation));
    plan.seal_for(&format!("reload {everyone:?}"));
    let mut progress = Progress::new(WantedByKey::new(), &Model::of(observation), observation, ledger);
    progress.reload = Some(reload);
    (plan, Work::Kafka(Box::new(progress)))
}

fn objection(node: &Node, edits: &[Edit]) -> Option<Blocker> {
    let id = node.id;
    let (code, message) = if node.config.is_none() {
        (BlockerCode::NodeUnreachable, format!("node {id} does not answer. Bring it back, or cordon it"))
    } else if edits.is_empty() {
        let message = format!("node {id} has no TLS listener whose stores are files, so it has nothing to read again");
        (BlockerCode::UnsupportedChange, message)
    } else {
        return None;
    };
    Some(Blocker { nodes: vec![id], ..Blocker::new(code, message) })
}

/// For each TLS listener, its own form of the keys that name its stores, with the values that are in force.
fn store_overrides(node: &Node) -> Vec<Edit> {
    let Some(config) = &node.config else { return Vec::new() };
    let mut edits = Vec::new();
    for listener in node.tls_listeners() {
        for bare in [KEY_STORE, TRUST_STORE] {
            let key = format!("listener.name.{}.{bare}", listener.name.to_ascii_lowercase());
            let value = config.broker.get(&key).or(config.effective.get(&key)).or(config.effective.get(bare));
            if let Some(Some(value)) = value {
                edits.push(Edit { node: Some(node.id), key, value: Some(value.clone()) });
            }
        }
    }
    edits
}
