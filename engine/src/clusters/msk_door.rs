//! The use cases that only callers of `/msk` need. The rest they share with REST.

use jiff::Timestamp;
use kafconf_admin::Security;
use kafconf_openapi::{Role, RolloutRequest};
use kafconf_planner::{Access, ClusterStatus, RevisionRef, Rollout, Topic};
use kafconf_registry::{ClusterRecord, sha256};
use kafconf_validator::{Release, catalog};

use crate::{Caller, Engine, Error, Result};

/// A cluster, with all that MSK's protocol tells of one.
pub struct ClusterView {
    pub record: ClusterRecord,
    /// Its newest rollout.
    pub latest: Option<Rollout>,
    /// The applied revision, and its configuration's uid.
    pub applied: Option<(RevisionRef, String)>,
    pub status: ClusterStatus,
}

impl ClusterView {
    /// MSK's `currentVersion`. It changes with every rollout that is accepted, through whichever door.
    pub fn current_version(&self) -> String {
        current_version(&self.record, self.latest.as_ref())
    }
}

impl Engine {
    pub async fn cluster_view(&self, caller: &Caller, name: &str) -> Result<ClusterView> {
        // In this order, a rollout that reads as ended has always left its mark on the record.
        let latest = self.latest_rollout(caller, name).await?;
        let record = self.cluster_record(caller, Role::Viewer, name).await?;
        let applied = match record.ledger.applied() {
            Some(applied) => {
                self.configuration_uid(&applied.configuration, Timestamp::MAX).await?.map(|uid| (applied.clone(), uid))
            }
            None => None,
        };
        // Clients poll this, and a version and a list of nodes seldom change.
        let status = match self.last_status(name).filter(|status| status.kafka_version.is_some()) {
            Some(status) => status,
            None => self.cluster_status(caller, name).await?,
        };
        Ok(ClusterView { record, latest, applied, status })
    }

    /// The uid of the configuration that had this name at a given time, unless it has been deleted since.
    pub async fn configuration_uid(&self, name: &str, at: Timestamp) -> Result<Option<String>> {
        let found = self.registry.read().await?.configuration(name).await?;
        Ok(found.filter(|configuration| configuration.created_at <= at).map(|configuration| configuration.uid))
    }

    /// Rolls out `target`, of the configuration with this `uid`, with the risks that an admin has accepted for the
    /// cluster. It is [`Error::PlanStale`] unless `version` is the cluster's current one.
    pub async fn start_at_version(
        &self,
        caller: &Caller,
        name: &str,
        version: &str,
        target: RevisionRef,
        uid: &str,
    ) -> Result<Rollout> {
        let checked = async {
            let record = self.cluster_record(caller, Role::Operator, name).await?;
            let latest = self.latest_rollout(caller, name).await?;
            if let Some(running) = latest.as_ref().filter(|rollout| !rollout.state.is_final()) {
                return Err(Error::RolloutInProgress { cluster: name.to_owned(), id: running.id.clone() });
            }
            if version != current_version(&record, latest.as_ref()) {
                return Err(Error::PlanStale);
            }
            if self.configuration_uid(&target.configuration, Timestamp::MAX).await?.as_deref() != Some(uid) {
                return Err(Error::UnknownConfiguration(target.configuration.clone()));
            }
            Ok(record)
        };
        let event = caller.event("rollout.start", target.to_string()).on_cluster(name);
        let record = self.auditing_refusal(&event, checked).await?;

        let request = RolloutRequest {
            configuration: target.configuration.clone(),
            revision: Some(target.revision),
            accept: record.info.accepted_risks,
            ..RolloutRequest::default()
        };
        // Of callers that race past the check, the key lets one start a rollout. The others join it, or lose.
        match self.start_rollout(caller, name, request, Some(format!("msk:{version}"))).await {
            Ok(rollout) if rollout.target != Some(target) => Err(Error::PlanStale),
            outcome => outcome,
        }
    }

    /// The cluster's topics, each with its effective settings.
    pub async fn topics(&self, caller: &Caller, name: &str) -> Result<Vec<Topic>> {
        let cluster = self.cluster_record(caller, Role::Viewer, name).await?;
        let keys = catalog::keys(Release::BUNDLED).filter_map(|key| catalog::topic_key(key.name));
        let keys: Vec<&str> = keys.chain([Topic::TIERING]).collect();
        Box::pin(self.topics_of(&cluster, &keys)).await
    }

    /// How kafconf signs in to a cluster's brokers.
    pub fn access(&self, cluster: &ClusterRecord) -> Result<Access> {
        let Some(credentials) = self.credentials(cluster)? else { return Ok(Access::default()) };
        Ok(Security::parse(credentials.properties.expose()).map_err(Error::internal)?.access())
    }
}

fn current_version(record: &ClusterRecord, latest: Option<&Rollout>) -> String {
    let hash = sha256(format!("{}/{}", record.info.uid, latest.map_or("", |rollout| &rollout.id)).as_bytes());
    format!("K{}", hash[..13].to_uppercase())
}
