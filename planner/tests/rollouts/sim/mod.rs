//! A cluster, its agents and the service, as far as a rollout can tell them from real ones.
//!
//! It shares no logic with the planner: it applies Kafka's rules to raw settings, and judges each stop by the truth.

mod clients;
mod cluster;
mod files;
mod hooks;
mod look;
mod readings;
mod service;

pub use clients::{Consumer, Pattern, Producer};
pub use cluster::{Cluster, KEYS, Life, Shape};
pub use files::BROKEN;
pub use hooks::HOOK;
use kafconf_validator::Settings;
pub use service::{Service, target};

/// Lines that the validator accepts, and that break a simulated node at its next start.
pub const EXITS: &str = "replica.selector.class=org.absent.X";
pub const ANSWERS_NOBODY: &str = "socket.send.buffer.bytes=77777";
pub const NEVER_SYNCS: &str = "replica.socket.receive.buffer.bytes=77777";
/// Its session runs out between two heartbeats: it is fenced for six seconds in every fifteen.
pub const FLAPS: &str = "broker.heartbeat.interval.ms=15000";
/// It looks well, and no follower can fetch from it.
pub const REFUSES_FOLLOWERS: &str = "socket.request.max.bytes=77777";
/// A broker exits when it is given this live, and runs with it once it has been started again.
pub const EXITS_LIVE: &str = "message.max.bytes=7777777";
/// The broker looks well, and refuses the applications' records and the probe's.
pub const REFUSES_RECORDS: &str = "message.max.bytes=2048";
/// Open connections go on, and no new one is accepted.
pub const REFUSES_CONNECTIONS: &str = "max.connections.per.ip.overrides=127.0.0.1:0";

pub fn settings(text: &str) -> Settings {
    kafconf_validator::settings(text.as_bytes())
}
