//! Rollouts: proposing a plan, admitting and starting it, recording each transition, and the worker that drives it.

mod admit;
mod control;
mod propose;
pub(crate) mod record;
pub(crate) mod run;
mod start;
mod worker;
