//! Java's `Properties.load`, keeping where each key and value stands.

use crate::finding::Span;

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
}

impl Entry {
    /// The value as Kafka uses it.
    pub fn value(&self) -> &str {
        trim(&self.raw)
    }
}

/// Java's `String.trim`, which Kafka applies to values.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

/// The entries of a text, in order, repeated keys included.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = Entry> {
    let mut cursor = Cursor { text, at: 0, has_returns: text.contains('\r') };
    let mut line = Vec::with_capacity(128);
    std::iter::from_fn(move || {
        let end = logical_line(&mut cursor, &mut line)?;
        Some(split(&line, end))
    })
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
    has_returns: bool,
}

impl Cursor<'_> {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn take(&mut self) -> Option<(usize, char)> {
        let (at, character) = (self.at, self.rest().chars().next()?);
        self.at += character.len_utf8();
        Some((at, character))
    }

    /// Most of a typical file is comments, and a search for one character is much the quicker.
    fn skip_to_line_end(&mut self) {
        let length = if self.has_returns { self.rest().find(['\r', '\n']) } else { self.rest().find('\n') };
        self.at += length.unwrap_or(self.rest().len());
    }
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\x0C')
}

/// Reads the next line that is neither blank nor a comment, joined with its continuations.
/// Returns the offset at which it ends.
fn logical_line(cursor: &mut Cursor, line: &mut Vec<(usize, char)>) -> Option<usize> {
    line.clear();
    let mut indenting = true;
    let mut escaping = false;
    while let Some((at, character)) = cursor.take() {
        match character {
            _ if indenting && is_blank(character) => {}
            '#' | '!' if line.is_empty() => cursor.skip_to_line_end(),
            '\r' | '\n' if line.is_empty() => indenting = true,
            '\r' | '\n' if escaping => {
                line.pop();
                if cursor.rest().is_empty() {
                    return Some(at);
                }
                if character == '\r' && cursor.rest().starts_with('\n') {
                    cursor.take();
                }
                (indenting, escaping) = (true, false);
            }
            '\r' | '\n' => return Some(at),
            _ => {
                line.push((at, character));
                (indenting, escaping) = (false, character == '\\' && !escaping);
            }
        }
    }
    if line.is_empty() {
        return None;
    }
    if escaping {
        line.pop();
    }
    Some(cursor.at)
}

fn split(line: &[(usize, char)], end: usize) -> Entry {
    let mut escaping = false;
    let ends_key = |(_, character): &(usize, char)| {
        let ends = !escaping && (matches!(character, '=' | ':') || is_blank(*character));
        escaping = *character == '\\' && !escaping;
        ends
    };
    let (key, rest) = line.split_at(line.iter().position(ends_key).unwrap_or(line.len()));
    let value = match skip_blanks(rest) {
        [(_, '=' | ':'), value @ ..] => skip_blanks(value),
        value => value,
    };
    let visible = value.iter().rposition(|(_, character)| !is_blank(*character)).map_or(0, |last| last + 1);

    let start = line.first().map_or(end, |(at, _)| *at);
    let mut bad_escape = false;
    Entry {
        key: unescape(key, &mut bad_escape),
        raw: unescape(value, &mut bad_escape),
        key_span: span_of(key).unwrap_or(start..start),
        value_span: span_of(&value[..visible]).unwrap_or(end..end),
        span: start..end,
        bad_escape,
    }
}

fn skip_blanks(part: &[(usize, char)]) -> &[(usize, char)] {
    &part[part.iter().take_while(|(_, character)| is_blank(*character)).count()..]
}

fn span_of(part: &[(usize, char)]) -> Option<Span> {
    let (last_at, last) = part.last()?;
    Some(part.first()?.0..last_at + last.len_utf8())
}

fn unescape(part: &[(usize, char)], bad_escape: &mut bool) -> String {
    let mut characters = part.iter().map(|(_, character)| *character);
    if characters.clone().all(|character| character != '\\') {
        return characters.collect();
    }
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
