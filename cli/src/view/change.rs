//! Changed settings: a line for each if the terminal is wide enough, and otherwise two.

use kafconf_openapi::phrases::{self, Mood};
use kafconf_planner::{Change, Method};

use super::{DETAIL, INDENT, value};
use crate::output::{self, Tone, clean};

/// Values longer than this do not push the other lines' asides to the right.
const ALIGNED: usize = 50;

/// One setting of a plan, or of the difference between two revisions.
pub struct Line<'a> {
    pub key: &'a str,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    pub method: (Mood, &'static str),
    /// Said after the values.
    pub aside: String,
    /// Said below them.
    pub notes: Vec<(Tone, String)>,
}

impl<'a> Line<'a> {
    pub fn of(change: &'a Change, name_nodes: bool) -> Self {
        let warning = change.irreversible.then(|| (Tone::Warn, "what it does cannot be undone".to_owned()));
        let notes = phrases::change_notes(change).into_iter().map(|note| (Tone::Faint, note));
        Self {
            key: &change.key,
            from: change.from.as_deref(),
            to: change.to.as_deref(),
            method: phrases::change_method(change),
            aside: match change.nodes.as_slice() {
                [] => String::new(),
                nodes if name_nodes => format!("was {}, on {}", change.source.name(), phrases::nodes(nodes)),
                _ => format!("was {}", change.source.name()),
            },
            notes: warning.into_iter().chain(notes).collect(),
        }
    }
}

pub fn method(method: Method) -> (Mood, &'static str) {
    (phrases::method_mood(method), method.name())
}

pub fn lines(lines: &[Line]) -> String {
    let width = |text: &str| clean(text).chars().count();
    let room = output::width().unwrap_or(usize::MAX);
    let methods = lines.iter().map(|line| line.method.1.len()).max().unwrap_or(0);
    let keys = lines.iter().map(|line| width(line.key)).max().unwrap_or(0);
    let lead = INDENT + methods + 2 + keys + 2;

    let shown = |line: &Line| (value(line.key, line.from), value(line.key, line.to));
    let values_width = |line: &Line| {
        let (from, to) = shown(line);
        width(&from) + 3 + width(&to)
    };
    // The asides line up as far right as the longest of them allows.
    let widest = lines.iter().map(values_width).filter(|&width| width <= ALIGNED).max().unwrap_or(0);
    let asides = lines.iter().map(|line| line.aside.len()).max().unwrap_or(0);
    let aside_column = (lead + widest).min(room.saturating_sub(asides + 2));

    let mut text = String::new();
    for line in lines {
        let method = Tone::from(line.method.0).paint(format_args!("{:methods$}", line.method.1));
        let (key, (from, to)) = (clean(line.key), shown(line));
        let values = format!("{} → {}", clean(&from), Tone::Strong.paint(&to));
        let values_width = values_width(line);
        let below = (INDENT + methods + 4).min(room / 4).max(DETAIL);
        let start = if lead + values_width <= room {
            text += &format!("{:INDENT$}{method}  {key:keys$}  {values}", "");
            lead
        } else {
            text += &format!("{:INDENT$}{method}  {key}\n{:below$}{values}", "", "");
            below
        };
        if !line.aside.is_empty() && start + values_width + 2 + line.aside.len() <= room {
            let pad = aside_column.saturating_sub(start + values_width);
            text += &format!("{:pad$}  {}\n", "", Tone::Faint.paint(&line.aside));
        } else {
            text += &format!("\n{}", Tone::Faint.paragraph(&line.aside, below));
        }
        text.extend(line.notes.iter().map(|(tone, note)| tone.paragraph(note, below)));
    }
    text
}
