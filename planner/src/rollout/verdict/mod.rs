//! Whether clients can still do what they could before the rollout.
//!
//! Each signal is well, harmed or unknown, against a baseline from before the first change. Harm that lasts fails the
//! rollout. Unknown is never good news and no proof of harm: it waits, and the stall clock then pauses.

mod assessment;
mod flow;
mod judge;
mod readings;
mod replication;
mod sample;
mod track;
mod traffic;

pub use self::assessment::Evidence;
pub(crate) use self::assessment::Judgement;
pub(crate) use self::judge::{REFUSING_RISKS, Verdict, limits_clients};
pub use self::readings::*;
