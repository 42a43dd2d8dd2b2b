//! The client, and what it remembers of a cluster between calls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use kafconf_planner::{Access, Certificate, NodeId, PartitionId, Reading};
use kafconf_validator::Mode;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::StrBytes;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::address::Address;
use crate::pool::Pool;
use crate::{Error, Security};

/// How long a node that has shown itself alive may take over one request.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// A client of one cluster. Keep it: it holds connections open and remembers where each node was.
pub struct Admin {
    pub(crate) bootstrap: Vec<Address>,
    pub(crate) pool: Pool,
    /// For controllers whose listener has no security, whatever the brokers' has.
    pub(crate) plain_pool: Pool,
    /// The probe's own, so that its waits and its large requests cost no connection that an undo would need.
    pub(crate) probe_pool: Pool,
    /// When the probe's last round began.
    pub(crate) last_probed: tokio::sync::Mutex<Option<Instant>>,
    pub(crate) security: Arc<Security>,
    pub(crate) access: Access,
    /// How long a node has to show itself alive.
    pub(crate) probe: Duration,
    memory: Mutex<Memory>,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub cluster_id: Option<String>,
    pub mode: Option<Mode>,
    /// Where each broker last said that it was.
    pub advertised: BTreeMap<NodeId, Address>,
    /// The brokers that were alive at the last look.
    pub alive: Vec<NodeId>,
    /// How many partitions the cluster had at the last look.
    pub partitions: Option<usize>,
    /// It grows with each look, so that brokers take turns to list the topics.
    pub listing_turn: usize,
    /// The controllers that did not answer at the last look.
    pub unheard_voters: Vec<NodeId>,
    /// The broker that last described the quorum.
    pub quorum_source: Option<Address>,
    /// What Kafka last said was being reassigned.
    pub reassignments: BTreeMap<PartitionId, Vec<NodeId>>,
    /// The largest Fetch that a follower sends to each broker, in bytes, as of the last look at partitions.
    pub fetch_sizes: BTreeMap<NodeId, usize>,
    /// What each TLS listener, by its address, last showed, and when.
    pub certificates: BTreeMap<String, (Instant, Option<Certificate>)>,
    /// The last fresh connection to each broker.
    pub fresh_connections: BTreeMap<NodeId, Reading>,
}

impl Admin {
    /// Each item of `bootstrap` is `HOST:PORT`, or several with commas. Nothing is connected yet.
    pub fn new(bootstrap: Vec<String>, security: Security) -> Result<Self, Error> {
        let lists = bootstrap.iter().map(|list| Address::list(list)).collect::<Result<Vec<_>, _>>()?;
        let access = security.access();
        // A handshake and a sign-in take several round trips more.
        let probe = Duration::from_secs(if access == Access::default() { 2 } else { 4 });
        let security = Arc::new(security);
        Ok(Self {
            bootstrap: lists.concat(),
            pool: Pool::new(security.clone()),
            plain_pool: Pool::new(Arc::default()),
            probe_pool: Pool::new(security.clone()),
            last_probed: Default::default(),
            security,
            access,
            probe,
            memory: Mutex::default(),
        })
    }

    /// Checks that every live broker can be reached and lets us read its settings. Returns the cluster's id.
    pub async fn ping(&self) -> Result<String, Error> {
        let metadata = self.discover(&self.bootstrap, PATIENCE).await?;
        try_join_all(brokers_in(&metadata).map(|(id, address)| async move {
            self.describe_node(&self.pool, id, &address, true).await.map_err(|error| error.of_advertised(id))
        }))
        .await
        .map_err(|error| error.under(&self.access))?;
        Ok(metadata.cluster_id.map(|id| id.to_string()).unwrap_or_default())
    }

    /// Learns the brokers from whichever of `seeds` answers first.
    pub(crate) async fn discover(&self, seeds: &[Address], limit: Duration) -> Result<MetadataResponse, Error> {
        let mut calls: FuturesUnordered<_> = seeds.iter().map(|seed| self.brokers_known_to(seed, limit)).collect();
        let mut failure = None::<Error>;
        while let Some(reply) = calls.next().await {
            match reply {
                Ok(metadata) => {
                    let mut memory = self.memory();
                    memory.cluster_id = metadata.cluster_id.as_ref().map(StrBytes::to_string);
                    memory.advertised.extend(brokers_in(&metadata));
                    memory.alive = brokers_in(&metadata).map(|(id, _)| id).collect();
                    return Ok(metadata);
                }
                // A refusal says more than a seed that is down.
                Err(error) if failure.as_ref().is_none_or(|first| first.is_silence() && !error.is_silence()) => {
                    failure = Some(error);
                }
                Err(_) => {}
            }
        }
        Err(failure.unwrap_or(Error::NoAddress))
    }

    /// Metadata without topics.
    pub(crate) async fn brokers_known_to(&self, node: &Address, limit: Duration) -> Result<MetadataResponse, Error> {
        let request = MetadataRequest::default().with_topics(Some(Vec::new())).with_allow_auto_topic_creation(false);
        self.pool.call(node, &request, limit).await.map_err(|error| match error {
            Error::Unsupported { address, .. } => Error::NotBroker { address },
            other => other,
        })
    }

    /// Where `broker` is, or for `None` any broker that was alive.
    pub(crate) async fn route(&self, broker: Option<NodeId>) -> Result<Address, Error> {
        let remembered = || {
            let memory = self.memory();
            memory.advertised.get(&broker.or(memory.alive.first().copied())?).cloned()
        };
        if remembered().is_none() {
            self.discover(&self.bootstrap, PATIENCE).await?;
        }
        remembered().ok_or(broker.map_or(Error::NoAddress, Error::UnknownNode))
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock()
    }
}

/// The brokers that a reply lists as alive.
pub(crate) fn brokers_in(metadata: &MetadataResponse) -> impl Iterator<Item = (NodeId, Address)> {
    metadata.brokers.iter().map(|broker| {
        let host = crate::error::printable(&broker.host);
        (broker.node_id.0, Address { host, port: broker.port.try_into().unwrap_or_default() })
    })
}

pub(crate) fn text(value: &str) -> StrBytes {
    StrBytes::from_string(value.to_owned())
}

#[cfg(test)]
mod tests {
    use kafconf_planner::Depth;

    use super::*;

    /// Callers nest these futures deeply, and large ones have overflowed a worker's stack.
    #[test]
    fn calls_are_small_futures() {
        let admin = Admin::new(Vec::new(), Security::default()).unwrap();
        assert!(size_of_val(&admin.observe(&[], Depth::Gate, &[])) < 4096);
        assert!(size_of_val(&admin.ping()) < 4096);
        assert!(size_of_val(&admin.elect_preferred(&[])) < 4096);
    }
}
