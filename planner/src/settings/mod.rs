//! The layers in which each key is set, and the value that each node is to run.

mod files;
pub mod keys;
mod model;
mod placement;
mod setting;
pub mod wanted;

pub use self::files::Files;
pub use self::model::Model;
pub use self::placement::{Layer, Placement, Wanted, WantedByKey};
pub use self::setting::{Setting, Slot};
