//! The one owner of pause, resume, abort, the stall clock, the bake, consent, what a failure leads to, and the end.
//!
//! The caller stores the new state before it acts. Every step first looks whether it is done already, so carrying on
//! after a crash is no special case.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::bake::{Bake, Baking};
use super::hold;
use super::stall::StallClock;
use super::verdict::{Judgement, Verdict};
use crate::rollout::{Answer, Cause, Driver, DriverState, Failure, Turn, WayBack};
use crate::{
    Command, Evidence, Observation, OnFailure, Prerequisite, Risk, Rollout, RolloutState, Stage, Step, StepKind,
    StepState, Waiting, WantedReadings, words,
};

/// The longest that a signal takes over its evidence when nothing is wrong.
const LONGEST_EVIDENCE: Duration = Duration::from_secs(90);

/// What the lifecycle remembers between two looks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lifecycle {
    stall: StallClock,
    bake: Bake,
    verdict: Verdict,
    /// Why the rollout has turned round. Its `reason` is about the present, and a pause replaces that.
    reverting_because: Option<String>,
}

/// What the caller does once it has stored the rollout.
pub(crate) enum Decision<Action> {
    Act(Action),
    /// Look again at once.
    Look,
    /// Look again in a moment.
    Wait,
    /// The rollout has paused or ended.
    Rest,
}

impl Lifecycle {
    /// What has to be measured beside this look.
    pub fn wanted_readings(&self, rollout: &Rollout, observation: Option<&Observation>) -> WantedReadings {
        self.verdict.wanted(rollout, observation)
    }

    /// Takes the rollout as far as the driver's look allows. With no `evidence`, the caller measures no signals.
    pub fn advance<D: Driver>(
        &mut self,
        driver: &mut D,
        turn: &mut Turn,
        evidence: Option<Evidence>,
    ) -> Decision<D::Action> {
        if turn.rollout.state == RolloutState::Pending {
            turn.rollout.state = RolloutState::Running;
        }
        while turn.rollout.state == RolloutState::Running {
            self.stall.update(turn);
            self.bake.note_debt(&turn.rollout.steps);
            if driver.needs_deeper_look(turn) {
                return Decision::Look;
            }
            let answer = self.work(driver, turn, evidence);
            self.stall.update(turn);
            let limit = driver.stall_limit(turn).saturating_add(std::mem::take(&mut turn.extra_patience));
            match answer {
                Answer::Moved => {}
                Answer::Done => self.finish_step(turn.rollout, turn.now),
                Answer::LookAgain => {
                    turn.rollout.waiting = None;
                    return Decision::Look;
                }
                // A request that is lost again and again is no progress either.
                Answer::Act(action) if self.stall.overdue(turn, limit).is_none() => return Decision::Act(action),
                Answer::Act(_) => {
                    let waiting = turn.rollout.waiting.clone().unwrap_or_default();
                    self.wait(driver.state(), turn, waiting, limit);
                }
                Answer::Wait(waiting) => {
                    self.wait(driver.state(), turn, waiting, limit);
                    if turn.rollout.state == RolloutState::Running {
                        return Decision::Wait;
                    }
                }
                Answer::Hold(hold) => {
                    self.hold(driver, turn, hold);
                    return Decision::Wait;
                }
                Answer::NeedsConsent(risk) => ask_consent(driver.state(), turn, risk),
                Answer::NeedsOperator(reason) => halt(driver.state(), turn, reason),
                Answer::Failed(failure) => self.fail(driver.state(), turn.rollout, failure, turn.now),
            }
        }
        Decision::Rest
    }

    /// The order of these questions is what keeps a rollout safe, so no driver has a say in it.
    fn work<D: Driver>(&mut self, driver: &mut D, turn: &mut Turn, evidence: Option<Evidence>) -> Answer<D::Action> {
        if let Some(answer) = driver.follow_up(turn) {
            return answer;
        }
        if turn.rollout.aborting {
            let reason = turn.rollout.reason.take().unwrap_or_else(|| "aborted on request".to_owned());
            end_aborted(driver.state(), turn, reason);
            return Answer::Moved;
        }
        if let Some(answer) = driver.replan(turn) {
            return answer;
        }

        let steps = &turn.rollout.steps;
        let index = steps.iter().position(Step::is_open).unwrap_or(steps.len());
        if let Some(bake) = self.bake.missing_before(turn.rollout, index) {
            turn.rollout.steps.insert(index, bake);
            return Answer::Moved;
        }
        let hold = turn.rollout.hold_before(index, driver.observation()).cloned();
        if hold.is_none() && turn.rollout.holding_since.is_some() {
            self.end_hold(driver.state(), turn);
            return Answer::LookAgain;
        }
        let kind = turn.rollout.steps.get(index).map(|step| step.kind);
        if kind == Some(StepKind::Bake) {
            self.bake.start(turn, index);
        }

        let judgement = match evidence {
            Some(evidence) => self.verdict.judge(turn, driver.observation(), evidence),
            None => Judgement::Well,
        };
        // Harm is undone during a hold too. Doubts can wait until there is a step to decide on.
        if let Some(hold) = hold.filter(|_| !matches!(judgement, Judgement::Harm(_) | Judgement::LookAgain)) {
            return Answer::Hold(hold);
        }
        let (doubt, pending) = match judgement {
            Judgement::LookAgain => return Answer::LookAgain,
            Judgement::Harm(failure) => return Answer::Failed(failure),
            Judgement::BadBeforehand(risk) => return Answer::NeedsConsent(risk),
            Judgement::Doubt(waiting) => (Some(waiting), None),
            Judgement::Pending(waiting) => {
                turn.extra_patience = LONGEST_EVIDENCE;
                (None, Some(waiting))
            }
            Judgement::Well => (None, None),
        };
        if kind == Some(StepKind::Bake) {
            return self.bake(driver, turn, index, doubt, pending);
        }
        if let Some(waiting) = doubt.or(pending) {
            return Answer::Wait(waiting);
        }
        match kind {
            None => self.conclude(turn),
            Some(StepKind::Verify) => driver.carry_out(turn, index),
            Some(_) => driver.objection(turn, index).unwrap_or_else(|| driver.carry_out(turn, index)),
        }
    }

    fn hold(&mut self, driver: &mut impl Driver, turn: &mut Turn, hold: Prerequisite) {
        let waiting = Waiting::on_nodes(format!("holding, as {}", hold.message), Vec::new());
        if turn.rollout.holding_since.is_none() {
            turn.rollout.holding_since = Some(turn.now);
            turn.record(&[], Stage::Note, waiting.message.clone());
        }
        turn.rollout.waiting = Some(waiting);
        self.stall = StallClock::default();
        // The rollout has the cluster's lock, so nothing else could start that node.
        if hold::has_stopped_node(driver.observation()) {
            driver.state().plan_again();
        }
    }

    /// Days may have passed, so the rest is planned again.
    fn end_hold(&mut self, driver: &mut impl DriverState, turn: &mut Turn) {
        turn.rollout.holding_since = None;
        if turn.rollout.hold_in_force().is_none() && !turn.rollout.reverting {
            turn.record(&[], Stage::Note, "the hold is over");
        }
        self.restart_clocks(driver);
        driver.plan_again();
    }

    /// A bake ends once it has run in full, with no signal in `doubt` and no evidence `pending`.
    fn bake<D: Driver>(
        &mut self,
        driver: &D,
        turn: &mut Turn,
        index: usize,
        doubt: Option<Waiting>,
        pending: Option<Waiting>,
    ) -> Answer<D::Action> {
        let nodes = turn.rollout.steps[index].nodes.clone();
        let has_lasting_doubt = self.bake.note_doubt(turn, doubt.is_some());
        let trouble = driver.trouble(turn);
        let wanted = Duration::from_secs(turn.rollout.options.bake_seconds.into()).max(driver.shortest_bake(turn));
        let baking = self.bake.look(turn, trouble.is_none() && !has_lasting_doubt, wanted);
        match (baking, trouble.or(doubt)) {
            (Baking::Flapping(times), trouble) => {
                let last = trouble.unwrap_or_default().message;
                Answer::NeedsOperator(format!("the cluster has fallen ill {times} times in one bake, now: {last}"))
            }
            (Baking::Unhealthy, trouble) | (_, trouble @ Some(_)) => Answer::Wait(trouble.unwrap_or_default()),
            (Baking::Healthy(needed), None) => {
                // Noted at every look, that would be a write at every look.
                turn.made_progress |= self.stall.overdue(turn, Duration::from_secs(1)).is_some();
                Answer::wait(format!("baking: the cluster must stay healthy for {} s", needed.as_secs()), nodes)
            }
            (Baking::Over, None) => match pending {
                Some(waiting) => Answer::Wait(waiting),
                None => {
                    self.bake = Bake::default();
                    turn.record(&nodes, Stage::Done, "the bake is over, and the cluster stayed healthy");
                    Answer::Done
                }
            },
        }
    }

    /// Every step is done.
    fn conclude<Action>(&self, turn: &mut Turn) -> Answer<Action> {
        if turn.rollout.reverting && turn.rollout.maintenance.is_some() {
            // The nodes serve again, and that is all: a restart cannot be undone.
            turn.rollout.end(RolloutState::Failed, self.why_reverting(turn.rollout), turn.now);
        } else if turn.rollout.reverting {
            let mut reason = self.why_reverting(turn.rollout);
            if !turn.rollout.left_in_place.is_empty() {
                let (left, cluster) = (words::list(&turn.rollout.left_in_place), &turn.rollout.cluster);
                *reason.get_or_insert_default() += &format!(
                    "\nLeft in place, as going back would delete data: {left}. `kafconf rollback {cluster}` shows what \
                     would go, and asks"
                );
            }
            turn.rollout.end(RolloutState::RolledBack, reason, turn.now);
        } else {
            turn.rollout.end(RolloutState::Succeeded, None, turn.now);
        }
        Answer::Moved
    }

    pub fn finish_step(&mut self, rollout: &mut Rollout, now: Timestamp) {
        if let Some(step) = rollout.steps.iter_mut().find(|step| step.is_open()) {
            step.start(now);
            step.finish(StepState::Done, now);
        }
        rollout.waiting = None;
        self.stall = StallClock::default();
    }

    /// Waits, or stops the rollout if it has waited for longer than `limit`.
    pub fn wait(&mut self, driver: &mut impl DriverState, turn: &mut Turn, waiting: Waiting, limit: Duration) {
        self.stall.update(turn);
        let reason = self.stall.overdue(turn, limit).map(|overdue| format!("{overdue}: {}", waiting.message));
        turn.rollout.waiting = Some(waiting);
        if let Some(reason) = reason {
            halt(driver, turn, reason);
        }
    }

    /// There is no look to decide from, for this reason. That is a wait like any other, and no part of a bake.
    pub fn miss_look(&mut self, driver: &mut impl DriverState, turn: &mut Turn, reason: String) {
        turn.rollout.state = RolloutState::Running;
        self.bake.restart_clock();
        self.wait(driver, turn, Waiting::on_nodes(reason, Vec::new()), turn.patience.pause_after);
    }

    /// Reverts, pauses or ends the rollout.
    pub fn fail(&mut self, driver: &mut impl DriverState, rollout: &mut Rollout, failure: Failure, now: Timestamp) {
        self.bake.note_debt(&rollout.steps);
        rollout.record(now, failure.cause.node().as_slice(), Stage::Failed, failure.reason.clone());
        rollout.waiting = None;
        let way_back = driver.note_failure(rollout, &failure, now);
        self.restart_clocks(driver);

        let Failure { cause, reason } = failure;
        let is_final = cause == Cause::Hopeless || way_back == WayBack::Failed;
        if rollout.aborting {
            rollout.reason = Some(format!("aborted; {reason}"));
        } else if rollout.reverting && is_final {
            let first = self.why_reverting(rollout).unwrap_or_default();
            let way_back = if rollout.maintenance.is_some() { "repair" } else { "rollback" };
            rollout.end(RolloutState::Failed, Some(format!("{first}\nThen the {way_back} failed too: {reason}")), now);
        } else if rollout.reverting {
            // One more node has failed on the way back, which has to take that into account.
            driver.plan_again();
        } else if is_final || way_back == WayBack::NotNeeded {
            rollout.end(RolloutState::Failed, Some(reason), now);
        } else if rollout.options.on_failure == OnFailure::Pause {
            rollout.pause(reason, now);
        } else if way_back == WayBack::NotNeededYet {
            rollout.end(RolloutState::Failed, Some(reason), now);
        } else {
            self.turn_round(driver, rollout, reason, now);
        }
    }

    fn turn_round(&mut self, driver: &mut impl DriverState, rollout: &mut Rollout, reason: String, now: Timestamp) {
        let course = if rollout.maintenance.is_some() { "no further node restarts" } else { "rolling back" };
        rollout.record(now, &[], Stage::Note, course.to_owned());
        self.reverting_because = Some(reason.clone());
        rollout.reverting = true;
        (rollout.hold, rollout.holding_since) = (None, None);
        rollout.reason = Some(reason);
        driver.plan_again();
    }

    fn why_reverting(&self, rollout: &Rollout) -> Option<String> {
        if !rollout.reverting {
            return None;
        }
        // Format 1 has the reason only in the event of the failure.
        let failure = rollout.events.iter().find(|event| event.stage == Stage::Failed);
        self.reverting_because.clone().or(failure.map(|event| event.message.clone()))
    }

    /// Carries out a command of `who` on a rollout that has not ended. Asking for what is so already changes nothing.
    pub fn command(
        &mut self,
        driver: &mut impl DriverState,
        rollout: &mut Rollout,
        command: &Command,
        who: &str,
        now: Timestamp,
    ) {
        let is_paused = rollout.state == RolloutState::Paused;
        let before = rollout.reason.as_ref().map(|reason| format!("; before that: {reason}")).unwrap_or_default();
        match command {
            Command::Pause if is_paused => {}
            Command::Pause => rollout.pause(format!("{who} asked for it"), now),
            Command::Abort if rollout.aborting && !is_paused => {}
            Command::Abort => {
                rollout.record(now, &[], Stage::Note, format!("{who} asked to abort"));
                rollout.reason = Some(format!("aborted by {who}{before}"));
                rollout.aborting = true;
                rollout.state = RolloutState::Running;
                self.restart_clocks(driver);
            }
            Command::Resume(accept) => {
                rollout.accepted.extend(accept);
                rollout.accepted.sort();
                rollout.accepted.dedup();
                if is_paused {
                    rollout.record(now, &[], Stage::Note, format!("resumed by {who}"));
                    self.verdict.resume(accept);
                    self.resume(driver, rollout);
                }
            }
            Command::TurnRound if rollout.reverting && !rollout.aborting && !is_paused => {}
            Command::TurnRound => {
                rollout.record(now, &[], Stage::Note, format!("{who} asked to roll back"));
                rollout.aborting = false;
                if !rollout.reverting {
                    self.turn_round(driver, rollout, format!("rolled back by {who}{before}"), now);
                }
                self.resume(driver, rollout);
            }
        }
    }

    /// The cluster may have changed during a pause, so the rest is planned again.
    pub fn resume(&mut self, driver: &mut impl DriverState, rollout: &mut Rollout) {
        rollout.reason = self.why_reverting(rollout);
        rollout.state = RolloutState::Running;
        rollout.waiting = None;
        self.restart_clocks(driver);
        driver.plan_again();
    }

    pub fn forget_measurements(&mut self) {
        self.verdict.forget_measurements();
    }

    /// Counts every wait afresh. What is owed stays owed.
    pub fn restart_clocks(&mut self, driver: &mut impl DriverState) {
        self.stall = StallClock::default();
        self.bake.restart_clock();
        self.verdict.restart_clocks();
        driver.restart_clocks();
    }
}

fn ask_consent(driver: &mut impl DriverState, turn: &mut Turn, risk: Risk) {
    let reason = format!("a new risk, {0}: {1}. Resume with `--accept {0}` to go on", risk.code, risk.message);
    turn.rollout.risks.retain(|known| known.code != risk.code);
    turn.rollout.risks.push(risk);
    turn.rollout.waiting = None;
    halt(driver, turn, reason);
}

/// Pauses. A rollout that is being aborted would never be resumed, so it ends.
fn halt(driver: &mut impl DriverState, turn: &mut Turn, reason: String) {
    if turn.rollout.aborting {
        end_aborted(driver, turn, format!("aborted; {reason}"));
    } else {
        turn.rollout.pause(reason, turn.now);
    }
}

fn end_aborted(driver: &mut impl DriverState, turn: &mut Turn, reason: String) {
    let reason = match driver.note_abort() {
        Some(doubt) => format!("{reason}. {doubt}"),
        None => reason,
    };
    turn.rollout.end(RolloutState::Aborted, Some(reason), turn.now);
}
