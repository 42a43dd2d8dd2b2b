//! Adds to a plan's risks who they would meet, from what Kafka says of its groups, records and ACLs.

use std::collections::BTreeSet;

use kafconf_validator::catalog::verdict::{Consequence, Whom};

use super::audience::{AclResource, Audience, Group, GroupProtocol, Questions};
use super::foresight::{Foresight, in_words};
use super::values::{code_of, merge};
use crate::settings::keys::number;
use crate::{Change, Method, Observation, Plan, Risk, RiskCode, words};

const LARGEST_BATCH: &str = "message.max.bytes";

/// Sizes vary, so where the mean is within this factor of a limit, some records are likely to be over it.
const NEAR: u64 = 4;

/// What to ask Kafka, so that [`add_audience`] can say who these changes would meet.
pub fn questions(changes: &[Change], observation: &Observation) -> Questions {
    let foresight = Foresight::after(changes, observation);
    let mut questions = Questions::default();
    for (change, consequence) in consequences(changes, &foresight) {
        if change.key == LARGEST_BATCH && is_lowered(change) {
            questions.record_sizes = foresight.topics_met(change, Whom::Topics).map(|it| it.name.clone()).collect();
        }
        match code_of(consequence.harm) {
            None => {}
            Some(RiskCode::AccessNarrowed) => (questions.acls, questions.groups) = (true, true),
            Some(_) if consequence.whom == Whom::Transactions => questions.transactions = true,
            Some(_) => questions.groups |= kind_of_group(consequence.whom).is_some(),
        }
    }
    questions
}

/// Names the groups, transactional ids and topics that the plan's risks would meet.
pub fn add_audience(plan: &mut Plan, observation: &Observation, audience: &Audience) {
    let foresight = Foresight::after(&plan.changes, observation);
    let found = consequences(&plan.changes, &foresight);
    for risk in &mut plan.risks {
        let of_risk = || found.iter().filter(|(_, consequence)| code_of(consequence.harm) == Some(risk.code));
        let closes_open_door = of_risk().any(|(change, _)| leaves_it_to_acls(change));
        for whom in of_risk().map(|(_, consequence)| consequence.whom).collect::<BTreeSet<_>>() {
            add_groups(risk, whom, audience);
            if let (Whom::Transactions, Some(ids @ [_, ..])) = (whom, audience.transactional_ids.as_deref()) {
                risk.message += &format!(". The transactional ids are {}", words::list(ids));
            }
        }
        if closes_open_door {
            add_those_without_acls(risk, observation, audience);
        }
    }
    if let Some(change) = plan.changes.iter().find(|change| change.key == LARGEST_BATCH && is_lowered(change)) {
        add_large_records(&mut plan.risks, change, audience);
    }
}

fn consequences<'a>(changes: &'a [Change], foresight: &Foresight) -> Vec<(&'a Change, Consequence)> {
    let mut found = Vec::new();
    for change in changes.iter().filter(|change| change.method != Method::None) {
        found.extend(foresight.consequences(change).into_iter().map(|consequence| (change, consequence)));
    }
    found
}

/// What such groups are called, and their protocol if it is only one.
fn kind_of_group(whom: Whom) -> Option<(&'static str, Option<GroupProtocol>)> {
    match whom {
        Whom::Groups => Some(("group", None)),
        Whom::ClassicGroups => Some(("classic group", Some(GroupProtocol::Classic))),
        Whom::ConsumerGroups => Some(("consumer-protocol group", Some(GroupProtocol::Consumer))),
        Whom::ShareGroups => Some(("share group", Some(GroupProtocol::Share))),
        Whom::StreamsGroups => Some(("streams group", Some(GroupProtocol::Streams))),
        _ => None,
    }
}

fn add_groups(risk: &mut Risk, whom: Whom, audience: &Audience) {
    let Some(((noun, protocol), groups)) = kind_of_group(whom).zip(audience.groups.as_ref()) else { return };
    // Only a group without members loses its offsets.
    let idle_only = risk.code == RiskCode::OffsetsRetentionShortened;
    let is_met = |group: &&Group| protocol.is_none_or(|it| it == group.protocol) && !(idle_only && group.has_members);
    let names: Vec<_> = groups.iter().filter(is_met).map(|group| group.name.clone()).collect();
    let idle = if idle_only { "idle " } else { "" };
    risk.message += &match names.len() {
        0 => format!(". kafconf sees no {idle}{noun} now"),
        1 => format!(". It concerns the {idle}{noun} {}", names[0]),
        _ => format!(". It concerns the {idle}{noun}s {}", words::list(&names)),
    };
    risk.groups = sorted(risk.groups.drain(..).chain(names));
}

/// Whether what has no ACL is open before the change, and may be closed after it.
fn leaves_it_to_acls(change: &Change) -> bool {
    matches!(change.key.as_str(), "allow.everyone.if.no.acl.found" | "authorizer.class.name")
}

fn add_those_without_acls(risk: &mut Risk, observation: &Observation, audience: &Audience) {
    let Some(acls) = &audience.acls else { return };
    let is_bare = |resource, name: &str| !acls.iter().any(|acl| acl.allows && acl.covers(resource, name));
    // Only brokers write to Kafka's own topics.
    let topics = observation.topics.iter().map(|topic| topic.name.clone()).filter(|name| !name.starts_with("__"));
    let topics: Vec<_> = topics.filter(|name| is_bare(AclResource::Topic, name)).collect();
    let groups = audience.groups.iter().flatten().map(|group| group.name.clone());
    let groups: Vec<_> = groups.filter(|name| is_bare(AclResource::Group, name)).collect();
    for (noun, names) in [("topic", &topics), ("group", &groups)] {
        if !names.is_empty() {
            let plural = if names.len() == 1 { "" } else { "s" };
            risk.message += &format!(". No ACL opens the {noun}{plural} {}", words::list(names));
        }
    }
    if topics.is_empty() && groups.is_empty() && audience.groups.is_some() {
        risk.message += ". Every topic and group that kafconf sees has an ACL";
    }
    risk.topics = sorted(risk.topics.drain(..).chain(topics));
    risk.groups = sorted(risk.groups.drain(..).chain(groups));
}

/// Records near the new limit make a risk even of a limit that would suit Kafka's default clients.
fn add_large_records(risks: &mut Vec<Risk>, change: &Change, audience: &Audience) {
    let Some(limit) = number(change.to.as_deref()).and_then(|limit| u64::try_from(limit).ok()) else { return };
    let large: Vec<_> = audience.record_bytes.iter().filter(|(_, mean)| mean.saturating_mul(NEAR) > limit).collect();
    if large.is_empty() {
        return;
    }
    let size = |bytes: &u64| {
        kafconf_validator::value::human(LARGEST_BATCH, &bytes.to_string()).unwrap_or(format!("{bytes} bytes"))
    };
    let sizes = words::list(large.iter().map(|(topic, mean)| format!("{} in {topic}", size(mean))));
    let opening = in_words(change);
    match risks.iter_mut().find(|risk| risk.code == RiskCode::ClientsRefused) {
        Some(risk) => {
            risk.message += &format!(". Records average {sizes}, against a {LARGEST_BATCH} of {}", size(&limit))
        }
        None => {
            let message = format!("{opening}: a larger batch is refused, and records average {sizes}");
            let topics = large.iter().map(|(topic, _)| (*topic).clone()).collect();
            risks.push(Risk { topics, ..Risk::new(RiskCode::ClientsRefused, message) });
            *risks = merge(std::mem::take(risks));
        }
    }
}

fn is_lowered(change: &Change) -> bool {
    number(change.from.as_deref()).zip(number(change.to.as_deref())).is_some_and(|(from, to)| to < from)
}

fn sorted(names: impl Iterator<Item = String>) -> Vec<String> {
    names.collect::<BTreeSet<_>>().into_iter().collect()
}
