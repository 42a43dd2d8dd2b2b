//! Where the use cases part ways between Kafka's admin protocol and MSK's API.

use std::time::Duration;

use kafconf_openapi::{ClusterKind, LOCAL_CLUSTER};
use kafconf_planner::{
    ClusterStatus, Depth, DriftReport, Import, Observation, Plan, RolloutOptions, Target, ValueGrid, Work, msk, survey,
};
use kafconf_registry::{ClusterRecord, now};
use kafconf_validator::{KafkaVersion, Platform, Settings};

use super::Run;
use crate::{Engine, Result};

/// A plan, and what a rollout of it needs besides.
pub(crate) struct Planned {
    pub plan: Plan,
    pub work: Work,
    /// Kafka's own id for the cluster that was planned for.
    pub kafka_cluster_id: Option<String>,
}

/// One look at a cluster.
pub(super) enum Sight {
    Kafka(Observation),
    Msk(Box<msk::Snapshot>, Option<Observation>),
}

impl Engine {
    /// Plans `target`, or with none, the state before kafconf.
    pub(super) async fn plan_on(
        &self,
        cluster: &ClusterRecord,
        target: Option<&Target>,
        options: RolloutOptions,
    ) -> Result<Planned> {
        let nothing = Target { text: Vec::new(), platform: Platform::Kafka, kafka_version: KafkaVersion::default() };
        let (to_origin, target) = (target.is_none(), target.unwrap_or(&nothing));
        if cluster.info.kind == ClusterKind::Msk {
            let (plan, progress) = self.plan_msk(cluster, target, to_origin, options).await?;
            return Ok(Planned { plan, work: Work::Msk(Box::new(progress)), kafka_cluster_id: None });
        }
        let topic_keys = kafconf_planner::topic_keys(target, &cluster.ledger);
        let observation = self.reach(cluster, Depth::Partitions, &topic_keys).await?;
        let (mut plan, work) = kafconf_planner::plan(target, &cluster.ledger, &observation, options);
        self.add_exposure(cluster, &observation, &mut plan).await;
        Ok(Planned { plan, work, kafka_cluster_id: observation.cluster_id })
    }

    /// Works on a rollout once, and says how long to leave it.
    pub(super) async fn tick(&self, run: &mut Run) -> Result<Duration> {
        match run.execution.work {
            Work::Kafka(_) => self.tick_kafka(run).await,
            Work::Msk(_) => self.tick_msk(run).await,
        }
    }

    /// A look for people to read. Unless it `must_reach` the cluster, silence is part of the picture.
    pub(super) async fn survey(&self, cluster: &ClusterRecord, depth: Depth, must_reach: bool) -> Result<Sight> {
        match cluster.info.kind {
            ClusterKind::Msk => {
                let (snapshot, brokers) =
                    tokio::try_join!(self.msk_snapshot(cluster), self.msk_brokers(cluster, depth, &[]))?;
                Ok(Sight::Msk(Box::new(snapshot), brokers))
            }
            _ if must_reach => self.reach(cluster, depth, &[]).await.map(Sight::Kafka),
            _ => self.observe(cluster, depth, &[]).await.map(Sight::Kafka),
        }
    }
}

impl Sight {
    /// The platform and version of a configuration that is first made for this cluster.
    pub fn terms(&self, cluster: &ClusterRecord) -> (Platform, KafkaVersion) {
        match self {
            Self::Msk(snapshot, _) => (snapshot.platform(), snapshot.version.clone()),
            Self::Kafka(observation) => {
                let platform = if cluster.info.name == LOCAL_CLUSTER { Platform::Msk } else { Platform::Kafka };
                (platform, observation.release().map(Into::into).unwrap_or_default())
            }
        }
    }

    /// What Kafka's own protocol showed, unless the cluster is on MSK and has no bootstrap address.
    pub fn observation(&self) -> Option<&Observation> {
        match self {
            Self::Kafka(observation) => Some(observation),
            Self::Msk(_, brokers) => brokers.as_ref(),
        }
    }

    /// Every node is there, and nobody else is at work on them.
    pub fn is_whole(&self) -> bool {
        self.observation().is_none_or(|seen| !seen.nodes.is_empty() && seen.down().is_empty())
            && !matches!(self, Self::Msk(snapshot, _) if !snapshot.cluster.is_active())
    }

    pub fn status(&self) -> ClusterStatus {
        match self {
            Self::Kafka(observation) => survey::status(observation, now()),
            Self::Msk(snapshot, brokers) => msk::status(snapshot, brokers.as_ref(), now()),
        }
    }

    pub fn drift(&self, applied: &Settings) -> DriftReport {
        match self {
            Self::Kafka(observation) => survey::drift(applied, observation, now()),
            Self::Msk(snapshot, brokers) => msk::drift(applied, snapshot, brokers.as_ref(), now()),
        }
    }

    pub fn values(&self, applied: &Settings) -> ValueGrid {
        match self {
            Self::Kafka(observation) => survey::values(applied, observation),
            Self::Msk(snapshot, brokers) => msk::values(applied, snapshot, brokers.as_ref()),
        }
    }

    pub fn import(&self) -> Import {
        match self {
            Self::Kafka(observation) => survey::import(observation),
            Self::Msk(snapshot, brokers) => msk::import(snapshot, brokers.as_ref()),
        }
    }
}
