//! Tells a touched node that has failed from one that is slow, and from a cluster that cannot be seen.

use super::progress::{Leg, Trouble};
use super::{Outcome, Turn};
use crate::{Depth, Node, PartitionId, Phase, Process, Waiting, words};

impl Turn<'_> {
    /// The failure of a node that this rollout has touched, if there is one.
    pub(super) fn watch(&mut self) -> Option<Outcome> {
        let observation = self.observation;
        let progress = &*self.progress;
        let in_flight = |node: &Node| progress.flights.contains_key(&node.id);
        let watched = |node: &&Node| match progress.flights.get(&node.id) {
            Some(flight) => flight.leg >= Leg::Starting,
            None => {
                let is_repair =
                    |step: &crate::Step| step.phase == Phase::Repair && step.is_open() && step.nodes == [node.id];
                let settled = !progress.replan && !self.rollout.aborting;
                settled && progress.touched.contains(&node.id) && !self.rollout.steps.iter().any(is_repair)
            }
        };
        let watched: Vec<&Node> = observation.nodes.iter().filter(watched).collect();
        if let Some(node) = watched.iter().find(|node| node.is_stopped()) {
            let log = node.agent.as_ref().and_then(|agent| agent.error.as_ref()).map(|log| format!(":\n{log}"));
            return Some(Outcome::Failure(
                Some(node.id),
                format!("node {} exited{}", node.id, log.unwrap_or_default()),
            ));
        }

        // With others away or out of sight, a node's trouble need not be its own.
        let sighted = observation.brokers().any(|node| node.answers);
        let excusing = |node: &Node| {
            let ours = if progress.flights.is_empty() { progress.touched.contains(&node.id) } else { in_flight(node) };
            // The quorum is seen through a broker, so without one a running controller is not known to be away.
            let unseen = !sighted && !node.broker && node.process() == Some(Process::Running);
            (!observation.is_up(node) && !unseen && !ours && !progress.failed.contains(&node.id))
                || node.is_recovering()
        };
        let is_expected = |node: &Node| !in_flight(node) && !progress.failed.contains(&node.id) && !node.is_stopped();
        let blind = !sighted && observation.brokers().any(is_expected);
        let excused = blind || observation.gaps.iter().any(|gap| gap.denied) || observation.nodes.iter().any(excusing);
        let timed: Vec<(&Node, bool)> = (watched.into_iter())
            .map(|node| {
                let seen = node.answers || node.agent_answers;
                let its_turn = progress.flights.is_empty() || in_flight(node);
                (node, !excused && seen && its_turn && node.process() != Some(Process::Starting))
            })
            .collect();
        timed.into_iter().find_map(|(node, counts)| self.time(node, counts))
    }

    /// Keeps one node's clock, which runs while it is unwell, makes no progress and has no excuse.
    fn time(&mut self, node: &Node, counts: bool) -> Option<Outcome> {
        let Some(ailment) = self.ailment(node) else {
            if self.observation.depth >= Depth::Partitions {
                self.progress.clocks.troubles.remove(&node.id);
            }
            return None;
        };
        let behind = self.observation.is_up(node).then(|| self.behind(node).len());
        let recovery = node.agent.as_ref().and_then(|agent| agent.recovery);
        let fresh = Trouble { since: None, recovery, fewest_behind: behind, most_bytes: node.catching_up_bytes };
        let clocks = &mut self.progress.clocks;
        let trouble = clocks.troubles.entry(node.id).or_insert(fresh);
        let fewer = behind.is_some_and(|behind| trouble.fewest_behind.is_none_or(|fewest| behind < fewest));
        if fewer || recovery != trouble.recovery || node.catching_up_bytes > trouble.most_bytes {
            let most_bytes = node.catching_up_bytes.max(if fewer { 0 } else { trouble.most_bytes });
            let fewest_behind = if fewer { behind } else { trouble.fewest_behind };
            *trouble = Trouble { since: None, recovery, fewest_behind, most_bytes };
            clocks.progress = Some(self.now);
        }
        trouble.since = trouble.since.or(Some(self.now)).filter(|_| counts);
        let (since, limit) = (trouble.since?, self.patience.fail_after);
        let reason = format!("{}, and has made no progress for {} s", ailment.message, limit.as_secs());
        self.has_passed(since, limit).then_some(Outcome::Failure(Some(node.id), reason))
    }

    /// What is wrong with a node, beyond what was wrong before the rollout.
    pub(super) fn ailment(&self, node: &Node) -> Option<Waiting> {
        let id = node.id;
        let behind = self.behind(node);
        let message = if !self.observation.is_up(node) {
            format!("node {id} does not serve ({})", self.observation.unreadiness(node)?)
        } else if !node.answers && self.progress.reachable.contains(&id) {
            format!("node {id} no longer answers on its controller listener")
        } else if self.is_behind_in_quorum(node) {
            format!("node {id} is not caught up in the quorum")
        } else if !behind.is_empty() {
            format!("node {id} is out of the ISR of {}", words::list(&behind))
        } else {
            return None;
        };
        Some(Waiting {
            message,
            nodes: vec![id],
            partitions: behind.iter().take(20).map(ToString::to_string).collect(),
        })
    }

    pub(super) fn is_behind_in_quorum(&self, node: &Node) -> bool {
        self.observation.votes(node) && !self.observation.is_caught_up(node.id)
    }

    fn behind(&self, node: &Node) -> Vec<PartitionId> {
        let excused = self.progress.excused.get(&node.id);
        self.observation
            .behind(node.id)
            .filter(|partition| excused.is_none_or(|set| !set.contains(partition)))
            .collect()
    }
}
