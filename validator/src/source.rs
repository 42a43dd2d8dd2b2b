//! A file's bytes as text, whatever editor saved them.

use crate::finding::Span;

/// How a file's bytes stand for text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// ASCII-compatible bytes. Each line is read as UTF-8 if it can be, and as ISO-8859-1 otherwise.
    Bytes,
    /// The same, after a UTF-8 byte order mark.
    MarkedUtf8,
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
}

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            [0xEF, 0xBB, 0xBF, ..] => Self::MarkedUtf8,
            [0xFF, 0xFE, ..] => Self::Utf16 { big_endian: false, marked: true },
            [0xFE, 0xFF, ..] => Self::Utf16 { big_endian: true, marked: true },
            [1..=127, 0, ..] if bytes.len().is_multiple_of(2) => Self::Utf16 { big_endian: false, marked: false },
            [0, 1..=127, ..] if bytes.len().is_multiple_of(2) => Self::Utf16 { big_endian: true, marked: false },
            _ => Self::Bytes,
        }
    }

    /// The length of the byte order mark.
    pub fn mark(self) -> usize {
        match self {
            Self::MarkedUtf8 => 3,
            Self::Utf16 { marked: true, .. } => 2,
            Self::Bytes | Self::Utf16 { .. } => 0,
        }
    }
}

/// Decoded text that knows its lines. A line ends at LF, CR or CRLF, as it does for Java.
pub(crate) struct Source {
    pub text: String,
    lines: Vec<Span>,
}

/// Where a span begins, and where it ends on that line. All count from 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    pub line: u32,
    pub column: u32,
    pub end_column: u32,
}

impl Source {
    pub fn decode(bytes: &[u8]) -> Self {
        let text = decode(bytes);
        let mut lines = Vec::with_capacity(64);
        lines.extend(line_spans(&text));
        Self { text, lines }
    }

    /// The number of the line that holds this offset.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.lines.partition_point(|line| line.start <= offset) as u32
    }

    /// A line without its ending.
    pub fn line(&self, number: u32) -> Option<Span> {
        self.lines.get((number as usize).checked_sub(1)?).cloned()
    }

    /// Every line's number and span.
    pub fn lines(&self) -> impl Iterator<Item = (u32, Span)> {
        (1..).zip(self.lines.iter().cloned())
    }

    pub fn place(&self, span: &Span) -> Place {
        let line = self.line_of(span.start);
        let whole = self.line(line).unwrap_or(span.clone());
        let width = |from: usize, to: usize| self.text.get(from..to).map_or(0, |text| text.chars().count() as u32);
        let column = width(whole.start, span.start) + 1;
        Place { line, column, end_column: column + width(span.start, span.end.min(whole.end)) }
    }
}

pub(crate) fn decode(bytes: &[u8]) -> String {
    let encoding = Encoding::of(bytes);
    let body = &bytes[encoding.mark()..];
    if let Encoding::Utf16 { big_endian, .. } = encoding {
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        // Half a unit at the end means that the file was cut; it must not vanish unseen.
        let units: Vec<u16> = body.chunks(2).map(|pair| pair.try_into().map_or(0xFFFD, unit)).collect();
        return String::from_utf16_lossy(&units);
    }
    if let Ok(text) = str::from_utf8(body) {
        return text.to_owned();
    }
    let mut text = String::with_capacity(body.len());
    for line in byte_lines(body) {
        match str::from_utf8(line) {
            Ok(line) => text.push_str(line),
            Err(_) => text.push_str(&latin1(line)),
        }
    }
    text
}

/// The lines of a text without their endings. After the last ending comes one more line, which may be empty.
pub(crate) fn line_spans(text: &str) -> impl Iterator<Item = Span> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, text.as_bytes().get(next..)?);
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next += length + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
        Some(start..start + length)
    })
}

/// The pieces that are decoded one by one, each with the CR or LF that ends it.
pub(crate) fn byte_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'))
}

/// The text that Kafka sees in these bytes.
pub(crate) fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}
