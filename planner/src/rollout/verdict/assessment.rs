//! What one signal says at one look, and what all of them together mean for the rollout.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::rollout::{Cause, Failure};
use crate::{
    NodeId, Readings, Risk, Rollout, SignalKind, SignalState, SignalStatus, StepKind, Waiting, WantedReadings,
};

/// One thing that is measured: a signal, a monitor by its name, or a signal on one node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Subject {
    pub signal: SignalKind,
    pub name: Option<String>,
    pub node: Option<NodeId>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Well,
    /// Nothing is wrong so far, and its evidence is not in yet.
    Pending,
    Unknown,
    /// It may still pass, as after a leader has moved.
    Harmed,
    LastingHarm,
}

#[derive(Clone, Debug)]
pub(super) struct Assessment {
    pub subject: Subject,
    pub outcome: Outcome,
    pub detail: String,
    /// It is shown, and holds nothing up.
    pub advisory: bool,
    /// Who is at fault if the harm lasts.
    pub cause: Cause,
}

/// What the signals mean for the rollout.
pub(crate) enum Judgement {
    Well,
    /// The readings are not those that this step needs.
    LookAgain,
    /// Nothing is wrong so far, and some evidence is not in yet.
    Pending(Waiting),
    /// A signal is unknown, or shows harm that may still pass.
    Doubt(Waiting),
    Harm(Failure),
    /// A signal is bad before anything has changed.
    BadBeforehand(Risk),
}

/// What was measured beside one look.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// What the readings answer.
    pub wanted: &'a WantedReadings,
    pub readings: &'a Readings,
}

/// What a rollout has changed so far.
pub(super) struct Changed {
    /// When it last changed a node.
    pub at: Option<Timestamp>,
    pub nodes: BTreeSet<NodeId>,
    /// MSK has restarted the brokers, so no agent of ours watches them.
    pub by_msk: bool,
}

impl Changed {
    pub fn by(rollout: &Rollout) -> Self {
        let changes = || rollout.steps.iter().filter(|step| step.has_changed_nodes());
        Self {
            at: changes().filter_map(|step| step.finished_at.or(step.started_at)).max(),
            nodes: changes().flat_map(|step| &step.nodes).copied().collect(),
            by_msk: changes().any(|step| step.kind == StepKind::Update),
        }
    }
}

impl Subject {
    pub fn of(signal: SignalKind) -> Self {
        Self { signal, name: None, node: None }
    }

    /// "the probe signal", "monitor `errors`".
    fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("monitor `{name}`"),
            None => format!("the {} signal", self.signal.title()),
        }
    }
}

impl Assessment {
    pub fn new(subject: Subject, outcome: Outcome, detail: String) -> Self {
        Self { cause: Cause::Signal(subject.node), subject, outcome, detail, advisory: false }
    }

    /// "the probe signal shows harm on node 2: ...".
    pub fn in_words(&self) -> String {
        let state = match self.outcome {
            Outcome::Well => "is well",
            Outcome::Pending => "has no verdict yet",
            Outcome::Unknown => "is unknown",
            Outcome::Harmed | Outcome::LastingHarm => "shows harm",
        };
        let place = self.cause.node().map(|node| format!(" on node {node}")).unwrap_or_default();
        format!("{} {state}{place}: {}", self.subject.title(), self.detail)
    }

    pub fn waiting(&self) -> Waiting {
        Waiting::on_nodes(self.in_words(), Vec::from_iter(self.cause.node()))
    }
}

/// The worst assessment that is not advisory decides. Of equals, one on a changed node says most about the change.
pub(super) fn judge(assessments: &[Assessment], changed: &Changed) -> Judgement {
    let is_on_changed = |assessment: &Assessment| assessment.cause.node().is_some_and(|id| changed.nodes.contains(&id));
    let binding = assessments.iter().rev().filter(|assessment| !assessment.advisory);
    let Some(worst) = binding.max_by_key(|assessment| (assessment.outcome, is_on_changed(assessment))) else {
        return Judgement::Well;
    };
    match worst.outcome {
        Outcome::Well => Judgement::Well,
        Outcome::Pending => Judgement::Pending(worst.waiting()),
        Outcome::Unknown | Outcome::Harmed => Judgement::Doubt(worst.waiting()),
        Outcome::LastingHarm => {
            let mut reason = worst.in_words();
            // Offsets show only that something has stopped. The probe has the broker's own error.
            let is_probe = |one: &&Assessment| one.subject.signal == SignalKind::Probe;
            let probe = assessments.iter().filter(is_probe).find(|one| one.outcome >= Outcome::Harmed);
            if let Some(probe) = probe.filter(|_| !is_probe(&worst)) {
                reason += &format!(". Also, {}", probe.in_words());
            }
            Judgement::Harm(Failure { cause: worst.cause, reason })
        }
    }
}

/// Brings the rollout's status of each assessed signal up to date. A signal is as bad as its worst node.
pub(super) fn show(assessments: &[Assessment], rollout: &mut Rollout, now: Timestamp) {
    let signals: BTreeSet<_> = assessments.iter().map(|one| (one.subject.signal, &one.subject.name)).collect();
    for (signal, name) in signals {
        let parts = assessments.iter().filter(|one| one.subject.signal == signal && one.subject.name == *name);
        let Some(worst) = parts.clone().rev().max_by_key(|one| one.outcome) else { continue };
        let state = match worst.outcome {
            Outcome::Well => SignalState::Well,
            Outcome::Pending | Outcome::Unknown => SignalState::Unknown,
            Outcome::Harmed | Outcome::LastingHarm => SignalState::Harmed,
        };
        let nodes = parts.filter(|one| one.outcome > Outcome::Pending).filter_map(|one| one.cause.node()).collect();
        let (advisory, detail) = (worst.advisory, worst.detail.clone());
        let status = SignalStatus { signal, name: name.clone(), state, advisory, nodes, detail, since: now };
        match rollout.signals.iter_mut().find(|known| known.signal == signal && known.name == *name) {
            Some(known) if known.state == state => *known = SignalStatus { since: known.since, ..status },
            Some(known) => *known = status,
            None => rollout.signals.push(status),
        }
    }
    rollout.signals.sort_by(|a, b| (a.signal, &a.name).cmp(&(b.signal, &b.name)));
}

/// A probe that has been switched off, or a monitor that has been removed, must not stay on show as it last was.
pub(super) fn hide_withdrawn(assessments: &[Assessment], rollout: &mut Rollout) {
    rollout.signals.retain(|shown| {
        let is_optional = matches!(shown.signal, SignalKind::Probe | SignalKind::Monitor);
        !is_optional
            || assessments.iter().any(|one| one.subject.signal == shown.signal && one.subject.name == shown.name)
    });
}
