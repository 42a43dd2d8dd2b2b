//! The gate's answer for a stop that somebody else makes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::gate::{Closed, Gate};
use crate::{NodeId, Observation, Risk, RiskCode};

/// Whether a node may stop now. The answer holds for a few seconds, and for one node at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StopVerdict {
    pub node: NodeId,
    pub can_stop: bool,
    /// Why not, in words. Empty if it can.
    pub reasons: Vec<String>,
    /// The other nodes, and the first partitions, that it has to wait for.
    pub nodes: Vec<NodeId>,
    pub partitions: Vec<String>,
    /// What no wait changes, and the caller may accept.
    pub risks: Vec<Risk>,
}

/// `None` if the cluster has no such node. The observation must be of [`crate::Depth::Gate`].
pub fn can_stop(id: NodeId, accepted: &[RiskCode], observation: &Observation) -> Option<StopVerdict> {
    let observation = &observation.with_node_back(id);
    let mut verdict = StopVerdict { node: id, ..StopVerdict::default() };
    let Some(node) = observation.node(id) else {
        // An observer that nothing else names has neither a vote nor a replica.
        return observation.observers.contains(&id).then_some(StopVerdict { can_stop: true, ..verdict });
    };
    let (mut accepted, none) = (accepted.to_vec(), &BTreeSet::new());
    // The gate stops at its first objection, so each risk is set aside in turn to hear what lies behind it.
    loop {
        match (Gate { observation, accepted: &accepted, failed: none, blamed_leaders: none }).check_effects(node, &[]) {
            Ok(()) => break,
            Err(Closed::Risk(risk)) => {
                verdict.reasons.push(format!("{}: {}", risk.code, risk.message));
                accepted.push(risk.code);
                verdict.risks.push(risk);
            }
            Err(Closed::Wait(waiting)) => {
                verdict.reasons.push(waiting.message);
                (verdict.nodes, verdict.partitions) = (waiting.nodes, waiting.partitions);
                break;
            }
        }
    }
    verdict.can_stop = verdict.reasons.is_empty();
    Some(verdict)
}
