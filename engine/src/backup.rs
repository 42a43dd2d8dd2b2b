//! Backing up and restoring the registry, and keeping stored credentials under the current key.

use std::io::{BufRead, Write};

use kafconf_openapi::{LOCAL_CLUSTER, PageQuery, Restored};
use kafconf_planner::Ledger;
use kafconf_registry::{ClusterRecord, MonitorRecord, Transaction, WebhookRecord, now};

use crate::clusters::local_fleet::may_be;
use crate::governance::approval;
use crate::monitors::endpoint;
use crate::notifications::receiver;
use crate::rollouts::record::{Transition, record};
use crate::targets::kinds;
use crate::{Caller, Engine, Error, Result};

impl Engine {
    pub async fn backup(&self, caller: &Caller, out: &mut (dyn Write + Send)) -> Result<()> {
        let event = caller.event("backup.create", "registry");
        self.auditing_refusal(&event, async {
            caller.require_full_admin()?;
            self.registry.backup(out).await?;
            // A full disk is the very time that a backup has to work.
            if let Err(error) = self.record(&event).await {
                tracing::error!(%error, "cannot audit a backup");
            }
            Ok(())
        })
        .await
    }

    /// Refuses a caller who may not restore, before their backup has been received.
    pub async fn may_restore(&self, caller: &Caller) -> Result<()> {
        let event = caller.event("backup.restore", "registry");
        self.auditing_refusal(&event, async { caller.require_full_admin() }).await
    }

    /// Restores all of a backup or nothing. Rollouts that were under way when it was made are given up, so that
    /// nothing touches a node until somebody applies again.
    pub async fn restore(&self, caller: &Caller, input: &mut (dyn BufRead + Send), replace: bool) -> Result<Restored> {
        let event = caller.event("backup.restore", "registry");
        self.auditing_refusal(&event, async {
            caller.require_full_admin()?;
            let mut transaction = self.registry.write().await?;
            let (bundled, others): (Vec<_>, Vec<_>) = (transaction.clusters().await?.into_iter())
                .partition(|cluster| self.is_bundled_fleet(&cluster.info.name));
            let empty = others.is_empty()
                && transaction.configurations(&PageQuery::first(1)).await?.items.is_empty()
                && transaction.webhooks().await?.is_empty();
            if !empty && !replace {
                let message = "this service has configurations, clusters or webhooks, which a restore would discard; \
                               restore into an empty one, or back this one up and pass --replace";
                return Err(Error::conflict("not-empty", message));
            }
            if let Some(execution) = transaction.unfinished_executions().await?.pop() {
                return Err(Error::RolloutInProgress { cluster: execution.rollout.cluster, id: execution.rollout.id });
            }

            // What the agents have said still holds, and without it every plan would be blocked until they call again.
            let mut reports = Vec::new();
            for ClusterRecord { info, .. } in bundled.iter().chain(&others) {
                reports.push((info.clone(), transaction.hold_reports(&info.name).await?));
            }

            let mut restored = transaction.restore(input).await?;
            restored.warnings.extend(abandon_rollouts(&mut transaction).await?);
            approval::lapse_after_restore(&mut transaction).await?;
            for running in bundled {
                restored.warnings.extend(keep_running_fleet(&mut transaction, running).await?);
            }
            for ClusterRecord { info, ledger, .. } in transaction.clusters().await? {
                transaction.set_ledger(&info.name, &Ledger { restored: true, ..ledger }).await?;
                let is_bundled = self.is_bundled_fleet(&info.name);
                for (before, held) in &reports {
                    if before.name == info.name && (before.uid == info.uid || is_bundled) {
                        transaction.put_back_reports(held).await?;
                    }
                }
            }
            restored.warnings.extend(self.reseal_in(&mut transaction).await?.iter().map(Error::to_string));
            let detail = format!("{} revisions, {} clusters", restored.revisions, restored.clusters);
            transaction.audit(&event.clone().detail(detail)).await?;
            transaction.commit().await?;
            Ok(restored)
        })
        .await
    }

    /// Encrypts anew whatever an older key encrypted. Returns an [`Error::MissingKey`] for each that no key opens.
    pub async fn reseal(&self) -> Result<Vec<Error>> {
        let mut transaction = self.registry.write().await?;
        let unopened = self.reseal_in(&mut transaction).await?;
        transaction.commit().await?;
        Ok(unopened)
    }

    async fn reseal_in(&self, transaction: &mut Transaction) -> Result<Vec<Error>> {
        let mut unopened = Vec::new();
        let mut renew = |owner: &str, sealed: &[u8], label: String| match self.keys.open(owner, sealed) {
            Some((_, true)) => Ok(None),
            Some((secret, false)) => self.keys.seal(owner, &secret).map(Some),
            None => {
                unopened.push(Error::MissingKey(label));
                Ok(None)
            }
        };
        for cluster in transaction.clusters().await? {
            for monitor in transaction.monitors(&cluster.info.name).await? {
                let name = &monitor.info.name;
                let (owner, label) = (endpoint::owner(&cluster, name), endpoint::label(&cluster, name));
                if let Some(sealed_endpoint) = renew(&owner, &monitor.sealed_endpoint, label)? {
                    transaction.put_monitor(&cluster.info.name, &MonitorRecord { sealed_endpoint, ..monitor }).await?;
                }
            }
            if let Some(sealed) = &cluster.sealed_credentials
                && let Some(sealed) = renew(&cluster.info.uid, sealed, format!("cluster `{}`", cluster.info.name))?
            {
                transaction.put_cluster(&ClusterRecord { sealed_credentials: Some(sealed), ..cluster }).await?;
            }
        }
        for webhook in transaction.webhooks().await? {
            let (owner, label) = (receiver::owner(&webhook.info.name), receiver::label(&webhook.info.name));
            if let Some(sealed_receiver) = renew(&owner, &webhook.sealed_receiver, label)? {
                transaction.put_webhook(&WebhookRecord { sealed_receiver, ..webhook }).await?;
            }
        }
        for key in transaction.access_keys().await? {
            let id = key.token.access_key_id.unwrap_or_default();
            if let Some(sealed) = renew(&id, &key.sealed_secret, format!("token `{}`", key.token.name))? {
                transaction.reseal_access_key(&id, &sealed).await?;
            }
        }
        Ok(unopened)
    }
}

/// Returns a warning for each.
async fn abandon_rollouts(transaction: &mut Transaction) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for mut execution in transaction.unfinished_executions().await? {
        execution.abandon(now());
        record(transaction, &mut execution, Transition::Progressed).await?;
        let (id, name) = (&execution.rollout.id, &execution.rollout.cluster);
        warnings.push(format!("rollout {id} was under way and is given up; see `kafconf drift {name}`, then apply"));
    }
    Ok(warnings)
}

/// Under `kafconf up`, `local` must go on meaning the nodes that run here. Returns a warning if the backup's did not.
async fn keep_running_fleet(transaction: &mut Transaction, running: ClusterRecord) -> Result<Option<String>> {
    let restored = transaction.cluster(LOCAL_CLUSTER).await?;
    let same =
        |cluster: &&ClusterRecord| kinds::has_agents(cluster) && may_be(cluster, running.kafka_cluster_id.as_deref());
    if let Some(mut cluster) = restored.as_ref().filter(same).cloned() {
        cluster.info.bootstrap = running.info.bootstrap;
        cluster.info.probe = cluster.info.probe.or(running.info.probe);
        transaction.put_cluster(&cluster).await?;
        return Ok(None);
    }
    // The revisions that its history names are gone, but the values that kafconf displaced are still to be put back.
    let ledger = Ledger { history: Vec::new(), sources: Default::default(), last_source: None, ..running.ledger };
    transaction.delete_cluster(LOCAL_CLUSTER).await?;
    transaction.put_cluster(&ClusterRecord { ledger, ..running }).await?;
    Ok(restored
        .map(|_| "the backup's `local` was another fleet than this one, so nothing counts as applied".to_owned()))
}
