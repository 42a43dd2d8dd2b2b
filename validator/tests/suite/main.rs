//! The validator's tests. Those in `agreement` and `real_node` need Java 17 and Maven.

mod agreement;
mod documents;
mod files;
mod fixes;
mod fuzz;
mod generate;
mod judge;
mod real_node;
mod reports;
mod rules;
mod selectors;

use kafconf_validator::{Finding, Options, Platform, Scope, Severity, check};

/// `SEED=7 cargo test` tries other generated input.
fn seed() -> u64 {
    std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"))
}

fn shared(platform: Platform, version: &str) -> Options {
    Options::shared(platform, version.parse().unwrap())
}

fn node(version: &str) -> Options {
    Options { scope: Scope::Node, ..shared(Platform::Kafka, version) }
}

/// The errors and warnings.
fn problems(text: impl AsRef<[u8]>, options: &Options) -> Vec<Finding> {
    let mut findings = check(text.as_ref(), options).findings;
    findings.retain(|finding| finding.severity != Severity::Note);
    findings
}

/// A finding in one line, as in `error[wrong-type] num.partitions: ... => write ...`.
fn brief(finding: &Finding) -> String {
    let Finding { severity, rule, key, message, help, .. } = finding;
    format!("{severity}[{rule}] {}: {message} => {help}", key.as_deref().unwrap_or("-"))
}

/// Asserts that one of the findings has, in order, each of the parts between `...` in its [`brief`].
#[track_caller]
fn assert_found(findings: &[Finding], expected: &str) {
    let fits = |line: &String| {
        expected.split("...").try_fold(line.as_str(), |rest, part| Some(rest.split_once(part)?.1)).is_some()
    };
    let lines: Vec<String> = findings.iter().map(brief).collect();
    assert!(lines.iter().any(fits), "expected {expected}\nfound {lines:#?}");
}
