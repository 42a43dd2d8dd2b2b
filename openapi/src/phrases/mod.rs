//! The wire types in plain words, so that the command line and the console say the same things.

mod cluster;
mod plan;
mod rollout;

use jiff::{SignedDuration, Timestamp};
use kafconf_planner::NodeId;

pub use self::cluster::*;
pub use self::plan::*;
pub use self::rollout::*;

/// How many names a sentence lists before it counts the rest.
const NAMED: usize = 8;

/// How much attention something needs, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mood {
    Bad,
    Warn,
    Busy,
    Good,
    Quiet,
}

/// "1 node", "12,000 records".
pub fn count(number: usize, noun: &str) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    format!("{digits} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c and 12 more".
pub fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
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

/// "0.4 s", "12 s", "3 min 5 s", "2 h 10 min".
pub fn duration(duration: SignedDuration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        ..10 => format!("{:.1} s", duration.as_secs_f64().max(0.0)),
        10..60 => format!("{seconds} s"),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// "2026-03-01 14:05:09 UTC".
pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// A property's value, or words for the two values that cannot be seen.
pub fn value(value: Option<&str>) -> &str {
    match value {
        None => "(not set)",
        Some("") => "(empty)",
        Some(value) => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lists_read_well() {
        assert_eq!([1, 999, 1000, 1_234_567].map(|n| count(n, "x")), ["1 x", "999 xs", "1,000 xs", "1,234,567 xs"]);
        assert_eq!(nodes(&[2]), "node 2");
        assert_eq!(nodes(&[7, 3, 1, 2, 8, i32::MAX]), "nodes 1-3, 7, 8, 2147483647");
        let names: Vec<_> = (1..=10).map(|n| n.to_string()).collect();
        assert_eq!(some_of(&names), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
        assert_eq!(some_of(&names[..8]), "1, 2, 3, 4, 5, 6, 7, 8");
        let durations = [-1, 12, 185, 7800].map(|seconds| duration(SignedDuration::from_secs(seconds)));
        assert_eq!(durations, ["0.0 s", "12 s", "3 min 5 s", "2 h 10 min"]);
    }
}
