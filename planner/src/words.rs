//! Lists and counts in prose.

use std::fmt::Display;

pub use kafconf_validator::count;

use crate::{NodeId, RevisionRef};

/// How many names a sentence lists before it counts the rest.
pub const NAMED: usize = 8;

/// "a", "a and b", or the first few "and 3 more".
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(NAMED).map(|item| item.to_string()).collect();
    let rest = items.count();
    let last = if rest > 0 { Some(format!("{rest} more")) } else { words.pop() };
    match last {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// "node 2", "nodes 1-3, 7".
pub fn nodes(ids: &[NodeId]) -> String {
    let mut ids = ids.to_vec();
    ids.sort_unstable();
    let runs = ids.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        short => short.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    });
    format!("{} {}", if ids.len() == 1 { "node" } else { "nodes" }, runs.collect::<Vec<_>>().join(", "))
}

/// What a plan or a rollout aims for: "main@3", or "the state before kafconf".
pub fn target(target: Option<&RevisionRef>) -> String {
    target.map_or("the state before kafconf".to_owned(), ToString::to_string)
}

/// A key's value in human units where it has any.
pub(crate) fn value(key: &str, value: Option<&str>) -> String {
    value.map_or_else(
        || "no value".to_owned(),
        |value| kafconf_validator::value::human(key, value).unwrap_or_else(|| value.to_owned()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lists_read_well() {
        assert_eq!([1, 999, 1000, 1_234_567].map(|n| count(n, "x")), ["1 x", "999 xs", "1,000 xs", "1,234,567 xs"]);
        assert_eq!(nodes(&[2]), "node 2");
        assert_eq!(nodes(&[7, 3, 1, 2, 8, i32::MAX]), "nodes 1-3, 7, 8, 2147483647");
        assert_eq!(list(0..0), "");
        assert_eq!(list(1..=3), "1, 2 and 3");
        assert_eq!(list(1..=10), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
    }
}
