//! End-to-end tests: the built `kafconf` against real programs. They are one binary because linking is slow.

pub mod support;

mod fleet;
mod main_job;
