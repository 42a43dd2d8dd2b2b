//! The stored record of a cluster.

use kafconf_openapi::{ClusterInfo, ClusterKind, PageQuery, Policy, RolloutFilter};
use kafconf_planner::{Ledger, Rollout};
use kafconf_registry::{ClusterRecord, Reader, now};

use crate::{Error, Result};

pub(crate) fn new_record(name: &str, kind: ClusterKind) -> ClusterRecord {
    let info = ClusterInfo {
        name: name.to_owned(),
        uid: uuid::Uuid::new_v4().to_string(),
        kind,
        bootstrap: Vec::new(),
        msk: None,
        accepted_risks: Vec::new(),
        probe: None,
        bake_seconds: None,
        cordoned: Vec::new(),
        policy: Policy::default(),
        created_at: now(),
    };
    ClusterRecord { info, sealed_credentials: None, kafka_cluster_id: None, ledger: Ledger::default() }
}

pub(crate) async fn find(reader: &mut Reader, name: &str) -> Result<ClusterRecord> {
    reader.cluster(name).await?.ok_or_else(|| Error::UnknownCluster(name.to_owned()))
}

/// Newest first.
pub(crate) async fn latest_rollouts(reader: &mut Reader, cluster: &str, most: u32) -> Result<Vec<Rollout>> {
    let filter = RolloutFilter { cluster: Some(cluster.to_owned()), configuration: None };
    Ok(reader.rollouts(&filter, &[], &PageQuery::first(most)).await?.items)
}

pub(crate) async fn latest_rollout(reader: &mut Reader, cluster: &str) -> Result<Option<Rollout>> {
    Ok(latest_rollouts(reader, cluster, 1).await?.pop())
}

/// The rollout that holds the cluster.
pub(crate) async fn unfinished_rollout(reader: &mut Reader, name: &str) -> Result<Option<Rollout>> {
    Ok(reader.unfinished_execution(name).await?.map(|execution| execution.rollout))
}

/// The id of a rollout that holds any of these clusters.
pub(crate) async fn unfinished_rollout_among(
    reader: &mut Reader,
    clusters: &[ClusterRecord],
) -> Result<Option<String>> {
    for cluster in clusters {
        if let Some(rollout) = unfinished_rollout(reader, &cluster.info.name).await? {
            return Ok(Some(rollout.id));
        }
    }
    Ok(None)
}

/// No rollout holds the cluster.
pub(crate) async fn require_idle(reader: &mut Reader, name: &str) -> Result<()> {
    match unfinished_rollout(reader, name).await? {
        Some(rollout) => Err(Error::RolloutInProgress { cluster: name.to_owned(), id: rollout.id }),
        None => Ok(()),
    }
}
