//! Joins the driver to the lifecycle.

use std::time::Duration;

use jiff::Timestamp;

use super::action::{Action, Next, Reply};
use super::direct::{Direct, DirectAnswer};
use super::progress::{Progress, RestartStage};
use crate::rollout::{Answer, Cause, Decision, Driver, Failure, Turn};
use crate::settings::keys;
use crate::settings::keys::MIN_ISR;
use crate::{
    Change, Depth, Evidence, NodeId, Observation, Patience, Phase, Rollout, StepKind, Waiting, WantedReadings,
};

/// The keys by which a controller decides that a broker is gone.
const SESSION_KEYS: [&str; 2] = ["broker.heartbeat.interval.ms", "broker.session.timeout.ms"];
const LONGEST_WAIT_FOR_FENCING: Duration = Duration::from_secs(120);

impl Progress {
    /// How deep the next look has to be.
    pub fn depth(&self, rollout: &Rollout, now: Timestamp) -> Depth {
        for restart in self.restarts.values() {
            if restart.stage <= RestartStage::Stopping && now >= restart.permitted_until {
                // The permission to stop has run out, and only the gate renews it.
                return Depth::Gate;
            }
        }
        if self.replan || !self.restarts.is_empty() {
            return Depth::Partitions;
        }
        let Some(step) = rollout.current_step() else { return Depth::Nodes };
        match step.kind {
            StepKind::Restart => Depth::Gate,
            // The signals' baseline for the bake is about topics.
            _ if rollout.options.bake_seconds > 0 && !rollout.reverting => Depth::Partitions,
            StepKind::Bake | StepKind::Verify => Depth::Partitions,
            // Its preconditions are about topics.
            _ if step.phase == Phase::Commit || step.edits.iter().any(|edit| edit.key == MIN_ISR) => Depth::Partitions,
            _ => Depth::Nodes,
        }
    }

    /// The broker whose certificates the next look has to hold.
    pub fn wanted_certificates(&self, rollout: &Rollout) -> Option<NodeId> {
        self.reload.as_ref()?.attempt?;
        rollout.current_step()?.nodes.first().copied()
    }

    /// What has to be measured beside this observation.
    pub fn wanted_readings(&self, rollout: &Rollout, observation: &Observation) -> WantedReadings {
        self.lifecycle.wanted_readings(rollout, Some(observation))
    }

    /// As [`Self::advance_on`], for a caller that measures no signals. Only the nodes' own health then counts.
    pub fn advance(
        &mut self,
        rollout: &mut Rollout,
        observation: &Observation,
        now: Timestamp,
        patience: Patience,
    ) -> Next {
        self.advance_on(rollout, observation, None, now, patience)
    }

    /// Takes the rollout as far as this observation and the evidence of the signals allow. The agents' reports must be
    /// older than Kafka's, and those older than the evidence.
    pub fn advance_on(
        &mut self,
        rollout: &mut Rollout,
        observation: &Observation,
        evidence: Option<Evidence>,
        now: Timestamp,
        patience: Patience,
    ) -> Next {
        rollout.sample_health(observation, now);
        let decision = self.with_lifecycle(|lifecycle, progress| {
            lifecycle.advance(&mut Direct::new(progress, observation), &mut Turn::new(rollout, now, patience), evidence)
        });
        match decision {
            Decision::Act(action) => Next::Act(action),
            Decision::Look => Next::Look,
            Decision::Wait => Next::Wait,
            Decision::Rest => Next::Rest,
        }
    }

    /// Takes in how the last action went.
    pub fn report(&mut self, rollout: &mut Rollout, action: &Action, reply: Reply, now: Timestamp) {
        match (action, reply) {
            (Action::Validate(_), Reply::Accepted) => {
                self.clocks.sent = None;
                self.lifecycle.finish_step(rollout, now);
            }
            (Action::Validate(_) | Action::Alter(_), Reply::Refused(why)) => {
                self.clocks.sent = None;
                let failure = Failure { cause: Cause::Request, reason: format!("Kafka refused the change: {why}") };
                self.with_lifecycle(|lifecycle, progress| lifecycle.fail(progress, rollout, failure, now));
            }
            (Action::Alter(_), Reply::Accepted) => self.reload.iter_mut().for_each(|reload| reload.accepted(now)),
            (_, Reply::Lost(message)) => rollout.waiting = Some(Waiting::on_nodes(message, Vec::new())),
            // The next look shows whether it has had its effect.
            _ => {}
        }
    }
}

impl Driver for Direct<'_> {
    type State = Progress;
    type Action = Action;

    fn state(&mut self) -> &mut Progress {
        self.progress
    }

    fn observation(&self) -> Option<&Observation> {
        Some(self.observation)
    }

    fn needs_deeper_look(&self, turn: &Turn) -> bool {
        self.observation.depth < self.progress.depth(turn.rollout, turn.now)
    }

    fn follow_up(&mut self, turn: &mut Turn) -> Option<DirectAnswer> {
        self.let_go_of_cordoned(turn);
        if let Some(failure) = self.watch(turn) {
            return Some(Answer::Failed(failure));
        }
        if self.progress.restarts.is_empty() {
            return self.follow_reload(turn);
        }
        Some(self.follow_restarts(turn))
    }

    fn replan(&mut self, turn: &mut Turn) -> Option<DirectAnswer> {
        self.replan_if_stale(turn)
    }

    fn objection(&self, turn: &Turn, step: usize) -> Option<DirectAnswer> {
        self.unmet_precondition(turn, step)
    }

    fn carry_out(&mut self, turn: &mut Turn, step: usize) -> DirectAnswer {
        let answer = match turn.rollout.steps[step].kind {
            StepKind::Check => self.check(turn, step),
            StepKind::Write => self.write(turn, step),
            StepKind::Alter if self.progress.reload.is_some() => self.begin_reload(turn, step),
            StepKind::Alter => self.alter(turn, step),
            StepKind::Restart => self.begin_wave(turn, step),
            StepKind::Verify => self.verify(turn, step),
            _ => Answer::failed(Cause::Request, "this cluster cannot take such a step".to_owned()),
        };
        if matches!(answer, Answer::Done) {
            self.progress.clocks.sent = None;
            self.progress.clocks.unapplied_since = None;
        }
        answer
    }

    fn trouble(&self, turn: &Turn) -> Option<Waiting> {
        let trouble = self.cluster_trouble()?;
        // A rollback must not wait for the health of nodes that it has yet to cure.
        let is_next = |node: &NodeId| !self.progress.touched.contains(node) && turn.rollout.awaits_restart(*node);
        let will_be_cured =
            turn.rollout.is_going_back() && !trouble.nodes.is_empty() && trouble.nodes.iter().all(is_next);
        if will_be_cured { self.trouble_of_touched() } else { Some(trouble) }
    }

    /// A broker whose heartbeats come too seldom is well until its session runs out.
    fn shortest_bake(&self, turn: &Turn) -> Duration {
        let changes = turn.rollout.changes.iter().filter(|change| SESSION_KEYS.contains(&change.key.as_str()));
        let changes = changes.flat_map(Change::each_variant);
        let longest_ms = changes.filter_map(|change| keys::number(change.to.as_deref())).max().unwrap_or(0);
        let longest = Duration::from_millis(longest_ms.try_into().unwrap_or(0));
        longest.saturating_mul(2).min(LONGEST_WAIT_FOR_FENCING)
    }

    fn stall_limit(&self, turn: &Turn) -> Duration {
        turn.patience.pause_after.saturating_add(turn.patience.elect_after)
    }
}
