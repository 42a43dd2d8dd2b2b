//! The REST API over real HTTP, with the real engine on a private SQLite database, and no Kafka.

mod access;
mod clusters;
mod configurations;
mod limits;
mod monitors;
mod spec;
mod support;
