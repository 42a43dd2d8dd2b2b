//! What an agent needs of whoever runs Kafka.

use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::error::AgentError;

/// Starts, stops and watches one node's Kafka.
pub(crate) trait KafkaProcess: Send + Sync {
    /// How often the process and the files are worth looking at.
    fn interval(&self) -> Duration;

    /// The log that explains an exit.
    fn log(&self) -> &Path;

    /// An error means that we do not know.
    fn is_running(&self) -> BoxFuture<'_, Result<bool, AgentError>>;

    /// Returns once the process has ended, however long that takes, or when it could not be asked to.
    fn stop(&self) -> BoxFuture<'_, Result<(), AgentError>>;

    /// Returns once the process runs, or has had the time to.
    fn start(&self) -> BoxFuture<'_, Result<(), AgentError>>;
}
