//! Where the use cases part ways between Kafka's admin protocol and MSK's API.

use std::time::Duration;

use kafconf_openapi::{ClusterKind, LOCAL_CLUSTER};
use kafconf_planner::{Depth, Observation, Plan, RolloutOptions, Target, Work};
use kafconf_registry::ClusterRecord;
use kafconf_validator::{KafkaVersion, Platform};

use super::Run;
use crate::{Engine, Error, Result};

/// A plan, and what a rollout of it needs besides.
pub(crate) struct Planned {
    pub plan: Plan,
    pub work: Work,
    /// Kafka's own id for the cluster that was planned for.
    pub kafka_cluster_id: Option<String>,
}

impl Engine {
    /// Plans `target`, or with none, the state before kafconf.
    pub(super) async fn plan_on(
        &self,
        cluster: &ClusterRecord,
        target: Option<&Target>,
        options: RolloutOptions,
    ) -> Result<Planned> {
        if cluster.info.kind == ClusterKind::Msk {
            return Err(no_msk());
        }
        let nothing = Target { text: Vec::new(), platform: Platform::Kafka, kafka_version: KafkaVersion::default() };
        let target = target.unwrap_or(&nothing);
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
            Work::Msk(_) => Err(no_msk()),
        }
    }

    /// A look for people to read. Unless it `must_reach` the cluster, silence is part of the picture.
    pub(super) async fn survey(&self, cluster: &ClusterRecord, depth: Depth, must_reach: bool) -> Result<Observation> {
        match cluster.info.kind {
            ClusterKind::Msk => Err(no_msk()),
            _ if must_reach => self.reach(cluster, depth, &[]).await,
            _ => self.observe(cluster, depth, &[]).await,
        }
    }

    /// The platform and version of a configuration that is first made for this cluster.
    pub(super) async fn cluster_terms(&self, cluster: &ClusterRecord) -> Result<(Platform, KafkaVersion)> {
        if cluster.info.kind == ClusterKind::Msk {
            return Err(no_msk());
        }
        let release = self.reach(cluster, Depth::Nodes, &[]).await?.release();
        let platform = if cluster.info.name == LOCAL_CLUSTER { Platform::Msk } else { Platform::Kafka };
        Ok((platform, release.map(Into::into).unwrap_or_default()))
    }
}

fn no_msk() -> Error {
    Error::bad_request("this build cannot drive MSK")
}
