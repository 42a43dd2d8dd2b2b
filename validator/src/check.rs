//! Checking one document.

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::finding::Draft;
use crate::source::Source;
use crate::{Finding, KafkaVersion, Mode, Platform, Scope, Settings, Severity, parser, rules};

/// The size of the largest document.
pub const MAX_BYTES: usize = 1 << 20;
/// The most entries that a document may have.
pub const MAX_ENTRIES: usize = 10_000;

/// What a document is checked against.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    pub platform: Platform,
    pub kafka_version: KafkaVersion,
    pub scope: Scope,
    /// How many brokers the cluster has, if known.
    pub brokers: Option<u32>,
    /// The cluster's real mode, if known. Otherwise a node's file states it, or the version implies it.
    pub mode: Option<Mode>,
    /// The cluster's real values, which stand in for keys that the document leaves out.
    pub context: Settings,
}

impl Options {
    /// For settings that a whole cluster shares, with nothing known about the cluster.
    pub fn shared(platform: Platform, kafka_version: KafkaVersion) -> Self {
        Self { platform, kafka_version, ..Self::default() }
    }
}

/// Everything found in a document, in the order of its lines.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub findings: Vec<Finding>,
}

impl Report {
    /// Whether it holds no error.
    pub fn valid(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}

/// Finds every problem of a document in one pass.
pub fn check(bytes: &[u8], options: &Options) -> Report {
    let (source, drafts) = examine(bytes, options);
    Report { findings: drafts.into_iter().map(|draft| draft.finish(&source)).collect() }
}

pub(crate) fn examine(bytes: &[u8], options: &Options) -> (Source, Vec<Draft>) {
    if bytes.len() > MAX_BYTES {
        return (Source::decode(&[]), vec![rules::too_large("1 MiB")]);
    }
    let source = Source::decode(bytes);
    let entries: Vec<_> = parser::entries(&source.text).take(MAX_ENTRIES + 1).collect();
    if entries.len() > MAX_ENTRIES {
        return (source, vec![rules::too_large("10,000 entries")]);
    }
    let mut drafts = rules::run(&Config::new(options, &entries));
    drafts.sort_by_key(|draft| {
        (draft.span.as_ref().map_or(usize::MAX, |span| source.line_of(span.start) as usize), draft.severity)
    });
    (source, drafts)
}

/// A shared document that has no error. Only [`validate`] makes one.
#[derive(Debug, Clone)]
pub struct Validated {
    bytes: Vec<u8>,
    platform: Platform,
    kafka_version: KafkaVersion,
    findings: Vec<Finding>,
}

impl Validated {
    /// The document as it was submitted.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn platform(&self) -> Platform {
        self.platform
    }

    pub fn kafka_version(&self) -> &KafkaVersion {
        &self.kafka_version
    }

    /// Its warnings and notes.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What it means.
    pub fn settings(&self) -> Settings {
        crate::settings(&self.bytes)
    }
}

/// Checks a shared document so that it may be stored. The error holds all findings, not only the errors.
pub fn validate(bytes: Vec<u8>, platform: Platform, kafka_version: KafkaVersion) -> Result<Validated, Vec<Finding>> {
    let options = Options::shared(platform, kafka_version);
    let report = check(&bytes, &options);
    if !report.valid() {
        return Err(report.findings);
    }
    Ok(Validated { bytes, platform, kafka_version: options.kafka_version, findings: report.findings })
}
