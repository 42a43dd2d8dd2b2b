//! The next step of a rollout, as a function of its stored state, a fresh observation and the time.
//!
//! The caller stores the new state before it acts. Every step first looks whether it is done already, so carrying on
//! after a crash is no special case.

mod live;
mod progress;
mod restart;
mod watch;

use std::cell::LazyCell;
use std::time::Duration;

use jiff::Timestamp;

use self::progress::Leg;
pub use self::progress::Progress;
use crate::direct::script::Terms;
use crate::direct::{planning, script};
use crate::settings::Model;
use crate::{
    Alteration, BlockerCode, Depth, HealthSample, NodeId, Observation, OnFailure, PartitionId, Patience, Phase, Risk,
    Rollout, RolloutState, Stage, Step, StepKind, StepState, Waiting,
};

/// How long a request's effect may take to show before the request is taken for lost.
const RESEND_AFTER: Duration = Duration::from_secs(5);
const MOST_HEALTH_SAMPLES: usize = 2000;

/// What the caller does once it has stored the rollout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Send this, report how it went, and look again.
    Act(Action),
    /// Look again at once, more deeply.
    Look,
    /// Look again in a moment, or when an agent reports.
    Wait,
    /// The rollout has paused or ended.
    Rest,
}

/// A request to Kafka.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Only ask whether a broker would take them.
    Validate(Vec<Alteration>),
    Alter(Vec<Alteration>),
    ElectPreferred(Vec<PartitionId>),
}

/// How a request went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Accepted,
    Refused(String),
    /// It may or may not have arrived.
    Lost(String),
}

/// What came of working on one step.
enum Outcome {
    /// Something was settled, and the same observation may settle more.
    Moved,
    Wait(Waiting),
    Act(Action),
    Risk(Risk),
    Failure(Option<NodeId>, String),
}

/// One turn of a rollout.
struct Turn<'a> {
    rollout: &'a mut Rollout,
    progress: &'a mut Progress,
    observation: &'a Observation,
    /// Most turns only follow a restart, and need none.
    model: LazyCell<Model, Box<dyn FnOnce() -> Model + 'a>>,
    now: Timestamp,
    patience: Patience,
}

impl Progress {
    /// How deep the next look has to be.
    pub fn depth(&self, rollout: &Rollout, now: Timestamp) -> Depth {
        if self.flights.values().any(|flight| flight.leg <= Leg::Stopping && now >= flight.permitted_until) {
            return Depth::Gate;
        }
        let step = rollout.steps.iter().find(|step| step.is_open());
        match step.map(|step| (step.kind, step.phase)) {
            _ if self.replan || !self.flights.is_empty() => Depth::Partitions,
            Some((StepKind::Restart, _)) => Depth::Gate,
            Some((StepKind::Check, Phase::Commit) | (StepKind::Bake | StepKind::Verify, _)) => Depth::Partitions,
            _ => Depth::Nodes,
        }
    }

    /// Takes the rollout as far as this observation allows. The agents' reports in it must be older than Kafka's.
    pub fn advance(
        &mut self,
        rollout: &mut Rollout,
        observation: &Observation,
        now: Timestamp,
        patience: Patience,
    ) -> Next {
        if rollout.state == RolloutState::Pending {
            rollout.state = RolloutState::Running;
        }
        self.clocks.progress.get_or_insert(now);
        let model = LazyCell::new(Box::new(|| Model::of(observation)) as Box<dyn FnOnce() -> Model>);
        Turn { rollout, progress: self, observation, model, now, patience }.run()
    }

    /// Takes in how the last action went.
    pub fn report(&mut self, rollout: &mut Rollout, action: &Action, reply: Reply, now: Timestamp) {
        match (action, reply) {
            (Action::Validate(_), Reply::Accepted) => self.finish_step(rollout, now),
            (Action::Validate(_) | Action::Alter(_), Reply::Refused(why)) => {
                self.clocks.sent = None;
                self.fail(rollout, None, format!("Kafka refused the change: {why}"), now);
            }
            (_, Reply::Lost(message)) => rollout.waiting = Some(Waiting { message, ..Waiting::default() }),
            _ => {}
        }
    }

    fn finish_step(&mut self, rollout: &mut Rollout, now: Timestamp) {
        if let Some(step) = rollout.steps.iter_mut().find(|step| step.is_open()) {
            step.start(now);
            step.finish(StepState::Done, now);
        }
        rollout.waiting = None;
        (self.clocks.progress, self.clocks.steady, self.clocks.sent) = (Some(now), None, None);
    }

    /// Reverts, pauses or ends the rollout because a node or a request has failed.
    fn fail(&mut self, rollout: &mut Rollout, node: Option<NodeId>, reason: String, now: Timestamp) {
        rollout.record(now, node.as_slice(), Stage::Failed, reason.clone());
        rollout.waiting = None;
        let others_fly = self.flights.keys().any(|flying| Some(*flying) != node);
        let is_its = |nodes: &[NodeId]| !others_fly || node.is_some_and(|node| nodes == [node]);
        let step = rollout.steps.iter_mut().find(|step| step.state == StepState::Running && is_its(&step.nodes));
        step.into_iter().for_each(|step| step.finish(StepState::Failed, now));
        let mut again = true;
        if let Some(node) = node {
            if self.flights.remove(&node).is_some() {
                self.files.remove(&node);
            }
            self.failed.insert(node);
            again = !self.fallen.insert(node);
        }
        self.wake();

        if rollout.aborting {
            rollout.reason = Some(format!("aborted; {reason}"));
        } else if rollout.reverting && again && !self.replan {
            let first = rollout.reason.take().unwrap_or_default();
            rollout.end(RolloutState::Failed, Some(format!("{first}\nThe rollback failed too: {reason}")), now);
        } else if self.edited.is_empty() && self.touched.is_empty() {
            rollout.end(RolloutState::Failed, Some(reason), now);
        } else if rollout.options.on_failure == OnFailure::Pause {
            rollout.pause(reason, now);
        } else {
            if !rollout.reverting {
                rollout.record(now, &[], Stage::Note, "rolling back".to_owned());
                (rollout.reverting, rollout.reason) = (true, Some(reason));
            }
            self.replan = true;
        }
    }
}

impl Turn<'_> {
    fn run(mut self) -> Next {
        self.sample_health();
        loop {
            if self.rollout.state != RolloutState::Running {
                return Next::Rest;
            }
            if self.observation.depth < self.progress.depth(self.rollout, self.now) {
                return Next::Look;
            }
            match self.work() {
                Outcome::Moved => {}
                Outcome::Act(action) if !self.is_stalled() => return Next::Act(action),
                Outcome::Act(_) => return self.wait(self.rollout.waiting.clone().unwrap_or_default()),
                Outcome::Wait(waiting) => return self.wait(waiting),
                Outcome::Risk(risk) => self.ask_consent(risk),
                Outcome::Failure(node, reason) => self.progress.fail(self.rollout, node, reason, self.now),
            }
        }
    }

    fn work(&mut self) -> Outcome {
        if let Some(failure) = self.watch() {
            return failure;
        }
        if !self.progress.flights.is_empty() {
            return self.fly();
        }
        if self.rollout.aborting {
            return self.end(RolloutState::Aborted);
        }
        if self.progress.replan {
            return self.replan();
        }
        let Some(index) = self.rollout.steps.iter().position(|step| step.is_open()) else {
            return self.end(if self.rollout.reverting { RolloutState::RolledBack } else { RolloutState::Succeeded });
        };
        match self.rollout.steps[index].kind {
            StepKind::Check => self.check(index),
            StepKind::Write => self.write(index),
            StepKind::Alter => self.alter(index),
            StepKind::Restart => self.launch(index),
            StepKind::Bake => self.bake(index),
            StepKind::Verify => self.verify(index),
            StepKind::Update => Outcome::Failure(None, "only MSK can take this step".to_owned()),
        }
    }

    /// Replaces the steps that are left with those that lead from here to the aim.
    fn replan(&mut self) -> Outcome {
        if let Some(waiting) = self.unconfirmed_files() {
            return Outcome::Wait(waiting);
        }
        if self.progress.clocks.sent.is_some_and(|sent| !self.has_passed(sent, RESEND_AFTER)) {
            return wait("a request to Kafka may still take effect".to_owned(), Vec::new());
        }
        self.progress.complete_before(&self.model);
        let reverting = self.rollout.reverting;
        let aim = self.progress.aim(reverting);
        let mut options = self.rollout.options;
        if reverting {
            options.bake_seconds = 0;
        }
        let resumed = !self.progress.touched.is_empty();
        let failed = &self.progress.failed;
        let fell = |step: &Step| {
            step.kind == StepKind::Restart && step.state == StepState::Failed && failed.contains(&step.nodes[0])
        };
        let doubted = !reverting && self.rollout.steps.iter().any(fell);
        let terms = Terms { options, failed, pinned: &self.progress.pinned, resumed, doubted };
        let mut script = script::write(&aim, &self.model, self.observation, &terms);
        let after = planning::values_after(&aim, &self.model);
        let (risks, blockers) = planning::judge(&script, &after, &self.model, self.observation);
        let repairing = script.steps.iter().any(|step| step.phase == Phase::Repair);
        let blocker = blockers.into_iter().find(|blocker| match blocker.code {
            BlockerCode::OverridesDropped => true,
            BlockerCode::Lockout => !reverting,
            _ => !repairing,
        });
        if let Some(blocker) = blocker {
            return wait(blocker.message, blocker.nodes);
        }
        if let Some(risk) = self.unaccepted(risks) {
            return Outcome::Risk(risk);
        }

        let steps = &mut self.rollout.steps;
        let is_idle =
            |step: &Step| step.state == StepState::Pending || (step.is_open() && step.kind != StepKind::Alter);
        steps.retain(|step| reverting || !is_idle(step));
        let waves = steps.iter().filter_map(|step| step.wave).max().unwrap_or(0);
        script.steps.iter_mut().filter_map(|step| step.wave.as_mut()).for_each(|wave| *wave += waves);
        if script.steps.is_empty() {
            script.steps.push(script::verification(self.observation));
        }
        self.rollout.skip_open_steps(self.now);
        self.rollout.steps.extend(script.steps);
        self.progress.pinned = script.pinned;
        self.progress.replan = false;
        self.progress.clocks.sent = None;
        Outcome::Moved
    }

    /// The first of these risks that needs consent. Going back to the values from before needs none.
    fn unaccepted(&self, risks: Vec<Risk>) -> Option<Risk> {
        risks.into_iter().find(|risk| !self.rollout.reverting && !self.rollout.accepted.contains(&risk.code))
    }

    fn ask_consent(&mut self, risk: Risk) {
        let reason = format!("a new risk, {0}: {1}. Resume with `--accept {0}` to go on", risk.code, risk.message);
        self.rollout.risks.retain(|known| known.code != risk.code);
        self.rollout.risks.push(risk);
        self.rollout.waiting = None;
        self.halt(reason);
    }

    fn wait(&mut self, waiting: Waiting) -> Next {
        let reason = format!("no progress for {} s: {}", self.patience.pause_after.as_secs(), waiting.message);
        self.rollout.waiting = Some(waiting);
        if !self.is_stalled() {
            return Next::Wait;
        }
        self.halt(reason);
        Next::Rest
    }

    fn halt(&mut self, reason: String) {
        if self.rollout.aborting {
            let lost = self.progress.flights.iter().filter(|(_, flight)| flight.leg >= Leg::Starting);
            self.progress.failed.extend(lost.map(|(node, _)| *node));
            self.rollout.end(RolloutState::Aborted, Some(format!("aborted; {reason}")), self.now);
        } else {
            self.rollout.pause(reason, self.now);
        }
    }

    fn is_stalled(&self) -> bool {
        let baking =
            self.rollout.steps.iter().any(|step| step.kind == StepKind::Bake && step.state == StepState::Running);
        let bake = Duration::from_secs(if baking { self.rollout.options.bake_seconds.into() } else { 0 });
        self.progress.clocks.progress.is_some_and(|at| {
            self.has_passed(at, self.patience.pause_after.saturating_add(bake.max(self.patience.elect_after)))
        })
    }

    fn has_passed(&self, since: Timestamp, time: Duration) -> bool {
        Duration::try_from(self.now.duration_since(since)).is_ok_and(|passed| passed >= time)
    }

    fn end(&mut self, state: RolloutState) -> Outcome {
        let reason = match state {
            RolloutState::Succeeded => None,
            RolloutState::Aborted => {
                Some(self.rollout.reason.take().unwrap_or_else(|| "aborted on request".to_owned()))
            }
            _ => {
                self.rollout.events.iter().find(|event| event.stage == Stage::Failed).map(|event| event.message.clone())
            }
        };
        self.rollout.end(state, reason, self.now);
        Outcome::Moved
    }

    fn finish_step(&mut self) -> Outcome {
        self.progress.finish_step(self.rollout, self.now);
        Outcome::Moved
    }

    /// Marks a step as under way, and its keys as ours.
    fn start_step(&mut self, index: usize) {
        let step = &mut self.rollout.steps[index];
        step.start(self.now);
        self.progress.edited.extend(step.edits.iter().map(|edit| edit.key.clone()));
    }

    fn sample_health(&mut self) {
        if self.observation.depth < Depth::Partitions || !self.observation.brokers().any(|node| node.answers) {
            return;
        }
        let mut sample = HealthSample { at: self.now, under_replicated: 0, offline: 0 };
        for (_, partition) in self.observation.partitions() {
            sample.offline += u32::from(partition.leader.is_none());
            sample.under_replicated +=
                u32::from(partition.leader.is_some() && partition.isr.len() < partition.replicas.len());
        }
        let health = &mut self.rollout.health;
        if health.last().is_none_or(|last| HealthSample { at: self.now, ..*last } != sample) {
            if health.len() >= MOST_HEALTH_SAMPLES {
                *health = health.iter().step_by(2).copied().collect();
            }
            health.push(sample);
        }
    }
}

fn wait(message: String, nodes: Vec<NodeId>) -> Outcome {
    Outcome::Wait(Waiting { message, nodes, partitions: Vec::new() })
}
