//! Plans for work on the nodes that is no revision's, on either kind of cluster.

use std::time::Duration;

use kafconf_openapi::ClusterKind;
use kafconf_planner::{Depth, NodeId, RestartChoice, RolloutOptions, msk};
use kafconf_registry::ClusterRecord;

use super::Planned;
use crate::{Engine, Error, Result};

/// A script may edit the base files and ask for the stale nodes at once, while an agent reads its files only every
/// second. A start waits as its plan did, since it may come without one, or after a further edit.
const AGENTS_HAVE_LOOKED: Duration = Duration::from_secs(2);

pub(crate) enum Task {
    Restart(RestartChoice),
    /// On these brokers, or with none, on all.
    ReloadCerts(Vec<NodeId>),
}

impl Engine {
    pub(crate) async fn plan_task(
        &self,
        cluster: &ClusterRecord,
        task: &Task,
        options: RolloutOptions,
    ) -> Result<Planned> {
        let is_msk = cluster.info.kind == ClusterKind::Msk;
        let ledger = cluster.ledger.clone();
        let ((mut plan, work), observation) = match task {
            Task::ReloadCerts(_) if is_msk => {
                return Err(Error::bad_request(
                    "MSK renews its brokers' certificates itself, so there is none to reload",
                ));
            }
            Task::Restart(choice) if is_msk => {
                let (snapshot, brokers) = self.msk_for_plan(cluster, &[]).await?;
                (msk::plan_restart(choice, &snapshot, brokers.as_ref(), options), brokers)
            }
            Task::Restart(choice) => {
                if choice.stale {
                    tokio::time::sleep(AGENTS_HAVE_LOOKED).await;
                }
                // Nothing says beforehand which edits wait in the files, so the topics' usual keys have to do.
                let observation = self.reach(cluster, Depth::Partitions, &[]).await?;
                let (mut plan, work) = kafconf_planner::plan_restart(choice, &ledger, &observation, options);
                self.add_exposure(cluster, &observation, &mut plan).await;
                ((plan, work), Some(observation))
            }
            Task::ReloadCerts(nodes) => {
                let mut observation = self.reach(cluster, Depth::Partitions, &[]).await?;
                self.read_certificates(cluster, &mut observation, |node| node.broker, Duration::ZERO).await;
                (kafconf_planner::plan_reload(nodes, &ledger, &observation, options), Some(observation))
            }
        };
        self.add_signals(cluster, observation.as_ref(), options, &mut plan).await?;
        plan.seal_again();
        plan.target = ledger.applied().cloned();
        let kafka_cluster_id = if is_msk { None } else { observation.and_then(|observation| observation.cluster_id) };
        Ok(Planned { plan, work, ledger, kafka_cluster_id })
    }
}
