//! What `check` found, in each format.

use kafconf_openapi::phrases::count;
use kafconf_validator::{Finding, KafkaVersion, Options, Platform, Scope, Severity, draw, export};
use serde::Serialize;

use super::args::{Args, Format};
use crate::document;
use crate::output::{self, Tone};

/// One file and what was found in it.
pub struct Checked {
    pub name: String,
    pub bytes: Vec<u8>,
    pub options: Options,
    pub findings: Vec<Finding>,
    /// What `--fix` put right.
    pub fixed: Vec<Finding>,
}

/// A line of `--format json`.
#[derive(Serialize)]
struct FileResult<'a> {
    file: &'a str,
    platform: Platform,
    scope: Scope,
    kafka_version: &'a KafkaVersion,
    valid: bool,
    findings: &'a [Finding],
    #[serde(skip_serializing_if = "Option::is_none")]
    fixed: Option<&'a [Finding]>,
}

pub fn render(files: &[Checked], args: &Args) -> String {
    let lines: Vec<String> = match args.format {
        Format::Text => files.iter().map(|file| text(file, args)).collect(),
        Format::Json => return json(files, args),
        Format::Sarif => {
            let named: Vec<_> = files.iter().map(|file| (file.name.as_str(), file.findings.as_slice())).collect();
            vec![export::sarif(&named).to_string()]
        }
        Format::Github => files
            .iter()
            .flat_map(|file| file.findings.iter().map(|finding| export::github(&file.name, finding)))
            .collect(),
    };
    lines.into_iter().map(|line| line + "\n").collect()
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
        let result = FileResult {
            file: &file.name,
            platform: file.options.platform,
            scope: file.options.scope,
            kafka_version: &file.options.kafka_version,
            valid: number(file, Severity::Error) == 0,
            findings: &file.findings,
            fixed: args.fix.then_some(&file.fixed),
        };
        serde_json::to_writer(&mut lines, &result).expect("findings are JSON");
        lines.push(b'\n');
    }
    String::from_utf8(lines).expect("JSON is UTF-8")
}

fn text(file: &Checked, args: &Args) -> String {
    let name = document::label(&file.name);
    let mut text = String::new();
    for finding in &file.fixed {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        text +=
            &format!("{} {name}{line}: {}\n", Tone::Good.paint(format!("fixed[{}]", finding.rule)), finding.message);
    }
    text += &draw(&name, &file.bytes, &file.findings, true);

    let counts = Severity::ALL.iter().map(|severity| (number(file, *severity), severity.as_str()));
    let counts: Vec<String> =
        counts.filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
    let verdict = match (number(file, Severity::Error), counts.join(", ")) {
        (0, counts) if counts.is_empty() => Tone::Good.paint("valid"),
        (0, counts) => format!("{}, {counts}", Tone::Good.paint("valid")),
        (_, counts) => format!("{}, {counts}", Tone::Bad.paint("invalid")),
    };
    let options = &file.options;
    let guessed = if args.cluster || (args.scope.is_some() && args.platform.is_some()) {
        ""
    } else {
        "; see --scope and --platform"
    };
    let basis =
        format!("(checked as {} on {}, Kafka {}{guessed})", options.scope, options.platform, options.kafka_version);
    text + &format!("{}: {verdict} {}", Tone::Strong.paint(&name), Tone::Faint.paint(basis))
}

fn number(file: &Checked, severity: Severity) -> usize {
    file.findings.iter().filter(|finding| finding.severity == severity).count()
}
