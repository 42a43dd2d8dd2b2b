//! The real SDK and the real planner against a scripted MSK. No test here reaches AWS.

mod calls;
mod reboots;
mod rollouts;
mod scripted;
