//! What each broker says of itself and of the others.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use kafconf_planner::{Depth, NodeId};
use kafconf_validator::Mode;
use kafka_protocol::messages::{ApiKey, ApiVersionsResponse, MetadataResponse};

use super::Look;
use super::configs::{Description, release};
use super::listing::Listing;
use super::topics::Holdings;
use crate::address::Address;
use crate::admin::{PATIENCE, brokers_in};
use crate::known::items;
use crate::{Admin, Error};

/// The replies of one broker.
pub(super) struct View {
    pub id: NodeId,
    pub address: Address,
    /// Without topics.
    metadata: MetadataResponse,
    versions: ApiVersionsResponse,
    /// An error here is a refusal; any other makes the broker silent.
    description: Result<Description, Error>,
    holdings: Option<Holdings>,
}

impl View {
    /// The value that the broker runs with.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.description.as_ref().ok()?.config.effective.get(key)?.as_deref()
    }

    /// The brokers that it lists as alive.
    pub fn alive(&self) -> BTreeSet<NodeId> {
        self.metadata.brokers.iter().map(|broker| broker.node_id.0).collect()
    }

    pub fn rack(&self) -> Option<&str> {
        self.metadata.brokers.iter().find(|broker| broker.node_id.0 == self.id)?.rack.as_deref()
    }

    pub fn take_holdings(&mut self) -> Option<Holdings> {
        self.holdings.take()
    }

    fn cluster_id(&self) -> Option<&str> {
        self.metadata.cluster_id.as_deref()
    }

    fn mode(&self) -> Mode {
        let kraft = match &self.description {
            Ok(_) => items(self.setting("process.roles")).next().is_some(),
            Err(_) => self.versions.api_keys.iter().any(|api| api.api_key == ApiKey::DescribeQuorum as i16),
        };
        if kraft { Mode::Kraft } else { Mode::Zookeeper }
    }
}

type Replies = BTreeMap<NodeId, (Address, Result<View, Error>)>;

impl Admin {
    /// Fills in the brokers, and returns the views of those that answer, and the topics as some of them list them.
    pub(super) async fn ask_brokers(&self, look: &mut Look) -> (Vec<View>, Vec<Listing>) {
        let replies = self.survey(look).await;
        let errors = || replies.values().filter_map(|(_, reply)| reply.as_ref().err());
        if errors().count() == replies.len() {
            let cause = errors().chain(&look.unreached).min_by_key(|error| error.is_transient()).cloned();
            look.unreached = Some(cause.unwrap_or(Error::NoAddress));
        } else {
            look.unreached = None;
        }
        let cluster_id = self.cluster_id_among(&replies);
        let mut views = Vec::new();
        for (id, (address, reply)) in replies {
            let is_ours = |view: &View| view.cluster_id() == cluster_id.as_deref();
            for broker in reply.iter().filter(|view| is_ours(view)).flat_map(|view| &view.metadata.brokers) {
                let node = look.node(broker.node_id.0);
                node.broker = true;
                node.rack = broker.rack.as_ref().map(ToString::to_string);
            }
            let silence = match reply {
                Ok(view) if !is_ours(&view) => format!("{address} belongs to another cluster"),
                Ok(view) if brokers_in(&view.metadata).all(|(alive, _)| alive != id) => {
                    look.fenced.push(id);
                    format!("{address} answers, but is fenced: it does not list itself as alive")
                }
                Ok(view) => {
                    views.push(view);
                    continue;
                }
                Err(error) => error.to_string(),
            };
            look.silent.insert(id, (address, silence));
        }
        let listings = match look.observation.depth {
            Depth::Nodes => Vec::new(),
            _ => self.list_topics(look, &mut views).await,
        };
        for view in &views {
            record(look, view);
        }
        look.observation.cluster_id = cluster_id;

        let mut memory = self.memory();
        memory.alive = views.iter().map(|view| view.id).collect();
        if let Some(view) = views.first() {
            memory.mode = Some(view.mode());
            memory.cluster_id.clone_from(&look.observation.cluster_id);
            look.observation.overrides = view.description.iter().flat_map(|all| all.overrides.clone()).collect();
            if view.mode() == Mode::Zookeeper {
                look.observation.active_controller = Some(view.metadata.controller_id.0).filter(|id| *id >= 0);
            }
        }
        (views, listings)
    }

    /// Asks the brokers where they were last time, then those that the replies show to be new or elsewhere.
    async fn survey(&self, look: &mut Look) -> Replies {
        let depth = look.observation.depth;
        let expected = look.nodes.values().filter(|node| node.broker);
        let guessed: BTreeMap<NodeId, Address> =
            expected.filter_map(|node| Some((node.id, node.address.as_ref()?.parse().ok()?))).collect();
        let mut replies = Replies::new();
        let first_look = self.memory().advertised.is_empty();
        if !first_look {
            self.ask_the_unasked(&guessed, depth, &mut replies).await;
        }
        if replies.values().all(|(_, reply)| reply.is_err()) {
            let unasked = |seed: &&Address| replies.values().all(|(asked, _)| asked != *seed);
            let seeds: Vec<_> = self.bootstrap.iter().filter(unasked).cloned().collect();
            // The first sign-in may have to fetch credentials.
            let limit = if first_look && self.access.sasl_mechanism.is_some() { PATIENCE } else { self.probe };
            match self.discover(&seeds, limit).await {
                Err(error) if !seeds.is_empty() => look.unreached = Some(error),
                _ => {}
            }
            self.ask_the_unasked(&guessed, depth, &mut replies).await;
        }
        let cluster_id = self.cluster_id_among(&replies);
        let views = replies.values().filter_map(|(_, reply)| reply.as_ref().ok());
        let ours = views.filter(|view| view.cluster_id() == cluster_id.as_deref());
        self.memory().advertised.extend(ours.flat_map(|view| brokers_in(&view.metadata)));
        self.ask_the_unasked(&guessed, depth, &mut replies).await;
        replies
    }

    async fn ask_the_unasked(&self, guessed: &BTreeMap<NodeId, Address>, depth: Depth, replies: &mut Replies) {
        let advertised = self.memory().advertised.clone();
        let mut targets = guessed.clone();
        targets.extend(advertised.clone());
        targets.retain(|id, address| replies.get(id).is_none_or(|(asked, _)| asked != address));
        let advertised = &advertised;
        let ask = |(id, address): (NodeId, Address)| async move {
            let mut reply = self.ask_broker(id, &address, depth).await;
            if advertised.contains_key(&id) && !self.bootstrap.contains(&address) {
                reply = reply.map_err(|error| error.of_advertised(id));
            }
            (id, (address, reply))
        };
        replies.extend(join_all(targets.into_iter().map(ask)).await);
    }

    async fn ask_broker(&self, id: NodeId, address: &Address, depth: Depth) -> Result<View, Error> {
        let metadata = self.brokers_known_to(address, self.probe).await?;
        let of_itself = async {
            let versions = self.pool.api_versions(address, PATIENCE).await?;
            match self.describe_node(&self.pool, id, address, true).await {
                refused @ Err(Error::NotAuthorized { .. }) => Ok((versions, refused)),
                description => Ok((versions, Ok(description?))),
            }
        };
        let of_partitions = async {
            match depth {
                Depth::Nodes => Ok(None),
                _ => Ok(Some(self.holdings(id, address).await)),
            }
        };
        let ((versions, description), holdings) = tokio::try_join!(of_itself, of_partitions)?;
        Ok(View { id, address: address.clone(), metadata, versions, description, holdings })
    }

    /// The id that we know the cluster by if any broker still gives it, or else the first that is given.
    fn cluster_id_among(&self, replies: &Replies) -> Option<String> {
        let ids: Vec<_> = replies.values().filter_map(|(_, reply)| reply.as_ref().ok()?.cluster_id()).collect();
        let known = self.memory().cluster_id.clone().filter(|known| ids.contains(&known.as_str()));
        known.or_else(|| ids.first().map(ToString::to_string))
    }
}

fn record(look: &mut Look, view: &View) {
    let mut features = view.versions.finalized_features.iter();
    look.observation.elr |=
        features.any(|feature| &*feature.name == "eligible.leader.replicas.version" && feature.max_version_level > 0);
    if let Err(error) = &view.description {
        look.gap("read the brokers' settings", error);
    }
    let node = look.node(view.id);
    node.answers = true;
    node.address = Some(view.address.to_string());
    node.controller |= items(view.setting("process.roles")).any(|role| role == "controller");
    node.release = release(&view.versions, view.description.as_ref().ok());
    node.config = view.description.as_ref().ok().map(|description| description.config.clone());
}
