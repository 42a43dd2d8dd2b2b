//! The probe: a client of our own that writes, reads, joins a group and commits, through one broker at a time.

mod group;
mod records;
mod round;
mod setback;
mod topic;

pub use self::round::ProbeTarget;
pub use self::topic::{PROBE_NAME, is_probe_group};
