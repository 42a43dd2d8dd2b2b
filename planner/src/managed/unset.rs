//! `# kafconf: unset KEY`, by which a revision takes a key out of MSK's document.
//!
//! To leave a key out of a revision leaves it as somebody else has set it, and Kafka has no value that means "not set".

use std::collections::BTreeSet;

use kafconf_validator::Settings;
use kafconf_validator::value::{main_key, resolve};

use super::Inputs;
use crate::Target;

/// What a revision's comments ask for.
#[derive(Default)]
struct Orders {
    keys: BTreeSet<String>,
    /// What looks like an order and does less than it seems to.
    doubts: Vec<String>,
}

impl Orders {
    fn of(target: &Target) -> Self {
        let text = String::from_utf8_lossy(&target.text);
        let mut orders = Self::default();
        for line in text.split(['\n', '\r']) {
            if let Some(comment) = line.trim_start_matches('\u{feff}').trim_start().strip_prefix(['#', '!']) {
                orders.read(comment.trim_start_matches(['#', '!']));
            }
        }
        orders
    }

    fn read(&mut self, comment: &str) {
        let spaced = comment.replace('=', " = ");
        let words = spaced.split(|c: char| c.is_whitespace() || ",:;".contains(c));
        let words: Vec<&str> =
            words.map(|word| word.trim_matches(['`', '"', '\'', '.'])).filter(|word| !word.is_empty()).collect();
        let [program, verb, rest @ ..] = &words[..] else { return };
        if !program.eq_ignore_ascii_case("kafconf") {
            return;
        }
        if !verb.eq_ignore_ascii_case("unset") {
            if let Some(key) = rest.first().filter(|word| is_key(word) && comment.contains(':')) {
                self.doubts
                    .push(format!("A comment about {key} does nothing: the only order is `# kafconf: unset KEY`."));
            }
            return;
        }

        // A line that was a setting may keep its value, and a reason may follow the keys.
        let (mut rest, mut keys) = (rest, Vec::new());
        loop {
            rest = match rest {
                ["=", _, more @ ..] | ["and", more @ ..] => more,
                [key, more @ ..] if is_key(key) => {
                    keys.push(main_key(key).to_owned());
                    more
                }
                _ => break,
            };
        }
        if keys.is_empty() {
            let doubt = "A `# kafconf: unset` does nothing, as no key follows it. Write `# kafconf: unset KEY, KEY`.";
            self.doubts.push(doubt.to_owned());
        } else if let Some(key) = rest.iter().find(|word| is_key(word)) {
            self.doubts.push(format!("{key} is not unset: it comes after other words, which count as a remark."));
        }
        self.keys.extend(keys);
    }
}

/// Every key that MSK takes has a dot in it, which tells it from the words of a remark.
fn is_key(word: &str) -> bool {
    word.contains('.') && word.starts_with(|c: char| c.is_ascii_alphabetic())
}

/// The main keys that a revision's comments unset.
pub fn unset_keys(target: &Target) -> BTreeSet<String> {
    Orders::of(target).keys
}

/// Those of them that the revision does not also set.
pub(super) fn effective(target: &Target, wanted: &Settings) -> BTreeSet<String> {
    let mut keys = unset_keys(target);
    keys.retain(|unset| wanted.keys().all(|key| main_key(key) != unset));
    keys
}

/// What stays in `document`, which MSK has once the plan has run, though the revision does not set it.
pub(super) fn notes(inputs: &Inputs, wanted: &Settings, document: &Settings) -> Vec<String> {
    let Inputs { snapshot, memory, target, .. } = *inputs;
    let has = |settings: &Settings, main: &str| settings.keys().any(|key| main_key(key) == main);
    let Orders { keys: unset, doubts: mut notes } = Orders::of(target);
    for key in &unset {
        if has(wanted, key) {
            notes.push(format!("The revision both sets and unsets {key}, and its value counts."));
        } else if has(document, key) {
            notes.push(format!(
                "Unsetting {key} changes no value, so it leaves MSK's configuration with the next update."
            ));
        } else if !has(&snapshot.document, key) && !memory.displaced.contains_key(key) {
            notes.push(format!("There is no {key} in MSK's configuration to unset."));
        }
    }
    // A key that gets its earlier value back is a change of the plan, and does not come from the attached revision.
    let (before, after) = (resolve(snapshot.release(), &snapshot.document), resolve(snapshot.release(), document));
    let is_carried = |key: &&str| {
        let main = main_key(key);
        !has(wanted, main) && !unset.contains(main) && before.get(main) == after.get(main)
    };
    let carried: Vec<_> = document.keys().map(String::as_str).filter(is_carried).collect();
    if !carried.is_empty()
        && let Some(attached) = &snapshot.cluster.attached
    {
        notes.push(format!(
            "Carried over from {attached}: {}. To take one out of MSK's configuration, add the line `# kafconf: unset \
             KEY` to the revision.",
            carried.join(", ")
        ));
    }
    notes
}
