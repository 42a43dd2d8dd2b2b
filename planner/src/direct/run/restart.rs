//! Restarts: from the gate, through stop and start, until the node is in sync and leads again.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::progress::{Flight, Leg};
use super::{Action, Outcome, Turn, wait};
use crate::direct::gate::{Closed, Gate};
use crate::direct::order::RestartOrder;
use crate::{Node, NodeId, PartitionId, Phase, Process, Stage, Step, StepKind, StepState, Waiting, words};

/// How long an open gate's answer holds.
const PERMISSION: SignedDuration = SignedDuration::from_secs(5);
/// How long after a permission has run out an agent's word that it took it may still arrive.
const GRACE: Duration = Duration::from_secs(5);
const ELECT_EVERY: Duration = Duration::from_millis(500);
/// Leaders are a matter of balance, not of safety, so a rollout goes on without them after this long.
const ELECT_FOR: Duration = Duration::from_secs(20);

impl Turn<'_> {
    /// Picks the next wave afresh, since readiness and the active controller change, and permits its restarts.
    pub(super) fn launch(&mut self, index: usize) -> Outcome {
        let steps = &self.rollout.steps;
        let phase = steps[index].phase;
        let is_peer = |step: &&Step| step.kind == StepKind::Restart && step.phase == phase && step.is_open();
        let pool: BTreeSet<NodeId> =
            steps[index..].iter().filter(is_peer).flat_map(|step| step.nodes.clone()).collect();
        let room = steps[index..].iter().take_while(is_peer).count();
        let first = !steps[..index].iter().any(|step| step.kind == StepKind::Restart && step.phase == phase);
        let limit = if first && !self.rollout.reverting { 1 } else { room };
        let order = RestartOrder::new(self.observation, self.rollout.options.max_parallel);

        let mut closed = None;
        let stopped = pool.iter().copied().filter(|id| self.observation.node(*id).is_some_and(Node::is_stopped));
        // A quorum needs its majority before any of its nodes turns ready, so nodes that are down start together.
        let mut wave: Vec<NodeId> = stopped.take(room).collect();
        if !wave.is_empty() && phase != Phase::Repair {
            self.progress.replan = true;
            return Outcome::Moved;
        }
        if wave.is_empty() {
            wave = order.wave(&pool, limit, |node, together| {
                let verdict = if phase == Phase::Repair
                    || self.observation.is_up(node)
                    || self.progress.failed.contains(&node.id)
                {
                    self.gate().check(node, together)
                } else {
                    let message = format!("node {} has stopped answering", node.id);
                    Err(Closed::Wait(Waiting { message, nodes: vec![node.id], partitions: Vec::new() }))
                };
                verdict.map_err(|why| _ = closed.get_or_insert((node.id, why))).is_ok()
            });
        }
        if wave.is_empty() {
            return match closed {
                Some((_, Closed::Risk(risk))) => Outcome::Risk(risk),
                Some((node, Closed::Wait(waiting))) => {
                    if self.rollout.events.last().is_none_or(|event| event.stage != Stage::Gate) {
                        self.rollout.record(self.now, &[node], Stage::Gate, waiting.message.clone());
                    }
                    Outcome::Wait(waiting)
                }
                None => wait("the node to restart is no longer known".to_owned(), pool.into_iter().collect()),
            };
        }

        let number = self.rollout.steps[..index].iter().filter_map(|step| step.wave).max().unwrap_or(0) + 1;
        for (place, &id) in (index..).zip(&wave) {
            let steps = &mut self.rollout.steps;
            let found = steps[place..].iter().position(|step| is_peer(&step) && step.nodes == [id]);
            steps.swap(place, place + found.unwrap_or(0));
            steps[place].wave = Some(number);
            if phase != Phase::Repair {
                let canary = first && pool.len() > 1 && !self.rollout.reverting;
                steps[place].reason = order.reason(id, canary, wave.len()).to_owned();
            }
            self.permit(place, id);
        }
        if let Some(bake) = self.rollout.steps.get_mut(index + wave.len()).filter(|_| first && pool.len() > wave.len())
            && bake.kind == StepKind::Bake
        {
            bake.nodes = wave;
        }
        self.progress.clocks.progress = Some(self.now);
        Outcome::Moved
    }

    fn gate(&self) -> Gate<'_> {
        Gate { observation: self.observation, accepted: &self.rollout.accepted, failed: &self.progress.failed }
    }

    fn permit(&mut self, index: usize, id: NodeId) {
        self.start_step(index);
        let step = &self.rollout.steps[index];
        let (file, reason) = (self.file_with(id, &step.edits), step.reason.clone());
        let by_hand = self.observation.active_controller.into_iter().chain([id]).any(|node| {
            let reported = self.model.node(node).and_then(|node| node.reported.as_ref());
            reported.and_then(|values| values.get("auto.leader.rebalance.enable")).is_some_and(|on| on == "false")
        });
        let led = self.observation.partitions().filter(|(_, partition)| partition.leader == Some(id));
        let progress = &mut *self.progress;
        progress.tokens += 1;
        let flight = Flight {
            token: format!("{}/{}", self.rollout.id, progress.tokens),
            permitted_until: self.now.saturating_add(PERMISSION).unwrap_or(Timestamp::MAX),
            leg: Leg::Requested,
            led: by_hand.then(|| led.map(|(topic, partition)| topic.id_of(partition)).collect()),
            reborn_at: None,
        };
        progress.flights.insert(id, flight);
        progress.files.insert(id, file);
        progress.touched.insert(id);
        progress.clocks.troubles.remove(&id);
        self.rollout.record(self.now, &[id], Stage::Stop, reason);
    }

    /// Follows every restart under way.
    pub(super) fn fly(&mut self) -> Outcome {
        let mut waiting: Option<Waiting> = None;
        for (id, flight) in self.progress.flights.clone() {
            let outcome = match self.observation.node(id) {
                Some(node) => self.follow(node, &flight),
                None => wait(format!("nothing is known of node {id}"), vec![id]),
            };
            match (outcome, &mut waiting) {
                (Outcome::Wait(more), Some(first)) => first.nodes.extend(more.nodes),
                (Outcome::Wait(first), None) => waiting = Some(first),
                (outcome, _) => return outcome,
            }
        }
        Outcome::Wait(waiting.unwrap_or_default())
    }

    fn follow(&mut self, node: &Node, flight: &Flight) -> Outcome {
        let id = node.id;
        let agent = node.agent.as_ref().filter(|agent| agent.restart.as_ref() == Some(&flight.token));
        let process = agent.map(|agent| agent.process);
        match flight.leg {
            Leg::Requested if process.is_some() => self.enter(id, Leg::Stopping, None),
            Leg::Requested => self.await_stop(node, flight, "the agent has not taken the restart on yet"),
            Leg::Stopping if process == Some(Process::Stopping) => self.await_stop(node, flight, "it is shutting down"),
            Leg::Stopping => self.enter(id, Leg::Starting, Some((Stage::Start, "stopped; starting again"))),
            Leg::Starting if process == Some(Process::Running) && self.is_reborn(node) => match self.misstart(node) {
                Some(reason) => Outcome::Failure(Some(id), reason),
                None => self.enter(id, Leg::CatchingUp, Some((Stage::CatchUp, "answers again"))),
            },
            Leg::Starting => {
                let doing = if node.is_recovering() { "is recovering its logs" } else { "is starting" };
                let silent = if node.agent_answers { "" } else { ", and its agent does not answer" };
                wait(format!("node {id} {doing}{silent}"), vec![id])
            }
            Leg::CatchingUp => match self.ailment(node) {
                Some(waiting) => Outcome::Wait(waiting),
                None => self.enter(id, Leg::Electing { since: self.now }, None),
            },
            Leg::Electing { since } => self.elect(id, flight, since),
        }
    }

    fn enter(&mut self, id: NodeId, leg: Leg, event: Option<(Stage, &str)>) -> Outcome {
        self.progress.flights.entry(id).and_modify(|flight| flight.leg = leg);
        self.progress.clocks.progress = Some(self.now);
        if let Some((stage, message)) = event {
            self.rollout.record(self.now, &[id], stage, message.to_owned());
        }
        Outcome::Moved
    }

    /// Renews a permission that has run out, for as long as the gate stays open.
    fn await_stop(&mut self, node: &Node, flight: &Flight, state: &str) -> Outcome {
        let id = node.id;
        if self.now >= flight.permitted_until {
            if self.rollout.aborting && flight.leg == Leg::Requested {
                if self.has_passed(flight.permitted_until, GRACE) {
                    self.land(id, StepState::Skipped);
                    return Outcome::Moved;
                }
            } else {
                let together: Vec<NodeId> =
                    self.progress.flights.keys().copied().filter(|other| *other != id).collect();
                match self.gate().check(node, &together) {
                    Ok(()) => {
                        let until = self.now.saturating_add(PERMISSION).unwrap_or(Timestamp::MAX);
                        self.progress.flights.entry(id).and_modify(|flight| flight.permitted_until = until);
                    }
                    Err(Closed::Risk(risk)) if flight.leg == Leg::Requested => return Outcome::Risk(risk),
                    Err(Closed::Wait(waiting)) if flight.leg == Leg::Requested || !node.agent_answers => {
                        return Outcome::Wait(waiting);
                    }
                    Err(_) => {}
                }
            }
        }
        let error = node.agent.as_ref().and_then(|agent| agent.error.as_ref()).filter(|_| !node.is_stopped());
        wait(format!("node {id}: {}", error.map_or(state, String::as_str)), vec![id])
    }

    /// Whether it is the new process that shows signs of life.
    fn is_reborn(&mut self, node: &Node) -> bool {
        let observation = self.observation;
        let leader = observation.quorum.as_ref().map(|quorum| quorum.leader);
        let Some(flight) = self.progress.flights.get_mut(&node.id) else { return false };
        flight.reborn_at = flight.reborn_at.or(leader.and_then(|leader| observation.caught_up_at(leader)));
        let fetched = leader == Some(node.id) || observation.caught_up_at(node.id) > flight.reborn_at;
        observation.is_up(node) && (!observation.votes(node) || (node.answers && leader.is_none()) || fetched)
    }

    /// Why a node that has come back did not start from the file that we wrote, if it did not.
    fn misstart(&self, node: &Node) -> Option<String> {
        let step =
            self.rollout.steps.iter().find(|step| step.state == StepState::Running && step.nodes == [node.id])?;
        let started = &self.model.node(node.id)?.started;
        let edit =
            step.edits.iter().find(|edit| edit.value.is_some() && started.get(&edit.key) != edit.value.as_ref())?;
        Some(format!(
            "node {} came back without {} from its file. Check that its start command uses the agent's --config-file",
            node.id, edit.key
        ))
    }

    /// Gives the node back the partitions that prefer it.
    fn elect(&mut self, id: NodeId, flight: &Flight, since: Timestamp) -> Outcome {
        let owed = self.observation.partitions().filter(|(_, partition)| {
            partition.replicas.first() == Some(&id) && partition.leader != Some(id) && partition.isr.contains(&id)
        });
        let mut owed: Vec<PartitionId> = owed.map(|(topic, partition)| topic.id_of(partition)).collect();
        owed.retain(|partition| flight.led.as_ref().is_none_or(|led| led.contains(partition)));
        let delay = self.patience.elect_after;
        if !owed.is_empty() && !self.has_passed(since, delay) {
            return wait(format!("node {id} gets its leaders back after {} s", delay.as_secs()), vec![id]);
        }
        if !owed.is_empty() && !self.has_passed(since, delay.saturating_add(ELECT_FOR)) {
            if self.progress.clocks.sent.is_some_and(|sent| !self.has_passed(sent, ELECT_EVERY)) {
                return wait(format!("node {id} is taking its leaders back"), vec![id]);
            }
            self.progress.clocks.sent = Some(self.now);
            return Outcome::Act(Action::ElectPreferred(owed));
        }
        let message = match owed.len() {
            0 => "in sync, and leading again".to_owned(),
            left => format!("in sync; Kafka did not hand back {}", words::count(left, "leader")),
        };
        self.rollout.record(self.now, &[id], Stage::Done, message);
        self.progress.failed.remove(&id);
        self.land(id, StepState::Done);
        Outcome::Moved
    }

    fn land(&mut self, id: NodeId, state: StepState) {
        let progress = &mut *self.progress;
        progress.flights.remove(&id);
        progress.files.remove(&id);
        (progress.clocks.progress, progress.clocks.sent) = (Some(self.now), None);
        self.rollout.waiting = None;
        let steps = &mut self.rollout.steps;
        let Some(step) = steps.iter_mut().find(|step| step.state == StepState::Running && step.nodes == [id]) else {
            return;
        };
        step.finish(state, self.now);
        // What was planned while nodes were down rested on guesses about them.
        let repaired = step.phase == Phase::Repair;
        progress.replan |= repaired && !steps.iter().any(|step| step.phase == Phase::Repair && step.is_open());
    }
}
