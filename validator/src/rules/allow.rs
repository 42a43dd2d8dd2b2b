//! Comments that silence a warning: `# kafconf: allow RULE`.

use std::collections::HashSet;

use super::{nearest, rules};
use crate::config::Config;
use crate::finding::{Draft, quote};
use crate::source::Source;

rules! {
    /// A `# kafconf: allow RULE` comment names no rule.
    ///
    /// It silences nothing. Such a comment stands directly above a key and silences that rule's warning or note
    /// there; for a key that is absent it may stand anywhere. Errors cannot be silenced.
    UNKNOWN_RULE = "unknown-rule", Warning;
}

/// Drops the warnings and notes that a comment allows.
pub(crate) fn silence(config: &Config, mut drafts: Vec<Draft>) -> Vec<Draft> {
    let source = config.source;
    if !source.text.contains("kafconf:") {
        return drafts;
    }
    let anywhere: HashSet<&str> = source.lines().filter_map(|(_, line)| allowed(&source.text[line])).collect();
    let attached: HashSet<(usize, &str)> = (config.all.iter().enumerate())
        .flat_map(|(index, entry)| above(source, source.line_of(entry.span.start)).map(move |(_, rule)| (index, rule)))
        .collect();
    drafts.retain(|draft| {
        let entry_at = |offset| config.all.partition_point(|entry| entry.span.end < offset);
        let allowed = match &draft.span {
            Some(span) => attached.contains(&(entry_at(span.start), draft.rule)),
            None => anywhere.contains(draft.rule),
        };
        draft.is_error() || !allowed
    });
    drafts
}

pub(crate) fn check(config: &Config) -> Vec<Draft> {
    const MOST: usize = 100;
    if !config.source.text.contains("kafconf:") {
        return Vec::new();
    }
    let names = || rules().map(|rule| rule.name);
    let unknown = config.source.lines().filter_map(|(_, line)| {
        let name = allowed(&config.source.text[line.clone()]).filter(|name| names().all(|rule| rule != *name))?;
        let help = match nearest(name, names()) {
            Some(rule) => format!("write `{rule}`"),
            None => "write the name that stands in brackets in the warning".to_owned(),
        };
        Some(UNKNOWN_RULE.at(line, format!("there is no rule {}, so this silences nothing", quote(name))).help(help))
    });
    unknown.take(MOST).collect()
}

/// The rules allowed by the comment lines directly above a line, each with its own line.
pub(crate) fn above(source: &Source, line: u32) -> impl Iterator<Item = (u32, &str)> {
    let comments = (1..line).rev().map_while(|number| {
        let text = &source.text[source.line(number)?];
        text.trim_start().starts_with(['#', '!']).then_some((number, text))
    });
    comments.filter_map(|(number, text)| Some((number, allowed(text)?)))
}

/// The rule that a line allows. A reason may follow its name.
fn allowed(line: &str) -> Option<&str> {
    let order = line.trim_start().strip_prefix(['#', '!'])?.trim_start().strip_prefix("kafconf:")?;
    let name = order.trim_start().strip_prefix("allow")?.split_whitespace().next().unwrap_or_default();
    Some(name.trim_end_matches([':', ',', ';']))
}
