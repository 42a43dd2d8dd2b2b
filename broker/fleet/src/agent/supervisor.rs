//! Carries out directives, and keeps the report true.
//!
//! Each step of a restart is stored before it is taken, so an agent that is killed goes on where it was, and never
//! restarts Kafka twice for one token.

use std::time::{Duration, SystemTime};

use kafconf_openapi::agent::AgentSync;
use kafconf_planner::{AgentReport, Directive, Process};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::control::Runner;
use super::link::{Answer, FRESH};
use super::node_files::{Keeper, RestartPhase, State};
use super::{AgentError, recovery};
use crate::{files, kafka_log};

/// How long after a crash the stop that we may have sent can still take effect.
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(600);

pub(super) struct Supervisor {
    keeper: Keeper,
    process: Runner,
    states: watch::Sender<AgentSync>,
    running: bool,
    /// Set from when we see the process appear until it listens.
    booting_since: Option<SystemTime>,
    recovery: Option<u64>,
    /// Where this start's lines begin in the log.
    log_from: u64,
    /// Why the last directive failed, or what Kafka said before it exited.
    failure: Option<String>,
    /// Why the last look at the files or the process failed.
    blind: Option<String>,
    interrupted: Option<Interrupted>,
}

/// An earlier agent was killed while stopping Kafka, and the process is still there. It may be shutting down, or the
/// stop command may never have run.
struct Interrupted {
    since: Instant,
    /// The service no longer asks for that restart.
    withdrawn: bool,
}

impl Supervisor {
    pub async fn new(mut keeper: Keeper, process: Runner) -> Result<Self, AgentError> {
        let running = process.is_running().await?;
        keeper.refresh().await?;
        let interrupted = (keeper.state.phase == RestartPhase::Stopping && running)
            .then(|| Interrupted { since: Instant::now(), withdrawn: false });
        let unknown = AgentSync { cluster_id: None, report: AgentReport::default(), no_wait: false };
        let mut supervisor = Self {
            keeper,
            process,
            states: watch::Sender::new(unknown),
            running,
            booting_since: running.then_some(SystemTime::UNIX_EPOCH),
            recovery: None,
            log_from: 0,
            failure: None,
            blind: None,
            interrupted,
        };
        supervisor.watch_recovery().await;
        if !running {
            supervisor.note_exit();
        }
        supervisor.publish();
        Ok(supervisor)
    }

    pub fn states(&self) -> watch::Receiver<AgentSync> {
        self.states.subscribe()
    }

    /// Works until `stop`. A restart that is under way is finished first, so that Kafka is not left down.
    pub async fn run(mut self, mut answers: watch::Receiver<Option<Answer>>, stop: CancellationToken) {
        loop {
            self.blind = self.look().await.err().map(|error| error.to_string());
            self.publish();
            tokio::select! {
                biased;
                () = stop.cancelled() => return,
                Ok(()) = answers.changed() => {
                    let answer = answers.borrow_and_update().clone();
                    if let Some(answer) = answer
                        && let Err(error) = self.obey(answer).await
                    {
                        self.fail(&error);
                    }
                    self.publish();
                }
                () = sleep(self.process.interval()) => {}
            }
        }
    }

    /// Notices what happened without us, and finishes a restart that an earlier agent left.
    async fn look(&mut self) -> Result<(), AgentError> {
        let files = self.keeper.refresh().await;
        let running = self.process.is_running().await?;
        match (self.keeper.state.phase, self.running, running) {
            (RestartPhase::Stopping | RestartPhase::Starting, _, false) => self.start().await?,
            (RestartPhase::Starting, _, true) => self.set_phase(RestartPhase::Done).await?,
            (RestartPhase::Done, false, true) => {
                self.keeper.note_start(RestartPhase::Done).await?;
                (self.running, self.failure, self.booting_since) = (true, None, Some(SystemTime::UNIX_EPOCH));
            }
            (RestartPhase::Done, true, false) => {
                self.note_exit();
                tracing::warn!(config = %self.keeper.paths.config.display(), "Kafka has exited");
            }
            _ => {}
        }
        if self.interrupted.as_ref().is_some_and(|stop| stop.withdrawn && stop.since.elapsed() > LONGEST_SHUTDOWN) {
            self.keeper.save(State { restart: None, phase: RestartPhase::Done, ..self.keeper.state.clone() }).await?;
            self.interrupted = None;
        }
        self.watch_recovery().await;
        Ok(files?)
    }

    async fn obey(&mut self, Answer { directive, asked }: Answer) -> Result<(), AgentError> {
        let token = directive.as_ref().and_then(|directive| directive.restart.clone());
        if let Some(interrupted) = &mut self.interrupted {
            interrupted.withdrawn = token != self.keeper.state.restart;
        }
        let Some(Directive { settings, .. }) = directive else { return Ok(()) };
        let is_news = settings != *self.keeper.written();
        self.keeper.write(settings).await?;
        if is_news && self.running {
            self.failure = None;
        }
        let is_due = token.is_some() && (token != self.keeper.state.restart || self.interrupted.is_some());
        if is_due && self.recovery.is_none() && asked.elapsed() < FRESH {
            self.restart(token).await?;
        }
        Ok(())
    }

    async fn restart(&mut self, token: Option<String>) -> Result<(), AgentError> {
        self.keeper.save(State { restart: token, phase: RestartPhase::Stopping, ..self.keeper.state.clone() }).await?;
        (self.interrupted, self.failure) = (None, None);
        self.publish();
        tracing::info!(config = %self.keeper.paths.config.display(), "restarting Kafka");
        if let Err(error) = self.process.stop().await {
            self.set_phase(RestartPhase::Done).await?;
            return Err(error);
        }
        self.start().await
    }

    /// Once Kafka is down, nothing may keep us from starting it, not even a state that cannot be stored.
    async fn start(&mut self) -> Result<(), AgentError> {
        let noted = self.keeper.note_start(RestartPhase::Starting).await;
        (self.interrupted, self.failure, self.recovery) = (None, None, None);
        self.publish();
        self.log_from = files::length(self.process.log());
        self.booting_since = Some(SystemTime::now());
        // If it starts and exits at once, the next look says so.
        let started = self.process.start().await;
        self.running = started.inspect_err(|error| self.fail(error)).is_ok();
        self.set_phase(RestartPhase::Done).await?;
        Ok(noted?)
    }

    /// Holds in memory even if it cannot be stored, or a full disk would have us start Kafka over and over.
    async fn set_phase(&mut self, phase: RestartPhase) -> Result<(), AgentError> {
        let saved = self.keeper.save(State { phase, ..self.keeper.state.clone() }).await;
        self.keeper.state.phase = phase;
        Ok(saved?)
    }

    async fn watch_recovery(&mut self) {
        self.recovery = None;
        if let Some(since) = self.booting_since.filter(|_| self.running && self.interrupted.is_none()) {
            if recovery::listens(&self.keeper.base).await {
                self.booting_since = None;
            } else {
                self.recovery = recovery::progress(&self.keeper.base, since).await;
            }
        }
    }

    fn note_exit(&mut self) {
        let log = self.keeper.base.redact(&files::end_of(self.process.log(), self.log_from));
        self.failure = Some(kafka_log::last_words(&log)).filter(|words| !words.is_empty());
        self.running = false;
    }

    fn fail(&mut self, error: &AgentError) {
        let message = self.keeper.base.redact(&error.to_string());
        if self.failure.as_ref() != Some(&message) {
            tracing::error!(config = %self.keeper.paths.config.display(), "{message}");
        }
        self.failure = Some(message);
    }

    fn publish(&self) {
        let State { started, restart, phase, .. } = &self.keeper.state;
        // A restart that did not happen is not reported as taken on, so that the service may ask for it again.
        let withdrawn = self.interrupted.as_ref().is_some_and(|interrupted| interrupted.withdrawn);
        let report = AgentReport {
            base: self.keeper.base.shared.clone(),
            written: self.keeper.written().clone(),
            started: started.clone(),
            restart: restart.clone().filter(|_| !withdrawn),
            process: match phase {
                RestartPhase::Stopping if !withdrawn => Process::Stopping,
                RestartPhase::Starting => Process::Starting,
                _ if self.running => Process::Running,
                _ => Process::Stopped,
            },
            recovery: self.recovery,
            error: self.blind.clone().or_else(|| self.failure.clone()),
        };
        // The service would hold the call, since to it the restart is in hand.
        let no_wait = self.interrupted.is_some() && !withdrawn;
        let sync = AgentSync { cluster_id: self.keeper.base.cluster_id(), report, no_wait };
        if *self.states.borrow() != sync {
            self.states.send_replace(sync);
        }
    }
}
