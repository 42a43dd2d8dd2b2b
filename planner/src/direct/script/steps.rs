//! Turns edits into the steps that a person reads.

use std::collections::{BTreeMap, BTreeSet};

use super::round::Round;
use crate::{Edit, NodeId, Phase, Step, StepKind, words};

/// The steps of one round. The `first` of a series is checked before any file changes.
pub fn of_round(round: Round, phase: Phase, everyone: &[NodeId], first: bool, reason: &str) -> Vec<Step> {
    let step = |kind, edits: Vec<Edit>, reason: &str| {
        let named: BTreeSet<NodeId> = edits.iter().filter_map(|edit| edit.node).collect();
        let nodes = if named.is_empty() { everyone.to_vec() } else { named.into_iter().collect() };
        let place =
            if edits.iter().all(|edit| edit.node.is_none()) { "the cluster".to_owned() } else { words::nodes(&nodes) };
        let summary = match kind {
            StepKind::Check => format!("check {} with a broker", in_words(&edits)),
            StepKind::Write => format!("file of {place}: {}", in_words(&edits)),
            _ => format!("override on {place}: {}", in_words(&edits)),
        };
        (!edits.is_empty()).then(|| Step { edits, ..Step::new(kind, phase, nodes, summary, reason) })
    };
    let opening = [&round.sets, &round.cluster].into_iter().find(|edits| first && !edits.is_empty());
    let steps = [
        step(StepKind::Check, opening.cloned().unwrap_or_default(), "a value that Kafka refuses must not reach a file"),
        step(StepKind::Write, round.files, "the file goes first, so that the change survives a restart"),
        step(StepKind::Alter, round.sets, reason),
        step(StepKind::Alter, round.cluster, reason),
        step(StepKind::Alter, round.deletes, "a broker's own override would hide the value"),
    ];
    steps.into_iter().flatten().collect()
}

pub fn restart(node: NodeId, edits: Vec<Edit>, phase: Phase, wave: u32, verb: &str, reason: &str) -> Step {
    let summary = format!("{verb} node {node}");
    Step { edits, wave: Some(wave), ..Step::new(StepKind::Restart, phase, vec![node], summary, reason) }
}

fn in_words(edits: &[Edit]) -> String {
    let mut values: BTreeMap<(&str, &str), Vec<NodeId>> = BTreeMap::new();
    let mut removed = BTreeSet::new();
    for edit in edits {
        match &edit.value {
            Some(value) => values.entry((&edit.key, value)).or_default().extend(edit.node),
            None => _ = removed.insert(&edit.key),
        }
    }
    let all: BTreeSet<NodeId> = edits.iter().filter_map(|edit| edit.node).collect();
    let set = values.into_iter().map(|((key, value), nodes)| {
        let place = if nodes.len() < all.len() { format!(" ({})", words::nodes(&nodes)) } else { String::new() };
        format!("{key}={value}{place}")
    });
    words::list(set.chain((!removed.is_empty()).then(|| format!("remove {}", words::list(removed)))))
}
