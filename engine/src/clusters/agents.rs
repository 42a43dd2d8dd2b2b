//! The service's side of the agent protocol.
//!
//! A directive exists only inside a running rollout. With none, and so also after a restore, no agent is told anything.

use kafconf_openapi::agent::{AgentReply, AgentSync, HOLD};
use kafconf_planner::{AgentReport, Depth, Directive, NodeId};
use kafconf_registry::{ClusterRecord, now};
use tokio::time::{Instant, timeout_at};

use crate::clusters::stored::find;
use crate::input::check_text;
use crate::targets::kinds;
use crate::{Caller, Engine, Error, Result, quote};

const CLUSTER_ID_CHARS: usize = 128;

impl Engine {
    /// Records an agent's report, and holds its request until there is something new for it to do.
    pub async fn sync_agent(&self, caller: &Caller, name: &str, node: NodeId, sync: AgentSync) -> Result<AgentReply> {
        caller.require_agent(name, node)?;
        let deadline = Instant::now() + HOLD;
        let cluster = find(&mut self.registry.read().await?, name).await?;
        kinds::require_agents(&cluster)?;
        check_node(node, &sync.report)?;
        self.check_membership(&cluster, node, sync.cluster_id.as_deref()).await?;
        self.registry.report_agent(name, node, &sync.report).await?;

        let mut changes = self.registry.watch_cluster(name);
        let mut held = !sync.no_wait;
        loop {
            let execution = self.registry.read().await?.shared_unfinished_execution(name).await?;
            let directive = execution.and_then(|execution| execution.directive(node, now()));
            if !held || directive.as_ref().is_some_and(|directive| is_news(directive, &sync.report)) {
                return Ok(AgentReply { directive });
            }
            held = timeout_at(deadline, changes.next()).await.is_ok();
        }
    }

    /// Refuses a node whose storage belongs to another Kafka cluster.
    async fn check_membership(&self, cluster: &ClusterRecord, node: NodeId, claimed: Option<&str>) -> Result<()> {
        check_text("cluster_id", claimed, CLUSTER_ID_CHARS)?;
        let Some(claimed) = claimed else { return Ok(()) };
        let mut known = cluster.kafka_cluster_id.clone();
        if known.is_none() {
            // Where the operator has given addresses, the cluster behind them decides, not the first agent to call.
            known = match cluster.info.bootstrap.is_empty() {
                true => Some(claimed.to_owned()),
                false => self.admin(cluster)?.observe(&[], Depth::Nodes, &[]).await.cluster_id,
            };
            self.pin_cluster_id(cluster, known.as_deref()).await?;
        }
        let Some(known) = known.filter(|known| known != claimed) else { return Ok(()) };
        let message = format!(
            "node {node} belongs to the Kafka cluster {}, and `{}` is {}; check --cluster and --base-file",
            quote(claimed),
            cluster.info.name,
            quote(&known),
        );
        Err(Error::conflict("wrong-cluster", message))
    }
}

/// Refuses a base file that names another node.
fn check_node(node: NodeId, report: &AgentReport) -> Result<()> {
    let mut ids =
        ["node.id", "broker.id"].into_iter().filter_map(|key| report.base.get(key)?.trim().parse::<NodeId>().ok());
    match ids.find(|id| *id >= 0 && *id != node) {
        Some(id) => {
            Err(Error::conflict("wrong-node", format!("the base file is node {id}'s, not node {node}'s; check --node")))
        }
        None => Ok(()),
    }
}

fn is_news(directive: &Directive, report: &AgentReport) -> bool {
    let is_edited = report.files.as_ref().is_some_and(|files| !files.edited.is_empty());
    directive.settings != report.written
        || is_edited
        || (directive.restart.is_some() && directive.restart != report.restart)
}
