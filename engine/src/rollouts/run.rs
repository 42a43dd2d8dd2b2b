//! A rollout in the worker's hands for one tick.

use std::sync::Arc;

use kafconf_planner::Execution;
use kafconf_registry::{ClusterRecord, Leadership, Registry};

use super::record::{OVERTAKEN, Transition, record};
use crate::{Error, Result};

pub(crate) struct Run {
    pub cluster: ClusterRecord,
    pub execution: Execution,
    stored: Arc<Execution>,
    registry: Registry,
    leadership: Arc<Leadership>,
}

impl Run {
    /// `last_tick` is what [`Self::into_saved`] gave. It counts only if nobody has stored the rollout since.
    pub fn new(
        cluster: ClusterRecord,
        stored: Arc<Execution>,
        last_tick: Option<Execution>,
        registry: Registry,
        leadership: Arc<Leadership>,
    ) -> Self {
        match last_tick.filter(|last| last.rollout.version == stored.rollout.version) {
            Some(execution) => {
                Self { cluster, stored: Arc::new(execution.to_stored()), execution, registry, leadership }
            }
            None => Self { cluster, execution: Execution::clone(&stored), stored, registry, leadership },
        }
    }

    /// Stores the rollout if it has changed. Fails if somebody else has stored it meanwhile; the next tick then starts
    /// from their version.
    pub async fn save(&mut self) -> Result<()> {
        self.require_lead()?;
        let mut next = self.execution.to_stored();
        if next == *self.stored {
            return Ok(());
        }
        let mut transaction = self.registry.write().await?;
        record(&mut transaction, &mut next, Transition::Progressed).await?;
        transaction.commit().await?;
        for event in next.rollout.events.iter().skip(self.stored.rollout.events.len()) {
            tracing::debug!(nodes = ?event.nodes, stage = ?event.stage, event.message);
        }
        self.execution.rollout.version = next.rollout.version;
        self.stored = Arc::new(next);
        Ok(())
    }

    /// The rollout with its running measurements, if all the rest of it is stored.
    pub fn into_saved(self) -> Option<Execution> {
        (self.execution.to_stored() == *self.stored).then_some(self.execution)
    }

    /// Call this just before any act that the database cannot fence. A replica that was frozen knows that it has lost.
    pub fn require_lead(&self) -> Result<()> {
        if self.leadership.is_held() { Ok(()) } else { Err(Error::conflict(OVERTAKEN, "another replica leads now")) }
    }
}
