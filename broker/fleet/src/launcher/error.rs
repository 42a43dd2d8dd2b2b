//! Why the bundled fleet did not start.

use std::io;
use std::path::PathBuf;

use crate::agent::AgentError;
use crate::files::FileError;

/// A failure of the launcher. `help` has the way out.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("the bundled fleet needs Java, and `{}` does not run: {cause}", java.display())]
    NoJava { java: PathBuf, needed: u32, cause: io::Error },
    #[error("Kafka {version} needs Java {needed} or later, and this is Java {found}")]
    OldJava { version: String, found: u32, needed: u32 },
    #[error("Kafka {0} is not in the cache yet, and Maven (`mvn`), which fetches it, is not on the PATH")]
    NoMaven(String),
    #[error("Maven could not fetch Kafka {version}:\n{output}")]
    Maven { version: String, output: String },
    #[error("there is nowhere to cache Kafka: neither XDG_CACHE_HOME nor HOME is set")]
    NoCache,
    #[error("{} holds no Kafka: there is no libs/kafka_2.13-VERSION.jar", .0.display())]
    NotKafkaHome(PathBuf),
    #[error("--kafka-home holds Kafka {found}, but --kafka-version asks for {asked}")]
    HomeVersion { found: String, asked: String },
    #[error("`{0}` is not a Kafka release that the fleet can run")]
    Version(String),
    #[error("Kafka {0} has no ZooKeeper mode")]
    NoZookeeper(String),
    #[error("a dynamic quorum needs KRaft, and Kafka 3.9 or later")]
    NoDynamicQuorum,
    #[error("another `kafconf up` is running on {}", .0.display())]
    AlreadyUp(PathBuf),
    #[error("the fleet in this data directory was made with {flag} {stored}, and cannot change to {asked}")]
    Differs { flag: &'static str, stored: String, asked: String },
    #[error("the fleet still runs from an earlier `kafconf up`, so {0} cannot change")]
    StillRunning(&'static str),
    #[error("{} cannot hold Kafka's data: its path has a comma, or is not UTF-8", .0.display())]
    DataDir(PathBuf),
    #[error("{} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: serde_json::Error },
    #[error("{brokers} nodes do not fit on the ports from {port} on")]
    PortRange { port: u16, brokers: u8 },
    #[error("port {port} on 127.0.0.1, which {user} needs, is in use")]
    PortInUse { port: u16, user: String },
    #[error("{name} {what}. The end of {}:\n{last_words}", log.display())]
    Boot { name: String, what: &'static str, log: PathBuf, last_words: String },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Agent(#[from] AgentError),
}

impl LaunchError {
    /// The way out.
    pub fn help(&self) -> String {
        const HOME: &str = "unpack a download from kafka.apache.org and name its directory with --kafka-home";
        match self {
            Self::NoJava { needed, .. } | Self::OldJava { needed, .. } => format!(
                "install Java {needed} or later (Debian: `apt install default-jre-headless`) or point JAVA_HOME at \
                 one; `kafconf serve` needs no Java"
            ),
            Self::NoMaven(_) => format!("install Maven (Debian: `apt install maven`), or {HOME}"),
            Self::Maven { .. } => format!("check the version, the network and Maven's settings, or {HOME}"),
            Self::NoCache => "set XDG_CACHE_HOME, or use --kafka-home".into(),
            Self::NotKafkaHome(_) => HOME.into(),
            Self::HomeVersion { .. } => "leave out one of the two".into(),
            Self::Version(_) => "give a version from 3.6 on, such as 3.9 or 4.2.2".into(),
            Self::NoZookeeper(_) => "use --kafka-version 3.9.2, or another --shape".into(),
            Self::NoDynamicQuorum => "leave out --quorum, or use another --shape or --kafka-version".into(),
            Self::AlreadyUp(_) => {
                "use that one, stop it with Ctrl-C or `kafconf down`, or pick another --data-dir".into()
            }
            Self::Differs { flag, .. } => format!("leave out {flag}, or start a new fleet with another --data-dir"),
            Self::StillRunning(_) => "run `kafconf down` first".into(),
            Self::DataDir(_) => "pick another --data-dir".into(),
            Self::Damaged { .. } => "restore the file, or start a new fleet with another --data-dir".into(),
            Self::PortRange { .. } => "pick a lower --kafka-port".into(),
            Self::PortInUse { .. } => "stop what listens there, or move the fleet with --kafka-port".into(),
            Self::Boot { .. } => "remove the cause and run `kafconf up` again; no data was deleted".into(),
            Self::Agent(AgentError::WrongNode { .. }) => {
                "put the node's own data back and run `kafconf up` again; no data was deleted".into()
            }
            Self::File(_) | Self::Agent(_) => "check the directory's permissions and free space".into(),
        }
    }
}
