//! Clusters that kafconf changes and restarts itself, through Kafka's admin protocol and its agents.

mod can_stop;
mod cordoned;
mod gate;
mod incoming;
mod order;
mod planning;
mod reload_plan;
mod restart_plan;
mod run;
mod script;
mod selectors;
mod thread_counts;

pub use self::can_stop::{StopVerdict, can_stop};
pub use self::planning::{plan, topic_keys};
pub use self::reload_plan::plan_reload;
pub use self::restart_plan::plan_restart;
pub use self::run::{Action, Next, Progress, Reply};
