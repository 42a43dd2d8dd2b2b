//! Amazon MSK in both directions: as a cluster that we push to, and as a protocol that callers speak to us.

mod door;
mod observe;
mod push;

pub use self::door::ClusterView;
pub(crate) use self::observe::{Clients, probe};
