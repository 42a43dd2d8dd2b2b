//! End-to-end tests: the built `kafconf` against real programs. They are one binary because linking is slow.

pub mod support;

mod agent;
mod cli;
mod console;
mod fleet;
mod main_job;
mod msk;
mod observation;
mod secured;
mod terraform;
