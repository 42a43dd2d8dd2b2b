//! The driver for clusters that we change ourselves: it carries out one step, from stored state and a fresh look.

mod action;
mod advance;
mod blame;
mod direct;
mod files;
mod live;
mod preconditions;
mod progress;
mod replan;
mod restart;
mod watch;
mod wave;

pub use self::action::{Action, Next, Reply};
pub use self::progress::Progress;
