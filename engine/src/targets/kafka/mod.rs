//! Clusters that Kafka's admin protocol reaches, with or without agents.

mod exposure;
mod observe;
mod tick;

pub(crate) use self::observe::Connections;
pub(super) use self::observe::require_answer;
pub(super) use self::tick::perform;
