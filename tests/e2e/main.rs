//! End-to-end tests: the built `kafconf` against real programs. They are one binary because linking is slow.

#[path = "../support/kafka/mod.rs"]
pub mod kafka_stand_in;
#[path = "../support/msk.rs"]
pub mod msk_stand_in;
#[path = "../support/postgres.rs"]
pub mod postgres;
pub mod support;

mod agent;
mod certificates;
mod check;
mod cli;
mod clients;
mod compat;
mod console;
mod durability;
mod files;
mod fleet;
mod foresight;
mod governance;
mod install;
mod main_job;
mod msk;
mod observation;
mod readme;
mod replicas;
mod rollback;
mod rollouts;
mod scale;
mod secured;
mod serve;
mod signals;
mod sweep;
mod terraform;
