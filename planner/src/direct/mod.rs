//! Clusters that kafconf changes and restarts itself, through Kafka's admin protocol and its agents.

mod gate;
mod incoming;
mod order;
mod planning;
mod run;
mod script;
mod thread_counts;

pub use self::planning::{plan, topic_keys};
pub use self::run::{Action, Next, Progress, Reply};
