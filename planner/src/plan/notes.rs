//! What a change means for the topics that exist.

use kafconf_validator::catalog;

use crate::plan::risk;
use crate::settings::keys::{MIN_ISR, number};
use crate::{Change, Observation, words};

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
        MIN_ISR if risk::raises_min_isr(change) => {
            let min_isr = usize::try_from(to).unwrap_or(0);
            let short = words::list(risk::affected(change, topics).flat_map(|topic| {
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
            for topic in risk::affected(change, topics) {
                lives.entry(crate::cluster::life(topic, Some(to)).summary).or_default().push(&topic.name);
            }
            notes.extend(lives.into_iter().map(|(summary, names)| format!("{}: {summary}", words::list(names))));
        }
        _ => {}
    }
    change.notes.extend(notes);
}
