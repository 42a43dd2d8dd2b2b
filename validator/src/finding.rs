//! What a check reports.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Severity;
use crate::source::Source;

/// One problem in a document, or something worth knowing about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// The rule's stable name.
    #[schema(example = "out-of-range")]
    pub rule: String,
    pub severity: Severity,
    /// The key that it is about, if any.
    pub key: Option<String>,
    /// The line, from 1; null when the key is absent.
    pub line: Option<u32>,
    /// The column in characters, from 1.
    pub column: Option<u32>,
    /// The column just past the marked text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_column: Option<u32>,
    /// What is wrong, and what follows from it.
    pub message: String,
    /// The way out.
    pub help: String,
}

/// A range of bytes in a [`Source`]'s text.
pub(crate) type Span = Range<usize>;

/// A finding while it still points into the text.
#[derive(Debug, Clone)]
pub(crate) struct Draft {
    pub rule: &'static str,
    pub severity: Severity,
    pub key: Option<String>,
    pub span: Option<Span>,
    pub message: String,
    pub help: String,
    /// The edits that put it right, if there is only one way to.
    pub edits: Vec<(Span, String)>,
}

impl Draft {
    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn edit(mut self, span: Span, replacement: impl Into<String>) -> Self {
        self.edits.push((span, replacement.into()));
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn finish(self, source: &Source) -> Finding {
        let place = self.span.map(|span| source.place(&span));
        Finding {
            rule: self.rule.to_owned(),
            severity: self.severity,
            key: self.key,
            line: place.map(|place| place.line),
            column: place.map(|place| place.column),
            end_column: place.map(|place| place.end_column),
            message: self.message,
            help: self.help,
        }
    }
}

/// A user's text for a message: in backticks, cut short, and with whatever cannot be seen spelled out.
pub(crate) fn quote(text: &str) -> String {
    const LONGEST: usize = 100;
    let mut quoted = String::with_capacity(text.len().min(LONGEST) + 2) + "`";
    for (count, character) in text.chars().enumerate() {
        if count == LONGEST {
            quoted.push_str("...");
            break;
        } else if is_invisible(character) {
            quoted.push_str(&format!("\\u{:04X}", u32::from(character)));
        } else {
            quoted.push(character);
        }
    }
    quoted + "`"
}

/// Control characters, spaces other than the plain one, and marks of no width.
pub(crate) fn is_invisible(character: char) -> bool {
    character.is_control()
        || (character.is_whitespace() && character != ' ')
        || matches!(character, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}')
}

/// "a, b or c", cut short if there are many.
pub(crate) fn list(words: impl IntoIterator<Item = impl AsRef<str>>, conjunction: &str) -> String {
    const MOST: usize = 12;
    let mut words: Vec<String> = words.into_iter().take(MOST + 1).map(|word| quote(word.as_ref())).collect();
    if words.len() > MOST {
        words[MOST] = "more".to_owned();
    }
    match words.split_last() {
        None => "none".to_owned(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} {conjunction} {last}", others.join(", ")),
    }
}
