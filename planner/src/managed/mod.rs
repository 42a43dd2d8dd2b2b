//! Clusters that restart themselves: Amazon MSK.

mod brokers;
mod cluster;
mod memory;
mod plan;
mod progress;
mod push;
mod snapshot;
mod survey;
#[cfg(test)]
mod tests;

pub use brokers::unhealthy;
pub use cluster::{Cluster, Operation, Outcome, Revision};
pub use memory::Memory;
pub use plan::{Inputs, plan};
pub use progress::Progress;
pub use push::{Conditions, Content, Fault, Look, Next, Push, Report};
pub use snapshot::Snapshot;
pub use survey::{drift, import, status, values};
