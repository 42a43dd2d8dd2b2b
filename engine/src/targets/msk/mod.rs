//! Clusters on Amazon MSK.

mod observe;
mod push;
mod reboot;

pub(crate) use self::observe::MskClients;
pub(super) use self::observe::try_target;
