//! What waits for the nodes' next start, in words.

use kafconf_planner::{NextStart, NodeId};

use super::{Mood, nodes};

/// One sentence for each thing that waits, naming its nodes. Drift comes first.
pub fn next_starts(waiting: &[NextStart]) -> Vec<(Mood, String)> {
    let mut alike: Vec<(&NextStart, Vec<NodeId>)> = Vec::new();
    for item in waiting {
        match alike.iter_mut().find(|(first, _)| first.message == item.message) {
            Some((_, ids)) => ids.push(item.node),
            None => alike.push((item, vec![item.node])),
        }
    }
    alike.sort_by_key(|(item, _)| !item.drift);
    let sentence = |(item, ids): (&NextStart, Vec<NodeId>)| {
        (if item.drift { Mood::Warn } else { Mood::Quiet }, format!("{}: {}", nodes(&ids), item.message))
    };
    alike.into_iter().map(sentence).collect()
}

/// The nodes whose next start would do something that counts as drift, if there are any.
pub fn nodes_with_drifted_files(waiting: &[NextStart]) -> Option<String> {
    let mut ids: Vec<NodeId> = waiting.iter().filter(|item| item.drift).map(|item| item.node).collect();
    ids.dedup();
    (!ids.is_empty()).then(|| nodes(&ids))
}
