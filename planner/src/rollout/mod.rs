//! A rollout's life, whatever carries it out.

mod history;
mod options;
mod state;
mod verdict;

pub use self::history::*;
pub use self::options::*;
pub use self::state::*;
pub use self::verdict::*;
