//! Secrets that run on over lines which Java reads as keys: a pasted PEM, or a password that an editor wrapped.

use super::keys::{self, STRAY_LINE};
use super::secrets::{self, INLINE_SECRET};
use crate::catalog;
use crate::config::Config;
use crate::finding::{Draft, Span};
use crate::parser::Entry;

pub(crate) const MESSAGE: &str =
    "a secret seems to go on over further lines, which Kafka would read as keys of their own";
pub(crate) const HELP: &str = "write the value on its key's line, or end each line but the last with `\\`";

/// The runs of such lines, in order. No part of them may be shown, not even as a key.
pub(crate) fn find(text: &str, entries: &[Entry]) -> Vec<Span> {
    let mut runs: Vec<Span> = Vec::new();
    let mut previous: Option<&Entry> = None;
    for entry in entries {
        let before = previous.replace(entry);
        if is_setting(text, entry) {
            continue;
        }
        let before = before.filter(|before| is_one_line_break(&text[before.span.end..entry.span.start]));
        let run = runs.last_mut().filter(|run| before.is_some_and(|before| before.span.end == run.end));
        // A JAAS option that lost its continuation is `name=value`, and hides its own secret.
        let is_pair = is_name(&entry.key) && entry.has_equals(text) && !entry.value().trim_matches('=').is_empty();
        let lacks_value = |before: &Entry| before.value().is_empty() && catalog::is_secret(&before.key);
        let goes_on = |before: &Entry| !is_pair && secrets::holds_secret(&before.key, before.value());
        match run {
            Some(run) if !is_pair => run.end = entry.span.end,
            _ if is_pem(text, entry) || before.is_some_and(|before| lacks_value(before) || goes_on(before)) => {
                runs.push(entry.span.clone());
            }
            _ => {}
        }
    }
    runs
}

/// Whether this offset is in one of the runs.
pub(crate) fn cover(runs: &[Span], offset: usize) -> bool {
    runs.get(runs.partition_point(|run| run.end < offset)).is_some_and(|run| run.start <= offset)
}

/// Puts one finding for each run in place of those on its lines, which would quote them.
pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    let runs = find(&config.source.text, config.all);
    if runs.is_empty() {
        return;
    }
    drafts.retain_mut(|draft| {
        if !draft.span.as_ref().is_some_and(|span| cover(&runs, span.start)) {
            return true;
        }
        // Java still refuses the file for a bad escape, and that finding's texts quote nothing.
        draft.key = None;
        draft.rule == super::format::BAD_ESCAPE.name && draft.is_error()
    });
    let rule = if config.is_node() || config.is_part { &STRAY_LINE } else { &INLINE_SECRET };
    // The mark is empty, so as not to give away the secret's length.
    drafts.extend(runs.iter().map(|run| rule.at(run.start..run.start, MESSAGE).help(HELP)));
}

/// Whether the line is plainly meant as a setting, however its key is spelt.
fn is_setting(text: &str, entry: &Entry) -> bool {
    let key = entry.key.as_str();
    let is_dotted = key.contains('.') && (entry.has_equals(text) || !entry.value().is_empty());
    let is_variable = || key.starts_with("KAFKA_") || keys::is_real(&key.to_lowercase().replace(['_', '-'], "."));
    // Separators that only look like one have a rule of their own.
    is_dotted || keys::is_real(key) || is_variable() || (key.contains('.') && !key.is_ascii())
}

fn is_name(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn is_one_line_break(between: &str) -> bool {
    matches!(between.trim_matches([' ', '\t']), "\n" | "\r" | "\r\n")
}

/// The edge of a private key, or a full line of its base64.
fn is_pem(text: &str, entry: &Entry) -> bool {
    let is_base64 = entry.key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte));
    let is_mixed = entry.key.contains(char::is_uppercase) && entry.key.contains(char::is_lowercase);
    (entry.key.len() >= 60 && is_base64 && is_mixed) || text[entry.span.clone()].contains(secrets::PEM_KEY)
}
