//! Turning tiered storage off under topics that use it.

use kafconf_validator::catalog::verdict::Harm;

use crate::plan::risk::foresight::{Foresight, in_words};
use crate::{Blocker, BlockerCode, Change, Observation, words};

/// Kafka lets a broker start without tiered storage whatever its topics hold there, and only logs an error.
pub fn of_tiering(changes: &[Change], observation: &Observation) -> Vec<Blocker> {
    if !observation.topics.iter().any(|topic| topic.is_tiered()) {
        return Vec::new();
    }
    let foresight = Foresight::after(changes, observation);
    let mut blockers = Vec::new();
    for change in changes {
        for found in foresight.consequences(change).iter().filter(|found| found.harm == Harm::HidesTieredRecords) {
            let message = format!(
                "{}: {}, in {}. Delete those topics first, or set remote.storage.enable=false with \
                 remote.log.delete.on.disable=true on them",
                in_words(change),
                found.text,
                words::list(foresight.topics_met(change, found.whom).map(|topic| &topic.name))
            );
            blockers.push(Blocker { nodes: change.nodes.clone(), ..Blocker::new(BlockerCode::TieredTopics, message) });
        }
    }
    blockers
}
