//! The risks that depend on how many replicas the topics have.

use kafconf_validator::Settings;
use kafconf_validator::catalog::verdict;

use super::foresight::{in_words, inheriting};
use crate::settings::keys::{MIN_ISR, number};
use crate::{Change, Risk, RiskCode, Topic, words};

const REPLICATION: &str = "default.replication.factor";

/// A value that only the nodes can tell counts as higher, so that it waits until the restarts are over.
pub fn raises_min_isr(change: &Change) -> bool {
    change.key == MIN_ISR && (becomes_unknown(change) || numbers(change).is_some_and(|(from, to)| to > from))
}

/// The risks of moving the minimum ISR and the default replication factor against each other and the topics.
pub(super) fn of_replication(change: &Change, after: &Settings, topics: &[Topic]) -> Vec<Risk> {
    let Some((from, to)) = numbers(change) else { return of_unknown_min_isr(change, topics) };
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
        let having = inheriting(&change.key, topics).filter(|topic| compare(&(topic.replication() as i64), &to));
        having.map(|topic| topic.name.clone()).collect::<Vec<_>>()
    };
    let mut risks = Vec::new();
    match change.key.as_str() {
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

fn of_unknown_min_isr(change: &Change, topics: &[Topic]) -> Vec<Risk> {
    if !raises_min_isr(change) {
        return Vec::new();
    }
    let message =
        format!("{}: it may ask for every replica, so that one broker down stops acks=all writes", in_words(change));
    let topics = inheriting(&change.key, topics).map(|topic| topic.name.clone()).collect();
    vec![Risk { topics, ..Risk::new(RiskCode::NoIsrHeadroom, message) }]
}

fn becomes_unknown(change: &Change) -> bool {
    change.from != change.to && change.to.as_deref().is_some_and(verdict::is_unknown)
}

fn numbers(change: &Change) -> Option<(i64, i64)> {
    number(change.from.as_deref()).zip(number(change.to.as_deref()))
}
