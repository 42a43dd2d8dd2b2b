//! The plan of a `rollback` that turns a paused rollout round.
//!
//! It rests on the rollout's own record and needs no look, because what paused the rollout may also hide the cluster.

use std::collections::BTreeSet;

use kafconf_validator::{Settings, value};

use super::ledger::Ledger;
use crate::{Change, Method, NodeId, Phase, Plan, Rollout, Step, StepKind, hazards, words};

impl Ledger {
    /// What putting back the values from before `paused` would do.
    pub fn plan_turning_round(&self, paused: &Rollout) -> Plan {
        let begun: Vec<&Step> = paused.steps.iter().filter(|step| step.started_at.is_some()).collect();
        let made = paused.changes.iter().filter(|change| begun.iter().any(|step| makes(step, change)));
        let changes: Vec<Change> = made
            .filter(|it| !paused.left_in_place.contains(&it.key))
            .flat_map(Change::each_variant)
            .map(|it| reversed(&it))
            .collect();
        let after: Settings = changes.iter().filter_map(|it| Some((it.key.clone(), it.to.clone()?))).collect();
        let mut plan = Plan {
            valid: true,
            pending: true,
            target: self.applied().cloned(),
            undoes: Some(paused.reference()),
            turns_round: true,
            risks: hazards::of_changes(&changes, &after, None),
            steps: steps(&begun, &changes),
            notes: vec!["the steps are worked out in full from the cluster as the rollout then finds it".to_owned()],
            changes,
            ..Plan::default()
        };
        let lasting: BTreeSet<_> = plan.changes.iter().filter(|it| it.irreversible).map(|it| &it.key).collect();
        if !lasting.is_empty() {
            plan.notes.push(format!(
                "to keep {} as it is now, run `kafconf rollout abort {}` and apply a revision that sets it so",
                words::list(lasting),
                paused.id
            ));
        }
        // The id stands in for a text, so that consent to this plan turns no other rollout round.
        plan.seal_for(&paused.id);
        plan
    }
}

pub(super) fn makes(step: &Step, change: &Change) -> bool {
    match step.kind {
        StepKind::Check => false,
        // An update on MSK lists no edits. The last carries everything, and an earlier one what can be undone.
        StepKind::Update => change.method == Method::Managed && (step.phase == Phase::Commit || !change.irreversible),
        _ => step.edits.iter().any(|edit| value::main_key(&edit.key) == change.key),
    }
}

fn reversed(change: &Change) -> Change {
    let back = Change::new(&change.key, change.to.clone(), change.from.clone(), change.source, change.method);
    Change { nodes: change.nodes.clone(), irreversible: hazards::is_irreversible(&back), ..back }
}

fn steps(begun: &[&Step], changes: &[Change]) -> Vec<Step> {
    let nodes_of = |kinds: &[StepKind]| -> Vec<NodeId> {
        let nodes = begun.iter().filter(|step| kinds.contains(&step.kind)).flat_map(|step| step.nodes.clone());
        nodes.collect::<BTreeSet<_>>().into_iter().collect()
    };
    let step =
        |kind, phase, nodes, summary| Step::new(kind, phase, nodes, summary, "the paused rollout has been there");

    let mut steps = Vec::new();
    let live: BTreeSet<_> = changes.iter().filter(|change| change.method == Method::Live).map(|it| &it.key).collect();
    if !live.is_empty() {
        let nodes = nodes_of(&[StepKind::Write, StepKind::Alter]);
        steps.push(step(StepKind::Alter, Phase::Live, nodes, format!("put {} back", words::list(live))));
    }
    for node in nodes_of(&[StepKind::Restart]) {
        steps.push(step(StepKind::Restart, Phase::Restart, vec![node], format!("restart node {node} as it was")));
    }
    if changes.iter().any(|change| change.method == Method::Managed) {
        let summary = "have MSK attach the earlier configuration again".to_owned();
        steps.push(step(StepKind::Update, Phase::Repair, nodes_of(&[StepKind::Update]), summary));
    }
    steps
}
