//! What keeps a plan from being applied. Unlike a risk, nobody can accept it.

mod code;
mod listeners;
mod lockout;
mod references;
mod tiering;
mod view;

pub use self::code::*;
pub use self::listeners::*;
pub use self::lockout::*;
pub use self::references::*;
pub use self::tiering::*;
pub use self::view::*;
