//! Registering, changing and removing clusters.

use kafconf_admin::{Admin, Security};
use kafconf_openapi::{AUTO_BOOTSTRAP, ClusterUpdate, Credentials, NewCluster, Page, PageQuery, Role};
use kafconf_registry::{ClusterRecord, Reader};

use super::stored::{find, new_record, require_idle};
use crate::governance::policy;
use crate::input::{check_bake, check_name};
use crate::targets::kinds;
use crate::{Caller, Engine, Error, Result, quote};

const MAX_BOOTSTRAP: usize = 100;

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

    /// How to sign in to a cluster's Kafka.
    pub fn credentials(&self, cluster: &ClusterRecord) -> Result<Option<Credentials>> {
        let Some(sealed) = &cluster.sealed_credentials else { return Ok(None) };
        let opened = self.keys.open(&cluster.info.uid, sealed);
        let (json, _) = opened.ok_or_else(|| Error::MissingKey(format!("cluster `{}`", cluster.info.name)))?;
        serde_json::from_str(json.expose()).map_err(|_| Error::internal("stored credentials cannot be parsed"))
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

    /// Gives `cluster` what the update says of how it is reached, and tries that. Returns the update with the addresses
    /// and credentials that were found for it, if MSK was to be asked.
    async fn try_way_in(&self, cluster: &mut ClusterRecord, mut update: ClusterUpdate) -> Result<ClusterUpdate> {
        kinds::set_msk_options(cluster, &update)?;
        if kinds::is_live(cluster) && cluster.info.bootstrap.is_empty() {
            update.bootstrap.get_or_insert_with(|| vec![AUTO_BOOTSTRAP.to_owned()]);
        }
        if update.bootstrap.as_ref().is_some_and(|bootstrap| *bootstrap == [AUTO_BOOTSTRAP]) {
            if cluster.info.msk.is_some() {
                self.set_connection(cluster, None, update.credentials.as_ref())?;
            }
            let (bootstrap, credentials) = self.find_brokers(cluster).await?;
            (update.bootstrap, update.credentials) = (Some(bootstrap), Some(credentials));
        }
        if update.bootstrap.is_some()
            || update.credentials.is_some()
            || update.role_arn.is_some()
            || update.external_id.is_some()
        {
            self.set_connection(cluster, update.bootstrap.as_deref(), update.credentials.as_ref())?;
            self.try_connection(cluster).await?;
        }
        Ok(update)
    }

    /// Refuses settings that can never work. A cluster that is merely silent passes: it may be down, or not built yet.
    async fn try_connection(&self, cluster: &ClusterRecord) -> Result<()> {
        let bad = |error: &dyn std::error::Error| Error::bad_request(error.to_string());
        kinds::try_api(cluster).await?;
        let credentials = self.credentials(cluster)?;
        let properties = credentials.as_ref().map_or("", |credentials| credentials.properties.expose());
        let security = kinds::signing_in(cluster, Security::parse(properties).map_err(|error| bad(&error))?)?;
        let admin = Admin::new(cluster.info.bootstrap.clone(), security).map_err(|error| bad(&error))?;
        match (admin.ping().await, &cluster.kafka_cluster_id) {
            (Err(error), _) if !error.is_silence() => Err(Error::ClusterUnreachable(error.to_string())),
            (Ok(found), Some(known)) if found != *known => {
                let message = format!(
                    "that address leads to Kafka cluster {}, but `{}` is {}; check it, or add that cluster under a name \
                     of its own",
                    quote(&found),
                    cluster.info.name,
                    quote(known),
                );
                Err(Error::conflict("wrong-cluster", message))
            }
            _ => Ok(()),
        }
    }

    /// Checks and sets whichever is given.
    fn set_connection(
        &self,
        cluster: &mut ClusterRecord,
        bootstrap: Option<&[String]>,
        credentials: Option<&Credentials>,
    ) -> Result<()> {
        if let Some(bootstrap) = bootstrap {
            cluster.info.bootstrap = addresses(bootstrap)?;
        }
        kinds::require_address(cluster)?;
        if let Some(credentials) = credentials {
            let json = serde_json::to_string(credentials).map_err(Error::internal)?.into();
            let given = !credentials.properties.expose().trim().is_empty();
            cluster.sealed_credentials = given.then(|| self.keys.seal(&cluster.info.uid, &json)).transpose()?;
        }
        Ok(())
    }
}

async fn require_free(reader: &mut Reader, name: &str) -> Result<()> {
    if reader.cluster(name).await?.is_none() {
        return Ok(());
    }
    let message = format!("there is a cluster `{name}` already; change it with `kafconf cluster set`, or remove it");
    Err(Error::conflict("cluster-exists", message))
}

/// Splits lists as in `bootstrap.servers`, and checks that each entry ends in a port.
fn addresses(bootstrap: &[String]) -> Result<Vec<String>> {
    let addresses: Vec<_> = bootstrap.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
    if addresses.len() > MAX_BOOTSTRAP {
        return Err(Error::BadRequest(format!("`bootstrap` is limited to {MAX_BOOTSTRAP} addresses")));
    }
    let checked = |address: &str| {
        let is_host = |host: &str| (1..=255).contains(&host.len()) && host.bytes().all(|byte| byte.is_ascii_graphic());
        match address.rsplit_once(':') {
            Some((host, port)) if is_host(host) && port.parse::<std::num::NonZeroU16>().is_ok() => {
                Ok(address.to_owned())
            }
            _ => Err(Error::BadRequest(format!("{} is not an address; write HOST:PORT", quote(address)))),
        }
    };
    addresses.into_iter().map(checked).collect()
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
