//! Looks at an MSK cluster through MSK's API, and through Kafka's own protocol if it has a bootstrap address.

use std::collections::HashMap;

use kafconf_msk::{Destination, Error as MskError, Msk};
use kafconf_openapi::MskTarget;
use kafconf_planner::msk::Snapshot;
use kafconf_planner::{Depth, Observation};
use kafconf_registry::ClusterRecord;
use kafconf_validator::settings;
use tokio::sync::Mutex;

use crate::{Engine, Error, Result, quote};

/// A client for each cluster, by its uid, so that credentials are not fetched anew for every call.
#[derive(Default)]
pub(crate) struct MskClients(Mutex<HashMap<String, Msk>>);

#[cfg(test)]
impl MskClients {
    pub(crate) async fn insert(&self, uid: &str, client: Msk) {
        self.0.lock().await.insert(uid.to_owned(), client);
    }
}

/// Refuses a target that can never work. One that is merely silent passes.
pub(crate) async fn try_target(target: &MskTarget) -> Result<()> {
    match Msk::connect(&parse(target)?).await.describe().await {
        Ok(_) | Err(MskError::Unavailable { .. }) => Ok(()),
        Err(MskError::Unusable(reason)) => Err(Error::BadRequest(reason)),
        Err(error) => Err(unreachable(error)),
    }
}

impl Engine {
    pub(crate) async fn msk(&self, cluster: &ClusterRecord) -> Result<Msk> {
        let mut clients = self.msk_clients.0.lock().await;
        if let Some(client) = clients.get(&cluster.info.uid) {
            return Ok(client.clone());
        }
        let target = cluster.info.msk.as_ref().ok_or_else(|| Error::internal("an MSK cluster has no ARN"))?;
        let client = Msk::connect(&parse(target)?).await;
        clients.insert(cluster.info.uid.clone(), client.clone());
        Ok(client)
    }

    pub(crate) async fn msk_snapshot(&self, cluster: &ClusterRecord) -> Result<Snapshot> {
        let msk = self.msk(cluster).await?;
        let cluster = msk.describe().await.map_err(unreachable)?;
        let document = match &cluster.attached {
            Some(attached) => settings(&msk.document(attached).await.map_err(unreachable)?),
            None => Default::default(),
        };
        let version = cluster.kafka_version.parse().map_err(|_| {
            let version = quote(&cluster.kafka_version);
            Error::ClusterUnreachable(format!("MSK reports the version {version}, which this kafconf cannot read"))
        })?;
        Ok(Snapshot { cluster, version, document })
    }

    /// The brokers, if the cluster has a bootstrap address. MSK's controllers are its own, and out of our reach.
    pub(crate) async fn msk_brokers(
        &self,
        cluster: &ClusterRecord,
        depth: Depth,
        topic_keys: &[&str],
    ) -> Result<Option<Observation>> {
        if cluster.info.bootstrap.is_empty() {
            return Ok(None);
        }
        let mut observation = self.observe(cluster, depth, topic_keys).await?;
        observation.nodes.retain(|node| node.broker);
        observation.nodes.iter_mut().for_each(|node| node.controller = false);
        (observation.quorum, observation.hides_quorum) = (None, true);
        Ok(Some(observation))
    }
}

fn parse(MskTarget { arn, role_arn, endpoint_url }: &MskTarget) -> Result<Destination> {
    let is_plain = |text: &str| text.len() <= 2048 && text.bytes().all(|byte| byte.is_ascii_graphic());
    if role_arn.as_deref().is_some_and(|role| !(is_plain(role) && role.starts_with("arn:") && role.contains(":role/")))
    {
        return Err(Error::bad_request("the role's ARN must read arn:aws:iam::ACCOUNT:role/NAME"));
    }
    // The URL is shown to every viewer, so it may hold no password.
    let is_url = |url: &str| {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        is_plain(url) && rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(['@', '?', '#']))
    };
    if endpoint_url.as_deref().is_some_and(|url| !is_url(url)) {
        return Err(Error::bad_request("the endpoint must read https://HOST[:PORT][/PATH], or the same with http"));
    }
    let arn = arn.parse().map_err(|error: MskError| Error::bad_request(error.to_string()))?;
    Ok(Destination { arn, role_arn: role_arn.clone(), endpoint_url: endpoint_url.clone() })
}

pub(super) fn unreachable(error: MskError) -> Error {
    Error::ClusterUnreachable(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_or_an_endpoint_of_the_wrong_form_is_refused_unquoted() {
        let verdict = |role: Option<&str>, url: Option<&str>| {
            let arn = "arn:aws:kafka:eu-west-1:123456789012:cluster/prod/abc-2".to_owned();
            parse(&MskTarget { arn, role_arn: role.map(Into::into), endpoint_url: url.map(Into::into) })
        };
        assert!(
            verdict(Some("arn:aws:iam::123456789012:role/team/kafconf"), Some("http://127.0.0.1:7460/msk")).is_ok()
        );
        assert!(verdict(Some("kafconf"), None).is_err());
        for url in ["localhost:7460", "http://", "http://a b", "https://me:hunter2@localhost"] {
            let message = verdict(None, Some(url)).unwrap_err().to_string();
            assert!(message.contains("https://HOST") && !message.contains("hunter2"), "{url}");
        }
    }
}
