//! Clusters as people and monitors see them: what is stored, together with how they are doing.

use kafconf_openapi::{Cluster, Page, PageQuery, Role, RolloutFilter};
use kafconf_planner::{ClusterStatus, NodeId, Rollout, RolloutState};
use kafconf_registry::ClusterRecord;

use super::stored::latest_rollout;
use crate::governance::policy;
use crate::targets::kinds;
use crate::{Caller, Engine, Result};

/// What is known of a cluster without asking it.
#[derive(Clone, Debug)]
pub struct ClusterHealth {
    pub name: String,
    pub latest_rollout: Option<RolloutState>,
    /// Whether each node's agent has been heard from lately.
    pub agents: Vec<(NodeId, bool)>,
    /// From this replica's last look, if it has had one.
    pub status: Option<ClusterStatus>,
}

impl Engine {
    /// From a fresh look.
    pub async fn cluster(&self, caller: &Caller, name: &str) -> Result<Cluster> {
        let status = self.cluster_status(caller, name).await?;
        self.with_status(caller, self.cluster_record(caller, Role::Viewer, name).await?, status).await
    }

    /// By name, each as it was last seen.
    pub async fn clusters(&self, caller: &Caller, page: &PageQuery) -> Result<Page<Cluster>> {
        let Page { items: records, next_cursor } = self.cluster_records(caller, page).await?;
        let mut items = Vec::new();
        for record in records {
            let status = self.last_status(&record.info.name).unwrap_or_default();
            items.push(self.with_status(caller, record, status).await?);
        }
        Ok(Page { items, next_cursor })
    }

    /// Newest first.
    pub async fn rollouts(&self, caller: &Caller, filter: &RolloutFilter, page: &PageQuery) -> Result<Page<Rollout>> {
        match &filter.cluster {
            Some(cluster) => self.cluster_record(caller, Role::Viewer, cluster).await.map(drop)?,
            None => caller.require(Role::Viewer)?,
        }
        Ok(self.registry.read().await?.rollouts(filter, caller.scope(), page).await?)
    }

    /// The cluster's newest rollout, ended or not.
    pub async fn latest_rollout(&self, caller: &Caller, name: &str) -> Result<Option<Rollout>> {
        self.cluster_record(caller, Role::Viewer, name).await?;
        latest_rollout(&mut self.registry.read().await?, name).await
    }

    pub async fn cluster_health(&self, caller: &Caller) -> Result<Vec<ClusterHealth>> {
        caller.require(Role::Viewer)?;
        let clusters = self.registry.read().await?.clusters().await?;
        let mut health = Vec::new();
        for name in clusters.into_iter().map(|cluster| cluster.info.name).filter(|name| caller.sees(name)) {
            let latest = latest_rollout(&mut self.registry.read().await?, &name).await?;
            let agents = self.registry.agents(&name).await?;
            health.push(ClusterHealth {
                latest_rollout: latest.map(|rollout| rollout.state),
                agents: agents.iter().map(|agent| (agent.node, agent.is_fresh())).collect(),
                status: self.last_status(&name),
                name,
            });
        }
        Ok(health)
    }

    async fn with_status(&self, caller: &Caller, mut record: ClusterRecord, status: ClusterStatus) -> Result<Cluster> {
        record.info.policy = policy::shown(caller, record.info.policy);
        let holder = self.registry.read().await?.unfinished_execution(&record.info.name).await?;
        Ok(Cluster {
            live_keys: kinds::live_keys(&record),
            has_credentials: record.sealed_credentials.is_some(),
            applied: record.ledger.applied().cloned(),
            rollout: holder.map(|execution| execution.rollout.id),
            info: record.info,
            status,
        })
    }
}
