//! Checking one file, whatever its form.

use std::sync::Arc;

use kafconf_forms::{Document, Located, Reading};
use kafconf_validator::{self as validator, Finding, Hints, Options, Parsed, Platform, Scope};

use super::args::Args;
use super::rewrite;
use super::targets::Target;
use crate::failure::Failure;
use crate::input;
use crate::output;
use crate::project::Project;

/// One document and what was found in it. A properties file is one document; a file of another form may hold several.
pub struct Checked {
    /// The file's name.
    pub name: String,
    pub subject: Subject,
    pub project: Arc<Project>,
    pub options: Options,
    /// Whether the platform, the scope or the version was left to a guess that the reader should know of.
    pub is_guessed: bool,
    pub findings: Vec<Located>,
    /// What `--fix` put right.
    pub fixed: Vec<Finding>,
}

pub enum Subject {
    Properties(Vec<u8>),
    Form(Box<Document>),
    /// A file or a directory from which nothing could be checked.
    Nothing,
}

impl Checked {
    pub fn refused(name: String, finding: Finding, project: Arc<Project>) -> Self {
        let (subject, findings) = (Subject::Nothing, vec![Located::from(finding)]);
        Self { name, subject, project, options: Options::default(), is_guessed: false, findings, fixed: Vec::new() }
    }

    pub fn document(&self) -> Option<&Document> {
        match &self.subject {
            Subject::Form(document) => Some(document),
            Subject::Properties(_) | Subject::Nothing => None,
        }
    }
}

pub fn check(target: &Target, args: &Args) -> Result<Vec<Checked>, Failure> {
    let bytes = input::read_past_limit(&target.path)?;
    let name = target.path.to_string_lossy().into_owned();
    let checked = match kafconf_forms::read(&name, &bytes) {
        Reading::Properties if target.is_named || kafconf_forms::is_broker_properties(&name, &bytes) => {
            vec![check_properties(target, name, bytes, args)?]
        }
        Reading::Properties => Vec::new(),
        Reading::Documents(documents) => {
            if args.fix && target.is_named {
                output::note(format_args!(
                    "{} is left as it is: --fix rewrites only properties files",
                    input::label(&name)
                ));
            }
            documents.into_iter().map(|document| check_document(target, document, args)).collect::<Result<_, _>>()?
        }
        Reading::Refused(refusal) => {
            let severity = if target.is_named { Some(refusal.finding.severity) } else { refusal.in_passing };
            let finding = severity.map(|severity| Finding { severity, ..refusal.finding });
            Vec::from_iter(finding.map(|finding| Checked::refused(name, finding, Arc::clone(&target.project))))
        }
    };
    Ok(checked)
}

fn check_document(target: &Target, document: Document, args: &Args) -> Result<Checked, Failure> {
    let (path, document) = input::with_include(&target.path, document);
    let checked = document.check(&args.hints(), &target.project.hints(), args.upgrade_to.as_ref());
    args.check_upgrade_from(&checked.options.kafka_version)?;
    Ok(Checked {
        name: path.to_string_lossy().into_owned(),
        subject: Subject::Form(Box::new(document)),
        project: Arc::clone(&target.project),
        options: checked.options,
        is_guessed: checked.version_is_guessed,
        findings: checked.findings,
        fixed: Vec::new(),
    })
}

fn check_properties(target: &Target, name: String, mut bytes: Vec<u8>, args: &Args) -> Result<Checked, Failure> {
    let mut fixed = Vec::new();
    if args.fix {
        let (options, _) = options(&Parsed::read(&bytes), &target.project, args);
        args.check_upgrade_from(&options.kafka_version)?;
        let result = validator::fix(&bytes, &options);
        if result.bytes != bytes {
            rewrite::replace(&target.path, &result.bytes)?;
            (bytes, fixed) = (result.bytes, result.findings);
        }
    }
    let parsed = Parsed::read(&bytes);
    let (options, is_guessed) = options(&parsed, &target.project, args);
    args.check_upgrade_from(&options.kafka_version)?;
    let report = match &args.upgrade_to {
        Some(version) => parsed.check_upgrade(&options, version),
        None => parsed.check(&options),
    };
    let findings = report.findings.into_iter().map(Located::from).collect();
    let (subject, project) = (Subject::Properties(bytes), Arc::clone(&target.project));
    Ok(Checked { name, subject, project, options, is_guessed, findings, fixed })
}

/// What the flags, the file's comments and the project say, with the rest guessed from the file, and whether there
/// was any such rest. Only Apache Kafka has nodes' files, so a project's platform is for shared settings alone.
fn options(parsed: &Parsed, project: &Project, args: &Args) -> (Options, bool) {
    let own = args.hints().or(&parsed.hints());
    let may_be_node = own.platform.is_none_or(|platform| platform == Platform::Kafka);
    let is_node = || args.cluster || (may_be_node && parsed.is_node_file());
    let scope = own.scope.unwrap_or_else(|| if is_node() { Scope::Node } else { Scope::Shared });
    let Hints { platform, kafka_version, brokers, .. } = own.or(&project.hints());
    let platform = match scope {
        Scope::Node => own.platform.unwrap_or(Platform::Kafka),
        Scope::Shared => platform.unwrap_or(Platform::Msk),
    };
    let is_guessed = !args.cluster && (own.scope.is_none() || own.platform.is_none());
    (Options { scope, brokers, ..Options::shared(platform, kafka_version.unwrap_or_default()) }, is_guessed)
}
