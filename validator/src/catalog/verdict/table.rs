//! Reads `catalog/verdicts.tsv`, on first use.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{Consequence, Verdict, When};

const TABLE: &str = include_str!("../../../catalog/verdicts.tsv");

pub(super) fn get(key: &str) -> Option<&'static Verdict> {
    static VERDICTS: LazyLock<HashMap<&str, Verdict>> = LazyLock::new(|| {
        let mut verdicts = HashMap::<&str, Verdict>::new();
        // A test sees to it that every row can be read.
        for (key, row) in lines().filter_map(read) {
            match verdicts.get_mut(key) {
                Some(verdict) => verdict.consequences.extend(row.consequences),
                None => drop(verdicts.insert(key, row)),
            }
        }
        verdicts
    });
    VERDICTS.get(key)
}

fn lines() -> impl Iterator<Item = &'static str> {
    TABLE.lines().filter(|line| !line.starts_with('#'))
}

/// One row, as a verdict with at most one consequence.
fn read(line: &'static str) -> Option<(&'static str, Verdict)> {
    let [key, read_by, remark, when, harm, whom, text] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    let mut verdict = Verdict {
        read_by: word(read_by)?,
        at_creation: false,
        creates: None,
        unlimited_below: None,
        consequences: Vec::new(),
    };
    match remark.split_once(' ').unwrap_or((remark, "")) {
        ("-", "") => {}
        ("at-creation", "") => verdict.at_creation = true,
        ("at-creation", topic) => (verdict.at_creation, verdict.creates) = (true, Some(topic)),
        ("unlimited-below", number) => verdict.unlimited_below = Some(number.parse().ok()?),
        _ => return None,
    }
    if when != "-" {
        verdict.consequences.push(Consequence { when: When::read(when)?, harm: word(harm)?, whom: word(whom)?, text });
    }
    Some((key, verdict))
}

fn word<'a, T: Deserialize<'a>>(text: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(text)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::verdict::Bound;
    use crate::{catalog, value};

    #[test]
    fn every_key_of_every_release_has_a_verdict() {
        let missing: Vec<_> = catalog::names().filter(|key| get(value::main_key(key)).is_none()).collect();
        assert!(missing.is_empty(), "give each of these a row in validator/catalog/verdicts.tsv: {missing:#?}");
    }

    #[test]
    fn every_row_can_be_read_and_speaks_of_real_keys() {
        let is_key = |key: &str| catalog::names().any(|name| name == key);
        for line in lines() {
            let (key, row) = read(line).unwrap_or_else(|| panic!("this row cannot be read: {line}"));
            assert!(is_key(key), "no release has {key}");
            let first = get(key).unwrap();
            assert_eq!(
                Verdict { consequences: first.consequences.clone(), ..row.clone() },
                *first,
                "{key}'s rows differ"
            );
            for consequence in row.consequences {
                if let When::Below(Bound::Key { key, .. }) | When::Above(Bound::Key { key, .. }) | When::Outside(key) =
                    consequence.when
                {
                    assert!(is_key(key), "no release has {key}");
                }
            }
        }
    }
}
