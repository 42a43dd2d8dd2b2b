//! Where the use cases part ways between Kafka's admin protocol and MSK's API.

use std::time::Duration;

use kafconf_openapi::ClusterKind;
use kafconf_planner::{BlockerCode, Depth, Ledger, Observation, Plan, RolloutOptions, Target, Topic, Work, msk};
use kafconf_registry::ClusterRecord;
use kafconf_validator::{KafkaVersion, Platform};

use super::look::ClusterLook;
use crate::rollouts::run::Run;
use crate::{Engine, Error, Result};

/// A plan, and what a rollout of it needs besides.
pub(crate) struct Planned {
    pub plan: Plan,
    pub work: Work,
    /// The cluster's ledger, having taken stock of what the plan saw. It is stored if the rollout starts.
    pub ledger: Ledger,
    /// Kafka's own id for the cluster that was planned for.
    pub kafka_cluster_id: Option<String>,
}

/// Whether a plan is a rollback. No signal holds up the way back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Back,
}

impl Engine {
    /// Plans `target`, or with none, the state before kafconf.
    pub(crate) async fn plan_on(
        &self,
        cluster: &ClusterRecord,
        target: Option<&Target>,
        options: RolloutOptions,
        direction: Direction,
    ) -> Result<Planned> {
        let nothing = Target { text: Vec::new(), platform: Platform::Kafka, kafka_version: KafkaVersion::default() };
        let (to_origin, target) = (target.is_none(), target.unwrap_or(&nothing));
        let (mut planned, observation) = if cluster.info.kind == ClusterKind::Msk {
            let ledger = cluster.ledger.taking_stock_on_msk(&self.msk_snapshot(cluster).await?);
            let stocked = ClusterRecord { ledger: ledger.clone(), ..cluster.clone() };
            let (plan, work, observation) = self.plan_msk(&stocked, target, to_origin, options, direction).await?;
            (Planned { plan, work, ledger, kafka_cluster_id: None }, observation)
        } else {
            let topic_keys = kafconf_planner::topic_keys(target, &cluster.ledger);
            let observation = self.reach(cluster, Depth::Partitions, &topic_keys).await?;
            let ledger = cluster.ledger.taking_stock(&observation);
            let (mut plan, work) = kafconf_planner::plan(target, &ledger, &observation, options);
            self.add_exposure(cluster, &observation, &mut plan).await;
            if !msk::unset_keys(target).is_empty() {
                plan.notes
                    .push("`# kafconf: unset` acts only on MSK's configurations, and this cluster has none".to_owned());
            }
            (Planned { plan, work, ledger, kafka_cluster_id: observation.cluster_id.clone() }, Some(observation))
        };
        let strays = cluster.ledger.warn_of_strays(&planned.ledger, &planned.plan);
        planned.plan.warnings.extend(strays);
        if direction == Direction::Forward {
            self.add_signals(cluster, observation.as_ref(), options, &mut planned.plan).await?;
            let suspects = planned.ledger.risk_of_keeping_suspects(target, &planned.plan);
            planned.plan.risks.extend(suspects);
            planned.plan.seal(target);
        } else {
            // The agent starts the node from its last good base, so the way back stays open.
            planned.plan.blockers.retain(|blocker| blocker.code != BlockerCode::UnbootableBase);
        }
        Ok(planned)
    }

    /// Works on a rollout once, and says how long to leave it.
    pub(crate) async fn tick(&self, run: &mut Run) -> Result<Duration> {
        match run.execution.work {
            Work::Kafka(_) => self.tick_kafka(run).await,
            Work::Msk(_) => self.tick_msk(run).await,
            Work::MskRestart(_) => self.tick_msk_restart(run).await,
        }
    }

    /// The topics as the brokers show them, with the values of `keys`.
    pub(crate) async fn topics_of(&self, cluster: &ClusterRecord, keys: &[&str]) -> Result<Vec<Topic>> {
        let name = &cluster.info.name;
        let seen = self.observe_nodes(cluster, Depth::Partitions, keys).await?;
        if seen.gaps.is_empty() && seen.brokers().any(|node| node.answers) {
            return Ok(seen.topics);
        }
        let why = seen.gaps.first().map_or("no broker answers", |gap| &gap.message);
        Err(Error::ClusterUnreachable(format!("kafconf cannot see the topics of `{name}`: {why}")))
    }

    /// A look over Kafka's own protocol at the nodes that are within our reach.
    pub(crate) async fn observe_nodes(
        &self,
        cluster: &ClusterRecord,
        depth: Depth,
        keys: &[&str],
    ) -> Result<Observation> {
        if cluster.info.kind == ClusterKind::Msk
            && let Some(brokers) = self.msk_brokers(cluster, depth, keys).await?
        {
            return Ok(brokers);
        }
        self.observe(cluster, depth, keys).await
    }

    /// A look for people to read, in which silence is part of the picture.
    pub(crate) async fn look_at(&self, cluster: &ClusterRecord, depth: Depth) -> Result<ClusterLook> {
        if cluster.info.kind != ClusterKind::Msk {
            return self.observe(cluster, depth, &[]).await.map(ClusterLook::Kafka);
        }
        let (snapshot, brokers) = tokio::try_join!(self.msk_snapshot(cluster), self.msk_brokers(cluster, depth, &[]))?;
        Ok(ClusterLook::Msk(Box::new(snapshot), brokers))
    }

    /// As [`Self::look_at`], but fails if nothing answers.
    pub(crate) async fn survey(&self, cluster: &ClusterRecord, depth: Depth) -> Result<ClusterLook> {
        let look = Box::pin(self.look_at(cluster, depth)).await?;
        look.require_answer()?;
        Ok(look)
    }
}
