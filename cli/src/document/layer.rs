//! One of the files of a new revision, in whatever form.

use std::path::Path;

use kafconf_forms::{Document, Located, Reading, Revision};
use kafconf_validator::{Finding, Hints, Parsed, Platform};

use crate::failure::Failure;
use crate::input::{check_size, label, read_past_limit, with_include};
use crate::output::{self, Tone};

pub struct Layer {
    name: String,
    content: Content,
}

enum Content {
    Properties(Vec<u8>),
    Form(Box<Document>, Revision),
}

impl Layer {
    pub fn read(given: &Path) -> Result<Self, Failure> {
        let split = given.to_str().filter(|_| !given.exists()).and_then(|given| given.split_once('#'));
        let (path, wanted) = split.map_or((given, None), |(path, name)| (Path::new(path), Some(name)));
        let (bytes, name) = (read_past_limit(path)?, label(&path.to_string_lossy()));
        match kafconf_forms::read(&path.to_string_lossy(), &bytes) {
            Reading::Properties if wanted.is_some() => {
                Err(Failure::usage(format!("{name} is one document")).help("name it without `#`"))
            }
            Reading::Properties => {
                check_size(path, &bytes).map(|()| Self { name, content: Content::Properties(bytes) })
            }
            Reading::Refused(refusal) => Err(refuse(&name, &[refusal.finding.into()])),
            Reading::Documents(documents) => Self::choose(path, documents, wanted),
        }
    }

    /// The document that is wanted, or any if they all share the same settings, as the brokers of a Compose file may.
    fn choose(path: &Path, mut documents: Vec<Document>, wanted: Option<&str>) -> Result<Self, Failure> {
        let file = label(&path.to_string_lossy());
        let names: Vec<String> = documents.iter().map(|document| format!("`{file}#{}`", document.name())).collect();
        let choose_one = |problem: String| Failure::usage(problem).help(format!("name one of {}", names.join(", ")));
        documents.retain(|document| wanted.is_none_or(|wanted| wanted == document.name()));

        let mut layers = Vec::new();
        for document in documents {
            let (path, document) = with_include(path, document);
            let name = label(&path.to_string_lossy());
            let revision = document.revision().map_err(|errors| refuse(&name, &errors))?;
            layers.push(Self { name, content: Content::Form(Box::new(document), revision) });
        }
        let meaning = |layer: &Self| kafconf_validator::settings(layer.properties());
        if layers.windows(2).any(|pair| meaning(&pair[0]) != meaning(&pair[1])) {
            return Err(choose_one(format!("{file} holds several documents whose settings differ")));
        }
        let Some(layer) = layers.into_iter().next() else {
            return Err(choose_one(format!("{file} has no document `{}`", wanted.unwrap_or_default())));
        };
        if let Content::Form(_, Revision { left_out, .. }) = &layer.content
            && !left_out.is_empty()
        {
            let keys = output::clean(&left_out.join(", ")).into_owned();
            output::note(Tone::Faint.paint(format_args!("Left out, as each node keeps its own: {keys}")));
        }
        if let Content::Form(_, Revision { unprinted, .. }) = &layer.content
            && !unprinted.is_empty()
        {
            let keys = output::clean(&unprinted.join(", ")).into_owned();
            output::note(format_args!(
                "Left out, as Kafka does not print their values: {keys}. Keep them in each node's base file, or add them."
            ));
        }
        Ok(layer)
    }

    /// What it gives the revision.
    pub fn properties(&self) -> &[u8] {
        match &self.content {
            Content::Properties(bytes) => bytes,
            Content::Form(_, revision) => revision.text.as_bytes(),
        }
    }

    /// What the file says about the platform and the version.
    pub fn hints(&self) -> Hints {
        match &self.content {
            Content::Properties(bytes) => Parsed::read(bytes).hints(),
            Content::Form(document, _) => document.stated(),
        }
    }

    pub fn usual_platform(&self) -> Option<Platform> {
        match &self.content {
            Content::Properties(_) => None,
            Content::Form(document, _) => document.usual_platform(),
        }
    }

    /// A finding on [`Self::properties`] as one on the file, if the two differ.
    pub fn locate(&self, finding: Finding) -> Option<Located> {
        match &self.content {
            Content::Properties(_) => None,
            Content::Form(document, revision) => document.locate_in(revision, finding),
        }
    }

    pub fn draw(&self, findings: Vec<Finding>) -> String {
        match &self.content {
            Content::Properties(bytes) => kafconf_validator::draw(&self.name, bytes, &findings, true),
            Content::Form(..) => {
                let located = findings.into_iter().filter_map(|finding| self.locate(finding));
                located.map(|located| located.draw(&self.name, true)).collect()
            }
        }
    }
}

/// The failure for a file that cannot become a revision, once the reasons are printed.
fn refuse(name: &str, reasons: &[Located]) -> Failure {
    reasons.iter().for_each(|reason| output::note(reason.draw(name, true).trim_end()));
    Failure::refused(format!("{name} gives no settings that could be stored or planned"))
}
