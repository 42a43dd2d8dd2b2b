//! What `check` found, in each format.

use std::collections::HashSet;

use kafconf_validator::export::{JsonLine, Spelled};
use kafconf_validator::{Finding, Severity, count, draw, export};

use super::args::{Args, Format};
use super::file::{Checked, Subject};
use crate::input;
use crate::output::{self, Tone};

pub fn render(files: &[Checked], args: &Args) -> String {
    let lines: Vec<String> = match args.format {
        Format::Text => files.iter().map(text).collect(),
        Format::Json => return json(files, args),
        Format::Sarif => {
            let distinct = distinct(files);
            let named: Vec<_> = distinct.iter().map(|(name, findings)| (*name, findings.as_slice())).collect();
            vec![export::sarif(&named).to_string()]
        }
        Format::Github => distinct(files)
            .iter()
            .flat_map(|(name, findings)| findings.iter().map(|finding| export::github(name, finding)))
            .collect(),
    };
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Each document's findings. Documents that share a YAML anchor share its lines, which need each annotation only once.
fn distinct(files: &[Checked]) -> Vec<(&str, Vec<Finding>)> {
    let mut seen = HashSet::new();
    let mut distinct = Vec::new();
    for file in files {
        let findings = file.findings.iter().map(|located| &located.finding).filter(|finding| {
            file.document().is_none() || seen.insert((&file.name, finding.line, finding.column, &finding.message))
        });
        distinct.push((file.name.as_str(), findings.cloned().collect()));
    }
    distinct
}

/// Prints what [`render`] made.
pub fn print(report: &str, format: Format) {
    match format {
        Format::Text | Format::Github => output::text(report),
        Format::Json | Format::Sarif => output::bytes(report.as_bytes()),
    }
}

fn json(files: &[Checked], args: &Args) -> String {
    let mut lines = Vec::with_capacity(2048 * files.len());
    for file in files {
        let findings = file
            .findings
            .iter()
            .map(|located| Spelled { finding: &located.finding, spelling: located.spelling.as_deref() });
        let result = JsonLine {
            file: &file.name,
            form: file.document().map(|document| document.form().as_str()),
            document: file.document().map(|document| document.name()),
            platform: file.options.platform,
            scope: file.options.scope,
            kafka_version: &file.options.kafka_version,
            valid: number(file, Severity::Error) == 0,
            findings: findings.collect(),
            fixed: args.fix.then_some(&file.fixed),
        };
        result.write(&mut lines);
    }
    String::from_utf8(lines).expect("JSON is UTF-8")
}

fn text(file: &Checked) -> String {
    let name = input::label(&file.name);
    let mut text = String::new();
    for finding in &file.fixed {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        text +=
            &format!("{} {name}{line}: {}\n", Tone::Good.paint(format!("fixed[{}]", finding.rule)), finding.message);
    }
    if let Subject::Properties(bytes) = &file.subject {
        text += &draw(&name, bytes, &Vec::from_iter(file.findings.iter().map(|located| located.finding.clone())), true);
    } else {
        text.extend(file.findings.iter().map(|located| located.draw(&name, true)));
    }

    let counts = Severity::ALL.iter().map(|severity| (number(file, *severity), severity.as_str()));
    let counts: Vec<String> =
        counts.filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
    let verdict = match (number(file, Severity::Error), counts.join(", ")) {
        (0, counts) if counts.is_empty() => Tone::Good.paint("valid"),
        (0, counts) => format!("{}, {counts}", Tone::Good.paint("valid")),
        (_, counts) => format!("{}, {counts}", Tone::Bad.paint("invalid")),
    };
    let advice = match &file.subject {
        Subject::Nothing => {
            return text + &format!("{}: {}", Tone::Strong.paint(&name), Tone::Bad.paint("not checked"));
        }
        _ if !file.is_guessed => "",
        Subject::Properties(_) => "; see --scope and --platform",
        Subject::Form(_) => "; the file states no version, see --kafka-version",
    };
    let name = match file.document().map(|document| document.name()) {
        None | Some("") => name,
        Some(own) => format!("{name}#{}", output::clean(own)),
    };
    let options = &file.options;
    let basis =
        format!("(checked as {} on {}, Kafka {}{advice})", options.scope, options.platform, options.kafka_version);
    text + &format!("{}: {verdict} {}", Tone::Strong.paint(&name), Tone::Faint.paint(basis))
}

fn number(file: &Checked, severity: Severity) -> usize {
    file.findings.iter().filter(|located| located.finding.severity == severity).count()
}
