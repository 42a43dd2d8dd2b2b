//! What kafconf remembers of a cluster from one rollout to the next, and what follows from that.

mod breaks;
mod entries;
mod key_changes;
mod ledger;
mod restored;
mod restored_msk;
mod rollback;
mod soak;
mod suspicion;
#[cfg(test)]
mod tests;
mod turn_round;
mod warnings;

pub use self::breaks::{Breaks, Conformity};
pub use self::entries::*;
pub use self::key_changes::*;
pub use self::ledger::*;
pub use self::rollback::*;
pub use self::soak::Soak;
pub use self::suspicion::Suspicion;
