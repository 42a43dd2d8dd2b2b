//! The signals by which a rollout is judged.

mod shown;
mod watchers;

pub use self::shown::*;
pub use self::watchers::Watchers;
