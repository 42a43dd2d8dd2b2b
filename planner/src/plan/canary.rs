//! The canary and the bakes, as every kind of plan lays them out and explains them.

use crate::{NodeId, Phase, Step};

pub(crate) const WHY_FIRST: &str = "one broker goes first, as a canary";
pub(crate) const WHY_BAKE: &str = "the canary must stay healthy before the others follow";
pub(crate) const WHY_LAST_BAKE: &str = "it has succeeded only if the cluster stays healthy";

/// Makes a rollout of `steps`, each of which works on one of `brokers`. Of several brokers, the first is the canary and
/// bakes alone. All of them bake at the end.
pub(crate) fn with_bakes(mut steps: Vec<Step>, brokers: &[NodeId], bake_seconds: u32) -> Vec<Step> {
    if steps.is_empty() {
        return steps;
    }
    if brokers.len() > 1 {
        steps[0].reason = WHY_FIRST.to_owned();
        if bake_seconds > 0 {
            let bake = Step::bake(steps[0].phase, steps[0].nodes.clone(), bake_seconds, WHY_BAKE);
            steps.insert(1, bake);
        }
    }
    if bake_seconds > 0 {
        steps.push(Step::bake(Phase::Verify, brokers.to_vec(), bake_seconds, WHY_LAST_BAKE));
    }
    steps
}
