//! A rollout in the worker's hands for one tick.

use std::sync::Arc;

use kafconf_planner::Execution;
use kafconf_registry::{ClusterRecord, Leadership, Registry};

use super::record::{OVERTAKEN, Transition, record};
use crate::{Error, Result};

pub(crate) struct Run {
    pub cluster: ClusterRecord,
    pub execution: Execution,
    stored: Execution,
    registry: Registry,
    leadership: Arc<Leadership>,
}

impl Run {
    pub fn new(cluster: ClusterRecord, stored: Execution, registry: Registry, leadership: Arc<Leadership>) -> Self {
        Self { cluster, execution: stored.clone(), stored, registry, leadership }
    }

    /// Stores the rollout if it has changed. Fails if somebody else has stored it meanwhile; the next tick then starts
    /// from their version.
    pub async fn save(&mut self) -> Result<()> {
        self.require_lead()?;
        if self.execution == self.stored {
            return Ok(());
        }
        let mut transaction = self.registry.write().await?;
        record(&mut transaction, &mut self.execution, Transition::Progressed).await?;
        transaction.commit().await?;
        for event in self.execution.rollout.events.iter().skip(self.stored.rollout.events.len()) {
            tracing::debug!(nodes = ?event.nodes, stage = ?event.stage, event.message);
        }
        self.stored = self.execution.clone();
        Ok(())
    }

    /// Call this just before any act that the database cannot fence. A replica that was frozen knows that it has lost.
    pub fn require_lead(&self) -> Result<()> {
        if self.leadership.is_held() { Ok(()) } else { Err(Error::conflict(OVERTAKEN, "another replica leads now")) }
    }
}
