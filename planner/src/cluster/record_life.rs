//! How long a topic's records live.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Observation, Topic, words};

/// How long a topic's records live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RecordLife {
    pub topic: String,
    /// Null if time deletes nothing. A size limit can end a record's life sooner.
    pub shortest_ms: Option<i64>,
    /// Retention plus the time that a segment takes to roll.
    pub longest_ms: Option<i64>,
    /// The size limit per partition.
    pub retention_bytes: Option<i64>,
    /// The topic sets its own retention time.
    pub own: bool,
    /// All of that in words.
    pub summary: String,
}

/// How long each topic's records live today.
pub fn record_lives(observation: &Observation) -> Vec<RecordLife> {
    observation.topics.iter().map(|topic| life(topic, topic.number("retention.ms"))).collect()
}

/// Retention deletes whole segments, so a segment's first record also waits for the segment to roll.
pub(crate) fn life(topic: &Topic, retention_ms: Option<i64>) -> RecordLife {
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
