//! Carries out directives, and keeps the report true.
//!
//! Each step of a restart is stored before it is taken, so an agent that is killed goes on where it was, and never
//! restarts Kafka twice for one token.

mod hook;
mod report;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use kafconf_openapi::agent::AgentSync;
use kafconf_planner::{AgentReport, Directive};
use kafconf_validator::Settings;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::hook::Witnessed;
use super::commands::LONGEST_SHUTDOWN;
use super::error::AgentError;
use super::hooks::Hooks;
use super::keeper::Keeper;
use super::link::{Answer, FRESH};
use super::process::KafkaProcess;
use super::recovery;
use super::state::{RestartPhase, State};
use crate::{files, kafka_log};

/// A node that has listened for this long has served with its file.
const SETTLED: Duration = Duration::from_secs(5);
/// Leave to restart lasts five seconds from the service's look. So until this long after an edit of the base, it may
/// have been given in ignorance of that edit.
const JUDGED: Duration = Duration::from_secs(8);
/// By this time a process has read its file, even one whose listeners we cannot reach.
const FILE_IS_READ: Duration = Duration::from_secs(60);

pub(super) struct Supervisor {
    keeper: Keeper,
    hooks: Hooks,
    witnessed: Witnessed,
    process: Box<dyn KafkaProcess>,
    states: watch::Sender<AgentSync>,
    running: bool,
    boot: Boot,
    recovery: Option<u64>,
    /// The last process stopped cleanly, so the next has nothing to recover.
    stopped_cleanly: bool,
    /// Where the lines that could explain an exit begin in the log.
    log_from: u64,
    /// Why the last command failed, or what Kafka said before it exited.
    failure: Option<String>,
    /// Why the present directive cannot be carried out.
    obstacle: Option<String>,
    /// Why the last look at the files or the process failed.
    blind: Option<String>,
    interrupted: Option<Interrupted>,
    base_changed: Option<Instant>,
    /// When the process appeared, if we saw that.
    appeared: Option<Instant>,
    /// What to do if this start fails.
    on_failed_start: OnFailedStart,
}

/// How far the process has come since it appeared.
#[derive(Clone, Copy)]
enum Boot {
    /// It does not listen yet. What changed in its logs before this time is not its work.
    Loading(SystemTime),
    Listening(Instant),
    Served,
}

#[derive(Clone, Copy, PartialEq)]
enum OnFailedStart {
    Report,
    /// The start before failed too, and the service has taken its own change back. What is left is the base file.
    FallBack,
    /// We have fallen back, and it did not help. So the operator's base file is not to blame.
    ClearTheBase,
}

/// An earlier agent was killed while stopping Kafka, and the process is still there. It may be shutting down, or the
/// stop command may never have run.
struct Interrupted {
    since: Instant,
    /// The service no longer asks for that restart.
    withdrawn: bool,
}

impl Supervisor {
    pub async fn new(keeper: Keeper, process: Box<dyn KafkaProcess>) -> Result<Self, AgentError> {
        let running = process.is_running().await?;
        let interrupted = (keeper.state.phase == RestartPhase::Stopping && running)
            .then(|| Interrupted { since: Instant::now(), withdrawn: false });
        let unknown = AgentSync { cluster_id: None, report: AgentReport::default(), no_wait: false };
        let mut supervisor = Self {
            hooks: Hooks::none(&keeper.paths),
            witnessed: Witnessed::Nothing,
            keeper,
            process,
            states: watch::Sender::new(unknown),
            running,
            boot: Boot::Loading(SystemTime::UNIX_EPOCH),
            recovery: None,
            stopped_cleanly: false,
            log_from: 0,
            failure: None,
            obstacle: None,
            blind: None,
            interrupted,
            base_changed: None,
            appeared: None,
            on_failed_start: OnFailedStart::Report,
        };
        // A directory that we never could write to is a mistake in the set-up. One that has filled up may pass.
        let is_set_up = supervisor.keeper.is_set_up();
        match supervisor.take_over().await {
            Err(error) if !is_set_up => return Err(error),
            outcome => supervisor.note_blindness(outcome),
        }
        supervisor.publish();
        Ok(supervisor)
    }

    /// The file that a node serves with is noted first, since the base is judged by it.
    async fn take_over(&mut self) -> Result<(), AgentError> {
        if self.keeper.state.phase == RestartPhase::Hook {
            // A process that is there is a new one, and none that has gone has exited by itself.
            self.running = false;
        } else if self.running {
            if !self.keeper.paths.config.exists() {
                self.keeper.refresh().await?;
            }
            self.keeper.adopt_start();
            if recovery::listens(self.keeper.running_file()).await {
                self.note_served().await?;
            }
            self.watch_boot().await?;
        } else {
            self.note_exit();
        }
        self.reread_files().await
    }

    /// What a restart brings in was judged before the stop. So from then until Kafka has read its file, which it does
    /// some time after its process appears, an edit of the base has to wait.
    async fn reread_files(&mut self) -> Result<(), AgentError> {
        let is_loading = self.running && matches!(self.boot, Boot::Loading(_));
        let may_not_have_read = is_loading && self.appeared.is_some_and(|at| at.elapsed() < FILE_IS_READ);
        if self.keeper.state.phase != RestartPhase::Done || may_not_have_read {
            return Ok(self.keeper.refresh_without_base().await?);
        }
        let base = self.keeper.state.base.settings.clone();
        let outcome = self.keeper.refresh().await;
        self.note_change_of(&base);
        Ok(outcome?)
    }

    fn note_change_of(&mut self, earlier_base: &Settings) {
        if *earlier_base != self.keeper.state.base.settings {
            self.base_changed = Some(Instant::now());
        }
    }

    pub fn offer_hooks(&mut self, commands: BTreeMap<String, String>) {
        self.hooks.commands = commands;
        self.publish();
    }

    pub fn states(&self) -> watch::Receiver<AgentSync> {
        self.states.subscribe()
    }

    /// Works until `stop`. A restart that is under way is finished first, so that Kafka is not left down. One whose hook
    /// runs is left to the next agent, since the hook may be what ends us.
    pub async fn run(mut self, mut answers: watch::Receiver<Option<Answer>>, stop: CancellationToken) {
        loop {
            let look = self.look().await;
            self.note_blindness(look);
            self.publish();
            tokio::select! {
                biased;
                () = stop.cancelled() => return,
                Ok(()) = answers.changed() => {
                    let answer = answers.borrow_and_update().clone();
                    if let Some(answer) = answer {
                        let obstacle = self.obey(answer, &stop).await.err();
                        self.obstacle = obstacle.map(|error| self.log_once(&error, &self.obstacle));
                    }
                    self.publish();
                }
                () = sleep(self.process.interval()) => {}
            }
        }
    }

    /// Notices what happened without us, and finishes a restart that an earlier agent left.
    async fn look(&mut self) -> Result<(), AgentError> {
        let running = self.process.is_running().await?;
        match (self.keeper.state.phase, running) {
            (RestartPhase::Stopping, false) => self.after_stop().await?,
            (RestartPhase::Hook, _) => self.follow_hook(running).await?,
            (RestartPhase::Starting, false) => self.start().await,
            (RestartPhase::Starting, true) => {
                self.appeared = Some(Instant::now());
                self.set_phase(RestartPhase::Done).await;
            }
            (RestartPhase::Done, false) if self.running => {
                self.note_exit();
                self.keeper.state.hook_failure = None;
                tracing::warn!(config = %self.keeper.paths.config.display(), "Kafka has exited");
                if self.falls_back().await {
                    self.start().await;
                }
            }
            (RestartPhase::Done, false) => self.await_start(),
            _ => {}
        }
        if self.keeper.state.phase == RestartPhase::Done && running && !self.running {
            self.keeper.note_start();
            self.appeared = Some(Instant::now());
            (self.running, self.failure, self.boot) = (true, None, Boot::Loading(SystemTime::UNIX_EPOCH));
        }
        if self.interrupted.as_ref().is_some_and(|stop| stop.withdrawn && stop.since.elapsed() > LONGEST_SHUTDOWN) {
            (self.keeper.state.restart, self.interrupted) = (None, None);
            self.set_phase(RestartPhase::Done).await;
        }
        let boot = self.watch_boot().await;
        self.reread_files().await.and(boot)
    }

    async fn obey(&mut self, Answer { directive, asked }: Answer, stop: &CancellationToken) -> Result<(), AgentError> {
        let token = directive.as_ref().and_then(|directive| directive.restart.clone());
        if let Some(interrupted) = &mut self.interrupted {
            interrupted.withdrawn = token != self.keeper.state.restart;
        }
        let Some(Directive { settings, hook, .. }) = directive else { return Ok(()) };
        let is_news = settings != self.keeper.written();
        // With other settings on top, a base that was refused may be taken.
        let base = self.keeper.state.base.settings.clone();
        self.keeper.write(settings).await?;
        self.note_change_of(&base);
        if is_news && self.running {
            self.failure = None;
        }
        let is_due = token.is_some() && (token != self.keeper.state.restart || self.interrupted.is_some());
        let is_judged = self.base_changed.is_none_or(|changed| changed.elapsed() > JUDGED);
        let is_busy = self.recovery.is_some() || self.keeper.state.phase == RestartPhase::Hook;
        if is_due && is_judged && !is_busy && asked.elapsed() < FRESH {
            self.restart(token, hook, stop).await?;
        }
        Ok(())
    }

    async fn restart(
        &mut self,
        token: Option<String>,
        hook: Option<String>,
        stop: &CancellationToken,
    ) -> Result<(), AgentError> {
        if let Some(name) = &hook {
            self.hooks.command(name)?;
            self.hooks.clear()?;
        }
        if self.running && recovery::listens(self.keeper.running_file()).await {
            self.note_served().await?;
        }
        // Kafka is not stopped until the next agent would know to start it.
        let before = self.keeper.state.clone();
        self.keeper.state = State {
            restart: token,
            phase: RestartPhase::Stopping,
            stop_failed: false,
            hook,
            hook_state: None,
            hook_failure: None,
            ..before.clone()
        };
        if let Err(error) = self.keeper.store().await {
            self.keeper.state = before;
            return Err(error.into());
        }
        let cause = self.failure.take();
        (self.interrupted, self.obstacle) = (None, None);
        self.publish();
        tracing::info!(config = %self.keeper.paths.config.display(), "restarting Kafka");
        if let Err(error) = self.stop(stop).await {
            self.failure = Some(self.log_once(&error, &None));
            self.keeper.state.stop_failed = true;
            self.set_phase(RestartPhase::Done).await;
            return Ok(());
        }
        self.on_failed_start = if self.keeper.has_served() { OnFailedStart::Report } else { OnFailedStart::FallBack };
        if self.keeper.would_fail_again() {
            self.failure = cause;
            self.falls_back().await;
        }
        self.after_stop().await
    }

    /// A stop command that fails just as we are told to end has most likely got the same signal, after it had asked
    /// Kafka to stop. So Kafka gets the time to, or it would stay down.
    async fn stop(&mut self, stop: &CancellationToken) -> Result<(), AgentError> {
        let Err(error) = self.process.stop().await else { return Ok(()) };
        sleep(self.process.interval()).await;
        let began = Instant::now();
        if stop.is_cancelled() && self.process.stop().await.is_ok() {
            return Ok(());
        }
        while !matches!(self.process.is_running().await, Ok(false)) {
            if !stop.is_cancelled() || began.elapsed() > LONGEST_SHUTDOWN {
                return Err(error);
            }
            sleep(self.process.interval()).await;
        }
        Ok(())
    }

    /// Once Kafka is down, nothing may keep us from starting it, not even a state that cannot be stored.
    async fn start(&mut self) {
        if let Err(error) = self.keeper.undo_hand_edits().await {
            self.log_once(&error.into(), &None);
        }
        loop {
            self.await_start();
            self.keeper.note_start();
            self.set_phase(RestartPhase::Starting).await;
            (self.interrupted, self.failure, self.recovery) = (None, None, None);
            self.publish();
            self.boot = Boot::Loading(SystemTime::now());
            // If it starts and exits at once, the next look says so.
            let started = self.process.start().await;
            (self.running, self.appeared) = (started.is_ok(), Some(Instant::now()));
            self.failure = started.err().map(|error| self.log_once(&error, &None));
            if self.running || !self.falls_back().await {
                return self.set_phase(RestartPhase::Done).await;
            }
        }
    }

    /// After a failed start: whether the config file is now made of the file with which Kafka last served.
    async fn falls_back(&mut self) -> bool {
        match std::mem::replace(&mut self.on_failed_start, OnFailedStart::Report) {
            OnFailedStart::Report => false,
            OnFailedStart::ClearTheBase => {
                self.keeper.state.failed_base = None;
                false
            }
            OnFailedStart::FallBack => {
                let cause = self.failure.clone().unwrap_or_else(|| "it never opened a listener".to_owned());
                let outcome = self.keeper.fall_back(cause).await;
                let fell_back = outcome.inspect_err(|error| drop(self.log_once(error, &None))).unwrap_or(false);
                if fell_back {
                    tracing::warn!("Kafka starts from the file with which it last served");
                    self.on_failed_start = OnFailedStart::ClearTheBase;
                }
                fell_back
            }
        }
    }

    /// Holds in memory even if it cannot be stored, or a full disk would have us start Kafka over and over.
    async fn set_phase(&mut self, phase: RestartPhase) {
        self.keeper.state.phase = phase;
        // The next look stores it again, and reports the error.
        let _ = self.keeper.store().await;
    }

    /// Notes, while Kafka is down, what its next start begins from.
    fn await_start(&mut self) {
        self.log_from = files::length(self.process.log());
        self.stopped_cleanly = recovery::stopped_cleanly(self.keeper.running_file());
    }

    async fn watch_boot(&mut self) -> Result<(), AgentError> {
        self.recovery = None;
        if !self.running || self.interrupted.is_some() {
            return Ok(());
        }
        let file = self.keeper.running_file();
        match self.boot {
            Boot::Loading(_) if recovery::listens(file).await => self.boot = Boot::Listening(Instant::now()),
            Boot::Loading(since) => self.recovery = recovery::progress(file, since).await,
            Boot::Listening(since) if since.elapsed() > SETTLED && recovery::listens(file).await => {
                self.note_served().await?;
            }
            Boot::Listening(_) | Boot::Served => {}
        }
        Ok(())
    }

    async fn note_served(&mut self) -> Result<(), AgentError> {
        self.log_from = files::length(self.process.log());
        self.on_failed_start = OnFailedStart::Report;
        self.keeper.note_served().await?;
        self.boot = Boot::Served;
        Ok(())
    }

    fn note_exit(&mut self) {
        let log = self.keeper.redact(&files::end_of(self.process.log(), self.log_from));
        let was_starting = self.running && matches!(self.boot, Boot::Loading(_));
        self.failure = Some(kafka_log::exit_cause(&log, was_starting));
        self.running = false;
        self.await_start();
    }
}
