//! The signals by which a rollout is judged, on real Kafka.

mod readings;
