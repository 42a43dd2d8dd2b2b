//! Turns the generated catalogs into static tables, so that nothing is parsed when the program starts.
//! Most keys are the same in every release, so each distinct row is stored once and a release is a list of row numbers.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

#[path = "src/catalog/hash.rs"]
mod hash;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=catalog");
    let mut releases: BTreeMap<(u16, u16), Vec<String>> = BTreeMap::new();
    for file in fs::read_dir("catalog")? {
        let path = file?.path();
        let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        if let Some((major, minor)) = stem.strip_prefix("kafka-").and_then(|release| release.split_once('.')) {
            releases.insert((major.parse()?, minor.parse()?), rows(&path)?);
        }
    }

    // A tab sorts before any character of a name, so sorted rows are sorted by name.
    let distinct: Vec<&String> = releases.values().flatten().collect::<BTreeSet<_>>().into_iter().collect();
    let mut code = String::from("static KEYS: &[Key] = &[\n");
    for row in &distinct {
        writeln!(code, "{},", key(row)?)?;
    }
    code.push_str("];\nstatic RELEASES: &[(Release, &[u16])] = &[\n");
    for ((major, minor), rows) in &releases {
        let numbers: BTreeSet<usize> = rows.iter().filter_map(|row| distinct.binary_search(&row).ok()).collect();
        writeln!(code, "(Release::new({major}, {minor}), &{:?}),", Vec::from_iter(numbers))?;
    }
    code.push_str("];\n");
    writeln!(code, "static INDEX: &[(u16, u16)] = &{:?};", index(&distinct)?)?;
    for (table, file) in [("FOREIGN", "catalog/foreign.tsv"), ("SUMMARIES", "catalog/summaries.tsv")] {
        let rows = rows(Path::new(file))?;
        let pairs: BTreeSet<(&str, &str)> = rows.iter().filter_map(|row| row.split_once('\t')).collect();
        writeln!(code, "static {table}: &[(&str, &str)] = &{:?};", Vec::from_iter(pairs))?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("catalog.rs"), code)?;
    Ok(())
}

/// A hash table with the range of rows of each name. An empty range is a free slot.
fn index(rows: &[&String]) -> Result<Vec<(usize, usize)>> {
    let names: Vec<&str> = rows.iter().filter_map(|row| row.split('\t').next()).collect();
    let mut table = vec![(0, 0); hash::SLOTS];
    let mut start = 0;
    for same in names.chunk_by(|first, second| first == second) {
        let free = hash::slots(same[0]).find(|slot| table[*slot] == (0, 0)).ok_or("the index of names is full")?;
        table[free] = (start, start + same.len());
        start += same.len();
    }
    Ok(table)
}

fn rows(path: &Path) -> Result<Vec<String>> {
    Ok(fs::read_to_string(path)?.lines().filter(|line| !line.starts_with('#')).map(String::from).collect())
}

fn key(row: &str) -> Result<String> {
    let [name, kind, default, update, accepts, flags, topic, topic_accepts] = row.split('\t').collect::<Vec<_>>()[..]
    else {
        return Err(format!("a catalog row needs eight cells: {row}").into());
    };
    let kind = format!("{}{}", &kind[..1], kind[1..].to_lowercase());
    let update = match update {
        "read-only" => "ReadOnly",
        "per-broker" => "PerBroker",
        "cluster-wide" => "ClusterWide",
        other => return Err(format!("{name}: unknown update mode {other}").into()),
    };
    let required = default == "(required)";
    let default = Some(default).filter(|default| !required && *default != "(null)");
    let topic = Some(topic).filter(|topic| *topic != "-");
    let (internal, deprecated) = (flags.contains("internal"), flags.contains("deprecated"));
    Ok(format!(
        "Key {{ name: {name:?}, kind: Kind::{kind}, default: {default:?}, update: Update::{update}, \
         required: {required}, internal: {internal}, deprecated: {deprecated}, accepts: {accepts:?}, \
         topic: {topic:?}, topic_accepts: {topic_accepts:?} }}"
    ))
}
