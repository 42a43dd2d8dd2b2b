//! What each kind of cluster allows and needs.

use kafconf_admin::Security;
use kafconf_openapi::{ClusterKind, ClusterUpdate, MskTarget};
use kafconf_planner::words;
use kafconf_registry::ClusterRecord;

use crate::{Error, Result};

/// The kind of a cluster that is added with these options.
pub(crate) fn of_new_cluster(fleet: bool, msk: Option<&MskTarget>) -> Result<ClusterKind> {
    match (fleet, msk) {
        (true, Some(_)) => Err(Error::bad_request("MSK runs no agents; give `fleet` or `msk`, not both")),
        (true, None) => Ok(ClusterKind::Fleet),
        (false, Some(_)) => Ok(ClusterKind::Msk),
        (false, None) => Ok(ClusterKind::Kafka),
    }
}

pub(crate) fn has_agents(cluster: &ClusterRecord) -> bool {
    cluster.info.kind == ClusterKind::Fleet
}

pub(crate) fn require_agents(cluster: &ClusterRecord) -> Result<()> {
    if has_agents(cluster) {
        return Ok(());
    }
    let name = &cluster.info.name;
    let message = format!("`{name}` was not added with --fleet, so it has no agents; see `kafconf cluster set --help`");
    Err(Error::conflict("not-a-fleet", message))
}

/// MSK restarts and replaces its brokers as it sees fit.
pub(crate) fn require_own_nodes(cluster: &ClusterRecord) -> Result<()> {
    if cluster.info.kind == ClusterKind::Msk {
        return Err(Error::bad_request("MSK looks after its brokers itself, so none can be cordoned or retired"));
    }
    Ok(())
}

/// Turns the cluster into a fleet.
pub(crate) fn give_agents(cluster: &mut ClusterRecord) -> Result<()> {
    if cluster.info.kind == ClusterKind::Msk {
        return Err(Error::bad_request("MSK runs no agents, so this cluster cannot become a fleet"));
    }
    cluster.info.kind = ClusterKind::Fleet;
    Ok(())
}

/// Agents and MSK's API tell where a cluster is. Any other needs an address.
pub(crate) fn require_address(cluster: &ClusterRecord) -> Result<()> {
    if cluster.info.kind == ClusterKind::Kafka && cluster.info.bootstrap.is_empty() {
        return Err(Error::bad_request("say where the cluster is: give --bootstrap, --fleet or --msk-arn"));
    }
    Ok(())
}

/// Refuses an MSK target that can never work.
pub(crate) async fn try_api(cluster: &ClusterRecord) -> Result<()> {
    match &cluster.info.msk {
        Some(target) => super::msk::try_target(target).await,
        None => Ok(()),
    }
}

/// On MSK, an IAM sign-in goes by the cluster's role and region.
pub(crate) fn signing_in(cluster: &ClusterRecord, security: Security) -> Result<Security> {
    match &cluster.info.msk {
        Some(target) => super::msk::as_cluster(security, target),
        None => Ok(security),
    }
}

/// Whether changes go live on a cluster on MSK.
pub(crate) fn is_live(cluster: &ClusterRecord) -> bool {
    cluster.info.msk.as_ref().is_some_and(|target| target.live)
}

/// On MSK, the keys that kafconf holds by overrides, apart from MSK's configuration.
pub(crate) fn live_keys(cluster: &ClusterRecord) -> Vec<String> {
    match cluster.info.msk {
        Some(_) => cluster.ledger.owned.keys().cloned().collect(),
        None => Vec::new(),
    }
}

/// Sets the options that only a cluster on MSK has.
pub(crate) fn set_msk_options(cluster: &mut ClusterRecord, update: &ClusterUpdate) -> Result<()> {
    let Some(target) = &mut cluster.info.msk else {
        if update.role_arn.is_some() || update.external_id.is_some() || update.live.is_some() {
            return Err(Error::bad_request("--role-arn, --external-id and --live are for a cluster on MSK"));
        }
        return Ok(());
    };
    let given = |text: &String| (!text.is_empty()).then(|| text.clone());
    if let Some(role) = &update.role_arn {
        target.role_arn = given(role);
        if target.role_arn.is_none() {
            target.external_id = None;
        }
    }
    if let Some(id) = &update.external_id {
        target.external_id = given(id);
    }
    target.live = update.live.unwrap_or(target.live);
    if update.bootstrap.as_ref().is_some_and(Vec::is_empty) {
        if update.live == Some(true) {
            return Err(Error::bad_request(
                "live changes need a bootstrap address, so it cannot be dropped with them on",
            ));
        }
        if !cluster.ledger.owned.is_empty() {
            let (name, keys) = (&cluster.info.name, words::list(cluster.ledger.owned.keys()));
            let message = format!(
                "overrides of kafconf's hold {keys}, and MSK's API cannot reach those. First run `kafconf cluster set \
                 {name} --live off` and apply the revision again, which moves them into MSK's configuration"
            );
            return Err(Error::conflict("live-values", message));
        }
        target.live = false;
    }
    Ok(())
}

/// Whether its rollouts must wait for those under other names of the same Kafka cluster. MSK keeps its own updates
/// apart.
pub(crate) fn shares_rollout_lock(cluster: &ClusterRecord) -> bool {
    cluster.info.kind != ClusterKind::Msk
}
