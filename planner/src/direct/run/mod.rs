//! The driver for clusters that we change ourselves: it carries out one step, from stored state and a fresh look.

mod action;
mod advance;
mod blame;
mod direct;
mod files;
mod hook;
mod live;
mod preconditions;
mod progress;
mod reload;
mod replan;
mod restart;
mod watch;
mod wave;

pub use self::action::{Action, Next, Reply};
pub use self::progress::Progress;
pub(super) use self::reload::Reload;
