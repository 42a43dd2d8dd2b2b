//! The document that a plan aims for.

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
