//! The states on a script's way that Kafka would not start from.
//!
//! Compaction lags of 1 and 7 days go to 1 and 2 hours. If the lower maximum came first and the lower minimum last,
//! every restart between them would find a minimum of 1 day above a maximum of 2 hours.

use std::collections::BTreeMap;

use kafconf_validator::{Finding, Release, Settings, catalog};

use super::replay::Replay;
use crate::cluster::start_errors;
use crate::settings::Model;
use crate::{NodeId, Observation, Step, StepKind};

/// What is wrong, and on which nodes.
pub type Conflicts = BTreeMap<String, Vec<NodeId>>;

/// The errors of every file that the steps write, and of every mix of values that a broker runs on the way.
pub fn find(steps: &[Step], model: &Model, observation: &Observation) -> Conflicts {
    let mut judge = Judge { release: model.release, verdicts: BTreeMap::new(), conflicts: Conflicts::new() };
    let brokers: Vec<NodeId> = model.nodes.iter().filter(|node| node.broker).map(|node| node.id).collect();
    let (mut start, mut end) = (Replay::new(model, observation), Replay::new(model, observation));
    steps.iter().for_each(|step| play(&mut end, step));

    let mut replay = Replay::new(model, observation);
    for step in steps {
        play(&mut replay, step);
        if matches!(step.kind, StepKind::Write | StepKind::Restart) && !step.edits.is_empty() {
            for &node in &step.nodes {
                let (Some(files), Some(before)) = (replay.files(node), start.load(node)) else { continue };
                judge.compare(node, files.next(), [Some(before.next()), before.served().cloned()]);
            }
        }
        if matches!(step.kind, StepKind::Alter | StepKind::Restart) {
            for &node in step.nodes.iter().filter(|node| brokers.contains(node)) {
                // The plan's findings answer for where it ends.
                let Some(running) = replay.running(node) else { continue };
                judge.compare(node, running, [start.running(node), end.running(node)]);
            }
        }
    }
    judge.conflicts
}

fn play(replay: &mut Replay, step: &Step) {
    replay.edit(step);
    if step.kind == StepKind::Restart {
        step.nodes.iter().for_each(|node| replay.restart(*node));
    }
}

struct Judge {
    release: Release,
    /// The validator's errors by the settings that nodes share, so that a hundred equal nodes cost one check.
    verdicts: BTreeMap<Settings, Vec<Finding>>,
    conflicts: Conflicts,
}

impl Judge {
    /// Notes the errors of `state` that none of the `accepted` states has.
    fn compare(&mut self, node: NodeId, state: Settings, accepted: [Option<Settings>; 2]) {
        if accepted.iter().flatten().any(|accepted| *accepted == state) {
            return;
        }
        let mut errors = self.errors(state);
        for accepted in accepted.into_iter().flatten() {
            if !errors.is_empty() {
                let known = self.errors(accepted);
                errors.retain(|error| known.iter().all(|known| known.message != error.message));
            }
        }
        for error in errors {
            let nodes = self.conflicts.entry(error.message).or_default();
            if !nodes.contains(&node) {
                nodes.push(node);
            }
        }
    }

    /// Errors about the keys that identify a node differ from node to node, so they are left to the check of each
    /// restart's file in `incoming.rs`.
    fn errors(&mut self, state: Settings) -> Vec<Finding> {
        let mut shared = state.clone();
        shared.retain(|key, _| !catalog::is_identity(key) || key == "process.roles");
        let check = || {
            let mut errors = start_errors(&state, self.release);
            errors.retain(|error| error.key.as_ref().is_none_or(|key| !catalog::is_identity(key)));
            errors
        };
        self.verdicts.entry(shared).or_insert_with(check).clone()
    }
}
