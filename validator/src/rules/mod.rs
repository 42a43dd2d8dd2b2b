//! The rules. One list drives the check, `kafconf explain` and the reference page.

use std::collections::HashSet;

use crate::Severity;
use crate::config::{Config, Setting};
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
        pub(in crate::rules) static RULES: &[&$crate::Rule] = &[$(&$id),+];
    };
}

pub(crate) mod allow;
mod backslashes;
mod breakage;
mod caution;
mod classes;
pub(crate) mod cluster;
mod durability;
mod effect;
mod format;
pub(crate) mod forms;
mod identity;
mod keys;
mod listeners;
mod metadata_manager;
mod mistakes;
mod numbers;
mod pairs;
mod placement;
mod platform;
mod protocol;
mod quorum;
mod retention;
mod secrets;
mod security;
pub(crate) mod selectors;
mod spelling;
pub(crate) mod spills;
mod syntax;
mod tiering;
mod timing;
pub(crate) mod upgrade;
mod values;

pub(crate) use format::{WRONG_FORMAT, check_kind, too_large};
pub(crate) use keys::{STRAY_LINE, is_real};
pub(crate) use platform::TIERED_STORAGE_LIMIT;
pub use secrets::HIDDEN;
pub(crate) use secrets::{find as find_secret, holds_secret};
pub(crate) use spelling::nearest;
pub(crate) use values::WRONG_TYPE;

/// One kind of finding.
#[derive(Debug)]
pub struct Rule {
    /// Its stable name.
    pub name: &'static str,
    /// The severity that its findings usually have.
    pub severity: Severity,
    doc: &'static str,
}

/// The rules, under the headings of the reference page.
static TOPICS: &[(&str, &[&[&Rule]])] = &[
    ("The file", &[format::RULES, allow::RULES, forms::RULES]),
    ("Keys", &[keys::RULES, effect::RULES, secrets::RULES, platform::RULES, selectors::RULES]),
    ("Values", &[values::RULES, mistakes::RULES, backslashes::RULES, pairs::RULES]),
    ("Starts, then breaks", &[breakage::RULES, classes::RULES, timing::RULES, tiering::RULES]),
    ("TLS and SASL", &[security::tls::RULES, security::sasl::RULES, security::prefixes::RULES]),
    ("Authorizers", &[security::authorizer::RULES, security::principals::RULES, security::mapping::RULES]),
    ("Durability", &[durability::RULES]),
    ("Retention", &[retention::RULES]),
    ("A node's file", &[identity::RULES, quorum::RULES, listeners::RULES]),
    ("Across files", &[cluster::RULES, placement::RULES]),
    ("Upgrades", &[upgrade::RULES]),
];

/// The checks that look at several keys, once each entry has been judged by itself.
const ACROSS_KEYS: &[fn(&Config, &mut Vec<Draft>)] = &[
    format::check_empty,
    format::check_encoding,
    backslashes::check,
    mistakes::check_providers,
    platform::check_version,
    effect::check,
    pairs::check,
    protocol::check,
    breakage::check,
    classes::check,
    timing::check,
    durability::check,
    retention::check,
    identity::check,
    quorum::check,
    check_with_listeners,
];

/// Every rule.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    TOPICS.iter().flat_map(|(_, modules)| modules.iter().copied().flatten().copied())
}

/// The reference page of all rules, in Markdown.
pub fn reference() -> String {
    let mut page = String::from(
        "# Rules\n\n<!-- Generated from validator/src/rules by `UPDATE=1 cargo test -p kafconf-validator`. -->\n\n\
         Every finding names one of these rules, and `kafconf explain RULE` prints its entry. Only errors block. \
         [Checking files](checking.md) shows how to silence a warning.\n",
    );
    for (topic, modules) in TOPICS {
        page.push_str(&format!("\n## {topic}\n"));
        for rule in modules.iter().copied().flatten() {
            page.push_str(&format!("\n### `{}`\n\n*{}.* {}\n", rule.name, rule.severity, rule.explanation()));
        }
    }
    page
}

/// Runs every rule on one document, and notes in `config` which values cannot be known.
pub(crate) fn run(config: &mut Config) -> Vec<Draft> {
    if let Some(wrong_format) = format::check_kind(config) {
        config.unknowable.extend(config.all.iter().map(|entry| entry.key.as_str()));
        return vec![wrong_format];
    }
    // These hold for a repeated key's earlier entries too: they are stored, and Java parses them.
    let mut drafts = Vec::new();
    let mut refused = HashSet::new();
    for entry in config.all {
        if let Some(draft) = secrets::check(config, entry).or_else(|| format::check_escapes(entry)) {
            refused.insert(entry.key_span.start);
            drafts.push(draft);
        }
    }
    for entry in config.entries().collect::<Vec<_>>() {
        let settled = refused.contains(&entry.key_span.start);
        let found = if settled { None } else { check_entry(config, entry) };
        if settled || found.as_ref().is_some_and(Draft::is_error) || values::is_provided(config, entry) {
            config.unknowable.insert(&entry.key);
        }
        drafts.extend(found);
    }
    for check in ACROSS_KEYS {
        check(config, &mut drafts);
    }
    caution::add(&mut drafts);
    spills::check(config, &mut drafts);
    // Shared settings answer only for what they say.
    drafts.retain(|draft| config.is_node() || draft.span.is_some() || draft.key.is_none());
    drafts
}

/// The checks that need a node's listeners, which are read once for all of them.
fn check_with_listeners(config: &Config, drafts: &mut Vec<Draft>) {
    let node = listeners::Node::read(config);
    let before = drafts.len();
    listeners::check(config, node.as_ref(), drafts);
    // With a wrong name among the listeners, what the node would open and dial is anybody's guess.
    let is_guess =
        drafts[before..].iter().any(|draft| draft.is_error() && draft.rule != pairs::CONFLICTING_SETTINGS.name);
    let node = if is_guess { None } else { node };
    // A log does not show a listener's or a plugin's own keys, so none of those can be called missing.
    let whole = if config.unknowable.contains(crate::embedded::LISTENERS_OWN) { None } else { node.as_ref() };
    security::check(config, whole, drafts);
    tiering::check(config, whole, drafts);
    metadata_manager::check(config, whole, drafts);
    drafts.extend(node.and_then(|node| placement::check_alone(&node)));
}

/// An entry gets one finding of its own: the first error, or else the first of the rest.
fn check_entry(config: &Config, entry: &Entry) -> Option<Draft> {
    let on_key = mistakes::check_key(config, entry).or_else(|| keys::check(config, entry));
    let on_key = platform::check(config, entry, on_key);
    if on_key.as_ref().is_some_and(Draft::is_error) {
        return on_key;
    }
    match values::check(config, entry) {
        Some(on_value) if on_value.is_error() => Some(on_value),
        on_value => on_key.or(on_value),
    }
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

    /// A finding on the value of `entry`, or if there is none, on `key` without a line.
    pub(crate) fn at_value_or_absent(&self, entry: Option<&Entry>, key: &str, message: String) -> Draft {
        match entry {
            Some(entry) => self.at_value(entry, message),
            None => self.absent(key, message),
        }
    }

    /// A finding on a setting's value, or without a line if the document does not set it.
    pub(crate) fn on<T>(&self, setting: &Setting<T>, message: impl Into<String>) -> Draft {
        self.draft(Some(setting.key), setting.entry().map(|entry| entry.value_span.clone()), message.into())
    }

    /// A finding on some text that is no key.
    pub(crate) fn at(&self, span: Span, message: impl Into<String>) -> Draft {
        self.draft(None, Some(span), message.into())
    }

    fn draft(&self, key: Option<&str>, span: Option<Span>, message: String) -> Draft {
        Draft {
            rule: self.name,
            severity: self.severity,
            key: key.map(String::from),
            span,
            message,
            help: String::new(),
            edits: Vec::new(),
        }
    }
}
