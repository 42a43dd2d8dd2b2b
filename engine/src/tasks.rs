//! Background work of which each rollout, cluster or webhook has at most one task.

use std::collections::HashMap;

use tokio::task::{AbortHandle, JoinSet};

/// Dropping it ends its tasks.
#[derive(Default)]
pub(crate) struct NamedTasks {
    tasks: JoinSet<()>,
    by_name: HashMap<String, AbortHandle>,
}

impl NamedTasks {
    /// Starts `work`, unless the task of this name is still running.
    pub fn start_if_idle(&mut self, name: &str, work: impl Future<Output = ()> + Send + 'static) {
        while self.tasks.try_join_next().is_some() {}
        self.by_name.retain(|_, task| !task.is_finished());
        if !self.by_name.contains_key(name) {
            self.by_name.insert(name.to_owned(), self.tasks.spawn(work));
        }
    }
}
