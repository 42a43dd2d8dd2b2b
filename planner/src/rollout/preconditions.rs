//! What must hold before a step that changes a node, whichever driver takes it and whatever its kind.

use kafconf_validator::Settings;

use crate::plan::risk;
use crate::settings::keys::MIN_ISR;
use crate::{Change, Observation, Risk, RiskCode, Rollout, Waiting, words};

/// The first of these risks that nobody has accepted. Going back to the values from before needs no consent.
pub(crate) fn unaccepted(rollout: &Rollout, risks: Vec<Risk>) -> Option<Risk> {
    if rollout.reverting {
        return None;
    }
    risks.into_iter().find(|risk| !rollout.accepted.contains(&risk.code))
}

/// Topics come and go while a rollout runs, so the changes that come last are judged once more. `after` holds the
/// values that the brokers will then run.
pub(crate) fn risks_of_commit(rollout: &Rollout, after: &Settings, observation: &Observation) -> Vec<Risk> {
    let each = rollout.changes.iter().flat_map(Change::each_variant);
    let late = each.filter(Change::goes_last);
    risk::of_changes(&late.collect::<Vec<_>>(), after, Some(observation))
}

/// The partitions that would stop taking writes if the brokers' minimum ISR rose to `min_isr` now.
pub(crate) fn too_few_in_sync(observation: &Observation, min_isr: usize) -> Option<Waiting> {
    let inheriting = observation.partitions().filter(|(topic, _)| !topic.own.contains(MIN_ISR));
    let short = inheriting.filter(|(_, partition)| partition.falls_short_of(min_isr));
    let partitions: Vec<_> = short.map(|(topic, partition)| topic.id_of(partition)).collect();
    if partitions.is_empty() {
        return None;
    }
    let message = format!("{} would stop taking writes with {MIN_ISR}={min_isr}", words::list(&partitions));
    Some(Waiting::on_partitions(message, Vec::new(), &partitions))
}

/// Whether a change deletes records or offsets, as going back from a longer retention does. A rollback that nobody has
/// consented to leaves such a key as it is.
pub(crate) fn deletes_data(change: &Change) -> bool {
    const DELETING: [RiskCode; 4] = [
        RiskCode::CleanupPolicyChanged,
        RiskCode::OffsetsRetentionShortened,
        RiskCode::RetentionShortened,
        RiskCode::StateLost,
    ];
    if change.key == "log.message.timestamp.type" {
        // Records keep the stamps that they have, and putting it back loses nothing more.
        return false;
    }
    let risks = risk::of_changes(std::slice::from_ref(change), &Settings::new(), None);
    risk::is_irreversible(change) && risks.iter().any(|risk| DELETING.contains(&risk.code))
}
