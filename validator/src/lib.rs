//! Parses and checks Kafka broker properties.
