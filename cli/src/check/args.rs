//! The options of `check`.

use std::path::PathBuf;

use kafconf_validator::{KafkaVersion, Platform, Scope};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The files, each checked by itself; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Whose rules apply: msk, msk-express or kafka
    #[arg(long, value_name = "P")]
    pub platform: Option<Platform>,
    /// The Kafka version to check for, such as 3.9.1 or 3.7.x.kraft
    #[arg(long, value_name = "V", default_value_t)]
    pub kafka_version: KafkaVersion,
    /// What a file holds: shared (a whole cluster's settings) or node (one complete server.properties)
    #[arg(long, value_name = "S")]
    pub scope: Option<Scope>,
    /// How many brokers the cluster has
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub brokers: Option<u32>,
    /// Also report what this later version removes, refuses or gives a new default
    #[arg(long, value_name = "V")]
    pub upgrade_to: Option<KafkaVersion>,
    /// Rewrite what has only one possible reading, then check
    #[arg(long)]
    pub fix: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub deny_warnings: bool,
    /// Read the files as the nodes of one cluster, and compare them
    #[arg(long)]
    pub cluster: bool,
    /// Print the findings for people, for programs, or for a code host
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    /// One object a line, a file each
    Json,
    /// One SARIF 2.1.0 log
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}
