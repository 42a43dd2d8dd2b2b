//! Naming a stored revision, and reading the files of a new one.

mod layer;

use std::path::PathBuf;
use std::str::FromStr;

use kafconf_openapi::{ClientError, Document, Problem};
use kafconf_validator::{Finding, Hints, KafkaVersion, Layered, Platform};

use self::layer::Layer;
use crate::failure::Failure;
use crate::output::FormatArg;
use crate::project::Projects;

/// `NAME` or `NAME@REV`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RevisionName {
    pub name: String,
    /// Absent for the latest.
    pub revision: Option<u64>,
}

impl FromStr for RevisionName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, revision) = text.split_once('@').unwrap_or((text, "latest"));
        let revision = match revision.parse() {
            _ if name.is_empty() => return Err("write NAME or NAME@REV, such as main@2"),
            _ if revision == "latest" => None,
            Ok(0) | Err(_) => return Err("a revision is a number from 1, or `latest`, as in main@2"),
            Ok(number) => Some(number),
        };
        Ok(Self { name: name.to_owned(), revision })
    }
}

// Whose rules a new revision must meet.
#[derive(Debug, clap::Args)]
pub struct Rules {
    /// Whose rules apply: msk, msk-express, kafka or strimzi [default: what the file says, or as in the revision before]
    #[arg(long, value_name = "P")]
    platform: Option<Platform>,
    /// The Kafka version to check for, such as 3.9.x or 4.2 [default: what the file says, or as in the revision before]
    #[arg(long, value_name = "V")]
    kafka_version: Option<KafkaVersion>,
}

/// Files that make one document, each lying over those before it.
pub struct Files {
    layers: Vec<Layer>,
    layered: Layered,
    /// What the files say about the platform and the version.
    hints: Hints,
}

impl Rules {
    pub fn any(&self) -> bool {
        self.platform.is_some() || self.kafka_version.is_some()
    }
}

impl Files {
    /// `-` is standard input, and `FILE#NAME` one of a file's documents.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Failure> {
        let layers = paths.iter().map(|path| Layer::read(path)).collect::<Result<Vec<_>, _>>()?;
        let mut hints = layers.iter().rev().fold(Hints::default(), |later, layer| later.or(&layer.hints()));
        if let Some(last) = paths.last() {
            hints = hints.or(&Projects::default().of(last)?.hints());
        }
        hints.platform = hints.platform.or_else(|| layers.iter().rev().find_map(Layer::usual_platform));
        let layered = kafconf_validator::layer(&Vec::from_iter(layers.iter().map(Layer::properties)));
        Ok(Self { layers, layered, hints })
    }

    pub fn document(&self, rules: &Rules, description: Option<String>) -> Document {
        let platform = rules.platform.or(self.hints.platform);
        let kafka_version = rules.kafka_version.clone().or_else(|| self.hints.kafka_version.clone());
        Document { platform, kafka_version, description, ..Document::from_bytes(&self.layered.bytes) }
    }

    /// Findings on the whole document, each drawn under its line in its own file.
    pub fn draw(&self, findings: &[Finding]) -> String {
        let located: Vec<_> = findings.iter().map(|finding| self.layered.locate(finding)).collect();
        let draw_file = |(index, layer): (usize, &Layer)| {
            let own = located.iter().filter(|(file, _)| *file == index).map(|(_, finding)| finding.clone());
            layer.draw(own.collect())
        };
        self.layers.iter().enumerate().map(draw_file).collect()
    }

    /// The findings, with those on a file of another form at that file's own lines. They can no longer be drawn.
    pub fn relocated(&self, findings: &[Finding]) -> Vec<Finding> {
        let relocated = |finding: &Finding| {
            let (file, own) = self.layered.locate(finding);
            self.layers[file].locate(own).map_or_else(|| finding.clone(), |located| located.finding)
        };
        findings.iter().map(relocated).collect()
    }

    /// The failure for a request that carried these files, once the findings that caused it are printed.
    pub fn refusal(&self, error: ClientError, format: FormatArg) -> Failure {
        match error.problem() {
            Some(problem) if !problem.findings.is_empty() => {
                let relocated = Problem { findings: self.relocated(&problem.findings), ..problem.clone() };
                format.print(&relocated, |_| self.draw(&problem.findings));
                Failure::refused("the properties have errors, so nothing was stored")
            }
            _ => error.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_revision_is_a_number_from_one_or_the_latest() {
        let revision = |text: &str| text.parse::<RevisionName>().map(|parsed| parsed.revision);
        assert_eq!(revision("main"), Ok(None));
        assert_eq!(revision("main@latest"), Ok(None));
        assert_eq!(revision("main@12"), Ok(Some(12)));
        for wrong in ["", "@1", "main@", "main@0", "main@-1", "main@1@2", "main@99999999999999999999"] {
            assert!(revision(wrong).is_err(), "{wrong}");
        }
    }
}
