//! Asks what a shorter retention would delete, and words the answer.

use std::collections::BTreeSet;

use kafconf_validator::catalog::verdict::{Harm, Whom};

use super::foresight::Foresight;
use crate::settings::keys::number;
use crate::{Change, Exposure, Observation, RetentionCut, Risk, RiskCode, Topic, words};

/// The topics whose retention these changes shorten, so that their exposure can be measured.
pub fn retention_cuts(changes: &[Change], observation: &Observation) -> Vec<RetentionCut> {
    let foresight = Foresight::after(changes, observation);
    let deletes = |change: &Change| {
        // The change shows one node's old value. Another's may be the longer one.
        change.irreversible || foresight.consequences(change).iter().any(|found| found.harm == Harm::DeletesRecords)
    };
    let each: Vec<Change> = changes.iter().flat_map(Change::each_variant).collect();
    // Any node may come to lead a partition, so the lowest limit is the one that counts.
    let shortened = |key: &str| {
        let of_key = each.iter().filter(|change| change.key == key && deletes(change));
        of_key.min_by_key(|change| number(change.to.as_deref()).unwrap_or(0).cast_unsigned())
    };
    let (by_time, by_size) = (shortened("log.retention.ms"), shortened("log.retention.bytes"));
    let limit = |change: Option<&Change>, topic: &Topic| {
        let change = change.filter(|change| Foresight::meets(change, Whom::ExpiringTopics, topic))?;
        // A limit that only the nodes can tell may keep nothing at all.
        Some(number(change.to.as_deref()).unwrap_or(0)).filter(|limit| *limit >= 0)
    };
    let cuts = observation.topics.iter().map(|topic| RetentionCut {
        topic: topic.name.clone(),
        ms: limit(by_time, topic),
        bytes: limit(by_size, topic),
    });
    cuts.filter(|cut| cut.ms.is_some() || cut.bytes.is_some()).collect()
}

/// Adds what was measured to the `retention-shortened` risk.
pub fn add_exposure(risks: &mut [Risk], exposure: Vec<Exposure>) {
    let Some(risk) = risks.iter_mut().find(|risk| risk.code == RiskCode::RetentionShortened) else { return };
    let records = exposure.iter().fold(0_u64, |sum, topic| sum.saturating_add(topic.records));
    let groups: BTreeSet<&str> =
        exposure.iter().flat_map(|topic| &topic.groups).map(|lag| lag.group.as_str()).collect();
    risk.message += &match (records, groups.len()) {
        (0, _) => ". No record is past the new limit yet".to_owned(),
        (_, 0) => format!(". Up to {records} records go now"),
        _ => format!(". Up to {records} records go now, some of them unread by {}", words::list(groups)),
    };
    risk.exposure = exposure;
}
