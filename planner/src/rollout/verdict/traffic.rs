//! The traffic signal: whether what flowed steadily before the rollout goes on. It alone sees a limit that only the
//! applications' own records exceed.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::assessment::{Assessment, Outcome, Subject};
use super::flow::{Flow, FlowState, Position};
use super::track::between;
use crate::rollout::Cause;
use crate::{NodeId, Observation, Offsets, PartitionId, SignalKind, words};

const SAMPLE_EVERY: Duration = Duration::from_millis(900);
/// How long the baseline lasts on an idle cluster, with writes, and with commits too, which must be seen twice.
const IDLE_BASELINE: Duration = Duration::from_secs(3);
const WRITES_BASELINE: Duration = Duration::from_secs(6);
const COMMITS_BASELINE: Duration = Duration::from_secs(13);
const MOST_GROUP_FLOWS: usize = 200;
/// A dead consumer holds its partitions for a session of 45 s, and a rebalance follows. A producer that hops between
/// partitions has come back to the canary by then too.
const LONGEST_INNOCENT_STOP: Duration = Duration::from_secs(60);
/// This many flows do not all end together by chance, just where the canary is.
const NO_COINCIDENCE: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Traffic {
    /// After the baseline, only the steady ones.
    flows: Vec<Flow>,
    /// How many pairs of group and topic are past the limit, and so not watched.
    unwatched_commits: usize,
    /// Between the samples of the baseline.
    intervals: Vec<Duration>,
    sampled_at: Option<Timestamp>,
    /// It was read back from storage, so the flows are to be judged afresh.
    windows_are_lost: bool,
}

/// The bake in which the flows are judged.
pub(super) struct Bake {
    /// Empty once the change is on every broker.
    pub canaries: Vec<NodeId>,
    /// It follows a live change.
    pub is_live: bool,
    /// The plan foresaw that clients may be refused, which makes any stop suspect.
    pub limits_clients: bool,
}

impl Bake {
    fn is_of_live_canary(&self) -> bool {
        self.is_live && !self.canaries.is_empty()
    }
}

/// Looks positions up in one reading of the offsets.
struct Positions<'a> {
    offsets: &'a Offsets,
    leaders: BTreeMap<(&'a str, i32), NodeId>,
    commits: BTreeMap<(&'a str, &'a str, i32), i64>,
}

impl Traffic {
    /// Adds a sample to the baseline. True once that is long enough.
    pub fn sample(&mut self, observation: &Observation, offsets: &Offsets) -> bool {
        let Some(last) = self.sampled_at else {
            (self.flows, self.unwatched_commits) = flows_in(offsets);
            self.sampled_at = Some(offsets.at);
            return self.flows.is_empty();
        };
        if between(last, offsets.at) >= SAMPLE_EVERY {
            self.intervals.push(between(last, offsets.at));
            self.sampled_at = Some(offsets.at);
            let positions = Positions::new(observation, offsets);
            for flow in &mut self.flows {
                let (topic, group) = (flow.topic.clone(), flow.group.clone());
                flow.sample(|index| positions.get(&topic, group.as_ref(), index));
            }
        }
        let needed = match self.flows.iter().filter(|flow| flow.has_moved()).map(|flow| flow.group.is_some()).max() {
            None => IDLE_BASELINE,
            Some(false) => WRITES_BASELINE,
            Some(true) => COMMITS_BASELINE,
        };
        self.intervals.iter().sum::<Duration>() >= needed
    }

    pub fn end_baseline(&mut self) {
        self.flows.retain(|flow| flow.is_steady(&self.intervals));
    }

    /// Takes the flows that have stopped to have ended by themselves.
    pub fn write_off_stopped(&mut self) {
        let others_go_on = self.any_goes_on();
        for flow in &mut self.flows {
            match flow.state {
                // That is evidence against the canary, which nothing explains away.
                FlowState::Stopped(Some(_)) if others_go_on => {}
                FlowState::Stopped(_) => flow.state = FlowState::Ended,
                _ => {}
            }
        }
    }

    /// Time in which nobody looked does not count.
    pub fn restart_windows(&mut self) {
        self.flows.iter_mut().for_each(Flow::restart);
        self.windows_are_lost = false;
    }

    /// Keeps the baseline, and what [`Self::write_off_stopped`] needs: the flows that have stopped, and one that goes on.
    pub fn forget_windows(&mut self) {
        let going_on = self.flows.iter().position(|flow| matches!(flow.state, FlowState::Flowing { .. }));
        for (index, flow) in self.flows.iter_mut().enumerate() {
            if Some(index) != going_on && !matches!(flow.state, FlowState::Stopped(_)) {
                flow.restart();
            }
            flow.forget_window();
        }
        self.windows_are_lost = true;
    }

    pub fn assess(&mut self, observation: &Observation, offsets: &Offsets, bake: &Bake) -> Assessment {
        if self.windows_are_lost {
            self.restart_windows();
        }
        let positions = Positions::new(observation, offsets);
        for flow in &mut self.flows {
            let (topic, group) = (flow.topic.clone(), flow.group.clone());
            if group.is_some() && offsets.commits.is_err() {
                flow.restart();
                continue;
            }
            flow.look(
                |index| positions.get(&topic, group.as_ref(), index),
                &bake.canaries,
                &self.intervals,
                offsets.at,
            );
            flow.note_trial(bake.is_of_live_canary());
        }
        let assessments = self.flows.iter().map(|flow| self.assess_flow(flow, offsets, bake));
        let worst = assessments.filter(|one| one.outcome != Outcome::Well).max_by_key(|one| one.outcome);
        worst.unwrap_or_else(|| {
            Assessment::new(Subject::of(SignalKind::Traffic), Outcome::Well, self.summary(offsets, bake))
        })
    }

    fn assess_flow(&self, flow: &Flow, offsets: &Offsets, bake: &Bake) -> Assessment {
        let (name, limits_clients) = (name(flow), bake.limits_clients);
        let stopped_for = flow.since.map(|since| between(since, offsets.at)).unwrap_or_default();
        let has_lasted = flow.windows >= 2 && stopped_for >= self.benefit_of_doubt(flow, limits_clients);
        let harm = if has_lasted { Outcome::LastingHarm } else { Outcome::Harmed };
        let others_go_on = self.any_goes_on();
        let (outcome, node, detail) = match flow.state {
            FlowState::Flowing { .. } | FlowState::Ended => (Outcome::Well, None, String::new()),
            FlowState::Unjudged => match (&flow.group, &offsets.commits) {
                (Some(_), Err(error)) => (Outcome::Unknown, None, format!("the groups cannot be read: {error}")),
                _ => (Outcome::Pending, None, format!("{name} are being watched")),
            },
            FlowState::StoppedOnCanary(node) => {
                (harm, Some(node), format!("{name} have all but stopped there, and go on through other brokers"))
            }
            FlowState::Stopped(Some(node)) if others_go_on && (limits_clients || self.only_canary_has_stopped()) => {
                (harm, Some(node), format!("{name}, which all pass there, have all but stopped while others go on"))
            }
            FlowState::Stopped(_) if limits_clients && flow.is_untried && !bake.is_of_live_canary() => (
                harm,
                None,
                format!("{name}, which passed the canary by, all but stopped once the change reached them"),
            ),
            FlowState::Stopped(_) if limits_clients => {
                let way_out = "To undo it, pause and roll back. If the application has ended by itself, resume with \
                               `--accept already-unhealthy`";
                (
                    Outcome::Unknown,
                    None,
                    format!("{name} have all but stopped, and this change can refuse clients. {way_out}"),
                )
            }
            // Applications end, and nothing in the plan suggests another cause.
            FlowState::Stopped(_) => (Outcome::Well, None, String::new()),
        };
        Assessment { cause: Cause::Signal(node), ..Assessment::new(Subject::of(SignalKind::Traffic), outcome, detail) }
    }

    /// How long a flow may pass the canary by for reasons of its own.
    fn benefit_of_doubt(&self, flow: &Flow, limits_clients: bool) -> Duration {
        let hops = flow.hops_between_partitions(&self.intervals);
        match limits_clients {
            true if hops => LONGEST_INNOCENT_STOP / 2,
            false if hops || flow.group.is_some() => LONGEST_INNOCENT_STOP,
            _ => Duration::ZERO,
        }
    }

    fn any_goes_on(&self) -> bool {
        self.flows.iter().any(|flow| matches!(flow.state, FlowState::Flowing { .. }))
    }

    /// Whether several flows have stopped, and they are just those that pass through the canary.
    fn only_canary_has_stopped(&self) -> bool {
        let count = |state: fn(FlowState) -> bool| self.flows.iter().filter(|flow| state(flow.state)).count();
        count(|state| matches!(state, FlowState::Stopped(Some(_)))) >= NO_COINCIDENCE
            && count(|state| matches!(state, FlowState::Stopped(None) | FlowState::Flowing { through_canary: true }))
                == 0
    }

    fn summary(&self, offsets: &Offsets, bake: &Bake) -> String {
        let (flowing, ended): (Vec<&Flow>, Vec<&Flow>) =
            self.flows.iter().partition(|flow| matches!(flow.state, FlowState::Flowing { .. }));
        let mut parts = Vec::new();
        if self.flows.is_empty() {
            parts.push("nothing flowed steadily before the change, so there is nothing to see".to_owned());
        }
        if !flowing.is_empty() {
            parts.push(format!("{} go on", words::list(flowing.iter().copied().map(name))));
        }
        let untried: Vec<&Flow> = flowing.into_iter().filter(|flow| flow.is_untried).collect();
        if bake.is_of_live_canary() && !untried.is_empty() {
            parts.push(format!("the canary proves nothing for {}", words::list(untried.into_iter().map(name))));
        }
        if !ended.is_empty() {
            parts.push(format!(
                "{} have stopped on no broker in particular, and are taken to have ended: check that",
                words::list(ended.into_iter().map(name))
            ));
        }
        if let Err(error) = &offsets.commits {
            parts.push(format!("groups are not watched: {error}"));
        }
        if self.unwatched_commits > 0 {
            let more = self.unwatched_commits;
            parts.push(format!(
                "commits are watched for {MOST_GROUP_FLOWS} pairs of group and topic, and not for {more} more"
            ));
        }
        parts.join("; ")
    }
}

impl<'a> Positions<'a> {
    fn new(observation: &'a Observation, offsets: &'a Offsets) -> Self {
        let leaders =
            observation.partitions().filter_map(|(topic, one)| Some(((&*topic.name, one.index), one.leader?)));
        let commits = offsets.commits.iter().flatten();
        let commits = commits.map(|one| ((&*one.group, &*one.partition.topic, one.partition.index), one.offset));
        Self { offsets, leaders: leaders.collect(), commits: commits.collect() }
    }

    fn get(&self, topic: &str, group: Option<&(String, NodeId)>, index: i32) -> Option<Position> {
        let end = self.offsets.partitions.get(&PartitionId { topic: topic.to_owned(), index })?.high_watermark?;
        let leader = self.leaders.get(&(topic, index)).copied();
        let Some((group, _)) = group else { return Some(Position { offset: end, leader, has_work: true }) };
        let offset = *self.commits.get(&(group, topic, index))?;
        // The marker that ends a transaction takes one offset, which no consumer commits.
        Some(Position { offset, leader, has_work: end.saturating_sub(offset) > 1 })
    }
}

/// The flows to watch, and how many more there are.
fn flows_in(offsets: &Offsets) -> (Vec<Flow>, usize) {
    let mut writes = BTreeMap::<_, BTreeMap<i32, i64>>::new();
    // Kafka's own topics grow with the probe's commits too.
    for (id, partition) in offsets.partitions.iter().filter(|(id, _)| !id.topic.starts_with("__")) {
        writes.entry(&id.topic).or_default().extend(partition.high_watermark.map(|end| (id.index, end)));
    }
    let mut commits = BTreeMap::<_, BTreeMap<i32, i64>>::new();
    for commit in offsets.commits.iter().flatten() {
        let flow = (&commit.partition.topic, (commit.group.clone(), commit.coordinator));
        commits.entry(flow).or_default().insert(commit.partition.index, commit.offset);
    }
    let unwatched = commits.len().saturating_sub(MOST_GROUP_FLOWS);
    let writes = writes.into_iter().map(|(topic, offsets)| Flow::new(topic.clone(), None, offsets));
    let commits = commits.into_iter().map(|((topic, group), offsets)| Flow::new(topic.clone(), Some(group), offsets));
    (writes.chain(commits.take(MOST_GROUP_FLOWS)).collect(), unwatched)
}

fn name(flow: &Flow) -> String {
    match &flow.group {
        Some((group, _)) => format!("commits of {group} in {}", flow.topic),
        None => format!("writes to {}", flow.topic),
    }
}
