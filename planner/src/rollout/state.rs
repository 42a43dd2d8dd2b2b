//! A stored, resumable execution of a plan, as its watchers see it.

use jiff::Timestamp;
use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Change, Claims, Emergency, NodeId, Prerequisite, RevisionRef, Risk, RiskCode, RolloutOptions, RolloutRef,
    SignalStatus, Step, StepState,
};

/// A plan being carried out, or the record of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rollout {
    pub id: String,
    pub cluster: String,
    pub state: RolloutState,
    /// Grows with every change of the rollout.
    pub version: u64,
    /// Null for a rollback to the state before kafconf.
    pub target: Option<RevisionRef>,
    /// The SHA-256 of the target's text.
    pub target_hash: String,
    /// Started by `rollback`.
    pub rollback: bool,
    /// What it is for, if not for a revision. `target` is then the applied one, which stays.
    #[serde(default)]
    pub maintenance: Option<crate::Maintenance>,
    /// For a restart: the hook that runs between stop and start.
    #[serde(default)]
    pub hook: Option<String>,
    /// For a rollback: the rollout that it undoes.
    #[serde(default)]
    pub undoes: Option<RolloutRef>,
    /// It stopped half-way, and `rollback` would now take back just what it did. Lists leave this false.
    #[serde(default)]
    pub undone_by_rollback: bool,
    pub source: Option<String>,
    pub author: String,
    pub plan_id: String,
    pub changes: Vec<Change>,
    /// The plan's risks, and any that came up since.
    pub risks: Vec<Risk>,
    pub accepted: Vec<RiskCode>,
    pub options: RolloutOptions,
    pub steps: Vec<Step>,
    /// What it waits for now.
    pub waiting: Option<Waiting>,
    /// Why it paused, is reverting, or ended without success.
    pub reason: Option<String>,
    /// It has failed, and is putting the values from before back.
    pub reverting: bool,
    /// It ends as `aborted` once the current node is finished.
    pub aborting: bool,
    /// Keys that Kafka does not read back, for which the agents' word counts.
    pub unverified: Vec<String>,
    pub events: Vec<Event>,
    /// Only in a reply that `known_events` has shortened: how many events come before those in `events`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub events_left_out: Option<usize>,
    /// The partitions' health, each time that it changed.
    pub health: Vec<HealthSample>,
    /// The keys that its automatic rollback has not put back, since that would have deleted data.
    #[serde(default)]
    pub left_in_place: Vec<String>,
    /// Who had it put its values back, having accepted the risks of that. It then leaves nothing in place.
    #[serde(default)]
    pub turned_round_by: Option<String>,
    /// What each signal last said.
    #[serde(default)]
    pub signals: Vec<SignalStatus>,
    /// It is a rollback that undoes the last change, which no rule of the cluster holds up.
    #[serde(default)]
    pub undoes_last_change: bool,
    /// The freeze or the closed window that lets it begin on no further node.
    #[serde(default)]
    pub hold: Option<Prerequisite>,
    /// Since when it has been waiting for that to end, having finished its node.
    #[serde(default)]
    pub holding_since: Option<Timestamp>,
    /// What its author says of itself.
    #[serde(default)]
    pub claims: Option<Claims>,
    /// The id of the proposal by which it was approved.
    #[serde(default)]
    pub proposal: Option<String>,
    #[serde(default)]
    pub emergency: Option<Emergency>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

vocabulary! {
    pub enum RolloutState in "snake_case" or Unrecognized {
        Pending,
        Running,
        Paused,
        Succeeded,
        Failed,
        RolledBack,
        Aborted,
    }
}

/// What a running rollout waits for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Waiting {
    pub message: String,
    pub nodes: Vec<NodeId>,
    /// As `topic-3`: the first twenty at most.
    pub partitions: Vec<String>,
}

/// Something that happened. A node stays in a stage until its next event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = RolloutEvent)]
pub struct Event {
    pub at: Timestamp,
    /// Empty for the rollout as a whole.
    pub nodes: Vec<NodeId>,
    pub stage: Stage,
    pub message: String,
}

vocabulary! {
    pub enum Stage in "snake_case" or Unrecognized {
        /// A live change is being written and read back.
        Live,
        /// Waiting until it is safe to stop.
        Gate,
        Stop,
        Start,
        /// Rejoining its ISRs and taking its leaders back.
        CatchUp,
        Bake,
        /// Nothing more is happening to these nodes for now.
        Done,
        Failed,
        /// A turn in the rollout's own course, such as a pause.
        Note,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct HealthSample {
    pub at: Timestamp,
    pub under_replicated: u32,
    pub offline: u32,
    /// It holds until the next sample, or only until this time if nothing was measured from then on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

impl RolloutState {
    /// Whether it has ended and freed its cluster.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::RolledBack | Self::Aborted)
    }

    /// Whether it goes on by itself: it has neither ended nor paused.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    /// Its name on the wire.
    pub fn name(self) -> &'static str {
        self.as_str()
    }
}

impl Rollout {
    /// A pending rollout of `plan`. Who asked for it, and on what terms, is the caller's to fill in.
    pub fn new(id: String, cluster: String, plan: crate::Plan, options: RolloutOptions, now: Timestamp) -> Self {
        Self {
            id,
            cluster,
            state: RolloutState::Pending,
            version: 0,
            target: plan.target,
            target_hash: String::new(),
            rollback: false,
            maintenance: plan.maintenance,
            undoes: plan.undoes,
            undone_by_rollback: false,
            source: None,
            author: String::new(),
            plan_id: plan.plan_id,
            changes: plan.changes,
            risks: plan.risks,
            accepted: Vec::new(),
            options,
            steps: plan.steps,
            waiting: None,
            reason: None,
            reverting: false,
            aborting: false,
            unverified: Vec::new(),
            events: Vec::new(),
            events_left_out: None,
            health: Vec::new(),
            left_in_place: Vec::new(),
            hook: None,
            turned_round_by: None,
            signals: Vec::new(),
            undoes_last_change: false,
            hold: None,
            holding_since: None,
            claims: None,
            proposal: None,
            emergency: None,
            created_at: now,
            finished_at: None,
        }
    }

    pub fn reference(&self) -> RolloutRef {
        let (id, author) = (self.id.clone(), self.author.clone());
        RolloutRef { id, target: self.target.clone(), author, created_at: self.created_at }
    }

    /// Whether it had not ended when a look began, so that the look may show its work.
    pub fn was_at_work_since(&self, began: Timestamp) -> bool {
        self.finished_at.is_none_or(|end| end >= began)
    }

    /// Those of `codes` that are risks of this rollout, sorted, each once.
    pub fn risks_among(&self, codes: &[RiskCode]) -> Vec<RiskCode> {
        let is_met = |code: &RiskCode| codes.contains(code) && self.risks.iter().any(|risk| risk.code == *code);
        RiskCode::ALL.into_iter().filter(is_met).collect()
    }

    pub fn record(&mut self, now: Timestamp, nodes: &[NodeId], stage: Stage, message: String) {
        self.events.push(Event { at: now, nodes: nodes.to_vec(), stage, message });
    }

    /// Stops it where it is. It keeps its cluster's lock.
    pub fn pause(&mut self, reason: String, now: Timestamp) {
        self.record(now, &[], Stage::Note, format!("paused: {reason}"));
        self.state = RolloutState::Paused;
        (self.hold, self.holding_since) = (None, None);
        self.reason = Some(reason);
    }

    /// Ends it in a final state, and skips the steps that are left.
    pub fn end(&mut self, state: RolloutState, reason: Option<String>, now: Timestamp) {
        self.skip_open_steps(now);
        self.state = state;
        self.reason = reason;
        self.waiting = None;
        (self.hold, self.holding_since) = (None, None);
        self.finished_at = Some(now);
    }

    pub fn skip_open_steps(&mut self, now: Timestamp) {
        for step in self.steps.iter_mut().filter(|step| step.is_open()) {
            step.finish(StepState::Skipped, now);
        }
    }
}
