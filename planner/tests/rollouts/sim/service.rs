//! The worker's loop, over a simulated cluster and with a simulated clock.

use jiff::Timestamp;
use kafconf_planner::{
    Action, Command, Depth, Evidence, Execution, Ledger, Next, NodeId, Observation, Patience, Plan, Prerequisite,
    PrerequisiteCode, Reply, RestartChoice, RevisionRef, RiskCode, Rollout, RolloutOptions, RolloutState, Step,
    StepKind, StepState, Target, Work,
};
use kafconf_validator::Platform;

use super::Cluster;

/// Longer than any rollout here should take.
const TIME_LIMIT: i64 = 6 * 3_600_000;

pub struct Service {
    pub cluster: Cluster,
    pub ledger: Ledger,
    pub options: RolloutOptions,
    pub patience: Patience,
    execution: Option<Execution>,
    revisions: u64,
    /// The next request is lost on its way there, or its reply on the way back.
    pub loses_request: bool,
    pub loses_reply: bool,
    /// Something has happened since the last gate that the gate could not know of.
    pub surprised: bool,
    /// Bends what the planner is told.
    pub distort: fn(&mut Observation),
    pub transcript: Vec<String>,
}

pub fn target(text: &str) -> Target {
    Target { text: text.into(), platform: Platform::Kafka, kafka_version: Default::default() }
}

impl Service {
    pub fn new(cluster: Cluster) -> Self {
        let mut service = Self {
            cluster,
            ledger: Ledger::default(),
            options: RolloutOptions::default(),
            patience: Patience::default(),
            execution: None,
            revisions: 0,
            loses_request: false,
            loses_reply: false,
            surprised: false,
            distort: |_| {},
            transcript: Vec::new(),
        };
        service.pass(0);
        service
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.cluster.now).unwrap()
    }

    pub fn note(&mut self, line: impl std::fmt::Display) {
        self.transcript.push(format!("{:7.1}  {line}", self.cluster.now as f64 / 1000.0));
    }

    pub fn plan(&self, text: &str) -> Plan {
        kafconf_planner::plan(&target(text), &self.ledger, &self.cluster.look(Depth::Partitions), self.options).0
    }

    /// Starts a rollout with its plan's risks accepted.
    pub fn start(&mut self, text: &str) {
        let target = target(text);
        let (plan, work) =
            kafconf_planner::plan(&target, &self.ledger, &self.cluster.look(Depth::Partitions), self.options);
        assert!(
            plan.valid && plan.blockers.is_empty(),
            "cannot apply {text:?}: {:?} {:?}",
            plan.blockers,
            plan.findings
        );
        self.revisions += 1;
        self.note(format!("apply {text:?} with {:?}, accepting {:?}", self.options, plan.risk_codes()));
        let rollout = Rollout {
            accepted: plan.risk_codes(),
            target: Some(RevisionRef { configuration: "main".into(), revision: self.revisions }),
            target_hash: target.hash(),
            ..Rollout::new(format!("r{}", self.revisions), "sim".into(), plan, self.options, self.now())
        };
        self.cluster.nodes.iter_mut().for_each(|node| node.stops = 0);
        self.execution = Some(Execution { rollout, work });
    }

    pub fn plan_restart(&self, choice: &RestartChoice) -> (Plan, Work) {
        kafconf_planner::plan_restart(choice, &self.ledger, &self.cluster.look(Depth::Partitions), self.options)
    }

    /// Starts a restart with its plan's risks accepted.
    pub fn start_restart(&mut self, choice: &RestartChoice) {
        let (plan, work) = self.plan_restart(choice);
        assert!(plan.blockers.is_empty(), "cannot restart {choice:?}: {:?}", plan.blockers);
        self.revisions += 1;
        self.note(format!("restart {choice:?} with {:?}, accepting {:?}", self.options, plan.risk_codes()));
        let rollout = Rollout {
            accepted: plan.risk_codes(),
            ..Rollout::new(format!("r{}", self.revisions), "sim".into(), plan, self.options, self.now())
        };
        self.cluster.nodes.iter_mut().for_each(|node| node.stops = 0);
        self.execution = Some(Execution { rollout, work });
    }

    /// Starts a rollout that undoes an earlier one by going to `text`.
    pub fn start_rollback(&mut self, text: &str) {
        self.start(text);
        self.execution.as_mut().unwrap().rollout.rollback = true;
    }

    pub fn rollout(&self) -> &Rollout {
        &self.execution.as_ref().unwrap().rollout
    }

    pub fn is_running(&self) -> bool {
        self.rollout().state.is_under_way()
    }

    pub fn command(&mut self, command: Command) {
        let now = self.now();
        self.note(match command {
            Command::Pause => "operator: pause",
            Command::Resume(_) => "operator: resume",
            Command::Abort => "operator: abort",
            Command::TurnRound => "operator: roll back",
        });
        self.read_back();
        self.execution.as_mut().unwrap().command(&command, "ann", now);
    }

    /// Begins or ends a freeze of the cluster.
    pub fn freeze(&mut self, is_on: bool) {
        self.note(if is_on { "admin: freeze" } else { "admin: unfreeze" });
        let hold = Prerequisite { code: PrerequisiteCode::Frozen, message: "it is frozen".into(), until: None };
        self.read_back();
        self.execution.as_mut().unwrap().rollout.hold = is_on.then_some(hold);
    }

    pub fn pause_and_resume(&mut self) {
        self.command(Command::Pause);
        self.pass(1_000);
        self.command(Command::Resume(Vec::new()));
    }

    /// A look takes this long, and is discarded.
    pub fn miss_look(&mut self, time: i64) {
        self.pass(time);
        let now = self.now();
        self.execution.as_mut().unwrap().miss_look("the look was too slow".into(), now, self.patience);
    }

    /// The service dies and another reads the rollout from the database.
    pub fn crash(&mut self, time: i64) {
        self.note("the service is killed");
        self.cluster.pass(time);
        self.read_back();
        self.execution.as_mut().unwrap().wake();
    }

    /// The rollout as the database has it.
    pub fn stored(&self) -> serde_json::Value {
        serde_json::to_value(self.execution.as_ref().map(Execution::to_stored)).unwrap()
    }

    /// Whoever else than the worker changes a rollout starts from what is stored, and so does the worker after them.
    pub fn read_back(&mut self) {
        self.execution = serde_json::from_value(self.stored()).unwrap();
    }

    pub fn restore_backup(&mut self) {
        let now = self.now();
        self.execution.as_mut().unwrap().abandon(now);
    }

    /// Lets time pass, and the agents call.
    pub fn pass(&mut self, time: i64) {
        self.cluster.pass(time);
        let now = self.now();
        let accepted: Vec<RiskCode> = self.execution.iter().flat_map(|run| run.rollout.accepted.clone()).collect();
        for id in self.cluster.nodes.iter().map(|node| node.id).collect::<Vec<_>>() {
            let directive = self.execution.as_ref().and_then(|execution| execution.directive(id, now));
            self.cluster.sync_agent(id, directive, Some(&accepted[..]).filter(|_| !self.surprised));
        }
    }

    /// One look and what follows from it. True if there is nothing to do for now.
    pub fn tick(&mut self) -> bool {
        let now = self.now();
        let Some(Execution { rollout, work: Work::Kafka(progress) }) = &mut self.execution else {
            panic!("no rollout")
        };
        let mut observation = self.cluster.look(progress.depth(rollout, now));
        self.surprised &= observation.depth != Depth::Gate;
        (self.distort)(&mut observation);
        let (events, waited) = (rollout.events.len(), rollout.waiting.clone());
        let wanted = progress.wanted_readings(rollout, &observation);
        let evidence = Evidence { wanted: &wanted, readings: &self.cluster.read(&wanted) };
        let next = progress.advance_on(rollout, &observation, Some(evidence), now, self.patience);
        if let Next::Act(action) = &next
            && !std::mem::take(&mut self.loses_request)
        {
            let reply = perform(&mut self.cluster, action);
            let reply = if std::mem::take(&mut self.loses_reply) { Reply::Lost("timed out".into()) } else { reply };
            progress.report(rollout, action, reply, now);
        }
        let mut lines: Vec<String> =
            rollout.events[events..].iter().map(|e| format!("{:?} {:?}: {}", e.stage, e.nodes, e.message)).collect();
        lines.extend(
            rollout
                .waiting
                .iter()
                .filter(|now| Some(*now) != waited.as_ref())
                .map(|now| format!("waiting: {}", now.message)),
        );
        if rollout.state.is_final() {
            lines.push(format!("{}: {:?}", rollout.state.name(), rollout.reason));
            self.execution.as_ref().unwrap().settle(&mut self.ledger);
        }
        lines.into_iter().for_each(|line| self.note(line));
        next == Next::Wait
    }

    /// Works until `done` holds, or the rollout pauses or ends.
    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> RolloutState {
        while self.is_running() && !done(self) {
            assert!(self.cluster.now < TIME_LIMIT, "the rollout never ends:\n{}", self.transcript.join("\n"));
            let idle = self.tick();
            self.pass(if idle { 500 } else { 10 });
        }
        assert_eq!(self.cluster.violations, [""; 0], "\n{}", self.transcript.join("\n"));
        self.rollout().state
    }

    pub fn run(&mut self) -> RolloutState {
        self.run_until(|_| false)
    }

    pub fn run_until_baking(&mut self) {
        let is_baking = |step: &Step| step.kind == StepKind::Bake && step.state == StepState::Running;
        let state = self.run_until(|service| service.rollout().steps.iter().any(is_baking));
        assert_eq!(state, RolloutState::Running, "\n{}", self.transcript.join("\n"));
    }

    pub fn run_for(&mut self, time: i64) -> RolloutState {
        let end = self.cluster.now + time;
        self.run_until(|service| service.cluster.now >= end)
    }

    /// Rolls `text` out, which must succeed.
    pub fn apply(&mut self, text: &str) {
        self.start(text);
        assert_eq!(self.run(), RolloutState::Succeeded, "\n{}", self.transcript.join("\n"));
    }

    pub fn stops(&self) -> Vec<u32> {
        self.cluster.nodes.iter().map(|node| node.stops).collect()
    }

    /// The nodes of each wave of restarts, as they happened.
    pub fn waves(&self) -> Vec<Vec<NodeId>> {
        let steps: Vec<_> =
            self.rollout().steps.iter().filter(|s| s.kind == StepKind::Restart && s.started_at.is_some()).collect();
        steps.chunk_by(|a, b| a.wave == b.wave).map(|wave| wave.iter().map(|step| step.nodes[0]).collect()).collect()
    }
}

fn perform(cluster: &mut Cluster, action: &Action) -> Reply {
    let (alterations, validate_only) = match action {
        _ if cluster.active.is_none() => return Reply::Lost("no controller".into()),
        Action::Validate(alterations) => (alterations, true),
        Action::Alter(alterations) => (alterations, false),
        Action::ElectPreferred(partitions) => {
            cluster.elect_preferred(partitions);
            return Reply::Accepted;
        }
    };
    match alterations.iter().try_for_each(|alteration| cluster.alter(alteration, validate_only)) {
        Ok(()) => Reply::Accepted,
        Err(why) => {
            cluster.violations.push(format!("Kafka refused a request: {why}"));
            Reply::Refused(why)
        }
    }
}
