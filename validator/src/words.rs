//! The small closed vocabularies, each spelled the same on the command line and on the wire.

/// A word or version that could not be read. The message says what is expected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(crate) String);

macro_rules! words {
    ($(#[$meta:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word for this value.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::ParseError;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                Self::ALL.iter().copied().find(|value| value.as_str() == word).ok_or_else(|| {
                    let words = [$($word),*].join(", ");
                    $crate::ParseError(format!("{} is not {}; use one of {words}", $crate::finding::quote(word), $what))
                })
            }
        }
    };
}

words! {
    /// Whose rules apply.
    #[derive(Default)]
    Platform, "a platform" {
        /// Amazon MSK with Standard brokers: its key list and bounds, on top of Kafka's rules.
        #[default]
        Msk = "msk",
        /// Amazon MSK with Express brokers.
        MskExpress = "msk-express",
        /// Every Apache Kafka key, with Kafka's own bounds.
        Kafka = "kafka",
    }
}

words! {
    /// What a document describes.
    #[derive(Default)]
    Scope, "a scope" {
        /// Settings for a whole cluster. An absent key is unknown.
        #[default]
        Shared = "shared",
        /// One node's complete `server.properties`. An absent key has Kafka's default.
        Node = "node",
    }
}

words! {
    /// Where a cluster keeps its metadata.
    Mode, "a mode" {
        /// In a quorum of Kafka controllers.
        Kraft = "kraft",
        /// In ZooKeeper, which Kafka 4.0 dropped.
        Zookeeper = "zookeeper",
    }
}

words! {
    /// How much a finding matters. Only errors block.
    Severity, "a severity" {
        /// The node would not start or not serve, the platform forbids it, or the file cannot mean what it says.
        Error = "error",
        /// It runs, but loses data or availability, or has no effect.
        Warning = "warning",
        /// Worth knowing.
        Note = "note",
    }
}
