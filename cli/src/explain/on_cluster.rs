//! `kafconf explain KEY --cluster NAME`: the key, and what it comes to on a cluster.

use kafconf_planner::{NodeId, RecordLife, ValueRow};
use kafconf_validator::{KeyExplanation, Release, explain_key, value};
use serde::Serialize;

use crate::failure::{Exit, Outcome};
use crate::output::{FormatArg, Table, Tone};
use crate::{service, view};

/// The settings that decide how long a record lives.
const RETENTION: [&str; 5] =
    ["log.cleanup.policy", "log.retention.bytes", "log.retention.ms", "log.roll.ms", "log.segment.bytes"];

#[derive(Serialize)]
struct OnCluster<'a> {
    #[serde(flatten)]
    key: KeyExplanation,
    cluster: &'a str,
    nodes: Vec<NodeId>,
    /// Null if no node lists the key.
    values: Option<ValueRow>,
    /// Empty unless the key bears on retention.
    topics: Vec<RecordLife>,
}

/// `name` is as it was typed, with any listener's prefix. The cluster's own release has the last word on `key`.
pub async fn explain(cluster: &str, name: &str, key: KeyExplanation, format: FormatArg) -> Outcome {
    let client = service::connect()?;
    let (seen, grid) = tokio::try_join!(client.cluster(cluster), client.values(cluster))?;
    let release = seen.status.kafka_version.and_then(|version| version.parse::<Release>().ok());
    let key = release.and_then(|release| explain_key(release, name)).unwrap_or(key);
    let setting = value::main_key(name);
    let topics = if RETENTION.contains(&setting) { client.retention(cluster).await?.topics } else { Vec::new() };
    let values = grid.rows.into_iter().find(|row| row.key == setting);
    format.print(&OnCluster { key, cluster, nodes: grid.nodes, values, topics }, text);
    Ok(Exit::Fine)
}

fn text(OnCluster { key, cluster, nodes, values, topics }: &OnCluster) -> String {
    let (heading, values) = match values {
        Some(row) => (format!("{} on {cluster}", row.key), view::cluster::values(nodes, row)),
        None => (format!("On {cluster}"), Tone::Plain.paragraph("No node that answers has a value for it.", 2)),
    };
    let mut lives = Table::new(&[]).indented(2);
    for life in topics {
        lives.row([(Tone::Strong, life.topic.clone()), (Tone::Plain, life.summary.clone())]);
    }
    super::key_text(key)
        + &view::section(&heading, &values)
        + &view::section("The life of a record", &lives.to_string())
}
