//! The file as a whole: its size, its kind and its encoding.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::config::Config;
use crate::document::escape;
use crate::finding::{Draft, quote};
use crate::parser::Entry;
use crate::source::Encoding;
use crate::{Severity, catalog, java_properties, settings};

rules! {
    /// The document is larger than 1 MiB or has more than 10,000 entries.
    ///
    /// Nothing else is checked. A broker has a few hundred keys, so this is most likely another file.
    TOO_LARGE = "too-large", Error;

    /// The file is JSON, YAML, XML, base64, a list of `KAFKA_*` variables, or not text at all.
    ///
    /// Java reads almost anything as properties, so Kafka would start with none of the settings meant. Write one
    /// `key=value` a line, and give base64 decoded.
    WRONG_FORMAT = "wrong-format", Error;

    /// A `\u` is not followed by four hex digits.
    ///
    /// Java refuses the whole file. The usual cause is a Windows path: write `/` or `\\` for each backslash.
    /// Any other backslash in a path is dropped or becomes a control character, which is a warning.
    BAD_ESCAPE = "bad-escape", Error;

    /// Kafka would not read a node's file as its editor shows it.
    ///
    /// Kafka reads ISO-8859-1. It finds no key in UTF-16, takes a byte order mark for part of the first line (a note
    /// when that line is a comment), and garbles a UTF-8 value that is not ASCII (a warning). Save the file without a
    /// mark and write such characters as `\uXXXX`; `--fix` does both. Shared settings may have any of these
    /// encodings, since kafconf renders what nodes read.
    WRONG_ENCODING = "wrong-encoding", Error;

    /// Shared settings set nothing.
    ///
    /// That is allowed, and applying it takes back every key of the revision before. It is also what a failed export or
    /// template leaves.
    EMPTY_DOCUMENT = "empty-document", Note;
}

pub(crate) fn too_large(limit: &str) -> Draft {
    let help = "check that this is the right file; a broker has only a few hundred keys";
    TOO_LARGE.whole(format!("the document is past the limit of {limit}")).help(help)
}

/// The finding has no line, so that no secret of a file that we cannot read is drawn.
pub(crate) fn check_kind(config: &Config) -> Option<Draft> {
    const REWRITE: &str = "write one `key=value` a line, such as `num.partitions=6`";
    let text = config.source.text.trim_start();
    let lines = || config.all.iter().map(|entry| &config.source.text[entry.span.clone()]);
    let most = |count: usize| count * 2 > config.all.len();
    let any_known = config.all.iter().any(|entry| catalog::is_known(&entry.key));
    let has_nul = text.contains('\0') && lines().any(|line| line.contains('\0'));

    let (kind, help) = if has_nul || (!any_known && is_binary(text)) {
        (
            "not text",
            "check that it is the right file, and that it was not compressed or decoded from base64 by mistake",
        )
    } else if is_json(text) {
        ("JSON", "write one `key=value` a line, or send the object as `properties` to the API")
    } else if text.starts_with("<?xml") || text.starts_with("<!DOCTYPE") || text.starts_with("<properties") {
        ("XML", REWRITE)
    } else if !any_known && is_base64(text) {
        ("base64 of a properties file", "decode it first, as with `base64 --decode`")
    } else if is_yaml(config) {
        ("YAML", REWRITE)
    } else if most(lines().filter(|line| is_variable(line)).count()) {
        ("a list of environment variables", "write `KAFKA_NUM_PARTITIONS=6` as `num.partitions=6`, and so on")
    } else {
        return None;
    };
    let instead = if kind == "not text" { "" } else { ", not broker properties" };
    Some(WRONG_FORMAT.whole(format!("the file is {kind}{instead}")).help(help))
}

fn is_binary(text: &str) -> bool {
    let controls = text.chars().filter(|character| character.is_control() && !character.is_whitespace()).count();
    controls * 20 > text.chars().count()
}

fn is_json(text: &str) -> bool {
    let after = |opening| text.strip_prefix(opening).map(str::trim_start);
    after('{').is_some_and(|rest| rest.starts_with(['"', '}']))
        || after('[').is_some_and(|rest| rest.starts_with(['{', '"']))
}

fn is_base64(text: &str) -> bool {
    let packed: String = text.split_ascii_whitespace().collect();
    let decoded = STANDARD_NO_PAD.decode(packed.trim_end_matches('=')).unwrap_or_default();
    settings(&decoded).keys().any(|key| super::keys::is_real(key))
}

/// Flat `key: value` lines are properties too. YAML shows by a `---`, or by a key that opens an indented block.
fn is_yaml(config: &Config) -> bool {
    let line = |entry: &Entry| config.source.text[entry.span.clone()].trim_end();
    let indent = |entry: &Entry| config.source.place(&entry.key_span).column;
    let opens_block = |pair: &[Entry]| {
        let opener = line(&pair[0]).trim_end_matches(['|', '>', '-', ' ']);
        opener.strip_suffix(':') == Some(&pair[0].key)
            && !catalog::is_known(&pair[0].key)
            && (indent(&pair[1]) > indent(&pair[0]) || pair[1].key == "-")
    };
    // Indented `key=value` lines under a heading are properties with a title, unless the block is a YAML string.
    let nests = |pair: &[Entry]| {
        opens_block(pair)
            && (!line(&pair[0]).ends_with(':') || pair[1].key == "-" || !pair[1].has_equals(&config.source.text))
    };
    let starts_document =
        matches!(config.all, [first, second, ..] if line(first) == "---" && !second.has_equals(&config.source.text));
    starts_document || config.all.windows(2).any(nests)
}

fn is_variable(line: &str) -> bool {
    let line = ["export ", "ENV ", "set ", "- "].iter().find_map(|lead| line.strip_prefix(lead)).unwrap_or(line);
    line.trim_start_matches('"').starts_with("KAFKA_")
}

pub(super) fn check_empty(config: &Config, drafts: &mut Vec<Draft>) {
    if config.all.is_empty() && !config.is_node() {
        drafts.push(
            EMPTY_DOCUMENT.whole("the file sets nothing").help("if a tool wrote it, check that the tool succeeded"),
        );
    }
}

pub(super) fn check_escapes(entry: &Entry) -> Option<Draft> {
    entry.bad_escape.then(|| {
        let message = "`\\u` must be followed by four hex digits, so Java refuses the whole file";
        BAD_ESCAPE.at_value(entry, message).help("write a backslash as `\\\\`, or use `/` in a path")
    })
}

pub(super) fn check_encoding(config: &Config, drafts: &mut Vec<Draft>) {
    const SAVE: &str = "save the file as UTF-8 without a byte order mark";
    drafts.extend(config.entries().filter_map(|entry| windows_path(config, entry)));
    if !config.is_node() {
        return;
    }
    // Any edit of a node's file saves it without a mark, so an empty one does.
    match Encoding::of(config.bytes) {
        Encoding::Utf16 { .. } => {
            let message = "the file is UTF-16, in which Kafka would recognise no key";
            drafts.push(WRONG_ENCODING.whole(message).help(SAVE).edit(0..0, ""));
            return;
        }
        Encoding::MarkedUtf8 => {
            let draft = match config.all.first().filter(|entry| config.source.line_of(entry.span.start) == 1) {
                Some(first) => {
                    let key = quote(&first.key);
                    WRONG_ENCODING.at_key(
                        first,
                        format!("Kafka would read the byte order mark as part of this line, and miss {key}"),
                    )
                }
                None => {
                    let message =
                        "Kafka would read the byte order mark as an unknown key, which is harmless on this line";
                    WRONG_ENCODING.at(0..0, message).severity(Severity::Note)
                }
            };
            drafts.push(draft.help(SAVE).edit(0..0, ""));
        }
        Encoding::Bytes => {}
    }
    let mut foreign = (config.entries())
        .filter(|entry| !entry.raw.is_ascii() && !config.unknowable.contains(entry.key.as_str()))
        .filter(|entry| !super::mistakes::has_odd_characters(entry))
        .peekable();
    let as_kafka_reads = foreign.peek().map(|_| java_properties(config.bytes)).unwrap_or_default();
    for entry in foreign.filter(|entry| as_kafka_reads.get(&entry.key).is_some_and(|read| *read != entry.raw)) {
        let message = format!("Kafka reads ISO-8859-1, so it would garble the value of {}", quote(&entry.key));
        let draft = WRONG_ENCODING.at_value(entry, message).severity(Severity::Warning);
        let draft = draft.help("write each character that is not ASCII as `\\uXXXX`");
        drafts.push(draft.edit(entry.value_span.clone(), escape(entry.value(), false)));
    }
}

/// `C:\kafka\data`, which Java reads as `C:kafkadata`.
fn windows_path(config: &Config, entry: &Entry) -> Option<Draft> {
    let written = config.source.text[entry.value_span.clone()].as_bytes();
    let is_path = matches!(written, [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', next, ..] if *next != b'\\');
    (is_path && !entry.bad_escape && !catalog::is_secret(&entry.key)).then(|| {
        let message = format!("a backslash begins an escape, so this path is read as {}", super::secrets::shown(entry));
        BAD_ESCAPE
            .at_value(entry, message)
            .severity(Severity::Warning)
            .help("use `/`, or write each backslash as `\\\\`")
    })
}
