//! One node of a cluster: cordoning it, retiring it, and whether somebody else may stop it.

use kafconf_openapi::{CanStopRequest, NodeStanding, Role};
use kafconf_planner::{Depth, NodeId, Observation, RolloutState, StopVerdict, survey, words};
use kafconf_registry::{AuditEvent, ClusterRecord};

use super::stored::{find, require_idle, unfinished_rollout, unfinished_rollout_among};
use crate::rollouts::record::accepting;
use crate::targets::kinds;
use crate::{Caller, Engine, Error, Result};

impl Engine {
    /// From now on no rollout touches the node or waits for it, and the gate counts it as away.
    pub async fn cordon_node(&self, caller: &Caller, name: &str, node: NodeId) -> Result<NodeStanding> {
        let event = event(caller, "node.cordon", name, node);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, name).await?;
            kinds::require_own_nodes(&cluster)?;
            if !cluster.info.cordoned.contains(&node) {
                require_known(&self.reach(&cluster, Depth::Partitions, &[]).await?, node)?;
            }
            self.set_cordon(name, node, true, &event).await?;
            Ok(NodeStanding { node, cordoned: true, ..NodeStanding::default() })
        })
        .await
    }

    /// Nothing on the node changes. The answer says what the next apply would bring it.
    pub async fn uncordon_node(&self, caller: &Caller, name: &str, node: NodeId) -> Result<NodeStanding> {
        let event = event(caller, "node.uncordon", name, node);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Operator, name).await?;
            kinds::require_own_nodes(&cluster)?;
            let observation = self.observe(&cluster, Depth::Partitions, &[]).await?;
            if !cluster.info.cordoned.contains(&node) {
                require_known(&observation, node)?;
            }
            let missed =
                survey::missed(&self.applied_settings(&cluster).await?, node, &observation.with_node_back(node));
            self.set_cordon(name, node, false, &event).await?;
            Ok(NodeStanding { node, missed, ..NodeStanding::default() })
        })
        .await
    }

    /// Forgets a node that has left the cluster for good, and revokes its agent's tokens.
    pub async fn retire_node(&self, caller: &Caller, name: &str, node: NodeId) -> Result<NodeStanding> {
        let event = event(caller, "node.retire", name, node);
        self.auditing_refusal(&event, async {
            let cluster = self.cluster_record(caller, Role::Admin, name).await?;
            kinds::require_own_nodes(&cluster)?;
            if self.is_bundled_fleet(name) {
                let message = "`kafconf up` runs this fleet, and would start the node again; cordon it instead";
                return Err(Error::conflict("cluster-is-bundled", message));
            }
            let observation = self.reach(&cluster, Depth::Partitions, &[]).await?;
            let has_token = self.registry.read().await?.nodes_with_agent_token(name).await?.contains(&node);
            if !has_token && !cluster.info.cordoned.contains(&node) {
                require_known(&observation, node)?;
            }
            if let Some(tie) = observation.tie_to(node) {
                let message = format!("node {node} is not retired, since {tie}. Until then, cordon it");
                return Err(Error::conflict("node-in-use", message));
            }

            let mut transaction = self.registry.write().await?;
            require_idle(&mut transaction, name).await?;
            let mut cluster = find(&mut transaction, name).await?;
            cluster.info.cordoned.retain(|id| *id != node);
            cluster.ledger.failed.remove(&node);
            transaction.put_cluster(&cluster).await?;
            transaction.forget_agent(name, node).await?;
            transaction.audit(&event).await?;
            transaction.commit().await?;
            Ok(NodeStanding { node, retired: true, ..NodeStanding::default() })
        })
        .await
    }

    /// The gate's answer, for a stop that somebody else makes. Only a yes is audited, since callers poll.
    pub async fn can_stop(
        &self,
        caller: &Caller,
        name: &str,
        node: NodeId,
        request: CanStopRequest,
    ) -> Result<StopVerdict> {
        let cluster = self.cluster_record(caller, Role::Viewer, name).await?;
        let look = self.survey(&cluster, Depth::Gate).await?;
        let observation = look.observation().ok_or_else(|| {
            let way_out = format!("`kafconf cluster set {name} --bootstrap HOST:PORT`");
            Error::ClusterUnreachable(format!("MSK's API shows no partitions; let kafconf see them with {way_out}"))
        })?;
        let verdict = kafconf_planner::can_stop(node, &request.accept, observation);
        let mut verdict = verdict.ok_or_else(|| unknown(observation, node))?;
        verdict.reasons.extend(self.rollout_in_the_way(&cluster, observation.cluster_id.as_deref()).await?);
        verdict.reasons.extend(look.busy());
        verdict.can_stop = verdict.reasons.is_empty();
        if verdict.can_stop {
            self.record(&event(caller, "node.can-stop", name, node).detail(accepting(&request.accept))).await?;
        }
        Ok(verdict)
    }

    /// A rollout may stop another node at any moment, and so may a paused one once it is resumed. That holds for one
    /// under another name of the same Kafka cluster too.
    async fn rollout_in_the_way(&self, cluster: &ClusterRecord, seen_id: Option<&str>) -> Result<Option<String>> {
        // A name that was added while the cluster was silent has no stored id yet.
        let kafka_id = cluster.kafka_cluster_id.as_deref().or(seen_id);
        let mut reader = self.registry.read().await?;
        let mut same = reader.clusters().await?;
        same.retain(|other| {
            other.info.name == cluster.info.name
                || (kafka_id.is_some() && other.kafka_cluster_id.as_deref() == kafka_id)
        });
        let id = unfinished_rollout_among(&mut reader, &same).await?;
        Ok(id.map(|id| format!("rollout {id} holds the cluster, and may stop another node")))
    }

    async fn set_cordon(&self, name: &str, node: NodeId, cordoned: bool, event: &AuditEvent) -> Result<()> {
        let mut transaction = self.registry.write().await?;
        let holder = unfinished_rollout(&mut transaction, name).await?;
        if let Some(rollout) = holder.filter(|rollout| rollout.state != RolloutState::Paused) {
            let id = rollout.id;
            let message =
                format!("rollout {id} is at work on `{name}`; wait for it, or `kafconf rollout pause {id}` first");
            return Err(Error::conflict("rollout-in-progress", message));
        }
        let mut cluster = find(&mut transaction, name).await?;
        cluster.info.cordoned.retain(|id| *id != node);
        if cordoned {
            cluster.info.cordoned.push(node);
        }
        cluster.info.cordoned.sort_unstable();
        transaction.put_cluster(&cluster).await?;
        transaction.audit(event).await?;
        Ok(transaction.commit().await?)
    }
}

fn event(caller: &Caller, action: &'static str, cluster: &str, node: NodeId) -> AuditEvent {
    caller.event(action, format!("node {node}")).on_cluster(cluster)
}

fn require_known(observation: &Observation, node: NodeId) -> Result<()> {
    observation.node(node).map(drop).ok_or_else(|| unknown(observation, node))
}

fn unknown(observation: &Observation, node: NodeId) -> Error {
    let mut known: Vec<NodeId> = observation.nodes.iter().chain(&observation.cordoned).map(|node| node.id).collect();
    known.sort_unstable();
    let known = if known.is_empty() { "no node that kafconf can see".to_owned() } else { words::nodes(&known) };
    Error::UnknownNode { cluster: observation.name.clone(), node, known }
}
