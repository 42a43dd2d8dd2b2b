//! The further questions of a plan: what its changes would delete, and whom they would meet.

mod audience;
mod groups;
mod logs;
mod retention;
