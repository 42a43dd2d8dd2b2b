//! What the service refuses as too much.

/// Bytes in a request body.
pub const BODY_BYTES: usize = 4 << 20;
/// Bytes in a backup that is sent to be restored.
pub const BACKUP_BYTES: u64 = 16 << 30;
/// Characters in the name of a configuration, a cluster or a token.
pub const NAME_CHARS: usize = 128;
/// Characters in a description.
pub const DESCRIPTION_CHARS: usize = 4096;
/// Seconds that `?wait` may hold a request.
pub const WAIT_SECONDS: u64 = 60;
