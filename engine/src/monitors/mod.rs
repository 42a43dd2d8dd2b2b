//! Monitors: outside checks that watch a cluster's rollouts.

mod ask;
pub(crate) mod endpoint;
mod manage;
mod prometheus;
