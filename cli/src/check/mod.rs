//! `kafconf check`: the linter. It needs no service, no Java and no network.

mod report;
mod rewrite;

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use kafconf_validator::{self as validator, Finding, KafkaVersion, Options, Platform, Scope, Severity};

use self::report::Format;
use crate::document;
use crate::failure::{Exit, Failure, Outcome};

/// Find mistakes in broker properties, offline.
///
/// Without flags, a file that sets process.roles or zookeeper.connect is checked as one node's complete file on
/// Apache Kafka, and any other as shared settings on MSK.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The files, each checked by itself; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Whose rules apply: msk, msk-express or kafka
    #[arg(long, value_name = "P")]
    platform: Option<Platform>,
    /// The Kafka version to check for, such as 3.9.1 or 3.7.x.kraft
    #[arg(long, value_name = "V", default_value_t)]
    kafka_version: KafkaVersion,
    /// What a file holds: shared (a whole cluster's settings) or node (one complete server.properties)
    #[arg(long, value_name = "S")]
    scope: Option<Scope>,
    /// How many brokers the cluster has
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    brokers: Option<u32>,
    /// Also report what this later version removes, refuses or gives a new default
    #[arg(long, value_name = "V")]
    upgrade_to: Option<KafkaVersion>,
    /// Rewrite what has only one possible reading, then check
    #[arg(long)]
    fix: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Read the files as the nodes of one cluster, and compare them
    #[arg(long)]
    cluster: bool,
    /// Print the findings for people, for programs, or for a code host
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// One file and what was found in it.
struct Checked {
    name: String,
    bytes: Vec<u8>,
    options: Options,
    findings: Vec<Finding>,
    /// What `--fix` put right.
    fixed: Vec<Finding>,
}

pub fn run(args: Args) -> Outcome {
    args.check_usage()?;
    let mut exit = Exit::Fine;
    let mut files = Vec::new();
    // One unreadable file must not hide the findings in the others.
    for result in args.check_files() {
        match result {
            Ok(checked) => files.push(checked),
            Err(failure) => exit = exit.max(failure.report()),
        }
    }
    if args.cluster {
        compare(&mut files);
    }
    report::print(&files, &args);

    let fails = |finding: &Finding| match finding.severity {
        Severity::Error => true,
        Severity::Warning => args.deny_warnings,
        Severity::Note => false,
    };
    let failed = files.iter().flat_map(|file| &file.findings).any(fails);
    Ok(exit.max(if failed { Exit::Refused } else { Exit::Fine }))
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

    /// The results in the order of the files. Many files are shared out among the cores, unless they may be rewritten:
    /// two names could be one file.
    fn check_files(&self) -> Vec<Result<Checked, Failure>> {
        const MANY: usize = 64;
        let check = |paths: &[PathBuf]| paths.iter().map(|path| self.check_file(path)).collect::<Vec<_>>();
        if self.fix || self.files.len() < MANY {
            return check(&self.files);
        }
        let share = self.files.len().div_ceil(thread::available_parallelism().map_or(1, usize::from));
        thread::scope(|scope| {
            let workers: Vec<_> = self.files.chunks(share).map(|paths| scope.spawn(move || check(paths))).collect();
            workers.into_iter().flat_map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }

    fn check_file(&self, path: &Path) -> Result<Checked, Failure> {
        let mut bytes = document::read_past_limit(path)?;
        let mut fixed = Vec::new();
        if self.fix {
            let result = validator::fix(&bytes, &self.options(&bytes));
            if result.bytes != bytes {
                rewrite::replace(path, &result.bytes)?;
                (bytes, fixed) = (result.bytes, result.findings);
            }
        }
        let options = self.options(&bytes);
        let report = match &self.upgrade_to {
            Some(version) => validator::check_upgrade(&bytes, &options, version),
            None => validator::check(&bytes, &options),
        };
        Ok(Checked { name: path.to_string_lossy().into_owned(), bytes, options, findings: report.findings, fixed })
    }

    /// The flags, with what they leave open guessed from the file. MSK has only shared settings.
    fn options(&self, bytes: &[u8]) -> Options {
        let may_be_node = self.platform.is_none_or(|platform| platform == Platform::Kafka);
        let is_node = || self.cluster || (may_be_node && validator::is_node_file(bytes));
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
