//! Plans for an MSK cluster, and the ticks of its rollouts.

use std::time::Duration;

use jiff::SignedDuration;
use kafconf_msk::Error as MskError;
use kafconf_planner::msk::{self, Conditions, Inputs, Next, Progress};
use kafconf_planner::{Depth, Execution, OnFailure, Plan, RolloutOptions, Stage, Target, Work};
use kafconf_registry::{ClusterRecord, now};
use kafconf_validator::{Settings, settings};

use super::observe::unreachable;
use crate::rollouts::run::Run;
use crate::{Engine, Result};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

impl Engine {
    /// Plans `target`, which is empty if the aim is the state before kafconf: `to_origin`.
    pub(crate) async fn plan_msk(
        &self,
        cluster: &ClusterRecord,
        target: &Target,
        to_origin: bool,
        options: RolloutOptions,
    ) -> Result<(Plan, Progress)> {
        let ledger = &cluster.ledger;
        let topic_keys = kafconf_planner::topic_keys(target, ledger);
        let (snapshot, observation) =
            tokio::try_join!(self.msk_snapshot(cluster), self.msk_brokers(cluster, Depth::Partitions, &topic_keys))?;
        let origin = if to_origin { self.origin_document(cluster).await? } else { None };
        let (mut plan, progress) = msk::plan(&Inputs {
            snapshot: &snapshot,
            observation: observation.as_ref(),
            memory: &ledger.msk,
            target,
            origin: origin.as_ref(),
            options: &options,
        });
        plan.pending |= plan.valid && ledger.history.last().is_none_or(|success| success.hash != target.hash());
        if let Some(observation) = &observation {
            self.add_exposure(cluster, observation, &mut plan).await;
        }
        Ok((plan, progress))
    }

    /// Works on a rollout once, and says how long to leave it.
    pub(crate) async fn tick_msk(&self, run: &mut Run) -> Result<Duration> {
        let Execution { rollout, work: Work::Msk(progress) } = &run.execution else { return Ok(LONGEST_PAUSE) };
        let mut progress = progress.clone();
        let client = self.msk(&run.cluster).await?;
        let brokers = match progress.push.needs_health() {
            true => self.msk_brokers(&run.cluster, Depth::Partitions, &[]).await?,
            false => None,
        };
        let look = client.look(&progress.push).await;
        let conditions = Conditions {
            now: now(),
            bake: SignedDuration::from_secs(rollout.options.bake_seconds.into()),
            patience: self.patience.pause_after.try_into().unwrap_or(SignedDuration::MAX),
            revert_on_failure: rollout.options.on_failure == OnFailure::Rollback,
            aborting: rollout.aborting,
            unhealthy: brokers.as_ref().and_then(msk::unhealthy),
        };
        let label = format!("kafconf rollout {} by {}", rollout.id, rollout.author);

        let was_updating = progress.push.following().is_some();
        let nodes = rollout.steps.first().map(|step| step.nodes.clone()).unwrap_or_default();

        // A write to AWS rests on what an earlier tick has stored.
        let next = progress.push.step(&look, &conditions);
        if !matches!(next, Next::Report(_)) {
            run.require_lead()?;
        }
        let report = client.perform(next, &mut progress.push, &label, &conditions).await;
        let rollout = &mut run.execution.rollout;
        // MSK does not say which broker it is at, so all of them enter and leave an update together.
        let stage = match (was_updating, progress.push.following().is_some()) {
            (false, true) => Some((Stage::Start, "MSK has begun to restart the brokers")),
            (true, false) => Some((Stage::Done, "MSK's operation has ended")),
            _ => None,
        };
        progress.show(report, rollout, now());
        if let Some((stage, message)) = stage {
            rollout.record(now(), &nodes, stage, message.to_owned());
        }

        // An operation takes seconds on a stand-in and an hour on MSK, and throttling calls for backing off.
        let since = rollout.events.last().map_or(rollout.created_at, |event| event.at);
        let waited = Duration::try_from(now().duration_since(since)).unwrap_or_default();
        let pause = rollout.waiting.as_ref().map(|_| (waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        run.execution.work = Work::Msk(progress);
        run.save().await?;
        Ok(pause.unwrap_or_default())
    }

    /// What was attached before our first write, unless somebody has deleted it since.
    async fn origin_document(&self, cluster: &ClusterRecord) -> Result<Option<Settings>> {
        let Some(origin) = &cluster.ledger.msk.origin else { return Ok(None) };
        match self.msk(cluster).await?.document(origin).await {
            Ok(document) => Ok(Some(settings(&document))),
            Err(MskError::Refused { .. }) => Ok(None),
            Err(error) => Err(unreachable(error)),
        }
    }
}
