//! How a cluster is reached: its addresses and credentials, and trying them before they are stored.

use kafconf_admin::{Admin, Security};
use kafconf_openapi::{AUTO_BOOTSTRAP, ClusterUpdate, Credentials};
use kafconf_registry::ClusterRecord;

use crate::targets::kinds;
use crate::{Engine, Error, Result, quote};

const MAX_BOOTSTRAP: usize = 100;

impl Engine {
    /// How to sign in to a cluster's Kafka.
    pub fn credentials(&self, cluster: &ClusterRecord) -> Result<Option<Credentials>> {
        let Some(sealed) = &cluster.sealed_credentials else { return Ok(None) };
        let json = self.keys.unseal(&cluster.info.uid, sealed, format!("cluster `{}`", cluster.info.name))?;
        serde_json::from_str(json.expose()).map_err(|_| Error::internal("stored credentials cannot be parsed"))
    }

    /// Gives `cluster` what the update says of how it is reached, and tries that. Returns the update with the addresses
    /// and credentials that were found for it, if MSK was to be asked.
    pub(super) async fn try_way_in(
        &self,
        cluster: &mut ClusterRecord,
        mut update: ClusterUpdate,
    ) -> Result<ClusterUpdate> {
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
    async fn try_connection(&self, cluster: &mut ClusterRecord) -> Result<()> {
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
            // Until this is known, the cluster's rules would not bind its other names.
            (Ok(found), None) if !found.is_empty() && kinds::shares_rollout_lock(cluster) => {
                cluster.kafka_cluster_id = Some(found);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Checks and sets whichever is given.
    pub(super) fn set_connection(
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
            let given = !credentials.properties.expose().trim().is_empty();
            cluster.sealed_credentials =
                given.then(|| self.keys.seal_json(&cluster.info.uid, credentials)).transpose()?;
        }
        Ok(())
    }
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
