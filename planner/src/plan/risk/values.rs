//! The risks of changing a value.

use std::collections::BTreeSet;

use kafconf_validator::Settings;
use kafconf_validator::catalog::verdict::{Consequence, Harm};

use super::foresight::{Foresight, in_words};
use super::replication::of_replication;
use crate::{Change, Method, Observation, Risk, RiskCode, words};

/// Whether putting the old value back would not undo what the new one does.
pub fn is_irreversible(change: &Change) -> bool {
    let consequences = Foresight::new(None, Settings::new()).consequences(change);
    consequences.iter().any(|consequence| consequence.harm.is_lasting())
}

/// The risks of the values themselves, each code once. `after` holds the values that the brokers will then run.
pub fn of_changes(changes: &[Change], after: &Settings, observation: Option<&Observation>) -> Vec<Risk> {
    let foresight = Foresight::new(observation, after.clone());
    let mut risks = Vec::new();
    for change in changes.iter().filter(|change| change.method != Method::None) {
        let consequences = foresight.consequences(change);
        risks.extend(consequences.iter().filter_map(|consequence| risk_of(change, consequence, &foresight)));
        risks.extend(of_replication(change, after, foresight.topics()));
    }
    merge(risks)
}

/// Joins the risks that have the same code.
pub fn merge(mut risks: Vec<Risk>) -> Vec<Risk> {
    risks.sort_by_key(|risk| risk.code);
    risks.dedup_by(|later, first| {
        if later.code == first.code && !first.message.contains(&later.message) {
            first.message = format!("{}. Also, {}", first.message, later.message);
            first.topics =
                first.topics.drain(..).chain(later.topics.drain(..)).collect::<BTreeSet<_>>().into_iter().collect();
            first.partitions.append(&mut later.partitions);
        }
        later.code == first.code
    });
    risks
}

/// The code under which a harm has to be accepted, if it has to.
pub(super) fn code_of(harm: Harm) -> Option<RiskCode> {
    match harm {
        Harm::RefusesClients => Some(RiskCode::ClientsRefused),
        Harm::NarrowsAccess => Some(RiskCode::AccessNarrowed),
        Harm::DisruptsNodes | Harm::NeedsAllNodes => Some(RiskCode::NodesDisrupted),
        Harm::StopsAbruptly => Some(RiskCode::AbruptStop),
        Harm::FewerCopies => Some(RiskCode::MinIsrLowered),
        Harm::DeletesRecords => Some(RiskCode::RetentionShortened),
        Harm::DeletesOffsets => Some(RiskCode::OffsetsRetentionShortened),
        Harm::ChangesCleanup => Some(RiskCode::CleanupPolicyChanged),
        Harm::ElectsUnclean => Some(RiskCode::UncleanElection),
        Harm::LosesState => Some(RiskCode::StateLost),
        // These are notes, a blocker, or risks that `of_replication` finds in the topics.
        Harm::Caveat | Harm::Slows | Harm::FixesFormat | Harm::HidesTieredRecords | Harm::LessHeadroom => None,
    }
}

fn risk_of(change: &Change, consequence: &Consequence, foresight: &Foresight) -> Option<Risk> {
    let code = code_of(consequence.harm)?;
    let topics: Vec<_> = foresight.topics_met(change, consequence.whom).map(|topic| topic.name.clone()).collect();
    let mut message = format!("{}: {}", in_words(change), consequence.text);
    if !topics.is_empty() {
        message += &format!(", in {}", words::list(&topics));
    }
    let listeners = foresight.listeners_met(change, consequence.whom);
    if !listeners.is_empty() {
        message += &format!(". This concerns whoever connects to {}", words::list(listeners));
    }
    Some(Risk { topics, ..Risk::new(code, message) })
}
