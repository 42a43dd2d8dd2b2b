//! Use cases that only look at a cluster: status, drift, values, record lives and import.

use std::time::Duration;

use jiff::Timestamp;
use kafconf_openapi::Role;
use kafconf_planner::{ClusterStatus, Conformity, Depth, DriftReport, Import, RecordLife, ValueGrid};
use kafconf_registry::{ClusterRecord, now};
use kafconf_validator::{KafkaVersion, Platform, Settings, selector};

use crate::clusters::stored::{find, latest_rollout};
use crate::targets::ClusterLook;
use crate::{Caller, Engine, Error, Result};

/// How often the timer shakes hands with each TLS listener.
const CERTIFICATES_EVERY: Duration = Duration::from_secs(3600);

impl Engine {
    /// From a fresh look. A cluster that cannot be reached has a status too, which says so.
    pub(crate) async fn cluster_status(&self, caller: &Caller, cluster: &str) -> Result<ClusterStatus> {
        self.status_of(&self.cluster_record(caller, Role::Viewer, cluster).await?, Duration::ZERO).await
    }

    /// From this replica's last look, if it has had one.
    pub(crate) fn last_status(&self, cluster: &str) -> Option<ClusterStatus> {
        self.statuses.lock().get(cluster).cloned()
    }

    pub async fn drift(&self, caller: &Caller, cluster: &str) -> Result<DriftReport> {
        self.drift_of(&self.cluster_record(caller, Role::Viewer, cluster).await?).await
    }

    pub async fn values(&self, caller: &Caller, cluster: &str) -> Result<ValueGrid> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        Ok(self.survey(&cluster, Depth::Nodes).await?.values(&self.applied_settings(&cluster).await?))
    }

    pub async fn record_lives(&self, caller: &Caller, cluster: &str) -> Result<Vec<RecordLife>> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        let look = self.survey(&cluster, Depth::Partitions).await?;
        let Some(observation) = look.observation() else {
            let way_out = format!("`kafconf cluster set {} --bootstrap auto`", cluster.info.name);
            let message = format!("this takes a look at the brokers; allow one with {way_out}");
            return Err(Error::ClusterUnreachable(message));
        };
        Ok(kafconf_planner::record_lives(observation))
    }

    /// What the cluster runs, with the platform and version for a configuration of it. Every broker must answer.
    pub(crate) async fn read_import(&self, caller: &Caller, cluster: &str) -> Result<(Import, Platform, KafkaVersion)> {
        let cluster = self.cluster_record(caller, Role::Viewer, cluster).await?;
        let look = self.survey(&cluster, Depth::Partitions).await?;
        let (platform, version) = look.terms(&cluster);
        Ok((look.import()?, platform, version))
    }

    pub(crate) async fn drift_of(&self, cluster: &ClusterRecord) -> Result<DriftReport> {
        let began = now();
        self.drift_in(cluster, &self.survey(cluster, Depth::Nodes).await?, began).await
    }

    /// A rollout may start or end during the look, and what it has done by then is still its own progress.
    pub(crate) async fn drift_in(
        &self,
        cluster: &ClusterRecord,
        look: &ClusterLook,
        began: Timestamp,
    ) -> Result<DriftReport> {
        let name = &cluster.info.name;
        let applied = self.applied_settings(cluster).await?;
        let mut report = look.drift(&applied);
        report.drift.extend(look.stray_drift(&cluster.ledger, &applied));
        let latest = latest_rollout(&mut self.registry.read().await?, name).await?;
        let has_moved_on =
            find(&mut self.registry.read().await?, name).await?.ledger.applied() != cluster.ledger.applied();
        if let Some(rollout) = latest.as_ref().filter(|rollout| !rollout.state.is_final() || has_moved_on) {
            report.leave_out(rollout);
        } else if let ClusterLook::Msk(snapshot, _) = look {
            report.notes.extend(cluster.ledger.note_of_others_on_msk(&applied, snapshot));
        }
        let seen = if !report.drift.is_empty() {
            Conformity::Drifted
        } else if !report.silent.is_empty() || !look.shows_nodes() {
            Conformity::Silent
        } else {
            Conformity::RunsIt
        };
        self.note_conformity(cluster, seen, began, latest.as_ref()).await?;
        // A look that saw no node must not pass for the end of all drift.
        if !has_moved_on && look.shows_nodes() {
            Box::pin(self.log_drift(name, &report, began, latest)).await?;
        }
        Ok(report)
    }

    pub(crate) async fn refresh_status(&self, cluster: &ClusterRecord) {
        let name = &cluster.info.name;
        let before = self.last_status(name).unwrap_or_default();
        let refresh = async {
            let status = self.status_of(cluster, CERTIFICATES_EVERY).await?;
            if status.drifted > before.drifted {
                tracing::warn!(cluster = name, values = status.drifted, "drift; `kafconf drift` shows it");
            }
            for item in status.next_start.iter().filter(|item| item.drift && !before.next_start.contains(item)) {
                tracing::warn!(cluster = name, node = item.node, "drift at the next restart: {}", item.message);
            }
            self.alert_of_nodes(cluster, &status).await?;
            self.pin_cluster_id(cluster, status.cluster_id.as_deref()).await
        };
        if let Err(error) = refresh.await {
            tracing::warn!(cluster = name, %error, "cannot look at the cluster");
        }
    }

    async fn status_of(&self, cluster: &ClusterRecord, certificates_age: Duration) -> Result<ClusterStatus> {
        let name = &cluster.info.name;
        let has_rollout = self.registry.read().await?.unfinished_execution(name).await?.is_some();
        let began = now();
        let mut look = match self.look_at(cluster, Depth::Partitions).await {
            Err(error @ (Error::ClusterUnreachable(_) | Error::MissingKey(_))) => {
                ClusterLook::failed(error.to_string())
            }
            look => look?,
        };
        let drift = self.drift_in(cluster, &look, began).await?;
        if let Some(observation) = look.observation_mut() {
            self.read_certificates(cluster, observation, |_| true, certificates_age).await;
        }
        if let ClusterLook::Msk(snapshot, None) = &mut look
            && snapshot.cluster.is_active()
        {
            snapshot.topics = self.msk_lagging_topics(cluster).await?;
        }
        let mut status = look.status();
        status.judge_fresh_connections(&self.refusing_brokers(cluster, look.observation()).await);
        status.judge_convergence(&cluster.ledger, &drift, look.is_whole(), has_rollout);
        self.statuses.lock().insert(name.clone(), status.clone());
        Ok(status)
    }

    /// With its selectors for nodes, and without those for clusters.
    pub(crate) async fn applied_settings(&self, cluster: &ClusterRecord) -> Result<Settings> {
        let Some(applied) = cluster.ledger.applied() else { return Ok(Settings::new()) };
        let revision = self.find_revision(&applied.configuration, Some(applied.revision)).await?;
        Ok(selector::for_cluster(&kafconf_validator::settings(&revision.text), &cluster.info.name))
    }
}
