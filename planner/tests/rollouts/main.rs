//! The planner against a simulated cluster. Nothing here runs Kafka; `tests/e2e` does.

mod failures;
mod foresight;
mod gates;
mod plans;
mod seeds;
mod sim;
mod transcripts;
mod values;
