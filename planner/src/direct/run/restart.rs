//! Restarts: from the gate, through stop and start, until the node is in sync and leads again.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::action::Action;
use super::direct::{Direct, DirectAnswer};
use super::progress::{Restart, RestartStage};
use crate::direct::gate::{Closed, Gate};
use crate::rollout::{Answer, Cause, Turn};
use crate::{Node, NodeId, PartitionId, Phase, Process, Rollout, Stage, Step, StepState, Waiting, words};

/// How long an open gate's answer holds.
const PERMISSION: SignedDuration = SignedDuration::from_secs(5);
/// How long after a permission has run out an agent's word that it took it may still arrive.
const GRACE: Duration = Duration::from_secs(5);
const ELECT_EVERY: Duration = Duration::from_millis(500);
/// Leaders are a matter of balance, not of safety, so a rollout goes on without them after this long.
const ELECT_FOR: Duration = Duration::from_secs(20);

impl Direct<'_> {
    pub(super) fn gate<'a>(&'a self, rollout: &'a Rollout) -> Gate<'a> {
        let (failed, blamed_leaders) = (&self.progress.failed, &self.progress.blamed_leaders);
        Gate { observation: self.observation, accepted: &rollout.accepted, failed, blamed_leaders }
    }

    /// Lets the agent of the step's node restart it, for the next few seconds.
    pub(super) fn permit(&mut self, turn: &mut Turn, index: usize, id: NodeId) {
        self.start_step(turn, index);
        let step = &turn.rollout.steps[index];
        let (file, reason) = (self.file_with(id, &step.edits), step.reason.clone());
        let placed_by_hand = self.observation.active_controller.into_iter().chain([id]).any(|node| {
            let reported = self.model().node(node).and_then(|node| node.reported.as_ref());
            reported.and_then(|values| values.get("auto.leader.rebalance.enable")).is_some_and(|on| on == "false")
        });
        let led = self.observation.partitions().filter(|(_, partition)| partition.leader == Some(id));
        let was_down = self.observation.node(id).is_some_and(Node::is_stopped);
        let progress = &mut *self.progress;
        progress.tokens += 1;
        // The hook belongs to the restart that was asked for, and is not run on the way back.
        let runs_hook = progress.owed_restarts.contains(&id) && !turn.rollout.reverting;
        let restart = Restart {
            token: format!("{}/{}", turn.rollout.id, progress.tokens),
            permitted_until: permission_from(turn.now),
            stage: RestartStage::Requested,
            led: placed_by_hand.then(|| led.map(|(topic, partition)| topic.id_of(partition)).collect()),
            new_process_at: None,
            hook: if runs_hook { progress.hook.clone() } else { None },
            was_down,
        };
        progress.restarts.insert(id, restart);
        progress.files.insert(id, file);
        progress.touched.insert(id);
        progress.clocks.troubles.remove(&id);
        turn.record(&[id], if was_down { Stage::Start } else { Stage::Stop }, reason);
    }

    /// Drops whatever is under way, or still to do, on nodes that were cordoned while the rollout was paused.
    pub(super) fn let_go_of_cordoned(&mut self, turn: &mut Turn) {
        for id in self.observation.cordoned.iter().map(|node| node.id) {
            let progress = &mut *self.progress;
            progress.restarts.remove(&id);
            progress.files.remove(&id);
            progress.failed.remove(&id);
            progress.owed_restarts.remove(&id);
            let is_for_it = |step: &&mut Step| step.is_open() && step.changes_nodes() && step.nodes == [id];
            for step in turn.rollout.steps.iter_mut().filter(is_for_it) {
                if step.state == StepState::Running
                    && let Some(reload) = &mut progress.reload
                {
                    reload.attempt = None;
                }
                step.finish(StepState::Skipped, turn.now);
            }
        }
    }

    /// Follows every restart under way.
    pub(super) fn follow_restarts(&mut self, turn: &mut Turn) -> DirectAnswer {
        let mut waiting: Option<Waiting> = None;
        for (id, restart) in self.progress.restarts.clone() {
            let answer = match self.observation.node(id) {
                Some(node) => self.follow(turn, node, &restart),
                None => Answer::wait(format!("nothing is known of node {id}"), vec![id]),
            };
            match (answer, &mut waiting) {
                (Answer::Wait(more), Some(first)) => first.nodes.extend(more.nodes),
                (Answer::Wait(first), None) => waiting = Some(first),
                (answer, _) => return answer,
            }
        }
        Answer::Wait(waiting.unwrap_or_default())
    }

    fn follow(&mut self, turn: &mut Turn, node: &Node, restart: &Restart) -> DirectAnswer {
        let id = node.id;
        let agent = restart.agents_word(node);
        let process = agent.map(|agent| agent.process);
        if let Some(answer) = self.follow_hook(turn, node, restart) {
            return answer;
        }
        match restart.stage {
            RestartStage::Requested if process.is_some() => {
                self.progress.owed_restarts.remove(&id);
                self.enter(turn, id, RestartStage::Stopping)
            }
            RestartStage::Requested => {
                self.await_stop(turn, node, restart, "the agent has not taken the restart on yet")
            }
            RestartStage::Stopping if process == Some(Process::Stopping) => {
                let state = if restart.was_down { "it is about to start" } else { "it is shutting down" };
                self.await_stop(turn, node, restart, state)
            }
            RestartStage::Stopping if turn.rollout.maintenance.is_some() && agent.is_some_and(|it| it.stop_failed) => {
                // No value changes, so nothing else would show that the old process still runs.
                let error = agent.and_then(|agent| agent.error.as_deref()).unwrap_or("the stop command has failed");
                self.progress.owed_restarts.insert(id);
                self.end_restart(turn, id, StepState::Failed);
                Answer::NeedsOperator(format!("node {id} has not restarted: {error}"))
            }
            RestartStage::Stopping | RestartStage::Hook { .. } => {
                if !restart.was_down {
                    turn.record(&[id], Stage::Start, "stopped; starting again");
                }
                self.enter(turn, id, RestartStage::Starting)
            }
            RestartStage::Starting if process == Some(Process::Running) && self.new_process_answers(node) => {
                if let Some(reason) = self.started_from_other_file(turn.rollout, node) {
                    return Answer::failed(Cause::Node(id), reason);
                }
                turn.record(&[id], Stage::CatchUp, "answers again");
                if let Some(why) = node.refused_base() {
                    let why = why.lines().next().unwrap_or_default();
                    turn.record(&[id], Stage::Note, format!("it runs without its present base file: {why}"));
                }
                self.enter(turn, id, RestartStage::CatchingUp)
            }
            RestartStage::Starting => {
                let doing = if node.is_recovering() { node.log_work() } else { "starting" };
                let silent = if node.agent_answers { "" } else { ", and its agent does not answer" };
                Answer::wait(format!("node {id} is {doing}{silent}"), vec![id])
            }
            RestartStage::CatchingUp => match self.node_trouble(node) {
                Some(waiting) => Answer::Wait(waiting),
                None => self.enter(turn, id, RestartStage::Electing { since: turn.now }),
            },
            RestartStage::Electing { since } => self.elect(turn, id, restart, since),
        }
    }

    pub(super) fn enter(&mut self, turn: &mut Turn, id: NodeId, stage: RestartStage) -> DirectAnswer {
        self.progress.restarts.entry(id).and_modify(|restart| restart.stage = stage);
        turn.made_progress = true;
        Answer::Moved
    }

    /// Renews a permission that has run out, for as long as the gate stays open and the restart is still wanted.
    fn await_stop(&mut self, turn: &mut Turn, node: &Node, restart: &Restart, state: &str) -> DirectAnswer {
        let id = node.id;
        let error = match &node.agent {
            // Of a stopped node, the error is why its last process exited, which is not what holds this up.
            Some(agent) if !node.is_stopped() => agent.error.as_ref(),
            _ => None,
        };
        let waiting = Answer::wait(format!("node {id}: {}", error.map_or(state, String::as_str)), vec![id]);
        if turn.now < restart.permitted_until {
            return waiting;
        }

        let is_untaken = restart.stage == RestartStage::Requested;
        let has_turned_round = turn.rollout.reverting && self.progress.replan;
        let is_held = turn.rollout.hold_in_force().is_some() && !restart.was_down;
        if is_untaken && (turn.rollout.aborting || has_turned_round || is_held) {
            if !turn.has_passed(restart.permitted_until, GRACE) {
                return waiting;
            }
            // After a hold, the node still has to have its turn.
            self.progress.replan |= is_held;
            return self.end_restart(turn, id, StepState::Skipped);
        }

        if is_untaken && let Some(objection) = self.object_to_files(turn, &[id]) {
            return objection;
        }
        let together: Vec<NodeId> = self.progress.restarts.keys().copied().filter(|other| *other != id).collect();
        match self.gate(turn.rollout).check(node, &together) {
            Ok(()) => {
                let until = permission_from(turn.now);
                self.progress.restarts.entry(id).and_modify(|restart| restart.permitted_until = until);
                waiting
            }
            Err(Closed::Risk(risk)) if is_untaken => Answer::NeedsConsent(risk),
            Err(Closed::Wait(closed)) if is_untaken || !node.agent_answers => Answer::Wait(closed),
            // It is on its way down, which is likely what closes the gate.
            Err(_) => waiting,
        }
    }

    /// Whether it is the new process that shows signs of life. The quorum goes on listing the old one's for a while.
    fn new_process_answers(&mut self, node: &Node) -> bool {
        let observation = self.observation;
        let leader = observation.quorum.as_ref().map(|quorum| quorum.leader);
        let Some(restart) = self.progress.restarts.get_mut(&node.id) else { return false };
        if restart.new_process_at.is_none() {
            restart.new_process_at = leader.and_then(|leader| observation.caught_up_at(leader));
        }
        if !observation.is_up(node) {
            return false;
        }
        match leader {
            _ if !observation.votes(node) => true,
            Some(leader) if leader == node.id => true,
            Some(_) => observation.caught_up_at(node.id) > restart.new_process_at,
            None => node.answers,
        }
    }

    /// Why a node that has come back did not start from the file that we wrote, if it did not.
    fn started_from_other_file(&self, rollout: &Rollout, node: &Node) -> Option<String> {
        let step = rollout.steps.iter().find(|step| step.state == StepState::Running && step.nodes == [node.id])?;
        let started = &self.model().node(node.id)?.started;
        let edit =
            step.edits.iter().find(|edit| edit.value.is_some() && started.get(&edit.key) != edit.value.as_ref())?;
        Some(format!(
            "node {} came back without {} from its file. Check that its start command uses the agent's --config-file",
            node.id, edit.key
        ))
    }

    /// Gives the node back the partitions that prefer it.
    fn elect(&mut self, turn: &mut Turn, id: NodeId, restart: &Restart, since: Timestamp) -> DirectAnswer {
        let owed = self.leaders_owed(id, restart.led.as_ref());
        let delay = turn.patience.elect_after;
        if !owed.is_empty() && !turn.has_passed(since, delay) {
            return Answer::wait(format!("node {id} gets its leaders back after {} s", delay.as_secs()), vec![id]);
        }
        if !owed.is_empty() && !turn.has_passed(since, delay.saturating_add(ELECT_FOR)) {
            if self.has_just_sent(turn, ELECT_EVERY) {
                return Answer::wait(format!("node {id} is taking its leaders back"), vec![id]);
            }
            return self.send(turn, Action::ElectPreferred(owed));
        }
        let message = match owed.len() {
            0 => "in sync, and leading again".to_owned(),
            left => format!("in sync; Kafka did not hand back {}", words::count(left, "leader")),
        };
        turn.record(&[id], Stage::Done, message);
        self.progress.failed.remove(&id);
        self.end_restart(turn, id, StepState::Done)
    }

    /// The partitions that prefer the node and that it could lead. Where leaders are placed by hand, only those it `led`.
    fn leaders_owed(&self, id: NodeId, led: Option<&BTreeSet<PartitionId>>) -> Vec<PartitionId> {
        let owed = self.observation.partitions().filter(|(_, partition)| {
            partition.replicas.first() == Some(&id) && partition.leader != Some(id) && partition.isr.contains(&id)
        });
        let owed = owed.map(|(topic, partition)| topic.id_of(partition));
        owed.filter(|partition| led.is_none_or(|led| led.contains(partition))).collect()
    }

    pub(super) fn end_restart(&mut self, turn: &mut Turn, id: NodeId, state: StepState) -> DirectAnswer {
        let progress = &mut *self.progress;
        progress.restarts.remove(&id);
        progress.files.remove(&id);
        progress.clocks.sent = None;
        turn.made_progress = true;
        turn.rollout.waiting = None;
        let steps = &mut turn.rollout.steps;
        if let Some(step) = steps.iter_mut().find(|step| step.state == StepState::Running && step.nodes == [id]) {
            step.finish(state, turn.now);
            // What was planned while nodes were down rested on guesses about them.
            if step.phase == Phase::Repair && !steps.iter().any(|step| step.phase == Phase::Repair && step.is_open()) {
                progress.replan = true;
            }
        }
        Answer::Moved
    }
}

fn permission_from(now: Timestamp) -> Timestamp {
    now.saturating_add(PERMISSION).unwrap_or(Timestamp::MAX)
}
