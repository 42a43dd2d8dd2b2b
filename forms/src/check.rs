//! What a document is checked against, and the check itself.

use kafconf_validator::embedded::{self, UNKNOWN_VALUE, quote};
use kafconf_validator::{Hints, KafkaVersion, Mode, Options, Platform, Release, Scope};

use crate::document::{Document, Extent};
use crate::dumps;
use crate::locate::Located;

/// A document's findings, and what it was held to.
pub struct Checked {
    pub options: Options,
    /// Whether nothing stated the version, so that the settings chose it.
    pub version_is_guessed: bool,
    pub findings: Vec<Located>,
}

/// The last release with ZooKeeper, and the last with `advertised.host.name` and its kin.
const LAST_WITH_ZOOKEEPER: Release = Release::new(3, 9);
const LAST_OF_2: Release = Release::new(2, 8);

/// The rules whose findings may only mean that the settings are for another release or mode.
const SIGNS_OF_AGE: [&str; 3] = ["no-effect", "wrong-class", "zookeeper-removed"];

impl Document {
    /// What the file says about the document: in its comments, or else by an image's tag or the like.
    pub fn stated(&self) -> Hints {
        self.comments.or(&self.found.stated)
    }

    /// Finds every problem. `flags` beat what the file says, which beats `defaults`.
    /// With `upgrade_to`, also what that version would refuse, ignore or give a new default.
    pub fn check(&self, flags: &Hints, defaults: &Hints, upgrade_to: Option<&KafkaVersion>) -> Checked {
        let likely = Hints { kafka_version: self.found.likely_version.clone(), ..Hints::default() };
        let hints = flags.or(&self.stated()).or(defaults).or(&likely);
        let options = self.best_fit(&hints);
        let report = match upgrade_to.filter(|to| to.release() >= options.kafka_version.release()) {
            Some(version) => self.parsed().check_upgrade(&options, version),
            None => self.parsed().check(&options),
        };
        let mut findings = report.findings;
        let is_overruled = flags.or(&self.comments).kafka_version.is_some();
        let other_versions: &[KafkaVersion] = if is_overruled { &[] } else { &self.found.other_versions };
        for version in other_versions {
            let there = self.parsed().check(&Options { kafka_version: version.clone(), ..options.clone() });
            // One version's warning must not hide another's error.
            let identity =
                |finding: &kafconf_validator::Finding| (finding.rule.clone(), finding.line, finding.severity);
            let known: std::collections::BTreeSet<_> = findings.iter().map(identity).collect();
            findings.extend(there.findings.into_iter().filter(|new| !known.contains(&identity(new))));
        }

        let mut findings: Vec<Located> = findings.into_iter().filter_map(|finding| self.locate(finding)).collect();
        findings.extend(self.remarks());
        findings.sort_by_key(|located| (located.finding.line, located.finding.severity));
        Checked { options, version_is_guessed: hints.kafka_version.is_none(), findings }
    }

    /// Of the versions and modes that the hints leave open, the newest in which the most settings have an effect.
    fn best_fit(&self, hints: &Hints) -> Options {
        let platform = hints.platform.unwrap_or(Platform::Kafka);
        let is_node = self.found.extent == Extent::Node && platform == Platform::Kafka;
        let scope = hints.scope.unwrap_or(if is_node { Scope::Node } else { Scope::Shared });
        let versions = match &hints.kafka_version {
            Some(version) => vec![version.clone()],
            None if self.setting("process.roles").is_some() => {
                vec![KafkaVersion::default(), LAST_WITH_ZOOKEEPER.into()]
            }
            None => vec![KafkaVersion::default(), LAST_WITH_ZOOKEEPER.into(), LAST_OF_2.into()],
        };
        let mut candidates = Vec::new();
        for version in versions {
            let implies_mode = platform.is_msk() && hints.kafka_version.is_some();
            let is_open = self.found.mode.is_none() && scope == Scope::Shared && !implies_mode;
            let has_zookeeper = version.release() <= LAST_WITH_ZOOKEEPER;
            let options = Options { scope, brokers: hints.brokers, ..Options::shared(platform, version) };
            candidates.push(Options { mode: self.found.mode, ..options.clone() });
            if is_open && has_zookeeper {
                candidates.push(Options { mode: Some(Mode::Zookeeper), ..options });
            }
        }
        if candidates.len() > 1 {
            let parsed = self.parsed();
            candidates.sort_by_cached_key(|options| {
                let findings = parsed.check(options).findings;
                findings.iter().filter(|finding| SIGNS_OF_AGE.contains(&finding.rule.as_str())).count()
            });
        }
        candidates.swap_remove(0)
    }

    /// What the reader has to say, what could not be checked, and what is wrong with the file's comments.
    fn remarks(&self) -> Vec<Located> {
        let own = self.found.remarks.iter().filter_map(|(finding, place)| self.at(finding.clone(), place, false));
        let mut remarks: Vec<Located> = own.chain(self.unchecked()).collect();
        if self.is_first {
            remarks.extend(self.text.check_comments().into_iter().map(Located::from));
        }
        remarks
    }

    fn unchecked(&self) -> Option<Located> {
        const MOST: usize = 3;
        // A dump hides its secrets, which is no news.
        if self.found.form.is_dump() {
            return self.found.gap.as_ref().and_then(|_| self.at_name(dumps::cut_short("were not checked")));
        }
        let templated = self.found.settings.iter().filter(|setting| setting.value.is_none());
        let names: Vec<String> =
            templated.filter_map(|setting| Some(quote(&setting.place.as_ref()?.spelling))).collect();
        let mut parts = Vec::new();
        if !names.is_empty() {
            let more = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
            parts.push(format!("the value of {}{more}", names[..names.len().min(MOST)].join(", ")));
        }
        parts.extend(self.found.gap.iter().map(|gap| format!("what comes from {gap}")));
        if parts.is_empty() {
            return None;
        }
        let message = format!("not checked, as it is filled in later: {}", parts.join("; "));
        let help = "to check that too, pipe the finished file into `kafconf check -`";
        self.at_name(embedded::finding(UNKNOWN_VALUE, message, help))
    }
}
