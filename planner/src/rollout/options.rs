//! The terms on which a rollout runs.

use std::time::Duration;

use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RolloutOptions {
    pub bake_seconds: u32,
    pub on_failure: OnFailure,
    pub max_parallel: u32,
}

vocabulary! {
    #[derive(Default)]
    pub enum OnFailure in "snake_case" or Unrecognized {
        #[default]
        Rollback,
        Pause,
    }
}

/// How long a rollout waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patience {
    /// A touched node that runs, but neither serves nor makes progress for this long, has failed.
    pub fail_after: Duration,
    /// A rollout without progress for this long pauses.
    pub pause_after: Duration,
    /// How long a node that is back in sync waits for its leaders, so that clients can find it first.
    pub elect_after: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { fail_after: Duration::from_secs(60), pause_after: Duration::from_secs(300), elect_after: Duration::ZERO }
    }
}

impl Default for RolloutOptions {
    fn default() -> Self {
        Self { bake_seconds: 10, on_failure: OnFailure::Rollback, max_parallel: 1 }
    }
}
