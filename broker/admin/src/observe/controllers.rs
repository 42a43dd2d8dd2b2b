//! The quorum, and the controllers that are not brokers too.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use kafconf_planner::{NodeConfig, NodeId};
use kafconf_validator::{Mode, Release};

use super::Look;
use super::brokers::View;
use super::configs::release;
use super::quorum::Sample;
use crate::address::Address;
use crate::known::{items, voters};
use crate::pool::Pool;
use crate::{Admin, Error};

/// What a live controller tells us. One whose listener takes other credentials than ours tells us nothing.
#[derive(Default)]
struct Reply {
    release: Option<Release>,
    config: Option<NodeConfig>,
}

impl Admin {
    pub(super) async fn ask_controllers(&self, look: &mut Look, views: &[View], earlier: Option<&Sample>) {
        if look.observation.mode == Mode::Zookeeper {
            return;
        }
        let mut sample = self.sample_through_brokers(look, views).await;
        let mut addresses = BTreeMap::new();
        let expected = look.nodes.values().filter(|node| node.controller && !node.broker);
        addresses.extend(expected.filter_map(|node| Some((node.id, node.address.as_ref()?.parse().ok()?))));
        match &sample {
            Some(sample) if !sample.addresses.is_empty() => addresses.extend(sample.addresses.clone()),
            _ => addresses.extend(voters(views.first().and_then(|view| view.setting("controller.quorum.voters")))),
        }
        for id in addresses.keys() {
            // A voter that we have known as a broker is a combined node that is down.
            let was_broker = look.silent.contains_key(id);
            let node = look.node(*id);
            node.controller = true;
            node.broker |= was_broker;
        }
        addresses.retain(|id, _| !look.node(*id).broker);

        let pool = if views.first().is_some_and(has_open_controllers) { &self.plain_pool } else { &self.pool };
        let replies = join_all(addresses.iter().map(|(id, address)| self.ask_controller(pool, *id, address))).await;
        for ((id, address), reply) in addresses.into_iter().zip(replies) {
            match reply {
                Ok(Reply { release, config }) => {
                    if views.is_empty() && sample.is_none() {
                        sample = self.sample(pool, &address).await.ok();
                    }
                    let node = look.node(id);
                    (node.answers, node.release, node.config) = (true, release, config);
                    node.address = Some(address.to_string());
                }
                Err(error) => drop(look.silent.insert(id, (address, error.to_string()))),
            }
        }
        let unheard = look.nodes.values().filter(|node| node.controller && !node.answers).map(|node| node.id);
        let unheard: Vec<_> = unheard.collect();
        self.memory().unheard_voters.clone_from(&unheard);
        look.observation.observers = sample.iter().flat_map(|sample| sample.observers.clone()).collect();
        if let Some(quorum) = sample.map(|sample| sample.quorum(earlier, &unheard)).filter(|quorum| quorum.leader >= 0)
        {
            for voter in &quorum.voters {
                look.node(voter.id).controller = true;
            }
            look.observation.active_controller = Some(quorum.leader);
            look.observation.quorum = Some(quorum);
        }
    }

    /// Tries a second broker too: one that is shutting down still answers, but forwards nothing.
    async fn sample_through_brokers(&self, look: &mut Look, views: &[View]) -> Option<Sample> {
        let last_source = self.memory().quorum_source.take();
        let mut sources: Vec<_> = views.iter().map(|view| &view.address).collect();
        sources.sort_by_key(|source| Some(*source) != last_source.as_ref());
        for source in sources.into_iter().take(2) {
            match self.sample(&self.pool, source).await {
                Ok(sample) => {
                    self.memory().quorum_source = Some(source.clone());
                    return Some(sample);
                }
                Err(error @ Error::NotAuthorized { .. }) => look.gap("describe the quorum", &error),
                Err(_) => {}
            }
        }
        None
    }

    async fn ask_controller(&self, pool: &Pool, id: NodeId, address: &Address) -> Result<Reply, Error> {
        let versions = match pool.api_versions(address, self.probe).await {
            Ok(versions) => versions,
            Err(error) if error.is_transient() || matches!(error, Error::Malformed { .. }) => return Err(error),
            Err(_) => return Ok(Reply::default()),
        };
        let description = match self.describe_node(pool, id, address, false).await {
            Ok(description) => Some(description),
            // Too old to describe itself, or not to us.
            Err(Error::Unsupported { .. } | Error::NotAuthorized { .. }) => None,
            Err(Error::Closed { hint, .. }) if !hint.is_empty() => None,
            Err(error) => return Err(error),
        };
        let release = release(&versions, description.as_ref());
        Ok(Reply { release, config: description.map(|description| description.config) })
    }
}

/// Whether the broker reaches its controllers without TLS or SASL. Kafka assumes so for a name that is not mapped.
fn has_open_controllers(view: &View) -> bool {
    let Some(name) = items(view.setting("controller.listener.names")).next() else { return false };
    items(view.setting("listener.security.protocol.map"))
        .filter_map(|entry| entry.split_once(':'))
        .find(|(listener, _)| listener.eq_ignore_ascii_case(name))
        .is_none_or(|(_, protocol)| protocol.eq_ignore_ascii_case("PLAINTEXT"))
}
