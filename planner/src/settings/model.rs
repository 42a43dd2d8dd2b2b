//! A cluster's configuration in layers, with values parsed and synonyms merged.

use std::collections::BTreeSet;

use kafconf_validator::{Mode, Release, Settings, catalog, value};

use crate::settings::keys::HIDDEN;
use crate::settings::{Setting, Slot, keys};
use crate::{Node, NodeId, Observation, Process, Values};

pub struct Model {
    pub release: Release,
    pub mode: Mode,
    pub elr: bool,
    pub cluster: Settings,
    /// The nodes that Kafka or an agent describes.
    pub nodes: Vec<Layers>,
}

/// One node's layers, weakest first.
pub struct Layers {
    pub id: NodeId,
    pub broker: bool,
    pub agent: bool,
    /// Without an agent, the file is taken to be as it was when the node started.
    pub base: Settings,
    pub written: Settings,
    /// The whole file as the process read it. For a stopped node, as it will.
    pub started: Settings,
    pub own: Settings,
    /// What the node says that it runs, if it says.
    pub reported: Option<Settings>,
    /// The main keys that the base file gives in a coarser unit.
    coarse_base: BTreeSet<&'static str>,
    coarse_started: BTreeSet<&'static str>,
}

impl Model {
    pub fn of(observation: &Observation) -> Self {
        let release = observation.release().unwrap_or(Release::BUNDLED);
        Self {
            release,
            mode: observation.mode,
            elr: observation.elr,
            cluster: value::resolve(release, &revealed(&observation.overrides)),
            nodes: observation.nodes.iter().filter_map(|node| Layers::of(node, release)).collect(),
        }
    }

    pub fn node(&self, id: NodeId) -> Option<&Layers> {
        self.nodes.iter().find(|node| node.id == id)
    }

    pub fn has_effect(&self, key: &str) -> bool {
        catalog::has_effect(self.release, self.mode, key)
    }

    /// Where one main key is set, on the nodes that it concerns.
    pub fn setting(&self, key: &str) -> Setting {
        let on_controllers = catalog::acts_on_controller(key);
        // A cluster-level thread count reaches every node, whose file must then be near it.
        let concerns = |node: &&Layers| {
            node.broker || on_controllers || keys::is_thread_count(key) || node.written.contains_key(key)
        };
        let forgetful = self.release < keys::KEEPS_SYNONYMS;
        let slots = self.nodes.iter().filter(concerns).map(|node| Slot {
            node: node.id,
            broker: node.broker,
            acts: node.broker || keys::controller_reads(key, &node.started),
            agent: node.agent,
            base: node.base.get(key).cloned(),
            written: node.written.get(key).cloned(),
            started: node.started.get(key).cloned(),
            own: node.own.get(key).cloned(),
            reported: node.reported.as_ref().and_then(|reported| reported.get(key).cloned()),
            fragile_base: forgetful && node.broker && node.coarse_base.contains(key),
            fragile: forgetful && node.broker && node.coarse_started.contains(key),
        });
        Setting {
            key: key.to_owned(),
            release: self.release,
            default: keys::default(self.release, key),
            cluster_only: self.elr && key == keys::MIN_ISR,
            cluster: self.cluster.get(key).cloned(),
            slots: slots.collect(),
        }
    }

    /// Every key that has an override anywhere.
    pub fn overridden(&self) -> BTreeSet<&str> {
        let own = self.nodes.iter().flat_map(|node| node.own.keys());
        self.cluster.keys().chain(own).map(String::as_str).collect()
    }
}

impl Layers {
    fn of(node: &Node, release: Release) -> Option<Self> {
        let described = node.config.as_ref().map(|config| revealed(&config.file));
        let (base, written, started) = match (&node.agent, described) {
            (None, described) => {
                let file = described?;
                (file.clone(), Settings::new(), file)
            }
            (Some(agent), described) => {
                let stopped = node.agent_answers && agent.process == Process::Stopped && !node.answers;
                let mut by_agent = agent.base.clone();
                by_agent.extend(if stopped { agent.written.clone() } else { agent.started.clone() });
                let started = match described {
                    None => by_agent,
                    Some(mut file) => {
                        file.extend(by_agent.into_iter().filter(|(k, v)| keys::is_opaque(release, k, Some(v))));
                        file
                    }
                };
                (agent.base.clone(), agent.written.clone(), started)
            }
        };
        let resolve = |settings: &Settings| value::resolve(release, settings);
        Some(Self {
            id: node.id,
            broker: node.broker,
            agent: node.agent.is_some(),
            coarse_base: coarse(release, &base),
            coarse_started: coarse(release, &started),
            base: resolve(&base),
            written: resolve(&written),
            started: resolve(&started),
            own: node.config.as_ref().map(|config| resolve(&revealed(&config.broker))).unwrap_or_default(),
            reported: node.config.as_ref().map(|config| readable(release, &config.effective)),
        })
    }
}

/// Kafka's values, with a stand-in for those that it keeps to itself.
pub fn revealed(values: &Values) -> Settings {
    values.iter().map(|(key, value)| (key.clone(), value.clone().unwrap_or_else(|| HIDDEN.to_owned()))).collect()
}

/// Kafka's values by main key, less those that it keeps to itself.
pub fn readable(release: Release, values: &Values) -> Settings {
    let known = values.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?)));
    value::resolve(release, &known.collect())
}

/// The main keys that a file moves off their default through a weaker synonym alone.
fn coarse(release: Release, file: &Settings) -> BTreeSet<&'static str> {
    let is_coarse = |key: &&str| {
        let given = value::synonyms(key).iter().find_map(|name| Some((name, file.get(*name)?)));
        given.is_some_and(|(name, text)| {
            name != key && Some(value::canonical(release, name, text)) != keys::default(release, key)
        })
    };
    keys::TIMES_WITH_SYNONYMS.into_iter().filter(is_coarse).collect()
}
