//! Drives every unfinished rollout, on the one replica that leads.
//!
//! Each tick starts from what is stored, so a crash, a lost lead and an operator's command need no path of their own.
//! Only the running measurements of partitions pass from tick to tick in memory, and they can be taken again.

use std::sync::Arc;
use std::time::Duration;

use kafconf_planner::{AgentReport, Execution, RolloutState, Waiting};
use kafconf_registry::Leadership;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::record::OVERTAKEN;
use super::run::Run;
use crate::clusters::stored::find;
use crate::governance::holds;
use crate::tasks::NamedTasks;
use crate::{Engine, Error, Result};

/// How often to look for work when no signal says that there is some.
const IDLE: Duration = Duration::from_secs(5);
/// A hold may last for days, in which the looks must not be a load.
const WHILE_HOLDING: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(1);

impl Engine {
    /// Drives rollouts and sends notifications while this replica leads, and looks for drift, until `stop` is cancelled.
    pub async fn run_worker(&self, stop: CancellationToken) {
        let lead = async {
            loop {
                let leadership = Arc::new(self.registry.lead().await);
                tokio::select! {
                    () = leadership.lost() => tracing::warn!("this replica no longer runs rollouts"),
                    () = self.supervise(&leadership) => {}
                    () = self.run_courier() => {}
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
        let mut drivers = NamedTasks::default();
        loop {
            let unfinished = async { self.registry.read().await?.unfinished_rollout_ids().await }.await;
            let unfinished = unfinished.inspect_err(|error| tracing::debug!(%error, "cannot list rollouts"));
            for id in unfinished.unwrap_or_default() {
                let span = tracing::info_span!("rollout", id);
                drivers.start_if_idle(&id, self.clone().drive(id.clone(), leadership.clone()).instrument(span));
            }
            let _ = timeout(IDLE, changes.next()).await;
        }
    }

    async fn drive(self, id: String, leadership: Arc<Leadership>) {
        let (mut unwatched, mut last_tick) = (true, None);
        loop {
            match Box::pin(self.attend(&id, &leadership, unwatched, &mut last_tick)).await {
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
    async fn attend(
        &self,
        id: &str,
        leadership: &Arc<Leadership>,
        unwatched: bool,
        last_tick: &mut Option<Execution>,
    ) -> Result<bool> {
        let mut reader = self.registry.read().await?;
        let Some(stored) = reader.shared_execution(id).await?.filter(|found| !found.rollout.state.is_final()) else {
            return Ok(false);
        };
        let cluster = find(&mut reader, &stored.rollout.cluster).await?;
        drop(reader);
        let name = cluster.info.name.clone();
        let mut changes = self.registry.watch_cluster(&name);
        let reports = self.reports(&name).await?;
        let mut run = Run::new(cluster, stored, last_tick.take(), self.registry.clone(), leadership.clone());

        let mut pause = IDLE;
        if run.execution.rollout.state != RolloutState::Paused {
            if unwatched {
                run.execution.wake();
            }
            run.execution.rollout.hold =
                holds::on_rollout(&run.cluster, &run.execution.rollout, kafconf_registry::now());
            pause = match self.tick(&mut run).await {
                Err(error @ (Error::MissingKey(_) | Error::ClusterUnreachable(_))) => {
                    run.execution.rollout.waiting = Some(Waiting { message: error.to_string(), ..Waiting::default() });
                    run.execution.rollout.pause(error.to_string(), kafconf_registry::now());
                    run.save().await.map(|()| Duration::ZERO)?
                }
                pause => pause?,
            };
            if run.execution.rollout.is_holding() {
                pause = pause.max(WHILE_HOLDING);
            }
        }
        if run.execution.rollout.state.is_final() {
            let settled = find(&mut self.registry.read().await?, &name).await?;
            self.refresh_status(&settled).await;
            return Ok(false);
        }
        // Our own write is a signal too, so see whether anything else has changed.
        let deadline = Instant::now() + pause;
        while !pause.is_zero() && self.reports(&name).await? == reports {
            let untouched =
                self.registry.read().await?.rollout_version(id).await? == Some(run.execution.rollout.version);
            if !untouched || timeout_at(deadline, changes.next()).await.is_err() {
                break;
            }
        }
        *last_tick = run.into_saved();
        Ok(true)
    }

    async fn reports(&self, cluster: &str) -> Result<Vec<AgentReport>> {
        Ok(self.registry.agents(cluster).await?.into_iter().map(|seen| seen.report).collect())
    }
}
