//! The risks of changing a value.

use std::collections::BTreeSet;

use kafconf_validator::{Settings, catalog};

use crate::settings::keys::{MIN_ISR, number};
use crate::{Change, Exposure, Method, Observation, RetentionCut, Risk, RiskCode, Topic, words};

const REPLICATION: &str = "default.replication.factor";
const RETENTION_MS: &str = "log.retention.ms";
const RETENTION_BYTES: &str = "log.retention.bytes";
const OFFSETS_RETENTION: &str = "offsets.retention.minutes";
const CLEANUP_POLICY: &str = "log.cleanup.policy";
const UNCLEAN_ELECTION: &str = "unclean.leader.election.enable";
/// How long compaction leaves records and tombstones alone.
const COMPACTION_DELAYS: [&str; 2] = ["log.cleaner.delete.retention.ms", "log.cleaner.min.compaction.lag.ms"];
/// Formats that Kafka cannot go back from once it has written them.
const FORMATS: [&str; 2] = ["inter.broker.protocol.version", "log.message.format.version"];

/// Whether putting the old value back would not undo what the new one does.
pub fn is_irreversible(change: &Change) -> bool {
    (FORMATS.contains(&change.key.as_str()) && change.from != change.to) || loss(change).is_some()
}

pub fn raises_min_isr(change: &Change) -> bool {
    change.key == MIN_ISR && numbers(change).is_some_and(|(from, to)| to > from)
}

/// The risks of the values themselves, each code once. `after` holds the values that the brokers will then run.
pub fn of_changes(changes: &[Change], after: &Settings, observation: Option<&Observation>) -> Vec<Risk> {
    let topics = observation.map_or(&[][..], |observation| &observation.topics);
    let mut risks = Vec::new();
    for change in changes.iter().filter(|change| change.method != Method::None) {
        if let Some((code, harm)) = loss(change) {
            let names = names(affected(change, topics));
            risks.push(Risk {
                message: format!("{}: {harm}{}", in_words(change), on_topics(&names)),
                topics: names,
                ..Risk::new(code, String::new())
            });
        }
        risks.extend(of_replication(change, after, topics));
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

/// The topics whose retention these changes shorten, so that their exposure can be measured.
pub fn retention_cuts(changes: &[Change], observation: &Observation) -> Vec<RetentionCut> {
    let limit = |key: &str, topic: &Topic| {
        let change = changes.iter().find(|change| change.key == key && loss(change).is_some())?;
        number(change.to.as_deref()).filter(|_| reaches(change, topic))
    };
    let cuts = observation.topics.iter().map(|topic| RetentionCut {
        topic: topic.name.clone(),
        ms: limit(RETENTION_MS, topic),
        bytes: limit(RETENTION_BYTES, topic),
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

/// The topics that take their value of the change's key from the brokers, and on which it acts.
pub(crate) fn affected<'a>(change: &'a Change, topics: &'a [Topic]) -> impl Iterator<Item = &'a Topic> {
    topics.iter().filter(|topic| reaches(change, topic))
}

fn reaches(change: &Change, topic: &Topic) -> bool {
    let key = change.key.as_str();
    let inherits = catalog::topic_key(key).is_some_and(|topic_key| !topic.own.contains(topic_key));
    inherits
        && (![RETENTION_MS, RETENTION_BYTES].contains(&key) || topic.cleans_by("delete"))
        && (!COMPACTION_DELAYS.contains(&key) || topic.cleans_by("compact"))
}

/// The data that a change can lose for good.
fn loss(change: &Change) -> Option<(RiskCode, &'static str)> {
    let shrinks = numbers(change).is_some_and(|(from, to)| to >= 0 && (from < 0 || to < from));
    let adds = |policy| {
        let has =
            |list: &Option<String>| list.as_deref().is_some_and(|list| list.split(',').any(|item| item == policy));
        has(&change.to) && !has(&change.from)
    };
    match change.key.as_str() {
        RETENTION_MS | RETENTION_BYTES if shrinks => {
            Some((RiskCode::RetentionShortened, "records beyond the new limit are deleted for good"))
        }
        key if COMPACTION_DELAYS.contains(&key) && shrinks => {
            Some((RiskCode::RetentionShortened, "compaction removes records before slow consumers have seen them"))
        }
        OFFSETS_RETENTION if shrinks => {
            Some((RiskCode::OffsetsRetentionShortened, "groups that have been idle for longer lose their offsets"))
        }
        CLEANUP_POLICY if adds("compact") => {
            Some((RiskCode::CleanupPolicyChanged, "only the latest record of each key is kept"))
        }
        CLEANUP_POLICY if adds("delete") => {
            Some((RiskCode::CleanupPolicyChanged, "records past their retention are deleted"))
        }
        UNCLEAN_ELECTION if change.to.as_deref() == Some("true") && change.from != change.to => Some((
            RiskCode::UncleanElection,
            "a replica that is behind can become leader and lose acknowledged records",
        )),
        _ => None,
    }
}

/// The risks of moving the minimum ISR and the default replication factor against each other and the topics.
fn of_replication(change: &Change, after: &Settings, topics: &[Topic]) -> Vec<Risk> {
    let Some((from, to)) = numbers(change) else { return Vec::new() };
    let of = |key: &str| number(after.get(key).map(String::as_str));
    let risk = |code, harm: String, topics: Vec<String>| Risk {
        topics,
        ..Risk::new(code, format!("{}: {harm}", in_words(change)))
    };
    let no_headroom = |replicas: i64, min_isr: i64| {
        format!(
            "new topics get {replicas} replicas and need {min_isr} in sync, so one broker down stops their acks=all writes"
        )
    };
    let having = |compare: fn(&i64, &i64) -> bool| {
        names(affected(change, topics).filter(|topic| compare(&(topic.replication() as i64), &to)))
    };
    let mut risks = Vec::new();
    match change.key.as_str() {
        MIN_ISR if to < from => {
            let names = names(affected(change, topics));
            let harm = format!("acks=all writes are acknowledged with fewer copies{}", on_topics(&names));
            risks.push(risk(RiskCode::MinIsrLowered, harm, names));
        }
        MIN_ISR if to > from => {
            let (equal, fewer) = (having(i64::eq), having(i64::lt));
            if !equal.is_empty() {
                let harm = format!(
                    "no replica of {} can be spared, so one broker down stops acks=all writes",
                    words::list(&equal)
                );
                risks.push(risk(RiskCode::NoIsrHeadroom, harm, equal));
            } else if let Some(replicas) = of(REPLICATION).filter(|replicas| *replicas <= to) {
                risks.push(risk(RiskCode::NoIsrHeadroom, no_headroom(replicas, to), Vec::new()));
            }
            if !fewer.is_empty() {
                risks.push(risk(
                    RiskCode::MinIsrAboveReplicas,
                    format!("that is more than the replicas of {}", words::list(&fewer)),
                    fewer,
                ));
            }
        }
        REPLICATION if to < from => {
            let min_isr = of(MIN_ISR).filter(|min_isr| to <= *min_isr);
            risks.extend(min_isr.map(|min_isr| risk(RiskCode::NoIsrHeadroom, no_headroom(to, min_isr), Vec::new())));
        }
        _ => {}
    }
    risks
}

fn numbers(change: &Change) -> Option<(i64, i64)> {
    number(change.from.as_deref()).zip(number(change.to.as_deref()))
}

fn names<'a>(topics: impl Iterator<Item = &'a Topic>) -> Vec<String> {
    topics.map(|topic| topic.name.clone()).collect()
}

fn in_words(change: &Change) -> String {
    let value = |value: &Option<String>| words::value(&change.key, value.as_deref());
    format!("{} goes from {} to {}", change.key, value(&change.from), value(&change.to))
}

fn on_topics(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!(", in {}", words::list(names)) }
}
