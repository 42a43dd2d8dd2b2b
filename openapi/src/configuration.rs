//! Configurations and their revisions.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use kafconf_planner::Setback;
use kafconf_validator::{Difference, Finding, KafkaVersion, Platform};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Document;

/// A name and its revisions.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Configuration {
    pub name: String,
    /// Tells it from an earlier, deleted configuration of the same name.
    pub uid: String,
    pub created_at: Timestamp,
    /// The description of revision 1.
    pub description: Option<String>,
    /// The `kafkaVersions` that it was created with through `/msk`.
    pub msk_kafka_versions: Option<Vec<String>>,
    pub latest: RevisionInfo,
    /// Where its revisions run.
    pub clusters: Vec<Deployment>,
    /// The clusters whose rollbacks lead to one of its revisions. Deleting it takes that way back away.
    #[serde(default)]
    pub way_back_of: Vec<String>,
}

/// A revision that a cluster runs, or is being brought to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    pub cluster: String,
    pub revision: u64,
    /// The rollout that is taking it there. Null once it is applied.
    pub rollout: Option<String>,
}

/// A revision, without its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RevisionInfo {
    /// The configuration's name.
    pub name: String,
    pub revision: u64,
    pub platform: Platform,
    pub kafka_version: KafkaVersion,
    pub author: String,
    pub created_at: Timestamp,
    pub description: Option<String>,
    /// The SHA-256 of its bytes, in hexadecimal.
    pub hash: String,
    /// In a list of revisions: where it failed or was rolled back, and has not succeeded since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setbacks: Vec<Setback>,
}

/// A revision with its text.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RevisionBody {
    #[serde(flatten)]
    pub info: RevisionInfo,
    /// Bytes that are not UTF-8 are read as ISO-8859-1 here, as Kafka reads them.
    pub properties: String,
    /// The exact bytes, if they are not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub properties_base64: Option<String>,
}

impl RevisionBody {
    pub fn new(info: RevisionInfo, bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self { info, properties: text.to_owned(), properties_base64: None },
            Err(_) => Self {
                info,
                properties: bytes.iter().copied().map(char::from).collect(),
                properties_base64: Some(BASE64_STANDARD.encode(bytes)),
            },
        }
    }

    /// The bytes as they were submitted.
    pub fn bytes(&self) -> Vec<u8> {
        let exact = self.properties_base64.as_ref().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        exact.unwrap_or_else(|| self.properties.clone().into_bytes())
    }
}

/// A revision to store. Without `platform` or `kafka_version`, it takes those of the revision before it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"properties": "log.retention.hours=72\n", "description": "Keep three days"})))]
pub struct NewRevision {
    #[serde(flatten)]
    pub document: Document,
    /// Refuse unless this is the latest revision. 0: unless the configuration is new.
    pub expected_revision: Option<u64>,
}

/// The revision that holds what was submitted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredRevision {
    #[serde(flatten)]
    pub info: RevisionInfo,
    /// False if the latest revision already held it.
    pub created: bool,
    /// Warnings and notes.
    pub findings: Vec<Finding>,
}

/// Which revisions to compare.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiffQuery {
    /// By default the revision before `to`, or nothing at all if that is the first. Of another configuration, its latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(minimum = 1)]
    pub from: Option<u64>,
    /// The configuration that `from` belongs to, if it is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_configuration: Option<String>,
    /// By default the latest revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(minimum = 1)]
    pub to: Option<u64>,
}

/// How two revisions differ in meaning. Order, spacing, comments and units do not count.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RevisionDiff {
    pub from: Option<RevisionInfo>,
    pub to: RevisionInfo,
    pub changes: Vec<Difference>,
}
