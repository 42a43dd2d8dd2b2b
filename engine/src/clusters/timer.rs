//! Looks at every cluster now and then, so that lists, metrics and webhooks show what nobody has asked about.

use std::time::Duration;

use kafconf_registry::ClusterRecord;
use tokio::time::{Instant, sleep, sleep_until};

use super::stored::find;
use crate::Engine;
use crate::tasks::NamedTasks;

/// Looks begin this far apart, where the interval has room for that, so that they do not all need the processor at once.
const BETWEEN_STARTS: Duration = Duration::from_millis(200);

impl Engine {
    /// No look waits for another. A cluster that hangs is passed over until its own look has ended.
    pub(crate) async fn survey_on_timer(&self) {
        let mut looks = NamedTasks::default();
        loop {
            let began = Instant::now();
            let names = self.clusters_to_survey().await;
            let gap =
                (self.drift_interval / 2 / u32::try_from(names.len()).unwrap_or(u32::MAX).max(1)).min(BETWEEN_STARTS);
            for name in names {
                looks.start_if_idle(&name, self.clone().survey_one(name.clone()));
                sleep(gap).await;
            }
            if let Err(error) = self.registry.index_all_revisions().await {
                tracing::debug!(%error, "cannot index the revisions by key");
            }
            sleep_until(began + self.drift_interval).await;
        }
    }

    /// Also forgets what is kept of clusters that have been removed.
    async fn clusters_to_survey(&self) -> Vec<String> {
        let clusters = async { self.registry.read().await?.clusters().await };
        let Ok(clusters) = clusters.await else { return Vec::new() };
        self.statuses.lock().retain(|name, _| clusters.iter().any(|cluster| cluster.info.name == *name));
        self.connections.keep_only(&clusters);
        clusters.into_iter().map(|ClusterRecord { info, .. }| info.name).collect()
    }

    /// The record is read afresh: judged by the revision that was applied when the round began, a later one is drift.
    async fn survey_one(self, name: String) {
        let cluster = async { find(&mut self.registry.read().await?, &name).await };
        if let Ok(cluster) = cluster.await {
            Box::pin(self.refresh_status(&cluster)).await;
        }
    }
}
