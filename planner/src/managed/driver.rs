//! The driver for MSK, in one turn.

use std::time::Duration;

use kafconf_validator::Settings;
use serde::{Deserialize, Serialize};

use super::brokers::out_of_sight;
use super::cluster::Outcome;
use super::push::{Fault, Look, Push, Request, SendStage};
use crate::plan::risk;
use crate::rollout::{Answer, Cause, Driver, Turn, preconditions};
use crate::settings::keys;
use crate::settings::keys::MIN_ISR;
use crate::{Observation, Phase, Risk, RiskCode, Rollout, Step, StepKind, StepState, Waiting, words};

/// MSK typically takes 5 to 15 minutes a broker, and reports nothing meanwhile.
pub(super) const PER_BROKER: Duration = Duration::from_secs(30 * 60);

/// How long brokers may turn kafconf away after an update before the update is taken to be the cause.
const LASTING_DENIAL: Duration = Duration::from_secs(30);

/// What the plan knew, and MSK's API does not show at each look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Foreseen {
    /// What the brokers will run in the end, by which risks are judged again.
    pub values_after: Settings,
    /// The document that was attached before. Format 1 lacks it.
    pub document_before: Option<Settings>,
    /// MSK's API did not refuse the plan the topics, so the rollout goes by them too.
    pub sees_topics: bool,
}

pub(super) struct Managed<'a> {
    pub(super) push: &'a mut Push,
    look: &'a Result<Look, Fault>,
    /// The look was taken while an operation was being followed.
    has_followed: bool,
    /// What the brokers say, if they can be seen.
    brokers: Option<&'a Observation>,
    pub(super) foreseen: &'a Foreseen,
    /// Why they are in no state to be restarted.
    unhealthy: Option<String>,
}

impl<'a> Managed<'a> {
    pub fn new(
        push: &'a mut Push,
        look: &'a Result<Look, Fault>,
        brokers: Option<&'a Observation>,
        foreseen: &'a Foreseen,
        unhealthy: Option<String>,
    ) -> Self {
        Self { has_followed: push.following().is_some(), push, look, brokers, foreseen, unhealthy }
    }

    /// The look, or what to answer without a usable one.
    fn usable_look(&self) -> Result<&'a Look, Answer<Request>> {
        match self.look {
            // A lost cluster's operation still says how it went.
            Ok(look) if look.cluster.is_lost() && self.push.following().is_none() => {
                Err(Answer::failed(Cause::Hopeless, format!("the cluster is {}", look.cluster.describe_state())))
            }
            Ok(look) => Ok(look),
            Err(Fault::Refused(reason)) if self.push.has_attached_nothing() => {
                Err(Answer::failed(Cause::Hopeless, reason.clone()))
            }
            Err(Fault::Refused(reason) | Fault::Unknown(reason)) => Err(Answer::wait(reason.clone(), Vec::new())),
        }
    }

    /// Takes our overrides away, now that the document has their values.
    fn fold(&mut self, turn: &mut Turn, step: usize) -> Answer<Request> {
        let Some(observation) = self.brokers else {
            return Answer::wait("the brokers' overrides have yet to be read".to_owned(), Vec::new());
        };
        if let Some(blocker) = out_of_sight(observation).into_iter().next() {
            return Answer::wait(blocker.message, blocker.nodes);
        }
        turn.rollout.steps[step].start(turn.now);
        let folding = &mut self.push.folding;
        folding.begin(observation);
        if let Some(alteration) = folding.next(observation) {
            return Answer::Act(Request::Brokers(alteration));
        }
        let unconfirmed = folding.unconfirmed(observation);
        if !unconfirmed.is_empty() {
            return Answer::wait(format!("not every broker runs the new {}", words::list(unconfirmed)), Vec::new());
        }
        folding.finish(observation);
        Answer::Done
    }

    /// An update restarts every broker, so no old connection outlives a lockout, and the signals cannot tell one from
    /// brokers that are slow to come back. A broker that answers with a refusal is back.
    fn judge_denial(&mut self, turn: &Turn) -> Option<Answer<Request>> {
        let rollout = &*turn.rollout;
        let was_let_in_before = !rollout.is_going_back() && !is_ungated(rollout);
        let has_updated = self.push.touched && !self.push.doubtful;
        let would_be_our_doing = was_let_in_before && has_updated;
        let brokers = if would_be_our_doing && !rollout.aborting { self.brokers } else { None };
        let Some(denial) = brokers.and_then(|seen| seen.gaps.iter().find(|gap| gap.denied)) else {
            self.push.denied_since = None;
            // Without a bake, no signal would notice that there is no broker left to ask.
            let is_silent = brokers?.brokers().all(|node| !node.answers) && rollout.options.bake_seconds == 0;
            return is_silent.then(|| Answer::wait("since the update, no broker answers".to_owned(), Vec::new()));
        };
        let reason = format!("since the update, the brokers turn kafconf away: {}", denial.message);
        Some(if turn.has_passed(*self.push.denied_since.get_or_insert(turn.now), LASTING_DENIAL) {
            Answer::failed(Cause::Signal(None), reason)
        } else {
            Answer::wait(reason, Vec::new())
        })
    }

    /// The risks that an update has now. Its plan may be an hour old.
    fn risks_now(&self, rollout: &Rollout, step: &Step) -> Vec<Risk> {
        let by_api = self.look.as_ref().ok().and_then(|look| {
            let mut before = self.foreseen.values_after.clone();
            before.extend(rollout.changes.iter().filter_map(|change| Some((change.key.clone(), change.from.clone()?))));
            look.topics.observation(&step.nodes, &[&before, &self.foreseen.values_after])
        });
        let Some(observation) = self.brokers.or(by_api.as_ref()) else { return Vec::new() };
        if step.kind == StepKind::Alter {
            // The plan may have been made while the overrides could not be read.
            let changes = self.push.folding.changes(observation);
            return risk::of_changes(&changes, &self.foreseen.values_after, Some(observation));
        }
        let is_held = self.push.folding.aims.contains_key(MIN_ISR);
        let new_min_isr = rollout.changes.iter().find(|change| change.key == MIN_ISR && !is_held);
        let new_min_isr = new_min_isr.and_then(|change| keys::number(change.to.as_deref()));
        let mut risks = risk::of_partitions(observation, &step.nodes, new_min_isr);
        if step.phase == Phase::Commit {
            risks.extend(preconditions::risks_of_commit(rollout, &self.foreseen.values_after, observation));
        }
        risks
    }
}

/// What MSK's API has against the cluster's health: it cannot be asked, or the cluster is not active.
pub(super) fn trouble_by_msk(look: &Result<Look, Fault>) -> Option<String> {
    match look {
        Err(Fault::Refused(reason) | Fault::Unknown(reason)) => Some(reason.clone()),
        Ok(look) if !look.cluster.is_active() => Some(format!("the cluster is {}", look.cluster.describe_state())),
        Ok(_) => None,
    }
}

/// Whether an update is next and has not begun, so that its risks are about to be judged again.
pub(super) fn is_before_update(rollout: &Rollout) -> bool {
    rollout.current_step().is_some_and(|step| step.kind == StepKind::Update && step.state == StepState::Pending)
}

/// Only the way back, and a repair, can do without the gate. To accept the risk for anything else changes nothing.
fn is_ungated(rollout: &Rollout) -> bool {
    let is_repair = rollout.steps.first().is_some_and(|step| step.phase == Phase::Repair);
    (rollout.is_going_back() || is_repair) && rollout.accepted.contains(&RiskCode::UngatedRestart)
}

impl Driver for Managed<'_> {
    type State = Push;
    type Action = Request;

    fn state(&mut self) -> &mut Push {
        self.push
    }

    fn observation(&self) -> Option<&Observation> {
        self.brokers
    }

    fn needs_deeper_look(&self, turn: &Turn) -> bool {
        is_before_update(turn.rollout) && self.look.as_ref().is_ok_and(|look| look.topics.is_only_listed())
    }

    fn follow_up(&mut self, turn: &mut Turn) -> Option<Answer<Request>> {
        if !matches!(self.push.stage, SendStage::Send { .. } | SendStage::Follow { .. }) {
            return self.judge_denial(turn);
        }
        match self.usable_look() {
            Ok(look) => self.push.follow(turn, look),
            Err(answer) => Some(answer),
        }
    }

    fn replan(&mut self, turn: &mut Turn) -> Option<Answer<Request>> {
        if turn.rollout.reverting && self.push.reverting.is_none() {
            self.plan_way_back(turn);
            return Some(Answer::Moved);
        }
        let steps = &mut turn.rollout.steps;
        let open = |kind| steps.iter().filter(|step| step.kind == kind && step.is_open()).count();
        let kind = if open(StepKind::Update) < self.push.updates.len() {
            StepKind::Update
        } else if open(StepKind::Alter) == 0 && self.push.folding.is_owed() {
            StepKind::Alter
        } else {
            return None;
        };
        // A step has failed, and the rollout has been resumed to try it again.
        let index = steps.iter().rposition(|step| step.kind == kind && step.state == StepState::Failed)?;
        let attempt = steps[index].another_attempt();
        steps.insert(index + 1, attempt);
        Some(Answer::Moved)
    }

    fn objection(&self, turn: &Turn, step: usize) -> Option<Answer<Request>> {
        if let Err(answer) = self.usable_look() {
            return Some(answer);
        }
        if turn.rollout.reverting {
            // A rollback does not wait for health: it is the way back to it.
            return None;
        }
        if let Some(reason) = &self.unhealthy
            && !is_ungated(turn.rollout)
        {
            let way_on = format!(". To go on all the same, resume with `--accept {}`", RiskCode::UngatedRestart);
            let way_on = if turn.rollout.is_going_back() { way_on.as_str() } else { "" };
            return Some(Answer::wait(format!("{reason}{way_on}"), Vec::new()));
        }
        let risks = self.risks_now(turn.rollout, &turn.rollout.steps[step]);
        preconditions::unaccepted(turn.rollout, risks).map(Answer::NeedsConsent)
    }

    fn carry_out(&mut self, turn: &mut Turn, step: usize) -> Answer<Request> {
        if turn.rollout.steps[step].kind == StepKind::Alter {
            return self.fold(turn, step);
        }
        if turn.rollout.steps[step].state == StepState::Pending && self.has_followed {
            // This look lists only the operation that has just ended, and an update must know them all.
            return Answer::LookAgain;
        }
        turn.rollout.steps[step].start(turn.now);
        match self.usable_look() {
            Ok(look) => self.push.send(turn, look),
            Err(answer) => answer,
        }
    }

    fn trouble(&self, _turn: &Turn) -> Option<Waiting> {
        let message = trouble_by_msk(self.look).or_else(|| self.unhealthy.clone())?;
        Some(Waiting::on_nodes(message, Vec::new()))
    }

    fn stall_limit(&self, turn: &Turn) -> Duration {
        let Ok(Look { cluster, operations, .. }) = self.look else { return turn.patience.pause_after };
        let ours = operations.iter().find(|operation| Some(operation.arn.as_str()) == self.push.following());
        match ours.map(|operation| operation.outcome()) {
            Some(Outcome::Running) => PER_BROKER.saturating_mul(cluster.brokers.max(1)),
            _ => turn.patience.pause_after,
        }
    }
}
