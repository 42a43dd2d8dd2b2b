//! Rollouts: proposing a plan, admitting and starting it, recording each transition, and the worker that drives it.

mod admit;
mod control;
mod maintain;
mod propose;
pub(crate) mod record;
mod requested;
mod rollback;
pub(crate) mod run;
mod start;
#[cfg(test)]
mod tests;
mod worker;
