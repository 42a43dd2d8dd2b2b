//! The plan of a restart on MSK.

use super::{Reboots, Snapshot, brokers};
use crate::plan::canary;
use crate::{
    Blocker, BlockerCode, Depth, Maintenance, Node, NodeId, NodeRole, Observation, Phase, Plan, RestartChoice,
    RolloutOptions, Step, StepKind, Work,
};

/// `observation` is a look at the brokers, if the cluster has a bootstrap address.
pub fn plan_restart(
    choice: &RestartChoice,
    snapshot: &Snapshot,
    observation: Option<&Observation>,
    options: RolloutOptions,
) -> (Plan, Work) {
    let all = brokers::ids(snapshot, observation).into_iter().map(|id| Node { id, broker: true, ..Node::default() });
    let known = Observation { nodes: all.collect(), ..Observation::empty(Depth::Nodes) };
    let mut chosen: Vec<NodeId> = known.nodes.iter().filter(|node| choice.includes(node)).map(|node| node.id).collect();
    chosen.sort_by_key(|id| Some(*id) == observation.and_then(|seen| seen.active_controller));

    let mut plan = Plan { valid: true, pending: true, maintenance: Some(Maintenance::Restart), ..Plan::default() };
    let reboot = |id: &NodeId| {
        let summary = format!("have MSK reboot broker {id}");
        Step::new(StepKind::Restart, Phase::Restart, vec![*id], summary, "MSK reboots one broker at a time")
    };
    plan.steps = canary::with_bakes(chosen.iter().map(reboot).collect(), &chosen, options.bake_seconds);
    if !chosen.is_empty() {
        brokers::assess_restarts(snapshot, observation, &snapshot.effective(&snapshot.document), &chosen, &mut plan);
    }
    plan.blockers.extend(choice.unmet(&known));
    plan.blockers.extend(snapshot.busy());
    let unsupported = [
        (choice.hook.is_some(), BlockerCode::HookMissing, "no agent runs on MSK's brokers, so they have no hooks"),
        (choice.stale, BlockerCode::UnsupportedChange, "MSK restarts its brokers with each update, so none is stale"),
        (choice.role == Some(NodeRole::Controller), BlockerCode::UnsupportedChange, "MSK's controllers are its own"),
    ];
    for (_, code, message) in unsupported.into_iter().filter(|(is_asked, ..)| *is_asked) {
        plan.blockers.push(Blocker::new(code, message.to_owned()));
    }
    plan.seal_for(&format!("restart {chosen:?}"));
    (plan, Work::MskRestart(Box::new(Reboots::new(snapshot.topics.gates()))))
}
