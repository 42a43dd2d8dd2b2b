//! Harm that a plan foresees, and that a person may accept.

mod code;
mod exposure;
mod restarts;
mod values;

pub use self::code::*;
pub use self::exposure::*;
pub use self::restarts::*;
pub use self::values::*;
