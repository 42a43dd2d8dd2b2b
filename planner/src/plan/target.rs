//! The document that a plan aims for.

use jiff::Timestamp;
use kafconf_validator::{KafkaVersion, Platform, Settings};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// A stored revision, by name and number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RevisionRef {
    pub configuration: String,
    pub revision: u64,
}

/// A rollout, as a rollback names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RolloutRef {
    pub id: String,
    /// Null for the state before kafconf.
    pub target: Option<RevisionRef>,
    pub author: String,
    pub created_at: Timestamp,
}

/// The document that a plan aims for.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// Empty for the state before kafconf.
    pub text: Vec<u8>,
    pub platform: Platform,
    pub kafka_version: KafkaVersion,
}

impl Target {
    /// The SHA-256 of the text, in hex.
    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.text))
    }

    /// The settings as the document spells them.
    pub fn settings(&self) -> Settings {
        kafconf_validator::settings(&self.text)
    }
}

impl std::fmt::Display for RevisionRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}@{}", self.configuration, self.revision)
    }
}

/// "r-1a2b (main@3, by alice, 2026-03-01 14:05 UTC)".
impl std::fmt::Display for RolloutRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let at = self.created_at.strftime("%Y-%m-%d %H:%M UTC");
        match &self.target {
            Some(target) => write!(f, "{} ({target}, by {}, {at})", self.id, self.author),
            None => write!(f, "{} (by {}, {at})", self.id, self.author),
        }
    }
}
