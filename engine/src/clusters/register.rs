//! Registering, changing and removing clusters.

use kafconf_openapi::{ClusterUpdate, NewCluster, Page, PageQuery, Role};
use kafconf_registry::{ClusterRecord, Reader};

use super::stored::{find, new_record, require_idle};
use crate::governance::policy;
use crate::input::{check_bake, check_name};
use crate::targets::kinds;
use crate::{Caller, Engine, Error, Result, quote};

impl Engine {
    /// What is stored about a cluster, if the caller has `role` on it.
    pub async fn cluster_record(&self, caller: &Caller, role: Role, name: &str) -> Result<ClusterRecord> {
        caller.require_on(role, name)?;
        find(&mut self.registry.read().await?, name).await
    }

    /// What is stored about the clusters that the caller may see, by name.
    pub async fn cluster_records(&self, caller: &Caller, page: &PageQuery) -> Result<Page<ClusterRecord>> {
        caller.require(Role::Viewer)?;
        Ok(self.registry.read().await?.cluster_page(caller.scope(), page).await?)
    }

    pub async fn add_cluster(&self, caller: &Caller, request: NewCluster) -> Result<ClusterRecord> {
        let NewCluster { name, bootstrap, credentials, fleet, msk } = request;
        let event = caller.event("cluster.add", &name).on_cluster(&name);
        self.auditing_refusal(&event, async {
            caller.require_on(Role::Admin, &name)?;
            check_name(&name)?;
            let kind = kinds::of_new_cluster(fleet, msk.as_ref())?;
            require_free(&mut self.registry.read().await?, &name).await?;
            let mut cluster = new_record(&name, kind);
            cluster.info.msk = msk;
            // A cluster that is to take live changes, and has no address, gets those that MSK gives.
            let bootstrap = (!bootstrap.is_empty() || !kinds::is_live(&cluster)).then_some(bootstrap);
            let way_in = ClusterUpdate { bootstrap, credentials, ..ClusterUpdate::default() };
            Box::pin(self.try_way_in(&mut cluster, way_in)).await?;

            let mut transaction = self.registry.write().await?;
            require_free(&mut transaction, &name).await?;
            transaction.put_cluster(&cluster).await?;
            transaction.audit(&event.clone().detail(format!("kind {}", kind.as_str()))).await?;
            transaction.commit().await?;
            Ok(cluster)
        })
        .await
    }

    pub async fn update_cluster(&self, caller: &Caller, name: &str, update: ClusterUpdate) -> Result<ClusterRecord> {
        let event = caller.event("cluster.set", name).on_cluster(name);
        self.auditing_refusal(&event, async {
            caller.require_on(Role::Admin, name)?;
            check_bake(update.bake_seconds)?;
            let event = event.clone().detail(describe(&update));
            let mut trial = find(&mut self.registry.read().await?, name).await?;
            let update = Box::pin(self.try_way_in(&mut trial, update)).await?;

            let mut transaction = self.registry.write().await?;
            let mut cluster = find(&mut transaction, name).await?;
            if update.fleet && !kinds::has_agents(&cluster) {
                kinds::give_agents(&mut cluster)?;
                require_idle(&mut transaction, name).await?;
            }
            if kinds::is_live(&cluster) && update.bootstrap.as_ref().is_some_and(Vec::is_empty) {
                // A live rollout would lose its way back.
                require_idle(&mut transaction, name).await?;
            }
            kinds::set_msk_options(&mut cluster, &update)?;
            if let Some(mut accept) = update.accept {
                accept.sort();
                accept.dedup();
                cluster.info.accepted_risks = accept;
            }
            cluster.info.probe = update.probe.or(cluster.info.probe);
            cluster.info.bake_seconds = update.bake_seconds.or(cluster.info.bake_seconds);
            self.set_connection(&mut cluster, update.bootstrap.as_deref(), update.credentials.as_ref())?;
            let mut event = event;
            if let Some(update) = &update.policy {
                event = event.and_detail(policy::update(&mut transaction, caller, &mut cluster, update).await?);
            }
            transaction.put_cluster(&cluster).await?;
            transaction.audit(&event).await?;
            transaction.commit().await?;
            Ok(cluster)
        })
        .await
    }

    /// Forgets a cluster and its rollouts, and revokes its agents' tokens. Kafka keeps running as it is.
    pub async fn remove_cluster(&self, caller: &Caller, name: &str) -> Result<()> {
        let event = caller.event("cluster.remove", name).on_cluster(name);
        self.auditing_refusal(&event, async {
            caller.require_on(Role::Admin, name)?;
            if self.is_bundled_fleet(name) {
                let message = "`local` is the fleet that this `kafconf up` runs; remove it under `kafconf serve`";
                return Err(Error::conflict("cluster-is-bundled", message));
            }
            let mut transaction = self.registry.write().await?;
            find(&mut transaction, name).await?;
            require_idle(&mut transaction, name).await?;
            transaction.delete_cluster(name).await?;
            transaction.revoke_agent_tokens(name).await?;
            transaction.audit(&event).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }
}

async fn require_free(reader: &mut Reader, name: &str) -> Result<()> {
    if reader.cluster(name).await?.is_none() {
        return Ok(());
    }
    let message = format!("there is a cluster `{name}` already; change it with `kafconf cluster set`, or remove it");
    Err(Error::conflict("cluster-exists", message))
}

fn describe(update: &ClusterUpdate) -> String {
    let accept = update.accept.as_ref().map(|codes| codes.iter().map(|code| code.code()).collect::<Vec<_>>());
    let parts = [
        accept.map(|codes| format!("accepted risks: [{}]", codes.join(", "))),
        update.bootstrap.as_ref().map(|bootstrap| format!("bootstrap: [{}]", bootstrap.join(", "))),
        update.credentials.as_ref().map(|_| "credentials replaced".to_owned()),
        update.role_arn.as_ref().map(|role| format!("role {}", quote(role))),
        update.external_id.as_ref().map(|_| "external id replaced".to_owned()),
        update.live.map(|on| format!("live {}", if on { "on" } else { "off" })),
        update.fleet.then(|| "kind fleet".to_owned()),
        update.probe.map(|on| format!("probe {}", if on { "on" } else { "off" })),
        update.bake_seconds.map(|seconds| format!("bake {seconds} s")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
