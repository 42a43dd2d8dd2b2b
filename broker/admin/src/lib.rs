//! Observes and alters Kafka over its admin protocol.
