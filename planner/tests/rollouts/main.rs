//! The planner against a simulated cluster. Nothing here runs Kafka; `tests/e2e` does.

mod base_edits;
mod blame;
mod failures;
mod files;
mod foresight;
mod gates;
mod invariants;
mod lifecycle;
mod msk;
mod plans;
mod seeds;
mod signals;
mod sim;
mod transcripts;
mod values;
