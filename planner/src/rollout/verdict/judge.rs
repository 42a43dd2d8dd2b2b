//! Reaches the verdict: a baseline before the first change, and then what each signal says against it.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::assessment::{self, Assessment, Changed, Evidence, Judgement, Outcome, Subject};
use super::replication::{LONGEST_LAG, Replication};
use super::sample;
use super::track::{Track, between};
use super::traffic::{Bake, Traffic};
use crate::rollout::Turn;
use crate::{
    NodeId, Observation, Phase, Reading, Readings, Risk, RiskCode, Rollout, SignalKind, SignalState, Step, StepKind,
    StepState, Waiting, WantedReadings, words,
};

/// How long a signal may be bad beforehand until the operator is asked. The probe first has to make its topic.
const BASELINE_PATIENCE: Duration = Duration::from_secs(20);
/// A reading that is older says nothing of the present.
const OLDEST_READING: Duration = Duration::from_secs(90);
/// The risks that say that clients may be turned away.
pub(crate) const REFUSING_RISKS: [RiskCode; 4] =
    [RiskCode::AccessNarrowed, RiskCode::CleanupPolicyChanged, RiskCode::ClientsRefused, RiskCode::NodesDisrupted];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Verdict {
    has_baseline: bool,
    /// What was bad beforehand, with consent. It counts again once it has been well.
    excused: BTreeSet<Subject>,
    /// The change that the tracks and the traffic's windows began after.
    changed_at: Option<Timestamp>,
    tracks: Vec<Track>,
    replication: Replication,
    traffic: Traffic,
}

/// The moments at which the signals are asked, from the one that needs least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Checkpoint {
    /// Before a further override, and at the end: can a new client still get in?
    Connections,
    /// Before a further restart, so that harm in a long roll shows before its last bake.
    Clients,
    /// In a bake, and in the baseline for one.
    Everything,
}

impl Verdict {
    /// What has to be measured for the rollout's next step.
    pub fn wanted(&self, rollout: &Rollout, observation: Option<&Observation>) -> WantedReadings {
        let Some(checkpoint) = self.checkpoint(rollout) else { return WantedReadings::default() };
        let observation = observation.filter(|_| checkpoint == Checkpoint::Everything);
        WantedReadings {
            connections: true,
            probe_and_monitors: checkpoint >= Checkpoint::Clients,
            partitions: observation.map(sample::partitions).unwrap_or_default(),
        }
    }

    /// What is asked at the current step, if anything.
    fn checkpoint(&self, rollout: &Rollout) -> Option<Checkpoint> {
        let has_changed = rollout.steps.iter().any(Step::has_changed_nodes);
        let bakes = rollout.options.bake_seconds > 0;
        let step = rollout.current_step();
        match step.map(|step| (step.kind, step.state, step.phase)) {
            _ if rollout.aborting => None,
            None | Some((StepKind::Verify, ..)) => has_changed.then_some(Checkpoint::Connections),
            Some((StepKind::Bake, ..)) => Some(Checkpoint::Everything),
            // No signal holds up a step that has begun, a repair or an automatic rollback.
            Some((_, StepState::Running, _) | (.., Phase::Repair)) => None,
            _ if rollout.reverting => None,
            _ if self.lacks_baseline(rollout) && bakes && !rollout.is_going_back() => Some(Checkpoint::Everything),
            _ if self.lacks_baseline(rollout) => Some(Checkpoint::Connections),
            _ if !has_changed || rollout.is_going_back() => None,
            Some((StepKind::Restart | StepKind::Update, ..)) if bakes => Some(Checkpoint::Clients),
            _ => step.filter(|step| step.changes_nodes()).map(|_| Checkpoint::Connections),
        }
    }

    /// A baseline can be taken only while nothing but repairs has been done.
    fn lacks_baseline(&self, rollout: &Rollout) -> bool {
        let is_before_change =
            rollout.current_step().is_some_and(|step| !matches!(step.kind, StepKind::Bake | StepKind::Verify));
        let has_changed = rollout.steps.iter().any(|step| step.has_changed_nodes() && step.phase != Phase::Repair);
        !self.has_baseline && is_before_change && !has_changed
    }

    /// What the signals say of the rollout's current step.
    pub fn judge(&mut self, turn: &mut Turn, observation: Option<&Observation>, evidence: Evidence) -> Judgement {
        let Some(checkpoint) = self.checkpoint(turn.rollout) else { return Judgement::Well };
        let changed = Changed::by(turn.rollout);
        if changed.at == Some(turn.now) || *evidence.wanted != self.wanted(turn.rollout, observation) {
            return Judgement::LookAgain;
        }
        if checkpoint < Checkpoint::Everything
            && changed.at.is_some()
            && !changed.by_msk
            && observation.is_some_and(|observation| !observation.is_whole())
        {
            // The step itself waits for a node that is down, or starts it, and the signals are asked once it is back.
            return Judgement::Well;
        }
        if self.changed_at != changed.at {
            self.changed_at = changed.at;
            if !limits_clients(turn.rollout) {
                // What stopped in an earlier bake was found harmless, and says nothing about this change.
                self.traffic.write_off_stopped();
            }
            self.restart_clocks();
        }

        let look = Look { observation, readings: evidence.readings, changed: &changed, checkpoint };
        let mut assessments = self.assess_attempts(turn, &look);
        if checkpoint >= Checkpoint::Clients && !turn.rollout.reverting {
            assessment::hide_withdrawn(&assessments, turn.rollout);
        }
        if self.lacks_baseline(turn.rollout) {
            return self.take_baseline(turn, &look, assessments);
        }
        if checkpoint == Checkpoint::Everything {
            assessments.extend(self.assess_offsets(turn, &look));
        }
        for assessment in &mut assessments {
            assessment.advisory |= self.excused.contains(&assessment.subject);
            if turn.rollout.is_going_back() {
                yield_to_way_back(assessment, turn.rollout, &changed);
            }
        }
        // What made the rollout turn round stays on show.
        if !turn.rollout.reverting {
            assessment::show(&assessments, turn.rollout, turn.now);
        }
        assessment::judge(&assessments, &changed)
    }

    /// The fresh connections, the probe and the monitors.
    fn assess_attempts(&mut self, turn: &Turn, look: &Look) -> Vec<Assessment> {
        let mut assessments = Vec::new();
        for node in look.observation.iter().flat_map(|observation| observation.brokers()) {
            let on_node = |signal| Subject { node: Some(node.id), ..Subject::of(signal) };
            let connection = look.readings.connections.get(&node.id);
            assessments.push(self.assess(turn, look, on_node(SignalKind::Connection), connection));
            if let Some(probe) = look.readings.probe.as_ref().filter(|_| look.checkpoint >= Checkpoint::Clients) {
                assessments.push(self.assess(turn, look, on_node(SignalKind::Probe), probe.get(&node.id)));
            }
        }
        for monitor in look.readings.monitors.iter().filter(|_| look.checkpoint >= Checkpoint::Clients) {
            let subject = Subject { name: Some(monitor.name.clone()), ..Subject::of(SignalKind::Monitor) };
            let assessment = self.assess(turn, look, subject, monitor.latest.as_ref());
            assessments.push(Assessment { advisory: monitor.advisory, ..assessment });
        }
        assessments
    }

    /// Replication and traffic.
    fn assess_offsets(&mut self, turn: &Turn, look: &Look) -> Vec<Assessment> {
        let Some(observation) = look.observation else { return Vec::new() };
        let offsets = look.readings.offsets.as_ref();
        if let Some(Ok(offsets)) = offsets {
            self.replication.sample(observation, offsets);
        }
        let finding = self.replication.finding(observation, look.changed, turn.now);
        let reading = Reading { began_at: turn.now, state: finding.state, detail: finding.detail };
        let mut replication = self.assess(turn, look, Subject::of(SignalKind::Replication), Some(&reading));
        replication.cause = finding.cause;
        let is_too_soon = look.changed.at.is_some_and(|at| !turn.has_passed(at, LONGEST_LAG + Duration::from_secs(1)));
        if replication.outcome == Outcome::Well && offsets.is_some() && is_too_soon {
            replication.outcome = Outcome::Pending;
            replication.detail = "followers are being watched".to_owned();
        }

        let traffic = match offsets {
            None => {
                let detail = "there is no topic, so there is nothing to see".to_owned();
                Assessment::new(Subject::of(SignalKind::Traffic), Outcome::Well, detail)
            }
            Some(Err(error)) => self.assess_unread_offsets(turn, look, error),
            Some(Ok(_)) if !observation.is_whole() => {
                self.traffic.restart_windows();
                let detail = format!("there is no answer from {}", words::nodes(&observation.down()));
                Assessment::new(Subject::of(SignalKind::Traffic), Outcome::Unknown, detail)
            }
            Some(Ok(offsets)) => {
                let bake = Bake {
                    canaries: canaries(turn.rollout, observation),
                    is_live: turn.rollout.current_step().is_some_and(|step| step.phase == Phase::Live),
                    limits_clients: limits_clients(turn.rollout),
                };
                self.traffic.assess(observation, offsets, &bake)
            }
        };
        vec![replication, traffic]
    }

    fn assess_unread_offsets(&mut self, turn: &Turn, look: &Look, error: &str) -> Assessment {
        let detail = format!("no offset can be read: {error}");
        let reading = Reading { began_at: turn.now, state: SignalState::Unknown, detail };
        self.assess(turn, look, Subject::of(SignalKind::Traffic), Some(&reading))
    }

    /// Judges one subject by its latest reading and those before.
    fn assess(&mut self, turn: &Turn, look: &Look, subject: Subject, reading: Option<&Reading>) -> Assessment {
        let Some(reading) = reading.filter(|reading| look.changed.at.is_none_or(|at| reading.began_at >= at)) else {
            return Assessment::new(subject, Outcome::Pending, "its next result is awaited".to_owned());
        };
        let mut reading = reading.clone();
        if between(reading.began_at, turn.now) > OLDEST_READING {
            reading.state = SignalState::Unknown;
            reading.detail = format!("its latest result is over {} s old", OLDEST_READING.as_secs());
        }
        if reading.state == SignalState::Harmed && !look.can_attribute(&subject) {
            reading.state = SignalState::Unknown;
        }
        let lasting = look.lasting(&subject).min(turn.patience.fail_after);
        let index = self.tracks.iter().position(|track| track.subject == subject).unwrap_or_else(|| {
            self.tracks.push(Track::new(subject.clone(), &reading));
            self.tracks.len() - 1
        });
        let track = &mut self.tracks[index];
        let outcome = track.update(&reading, lasting);
        if outcome == Outcome::Well && track.has_lasted(lasting) {
            self.excused.remove(&subject);
        }
        Assessment::new(subject, outcome, reading.detail)
    }

    fn take_baseline(&mut self, turn: &mut Turn, look: &Look, mut assessments: Vec<Assessment>) -> Judgement {
        let mut is_long_enough = true;
        if let Some(observation) = look.observation {
            if look.checkpoint == Checkpoint::Everything {
                if !observation.is_whole() {
                    let down = observation.down();
                    return Judgement::Doubt(Waiting::on_nodes(
                        format!("no answer from {}", words::nodes(&down)),
                        down,
                    ));
                }
                match &look.readings.offsets {
                    Some(Ok(offsets)) => {
                        self.replication.sample(observation, offsets);
                        is_long_enough = self.traffic.sample(observation, offsets);
                    }
                    Some(Err(error)) => assessments.push(self.assess_unread_offsets(turn, look, error)),
                    None => {}
                }
            }
            // A node that does not answer at all is the steps' concern.
            assessments
                .retain(|one| one.subject.node.is_none_or(|id| observation.node(id).is_some_and(|node| node.answers)));
        }
        assessment::show(&assessments, turn.rollout, turn.now);

        let has_consent = turn.rollout.is_going_back() || turn.rollout.accepted.contains(&RiskCode::AlreadyUnhealthy);
        let binding = || assessments.iter().filter(|one| !one.advisory);
        if let Some(bad) = binding().find(|one| one.outcome > Outcome::Pending && !has_consent) {
            let track = self.tracks.iter().find(|track| track.subject == bad.subject);
            if track.is_some_and(|track| track.has_lasted(BASELINE_PATIENCE)) {
                let message = format!("before any change, {}", bad.in_words());
                return Judgement::BadBeforehand(Risk::new(RiskCode::AlreadyUnhealthy, message));
            }
            return Judgement::Doubt(bad.waiting());
        }
        let is_pending = binding().any(|one| one.outcome == Outcome::Pending) && !turn.rollout.is_going_back();
        if is_pending || !is_long_enough {
            let message = "taking the signals' baseline, before anything is changed".to_owned();
            return Judgement::Pending(Waiting::on_nodes(message, Vec::new()));
        }

        self.excused = binding().filter(|one| one.outcome != Outcome::Well).map(|one| one.subject.clone()).collect();
        if let Some(observation) = look.observation {
            self.replication.end_baseline(observation, turn.now);
        }
        self.traffic.end_baseline();
        self.has_baseline = true;
        Judgement::Well
    }

    /// Time in which nobody looked counts for nothing.
    pub fn restart_clocks(&mut self) {
        self.tracks.clear();
        self.replication.forget_lags();
        if self.has_baseline {
            self.traffic.restart_windows();
        } else {
            self.traffic = Traffic::default();
        }
    }

    /// Drops what changes with every partition at every look. Whoever goes on without it measures it again, and no
    /// bake ends before each flow has been judged.
    pub fn forget_measurements(&mut self) {
        self.replication.forget_lags();
        if self.has_baseline {
            self.traffic.forget_windows();
        } else {
            self.traffic = Traffic::default();
        }
    }

    /// An operator who resumes with `already-unhealthy` does without what is unknown now: the signals that cannot be
    /// read, and the traffic that has stopped. Resuming alone waives nothing.
    pub fn resume(&mut self, accepted_now: &[RiskCode]) {
        if accepted_now.contains(&RiskCode::AlreadyUnhealthy) {
            self.traffic.write_off_stopped();
            let unknown = self.tracks.iter().filter(|track| track.state == SignalState::Unknown);
            self.excused.extend(unknown.map(|track| track.subject.clone()));
        }
    }
}

/// One look, as the signals need it.
struct Look<'a> {
    observation: Option<&'a Observation>,
    readings: &'a Readings,
    changed: &'a Changed,
    checkpoint: Checkpoint,
}

impl Look<'_> {
    /// Whether harm to this subject can be laid at the rollout's door. If not, it is unknown: it waits, then pauses.
    fn can_attribute(&self, subject: &Subject) -> bool {
        let Some(observation) = self.observation.filter(|_| self.changed.at.is_some() && !self.changed.by_msk) else {
            return true;
        };
        match subject.node.and_then(|id| observation.node(id)) {
            // A node that is silent altogether has its own failure clock, which knows when not to run.
            Some(node) if subject.signal == SignalKind::Connection => {
                node.answers && self.changed.nodes.contains(&node.id)
            }
            // With a node down, clients suffer whatever the settings.
            _ => observation.is_whole(),
        }
    }

    /// How long harm must go on before it fails the rollout.
    fn lasting(&self, subject: &Subject) -> Duration {
        let is_whole = self.observation.is_none_or(Observation::is_whole);
        Duration::from_secs(match subject.signal {
            // MSK's brokers may just be slow to come back.
            _ if !is_whole && self.changed.by_msk => u64::MAX,
            SignalKind::Connection => 5,
            SignalKind::Replication => 10,
            // Leaders and coordinators take a moment to settle.
            SignalKind::Probe => 15,
            // A scrape may still show the restart that came before.
            _ => 30,
        })
    }
}

/// Whether the rollout can turn clients away, so that traffic which stops cannot be taken to have ended.
pub(crate) fn limits_clients(rollout: &Rollout) -> bool {
    // A broker checks a batch's size again once it has compressed it anew, and only the records can tell how that goes.
    let compresses_anew = rollout.changes.iter().any(|change| change.key.starts_with("compression."));
    compresses_anew || rollout.risks.iter().any(|risk| REFUSING_RISKS.contains(&risk.code))
}

/// The brokers that the current bake is about, unless that is all of them.
fn canaries(rollout: &Rollout, observation: &Observation) -> Vec<NodeId> {
    let nodes = rollout.current_step().map(|step| step.nodes.clone()).unwrap_or_default();
    if observation.brokers().all(|broker| nodes.contains(&broker.id)) { Vec::new() } else { nodes }
}

/// No blind spot and no monitor holds up the way back, and nor does harm that it has yet to cure. But it does not end
/// well while clients are shut out.
fn yield_to_way_back(assessment: &mut Assessment, rollout: &Rollout, changed: &Changed) {
    let is_harm = assessment.outcome >= Outcome::Harmed;
    let is_done_changing = !rollout.steps.iter().any(|step| step.is_open() && step.changes_nodes());
    let is_on_changed = assessment.subject.node.is_some_and(|id| changed.nodes.contains(&id));
    match assessment.subject.signal {
        SignalKind::Connection if is_harm && is_on_changed => {}
        SignalKind::Connection | SignalKind::Probe if is_done_changing && assessment.outcome != Outcome::Unknown => {
            // Undoing the rollback would bring back what it was asked to take away, so a person decides.
            assessment.outcome = assessment.outcome.min(Outcome::Harmed);
        }
        _ => assessment.advisory = true,
    }
}
