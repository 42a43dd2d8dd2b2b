//! The applications of a simulated cluster. Times are milliseconds.

use std::collections::BTreeMap;
use std::ops::Range;

use kafconf_planner::NodeId;

/// Producers decide what to write this often.
pub const BEAT: i64 = 100;
pub const COMMIT_EVERY: i64 = 5_000;

/// A topic's place in the cluster's list, and a partition's in the topic's.
pub type Place = (usize, usize);

#[derive(Clone, Debug, Default)]
pub struct Clients {
    pub producers: Vec<Producer>,
    pub consumers: Vec<Consumer>,
    pub has_probe: bool,
    /// When the monitor is bad, and when it gives no answer. Without either there is none.
    pub monitor_bad: Option<Range<i64>>,
    pub monitor_silent: Option<Range<i64>>,
    pub monitor_is_advisory: bool,
    pub log_ends: BTreeMap<(Place, NodeId), i64>,
    pub served_until: i64,
}

#[derive(Clone, Debug)]
pub struct Producer {
    pub topic: usize,
    pub pattern: Pattern,
    pub ends_at: i64,
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// One record for each partition every so many beats.
    Steady(i64),
    /// Steady for so long, then silent for so long.
    Bursts(i64, i64),
    /// To one partition at a time, and on to a random one after so long.
    Sticky(i64),
    /// Steady, and a hundred times as much to one partition at a time now and then.
    Spikes,
}

#[derive(Clone, Debug)]
pub struct Consumer {
    pub topic: usize,
    pub coordinator: NodeId,
    pub ends_at: i64,
    /// One member is dead for this time, and holds these partitions.
    pub rebalance: Option<(Range<i64>, Range<usize>)>,
    pub committed: BTreeMap<usize, i64>,
}

impl Producer {
    pub fn steady(topic: usize) -> Self {
        Self { topic, pattern: Pattern::Steady(1), ends_at: i64::MAX }
    }

    /// How many records it writes to one of its topic's `partitions` in the beat at this time.
    pub fn records(&self, at: i64, partition: usize, partitions: usize) -> i64 {
        let is_picked = |turn: i64| fastrand::Rng::with_seed(turn as u64).usize(..partitions) == partition;
        match self.pattern {
            _ if at >= self.ends_at => 0,
            Pattern::Steady(beats) => (at / BEAT % beats == 0).into(),
            Pattern::Bursts(on, off) => (at % (on + off) < on).into(),
            Pattern::Sticky(time) => 10 * i64::from(is_picked(at / time)),
            Pattern::Spikes if at % 4_000 < 1_000 && is_picked(at / 4_000) => 100,
            Pattern::Spikes => 1,
        }
    }
}

impl Consumer {
    pub fn steady(topic: usize, coordinator: NodeId) -> Self {
        Self { topic, coordinator, ends_at: i64::MAX, rebalance: None, committed: BTreeMap::new() }
    }

    pub fn commits(&self, at: i64, partition: usize) -> bool {
        let is_held =
            self.rebalance.as_ref().is_some_and(|(time, held)| time.contains(&at) && held.contains(&partition));
        at % COMMIT_EVERY == 0 && at < self.ends_at && !is_held
    }
}
