//! Decides what a change does to a cluster, and the next safe step of its rollout.
//!
//! This crate is pure: it has no I/O and no clock.

mod execution;
mod ledger;
pub mod msk;
mod observation;
mod plan;
mod report;
mod risk;
mod rollout;
mod step;

pub use execution::{Execution, Work};
pub use ledger::{Ledger, Placement, SourceMark, Success};
pub use observation::*;
pub use plan::{Change, Layer, Method, Override, Plan, RevisionRef, Target};
pub use report::*;
pub use risk::{Blocker, BlockerCode, Risk, RiskCode};
pub use rollout::*;
pub use step::{Edit, Phase, Step, StepKind, StepState};
