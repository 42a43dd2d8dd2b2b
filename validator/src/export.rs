//! Findings for programs, and in the forms that code hosts show beside the lines.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Finding, KafkaVersion, Platform, Scope, Severity, rules};

/// A SARIF 2.1.0 log of the findings in these files, each given with its path.
pub fn sarif(files: &[(&str, &[Finding])]) -> Value {
    let describe = |rule: &crate::Rule| {
        json!({
            "id": rule.name,
            "shortDescription": {"text": rule.summary()},
            "help": {"text": rule.explanation()},
            "defaultConfiguration": {"level": rule.severity},
        })
    };
    let result = |path: &str, finding: &Finding| {
        // Code hosts drop a result that has no region, so one about the whole file goes on its first line.
        let mut region = json!({"startLine": finding.line.unwrap_or(1)});
        if let (Some(start), Some(end)) = (finding.column, finding.end_column) {
            region["startColumn"] = json!(start);
            region["endColumn"] = json!(end);
        }
        json!({
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": {"text": format!("{}\nhelp: {}", finding.message, finding.help)},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri(path)}, "region": region}}],
        })
    };
    let results: Vec<Value> =
        files.iter().flat_map(|(path, findings)| findings.iter().map(|finding| result(path, finding))).collect();
    let driver = json!({"name": "kafconf", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules().map(describe))});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    })
}

/// A finding as one workflow command of GitHub Actions.
pub fn github(path: &str, finding: &Finding) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let level = match finding.severity {
        Severity::Note => "notice",
        other => other.as_str(),
    };
    let mut place = format!("file={}", data(path).replace(':', "%3A").replace(',', "%2C"));
    for (name, number) in [("line", finding.line), ("col", finding.column), ("endColumn", finding.end_column)] {
        place.extend(number.map(|number| format!(",{name}={number}")));
    }
    format!("::{level} {place},title={}::{}%0Ahelp: {}", finding.rule, data(&finding.message), data(&finding.help))
}

fn uri(path: &str) -> String {
    let mut uri = String::from(if path.starts_with('/') { "file://" } else { "" });
    for byte in path.trim_start_matches("./").bytes() {
        match byte {
            b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'_' | b'~' | b'/' => uri.push(byte.into()),
            _ => uri.push_str(&format!("%{byte:02X}")),
        }
    }
    uri
}

/// What `check --format json` says of one document.
#[derive(Serialize)]
pub struct JsonLine<'a> {
    pub file: &'a str,
    /// These two are absent for a properties file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<&'a str>,
    pub platform: Platform,
    pub scope: Scope,
    pub kafka_version: &'a KafkaVersion,
    pub valid: bool,
    pub findings: Vec<Spelled<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<&'a [Finding]>,
}

/// A finding, with the spelling that its key has in the file if that is another.
#[derive(Serialize)]
pub struct Spelled<'a> {
    #[serde(flatten)]
    pub finding: &'a Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spelling: Option<&'a str>,
}

impl JsonLine<'_> {
    /// It is here, and not in the command line's crate, because this one is optimised for speed.
    pub fn write(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(&mut *out, self).expect("findings are JSON");
        out.push(b'\n');
    }
}
