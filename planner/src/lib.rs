//! Decides what a change does to a cluster, and the next safe step of its rollout.
//!
//! This crate is pure: it has no I/O and no clock. An [`Observation`] goes in; [`plan`] turns it and a [`Target`] into
//! a [`Plan`], and [`Progress::advance`] turns it and a stored [`Rollout`] into the [`Next`] thing to do.

mod blocker;
mod blockers;
mod execution;
mod gate;
mod goal;
pub mod hazards;
mod health;
mod keys;
mod ledger;
mod model;
pub mod msk;
mod notes;
mod observation;
mod order;
mod plan;
mod planning;
mod report;
mod risk;
mod rollout;
mod run;
mod script;
mod setting;
mod step;
pub mod survey;
pub mod words;

pub use blocker::{Blocker, BlockerCode};
pub use execution::{Command, Execution, Work};
pub use ledger::{Ledger, Placement, SourceMark, Success};
pub use notes::record_lives;
pub use observation::*;
pub use plan::{Change, Layer, Method, Override, Plan, RevisionRef, Target};
pub use planning::{plan, topic_keys};
pub use report::*;
pub use risk::{Risk, RiskCode};
pub use rollout::*;
pub use run::{Action, Next, Progress, Reply};
pub use step::{Edit, Phase, Step, StepKind, StepState};
