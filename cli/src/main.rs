//! Checks, stores and safely rolls out Apache Kafka broker configuration.

fn main() {}
