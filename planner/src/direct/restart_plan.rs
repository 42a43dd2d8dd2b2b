//! The plan of a restart that changes no setting of ours. It is the script of an empty goal, with restarts that are owed.

use std::collections::BTreeSet;

use super::run::Progress;
use super::script::{self, Terms};
use super::{incoming, planning};
use crate::cluster::is_stale;
use crate::plan::{blocker, notes};
use crate::settings::{Model, WantedByKey};
use crate::{
    Blocker, BlockerCode, Ledger, Maintenance, Node, NodeId, Observation, Plan, RestartChoice, RolloutOptions, Work,
    words,
};

/// What restarting the chosen nodes would do, and the state from which that rollout starts.
pub fn plan_restart(
    choice: &RestartChoice,
    ledger: &Ledger,
    observation: &Observation,
    options: RolloutOptions,
) -> (Plan, Work) {
    let (model, goal) = (Model::of(observation), WantedByKey::new());
    let candidates: Vec<&Node> = observation.nodes.iter().filter(|node| choice.includes(node)).collect();
    let chosen = candidates.iter().filter(|node| !choice.stale || is_stale(node, &model, observation));
    let chosen: BTreeSet<NodeId> = chosen.map(|node| node.id).collect();

    let mut plan = Plan { valid: true, maintenance: Some(Maintenance::Restart), ..Plan::default() };
    let mut progress = Progress::new(goal.clone(), &model, observation, ledger);
    if chosen.is_empty() {
        plan.blockers = blocker::of_view(observation, false);
        let ids: Vec<NodeId> = candidates.iter().map(|node| node.id).collect();
        if !ids.is_empty() {
            plan.notes.push(format!("nothing waits in the files of {}", words::nodes(&ids)));
        } else if choice.nodes.is_empty() {
            plan.notes.push("no node is of that kind".to_owned());
        }
    } else {
        let (failed, pinned, hook) = (&ledger.failed, &ledger.pinned, choice.hook.as_deref());
        let terms =
            Terms { options, failed, pinned, resumed: false, canary: None, doubted: false, restarts: &chosen, hook };
        let script = script::write(&goal, &model, observation, &terms);
        let after = planning::values_after(&goal, &model);
        (plan.risks, plan.blockers) = planning::judge(&script, &after, &model, observation);
        plan.notes = planning::notes(&script, &model, observation);
        for node in candidates.iter().filter(|node| chosen.contains(&node.id) && !node.hand_edits().is_empty()) {
            let keys = words::list(node.hand_edits().keys());
            plan.notes.push(format!("the edit by hand of {keys} in node {}'s config file is undone", node.id));
        }
        (plan.steps, progress.pinned) = (script.steps, script.pinned);
        progress.waiting_edits = incoming::known_only_to_kafka(&model, observation);
        incoming::add_to_plan(&mut plan, &mut progress.foreseen, &goal, &after, &model, observation);
        plan.changes.iter_mut().for_each(|change| notes::annotate(change, observation));
    }
    plan.blockers.extend(choice.unmet(observation));
    plan.blockers.extend(of_agents(choice, &candidates, &chosen));
    plan.pending = !plan.steps.is_empty() || !plan.blockers.is_empty();
    plan.seal_for(&format!("restart {chosen:?} {:?}", choice.hook));
    (progress.owed_restarts, progress.hook) = (chosen, choice.hook.clone());
    (plan, Work::Kafka(Box::new(progress)))
}

fn of_agents(choice: &RestartChoice, candidates: &[&Node], chosen: &BTreeSet<NodeId>) -> Vec<Blocker> {
    let mut blockers = Vec::new();
    let mut block = |code, is_meant: &dyn Fn(&Node) -> bool, message: &dyn Fn(String) -> String| {
        let nodes: Vec<NodeId> = candidates.iter().filter(|node| is_meant(node)).map(|node| node.id).collect();
        if !nodes.is_empty() {
            blockers.push(Blocker { code, message: message(words::nodes(&nodes)), nodes });
        }
    };
    block(BlockerCode::UnsupportedChange, &|node| node.agent.is_none() && !node.awaits_agent, &|nodes| {
        format!(
            "no agent runs on {nodes}. Run `kafconf agent` there, or restart by other means and ask `kafconf node \
             can-stop` before each stop"
        )
    });
    block(
        BlockerCode::NodeUnreachable,
        &|node| choice.stale && node.agent.is_some() && !node.agent_answers,
        &|nodes| format!("no agent answers on {nodes}, so nothing tells whether the file there has changed"),
    );
    if let Some(hook) = &choice.hook {
        let lacks_it = |node: &Node| node.agent.as_ref().is_some_and(|agent| !agent.hooks.contains(hook));
        block(BlockerCode::HookMissing, &|node| chosen.contains(&node.id) && lacks_it(node), &|nodes| {
            format!("there is no hook `{hook}` on {nodes}. Start the agent there with `--hook {hook}=COMMAND`")
        });
    }
    blockers
}
