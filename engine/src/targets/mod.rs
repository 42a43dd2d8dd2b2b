//! The only place that asks what kind a cluster is: one that Kafka's admin protocol reaches, or one on MSK.

mod dispatch;
mod kafka;
pub(crate) mod kinds;
mod look;
mod maintenance;
mod msk;
mod signals;

pub(crate) use self::dispatch::{Direction, Planned};
pub(crate) use self::kafka::Connections;
pub(crate) use self::look::ClusterLook;
pub(crate) use self::maintenance::Task;
pub(crate) use self::msk::MskClients;
pub(crate) use self::signals::Rounds;
