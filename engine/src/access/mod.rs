//! Who may do what: tokens, sessions, the keys that seal secrets, and the audit log.

mod audit;
pub(crate) mod caller;
pub(crate) mod keys;
pub(crate) mod sessions;
pub(crate) mod tokens;
