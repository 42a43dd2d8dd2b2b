//! Stores configurations, clusters, rollouts, tokens and the audit log.
