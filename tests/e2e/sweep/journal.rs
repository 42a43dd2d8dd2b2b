//! What the sweep has found so far, on disk, so that an interrupted one goes on where it was.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kafconf_validator::BUNDLED_KAFKA;

/// For each `KEY=VALUE` that a stage has tried, what went wrong, if anything.
pub struct Journal {
    path: PathBuf,
    findings: BTreeMap<String, Option<String>>,
}

impl Journal {
    pub fn open(stage: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("sweep-{BUNDLED_KAFKA}"));
        fs::create_dir_all(&folder).unwrap();
        let path = folder.join(format!("{stage}.json"));
        let findings = fs::read(&path).map(|bytes| serde_json::from_slice(&bytes).unwrap()).unwrap_or_default();
        Self { path, findings }
    }

    pub fn has(&self, setting: &str) -> bool {
        self.findings.contains_key(setting)
    }

    pub fn trouble_with(&self, setting: &str) -> Option<&str> {
        self.findings.get(setting)?.as_deref()
    }

    pub fn record(&mut self, settings: &[String], trouble: Option<String>) {
        self.findings.extend(settings.iter().map(|setting| (setting.clone(), trouble.clone())));
        let unfinished = self.path.with_extension("tmp");
        fs::write(&unfinished, serde_json::to_vec_pretty(&self.findings).unwrap()).unwrap();
        fs::rename(unfinished, &self.path).unwrap();
    }
}
