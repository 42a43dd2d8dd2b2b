//! Registers the bundled fleet as cluster `local`.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use kafconf_openapi::{AgentNode, ClusterKind, LOCAL_CLUSTER, NewToken, Secret};
use kafconf_planner::NodeId;
use kafconf_registry::{AuditEvent, ClusterRecord, sha256};

use crate::access::tokens::{insert, new_token_secret, token_from};
use crate::clusters::stored::new_record;
use crate::targets::kinds;
use crate::{Engine, Error, Result};

/// The nodes that `kafconf up` runs.
#[derive(Clone, Debug)]
pub struct LocalFleet {
    /// The id that its storage was formatted with, if known.
    pub kafka_cluster_id: Option<String>,
    pub bootstrap: Vec<String>,
    pub nodes: Vec<NodeId>,
}

impl Engine {
    /// Returns a fresh token for each node's agent. What is stored of `local` stays, unless it is of another fleet.
    pub async fn register_local_fleet(&self, fleet: LocalFleet) -> Result<BTreeMap<NodeId, Secret>> {
        let mut transaction = self.registry.write().await?;
        let stored = transaction.cluster(LOCAL_CLUSTER).await?;
        if stored.as_ref().is_some_and(|stored| !kinds::has_agents(stored)) {
            let message = "a cluster `local` that is not the bundled fleet is registered; remove it under `kafconf serve`, \
                           or use another --data-dir";
            return Err(Error::conflict("cluster-exists", message));
        }
        let mut cluster = match stored.filter(|stored| may_be(stored, fleet.kafka_cluster_id.as_deref())) {
            Some(cluster) => cluster,
            None => {
                transaction.delete_cluster(LOCAL_CLUSTER).await?;
                transaction.revoke_agent_tokens(LOCAL_CLUSTER).await?;
                let event = AuditEvent::by_service("cluster.add", LOCAL_CLUSTER).on_cluster(LOCAL_CLUSTER);
                transaction.audit(&event.detail("the bundled fleet")).await?;
                new_record(LOCAL_CLUSTER, ClusterKind::Fleet)
            }
        };
        cluster.info.bootstrap = fleet.bootstrap;
        cluster.info.probe.get_or_insert(true);
        cluster.kafka_cluster_id = fleet.kafka_cluster_id.or(cluster.kafka_cluster_id);
        transaction.put_cluster(&cluster).await?;

        let mut secrets = BTreeMap::new();
        for node in fleet.nodes {
            let (name, secret) = (format!("local-agent-{node}"), new_token_secret());
            let agent = Some(AgentNode { cluster: LOCAL_CLUSTER.to_owned(), node });
            match transaction.token(&name).await? {
                Some(token) if token.agent == agent => {
                    transaction.replace_token_hash(&name, &sha256(secret.expose().as_bytes())).await?;
                }
                Some(_) => {
                    let message = format!("the bundled fleet needs the token name `{name}`; revoke that token");
                    return Err(Error::conflict("token-exists", message));
                }
                None => {
                    let event = AuditEvent::by_service("token.create", &name);
                    let token = token_from(NewToken { name, agent, ..NewToken::default() }, AuditEvent::SERVICE)?;
                    insert(&mut transaction, &token, &secret, None, &event).await?;
                }
            }
            secrets.insert(node, secret);
        }
        transaction.commit().await?;
        self.local_fleet.store(true, Ordering::Relaxed);
        Ok(secrets)
    }

    /// Whether the cluster of this name is the bundled fleet, and this process runs it.
    pub(crate) fn is_bundled_fleet(&self, name: &str) -> bool {
        name == LOCAL_CLUSTER && self.local_fleet.load(Ordering::Relaxed)
    }
}

/// Whether nothing shows `cluster` to be another Kafka cluster than the one with this id.
pub(crate) fn may_be(cluster: &ClusterRecord, kafka_cluster_id: Option<&str>) -> bool {
    cluster.kafka_cluster_id.as_deref().zip(kafka_cluster_id).is_none_or(|(stored, given)| stored == given)
}
