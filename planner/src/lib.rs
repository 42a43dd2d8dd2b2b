//! Decides what a change does to a cluster, and the next safe step of its rollout.
