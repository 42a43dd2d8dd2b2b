//! What each node's next start would do, whoever makes it: a rollout, an operator or a crash.

use kafconf_validator::{Settings, value, vocabulary};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::plan::risk;
use crate::settings::{Expected, Files, Model, keys};
use crate::{Change, Node, NodeId, Observation, words};

/// One thing that waits for a node's next start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NextStart {
    pub node: NodeId,
    pub kind: NextStartKind,
    /// Whether it counts as drift. Only a harmless edit does not.
    pub drift: bool,
    /// Null where it concerns the whole file.
    pub key: Option<String>,
    /// What the file gives for the key. Null for no value; `[hidden]` for a secret or a plugin's key.
    pub value: Option<String>,
    /// What would happen, and the way out. It does not name the node.
    pub message: String,
}

vocabulary! {
    pub enum NextStartKind in "snake_case" or Unrecognized {
        /// Kafka would not start from the config file.
        UnbootableFile,
        /// Kafka would not start from the base file, so the agent keeps the last good one in use.
        UnbootableBase,
        /// A thread count is so far from its override that the node would drop every override.
        OverridesDropped,
        /// Somebody has edited the config file itself.
        HandEdit,
        /// The file gives another value than the applied revision.
        OffRevision,
        /// An edit with a risk, such as a shorter retention.
        RiskyEdit,
        /// Any other edit.
        HarmlessEdit,
    }
}

/// Whether a restart would have the node read something new. What we have set live it runs already.
pub(crate) fn is_stale(node: &Node, model: &Model, observation: &Observation) -> bool {
    let Some((files, layers)) = Files::of(node, observation, model.release).zip(model.node(node.id)) else {
        return false;
    };
    let is_running = !files.is_guessed && !node.is_stopped();
    is_running && !files.changes(&files.next(), [&layers.own, &model.cluster], observation).is_empty()
}

/// What waits on every node that can be seen.
pub(super) fn next_starts(applied: &Expected, model: &Model, observation: &Observation) -> Vec<NextStart> {
    let mut found = Vec::new();
    for node in &observation.nodes {
        let mut add = |kind, key: Option<&str>, value: Option<&String>, message| {
            let (key, value, drift) = (key.map(str::to_owned), value.cloned(), kind != NextStartKind::HarmlessEdit);
            found.push(NextStart { node: node.id, kind, drift, key, value, message });
        };
        let Some(layers) = model.node(node.id) else { continue };
        let overrides = [&layers.own, &model.cluster];
        let file = match Files::of(node, observation, model.release).zip(node.agent.as_ref()) {
            // What a silent agent said last may be long out of date.
            Some(_) if !node.agent_answers => continue,
            Some((files, agent)) => {
                let file = files.on_disk(agent);
                faults(node, &files, &file).for_each(|(kind, message)| add(kind, None, None, message));
                let changes = files.changes(&file, overrides, observation);
                for (kind, key, message) in edits(node, &files, &file, changes, applied, observation) {
                    add(kind, Some(&key), file.get(&key), message);
                }
                file
            }
            None => layers.started.clone(),
        };
        for key in keys::traps(model.release, &file, overrides) {
            let message = format!(
                "it would drop every override, retention included: the override of {key} is not within half and \
                 double of the file's value. Set that key in the revision, or bring the two nearer"
            );
            add(NextStartKind::OverridesDropped, Some(key), file.get(key), message);
        }
    }
    found
}

fn faults(node: &Node, files: &Files, file: &Settings) -> impl Iterator<Item = (NextStartKind, String)> {
    let by_agent = node.agent.as_ref().and_then(|agent| agent.files.as_ref()?.unbootable.clone());
    let of_file = by_agent.or_else(|| files.fault(file)).map(|fault| {
        let culprit = if node.hand_edits().is_empty() { "Correct the base file" } else { "Apply the revision again" };
        (NextStartKind::UnbootableFile, format!("it would not start from its config file: {fault}. {culprit}"))
    });
    let of_base = node.refused_base().map(|why| {
        let way_out = "The agent keeps the last good one in use. Correct the base file";
        (NextStartKind::UnbootableBase, format!("it would not start from its base file: {why}. {way_out}"))
    });
    of_file.into_iter().chain(of_base)
}

/// Each key that waits in the file once, as the worst that can be said of it.
fn edits(
    node: &Node,
    files: &Files,
    file: &Settings,
    changes: Vec<Change>,
    revision: &Expected,
    observation: &Observation,
) -> Vec<(NextStartKind, String, String)> {
    let (applied, set_for_any) = (revision.on(node.id), revision.keys());
    let mut edits: Vec<(NextStartKind, String, String)> = Vec::new();
    let mut add = |kind, key: &str, message| {
        if edits.iter().all(|(_, known, _)| known != key) {
            edits.push((kind, key.to_owned(), message));
        }
    };
    let in_file = |key: &str| words::value(key, file.get(key).map(String::as_str));
    for key in node.hand_edits().keys().map(|key| value::main_key(key)) {
        let message =
            format!("its config file was edited by hand, and gives {key} {}. The next apply undoes that", in_file(key));
        add(NextStartKind::HandEdit, key, message);
    }
    for (key, expected) in applied {
        let is_written_otherwise = files.written.get(key).is_some_and(|written| written != expected);
        let leaves =
            |change: &Change| change.key == *key && change.from != change.to && change.to.as_ref() != Some(expected);
        if is_written_otherwise || (!files.is_guessed && changes.iter().any(leaves)) {
            let expected = words::value(key, Some(expected));
            let message = format!("its file gives {key} {}, and the revision {expected}", in_file(key));
            add(NextStartKind::OffRevision, key, message);
        }
    }
    for key in files.written.keys().filter(|key| !set_for_any.contains(key.as_str()) && files.reads(key, observation)) {
        let message =
            format!("its file gives {key} {} from another rollout, and the revision does not set it", in_file(key));
        add(NextStartKind::OffRevision, key, message);
    }
    for change in changes.into_iter().filter(|change| !files.is_guessed || files.is_seen_edit(&change.key)) {
        let is_wanted = change.to.is_some() && change.to.as_ref() == applied.get(&change.key);
        let risks = risk::of_changes(std::slice::from_ref(&change), file, Some(observation));
        let value = |value: &Option<String>| words::value(&change.key, value.as_deref());
        let (kind, mut message) = match (risks.into_iter().next(), change.notes.first()) {
            (Some(risk), _) if !is_wanted => (NextStartKind::RiskyEdit, risk.message),
            (_, Some(note)) => (NextStartKind::HarmlessEdit, format!("{}: {note}", change.key)),
            _ if change.from == change.to => (NextStartKind::HarmlessEdit, format!("{} changes", change.key)),
            _ => {
                let message = format!("{} goes from {} to {}", change.key, value(&change.from), value(&change.to));
                (NextStartKind::HarmlessEdit, message)
            }
        };
        message.extend(files.unverified_class(&change.key).map(|caveat| format!("; {caveat}")));
        add(kind, &change.key, message);
    }
    edits
}
