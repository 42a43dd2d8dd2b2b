//! One flow of traffic: the writes to a topic, or one group's commits in it.
//!
//! Say `orders` has six partitions that each grew by about 50 records a second before the rollout, and the canary leads
//! two. If for two windows in a row those two all but stop while the other four go on, the canary is at fault. If all
//! six stop, the producer may simply have finished.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::track::between;
use crate::NodeId;

const SHORTEST_WINDOW: Duration = Duration::from_secs(5);
/// A slowdown is judged only where at least this many records were to be expected.
const FEWEST_EXPECTED: f64 = 10.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Flow {
    pub topic: String,
    /// The group and its coordinator. `None` for the writes.
    pub group: Option<(String, NodeId)>,
    /// By partition.
    streams: BTreeMap<i32, Stream>,
    window_since: Option<Timestamp>,
    pub state: FlowState,
    /// Since when it has been in that state, and for how many windows.
    pub since: Option<Timestamp>,
    pub windows: u32,
    /// It passed the canary of a live change by, so it first meets the change when every broker has that.
    #[serde(default)]
    pub is_untried: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stream {
    /// At the last sample of the baseline, or at the start of the window.
    offset: i64,
    /// At the start of the window.
    leader: Option<NodeId>,
    /// In each interval of the baseline.
    growth: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FlowState {
    /// No window has ended since the last change.
    Unjudged,
    /// It goes on, on the canary too if it passes through one.
    Flowing { through_canary: bool },
    /// It has all but stopped on this canary, and goes on elsewhere.
    StoppedOnCanary(NodeId),
    /// All of it has all but stopped. It passed only through this canary, if one is given.
    Stopped(Option<NodeId>),
    /// It stopped at a time that says nothing about the change. It is judged again if it comes back.
    Ended,
}

/// Where one partition of a flow stands now.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub offset: i64,
    pub leader: Option<NodeId>,
    /// There is something to commit. Always true of writes.
    pub has_work: bool,
}

/// Some of a flow's partitions together.
#[derive(Default)]
struct Share {
    /// In each interval of the baseline.
    usual: Vec<i64>,
    /// In this window.
    growth: i64,
    has_work: bool,
    leader: Option<NodeId>,
}

impl Flow {
    pub fn new(topic: String, group: Option<(String, NodeId)>, offsets: BTreeMap<i32, i64>) -> Self {
        let stream = |(index, offset)| (index, Stream { offset, leader: None, growth: Vec::new() });
        let streams = offsets.into_iter().map(stream).collect();
        let state = FlowState::Unjudged;
        Self { topic, group, streams, window_since: None, state, since: None, windows: 0, is_untried: false }
    }

    /// Adds one interval to the baseline.
    pub fn sample(&mut self, position: impl Fn(i32) -> Option<Position>) {
        for (index, stream) in &mut self.streams {
            let offset = position(*index).map_or(stream.offset, |position| position.offset);
            stream.growth.push(offset.saturating_sub(stream.offset).max(0));
            stream.offset = offset;
        }
    }

    pub fn has_moved(&self) -> bool {
        self.streams.values().flat_map(|stream| &stream.growth).any(|growth| *growth > 0)
    }

    /// Whether it moved regularly through the baseline, whose `intervals` these are.
    pub fn is_steady(&self, intervals: &[Duration]) -> bool {
        let mut all = Share::default();
        self.streams.values().for_each(|stream| all.add_usual(&stream.growth));
        self.is_regular(&all, intervals)
    }

    /// Whether most of its partitions did not move regularly by themselves. A producer that sticks to one partition at a
    /// time is like that, and can pass the canary by for a while by chance.
    pub fn hops_between_partitions(&self, intervals: &[Duration]) -> bool {
        let regular = self
            .streams
            .values()
            .filter(|stream| self.is_regular(&Share { usual: stream.growth.clone(), ..Share::default() }, intervals));
        regular.count() * 2 <= self.streams.len()
    }

    /// Judges it afresh from the next look on.
    pub fn restart(&mut self) {
        self.window_since = None;
        if self.state != FlowState::Ended {
            (self.state, self.since, self.windows) = (FlowState::Unjudged, None, 0);
        }
    }

    /// Keeps the baseline and the state, and nothing that changes with each window.
    pub fn forget_window(&mut self) {
        (self.window_since, self.since, self.windows) = (None, None, 0);
        for stream in self.streams.values_mut() {
            (stream.offset, stream.leader) = (0, None);
        }
    }

    /// Takes in one look, and judges the window if it is full. With no `canaries`, there is nothing to compare with.
    pub fn look(
        &mut self,
        position: impl Fn(i32) -> Option<Position>,
        canaries: &[NodeId],
        intervals: &[Duration],
        now: Timestamp,
    ) {
        if let Some(since) = self.window_since {
            let (mut on_canary, mut elsewhere, mut all) = (Share::default(), Share::default(), Share::default());
            for (index, stream) in &self.streams {
                // A partition whose leader has moved belongs to neither side.
                let Some(now) = position(*index).filter(|now| now.leader.is_some() && now.leader == stream.leader)
                else {
                    continue;
                };
                let is_on_canary = now.leader.is_some_and(|leader| canaries.contains(&leader));
                if is_on_canary { &mut on_canary } else { &mut elsewhere }.add(stream, now);
                all.add(stream, now);
            }
            let compares = self.is_regular(&on_canary, intervals) && self.is_regular(&elsewhere, intervals);
            let longest_pause = if compares { &on_canary } else { &all }.longest_pause(intervals);
            let lasted = between(since, now);
            let awaits_advance = self.is_regular(&all, intervals) && lasted < longest_pause.saturating_mul(3);
            if lasted < SHORTEST_WINDOW || awaits_advance {
                return;
            }
            let window = Window { lasted, intervals };
            let state = self.judge(&window, compares.then_some((&on_canary, &elsewhere)), &all, canaries, &elsewhere);
            self.enter(state, since);
        }
        self.window_since = Some(now);
        for (index, stream) in &mut self.streams {
            stream.leader = position(*index).and_then(|position| position.leader);
            stream.offset = position(*index).map_or(stream.offset, |position| position.offset);
        }
    }

    /// Notes, from its state, whether the change has been tried on it.
    pub fn note_trial(&mut self, bakes_live_canary: bool) {
        match self.state {
            FlowState::Flowing { through_canary } if bakes_live_canary => self.is_untried = !through_canary,
            FlowState::Flowing { .. } if self.windows >= 2 => self.is_untried = false,
            _ => {}
        }
    }

    fn judge(
        &self,
        window: &Window,
        sides: Option<(&Share, &Share)>,
        all: &Share,
        canaries: &[NodeId],
        elsewhere: &Share,
    ) -> FlowState {
        let coordinator = self.group.as_ref().map(|(_, node)| *node).filter(|node| canaries.contains(node));
        if !self.is_regular(all, window.intervals) {
            // Its leaders have moved, so this window says nothing.
            return FlowState::Unjudged;
        }
        if let Some((on_canary, elsewhere)) = sides {
            let pace_elsewhere = window.pace(elsewhere);
            if pace_elsewhere >= 0.25 && window.has_collapsed(on_canary, pace_elsewhere.min(1.0)) {
                return on_canary.leader.map_or(FlowState::Unjudged, FlowState::StoppedOnCanary);
            }
            if window.has_collapsed(on_canary, 1.0) && on_canary.growth == 0 {
                // A producer that waits for the canary slows down everywhere.
                return FlowState::Stopped(None);
            }
        }
        let is_only_on_canary = !elsewhere.usual.iter().any(|growth| *growth > 0);
        if window.has_collapsed(all, 0.4) {
            return FlowState::Stopped(coordinator.or(all.leader.filter(|_| is_only_on_canary)));
        }
        FlowState::Flowing { through_canary: sides.is_some() || is_only_on_canary || coordinator.is_some() }
    }

    fn enter(&mut self, state: FlowState, window_since: Timestamp) {
        let has_outlived_change = matches!(self.state, FlowState::Flowing { .. }) && self.windows >= 2;
        if matches!(state, FlowState::Stopped(_)) && (has_outlived_change || self.state == FlowState::Ended) {
            self.state = FlowState::Ended;
        } else if state == self.state {
            self.windows = self.windows.saturating_add(1);
        } else if state != FlowState::Unjudged {
            (self.state, self.since, self.windows) = (state, Some(window_since), 1);
        }
    }

    /// Consumers commit every five seconds by default, so groups may pause for longer than writes.
    fn is_regular(&self, share: &Share, intervals: &[Duration]) -> bool {
        let parts: u32 = if self.group.is_some() { 2 } else { 3 };
        let advances = share.usual.iter().filter(|growth| **growth > 0).count();
        advances >= parts as usize && share.longest_pause(intervals) * parts <= intervals.iter().sum()
    }
}

impl Share {
    fn add_usual(&mut self, growth: &[i64]) {
        self.usual.resize(self.usual.len().max(growth.len()), 0);
        for (sum, growth) in self.usual.iter_mut().zip(growth) {
            *sum = sum.saturating_add(*growth);
        }
    }

    fn add(&mut self, stream: &Stream, now: Position) {
        self.add_usual(&stream.growth);
        self.growth = self.growth.saturating_add(now.offset.saturating_sub(stream.offset).max(0));
        self.has_work |= now.has_work;
        if stream.growth.iter().any(|growth| *growth > 0) {
            self.leader = self.leader.or(now.leader);
        }
    }

    /// The longest that it took to advance in the baseline.
    fn longest_pause(&self, intervals: &[Duration]) -> Duration {
        let (mut longest, mut pause) = (Duration::ZERO, Duration::ZERO);
        for (growth, interval) in self.usual.iter().zip(intervals) {
            pause += *interval;
            longest = longest.max(pause);
            if *growth > 0 {
                pause = Duration::ZERO;
            }
        }
        longest
    }

    /// Records a second in the baseline's quietest interval, which no burst sways. It is 0 for traffic that comes in
    /// lumps.
    fn least_rate(&self, intervals: &[Duration]) -> f64 {
        let rates = self.usual.iter().zip(intervals).map(|(growth, interval)| *growth as f64 / interval.as_secs_f64());
        rates.min_by(f64::total_cmp).unwrap_or(0.0)
    }
}

struct Window<'a> {
    lasted: Duration,
    intervals: &'a [Duration],
}

impl Window<'_> {
    /// Its growth in this window as a part of the usual.
    fn pace(&self, share: &Share) -> f64 {
        let mut rate = share.least_rate(self.intervals);
        if rate == 0.0 {
            let total: f64 = share.usual.iter().map(|growth| *growth as f64).sum();
            rate = total / self.intervals.iter().sum::<Duration>().as_secs_f64();
        }
        share.growth as f64 / (rate * self.lasted.as_secs_f64())
    }

    /// Whether it has stopped, or fallen under a quarter of this `pace`.
    fn has_collapsed(&self, share: &Share, pace: f64) -> bool {
        let expected = share.least_rate(self.intervals) * self.lasted.as_secs_f64() * pace;
        share.has_work && (share.growth == 0 || (expected >= FEWEST_EXPECTED && (share.growth as f64) < expected / 4.0))
    }
}
