//! From the flags of `kafconf up`, and the fleet that is already there, to a layout.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use kafconf_validator::BUNDLED_KAFKA;
use uuid::Uuid;

use super::installation::major_minor;
use super::{Installation, LaunchError, Layout, QuorumKind, Shape};
use crate::files::failed;

const DEFAULT_PORT: u16 = 9092;
/// What a version without its third number stands for.
const PATCH_RELEASES: [&str; 9] =
    ["3.6.2", "3.7.2", "3.8.1", LAST_WITH_ZOOKEEPER, "4.0.2", "4.1.2", BUNDLED_KAFKA, "4.3.2", "4.4.0"];
const LAST_WITH_ZOOKEEPER: &str = "3.9.2";
/// Controllers and ZooKeeper listen somewhere in here. Above it, a client's own port could take a restarting node's.
const INTERNAL_PORTS: std::ops::Range<u16> = 28_000..32_768;

/// What the user asked for. What is left out comes from the fleet in the data directory, or else is the default.
#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    pub nodes: Option<u8>,
    pub shape: Option<Shape>,
    pub quorum: Option<QuorumKind>,
    pub kafka_version: Option<String>,
    pub kafka_home: Option<PathBuf>,
    pub kafka_port: Option<u16>,
}

impl LaunchOptions {
    /// The layout, without its internal ports if it is new, and the release that runs it.
    pub(super) async fn resolve(
        self,
        stored: Option<&Layout>,
        announce: impl FnOnce(&str, &Path),
    ) -> Result<(Layout, Installation), LaunchError> {
        let shape = fixed("--shape", self.shape, stored.map(|fleet| fleet.shape))?.unwrap_or_default();
        let quorum = fixed("--quorum", self.quorum, stored.map(|fleet| fleet.quorum))?.unwrap_or_default();
        let brokers = fixed("--nodes", self.nodes, stored.map(|fleet| fleet.brokers))?.unwrap_or(3);
        let kafka_port = self.kafka_port.or(stored.map(|fleet| fleet.kafka_port)).unwrap_or(DEFAULT_PORT);
        if kafka_port == 0 || kafka_port.checked_add(u16::from(brokers).saturating_sub(1)).is_none() {
            return Err(LaunchError::PortRange { port: kafka_port, brokers });
        }

        let given_home = self.kafka_home.map(|home| std::path::absolute(&home).map_err(failed("find", &home)));
        let kafka_home = given_home.transpose()?.or(stored.and_then(|fleet| fleet.kafka_home.clone()));
        let installed = match &kafka_home {
            Some(home) => Some(Installation::installed(home).await?),
            None => None,
        };
        let found = installed.as_ref().map(|installation| installation.version.clone());
        let at_hand = [found.as_deref(), stored.map(|fleet| fleet.kafka_version.as_str())];
        let asked = self.kafka_version.map(|asked| in_full(asked, at_hand.into_iter().flatten()));
        let asked = match (found, asked) {
            (Some(found), Some(asked)) if found != asked => return Err(LaunchError::HomeVersion { found, asked }),
            (found, asked) => found.or(asked),
        };
        let default = if shape == Shape::Zookeeper { LAST_WITH_ZOOKEEPER } else { BUNDLED_KAFKA };
        let kafka_version = fixed("--kafka-version", asked, stored.map(|fleet| fleet.kafka_version.clone()))?
            .unwrap_or_else(|| default.to_owned());
        if shape == Shape::Zookeeper && major_minor(&kafka_version) >= Some((4, 0)) {
            return Err(LaunchError::NoZookeeper(kafka_version));
        }
        let is_too_old = major_minor(&kafka_version).is_some_and(|release| release < (3, 9));
        if quorum == QuorumKind::Dynamic && (shape == Shape::Zookeeper || is_too_old) {
            return Err(LaunchError::NoDynamicQuorum);
        }
        let installation = match installed {
            Some(installation) => installation,
            None => Installation::cached(&kafka_version, |cache| announce(&kafka_version, cache)).await?,
        };

        let internal_ports = stored.map(|fleet| fleet.internal_ports.clone()).unwrap_or_default();
        let cluster_id = stored.map_or_else(new_cluster_id, |fleet| fleet.cluster_id.clone());
        Ok((
            Layout { shape, quorum, brokers, kafka_version, kafka_home, kafka_port, internal_ports, cluster_id },
            installation,
        ))
    }
}

/// Completes a version such as `3.9`, to a release at hand if one fits.
fn in_full<'a>(asked: String, at_hand: impl Iterator<Item = &'a str>) -> String {
    let fits = |full: &&str| full.rsplit_once('.').is_some_and(|(minor, _)| minor == asked);
    at_hand.chain(PATCH_RELEASES).find(fits).map(str::to_owned).unwrap_or(asked)
}

/// A choice that the fleet's data depends on.
fn fixed<T: PartialEq + ToString>(
    flag: &'static str,
    asked: Option<T>,
    stored: Option<T>,
) -> Result<Option<T>, LaunchError> {
    match (asked, stored) {
        (Some(asked), Some(stored)) if asked != stored => {
            Err(LaunchError::Differs { flag, stored: stored.to_string(), asked: asked.to_string() })
        }
        (asked, stored) => Ok(asked.or(stored)),
    }
}

/// Kafka's tools would take an id that begins with a dash for a flag.
fn new_cluster_id() -> String {
    let ids = std::iter::repeat_with(|| BASE64_URL_SAFE_NO_PAD.encode(Uuid::new_v4()));
    ids.into_iter().find(|id| !id.starts_with('-')).unwrap_or_default()
}

/// Keeps the internal ports that are free, and picks others for the rest. Only for a fleet of which nothing runs.
pub(super) fn choose_internal_ports(layout: &mut Layout) {
    let clients: Vec<_> = layout.members().iter().filter_map(|member| member.client_port).collect();
    let usable = |port: &u16| !clients.contains(port) && is_free(*port);
    let start = INTERNAL_PORTS.start + (Uuid::new_v4().as_u128() as usize % INTERNAL_PORTS.len()) as u16;
    let kept = std::mem::take(&mut layout.internal_ports);
    let fresh = (start..INTERNAL_PORTS.end).chain(INTERNAL_PORTS.start..start).filter(|port| !kept.contains(port));
    let candidates = kept.iter().copied().chain(fresh);
    layout.internal_ports = candidates.filter(usable).take(layout.internal_ports_needed()).collect();
}

pub(super) fn is_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minor_version_means_the_release_at_hand_or_else_its_last_patch() {
        assert_eq!(in_full("3.6".into(), ["3.6.1"].into_iter()), "3.6.1");
        assert_eq!(in_full("3.6".into(), ["4.2.2"].into_iter()), "3.6.2");
        assert_eq!(in_full("3.6.0".into(), ["3.6.1"].into_iter()), "3.6.0");
    }
}
