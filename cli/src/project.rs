//! `kafconf.toml`: what a repository says about the files in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use kafconf_validator::{Finding, Hints, KafkaVersion, Platform, Severity, rules, similar_name, text};
use serde::Deserialize;

use crate::failure::Failure;
use crate::input;

const NAME: &str = "kafconf.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Project {
    platform: Option<Platform>,
    #[serde(alias = "kafka_version", alias = "version")]
    kafka_version: Option<KafkaVersion>,
    brokers: Option<std::num::NonZeroU32>,
    /// Rules whose warnings and notes are not reported.
    #[serde(default)]
    allow: Vec<String>,
}

impl Project {
    pub fn hints(&self) -> Hints {
        let brokers = self.brokers.map(u32::from);
        Hints { platform: self.platform, kafka_version: self.kafka_version.clone(), scope: None, brokers }
    }

    pub fn allows(&self, finding: &Finding) -> bool {
        finding.severity != Severity::Error && self.allow.contains(&finding.rule)
    }

    fn read(path: &Path) -> Result<Self, Failure> {
        let text = text(&input::read(path)?);
        let project: Self = toml::from_str(&text).map_err(|error| {
            let line =
                error.span().and_then(|span| text.get(..span.start)).map_or(0, |before| before.matches('\n').count())
                    + 1;
            Failure::usage(format!("cannot read {}, line {line}: {}", path.display(), error.message())).help(
                "write it like `platform = \"kafka\"`, `kafka-version = \"3.9\"` and `allow = [\"low-replication\"]`",
            )
        })?;
        let Some(unknown) = project.allow.iter().find(|name| rules().all(|rule| rule.name != *name)) else {
            return Ok(project);
        };
        let failure = Failure::usage(format!("{} allows `{unknown}`, and there is no such rule", path.display()));
        Err(match similar_name(unknown, &[]) {
            Some(similar) => failure.help(format!("did you mean `{similar}`?")),
            None => failure.help("a rule's name stands in brackets in a finding"),
        })
    }
}

/// Finds each file's project, looking in each directory only once.
#[derive(Default)]
pub struct Projects(BTreeMap<OsString, Arc<Project>>);

impl Projects {
    /// The nearest `kafconf.toml` from a file's directory up to the root of its repository, or else an empty one.
    pub fn of(&mut self, file: &Path) -> Result<Arc<Project>, Failure> {
        let directory = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if let Some(project) = self.0.get(directory.as_os_str()) {
            return Ok(Arc::clone(project));
        }
        let mut project = Project::default();
        // If the directory is not there, reading the file will say so.
        for ancestor in directory.canonicalize().iter().flat_map(|directory| directory.ancestors()) {
            if ancestor.join(NAME).is_file() {
                project = Project::read(&ancestor.join(NAME))?;
                break;
            }
            if ancestor.join(".git").exists() {
                break;
            }
        }
        Ok(Arc::clone(self.0.entry(directory.into()).or_insert(Arc::new(project))))
    }
}
