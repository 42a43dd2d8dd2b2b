//! Drives every unfinished rollout, on the one replica that leads.
//!
//! Each tick starts from what is stored, so a crash, a lost lead and an operator's command need no path of their own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kafconf_planner::{AgentReport, Execution, RolloutState, Waiting};
use kafconf_registry::{AuditEvent, ClusterRecord, Leadership, Registry};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::clusters::find;
use crate::{Engine, Error, Result};

/// How often to look for work when no signal says that there is some.
const IDLE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
const OVERTAKEN: &str = "rollout-overtaken";

/// A rollout in the worker's hands for one tick.
pub(crate) struct Run {
    pub cluster: ClusterRecord,
    pub execution: Execution,
    stored: Execution,
    registry: Registry,
    leadership: Arc<Leadership>,
}

impl Run {
    /// Stores the rollout if it has changed, and with its end the cluster's ledger. Fails if somebody else has stored
    /// it meanwhile; the next tick then starts from their version.
    pub async fn save(&mut self) -> Result<()> {
        self.require_lead()?;
        if self.execution == self.stored {
            return Ok(());
        }
        let mut transaction = self.registry.write().await?;
        if !transaction.update_execution(&mut self.execution).await? {
            return Err(Error::conflict(OVERTAKEN, "the rollout was changed meanwhile"));
        }
        let rollout = &self.execution.rollout;
        if rollout.state.is_final() {
            self.cluster = find(&mut transaction, &rollout.cluster).await?;
            self.execution.settle(&mut self.cluster.ledger);
            transaction.set_ledger(&rollout.cluster, &self.cluster.ledger).await?;
        }
        if !rollout.state.is_under_way() {
            let action = if rollout.state.is_final() { "rollout.end" } else { "rollout.pause" };
            let reason = rollout.reason.as_deref().and_then(|reason| reason.lines().next());
            let detail =
                reason.map_or(rollout.state.name().to_owned(), |reason| format!("{}: {reason}", rollout.state.name()));
            tracing::info!(outcome = detail, "the rollout has stopped");
            transaction
                .audit(&AuditEvent::by_service(action, &rollout.id).on_cluster(&rollout.cluster).detail(detail))
                .await?;
        }
        transaction.commit().await?;
        for event in rollout.events.iter().skip(self.stored.rollout.events.len()) {
            tracing::debug!(nodes = ?event.nodes, stage = ?event.stage, event.message);
        }
        self.stored = self.execution.clone();
        Ok(())
    }

    /// Call this just before any act that the database cannot fence. A replica that was frozen knows that it has lost.
    pub fn require_lead(&self) -> Result<()> {
        self.leadership.is_held().then_some(()).ok_or_else(|| Error::conflict(OVERTAKEN, "another replica leads now"))
    }
}

impl Engine {
    /// Drives rollouts while this replica leads, and looks for drift, until `stop` is cancelled.
    pub async fn run_worker(&self, stop: CancellationToken) {
        let lead = async {
            loop {
                let leadership = Arc::new(self.registry.lead().await);
                tokio::select! {
                    () = leadership.lost() => tracing::warn!("this replica no longer runs rollouts"),
                    () = self.supervise(&leadership) => {}
                }
            }
        };
        tokio::select! {
            () = stop.cancelled() => {}
            () = lead => {}
            () = self.survey_on_timer() => {}
        }
    }

    /// Keeps one task on each unfinished rollout. Dropping this ends them.
    async fn supervise(&self, leadership: &Arc<Leadership>) {
        let mut changes = self.registry.watch_clusters();
        let mut tasks = JoinSet::new();
        let mut driven: HashMap<String, AbortHandle> = HashMap::new();
        loop {
            while tasks.try_join_next().is_some() {}
            driven.retain(|_, task| !task.is_finished());
            let unfinished = async { self.registry.read().await?.unfinished_rollout_ids().await };
            for id in unfinished
                .await
                .inspect_err(|error| tracing::debug!(%error, "cannot list rollouts"))
                .unwrap_or_default()
            {
                driven.entry(id.clone()).or_insert_with(|| {
                    let span = tracing::info_span!("rollout", id);
                    tasks.spawn(self.clone().drive(id, leadership.clone()).instrument(span))
                });
            }
            let _ = timeout(IDLE, changes.next()).await;
        }
    }

    async fn drive(self, id: String, leadership: Arc<Leadership>) {
        let mut unwatched = true;
        loop {
            match self.attend(&id, &leadership, unwatched).await {
                Ok(true) => unwatched = false,
                Ok(false) => return,
                Err(Error::Conflict { code: OVERTAKEN, .. }) if leadership.is_held() => {}
                Err(error) => {
                    tracing::warn!(%error, "cannot work on the rollout; trying again");
                    unwatched = true;
                    sleep(RETRY).await;
                }
            }
        }
    }

    /// One tick and the wait after it. False once the rollout has ended.
    async fn attend(&self, id: &str, leadership: &Arc<Leadership>, unwatched: bool) -> Result<bool> {
        let mut reader = self.registry.read().await?;
        let Some(stored) = reader.execution(id).await?.filter(|found| !found.rollout.state.is_final()) else {
            return Ok(false);
        };
        let cluster = find(&mut reader, &stored.rollout.cluster).await?;
        drop(reader);
        let name = cluster.info.name.clone();
        let mut changes = self.registry.watch_cluster(&name);
        let reports = self.reports(&name).await?;
        let (registry, leadership) = (self.registry.clone(), leadership.clone());
        let mut run = Run { cluster, execution: stored.clone(), stored, registry, leadership };

        let mut pause = IDLE;
        if run.execution.rollout.state != RolloutState::Paused {
            if unwatched {
                run.execution.wake();
            }
            pause = match self.tick(&mut run).await {
                Err(error @ (Error::MissingKey(_) | Error::ClusterUnreachable(_))) => {
                    run.execution.rollout.waiting = Some(Waiting { message: error.to_string(), ..Waiting::default() });
                    run.execution.rollout.pause(error.to_string(), kafconf_registry::now());
                    run.save().await.map(|()| Duration::ZERO)?
                }
                pause => pause?,
            };
        }
        if run.execution.rollout.state.is_final() {
            self.refresh_status(&run.cluster).await;
            return Ok(false);
        }
        // Our own write is a signal too, so see whether anything else has changed.
        let deadline = Instant::now() + pause;
        while !pause.is_zero() && self.reports(&name).await? == reports {
            let untouched = self.registry.read().await?.rollout_version(id).await? == Some(run.stored.rollout.version);
            if !untouched || timeout_at(deadline, changes.next()).await.is_err() {
                break;
            }
        }
        Ok(true)
    }

    async fn reports(&self, cluster: &str) -> Result<Vec<AgentReport>> {
        Ok(self.registry.agents(cluster).await?.into_iter().map(|seen| seen.report).collect())
    }
}
