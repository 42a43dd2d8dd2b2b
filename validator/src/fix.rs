//! Edits that keep a document's meaning, or give it the only meaning that it can have.

use std::collections::HashMap;

use crate::check::Parsed;
use crate::finding::{Draft, Span};
use crate::source::{Encoding, byte_lines};
use crate::{Finding, Options, Scope, catalog, rules, selector};

/// One mistake can hide another, as quotes hide a unit, but not this many.
const MOST_PASSES: usize = 8;

/// A document after [`fix`].
#[derive(Debug, Clone)]
pub struct Fixed {
    pub bytes: Vec<u8>,
    /// The findings that were put right.
    pub findings: Vec<Finding>,
}

/// Puts right what can be put right in one way only. Comments, layout and line endings stay, and so does the
/// encoding, unless Kafka itself has to read the file and cannot.
pub fn fix(bytes: &[u8], options: &Options) -> Fixed {
    let mut fixed = Fixed { bytes: bytes.to_vec(), findings: Vec::new() };
    for _ in 0..MOST_PASSES {
        let document = Parsed::read(&fixed.bytes);
        let (config, drafts) = document.examine(options);
        let mut drafts = rules::allow::silence(&config, drafts);
        drafts.retain(|draft| !draft.edits.is_empty());
        drop_rivals(&mut drafts);
        drafts.sort_by_key(|draft| draft.edits[0].0.start);
        let mut edits: Vec<(Span, String)> = Vec::new();
        for draft in drafts {
            // Edits that touch wait for the next pass.
            if edits.last().is_none_or(|(last, _)| last.end <= draft.edits[0].0.start) {
                edits.extend(draft.edits.iter().cloned());
                fixed.findings.push(draft.finish(&document.source));
            }
        }
        if edits.is_empty() {
            break;
        }
        let recode = options.scope == Scope::Node;
        fixed.bytes = apply(&fixed.bytes, &document.source.text, &edits, recode);
    }
    fixed
}

/// When two spellings would become the same key, only the author knows which value is meant.
fn drop_rivals(drafts: &mut Vec<Draft>) {
    let renamed = |draft: &Draft| {
        let (selector, name) = (selector::split(draft.key.as_deref().unwrap_or_default()).0, &draft.edits[0].1);
        catalog::is_known(name).then(|| format!("{selector}{name}"))
    };
    let mut counts: HashMap<String, usize> = HashMap::new();
    drafts.iter().filter_map(renamed).for_each(|name| *counts.entry(name).or_default() += 1);
    drafts.retain(|draft| renamed(draft).is_none_or(|name| counts[&name] == 1));
}

/// Applies ordered edits to the text, and gives each character back the bytes that it had.
fn apply(bytes: &[u8], text: &str, edits: &[(Span, String)], recode: bool) -> Vec<u8> {
    let encoding = Encoding::of(bytes);
    let (mark, body) = bytes.split_at(encoding.mark());
    let latin1 = latin1_spans(encoding, body);
    let mut result = if recode { Vec::new() } else { mark.to_vec() };
    let mut write = |character: char, from: usize| match encoding {
        Encoding::Utf16 { big_endian, .. } if !recode => {
            let unit = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
            result.extend(character.encode_utf16(&mut [0; 2]).iter().copied().flat_map(unit));
        }
        _ if latin1.get(latin1.partition_point(|span| span.end <= from)).is_some_and(|span| span.contains(&from)) => {
            result.push(character as u8);
        }
        _ => result.extend(character.encode_utf8(&mut [0; 4]).bytes()),
    };
    let mut copied = 0;
    for (span, replacement) in edits.iter().chain([&(text.len()..text.len(), String::new())]) {
        text[copied..span.start].char_indices().for_each(|(at, character)| write(character, copied + at));
        replacement.chars().for_each(|character| write(character, span.start));
        copied = span.end;
    }
    result
}

/// The spans of the text that came from lines which are not UTF-8.
fn latin1_spans(encoding: Encoding, body: &[u8]) -> Vec<Span> {
    if matches!(encoding, Encoding::Utf16 { .. }) {
        return Vec::new();
    }
    let mut spans = Vec::new();
    let mut start = 0;
    for line in byte_lines(body) {
        let is_utf8 = str::from_utf8(line).is_ok();
        let end = start + line.len() + if is_utf8 { 0 } else { line.iter().filter(|byte| !byte.is_ascii()).count() };
        spans.extend((!is_utf8).then_some(start..end));
        start = end;
    }
    spans
}
