//! `kafconf check`: the linter. It needs no service, no Java and no network.

mod args;
mod parallel;
mod report;
mod rewrite;

use std::path::{Path, PathBuf};
use std::thread;

use kafconf_validator::{self as validator, Finding, Options, Parsed, Platform, Scope, Severity};

pub use self::args::Args;
use self::args::Format;
use self::report::Checked;
use crate::document;
use crate::failure::{Exit, Failure, Outcome};

/// What is to be said about some files.
struct Verdict {
    /// One unreadable file must not hide the findings in the others.
    unreadable: Vec<Failure>,
    report: String,
    failed: bool,
}

pub fn run(args: Args) -> Outcome {
    const BATCH: usize = 32;
    args.check_usage()?;
    let batches: Vec<&[PathBuf]> = args.files.chunks(BATCH).collect();
    // Files that may be rewritten go one by one, as two names could be one file.
    let threads =
        if args.fix || batches.len() == 1 { 1 } else { thread::available_parallelism().map_or(1, usize::from) };
    let check = |paths: &&[PathBuf]| paths.iter().map(|path| args.check_file(path)).collect::<Vec<_>>();

    let mut exit = Exit::Fine;
    let mut print = |verdict: Verdict| {
        exit = verdict.unreadable.iter().map(Failure::report).fold(exit, Exit::max);
        exit = exit.max(if verdict.failed { Exit::Refused } else { Exit::Fine });
        report::print(&verdict.report, args.format);
    };
    if args.cluster || args.format == Format::Sarif {
        let mut results = Vec::new();
        parallel::in_order(&batches, threads, check, |batch| results.extend(batch));
        print(args.judge(results));
    } else {
        parallel::in_order(&batches, threads, |paths| args.judge(check(paths)), print);
    }
    Ok(exit)
}

impl Args {
    fn check_usage(&self) -> Result<(), Failure> {
        let from_stdin = self.files.iter().filter(|path| *path == Path::new("-")).count();
        if from_stdin > 1 {
            return Err(Failure::usage("standard input can be read only once").help("give `-` once"));
        }
        if from_stdin == 1 && self.fix {
            return Err(Failure::usage("--fix cannot rewrite standard input").help("save it to a file, and name that"));
        }
        if self.cluster
            && (self.scope == Some(Scope::Shared) || self.platform.is_some_and(|platform| platform != Platform::Kafka))
        {
            let failure = Failure::usage("--cluster compares the complete files of Apache Kafka nodes");
            return Err(failure.help("leave out --scope and --platform"));
        }
        match &self.upgrade_to {
            Some(to) if to.release() < self.kafka_version.release() => {
                let failure = Failure::usage(format!(
                    "--upgrade-to {to} is older than the version checked, {}",
                    self.kafka_version
                ));
                Err(failure.help("give the version that you run now with --kafka-version"))
            }
            _ => Ok(()),
        }
    }

    fn judge(&self, results: Vec<Result<Checked, Failure>>) -> Verdict {
        let mut unreadable = Vec::new();
        let mut files: Vec<_> =
            results.into_iter().filter_map(|result| result.map_err(|failure| unreadable.push(failure)).ok()).collect();
        if self.cluster {
            compare(&mut files);
        }
        let fails = |finding: &Finding| match finding.severity {
            Severity::Error | Severity::Unrecognized(_) => true,
            Severity::Warning => self.deny_warnings,
            Severity::Note => false,
        };
        let failed = files.iter().flat_map(|file| &file.findings).any(fails);
        Verdict { unreadable, report: report::render(&files, self), failed }
    }

    fn check_file(&self, path: &Path) -> Result<Checked, Failure> {
        let mut bytes = document::read_past_limit(path)?;
        let mut fixed = Vec::new();
        if self.fix {
            let result = validator::fix(&bytes, &self.options(&Parsed::read(&bytes)));
            if result.bytes != bytes {
                rewrite::replace(path, &result.bytes)?;
                (bytes, fixed) = (result.bytes, result.findings);
            }
        }
        let parsed = Parsed::read(&bytes);
        let options = self.options(&parsed);
        let report = match &self.upgrade_to {
            Some(version) => parsed.check_upgrade(&options, version),
            None => parsed.check(&options),
        };
        Ok(Checked { name: path.to_string_lossy().into_owned(), bytes, options, findings: report.findings, fixed })
    }

    /// The flags, with what they leave open guessed from the file. MSK has only shared settings.
    fn options(&self, parsed: &Parsed) -> Options {
        let may_be_node = self.platform.is_none_or(|platform| platform == Platform::Kafka);
        let is_node = || self.cluster || (may_be_node && parsed.is_node_file());
        let scope = self.scope.unwrap_or_else(|| if is_node() { Scope::Node } else { Scope::Shared });
        let platform = self.platform.unwrap_or(if scope == Scope::Node { Platform::Kafka } else { Platform::Msk });
        Options { scope, brokers: self.brokers, ..Options::shared(platform, self.kafka_version.clone()) }
    }
}

/// Adds what is wrong between the files.
fn compare(files: &mut [Checked]) {
    let Some(first) = files.first() else { return };
    let named: Vec<(&str, &[u8])> = files.iter().map(|file| (file.name.as_str(), file.bytes.as_slice())).collect();
    let reports = validator::check_cluster(&named, &first.options);
    for (file, report) in files.iter_mut().zip(reports) {
        file.findings.extend(report.findings);
        file.findings.sort_by_key(|finding| finding.line.unwrap_or(u32::MAX));
    }
}
