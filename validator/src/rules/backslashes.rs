//! Backslashes that Java takes out of a value, or turns into something else.

use super::keys::is_real;
use super::secrets::holds_secret;
use crate::config::Config;
use crate::finding::{Draft, quote};
use crate::parser::Entry;

rules! {
    /// Java drops a backslash in a value, or reads it with the next letter as a control character.
    ///
    /// `\s` in a mapping rule becomes `s`, `\,` in a certificate's name becomes `,` and a password loses a character. Write
    /// `\\` for a backslash that Kafka is to see. That changes the value, so on a node that works, check first what the
    /// value is for. A backslash with a space behind it does not continue its line.
    DROPPED_BACKSLASH = "dropped-backslash", Warning;
}

pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    if !config.source.text.contains('\\') {
        return;
    }
    // A line that has a finding, such as a Windows path or a stray line, needs no second one.
    let mut reported: Vec<usize> = drafts
        .iter()
        .filter(|draft| ["bad-escape", "stray-line"].contains(&draft.rule))
        .filter_map(|draft| Some(draft.span.as_ref()?.end))
        .collect();
    reported.sort_unstable();
    let is_reported =
        |entry: &Entry| [entry.value_span.end, entry.span.end].iter().any(|end| reported.binary_search(end).is_ok());
    drafts.extend(config.entries().filter(|entry| !is_reported(entry)).filter_map(|entry| dropped(config, entry)));
}

fn dropped(config: &Config, entry: &Entry) -> Option<Draft> {
    let name = quote(&entry.key);
    let mut rest = &config.source.text[entry.value_span.start..entry.span.end];
    while let Some((_, after)) = rest.split_once('\\') {
        let next = after.chars().next()?;
        rest = &after[next.len_utf8()..];
        if matches!(next, ' ' | '\t') && rest.trim().is_empty() {
            let message =
                format!("a space follows the last backslash, so {name} ends here and the next line stands alone");
            return Some(DROPPED_BACKSLASH.at_value(entry, message).help("remove the space after the backslash"));
        }
        let Some(fate) = fate(entry, next) else { continue };
        let message = if holds_secret(&entry.key, entry.value()) {
            format!("Java does not keep a backslash in the value of {name}")
        } else {
            format!("in {name}, Java reads {} as {fate}", quote(&format!("\\{next}")))
        };
        let help =
            "write `\\\\` if Kafka is to see a backslash; if the node works as it is, keep the value that it reads now";
        return Some(DROPPED_BACKSLASH.at_value(entry, message).help(help));
    }
    None
}

/// What becomes of a backslash and the character after it, unless that is plainly what was meant.
fn fate(entry: &Entry, next: char) -> Option<String> {
    let key = entry.key.as_str();
    let is_pattern = key.ends_with(".rules");
    match next {
        // Java's own `Properties.store` writes the first of these, and templates escape quotes out of habit.
        '\\' | '\n' | '\r' | 'u' | ' ' | ':' | '=' | '#' | '!' | '"' | '\'' => None,
        '/' if !is_pattern => None,
        't' | 'n' | 'r' | 'f' => {
            let may_have_lines = is_pattern || key.ends_with("jaas.config") || entry.raw.contains("-----BEGIN");
            // Kafka trims white space off a value, and off the items of a list.
            let is_inside = entry.value().split([',', ';']).any(|item| item.trim().contains(char::is_control));
            (is_real(key) && is_inside && !may_have_lines).then(|| "a control character".to_owned())
        }
        _ => Some(quote(&next.to_string())),
    }
}
