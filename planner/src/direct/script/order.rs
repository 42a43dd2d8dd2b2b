//! Finds an order of the changes in which Kafka could start from every state on the way.
//!
//! Each key goes in the phase that suits it alone. Where two keys constrain each other, that can cross them. Then the
//! earlier one is held back until the later one moves. The validator says what is crossed, so no pair is listed here.

use std::collections::BTreeMap;

use super::conflicts::Conflicts;
use crate::{Blocker, BlockerCode, Phase, words};

/// The keys that are held back, and until when.
pub type Delays = BTreeMap<String, Delay>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Delay {
    /// It moves together with the changes of [`Phase::Commit`].
    Commit,
    /// It moves after them. One key's per-broker override can keep two from moving in a single request.
    Last,
}

impl Delay {
    pub const NOTE: &str = "it is held back, since Kafka holds it against another key that changes";

    /// The phase under which a script files the key. No other key is filed under `Verify`.
    pub fn phase(self) -> Phase {
        match self {
            Self::Commit => Phase::Commit,
            Self::Last => Phase::Verify,
        }
    }
}

/// The `attempt` with the fewest conflicts that holding back some of its `keys` gives, and the conflicts that are left.
pub fn untangle<T>(attempt: impl Fn(&Delays) -> (T, Conflicts), keys: impl Fn(&T) -> Vec<String>) -> (T, Conflicts) {
    let mut delays = Delays::new();
    let (mut best, mut conflicts) = attempt(&delays);
    while !conflicts.is_empty() {
        let keys = keys(&best);
        let choices =
            [Delay::Commit, Delay::Last].into_iter().flat_map(|delay| keys.iter().map(move |key| (key, delay)));
        let mut trials = choices.filter(|(key, delay)| delays.get(*key) < Some(delay)).map(|(key, delay)| {
            let mut trial = delays.clone();
            trial.insert(key.clone(), delay);
            (attempt(&trial), trial)
        });
        let Some((better, trial)) = trials.find(|((_, left), _)| left.len() < conflicts.len()) else { break };
        ((best, conflicts), delays) = (better, trial);
    }
    (best, conflicts)
}

pub fn blockers(conflicts: Conflicts) -> impl Iterator<Item = Blocker> {
    conflicts.into_iter().map(|(fault, nodes)| {
        let message = format!(
            "this would leave {} with settings that Kafka does not start from: {fault}. Set every key that this names \
             in the revision, or change them in separate revisions",
            words::nodes(&nodes)
        );
        Blocker { nodes, ..Blocker::new(BlockerCode::UnbootableFile, message) }
    })
}
