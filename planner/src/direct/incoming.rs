//! What restarts bring in beside the revision: whatever anybody has left in the nodes' files.
//!
//! The plan asks this of all its steps, and the rollout asks again of each restart just before the stop.

use std::collections::BTreeSet;

use kafconf_validator::{Settings, value};

use super::script::Replay;
use crate::plan::{blocker, risk};
use crate::settings::{Files, Model, WantedByKey};
use crate::{
    Blocker, BlockerCode, Change, Node, NodeId, Observation, Phase, Plan, Risk, RiskCode, Step, StepKind, words,
};

#[derive(Default)]
pub struct Incoming {
    /// One for each key and pair of values.
    pub changes: Vec<Change>,
    /// The files that no node may start from.
    pub blockers: Vec<Blocker>,
    /// The restarts at which a node would drop every override.
    pub traps: Vec<Blocker>,
    /// The nodes that start while no edit of their base file would show.
    pub blind: BTreeSet<NodeId>,
}

/// Adds what the plan's restarts bring in beside the revision. `foreseen` has the [`mark`] of each change shown.
pub fn add_to_plan(
    plan: &mut Plan,
    foreseen: &mut BTreeSet<String>,
    goal: &WantedByKey,
    after: &Settings,
    model: &Model,
    observation: &Observation,
) {
    let steps: Vec<_> = plan.steps.iter().collect();
    let mut incoming = of_steps(&steps, &plan.steps, &[], goal, model, observation);
    // A key that the revision drops goes back to the base file's value, which the plan shows already.
    incoming.changes.retain(|change| !foreseen.contains(&mark(change)));
    foreseen.extend(incoming.changes.iter().map(mark));

    plan.risks = risk::merge([std::mem::take(&mut plan.risks), incoming.risks(after, observation)].concat());
    plan.blockers.extend(incoming.forbidden(after, observation));
    for node in &observation.nodes {
        if let Some(why) = node.refused_base()
            && incoming.blockers.iter().all(|blocker| blocker.nodes != [node.id])
        {
            plan.notes.push(format!("node {} goes by its last good base file, not the present one: {why}", node.id));
        }
    }
    if !incoming.blind.is_empty() {
        plan.notes.push(format!(
            "nothing tells what {} last started with, so an edit of the base file would come in unseen: check it. \
             Agents newer than release 0.1.0 can tell",
            words::nodes(&Vec::from_iter(incoming.blind))
        ));
    }
    // Where the revision itself makes a file unbootable, the steps have said so.
    if plan.blockers.iter().any(|blocker| blocker.code == BlockerCode::UnbootableFile) {
        incoming.blockers.retain(|blocker| blocker.code != BlockerCode::UnbootableFile);
    }
    plan.blockers.extend(incoming.blockers);
    plan.changes.extend(incoming.changes);
}

/// The edits that wait on the nodes whose agent is too old to know of them. Kafka shows them only while it runs.
pub fn known_only_to_kafka(model: &Model, observation: &Observation) -> Vec<Change> {
    let has_old_agent = |node: &&Node| node.agent.as_ref().is_some_and(|agent| agent.files.is_none());
    let mut edits = Vec::new();
    for node in observation.nodes.iter().filter(has_old_agent) {
        let Some((files, layers)) = Files::of(node, observation, model.release).zip(model.node(node.id)) else {
            continue;
        };
        let changes = files.changes(&files.next(), [&layers.own, &model.cluster], observation);
        edits.extend(changes.into_iter().filter(|change| !files.written.contains_key(&change.key)));
    }
    edits
}

/// What `steps` bring in, from the cluster's present state on. `all_steps` also has those that are done, and `remembered`
/// is what [`known_only_to_kafka`] said earlier.
pub fn of_steps(
    steps: &[&Step],
    all_steps: &[Step],
    remembered: &[Change],
    goal: &WantedByKey,
    model: &Model,
    observation: &Observation,
) -> Incoming {
    let mut incoming = Incoming::default();
    let mut replay = Replay::new(model, observation);
    for step in steps {
        replay.edit(step);
        let restarts = step.kind == StepKind::Restart;
        for node in step.nodes.iter().filter_map(|id| observation.node(*id)) {
            // Any write replaces a file that was edited by hand, and with it what the node may have read there.
            let undoes_edits = step.kind == StepKind::Write && !node.hand_edits().is_empty();
            if !restarts && !undoes_edits {
                continue;
            }
            let Some(files) = replay.files(node.id) else { continue };
            let (file, overrides) = (files.next(), replay.overrides(node.id));
            let mut changes = files.changes(&file, overrides, observation);
            if files.is_blind {
                incoming.blind.insert(node.id);
                let still_waits = |edit: &&Change| edit.nodes == [node.id] && files.gives(&edit.key) == edit.to;
                changes.extend(remembered.iter().filter(still_waits).cloned());
            }
            for mut change in changes {
                let was_edited = node.hand_edits().keys().any(|key| value::main_key(key) == change.key);
                if !is_ours(&change.key, files, all_steps, goal) && (restarts || was_edited) {
                    change.notes.push(origin(files, &change.key, was_edited, restarts).to_owned());
                    change.notes.extend(files.unverified_class(&change.key));
                    incoming.add(change);
                }
            }
            if restarts {
                incoming.check_start(node, step.phase, files, overrides);
                replay.restart(node.id);
            }
        }
    }
    incoming.changes.sort_by(|a, b| (&a.key, &a.nodes).cmp(&(&b.key, &b.nodes)));
    incoming
}

/// Whether the key's value in the file is the revision's, or one on the way there.
fn is_ours(key: &str, files: &Files, steps: &[Step], goal: &WantedByKey) -> bool {
    let Some(written) = files.written.get(key) else { return false };
    let mut edits = steps.iter().flat_map(|step| &step.edits);
    goal.get(key).and_then(|want| want.value_for(files.node)) == Some(written)
        || edits.any(|edit| edit.node == Some(files.node) && edit.key == key && edit.value.as_ref() == Some(written))
}

fn origin(files: &Files, key: &str, was_edited: bool, restarts: bool) -> &'static str {
    match (was_edited, restarts) {
        (true, true) => "not from the revision: an edit of the config file by hand is undone",
        (true, false) => "not from the revision: an edit of the config file by hand is undone, as of the next start",
        _ if files.is_guessed && !files.is_seen_edit(key) => {
            "not from the revision: the base file differs in this from what the other nodes run"
        }
        _ if files.is_start_seen && !files.is_seen_edit(key) => {
            "not from the revision: Kafka has started with a value that its file does not give. If the start command \
             sets it with --override, put it in the base file too"
        }
        _ => "not from the revision: it waits in the node's file, and comes in with the restart",
    }
}

impl Incoming {
    fn add(&mut self, mut change: Change) {
        change.irreversible = risk::is_irreversible(&change);
        let is_same =
            |known: &&mut Change| (&known.key, &known.from, &known.to) == (&change.key, &change.from, &change.to);
        match self.changes.iter_mut().find(is_same) {
            Some(known) if known.nodes.contains(&change.nodes[0]) => {}
            Some(known) => {
                // The order of restarts follows the active controller, and a plan's id must not.
                known.nodes.append(&mut change.nodes);
                known.nodes.sort_unstable();
            }
            None => self.changes.push(change),
        }
    }

    fn check_start(&mut self, node: &Node, phase: Phase, files: &Files, overrides: [&Settings; 2]) {
        let (id, file) = (node.id, files.next());
        let on_node = |code, message| Blocker { nodes: vec![id], ..Blocker::new(code, message) };
        let blocker = if let Some(fault) = files.fault(&file) {
            let message =
                format!("node {id} would not start from its file: {fault}. Correct the revision, or its base file");
            Some(on_node(BlockerCode::UnbootableFile, message))
        } else if phase != Phase::Repair
            && let Some(why) = node.refused_base()
        {
            let message = format!(
                "node {id} would not start from its base file: {why}. Its agent keeps the last good one. Correct the \
                 base file, or take the edit back"
            );
            Some(on_node(BlockerCode::UnbootableBase, message))
        } else {
            None
        };
        if let Some(blocker) = blocker.filter(|new| self.blockers.iter().all(|known| known.nodes != new.nodes)) {
            self.blockers.push(blocker);
        }
        let traps = files.traps(&file, overrides);
        if !traps.is_empty() {
            let message = format!(
                "node {id} would drop every override at its start, retention included: its file is not within half \
                 and double of the override of {}. Correct its base file",
                words::list(traps)
            );
            self.traps.push(on_node(BlockerCode::OverridesDropped, message));
        }
    }

    /// The risks of the changes. `after` holds what the brokers would run without them.
    pub fn risks(&self, after: &Settings, observation: &Observation) -> Vec<Risk> {
        risk::of_changes(&self.changes, &self.on_top_of(after), Some(observation))
    }

    /// The changes that no plan may make, such as those that would keep kafconf out.
    pub fn forbidden(&self, after: &Settings, observation: &Observation) -> Vec<Blocker> {
        let mut blockers = blocker::of_lockouts(&self.changes, &self.on_top_of(after), observation);
        blockers.extend(blocker::of_tiering(&self.changes, observation));
        blockers.extend(blocker::of_listeners(&self.changes, observation));
        blockers
    }

    /// The risk codes that one of the changes raises by itself.
    pub fn codes_of(&self, change: &Change, after: &Settings, observation: &Observation) -> Vec<RiskCode> {
        let risks = risk::of_changes(std::slice::from_ref(change), &self.on_top_of(after), Some(observation));
        risks.into_iter().map(|risk| risk.code).collect()
    }

    fn on_top_of(&self, after: &Settings) -> Settings {
        let mut after = after.clone();
        after.extend(self.changes.iter().filter_map(|change| Some((change.key.clone(), change.to.clone()?))));
        after
    }
}

/// How a rollout remembers that somebody has seen a change.
pub fn mark(change: &Change) -> String {
    format!("{}={}", change.key, change.to.as_deref().unwrap_or_default())
}
