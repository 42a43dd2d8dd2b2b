//! Measures the signals by which a rollout is judged. The planner reaches the verdict.

mod beforehand;
mod read;
mod rounds;

pub(crate) use self::rounds::Rounds;
