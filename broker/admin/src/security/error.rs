//! Why client properties cannot be used.

/// A client property that cannot be used. The message never holds a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("in the client properties, `{key}` {problem}")]
pub struct PropertiesError {
    pub key: &'static str,
    problem: String,
}

impl PropertiesError {
    pub(super) fn at(key: &'static str, problem: impl Into<String>) -> Self {
        Self { key, problem: problem.into() }
    }
}
