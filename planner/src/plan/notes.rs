//! What a change means that is no risk.

use kafconf_validator::catalog;
use kafconf_validator::catalog::verdict::{self, Harm, Whom};

use crate::plan::risk;
use crate::plan::risk::foresight::{Foresight, inheriting};
use crate::settings::keys::{MIN_ISR, number};
use crate::{Change, NodeId, Observation, Plan, words};

/// Names the topics that hide the change, and says what else their owners would want to know.
pub fn annotate(change: &mut Change, observation: &Observation) {
    let topics = &observation.topics;
    if let Some(topic_key) = catalog::topic_key(&change.key) {
        change.hidden_by = topics.iter().filter(|t| t.own.contains(topic_key)).map(|t| t.name.clone()).collect();
    }
    let each = change.each_variant();
    let mut notes: Vec<(String, Vec<NodeId>)> = Vec::new();
    for variant in each.iter().filter(|variant| variant.from != variant.to) {
        let foresight = Foresight::after(std::slice::from_ref(variant), observation);
        for note in [of_verdict(variant, &foresight), of_topics(variant, &foresight)].concat() {
            match notes.iter_mut().find(|(known, _)| *known == note) {
                Some((_, nodes)) => nodes.extend(&variant.nodes),
                None => notes.push((note, variant.nodes.clone())),
            }
        }
    }
    for (note, nodes) in notes {
        let is_of_all = each.iter().flat_map(|variant| &variant.nodes).all(|node| nodes.contains(node));
        change.notes.push(if is_of_all { note } else { format!("on {}, {note}", words::nodes(&nodes)) });
    }
}

/// What the verdict on the key has to say that is no risk.
fn of_verdict(change: &Change, foresight: &Foresight) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(topic) = verdict::of(&change.key).and_then(|verdict| verdict.creates) {
        let exists = foresight.topics().iter().any(|known| known.name == topic);
        let rest = if exists { "; it exists already, and stays as it is" } else { "" };
        notes.push(format!("it acts only when {topic} is created{rest}"));
    }
    let consequences = foresight.consequences(change).into_iter();
    let lesser = consequences.filter(|found| found.harm.is_minor() || found.harm == Harm::FixesFormat);
    notes.extend(lesser.map(|consequence| consequence.text.to_owned()));
    notes
}

fn of_topics(change: &Change, foresight: &Foresight) -> Vec<String> {
    let topics = foresight.topics();
    let Some(to) = number(change.to.as_deref()) else { return Vec::new() };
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
            let short = words::list(inheriting(&change.key, topics).flat_map(|topic| {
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
            for topic in foresight.topics_met(change, Whom::ExpiringTopics) {
                lives.entry(crate::cluster::life(topic, Some(to)).summary).or_default().push(&topic.name);
            }
            notes.extend(lives.into_iter().map(|(summary, names)| format!("{}: {summary}", words::list(names))));
        }
        _ => {}
    }
    notes
}

/// How long records really live is worth a note when that changes, and not in every plan thereafter.
pub fn drop_stale_findings(plan: &mut Plan) {
    const DECIDE_IT: [&str; 4] = ["log.cleanup.policy", "log.retention.ms", "log.roll.ms", "log.segment.bytes"];
    if !plan.changes.iter().any(|change| DECIDE_IT.contains(&change.key.as_str()) && !change.keeps_value()) {
        plan.findings.retain(|finding| finding.rule != "retention-by-segment");
    }
}
