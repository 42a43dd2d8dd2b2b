//! What waits for the nodes' next start, and how a value came to change, in words.

use kafconf_planner::{ChangeCause, KeyChange, NextStart, NodeId};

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

/// "on nodes 1-3, applied with main@2 by ana in r-1f: more room for replays".
pub fn key_change(entry: &KeyChange) -> String {
    let revision = entry.revision.as_ref().map(|revision| format!(" {revision}")).unwrap_or_default();
    let how = match entry.cause {
        ChangeCause::Apply => format!("applied with{revision}"),
        ChangeCause::Rollback if revision.is_empty() => "rolled back".to_owned(),
        ChangeCause::Rollback => format!("rolled back to{revision}"),
        ChangeCause::FileEdit => "an edit of the node's file, brought in with a restart".to_owned(),
        ChangeCause::Attempt => {
            format!("tried without success{}", if revision.is_empty() { revision } else { format!(" with{revision}") })
        }
        ChangeCause::Revert => "put back".to_owned(),
        ChangeCause::Drift => "changed outside kafconf, and first seen at this time".to_owned(),
        ChangeCause::DriftEnded => "changed back outside kafconf, and first seen at this time".to_owned(),
        ChangeCause::Unrecognized(cause) => cause.to_string(),
    };
    let by = entry.author.iter().zip(&entry.rollout).map(|(author, rollout)| format!(", by {author} in {rollout}"));
    let why = entry.why.iter().map(|why| format!(": {why}"));
    format!("on {}, {how}{}", nodes(&entry.nodes), by.chain(why).collect::<String>())
}
