//! Whether a request may start a rollout now.

use kafconf_planner::{Plan, RiskCode, Rollout, RolloutOptions, RolloutRef};
use kafconf_registry::{ClusterRecord, Reader, now};

use super::requested::Requested;
use crate::clusters::stored::{unfinished_rollout, unfinished_rollout_among};
use crate::governance::prerequisites::Grounds;
use crate::targets::kinds;
use crate::{Caller, Error, Result};

/// A request for a rollout or a rollback, once its target is known.
pub(super) struct StartRequest {
    pub requested: Requested,
    /// Of unsaved text.
    pub description: Option<String>,
    pub rollback: bool,
    pub undoes_last_change: bool,
    pub undoes: Option<RolloutRef>,
    pub source: Option<String>,
    pub idempotency_key: Option<String>,
    pub plan_id: Option<String>,
    pub accept: Vec<RiskCode>,
    pub options: RolloutOptions,
    pub grounds: Grounds,
}

/// The rollout that this request repeats. Fails if another one holds the cluster.
pub(super) async fn joinable(reader: &mut Reader, cluster: &str, start: &StartRequest) -> Result<Option<Rollout>> {
    if let Some(key) = &start.idempotency_key
        && let Some(rollout) = reader.rollout_by_key(cluster, key).await?
    {
        return Ok(Some(rollout));
    }
    let Some(holder) = unfinished_rollout(reader, cluster).await? else { return Ok(None) };
    let is_same_source = start.source.is_some() && holder.source == start.source;
    if is_same_source && holder.target_hash == start.requested.hash() {
        return Ok(Some(holder));
    }
    Err(Error::RolloutInProgress { cluster: cluster.to_owned(), id: holder.id })
}

/// One Kafka cluster may be registered under several names, and still takes one rollout at a time.
pub(super) async fn require_no_twin_at_work(
    reader: &mut Reader,
    cluster: &ClusterRecord,
    kafka_cluster_id: &str,
) -> Result<()> {
    let twins = twins(reader, cluster, kafka_cluster_id).await?;
    match unfinished_rollout_among(reader, &twins).await? {
        Some(id) => Err(Error::RolloutInProgress { cluster: cluster.info.name.clone(), id }),
        None => Ok(()),
    }
}

/// A second name with laxer rules would be a way round those of the first.
pub(super) async fn require_no_ruled_twin(
    reader: &mut Reader,
    caller: &Caller,
    cluster: &ClusterRecord,
    kafka_cluster_id: &str,
) -> Result<()> {
    let is_stricter = |twin: &ClusterRecord| cluster.info.policy.is_laxer_than(&twin.info.policy, now());
    let Some(twin) = twins(reader, cluster, kafka_cluster_id).await?.into_iter().find(is_stricter) else {
        return Ok(());
    };
    let (name, twin) = (&cluster.info.name, caller.name_of(&twin.info.name));
    let message = format!(
        "`{name}` is the same Kafka cluster as `{twin}`, which has a rule for changes that `{name}` lacks; \
         make the change under that name, or give both the same rules"
    );
    Err(Error::conflict("ruled-under-another-name", message))
}

/// Every registration of this Kafka cluster, this one included.
async fn twins(reader: &mut Reader, cluster: &ClusterRecord, kafka_cluster_id: &str) -> Result<Vec<ClusterRecord>> {
    if !kinds::shares_rollout_lock(cluster) {
        return Ok(Vec::new());
    }
    let is_twin = |other: &ClusterRecord| {
        kinds::shares_rollout_lock(other) && other.kafka_cluster_id.as_deref() == Some(kafka_cluster_id)
    };
    Ok(reader.clusters().await?.into_iter().filter(is_twin).collect())
}

/// Lets a plan through only if it is the one that the caller saw, can be applied, and has no risk left unaccepted.
pub(super) fn admit(plan: &Plan, plan_id: Option<&str>, accept: &[RiskCode]) -> Result<()> {
    let unaccepted: Vec<_> = plan.risks.iter().filter(|risk| !accept.contains(&risk.code)).cloned().collect();
    if !plan.valid {
        Err(Error::Invalid(plan.findings.clone()))
    } else if plan_id.is_some_and(|id| id != plan.plan_id) {
        Err(Error::PlanStale)
    } else if !plan.blockers.is_empty() {
        Err(Error::Blocked(plan.blockers.clone()))
    } else if !unaccepted.is_empty() {
        Err(Error::RisksNotAccepted(unaccepted))
    } else {
        Ok(())
    }
}
