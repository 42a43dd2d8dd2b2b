//! `kafconf log` and `kafconf config history --key`: who changed a key.

use kafconf_openapi::{KeyFilter, KeyRevision, phrases};
use kafconf_planner::{ChangeCause, KeyChange};
use kafconf_validator::{catalog, selector, similar_name};

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{self, FormatArg, Table, Tone};
use crate::{service, view};

const LISTED: usize = 100;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The cluster
    cluster: String,
    /// Only this key, under any of its names
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
    /// List at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = LISTED)]
    limit: usize,
    #[command(flatten)]
    format: FormatArg,
}

pub async fn run(Args { cluster, key, limit, format }: Args) -> Outcome {
    let entries = service::connect()?.key_log(&cluster, &KeyFilter { key: key.clone() }, Some(limit)).await?;
    let nothing = match &key {
        Some(key) => format!("kafconf has seen no change of {} on {cluster}.{}", output::clean(key), doubt(key)),
        None => format!("kafconf has seen no value change on {cluster}."),
    };
    format.print_list(&entries, &nothing, log);
    note_more(entries.len(), limit);
    Ok(Exit::Fine)
}

pub async fn of_configuration(name: &str, key: &str, limit: Option<usize>, format: FormatArg) -> Result<(), Failure> {
    let limit = limit.unwrap_or(LISTED);
    let revisions = service::connect()?.key_history(name, key, Some(limit)).await?;
    let nothing = format!("No revision of {name} has set {}.{}", output::clean(key), doubt(key));
    format.print_list(&revisions, &nothing, history);
    note_more(revisions.len(), limit);
    Ok(())
}

/// An empty list for a mistyped key must not pass for an answer.
fn doubt(key: &str) -> String {
    let key = selector::split(key).1;
    if catalog::releases().any(|release| catalog::key(release, key).is_some()) {
        return String::new();
    }
    let guess = similar_name(key, &[]).map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
    format!(" Kafka defines no such key.{guess}")
}

fn note_more(listed: usize, limit: usize) {
    if listed == limit {
        output::note(Tone::Faint.paint("There may be older ones; a higher --limit lists them."));
    }
}

fn log(entries: &[KeyChange]) -> String {
    let mut text = String::new();
    for entry in entries {
        let tone =
            if matches!(entry.cause, ChangeCause::Apply | ChangeCause::Rollback) { Tone::Strong } else { Tone::Warn };
        let change = values(&entry.key, entry.from.as_deref(), entry.to.as_deref());
        let time = Tone::Faint.paint(phrases::time(entry.at));
        text += &format!("{time}  {}  {}\n", output::clean(&entry.key), tone.paint(change));
        text += &Tone::Plain.paragraph(&phrases::key_change(entry), 4);
    }
    text
}

fn history(revisions: &[KeyRevision]) -> String {
    let mut table = Table::new(&["rev", "stored", "author", "key", "change", "description"]);
    for KeyRevision { info, changes } in revisions {
        for change in changes {
            table.row([
                (Tone::Strong, info.revision.to_string()),
                (Tone::Faint, phrases::time(info.created_at)),
                (Tone::Plain, info.author.clone()),
                (Tone::Plain, change.key.clone()),
                (Tone::Strong, values(&change.key, change.from.as_deref(), change.to.as_deref())),
                (Tone::Plain, info.description.clone().unwrap_or_default()),
            ]);
        }
    }
    table.to_string()
}

fn values(key: &str, from: Option<&str>, to: Option<&str>) -> String {
    format!("{} → {}", view::value(key, from), view::value(key, to))
}
