//! Adds to a plan what only further questions to Kafka can tell: who and what its risks concern.

use kafconf_planner::{Observation, Plan, hazards};
use kafconf_registry::{ClusterRecord, now};

use crate::Engine;

impl Engine {
    /// Measures what a shorter retention would delete. A plan is still of use without that, so a failure is a note.
    pub(crate) async fn add_exposure(&self, cluster: &ClusterRecord, observation: &Observation, plan: &mut Plan) {
        let cuts = hazards::retention_cuts(&plan.changes, observation);
        let Some(admin) = self.admin(cluster).ok().filter(|_| !cuts.is_empty()) else { return };
        match admin.exposure(observation, &cuts, now().as_millisecond()).await {
            Ok(exposure) => hazards::add_exposure(&mut plan.risks, exposure),
            Err(error) => plan.notes.push(format!("the records that would go could not be counted: {error}")),
        }
    }
}
