//! Puts the agents' reports and Kafka's own answers together into one observation.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kafconf_admin::{Admin, Known, Security};
use kafconf_openapi::MskTarget;
use kafconf_planner::{AgentReport, Depth, Node, Observation};
use kafconf_registry::ClusterRecord;
use kafconf_validator::Settings;
use parking_lot::Mutex;

use crate::targets::kinds;
use crate::targets::look::denied_observation;
use crate::{Engine, Error, Result};

/// A client for each cluster, by its uid.
#[derive(Default)]
pub(crate) struct Connections(Mutex<HashMap<String, Connection>>);

impl Connections {
    /// Closes the clients of every other cluster.
    pub fn keep_only(&self, clusters: &[ClusterRecord]) {
        self.0.lock().retain(|uid, _| clusters.iter().any(|cluster| cluster.info.uid == *uid));
    }
}

/// A client, and the settings that it was made from.
struct Connection {
    bootstrap: Vec<String>,
    sealed_credentials: Option<Vec<u8>>,
    msk: Option<MskTarget>,
    admin: Arc<Admin>,
}

impl Engine {
    /// A fresh look through the admin protocol, and through the agents if there are any.
    pub(crate) async fn observe(
        &self,
        cluster: &ClusterRecord,
        depth: Depth,
        topic_keys: &[&str],
    ) -> Result<Observation> {
        // The agents come first, so that Kafka's answers are never older than a report of a restart.
        let sightings = self.registry.agents(&cluster.info.name).await?;
        let inventory: Vec<_> =
            sightings.iter().map(|seen| Known::from_base(seen.node, &started_with(&seen.report))).collect();
        let mut observation = self.admin(cluster)?.observe(&inventory, depth, topic_keys).await;
        let name = cluster.info.name.clone();
        if let Some((expected, found)) = cluster.kafka_cluster_id.as_ref().zip(observation.cluster_id.clone())
            && *expected != found
        {
            let message = format!(
                "its addresses now lead to the Kafka cluster {found}, not to {expected}. Correct them with `kafconf \
                 cluster set`, or remove the cluster and add it again"
            );
            return Ok(Observation { name, ..denied_observation(depth, message) });
        }
        observation.name = name;
        for (seen, known) in sightings.into_iter().zip(inventory) {
            let nodes = &mut observation.nodes;
            let index = nodes.binary_search_by_key(&known.id, |node| node.id).unwrap_or_else(|index| {
                nodes.insert(
                    index,
                    Node { id: known.id, broker: known.broker, controller: known.controller, ..Node::default() },
                );
                index
            });
            nodes[index].agent_answers = seen.is_fresh();
            nodes[index].agent = Some(seen.report);
        }
        // A backup holds the agents' tokens and not their reports. A node without a report would pass for one without
        // an agent: drift would miss its files, and a rollout would leave them as they are.
        if cluster.ledger.restored && kinds::has_agents(cluster) {
            let with_token = self.registry.read().await?.nodes_with_agent_token(&cluster.info.name).await?;
            for node in &mut observation.nodes {
                node.awaits_agent = node.agent.is_none() && with_token.contains(&node.id);
            }
        }
        observation.cordon(&cluster.info.cordoned);
        Ok(observation)
    }

    /// Fills in the certificates of the `wanted` nodes, from handshakes that are no older than `max_age`.
    pub(crate) async fn read_certificates(
        &self,
        cluster: &ClusterRecord,
        observation: &mut Observation,
        wanted: impl Fn(&Node) -> bool,
        max_age: Duration,
    ) {
        // Without a client no node has answered.
        let Ok(admin) = self.admin(cluster) else { return };
        Box::pin(admin.read_certificates(observation, wanted, max_age)).await;
    }

    /// As [`Self::observe`], but fails if neither a node nor an agent answers.
    pub(crate) async fn reach(
        &self,
        cluster: &ClusterRecord,
        depth: Depth,
        topic_keys: &[&str],
    ) -> Result<Observation> {
        let observation = self.observe(cluster, depth, topic_keys).await?;
        require_answer(&observation)?;
        Ok(observation)
    }

    /// Remembers which Kafka cluster this is, so that no other can take its place unnoticed.
    pub(crate) async fn pin_cluster_id(&self, cluster: &ClusterRecord, id: Option<&str>) -> Result<()> {
        if cluster.kafka_cluster_id.is_some() {
            return Ok(());
        }
        let Some(id) = id else { return Ok(()) };
        let mut transaction = self.registry.write().await?;
        transaction.pin_kafka_cluster_id(&cluster.info.name, id).await?;
        Ok(transaction.commit().await?)
    }

    /// The cluster's client, which keeps its connections open between looks.
    pub(crate) fn admin(&self, cluster: &ClusterRecord) -> Result<Arc<Admin>> {
        let (bootstrap, sealed_credentials) = (cluster.info.bootstrap.clone(), cluster.sealed_credentials.clone());
        let mut connections = self.connections.0.lock();
        let msk = cluster.info.msk.clone();
        let is_current = |held: &&Connection| {
            held.bootstrap == bootstrap && held.sealed_credentials == sealed_credentials && held.msk == msk
        };
        if let Some(held) = connections.get(&cluster.info.uid).filter(is_current) {
            return Ok(held.admin.clone());
        }
        let unusable = |error: &dyn std::fmt::Display| {
            Error::ClusterUnreachable(format!("cannot connect to cluster `{}`: {error}", cluster.info.name))
        };
        let security = self.credentials(cluster)?.map(|credentials| Security::parse(credentials.properties.expose()));
        let security = security.transpose().map_err(|error| unusable(&error))?.unwrap_or_default();
        let security = kinds::signing_in(cluster, security)?;
        let admin = Arc::new(Admin::new(bootstrap.clone(), security).map_err(|error| unusable(&error))?);
        connections
            .insert(cluster.info.uid.clone(), Connection { bootstrap, sealed_credentials, msk, admin: admin.clone() });
        Ok(admin)
    }
}

/// Fails if neither a node nor an agent answers.
pub(in crate::targets) fn require_answer(observation: &Observation) -> Result<()> {
    if observation.nodes.iter().chain(&observation.cordoned).any(|node| node.answers || node.agent_answers) {
        return Ok(());
    }
    let gap = observation.gaps.first().map(|gap| gap.message.as_str());
    let why = gap.or(observation.nodes.iter().find_map(|node| node.silence.as_deref()));
    let why = why.unwrap_or("no agent has reported yet; start `kafconf agent` on each node");
    Err(Error::ClusterUnreachable(format!("nothing answers on `{}`: {why}", observation.name)))
}

/// A revision may set a node's listeners, so its base alone does not tell where it is.
fn started_with(report: &AgentReport) -> Settings {
    report.base.iter().chain(&report.started).map(|(key, value)| (key.clone(), value.clone())).collect()
}
