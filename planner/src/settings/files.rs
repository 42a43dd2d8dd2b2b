//! A node's files over time: what its process has read, and what its next start would read.
//!
//! An agent says which keys differ, secrets included. An agent of release 0.1.0 does not, so there the base file is
//! held against Kafka's own account of the file that it started with, in which a changed secret does not show.

use std::collections::BTreeSet;

use kafconf_validator::{Options, Platform, Release, Settings, catalog, value};

use crate::settings::keys::{self, HIDDEN};
use crate::{AgentReport, Change, Layer, Method, Node, NodeId, Observation, Values, start_fault, words};

/// Kafka lists both as read from the file, whichever of them the file has.
const ID_KEYS: [&str; 2] = ["broker.id", "node.id"];

/// The files of a node that has an agent, with values parsed and synonyms merged.
#[derive(Clone, Debug)]
pub struct Files {
    pub node: NodeId,
    broker: bool,
    release: Release,
    base: Settings,
    /// Our settings on top of the base.
    pub written: Settings,
    /// What the running process, or else the last one, has read.
    pub read: Settings,
    /// The node is down and nobody knows what it last read, so `read` is what a peer runs with.
    pub is_guessed: bool,
    /// Nor does a peer run, and its agent is too old to know of edits. So none shows, whatever the base file holds.
    pub is_blind: bool,
    /// Its agent has seen a start, and so takes that for the last.
    pub is_start_seen: bool,
    /// The keys that its agent has seen change since the last start, or since it found the node running.
    seen_edits: BTreeSet<String>,
    /// The keys whose value stays on the node, and has changed there.
    changed_secrets: BTreeSet<String>,
    /// A file that a node has served with. Its errors are none that Kafka minds.
    served: Option<Settings>,
}

impl Files {
    pub fn of(node: &Node, observation: &Observation, release: Release) -> Option<Self> {
        let agent = node.agent.as_ref()?;
        let resolve = |settings: &Settings| value::resolve(release, settings);
        let next = merge(&agent.base, &agent.written);
        let by_agent = match &agent.files {
            Some(files) => patch(&next, &files.at_start),
            None => merge(&agent.base, &agent.started),
        };
        let start_seen = agent.files.as_ref().is_some_and(|files| files.start_seen);
        let by_kafka = node.config.as_ref().map(|config| as_described(&config.file, &by_agent, release));
        let peer = || running_peer(node, observation);

        let is_old_and_down = agent.files.is_none() && !observation.is_up(node);
        let is_guessed = (node.is_stopped() && !start_seen) || is_old_and_down;
        // Where only Kafka knows of a value, either the start command gives it and will again, or the node was started
        // from another file while its agent did not look. The second can delete data, so it counts, but for identity.
        let taking_the_agents_word = |on: &dyn Fn(&str) -> bool| {
            let mut read = by_kafka.clone().unwrap_or_else(|| by_agent.clone());
            let is_unchanged = |key: &String| start_seen && on(key) && by_agent.get(key) == next.get(key);
            read.retain(|key, _| !is_unchanged(key));
            read.extend(next.iter().filter(|(key, _)| is_unchanged(key)).map(|(k, v)| (k.clone(), v.clone())));
            resolve(&read)
        };
        let mut read = taking_the_agents_word(&catalog::is_identity);
        let mut is_blind = is_old_and_down;
        if is_guessed && let Some((peer, file)) = peer().filter(|(peer, _)| peer.broker == node.broker) {
            read = like_peer(read, &resolve(&file), [Some(agent), peer.agent.as_ref()], release);
            is_blind = false;
        }

        let served = if agent.files.is_some() && !is_guessed {
            // A start command may give the node's identity, so the file need not.
            let mut served = taking_the_agents_word(&|_| true);
            served.retain(|key, _| !catalog::is_identity(key));
            served.extend(resolve(&by_agent).into_iter().filter(|(key, _)| catalog::is_identity(key)));
            Some(served)
        } else {
            by_kafka.or_else(|| Some(peer()?.1)).map(|file| resolve(&file))
        };
        let at_start = agent.files.iter().flat_map(|files| &files.at_start);
        let seen_edits = at_start.clone().map(|(key, _)| value::main_key(key).to_owned()).collect();
        let changed_secrets = at_start.filter(|(_, value)| value.as_deref() == Some(HIDDEN));
        Some(Self {
            node: node.id,
            broker: node.broker,
            release: node.release.unwrap_or(release),
            base: resolve(&agent.base),
            written: resolve(&agent.written),
            read,
            is_guessed,
            is_blind,
            is_start_seen: start_seen,
            seen_edits,
            changed_secrets: changed_secrets.map(|(key, _)| key.clone()).collect(),
            served,
        })
    }

    /// Whether the key is known to have changed in this node's own file, whatever its peers run.
    pub fn is_seen_edit(&self, key: &str) -> bool {
        self.seen_edits.contains(key)
    }

    /// The file that a rollout starts the node from.
    pub fn next(&self) -> Settings {
        merge(&self.base, &self.written)
    }

    /// The value that the node's next file gives for a key, or else the default.
    pub fn gives(&self, key: &str) -> Option<String> {
        self.written.get(key).or(self.base.get(key)).cloned().or_else(|| keys::default(self.release, key))
    }

    /// The config file as it is on disk, with the edits that somebody has made in it by hand.
    pub fn on_disk(&self, agent: &AgentReport) -> Settings {
        let Some(files) = &agent.files else { return self.next() };
        value::resolve(self.release, &patch(&merge(&agent.base, &agent.written), &files.edited))
    }

    pub fn served(&self) -> Option<&Settings> {
        self.served.as_ref()
    }

    /// Why the node would not start from `file`, if it would not. With no node to compare it with, we cannot say.
    pub fn fault(&self, file: &Settings) -> Option<String> {
        let served = self.served.as_ref().filter(|served| *served != file)?;
        start_fault(file, Some(served), Some(self.release))
    }

    /// What to say of a key that names a class which is not Kafka's own. Only the node can tell whether it is there.
    pub fn unverified_class(&self, key: &str) -> Option<String> {
        let line = kafconf_validator::render(&Settings::from([(key.to_owned(), self.gives(key)?)]));
        let options = Options::shared(Platform::Kafka, self.release.into());
        let mut findings = kafconf_validator::check(line.as_bytes(), &options).findings.into_iter();
        let is_of_class = |rule: &str| rule == "unverified-class" || rule == "wrong-class";
        findings.find(|finding| is_of_class(&finding.rule)).map(|finding| finding.message)
    }

    /// Notes that the node has started from its next file.
    pub fn restart(&mut self) {
        self.read = self.next();
        self.changed_secrets.clear();
    }

    /// What changes when the node starts from `file`. A key that one of the `overrides`, strongest first, hides keeps
    /// its value.
    pub fn changes(&self, file: &Settings, overrides: [&Settings; 2], observation: &Observation) -> Vec<Change> {
        let all_keys: BTreeSet<&String> = self.read.keys().chain(file.keys()).collect();
        let mut changes = Vec::new();
        for key in all_keys {
            let (old, new) = (self.read.get(key), file.get(key));
            let is_secret_change = self.changed_secrets.contains(key);
            if (old == new && !is_secret_change) || !self.reads(key, observation) {
                continue;
            }
            let or_default = |value: Option<&String>| value.cloned().or_else(|| keys::default(self.release, key));
            let (from, to) = (or_default(old), or_default(new));
            if from == to && !is_secret_change {
                continue;
            }
            let layers = [Layer::BrokerOverride, Layer::ClusterOverride].into_iter().zip(overrides);
            let hiding = layers.into_iter().find_map(|(layer, settings)| Some((layer, settings.get(key)?)));
            let mut change = match hiding {
                // What lies under an override of our own key is no news.
                Some(_) if self.written.contains_key(key) => continue,
                Some((layer, running)) => {
                    let running = Some(running.clone());
                    let note =
                        format!("the file now gives {}, which an override hides", words::value(key, to.as_deref()));
                    Change { notes: vec![note], ..Change::new(key, running.clone(), running, layer, Method::Restart) }
                }
                None => {
                    let source = if old.is_some() { Layer::File } else { Layer::Default };
                    Change::new(key, from, to, source, Method::Restart)
                }
            };
            change.nodes = vec![self.node];
            changes.push(change);
        }
        changes
    }

    /// The thread counts in `file` at which the node would drop every override.
    pub fn traps(&self, file: &Settings, overrides: [&Settings; 2]) -> Vec<&'static str> {
        keys::traps(self.release, file, overrides)
    }

    pub fn reads(&self, key: &str, observation: &Observation) -> bool {
        catalog::has_effect(self.release, observation.mode, key)
            && (self.broker || keys::controller_reads(key, &self.next()))
            && !ID_KEYS.contains(&key)
    }
}

/// A base with settings on top, which replace its entries in any unit.
fn merge(base: &Settings, on_top: &Settings) -> Settings {
    let replaced: BTreeSet<&str> = on_top.keys().map(|key| value::main_key(key)).collect();
    let kept = base.iter().filter(|(key, _)| !replaced.contains(value::main_key(key)));
    kept.chain(on_top).map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn patch(file: &Settings, differences: &Values) -> Settings {
    let mut file = file.clone();
    for (key, value) in differences {
        match value {
            Some(value) => file.insert(key.clone(), value.clone()),
            None => file.remove(key),
        };
    }
    file
}

/// The file by Kafka's account, with the agent's word for what Kafka does not give back as it was written.
fn as_described(described: &Values, by_agent: &Settings, release: Release) -> Settings {
    let mut file = Settings::new();
    for (key, value) in described {
        let agents = by_agent.get(key).filter(|text| value.is_none() || keys::is_opaque(release, key, Some(text)));
        file.insert(key.clone(), agents.or(value.as_ref()).map_or(HIDDEN, String::as_str).to_owned());
    }
    let is_unlisted = |key: &str| catalog::key(release, key).is_some_and(|key| key.internal);
    for (key, value) in by_agent.iter().filter(|(key, _)| is_unlisted(key)) {
        file.entry(key.clone()).or_insert_with(|| value.clone());
    }
    file
}

/// Another node that runs, of the same role if there is one, and the file that it started with.
fn running_peer<'a>(node: &Node, observation: &'a Observation) -> Option<(&'a Node, Settings)> {
    let described = observation.nodes.iter().filter_map(|peer| Some((peer, &peer.config.as_ref()?.file)));
    let (peer, file) = described.min_by_key(|(peer, _)| peer.broker != node.broker)?;
    Some((peer, super::model::revealed(file)))
}

/// `own` with the peer's values, for the keys that nodes share and that no revision has put in either file.
fn like_peer(mut own: Settings, peer: &Settings, agents: [Option<&AgentReport>; 2], release: Release) -> Settings {
    let is_ours = |key: &str| {
        agents.iter().flatten().any(|agent| agent.written.contains_key(key) || agent.started.contains_key(key))
    };
    let all_keys: BTreeSet<String> = own.keys().chain(peer.keys()).cloned().collect();
    for key in all_keys.into_iter().filter(|key| !catalog::is_identity(key) && !is_ours(key)) {
        if keys::is_opaque(release, &key, own.get(&key).map(String::as_str)) {
            continue;
        }
        match peer.get(&key) {
            Some(value) => own.insert(key, value.clone()),
            None => own.remove(&key),
        };
    }
    own
}
