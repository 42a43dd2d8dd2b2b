//! Lists and counts in prose.

use std::fmt::Display;

use crate::NodeId;

/// "a", "a and b", or the first few "and 3 more".
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    let rest = items.count();
    let last = if rest > 0 { Some(format!("{rest} more")) } else { words.pop() };
    match last {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// "node 1" or "nodes 1 and 2".
pub fn nodes(ids: &[NodeId]) -> String {
    format!("{} {}", if ids.len() == 1 { "node" } else { "nodes" }, list(ids))
}

/// "1 topic" or "2 topics".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A key's value in human units where it has any.
pub fn value(key: &str, value: Option<&str>) -> String {
    value.map_or_else(
        || "no value".to_owned(),
        |value| kafconf_validator::value::human(key, value).unwrap_or_else(|| value.to_owned()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut_and_says_so() {
        assert_eq!(list(0..0), "");
        assert_eq!(nodes(&[4]), "node 4");
        assert_eq!(nodes(&[1, 2, 3]), "nodes 1, 2 and 3");
        assert_eq!(list(1..=8), "1, 2, 3, 4, 5 and 3 more");
    }
}
