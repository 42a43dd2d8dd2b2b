//! Naming a stored revision, and reading the files of a new one.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use kafconf_openapi::{ClientError, Document};
use kafconf_validator::{Finding, KafkaVersion, Layered, MAX_BYTES, Platform};

use crate::failure::Failure;
use crate::output::{self, FormatArg};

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
    /// Whose rules apply: msk, msk-express or kafka [default: as in the revision before]
    #[arg(long, value_name = "P")]
    platform: Option<Platform>,
    /// The Kafka version to check for, such as 3.9.x or 4.2 [default: as in the revision before]
    #[arg(long, value_name = "V")]
    kafka_version: Option<KafkaVersion>,
}

/// Files that make one document, each lying over those before it.
pub struct Files {
    names: Vec<String>,
    contents: Vec<Vec<u8>>,
    layered: Layered,
}

impl Rules {
    pub fn any(&self) -> bool {
        self.platform.is_some() || self.kafka_version.is_some()
    }
}

impl Files {
    /// `-` is standard input.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Failure> {
        let contents = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
        let names = paths.iter().map(|path| label(&path.to_string_lossy())).collect();
        Ok(Self { names, layered: kafconf_validator::layer(&contents), contents })
    }

    pub fn document(&self, rules: &Rules, description: Option<String>) -> Document {
        let (platform, kafka_version) = (rules.platform, rules.kafka_version.clone());
        Document { platform, kafka_version, description, ..Document::from_bytes(&self.layered.bytes) }
    }

    /// Findings on the whole document, each drawn under its line in its own file.
    pub fn draw(&self, findings: &[Finding]) -> String {
        let located: Vec<_> = findings.iter().map(|finding| self.layered.locate(finding)).collect();
        let draw_file = |(index, (name, bytes)): (usize, (&String, &Vec<u8>))| {
            let own = located.iter().filter(|(file, _)| *file == index).map(|(_, finding)| finding.clone());
            kafconf_validator::draw(name, bytes, &own.collect::<Vec<_>>(), true)
        };
        self.names.iter().zip(&self.contents).enumerate().map(draw_file).collect()
    }

    /// The failure for a request that carried these files, once the findings that caused it are printed.
    pub fn refusal(&self, error: ClientError, format: FormatArg) -> Failure {
        match error.problem() {
            Some(problem) if !problem.findings.is_empty() => {
                format.print(problem, |problem| self.draw(&problem.findings));
                Failure::refused("the properties have errors, so nothing was stored")
            }
            _ => error.into(),
        }
    }
}

/// What a file is called in a message.
pub fn label(path: &str) -> String {
    output::clean(if path == "-" { "standard input" } else { path }).into_owned()
}

/// A file's bytes, or standard input's for `-`. It stops early on one that is too large, such as a device.
pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let bytes = read_past_limit(path)?;
    if bytes.len() > MAX_BYTES {
        let message = format!("{} is larger than the limit of 1 MiB", label(&path.to_string_lossy()));
        return Err(Failure::refused(message).help("check that it is a properties file"));
    }
    Ok(bytes)
}

/// The same, but a file that is too large comes back cut one byte past the limit.
pub fn read_past_limit(path: &Path) -> Result<Vec<u8>, Failure> {
    let source: io::Result<Box<dyn Read>> =
        if path == "-" { Ok(Box::new(io::stdin())) } else { File::open(path).map(|file| Box::new(file) as _) };
    // Room for a usual file, so that one read takes it all.
    let mut bytes = Vec::with_capacity(4096);
    (source.and_then(|source| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)))
        .map_err(|error| Failure::unreadable(path, &error))?;
    Ok(bytes)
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
