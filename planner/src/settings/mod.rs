//! The layers in which each key is set, and the value that each node is to run.

mod expected;
mod files;
pub mod keys;
mod model;
mod placement;
mod setting;
pub mod wanted;

pub use self::expected::Expected;
pub use self::files::Files;
pub use self::model::{Model, readable, revealed};
pub use self::placement::{Layer, Placement, Wanted, WantedByKey};
pub use self::setting::{Setting, Slot};
