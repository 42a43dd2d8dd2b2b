//! The driver for restarting an MSK cluster's brokers, one at a time, through `RebootBroker`.
//!
//! That call takes no version and no token. So the operations that the cluster has are stored before it is made, and
//! after a lost reply or a crash a new reboot among them is ours.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::cluster::Outcome;
use super::driver::{PER_BROKER, trouble_by_msk};
use super::push::{Fault, Look};
use crate::direct::can_stop;
use crate::rollout::{Answer, Cause, Decision, Driver, DriverState, Failure, Lifecycle, Turn, WayBack};
use crate::{Evidence, NodeId, Observation, Patience, Rollout, Stage, StepKind, StepState, Waiting, WantedReadings};

/// How long MSK gets to list an operation before we conclude that it never accepted the call.
const SETTLE: Duration = Duration::from_secs(60);

/// The private state of a restart on MSK.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reboots {
    lifecycle: Lifecycle,
    /// How far the broker of the current step has come, once MSK may have been asked.
    stage: Option<RebootStage>,
    /// MSK's API did not refuse the plan the topics, so each reboot waits for their replicas.
    sees_topics: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RebootStage {
    Sent { at: Timestamp, known: BTreeSet<String> },
    Following { operation: String },
    Rejoining,
}

/// What the caller does once it has stored the rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RebootTick {
    /// Ask MSK to reboot this broker, once, and report how that went.
    Reboot(NodeId),
    /// Look again at once.
    Look,
    /// Look again in a moment, unless the rollout has paused or ended.
    Wait,
}

impl Reboots {
    pub(super) fn new(sees_topics: bool) -> Self {
        Self { sees_topics, ..Self::default() }
    }

    /// Whether the look is to list the topics, where there is no bootstrap address.
    pub fn lists_topics(&self) -> bool {
        self.sees_topics
    }

    /// The operation under way.
    pub fn following(&self) -> Option<&str> {
        match &self.stage {
            Some(RebootStage::Following { operation }) => Some(operation),
            _ => None,
        }
    }

    /// What has to be measured beside this look at the brokers.
    pub fn wanted_readings(&self, rollout: &Rollout, brokers: Option<&Observation>) -> WantedReadings {
        self.lifecycle.wanted_readings(rollout, brokers)
    }

    /// Takes the rollout as far as this look allows. `brokers` is what they say, if the cluster has a bootstrap address.
    pub fn advance(
        &mut self,
        rollout: &mut Rollout,
        look: &Result<Look, Fault>,
        brokers: Option<&Observation>,
        evidence: Evidence,
        now: Timestamp,
        patience: Patience,
    ) -> RebootTick {
        if let Some(observation) = brokers {
            rollout.sample_health(observation, now);
        }
        let decision = self.with_lifecycle(|lifecycle, state| {
            lifecycle.advance(
                &mut Rebooter { state, look, brokers },
                &mut Turn::new(rollout, now, patience),
                Some(evidence),
            )
        });
        match decision {
            Decision::Act(broker) => RebootTick::Reboot(broker),
            Decision::Look => RebootTick::Look,
            Decision::Wait | Decision::Rest => RebootTick::Wait,
        }
    }

    /// Takes in how the call went: the ARN of its operation.
    pub fn report(&mut self, rollout: &mut Rollout, result: Result<String, Fault>, now: Timestamp) {
        match result {
            Ok(operation) => self.stage = Some(RebootStage::Following { operation }),
            Err(Fault::Unknown(reason)) => rollout.waiting = Some(Waiting::on_nodes(reason, Vec::new())),
            Err(Fault::Refused(reason)) => {
                let failure = Failure { cause: Cause::Request, reason };
                self.with_lifecycle(|lifecycle, state| lifecycle.fail(state, rollout, failure, now));
            }
        }
    }

    /// Lends out the lifecycle's part of the state and the driver's side by side.
    pub(crate) fn with_lifecycle<T>(&mut self, work: impl FnOnce(&mut Lifecycle, &mut Self) -> T) -> T {
        let mut lifecycle = std::mem::take(&mut self.lifecycle);
        let result = work(&mut lifecycle, self);
        self.lifecycle = lifecycle;
        result
    }

    /// Forgets a call whose outcome nobody can know any more.
    pub(crate) fn abandon(&mut self) {
        self.stage = None;
    }
}

impl DriverState for Reboots {
    fn restart_clocks(&mut self) {}

    /// The brokers were fixed with the plan.
    fn plan_again(&mut self) {}

    fn note_failure(&mut self, rollout: &mut Rollout, _failure: &Failure, now: Timestamp) -> WayBack {
        self.stage = None;
        if let Some(index) = rollout.steps.iter().position(|step| step.state == StepState::Running) {
            rollout.steps[index].finish(StepState::Failed, now);
            if rollout.steps[index].kind == StepKind::Restart {
                // Resuming must not pass this broker over.
                let attempt = rollout.steps[index].another_attempt();
                rollout.steps.insert(index + 1, attempt);
            }
        }
        WayBack::NotNeededYet
    }

    fn note_abort(&mut self) -> Option<&'static str> {
        self.stage.is_some().then_some("MSK may not have finished a reboot, and cannot cancel it")
    }
}

struct Rebooter<'a> {
    state: &'a mut Reboots,
    look: &'a Result<Look, Fault>,
    brokers: Option<&'a Observation>,
}

impl Rebooter<'_> {
    fn follow(&mut self, turn: &mut Turn, stage: RebootStage, look: &Look, id: NodeId) -> Answer<NodeId> {
        let next = match stage {
            RebootStage::Sent { at, known } => {
                let mut new = look.operations.iter().filter(|it| !known.contains(&it.arn) && it.target.is_none());
                if let Some(ours) = new.clone().find(|operation| operation.is_reboot()) {
                    Some(RebootStage::Following { operation: ours.arn.clone() })
                } else if new.any(|it| it.outcome() == Outcome::Running)
                    || !look.cluster.is_active()
                    || !turn.has_passed(at, SETTLE)
                {
                    return Answer::wait(format!("finding out whether MSK is rebooting broker {id}"), vec![id]);
                } else {
                    None
                }
            }
            RebootStage::Following { operation: arn } => {
                let Some(operation) = look.operations.iter().find(|operation| operation.arn == arn) else {
                    return Answer::wait(format!("MSK does not show the operation {arn}"), vec![id]);
                };
                match operation.outcome() {
                    Outcome::Running => return Answer::wait(format!("MSK is rebooting broker {id}"), vec![id]),
                    Outcome::Failed => {
                        let cause = operation.error.as_deref().unwrap_or("it gives no reason");
                        return Answer::failed(Cause::Request, format!("MSK failed to reboot broker {id}: {cause}"));
                    }
                    Outcome::Complete => turn.record(&[id], Stage::CatchUp, "MSK has rebooted it"),
                }
                Some(RebootStage::Rejoining)
            }
            RebootStage::Rejoining => {
                if let Some(waiting) = self.trouble(turn) {
                    return Answer::Wait(waiting);
                }
                self.state.stage = None;
                turn.record(&[id], Stage::Done, if self.brokers.is_some() { "in sync" } else { "MSK is active again" });
                return Answer::Done;
            }
        };
        self.state.stage = next;
        turn.made_progress = true;
        // A look that follows one operation lists no other, and the next call must know them all.
        Answer::LookAgain
    }
}

impl Driver for Rebooter<'_> {
    type State = Reboots;
    type Action = NodeId;

    fn state(&mut self) -> &mut Reboots {
        self.state
    }

    fn observation(&self) -> Option<&Observation> {
        self.brokers
    }

    fn needs_deeper_look(&self, _turn: &Turn) -> bool {
        false
    }

    fn follow_up(&mut self, turn: &mut Turn) -> Option<Answer<NodeId>> {
        let (stage, id) = (self.state.stage.clone()?, *turn.rollout.current_step()?.nodes.first()?);
        Some(match self.look {
            Ok(look) => self.follow(turn, stage, look, id),
            Err(Fault::Refused(reason) | Fault::Unknown(reason)) => Answer::wait(reason.clone(), Vec::new()),
        })
    }

    fn replan(&mut self, _turn: &mut Turn) -> Option<Answer<NodeId>> {
        None
    }

    fn objection(&self, turn: &Turn, step: usize) -> Option<Answer<NodeId>> {
        if let Some(waiting) = self.trouble(turn) {
            return Some(Answer::Wait(waiting));
        }
        let id = *turn.rollout.steps[step].nodes.first()?;
        let Some(mut verdict) = can_stop(id, &turn.rollout.accepted, self.brokers?) else {
            return Some(Answer::wait(format!("broker {id} is no longer known"), vec![id]));
        };
        let reason = verdict.reasons.pop()?;
        Some(verdict.risks.pop().map_or_else(|| Answer::wait(reason, verdict.nodes), Answer::NeedsConsent))
    }

    fn carry_out(&mut self, turn: &mut Turn, index: usize) -> Answer<NodeId> {
        let step = &mut turn.rollout.steps[index];
        let (Ok(look), Some(&id), StepKind::Restart) = (self.look, step.nodes.first(), step.kind) else {
            return Answer::failed(Cause::Request, "this cluster cannot take such a step".to_owned());
        };
        step.start(turn.now);
        let known = look.operations.iter().map(|operation| operation.arn.clone()).collect();
        self.state.stage = Some(RebootStage::Sent { at: turn.now, known });
        turn.made_progress = true;
        turn.record(&[id], Stage::Stop, "asking MSK to reboot it");
        Answer::Act(id)
    }

    fn trouble(&self, _turn: &Turn) -> Option<Waiting> {
        let message = trouble_by_msk(self.look).or_else(|| match self.brokers {
            Some(observation) => super::unhealthy(observation),
            None => self.look.as_ref().ok()?.topics.unhealthy(),
        })?;
        Some(Waiting::on_nodes(message, Vec::new()))
    }

    fn stall_limit(&self, turn: &Turn) -> Duration {
        if self.state.stage.is_some() { PER_BROKER } else { turn.patience.pause_after }
    }
}
