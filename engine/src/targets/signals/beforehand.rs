//! What the signals say before any change: for a plan, and for a cluster's status. Nothing here writes to Kafka.

use std::collections::BTreeMap;

use kafconf_planner::{NodeId, Observation, Plan, RolloutOptions, Watchers};
use kafconf_registry::ClusterRecord;

use crate::{Engine, Result};

impl Engine {
    /// Says which signals would watch the plan's steps, and raises a risk for each that is not well now.
    pub(in crate::targets) async fn add_signals(
        &self,
        cluster: &ClusterRecord,
        observation: Option<&Observation>,
        options: RolloutOptions,
        plan: &mut Plan,
    ) -> Result<()> {
        if plan.steps.is_empty() {
            return Ok(());
        }
        let (refusing, monitors) =
            tokio::join!(self.refusing_brokers(cluster, observation), self.ask_monitors(cluster));
        let watchers = Watchers {
            observation,
            bake_seconds: options.bake_seconds,
            probe: cluster.info.probes(),
            monitors: &monitors?,
        };
        plan.signals = watchers.planned_signals(&plan.steps);
        plan.risks.extend(watchers.risks(&refusing));
        plan.risks.extend(watchers.risks_of_replication(&plan.steps));
        Ok(())
    }

    /// The brokers that answer on an old connection and refuse a new one, each with its error.
    pub(crate) async fn refusing_brokers(
        &self,
        cluster: &ClusterRecord,
        observation: Option<&Observation>,
    ) -> BTreeMap<NodeId, String> {
        let Some(observation) = observation else { return BTreeMap::new() };
        // Without a client no broker has answered.
        let Ok(admin) = self.admin(cluster) else { return BTreeMap::new() };
        Box::pin(admin.refusing_brokers(observation)).await
    }
}
