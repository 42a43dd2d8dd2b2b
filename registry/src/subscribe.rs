//! Subscribing to changes.

use crate::{Changes, Registry};

impl Registry {
    /// Changes to one cluster and its rollouts.
    pub fn watch_cluster(&self, name: &str) -> Changes {
        self.0.watchers.of_cluster(name)
    }

    /// Changes to any cluster or rollout.
    pub fn watch_clusters(&self) -> Changes {
        self.0.watchers.of_any()
    }
}
