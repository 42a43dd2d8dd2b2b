//! Several files as one document, each lying over those before it.

use std::collections::{HashMap, HashSet};

use crate::Finding;
use crate::check::Parsed;
use crate::parser::{Entry, entries};
use crate::rules::allow;
use crate::selector::{self, Selector};
use crate::source::{Encoding, Source};

/// One document made of several files, which remembers where each line came from.
#[derive(Debug, Clone)]
pub struct Layered {
    /// The document. For a single file, its bytes unchanged.
    pub bytes: Vec<u8>,
    /// For each line of the document, the file's index and the line there. Empty for a single file.
    origins: Vec<(usize, u32)>,
}

impl Layered {
    /// The index of the file that a finding on the document is about, and the finding with that file's line.
    /// A finding without a line goes to the last file.
    pub fn locate(&self, finding: &Finding) -> (usize, Finding) {
        match finding.line.and_then(|line| self.origins.get((line as usize).checked_sub(1)?)) {
            Some((file, line)) => (*file, Finding { line: Some(*line), ..finding.clone() }),
            None => (self.origins.last().map_or(0, |(file, _)| *file), finding.clone()),
        }
    }
}

/// Joins files into one document with their comments. An entry is left out when a later file sets the same setting,
/// in whatever unit.
pub fn layer(files: &[impl AsRef<[u8]>]) -> Layered {
    // A file that is past a limit or in another format is handed on whole, for the check to refuse.
    let alone = files.iter().position(|file| files.len() == 1 || !Parsed::read(file.as_ref()).is_properties());
    if let Some(index) = alone {
        let origins = if index == 0 { Vec::new() } else { vec![(index, 1)] };
        return Layered { bytes: files[index].as_ref().to_vec(), origins };
    }
    let sources: Vec<Source> = files.iter().map(|file| Source::decode(file.as_ref())).collect();
    let parsed: Vec<Vec<Entry>> = sources.iter().map(|source| entries(&source.text).collect()).collect();
    let last_setter: HashMap<_, usize> = (parsed.iter().enumerate())
        .flat_map(|(index, entries)| entries.iter().map(move |entry| (setting_of(entry), index)))
        .collect();

    let mut text = String::new();
    let mut origins = Vec::new();
    for (index, (source, entries)) in sources.iter().zip(&parsed).enumerate() {
        let mut hidden = HashSet::new();
        let mut previous = 0;
        for entry in entries {
            let (first, last) = (source.line_of(entry.span.start), source.line_of(entry.span.end));
            if last_setter[&setting_of(entry)] > index {
                // Its `allow` comments go too, or they would silence the next entry.
                let comments = allow::above(source, first).map(|(line, _)| line).take_while(|line| *line > previous);
                hidden.extend((first..=last).chain(comments));
            }
            previous = last;
        }
        let mut lines: Vec<(u32, &str)> = source
            .lines()
            .filter(|(number, _)| !hidden.contains(number))
            .map(|(n, span)| (n, &source.text[span]))
            .collect();
        // A blank line parts the files, and keeps a trailing backslash from joining them.
        match lines.last() {
            Some((_, "")) if index + 1 == files.len() => drop(lines.pop()),
            Some((number, last)) if !last.is_empty() && index + 1 < files.len() => lines.push((*number, "")),
            _ => {}
        }
        for (number, line) in lines {
            text.extend([line, "\n"]);
            origins.push((index, number));
        }
    }
    // Text that happens to begin like a byte order mark or like UTF-16 needs a true mark to be read as it is.
    if Encoding::of(text.as_bytes()) != Encoding::Bytes {
        text.insert(0, '\u{FEFF}');
    }
    Layered { bytes: text.into_bytes(), origins }
}

fn setting_of(entry: &Entry) -> (Selector<'_>, &str) {
    (selector::split(&entry.key).0, selector::main_key(&entry.key))
}
