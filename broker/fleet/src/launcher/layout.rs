//! What a bundled fleet consists of, and the base file of each node. The layout is stored as `fleet.json`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::installation::major_minor;

/// Separate controllers are numbered from here, brokers from 1.
const FIRST_CONTROLLER: i32 = 101;

/// Who keeps the cluster's metadata.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Every node is a broker and a controller.
    #[default]
    Combined,
    /// Controllers are nodes of their own: three, or one for fewer than three brokers.
    Separate,
    /// One ZooKeeper server.
    Zookeeper,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Combined => "combined",
            Self::Separate => "separate",
            Self::Zookeeper => "zookeeper",
        })
    }
}

impl FromStr for Shape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shapes = [Self::Combined, Self::Separate, Self::Zookeeper];
        shapes.into_iter().find(|shape| shape.to_string() == text).ok_or("use combined, separate or zookeeper")
    }
}

/// Where KRaft's voters are named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuorumKind {
    /// In each node's file.
    #[default]
    Static,
    /// In the metadata log, so that voters can come and go. From Kafka 3.9 on.
    Dynamic,
}

impl fmt::Display for QuorumKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Static => "static",
            Self::Dynamic => "dynamic",
        })
    }
}

impl FromStr for QuorumKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Static, Self::Dynamic].into_iter().find(|kind| kind.to_string() == text).ok_or("use static or dynamic")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub shape: Shape,
    #[serde(default)]
    pub quorum: QuorumKind,
    pub brokers: u8,
    pub kafka_version: String,
    pub kafka_home: Option<PathBuf>,
    /// The client port of broker 1.
    pub kafka_port: u16,
    /// The port of each controller, or ZooKeeper's.
    pub internal_ports: Vec<u16>,
    /// What the nodes are formatted with. ZooKeeper makes up its own.
    pub cluster_id: String,
}

/// One Kafka process of a layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Member {
    pub id: i32,
    pub client_port: Option<u16>,
    pub controller_port: Option<u16>,
}

impl Layout {
    pub(super) fn internal_ports_needed(&self) -> usize {
        match self.shape {
            Shape::Combined => self.brokers.into(),
            Shape::Separate if self.brokers >= 3 => 3,
            Shape::Separate | Shape::Zookeeper => 1,
        }
    }

    /// Brokers first, then separate controllers.
    pub fn members(&self) -> Vec<Member> {
        let combined = if self.shape == Shape::Combined { &self.internal_ports[..] } else { &[] };
        let brokers = (0..self.brokers).map(|index| Member {
            id: i32::from(index) + 1,
            client_port: Some(self.kafka_port.saturating_add(index.into())),
            controller_port: combined.get(usize::from(index)).copied(),
        });
        let separate = if self.shape == Shape::Separate { &self.internal_ports[..] } else { &[] };
        let controllers = (FIRST_CONTROLLER..).zip(separate);
        let controllers = controllers.map(|(id, port)| Member { id, client_port: None, controller_port: Some(*port) });
        brokers.chain(controllers).collect()
    }

    /// Where clients reach each broker.
    pub fn bootstrap(&self) -> Vec<String> {
        self.members().iter().filter_map(|member| Some(format!("127.0.0.1:{}", member.client_port?))).collect()
    }

    /// A node's identity and the replication settings; all else stays at Kafka's defaults.
    pub(super) fn base_file(&self, member: Member, data: &Path) -> String {
        let mut text = String::from("# Written by `kafconf up`. Change settings with `kafconf apply`.\n");
        let mut set = |key: &str, value: &dyn fmt::Display| text += &property(key, &value.to_string());
        let client = member.client_port.map(|port| format!("PLAINTEXT://127.0.0.1:{port}"));
        let controller = member.controller_port.map(|port| format!("CONTROLLER://127.0.0.1:{port}"));
        if self.shape == Shape::Zookeeper {
            set("broker.id", &member.id);
            set("zookeeper.connect", &join(self.internal_ports.iter().map(|port| format!("127.0.0.1:{port}"))));
        } else {
            let roles = [client.as_ref().map(|_| "broker"), controller.as_ref().map(|_| "controller")];
            let voter = |member: &Member| Some(format!("{}@127.0.0.1:{}", member.id, member.controller_port?));
            set("node.id", &member.id);
            set("process.roles", &join(roles.into_iter().flatten().map(String::from)));
            match self.quorum {
                QuorumKind::Static => set("controller.quorum.voters", &join(self.members().iter().filter_map(voter))),
                QuorumKind::Dynamic => {
                    let servers = self.internal_ports.iter().map(|port| format!("127.0.0.1:{port}"));
                    set("controller.quorum.bootstrap.servers", &join(servers));
                }
            }
            set("controller.listener.names", &"CONTROLLER");
            set("listener.security.protocol.map", &"PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT");
        }
        set("listeners", &join(client.iter().chain(&controller).cloned()));
        if let Some(client) = &client {
            set("advertised.listeners", client);
        }
        set("log.dirs", &data.display());

        let replicas = self.brokers.min(3);
        let min_isr = if replicas == 3 { 2 } else { 1 };
        set("default.replication.factor", &replicas);
        set("min.insync.replicas", &min_isr);
        set("offsets.topic.replication.factor", &replicas);
        set("transaction.state.log.replication.factor", &replicas);
        set("transaction.state.log.min.isr", &min_isr);
        if major_minor(&self.kafka_version) >= Some((4, 0)) {
            set("share.coordinator.state.topic.replication.factor", &replicas);
            set("share.coordinator.state.topic.min.isr", &min_isr);
        }
        text
    }

    /// What `kafka-storage format` needs to know of the cluster, for this node.
    pub(super) fn format_options(&self, member: Member) -> Vec<String> {
        let mut options = vec!["--cluster-id".to_owned(), self.cluster_id.clone()];
        let voter = |member: &Member| {
            // Every voter must be formatted with the same list, so a directory's id is derived and not drawn.
            let digest = Sha256::digest(format!("{}/{}", self.cluster_id, member.id));
            let directory = BASE64_URL_SAFE_NO_PAD.encode(&digest[..16]);
            Some(format!("{}@127.0.0.1:{}:{directory}", member.id, member.controller_port?))
        };
        match (self.quorum, member.controller_port) {
            (QuorumKind::Static, _) => {}
            (QuorumKind::Dynamic, None) => options.push("--no-initial-controllers".to_owned()),
            (QuorumKind::Dynamic, Some(_)) => {
                options.extend(["--initial-controllers".to_owned(), join(self.members().iter().filter_map(voter))]);
            }
        }
        options
    }

    pub(super) fn zookeeper_file(&self, data: &Path) -> String {
        let port = self.internal_ports.first().copied().unwrap_or_default();
        property("dataDir", &data.display().to_string())
            + &format!("clientPort={port}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\nmaxClientCnxns=0\n")
    }
}

fn property(key: &str, value: &str) -> String {
    kafconf_validator::render(&[(key.to_owned(), value.to_owned())].into())
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(shape: Shape, brokers: u8) -> Layout {
        let mut layout = Layout {
            shape,
            quorum: QuorumKind::Static,
            brokers,
            kafka_version: "4.2.2".into(),
            kafka_home: None,
            kafka_port: 9092,
            internal_ports: vec![],
            cluster_id: "id".into(),
        };
        layout.internal_ports = (7001..).take(layout.internal_ports_needed()).collect();
        layout
    }

    #[test]
    fn replication_shrinks_with_the_fleet_and_always_spares_a_replica() {
        for (brokers, replicas, min_isr) in [(1, 1, 1), (2, 2, 1), (3, 3, 2), (5, 3, 2)] {
            let layout = layout(Shape::Combined, brokers);
            let file = layout.base_file(layout.members()[0], Path::new("/data"));
            assert!(
                file.contains(&format!("\ndefault.replication.factor={replicas}\nmin.insync.replicas={min_isr}\n"))
            );
            assert!(file.contains(&format!("\noffsets.topic.replication.factor={replicas}\n")));
        }
    }

    #[test]
    fn separate_controllers_take_no_clients() {
        let layout = layout(Shape::Separate, 3);
        assert_eq!(layout.members().iter().map(|member| member.id).collect::<Vec<_>>(), [1, 2, 3, 101, 102, 103]);
        assert_eq!(layout.bootstrap().join(","), "127.0.0.1:9092,127.0.0.1:9093,127.0.0.1:9094");
        let file = layout.base_file(layout.members()[4], Path::new("/data"));
        assert!(file.contains("\nprocess.roles=controller\n"));
        assert!(file.contains("\nlisteners=CONTROLLER://127.0.0.1:7002\n"));
    }
}
