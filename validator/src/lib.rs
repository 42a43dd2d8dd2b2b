//! Parses and checks Kafka broker properties.
//!
//! This crate is pure: it has no I/O and no clock. [`check`] reports every problem of a document in one pass, from
//! [`catalog`]s that are generated from Kafka itself, [`msk`]'s list above them, and the hand-written [`rules`].

#[macro_use]
pub mod vocabulary;
#[macro_use]
mod words;

mod address;
pub mod catalog;
mod check;
mod config;
mod count;
mod diff;
mod document;
mod draw;
pub mod embedded;
mod explain;
pub mod export;
mod finding;
mod fix;
mod hints;
mod layer;
pub mod msk;
pub mod object;
mod parser;
pub mod reach;
mod rules;
pub mod selector;
mod source;
pub mod strimzi;
pub mod value;
mod version;

pub use check::{
    MAX_BYTES, MAX_ENTRIES, Options, Parsed, Report, Validated, check, check_cluster, check_nodes, check_on, validate,
};
pub use count::count;
pub use diff::{Difference, diff};
pub use document::{java_properties, overlay, render, settings, text};
pub use draw::{Excerpt, draw, draw_excerpt, redact};
pub use explain::{KeyExplanation, OnPlatform, explain_key, similar_name};
pub use finding::Finding;
pub use fix::{Fixed, fix};
pub use hints::Hints;
pub use layer::{Layered, layer};
pub use reach::Effect;
pub use rules::{HIDDEN, Rule, reference, rules};
pub use version::{BUNDLED_KAFKA, KafkaVersion, Release};
pub use words::{Mode, ParseError, Platform, Scope, Severity};

/// Keys and their values.
pub type Settings = std::collections::BTreeMap<String, String>;
