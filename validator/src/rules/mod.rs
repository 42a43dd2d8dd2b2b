//! The rules. One list drives the check, `kafconf explain` and the reference page.

use crate::Severity;
use crate::config::Config;
use crate::finding::{Draft, Span};
use crate::parser::Entry;

/// Declares a module's rules and lists them in its `RULES`. A rule's doc comment is its reference text:
/// the first paragraph says what it finds, the rest what follows and the way out.
macro_rules! rules {
    ($($(#[doc = $doc:literal])+ $id:ident = $name:literal, $severity:ident;)+) => {
        $(
            $(#[doc = $doc])+
            pub(crate) static $id: $crate::Rule =
                $crate::Rule { name: $name, severity: $crate::Severity::$severity, doc: concat!($($doc, "\n"),+) };
        )+
        pub(super) static RULES: &[&$crate::Rule] = &[$(&$id),+];
    };
}

mod basics;

pub(crate) use basics::{TIERED_STORAGE_LIMIT, WRONG_FORMAT, WRONG_TYPE, holds_secret, too_large};

/// One kind of finding.
#[derive(Debug)]
pub struct Rule {
    /// Its stable name.
    pub name: &'static str,
    /// The severity that its findings usually have.
    pub severity: Severity,
    doc: &'static str,
}

/// Every rule.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    basics::RULES.iter().copied()
}

pub(crate) fn run(config: &Config) -> Vec<Draft> {
    config.entries().filter_map(|entry| basics::check(config, entry)).collect()
}

impl Rule {
    /// What it finds, in one sentence.
    pub fn summary(&self) -> String {
        self.explanation().lines().next().unwrap_or_default().to_owned()
    }

    /// What it finds, what follows from that, and the way out: paragraphs of one line each.
    pub fn explanation(&self) -> String {
        let paragraphs = self.doc.split("\n\n").map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        paragraphs.collect::<Vec<_>>().join("\n\n")
    }

    /// A finding about the whole document.
    pub(crate) fn whole(&self, message: impl Into<String>) -> Draft {
        self.draft(None, None, message.into())
    }

    /// A finding about a key that has no line.
    pub(crate) fn absent(&self, key: &str, message: impl Into<String>) -> Draft {
        self.draft(Some(key), None, message.into())
    }

    pub(crate) fn at_key(&self, entry: &Entry, message: impl Into<String>) -> Draft {
        self.draft(Some(&entry.key), Some(entry.key_span.clone()), message.into())
    }

    pub(crate) fn at_value(&self, entry: &Entry, message: impl Into<String>) -> Draft {
        self.draft(Some(&entry.key), Some(entry.value_span.clone()), message.into())
    }

    fn draft(&self, key: Option<&str>, span: Option<Span>, message: String) -> Draft {
        Draft {
            rule: self.name,
            severity: self.severity,
            key: key.map(String::from),
            span,
            message,
            help: String::new(),
        }
    }
}
