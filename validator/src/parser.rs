//! Java's `Properties.load`, keeping where each key and value stands.

use std::borrow::Cow;

use crate::finding::Span;
use crate::selector::Nodes;
use crate::source::line_spans;

/// One `key=value`, which may be continued over several lines.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub key: String,
    /// The value as Java returns it, trailing spaces and all.
    pub raw: String,
    pub key_span: Span,
    /// The value without its trailing spaces.
    pub value_span: Span,
    /// From the key to the end of the last line, without its line ending.
    pub span: Span,
    /// Whether it holds a `\u` without four hex digits, for which Java refuses the whole file.
    pub bad_escape: bool,
    /// Whom it is for, once its selector has been taken off the key.
    pub nodes: Nodes,
}

impl Entry {
    /// Whether an `=` parts the key from the value, and no colon or blank alone. `text` is what it was read from.
    pub fn has_equals(&self, text: &str) -> bool {
        text.get(self.key_span.end..self.value_span.start).is_some_and(|between| between.contains('='))
    }

    /// The value as Kafka uses it.
    pub fn value(&self) -> &str {
        trim(&self.raw)
    }
}

/// Java's `String.trim`, which Kafka applies to values.
pub(crate) fn trim(text: &str) -> &str {
    let start = text.bytes().position(|byte| byte > b' ').unwrap_or(text.len());
    &text[start..text.bytes().rposition(|byte| byte > b' ').map_or(start, |last| last + 1)]
}

/// The entries of a text, in order, repeated keys included.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = Entry> {
    let mut lines = line_spans(text);
    let mut pieces = Vec::new();
    std::iter::from_fn(move || {
        let end = logical_line(text, &mut lines, &mut pieces)?;
        Some(split(text, &pieces, end))
    })
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\x0C')
}

/// The offset of the first byte from `start` on that is no blank.
fn skip_blanks(text: &str, start: usize) -> usize {
    start + text[start..].bytes().take_while(|byte| is_blank(*byte)).count()
}

/// Finds the pieces of the next line that is neither blank nor a comment: one, and another for each continuation.
/// Returns the offset at which it ends.
fn logical_line(text: &str, lines: &mut impl Iterator<Item = Span>, pieces: &mut Vec<Span>) -> Option<usize> {
    pieces.clear();
    for Span { start, end } in lines {
        let start = skip_blanks(text, start);
        let line = &text.as_bytes()[start..end];
        if pieces.is_empty() && matches!(line, [] | [b'#' | b'!', ..]) {
            continue;
        }
        let continuation = line.iter().rev().take_while(|byte| **byte == b'\\').count() % 2;
        pieces.extend(Some(start..end - continuation).filter(|piece| !piece.is_empty()));
        // Java ends the line here too if only one character of the file is left.
        if continuation == 0 || end + 1 >= text.len() {
            return Some(end);
        }
    }
    None
}

fn split(text: &str, pieces: &[Span], end: usize) -> Entry {
    let line: Cow<str> = match pieces {
        [whole] => text[whole.clone()].into(),
        _ => pieces.iter().map(|piece| &text[piece.clone()]).collect(),
    };
    let key_end = key_length(line.as_bytes());
    let separator = skip_blanks(&line, key_end);
    let value_start = skip_blanks(&line, separator + usize::from(line[separator..].starts_with(['=', ':'])));
    let value_end = line.bytes().rposition(|byte| !is_blank(byte)).map_or(0, |last| last + 1);

    let start = pieces.first().map_or(end, |piece| piece.start);
    let mut bad_escape = false;
    Entry {
        key: unescape(&line[..key_end], &mut bad_escape),
        raw: unescape(&line[value_start..], &mut bad_escape),
        key_span: span_of(pieces, 0..key_end).unwrap_or(start..start),
        value_span: span_of(pieces, value_start..value_end).unwrap_or(end..end),
        span: start..end,
        bad_escape,
        nodes: Nodes::All,
    }
}

/// A key ends at the first separator or blank that is not escaped.
fn key_length(line: &[u8]) -> usize {
    let mut at = 0;
    loop {
        // Letters are most of a key, and the first test passes them.
        let is_special = |byte: &u8| *byte < b'a' && (matches!(byte, b'=' | b':' | b'\\') || is_blank(*byte));
        let Some(special) = line.get(at..).and_then(|rest| rest.iter().position(is_special)) else { return line.len() };
        at += special;
        if line[at] != b'\\' {
            return at;
        }
        at += 2;
    }
}

/// Where a part of the joined pieces stands in the text, unless it is empty.
fn span_of(pieces: &[Span], part: Span) -> Option<Span> {
    let in_text = |offset: usize| pieces.iter().cloned().flatten().nth(offset);
    if part.is_empty() { None } else { Some(in_text(part.start)?..in_text(part.end - 1)? + 1) }
}

fn unescape(part: &str, bad_escape: &mut bool) -> String {
    if memchr::memchr(b'\\', part.as_bytes()).is_none() {
        return part.to_owned();
    }
    let mut characters = part.chars();
    // UTF-16, because two `\u` escapes may form one character.
    let mut units = Vec::with_capacity(part.len());
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            character = match characters.next() {
                Some('t') => '\t',
                Some('r') => '\r',
                Some('n') => '\n',
                Some('f') => '\x0C',
                Some('u') => {
                    let mut ahead = characters.clone();
                    if let Some(unit) = (0..4).try_fold(0, |unit, _| Some(unit * 16 + ahead.next()?.to_digit(16)?)) {
                        units.push(unit as u16);
                        characters = ahead;
                        continue;
                    }
                    *bad_escape = true;
                    'u'
                }
                Some(other) => other,
                None => break,
            };
        }
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}
