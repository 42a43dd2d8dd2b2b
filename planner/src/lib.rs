//! Decides what a change does to a cluster, and the next safe step of its rollout.
//!
//! This crate is pure: it has no I/O and no clock. An [`Observation`] goes in; [`plan()`] turns it and a [`Target`] into
//! a [`Plan`], and [`Progress::advance`] turns it and a stored [`Rollout`] into the [`Next`] thing to do.

mod cluster;
mod direct;
mod execution;
mod managed;
mod plan;
mod rollout;
mod settings;
pub mod words;

pub use cluster::*;
pub use direct::{Action, Next, Progress, Reply, StopVerdict, can_stop, plan, plan_reload, plan_restart, topic_keys};
pub use execution::{Execution, Work};
pub use plan::*;
pub use rollout::*;
pub use settings::{Layer, Placement};

/// The risks of changing a value, and of restarting a node.
pub mod hazards {
    pub use crate::plan::risk::*;
}

/// Amazon MSK as a target: what its API shows, the plan for a revision, and the steps of its rollout.
pub mod msk {
    pub use crate::managed::*;
}

/// Reads an observation for people: status, drift, the grid of values, and a first revision.
pub mod survey {
    pub use crate::cluster::{drift, import, missed, status, values};
}
