//! Parts a change into MSK's two updates, so that the brokers can start from the document between them.

use kafconf_validator::Settings;

use super::Snapshot;
use super::memory::replace;
use crate::Change;
use crate::cluster::start_errors;

/// The document of the first update: `document`, but with the `late` keys as they are attached now.
pub(super) fn first_document(snapshot: &Snapshot, document: &Settings, late: &[&Change]) -> Settings {
    let mut first = document.clone();
    late.iter().for_each(|change| replace(&mut first, &change.key, &snapshot.document));
    first
}

/// Moves to `late` each of the `early` changes that would contradict a key which has not moved yet.
pub(super) fn untangle<'a>(
    snapshot: &Snapshot,
    document: &Settings,
    early: &mut Vec<&'a Change>,
    late: &mut Vec<&'a Change>,
) {
    let errors = |document: &Settings| -> Vec<String> {
        let errors = start_errors(&snapshot.effective(document), snapshot.release());
        errors.into_iter().map(|error| error.message).collect()
    };
    let at_either_end = [errors(&snapshot.document), errors(document)].concat();
    let conflicts = |late: &[&Change]| {
        errors(&first_document(snapshot, document, late)).iter().filter(|error| !at_either_end.contains(error)).count()
    };
    loop {
        let present = conflicts(late);
        if present == 0 {
            return;
        }
        match early.iter().position(|change| conflicts(&[late, &[*change][..]].concat()) < present) {
            Some(index) => late.push(early.remove(index)),
            // A single update has no state in between.
            None => return late.append(early),
        }
    }
}
