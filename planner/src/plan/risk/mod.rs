//! Harm that a plan foresees, and that a person may accept.

mod affected;
mod audience;
mod code;
mod exposure;
pub(crate) mod foresight;
pub(crate) mod listeners;
mod replication;
mod restarts;
mod retention;
mod strimzi;
mod values;

pub use self::affected::*;
pub use self::audience::*;
pub use self::code::*;
pub use self::exposure::*;
pub use self::replication::raises_min_isr;
pub use self::restarts::*;
pub use self::retention::*;
pub use self::strimzi::of_strimzi;
pub use self::values::{is_irreversible, merge, of_changes};
