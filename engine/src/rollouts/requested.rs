//! What a request asks to have running.

use kafconf_planner::{RevisionRef, Target};
use kafconf_registry::Revision;
use kafconf_validator::{Settings, Validated};

use crate::targets::Task;

pub(crate) enum Requested {
    Stored(RevisionRef, Target),
    /// Text to store in the configuration of this name.
    Unsaved(String, Box<Validated>, Target),
    /// The state before kafconf.
    Origin,
    /// No revision, but work on the nodes.
    Maintenance(Task),
}

impl Requested {
    pub fn stored(revision: &Revision) -> Self {
        let info = &revision.info;
        let target =
            Target { text: revision.text.clone(), platform: info.platform, kafka_version: info.kafka_version.clone() };
        Self::Stored(RevisionRef { configuration: info.name.clone(), revision: info.revision }, target)
    }

    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Stored(_, target) | Self::Unsaved(_, _, target) => Some(target),
            Self::Origin | Self::Maintenance(_) => None,
        }
    }

    pub fn configuration(&self) -> Option<&str> {
        match self {
            Self::Stored(RevisionRef { configuration, .. }, _) | Self::Unsaved(configuration, ..) => {
                Some(configuration)
            }
            Self::Origin | Self::Maintenance(_) => None,
        }
    }

    pub fn hook(&self) -> Option<String> {
        match self {
            Self::Maintenance(Task::Restart(choice)) => choice.hook.clone(),
            _ => None,
        }
    }

    /// Parses the text. With none, there are no settings.
    pub fn settings(&self) -> Settings {
        self.target().map(Target::settings).unwrap_or_default()
    }

    pub fn hash(&self) -> String {
        self.target().map(Target::hash).unwrap_or_default()
    }
}
