//! Whether clients can still do what they could before the rollout.

mod readings;

pub use self::readings::*;
