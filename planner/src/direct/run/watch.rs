//! Tells a touched node that has failed from one that is slow, and from a cluster that cannot be seen.
//!
//! A touched node has failed when its process has exited; when it is unwell and makes no progress for `fail_after`, on
//! a clock that stands still while the fault may lie elsewhere; or when it keeps falling ill again.

use std::time::Duration;

use super::direct::Direct;
use super::progress::{RestartStage, Trouble};
use crate::rollout::{Cause, Failure, Turn};
use crate::{Depth, Node, NodeHealth, Phase, Process, Rollout, Step, Waiting, words};

/// A node that falls ill this often within [`RELAPSE_WINDOW`] has failed, however well it is in between.
const MOST_RELAPSES: usize = 3;
const RELAPSE_WINDOW: Duration = Duration::from_secs(600);

/// Why a node's failure clock stands still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ClockPause {
    ClusterOutOfSight,
    OtherNodeDown,
    LogRecovery,
    NodeOutOfSight,
    OtherNodeRestarting,
    Starting,
}

impl Direct<'_> {
    /// The failure of a node that this rollout has touched, if there is one.
    pub(super) fn watch(&mut self, turn: &mut Turn) -> Option<Failure> {
        self.release_blamed_leaders(turn.rollout);
        self.end_excuses();
        let nodes = &self.observation.nodes;
        let watched: Vec<&Node> = nodes.iter().filter(|node| self.is_watched(turn.rollout, node)).collect();
        if let Some(node) = watched.iter().find(|node| node.is_stopped()) {
            let log = node.agent.as_ref().and_then(|agent| agent.error.as_ref()).map(|log| format!(":\n{log}"));
            let reason = format!("node {} exited{}", node.id, log.unwrap_or_default());
            return Some(Failure { cause: Cause::Node(node.id), reason });
        }

        let pause_of_all = self.clock_pause_of_all();
        for node in nodes {
            let clock_runs = pause_of_all.or_else(|| self.clock_pause(node)).is_none();
            let failure = if watched.iter().any(|other| other.id == node.id) {
                self.watch_touched(turn, node, clock_runs)
            } else {
                self.watch_follower(turn, node, clock_runs)
            };
            if failure.is_some() {
                return failure;
            }
        }
        None
    }

    /// Whether the node's ill health would be this rollout's doing.
    fn is_watched(&self, rollout: &Rollout, node: &Node) -> bool {
        if let Some(restart) = self.progress.restarts.get(&node.id) {
            // Until the old process has ended, it is meant to be on its way down.
            return restart.stage >= RestartStage::Starting;
        }
        if self.progress.replan || rollout.aborting {
            // The new plan deals with the nodes as they are, and an abort leaves them so.
            return false;
        }
        let is_its_repair = |step: &Step| step.phase == Phase::Repair && step.is_open() && step.nodes == [node.id];
        self.progress.touched.contains(&node.id) && !rollout.steps.iter().any(is_its_repair)
    }

    /// Why every node's failure clock stands still, if they do.
    fn clock_pause_of_all(&self) -> Option<ClockPause> {
        let observation = self.observation;
        let is_silent = observation.brokers().all(|node| !node.answers && !node.fenced);
        // Where we have restarted every broker there is, silence or a refusal is our own doing.
        let is_explained = is_silent && self.are_all_brokers_known_to_be_away();
        if !is_explained && (is_silent || observation.gaps.iter().any(|gap| gap.denied)) {
            // Silence then says nothing about any node.
            return Some(ClockPause::ClusterOutOfSight);
        }
        if observation.nodes.iter().any(Node::is_recovering) {
            // That takes as long as it takes, and its followers must wait for it.
            return Some(ClockPause::LogRecovery);
        }
        if observation.nodes.iter().any(|node| self.is_down_by_itself(node)) {
            // A replica cannot catch up from a leader that is down.
            return Some(ClockPause::OtherNodeDown);
        }
        None
    }

    fn are_all_brokers_known_to_be_away(&self) -> bool {
        let progress = &self.progress;
        let is_known_to_be_away = |node: &Node| {
            progress.restarts.contains_key(&node.id) || progress.failed.contains(&node.id) || node.is_stopped()
        };
        self.observation.brokers().all(is_known_to_be_away)
    }

    /// Whether the node is down for reasons of its own.
    fn is_down_by_itself(&self, node: &Node) -> bool {
        let (observation, progress) = (self.observation, &self.progress);
        if observation.is_up(node) || progress.failed.contains(&node.id) {
            return false;
        }
        if !node.broker && node.process() == Some(Process::Running) && !observation.any_broker_answers() {
            // The quorum is seen through a broker, so without one a running controller is not known to be down.
            return false;
        }
        if progress.restarts.is_empty() {
            !progress.touched.contains(&node.id)
        } else {
            !progress.restarts.contains_key(&node.id)
        }
    }

    /// Why this node's failure clock stands still, if it does.
    fn clock_pause(&self, node: &Node) -> Option<ClockPause> {
        if !node.answers && !node.fenced && !node.agent_answers {
            // Its whole host may be out of our reach.
            return Some(ClockPause::NodeOutOfSight);
        }
        if !self.progress.restarts.is_empty() && !self.progress.restarts.contains_key(&node.id) {
            // The restart may be what upsets it.
            return Some(ClockPause::OtherNodeRestarting);
        }
        if node.process() == Some(Process::Starting) {
            // How long a start command takes is the operator's affair.
            return Some(ClockPause::Starting);
        }
        None
    }

    fn watch_touched(&mut self, turn: &mut Turn, node: &Node, clock_runs: bool) -> Option<Failure> {
        let id = node.id;
        let Some(trouble) = self.node_trouble(node) else {
            self.note_well(node);
            return None;
        };
        let clocks = &mut self.progress.clocks;
        let was_well = !clocks.troubles.contains_key(&id) && !self.progress.restarts.contains_key(&id);
        let relapses = clocks.relapses.entry(id).or_default();
        // On the way back, the values that make a node flap are going anyway.
        if was_well && clock_runs && !turn.rollout.is_going_back() {
            relapses.push(turn.now);
        }
        let recent = relapses.iter().filter(|at| !turn.has_passed(**at, RELAPSE_WINDOW)).count();
        if recent >= MOST_RELAPSES {
            let reason = format!("{}, and has fallen ill {recent} times since it was changed", trouble.message);
            return Some(Failure { cause: Cause::Node(id), reason });
        }
        // Getting well for the second time brings the rollout no nearer to its end.
        let is_first_illness = relapses.len() <= 1;
        turn.made_progress |= self.note_unwell(turn, node, clock_runs) && is_first_illness;
        if !self.is_overdue(turn, node) {
            return None;
        }

        let leaders = self.leaders_at_fault(turn.rollout, node);
        if !leaders.is_empty() {
            return self.blame_leaders(turn, node, leaders);
        }
        let seconds = turn.patience.fail_after.as_secs();
        let reason = format!("{}, and has made no progress for {seconds} s", trouble.message);
        Some(Failure { cause: Cause::Node(id), reason })
    }

    /// A node that is not watched cannot fail. But if it cannot fetch from one that has the new values, that one has.
    fn watch_follower(&mut self, turn: &mut Turn, node: &Node, clock_runs: bool) -> Option<Failure> {
        if self.progress.touched.contains(&node.id) || self.progress.replan || turn.rollout.aborting {
            return None;
        }
        if !node.answers || self.partitions_behind(turn.rollout.is_going_back(), node).is_empty() {
            self.note_well(node);
            return None;
        }
        self.note_unwell(turn, node, clock_runs);
        if !self.is_overdue(turn, node) {
            return None;
        }
        let leaders = self.leaders_at_fault(turn.rollout, node);
        self.blame_leaders(turn, node, leaders)
    }

    fn note_well(&mut self, node: &Node) {
        // A shallower look cannot tell whether it is in sync.
        if self.observation.depth >= Depth::Partitions {
            self.progress.clocks.troubles.remove(&node.id);
        }
    }

    /// Keeps the clock of a node that is not well. True if it has made progress since the last look.
    fn note_unwell(&mut self, turn: &Turn, node: &Node, clock_runs: bool) -> bool {
        let behind = self.observation.is_up(node).then(|| self.partitions_behind(false, node).len());
        let recovery = node.agent.as_ref().and_then(|agent| agent.recovery);
        let bytes = node.catching_up_bytes;
        let first = Trouble { since: None, recovery, fewest_behind: behind, bytes };
        let trouble = self.progress.clocks.troubles.entry(node.id).or_insert(first);

        let has_rejoined_more = behind.is_some_and(|behind| trouble.fewest_behind.is_none_or(|fewest| behind < fewest));
        // Against the last look and not the largest, since retention shrinks a replica that is catching up.
        let has_grown = bytes > trouble.bytes;
        let has_progressed = has_rejoined_more || has_grown || recovery != trouble.recovery;
        if has_rejoined_more {
            trouble.fewest_behind = behind;
        }
        trouble.recovery = recovery;
        if self.observation.depth >= Depth::Partitions && node.answers {
            trouble.bytes = bytes;
        }
        if !clock_runs {
            trouble.since = None;
        } else if has_progressed || trouble.since.is_none() {
            trouble.since = Some(turn.now);
        }
        has_progressed
    }

    fn is_overdue(&self, turn: &Turn, node: &Node) -> bool {
        let since = self.progress.clocks.troubles.get(&node.id).and_then(|trouble| trouble.since);
        since.is_some_and(|since| turn.has_passed(since, turn.patience.fail_after))
    }

    /// What keeps the cluster from counting as healthy: an absent node, a voter behind, or a touched node unwell.
    pub(super) fn cluster_trouble(&self) -> Option<Waiting> {
        if let Some(absence) = self.absence() {
            return Some(absence);
        }
        let observation = self.observation;
        let counts = |node: &&Node| {
            self.progress.touched.contains(&node.id) || (observation.votes(node) && !observation.is_caught_up(node.id))
        };
        observation.nodes.iter().filter(counts).find_map(|node| self.node_trouble(node))
    }

    pub(super) fn trouble_of_touched(&self) -> Option<Waiting> {
        let touched = self.observation.nodes.iter().filter(|node| self.progress.touched.contains(&node.id));
        touched.filter_map(|node| self.node_trouble(node)).next()
    }

    /// What is wrong with a node, beyond what was wrong before the rollout.
    pub(super) fn node_trouble(&self, node: &Node) -> Option<Waiting> {
        let id = node.id;
        let behind = self.partitions_behind(false, node);
        let message = match self.observation.health(node) {
            health if !self.observation.is_up(node) => format!("node {id} does not serve ({health})"),
            _ if !node.answers && self.progress.reachable.contains(&id) => {
                format!("node {id} no longer answers on its controller listener")
            }
            NodeHealth::NoQuorumLeader | NodeHealth::BehindInQuorum => {
                format!("node {id} is not caught up in the quorum")
            }
            _ if !behind.is_empty() => format!("node {id} is out of the ISR of {}", words::list(&behind)),
            _ => return None,
        };
        Some(Waiting::on_partitions(message, vec![id], &behind))
    }
}
