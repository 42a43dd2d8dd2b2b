//! The values that the sweep tries, from the catalog of the bundled release.

use std::fs;

use kafconf_validator::catalog::verdict::{self, Bound, When};
use kafconf_validator::{Release, catalog, explain_key, value};

use crate::support::repository;

/// For a key that takes any text, and so has no extremes: the name of no class, file, listener or algorithm.
const NAMES_NOTHING: &str = "org.example.Absent";

pub struct Values {
    /// As `KEY=VALUE`.
    pub settings: Vec<String>,
    pub keys: usize,
}

/// Each shared key at its extremes and at the bounds of its verdict, or at its other values.
pub fn all() -> Values {
    let table = fs::read_to_string(repository(&format!("validator/catalog/kafka-{}.tsv", Release::BUNDLED))).unwrap();
    let mut all = Values { settings: Vec::new(), keys: 0 };
    for row in table.lines().filter(|line| !line.starts_with('#')) {
        let [key, kind, default, _, accepts, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        if catalog::is_identity(key) {
            continue;
        }
        let mut values = of_kind(kind, accepts);
        values.extend(furthest_unnamed(key));
        let canonical = |text: &str| value::canonical(Release::BUNDLED, key, text);
        values.retain(|value| canonical(value) != canonical(default));
        values.sort();
        values.dedup();
        all.keys += 1;
        all.settings.extend(values.iter().map(|value| format!("{key}={value}")));
    }
    all
}

/// The bounds of a key's verdict are the furthest values that raise nothing, so they show whether it is too lenient.
fn furthest_unnamed(key: &str) -> Vec<String> {
    // The bounds are in the unit of the main key.
    let Some(verdict) = verdict::of(key).filter(|_| value::main_key(key) == key) else { return Vec::new() };
    let default = |key| explain_key(Release::BUNDLED, key)?.default?.parse::<f64>().ok();
    let bounds = verdict.consequences.iter().filter_map(|consequence| match consequence.when {
        When::Below(Bound::Number(bound)) | When::Above(Bound::Number(bound)) => Some(bound),
        When::Below(Bound::Key { key, factor }) => Some((default(key)? * factor).ceil()),
        When::Above(Bound::Key { key, factor }) => Some((default(key)? * factor).floor()),
        _ => None,
    });
    bounds.map(|bound| bound.to_string()).collect()
}

fn of_kind(kind: &str, accepts: &str) -> Vec<String> {
    let accepts: Vec<_> = accepts.split(' ').collect();
    let highest = match (kind, &accepts[..]) {
        ("BOOLEAN", _) => return vec!["false".into(), "true".into()],
        (_, ["one-of" | "one-of-any-case" | "list", words, ..]) if *words != "*" => {
            return words.split(',').map(String::from).collect();
        }
        ("SHORT", _) => i16::MAX.to_string(),
        ("INT", _) => i32::MAX.to_string(),
        ("LONG", _) => i64::MAX.to_string(),
        ("DOUBLE", _) => format!("{:e}", f64::MAX),
        _ => return vec![NAMES_NOTHING.into()],
    };
    let (min, max) = match accepts[..] {
        ["range", min, max, ..] => (min, max),
        _ => ("*", "*"),
    };
    // Zero and what is below often mean "off" or "no limit", so the lowest value that means itself goes too.
    let low = match min.parse::<f64>() {
        Ok(number) if number >= 1.0 || kind == "DOUBLE" => vec![min],
        Ok(_) => vec![min, "1"],
        Err(_) => vec!["-1", "0", "1"],
    };
    low.into_iter().chain([if max == "*" { &highest } else { max }]).map(String::from).collect()
}
