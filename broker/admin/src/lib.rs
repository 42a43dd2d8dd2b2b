//! Observes and alters Kafka over its admin protocol.
//!
//! [`Admin`] is a small client on the codecs of `kafka-protocol`. Unlike a general client it picks the node for each
//! request, since a node's own answer is the only proof that it is alive. It speaks to Kafka 3.6 and later, with KRaft
//! or ZooKeeper. [`Security`] reads the client properties that Kafka's own tools take.

mod address;
mod admin;
mod alter;
mod certificates;
mod connect;
mod connection;
mod error;
mod exposure;
mod fresh;
mod known;
mod observe;
mod offsets;
mod pool;
mod probe;
mod security;
mod wire;

pub use admin::Admin;
pub use error::Error;
pub use known::Known;
pub use probe::{PROBE_NAME, ProbeTarget, is_probe_group};
pub use security::{PropertiesError, Security, inline_stores};

/// How many seeds a fuzz test tries. Set `KAFCONF_FUZZ_ROUNDS` for a longer run.
#[cfg(test)]
fn fuzz_rounds() -> u64 {
    std::env::var("KAFCONF_FUZZ_ROUNDS").map_or(5_000, |rounds| rounds.parse().expect("a number of rounds"))
}
