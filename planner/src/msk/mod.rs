//! Amazon MSK as a target: what its API shows, the plan for a revision, and the steps of its rollout.

mod cluster;
mod memory;
mod progress;
mod push;
mod snapshot;

pub use cluster::{Cluster, Operation, Outcome, Revision};
pub use memory::Memory;
pub use progress::Progress;
pub use push::{Conditions, Content, Fault, Look, Next, Push, Report};
pub use snapshot::Snapshot;
