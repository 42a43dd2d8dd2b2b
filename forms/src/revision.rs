//! A document as the text of a revision, which holds only what a cluster's nodes share.

use kafconf_validator::embedded::{self, UNKNOWN_VALUE, quote};
use kafconf_validator::{Finding, Platform, Severity, catalog, strimzi};

use crate::document::{Document, Extent, Form, Setting};
use crate::dumps;
use crate::locate::Located;

/// Properties to store or to plan.
pub struct Revision {
    pub text: String,
    /// The keys that stay in the user's file, as it spells them: identities, secrets, and what Strimzi drops.
    pub left_out: Vec<String>,
    /// The keys that the node has or may have, but whose values Kafka does not print. The revision lacks them.
    pub unprinted: Vec<String>,
    /// The setting on each line of the text.
    lines: Vec<usize>,
}

impl Document {
    /// The settings that the nodes share. It fails on what is unknown: to leave that out would take the key back.
    pub fn revision(&self) -> Result<Revision, Vec<Located>> {
        let mut revision =
            Revision { text: String::new(), left_out: Vec::new(), unprinted: self.never_logged(), lines: Vec::new() };
        let mut errors = Vec::new();
        for (index, setting) in self.found.settings.iter().enumerate() {
            let Some(place) = &setting.place else { continue };
            if setting.is_default {
                continue;
            }
            if self.stays_behind(setting) {
                revision.left_out.push(place.spelling.clone());
            } else if setting.value.is_none() && self.found.form.is_dump() {
                revision.unprinted.push(place.spelling.clone());
            } else if setting.value.is_none() {
                let finding = unknown(&format!("the value of {}", quote(&place.spelling)));
                errors.extend(self.at(Finding { key: Some(setting.key.clone()), ..finding }, place, true));
            } else {
                let mut allowed: Vec<&str> = self.text.allowed_at(place.key.start).collect();
                allowed.sort_unstable();
                let comments = allowed.iter().map(|rule| format!("# kafconf: allow {rule}"));
                let ending = setting.entry.ends_with('\\').then(String::new);
                let entry = setting.entry.split(['\r', '\n']).filter(|line| !line.is_empty()).map(String::from);
                for line in comments.chain(entry).chain(ending) {
                    revision.text.extend([&line, "\n"]);
                    revision.lines.push(index);
                }
            }
        }
        if let Some(gap) = &self.found.gap {
            let finding = if self.found.form.is_dump() {
                Finding { severity: Severity::Error, ..dumps::cut_short("cannot be stored or planned") }
            } else {
                unknown(&format!("what comes from {gap}"))
            };
            errors.extend(self.at_name(finding));
        }
        if errors.is_empty() { Ok(revision) } else { Err(errors) }
    }

    /// The platform of a revision where nothing states one. None leaves it to the revision before.
    pub fn usual_platform(&self) -> Option<Platform> {
        (self.found.form != Form::Terraform).then_some(Platform::Kafka)
    }

    /// A finding on the text of [`Self::revision`], as one on the file.
    pub fn locate_in(&self, revision: &Revision, finding: Finding) -> Option<Located> {
        let setting_on = |line: usize| revision.lines.get(line).copied();
        let index = finding.line.and_then(|line| setting_on((line as usize).checked_sub(1)?));
        let finding = self.reworded(finding, setting_on);
        match index.and_then(|index| self.found.settings[index].place.as_ref()) {
            Some(place) => {
                let on_value = finding.column != Some(1);
                self.at(finding, place, on_value)
            }
            None => self.at_name(finding),
        }
    }

    /// An authorizer reads these for itself, so a log's block never has them.
    fn never_logged(&self) -> Vec<String> {
        let has_authorizer = self.found.value("authorizer.class.name").is_some_and(|class| !class.is_empty());
        if self.found.form != Form::Log || !has_authorizer {
            return Vec::new();
        }
        vec!["super.users".to_owned(), "allow.everyone.if.no.acl.found".to_owned()]
    }

    fn stays_behind(&self, setting: &Setting) -> bool {
        let is_secret = match &setting.value {
            Some(value) => embedded::holds_secret(&setting.key, value),
            None => setting.place.as_ref().is_some_and(|place| place.is_secret),
        };
        match self.found.extent {
            Extent::Shared => false,
            _ if self.found.form == Form::Strimzi && strimzi::drops(&setting.key) => true,
            Extent::Part | Extent::Node => catalog::is_identity(&setting.key) || is_secret,
        }
    }
}

fn unknown(what: &str) -> Finding {
    let help =
        "give the finished file, as `docker compose config` or `helm template` prints it, or write the value itself";
    let finding =
        embedded::finding(UNKNOWN_VALUE, format!("{what} is filled in later, so it cannot be stored or planned"), help);
    Finding { severity: Severity::Error, ..finding }
}
