//! The node agent, and the launcher of the bundled Kafka fleet.
