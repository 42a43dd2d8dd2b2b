//! From bytes to settings and back.

use std::collections::BTreeSet;

use crate::parser::entries;
use crate::value::main_key;
use crate::{Settings, source};

/// A document as text, whatever its encoding, without a byte order mark.
pub fn text(bytes: &[u8]) -> String {
    source::decode(bytes)
}

/// What a shared document means, whatever its encoding. Values are trimmed, and the last of a repeated key wins.
pub fn settings(bytes: &[u8]) -> Settings {
    entries(&text(bytes)).map(|entry| (entry.key.clone(), entry.value().to_owned())).collect()
}

/// What Java's `Properties.load` reads in these bytes. A malformed `\u` escape, which Java refuses, is read as `u`.
pub fn java_properties(bytes: &[u8]) -> Settings {
    entries(&source::latin1(bytes)).map(|entry| (entry.key, entry.raw)).collect()
}

/// A properties file in ASCII from which Java reads exactly these settings.
pub fn render(settings: &Settings) -> String {
    settings.iter().map(|(key, value)| format!("{}={}\n", escape(key, true), escape(value, false))).collect()
}

/// A node's base file with `settings` on top. The base keeps its bytes, less the entries that `settings` replace,
/// in any unit: a base `log.retention.ms` would otherwise hide a `log.retention.hours` on top.
pub fn overlay(base: &[u8], settings: &Settings) -> Vec<u8> {
    if settings.is_empty() {
        return base.to_vec();
    }
    let replaced: BTreeSet<&str> = settings.keys().map(|key| main_key(key)).collect();
    let base = source::latin1(base);
    let mut file = String::with_capacity(base.len());
    let mut copied = 0;
    for entry in entries(&base).filter(|entry| replaced.contains(main_key(&entry.key))) {
        file.push_str(&base[copied..entry.span.start]);
        file.push_str("# (a setting that stood here is replaced below)");
        copied = entry.span.end;
    }
    file.push_str(&base[copied..]);
    // A blank line ends a last entry that has a trailing backslash.
    file.push_str(if file.is_empty() || file.ends_with('\n') { "\n" } else { "\n\n" });
    file.push_str("# Managed by kafconf. Edits are overwritten.\n");
    file.push_str(&render(settings));
    file.chars().map(|character| character as u8).collect()
}

pub(crate) fn escape(text: &str, is_key: bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            '\\' => escaped.push_str("\\\\"),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            ' ' if is_key || at == 0 => escaped.push_str("\\ "),
            '=' | ':' | '#' | '!' if is_key => escaped.extend(['\\', character]),
            ' '..='~' => escaped.push(character),
            _ => escaped.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}"))),
        }
    }
    escaped
}
