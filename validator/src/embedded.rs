//! What a reader of other forms needs, such as Compose files, in which broker settings stand among other things.

use std::collections::HashSet;
use std::ops::Range;

use crate::rules::{self, allow};
use crate::source::Source;
use crate::{Finding, Rule, catalog, document, finding, parser, value};

pub static NO_SETTINGS: &Rule = &rules::forms::NO_SETTINGS;
pub static UNREADABLE_FILE: &Rule = &rules::forms::UNREADABLE_FILE;
pub static IGNORED_VARIABLE: &Rule = &rules::forms::IGNORED_VARIABLE;
pub static CUT_VALUE: &Rule = &rules::forms::CUT_VALUE;
pub static DUPLICATE_NODE_ID: &Rule = &rules::cluster::DUPLICATE_NODE_ID;
pub static UNKNOWN_VALUE: &Rule = &rules::forms::UNKNOWN_VALUE;

/// Among the unknown keys, this stands for all that a listener may have under its own prefix.
pub const LISTENERS_OWN: &str = "listener.name.";

/// A file of any form: its text, its lines and its `# kafconf:` comments.
pub struct Text {
    source: Source,
    allowed_anywhere: HashSet<String>,
    allowed_everywhere: HashSet<String>,
}

impl Text {
    pub fn decode(bytes: &[u8]) -> Self {
        let source = Source::decode(bytes);
        let allowed_anywhere = allow::anywhere(&source).map(String::from).collect();
        let allowed_everywhere = allow::everywhere(&source).map(String::from).collect();
        Self { source, allowed_anywhere, allowed_everywhere }
    }

    pub fn as_str(&self) -> &str {
        &self.source.text
    }

    /// The number of the line that holds this offset, from 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.source.line_of(offset)
    }

    /// The line that holds this offset, without its ending.
    pub fn line_at(&self, offset: usize) -> Range<usize> {
        self.source.line(self.line_of(offset)).unwrap_or_default()
    }

    /// Every line, without its ending.
    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        self.source.lines().map(|(_, line)| line)
    }

    /// The finding, pointing at these bytes of the text.
    pub fn point(&self, finding: Finding, span: &Range<usize>) -> Finding {
        let place = self.source.place(span);
        Finding { line: Some(place.line), column: Some(place.column), end_column: Some(place.end_column), ..finding }
    }

    /// The rules that are allowed for the line at this offset: by the comments above it, or for the whole file.
    pub fn allowed_at(&self, offset: usize) -> impl Iterator<Item = &str> {
        let above = allow::above(&self.source, self.line_of(offset)).map(|(_, rule)| rule);
        above.chain(self.allowed_everywhere.iter().map(String::as_str))
    }

    /// Whether any comment allows the rule, which is enough for a key that is absent.
    pub fn allows_anywhere(&self, rule: &str) -> bool {
        self.allowed_anywhere.contains(rule) || self.allowed_everywhere.contains(rule)
    }

    /// What is wrong with the `# kafconf:` comments themselves.
    pub fn check_comments(&self) -> Vec<Finding> {
        allow::check(&self.source).into_iter().map(|draft| draft.finish(&self.source)).collect()
    }
}

/// One `key=value` of a properties text. The spans are in bytes.
pub struct Property {
    pub key: String,
    pub value: String,
    pub key_span: Range<usize>,
    pub value_span: Range<usize>,
    /// From the key to the end of its last line.
    pub span: Range<usize>,
}

/// The entries of a properties text, in order.
pub fn properties(text: &str) -> impl Iterator<Item = Property> {
    parser::entries(text).map(|entry| Property {
        value: entry.value().to_owned(),
        key: entry.key,
        key_span: entry.key_span,
        value_span: entry.value_span,
        span: entry.span,
    })
}

/// The lines of a properties text on to which a secret runs, in order. Nothing of them may be shown or stored.
pub fn spilled_secrets(text: &str) -> Vec<Range<usize>> {
    rules::spills::find(text, &Vec::from_iter(parser::entries(text)))
}

/// The finding on one of [`spilled_secrets`].
pub fn spilled_secret() -> Finding {
    finding(&rules::STRAY_LINE, rules::spills::MESSAGE, rules::spills::HELP)
}

/// A key as a properties file spells it.
pub fn escape_key(key: &str) -> String {
    document::escape(key, true)
}

/// A value as a properties file spells it.
pub fn escape_value(value: &str) -> String {
    document::escape(value, false)
}

/// Whether the brokers of any release read this key.
pub fn is_broker_key(key: &str) -> bool {
    rules::is_real(key)
}

/// Who else has a key of this name: `topic`, `producer` or `consumer`.
pub fn other_owners(key: &str) -> impl Iterator<Item = &'static str> {
    catalog::foreign_owners(key)
}

/// The broker key that is a slip away from this one.
pub fn nearest_key(key: &str) -> Option<&'static str> {
    rules::nearest(key, catalog::names())
}

/// Whether a value must not be shown.
pub fn holds_secret(key: &str, value: &str) -> bool {
    rules::holds_secret(key, value)
}

/// Whether the text begins with a reference to a config provider, such as `${env:NAME}`.
pub fn begins_with_reference(text: &str) -> bool {
    text.starts_with("${") && text.find('}').is_some_and(|end| value::providers(&text[..=end]).next().is_some())
}

/// A user's text for a message: in backticks, cut short, and with whatever cannot be seen spelled out.
pub fn quote(text: &str) -> String {
    finding::quote(text)
}

/// A finding of this rule about the whole file.
pub fn finding(rule: &Rule, message: impl Into<String>, help: impl Into<String>) -> Finding {
    Finding {
        rule: rule.name.to_owned(),
        severity: rule.severity,
        key: None,
        line: None,
        column: None,
        end_column: None,
        message: message.into(),
        help: help.into(),
    }
}

/// The finding on a file that is past a limit, such as `1 MiB`.
pub fn too_large(limit: &str) -> Finding {
    rules::too_large(limit).finish(&Source::decode(&[]))
}
