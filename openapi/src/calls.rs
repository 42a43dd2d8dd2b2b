//! One method for each operation of the API. Lists are followed to their end, or to `most` items.

use std::time::Duration;

use bytes::Bytes;
use kafconf_planner::{DriftReport, KeyChange, NodeId, Plan, RiskCode, Rollout, StopVerdict, ValueGrid};
use reqwest::{Method, Response};

use crate::agent::{AgentReply, AgentSync, HOLD};
use crate::client::Result;
use crate::{
    AuditEntry, AuditFilter, CanStopRequest, Client, Cluster, ClusterUpdate, Configuration, CreatedToken, DiffQuery,
    ImportRequest, Imported, KeyFilter, KeyQuery, KeyRevision, KnownQuery, Monitor, MonitorTest, NewCluster,
    NewMonitor, NewRevision, NewToken, NodeStanding, PlanRequest, ReloadRequest, RestartRequest, RestoreQuery,
    Restored, ResumeRequest, Retention, RevisionBody, RevisionDiff, RevisionInfo, RollbackPlanRequest, RollbackRequest,
    RolloutFilter, RolloutRequest, SchemaQuery, StoredRevision, Token, ValidateRequest, Validation, WatchQuery,
};

pub(crate) const NO_QUERY: &[(&str, &str); 0] = &[];

/// Configurations.
impl Client {
    pub async fn validate(&self, request: &ValidateRequest) -> Result<Validation> {
        self.post(&["validate"], request).await
    }

    pub async fn schema(&self, query: &SchemaQuery) -> Result<serde_json::Value> {
        self.get(&["schema"], query).await
    }

    pub async fn configurations(&self) -> Result<Vec<Configuration>> {
        self.list(&["configurations"], NO_QUERY, None).await
    }

    pub async fn configuration(&self, name: &str) -> Result<Configuration> {
        self.get(&["configurations", name], NO_QUERY).await
    }

    pub async fn delete_configuration(&self, name: &str) -> Result<()> {
        self.delete(&["configurations", name]).await
    }

    pub async fn create_revision(&self, name: &str, revision: &NewRevision) -> Result<StoredRevision> {
        self.post(&["configurations", name, "revisions"], revision).await
    }

    /// Newest first.
    pub async fn revisions(&self, name: &str, most: Option<usize>) -> Result<Vec<RevisionInfo>> {
        self.list(&["configurations", name, "revisions"], NO_QUERY, most).await
    }

    /// The revision with this number, or else the latest.
    pub async fn revision(&self, name: &str, number: Option<u64>) -> Result<RevisionBody> {
        let number = number.map_or_else(|| "latest".to_owned(), |number| number.to_string());
        self.get(&["configurations", name, "revisions", &number], NO_QUERY).await
    }

    /// The revisions that have changed `key`, newest first.
    pub async fn key_history(&self, name: &str, key: &str, most: Option<usize>) -> Result<Vec<KeyRevision>> {
        self.list(&["configurations", name, "history"], &KeyQuery { key: key.to_owned() }, most).await
    }

    pub async fn diff(&self, name: &str, query: &DiffQuery) -> Result<RevisionDiff> {
        self.get(&["configurations", name, "diff"], query).await
    }
}

/// Clusters.
impl Client {
    pub async fn clusters(&self) -> Result<Vec<Cluster>> {
        self.list(&["clusters"], NO_QUERY, None).await
    }

    /// From a fresh look.
    pub async fn cluster(&self, name: &str) -> Result<Cluster> {
        self.get(&["clusters", name], NO_QUERY).await
    }

    pub async fn add_cluster(&self, cluster: &NewCluster) -> Result<Cluster> {
        self.post(&["clusters"], cluster).await
    }

    pub async fn update_cluster(&self, name: &str, update: &ClusterUpdate) -> Result<Cluster> {
        self.json(self.request(Method::PATCH, &["clusters", name]).json(update)).await
    }

    pub async fn remove_cluster(&self, name: &str) -> Result<()> {
        self.delete(&["clusters", name]).await
    }

    pub async fn import(&self, cluster: &str, request: &ImportRequest) -> Result<Imported> {
        self.post(&["clusters", cluster, "import"], request).await
    }

    pub async fn drift(&self, cluster: &str) -> Result<DriftReport> {
        self.get(&["clusters", cluster, "drift"], NO_QUERY).await
    }

    pub async fn values(&self, cluster: &str) -> Result<ValueGrid> {
        self.get(&["clusters", cluster, "values"], NO_QUERY).await
    }

    pub async fn retention(&self, cluster: &str) -> Result<Retention> {
        self.get(&["clusters", cluster, "retention"], NO_QUERY).await
    }

    /// The values that the cluster has run, newest first.
    pub async fn key_log(&self, cluster: &str, filter: &KeyFilter, most: Option<usize>) -> Result<Vec<KeyChange>> {
        self.list(&["clusters", cluster, "log"], filter, most).await
    }

    pub async fn sync_agent(&self, cluster: &str, node: NodeId, sync: &AgentSync) -> Result<AgentReply> {
        let request = self.request(Method::POST, &["clusters", cluster, "agents", &node.to_string()]);
        self.json(request.json(sync).timeout(HOLD + Duration::from_secs(5))).await
    }
}

/// Monitors.
impl Client {
    pub async fn monitors(&self, cluster: &str) -> Result<Vec<Monitor>> {
        self.list(&["clusters", cluster, "monitors"], NO_QUERY, None).await
    }

    pub async fn add_monitor(&self, cluster: &str, monitor: &NewMonitor) -> Result<Monitor> {
        self.post(&["clusters", cluster, "monitors"], monitor).await
    }

    pub async fn test_monitors(&self, cluster: &str) -> Result<MonitorTest> {
        self.json(self.request(Method::POST, &["clusters", cluster, "test-monitors"])).await
    }

    pub async fn remove_monitor(&self, cluster: &str, name: &str) -> Result<()> {
        self.delete(&["clusters", cluster, "monitors", name]).await
    }
}

/// Plans and rollouts.
impl Client {
    pub async fn plan(&self, cluster: &str, request: &PlanRequest) -> Result<Plan> {
        self.post(&["clusters", cluster, "plan"], request).await
    }

    pub async fn plan_rollback(&self, cluster: &str, request: &RollbackPlanRequest) -> Result<Plan> {
        self.post(&["clusters", cluster, "rollback", "plan"], request).await
    }

    /// With an `idempotency_key`, the call is safe to repeat.
    pub async fn start_rollout(
        &self,
        cluster: &str,
        request: &RolloutRequest,
        idempotency_key: Option<&str>,
    ) -> Result<Rollout> {
        let mut post = self.request(Method::POST, &["clusters", cluster, "rollouts"]).json(request);
        if let Some(key) = idempotency_key {
            post = post.header("idempotency-key", key);
        }
        self.json(post).await
    }

    pub async fn rollback(&self, cluster: &str, request: &RollbackRequest) -> Result<Rollout> {
        self.post(&["clusters", cluster, "rollback"], request).await
    }

    /// Newest first.
    pub async fn rollouts(&self, filter: &RolloutFilter, most: Option<usize>) -> Result<Vec<Rollout>> {
        self.list(&["rollouts"], filter, most).await
    }

    pub async fn rollout(&self, id: &str) -> Result<Rollout> {
        self.get(&["rollouts", id], NO_QUERY).await
    }

    /// Answers once the rollout's version is above `after`, or else when `wait` is over.
    pub async fn watch_rollout(&self, id: &str, after: u64, wait: Duration) -> Result<Rollout> {
        self.get(&["rollouts", id], &WatchQuery { after: Some(after), wait: Some(wait.as_secs()) }).await
    }

    /// The version after `known`, of which only the news is sent. See [`Rollout::complete_from`].
    pub async fn follow_rollout(&self, known: &Rollout, wait: Duration) -> Result<Rollout> {
        let request = self.request(Method::GET, &["rollouts", &known.id]);
        let request = request.query(&WatchQuery { after: Some(known.version), wait: Some(wait.as_secs()) });
        let mut next: Rollout =
            self.json(request.query(&KnownQuery { known_events: Some(known.events.len()) })).await?;
        next.complete_from(known);
        Ok(next)
    }

    pub async fn pause_rollout(&self, id: &str) -> Result<Rollout> {
        self.json(self.request(Method::POST, &["rollouts", id, "pause"])).await
    }

    pub async fn resume_rollout(&self, id: &str, accept: Vec<RiskCode>) -> Result<Rollout> {
        self.resume_rollout_with(id, &ResumeRequest { accept, emergency: None }).await
    }

    pub async fn abort_rollout(&self, id: &str) -> Result<Rollout> {
        self.json(self.request(Method::POST, &["rollouts", id, "abort"])).await
    }
}

/// Maintenance.
impl Client {
    pub async fn plan_restart(&self, cluster: &str, request: &RestartRequest) -> Result<Plan> {
        self.post(&["clusters", cluster, "restart", "plan"], request).await
    }

    pub async fn restart(&self, cluster: &str, request: &RestartRequest) -> Result<Rollout> {
        self.post(&["clusters", cluster, "restart"], request).await
    }

    pub async fn plan_reload(&self, cluster: &str, request: &ReloadRequest) -> Result<Plan> {
        self.post(&["clusters", cluster, "reload-certs", "plan"], request).await
    }

    pub async fn reload_certs(&self, cluster: &str, request: &ReloadRequest) -> Result<Rollout> {
        self.post(&["clusters", cluster, "reload-certs"], request).await
    }

    pub async fn cordon_node(&self, cluster: &str, node: NodeId) -> Result<NodeStanding> {
        self.on_node(cluster, node, "cordon").await
    }

    pub async fn uncordon_node(&self, cluster: &str, node: NodeId) -> Result<NodeStanding> {
        self.on_node(cluster, node, "uncordon").await
    }

    pub async fn retire_node(&self, cluster: &str, node: NodeId) -> Result<NodeStanding> {
        self.on_node(cluster, node, "retire").await
    }

    pub async fn can_stop(&self, cluster: &str, node: NodeId, request: &CanStopRequest) -> Result<StopVerdict> {
        self.post(&["clusters", cluster, "nodes", &node.to_string(), "can-stop"], request).await
    }

    async fn on_node(&self, cluster: &str, node: NodeId, action: &str) -> Result<NodeStanding> {
        self.json(self.request(Method::POST, &["clusters", cluster, "nodes", &node.to_string(), action])).await
    }
}

/// Access, audit and backups.
impl Client {
    /// The token that this client uses.
    pub async fn whoami(&self) -> Result<Token> {
        self.get(&["whoami"], NO_QUERY).await
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.list(&["tokens"], NO_QUERY, None).await
    }

    pub async fn create_token(&self, token: &NewToken) -> Result<CreatedToken> {
        self.post(&["tokens"], token).await
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        self.delete(&["tokens", name]).await
    }

    /// Newest first.
    pub async fn audit(&self, filter: &AuditFilter, most: Option<usize>) -> Result<Vec<AuditEntry>> {
        self.list(&["audit"], filter, most).await
    }

    pub async fn backup(&self) -> Result<Download<'_>> {
        Ok(Download { client: self, response: self.send(self.request(Method::GET, &["backup"])).await? })
    }

    pub async fn restore(&self, backup: Vec<u8>, query: &RestoreQuery) -> Result<Restored> {
        let request = self.request(Method::POST, &["restore"]).query(query);
        self.json(request.header(reqwest::header::CONTENT_TYPE, crate::BACKUP_CONTENT_TYPE).body(backup)).await
    }
}

/// A backup on its way.
pub struct Download<'a> {
    client: &'a Client,
    response: Response,
}

impl Download<'_> {
    /// The next piece, or `None` once the whole has arrived.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.response.chunk().await.map_err(|error| self.client.unreachable(&error))
    }
}
