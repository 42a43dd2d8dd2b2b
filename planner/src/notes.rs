//! What a change means for the topics that exist.

use kafconf_validator::catalog;

use crate::keys::{MIN_ISR, number};
use crate::{Change, Observation, RecordLife, Topic, hazards, words};

/// Names the topics that hide the change, and says what else their owners would want to know.
pub fn annotate(change: &mut Change, observation: &Observation) {
    let topics = &observation.topics;
    if let Some(topic_key) = catalog::topic_key(&change.key) {
        change.hidden_by = topics.iter().filter(|t| t.own.contains(topic_key)).map(|t| t.name.clone()).collect();
    }
    let Some(to) = number(change.to.as_deref()).filter(|_| change.from != change.to) else { return };
    let mut notes = Vec::new();
    match change.key.as_str() {
        "default.replication.factor" => {
            notes.push("existing topics keep their replication factor".to_owned());
            let fewer: Vec<_> = topics.iter().filter(|topic| (topic.replication() as i64) < to).collect();
            let named = fewer.iter().map(|topic| format!("{} ({})", topic.name, topic.replication()));
            notes.extend((!fewer.is_empty()).then(|| format!("these have fewer replicas: {}", words::list(named))));
        }
        MIN_ISR if hazards::raises_min_isr(change) => {
            let min_isr = usize::try_from(to).unwrap_or(0);
            let short = words::list(hazards::affected(change, topics).flat_map(|topic| {
                let short = topic.partitions.iter().filter(|partition| partition.falls_short_of(min_isr));
                short.map(|partition| topic.id_of(partition))
            }));
            notes
                .extend((!short.is_empty()).then(|| format!("it waits until enough replicas are in sync for {short}")));
        }
        "num.partitions" => notes.push("existing topics keep their partitions".to_owned()),
        "log.retention.ms" => {
            // Topics with the same lives share a line.
            let mut lives = std::collections::BTreeMap::<String, Vec<&str>>::new();
            for topic in hazards::affected(change, topics) {
                lives.entry(life(topic, Some(to)).summary).or_default().push(&topic.name);
            }
            notes.extend(lives.into_iter().map(|(summary, names)| format!("{}: {summary}", words::list(names))));
        }
        _ => {}
    }
    change.notes.extend(notes);
}

/// How long each topic's records live today.
pub fn record_lives(observation: &Observation) -> Vec<RecordLife> {
    observation.topics.iter().map(|topic| life(topic, topic.number("retention.ms"))).collect()
}

/// Retention deletes whole segments, so a segment's first record also waits for the segment to roll.
fn life(topic: &Topic, retention_ms: Option<i64>) -> RecordLife {
    let deletes = topic.cleans_by("delete");
    let shortest_ms = retention_ms.filter(|ms| deletes && *ms >= 0);
    let longest_ms = shortest_ms.map(|ms| ms.saturating_add(topic.number("segment.ms").unwrap_or(0)));
    let retention_bytes = topic.number("retention.bytes").filter(|bytes| deletes && *bytes >= 0);
    let time = |ms: i64| kafconf_validator::value::human("retention.ms", &ms.to_string()).unwrap_or(format!("{ms} ms"));
    let mut summary = match shortest_ms.zip(longest_ms) {
        Some((shortest, longest)) => format!("a record lives from {} to {}", time(shortest), time(longest)),
        None => "no record is deleted for its age".to_owned(),
    };
    if let Some(bytes) = retention_bytes {
        summary +=
            &format!(", unless its partition outgrows {}", words::value("retention.bytes", Some(&bytes.to_string())));
    }
    if topic.cleans_by("compact") {
        summary += "; compaction removes it once its key has a newer one";
    }
    let own = topic.own.contains("retention.ms");
    RecordLife { topic: topic.name.clone(), shortest_ms, longest_ms, retention_bytes, own, summary }
}
