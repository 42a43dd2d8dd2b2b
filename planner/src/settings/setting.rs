//! One key across a cluster: every place where it can be set, and what each node makes of them.

use kafconf_validator::Release;

use crate::settings::keys::HIDDEN;
use crate::settings::{Wanted, keys};
use crate::{Layer, NodeId, Placement};

#[derive(Clone, Debug)]
pub struct Setting {
    pub key: String,
    pub release: Release,
    pub default: Option<String>,
    /// Kafka refuses per-broker overrides of it, and deleting its cluster-level one.
    pub cluster_only: bool,
    pub cluster: Option<String>,
    pub slots: Vec<Slot>,
}

/// The key on one node.
#[derive(Clone, Debug)]
pub struct Slot {
    pub node: NodeId,
    pub broker: bool,
    /// The node's roles read the key.
    pub acts: bool,
    pub agent: bool,
    pub base: Option<String>,
    pub written: Option<String>,
    pub started: Option<String>,
    pub own: Option<String>,
    pub reported: Option<String>,
    /// Without an override, the node would forget this value at a live log change.
    pub fragile: bool,
    /// It would after a restart on its base file alone.
    pub fragile_base: bool,
}

impl Setting {
    pub fn acting(&self) -> impl Iterator<Item = &Slot> + Clone {
        self.slots.iter().filter(|slot| slot.acts)
    }

    /// What the file on disk gives.
    pub fn file<'a>(&'a self, slot: &'a Slot) -> Option<&'a str> {
        slot.written.as_deref().or(slot.base.as_deref()).or(self.default.as_deref())
    }

    /// What the process started with, and so what deleting its overrides reveals.
    pub fn start<'a>(&'a self, slot: &'a Slot) -> Option<&'a str> {
        slot.started.as_deref().or(self.default.as_deref())
    }

    pub fn overriding<'a>(&'a self, slot: &'a Slot) -> Option<&'a str> {
        slot.own.as_deref().or(self.cluster.as_deref())
    }

    /// What the node runs, going by its layers.
    pub fn running<'a>(&'a self, slot: &'a Slot) -> Option<&'a str> {
        self.overriding(slot).or(self.start(slot))
    }

    /// What the node runs, going by its own word where that can be compared.
    pub fn actual<'a>(&'a self, slot: &'a Slot) -> Option<&'a str> {
        let running = self.running(slot);
        if running.is_none() || self.is_opaque(running) {
            return running;
        }
        slot.reported.as_deref().or(running)
    }

    pub fn layer(&self, slot: &Slot) -> Layer {
        match (&slot.own, &self.cluster, &slot.started) {
            (Some(_), ..) => Layer::BrokerOverride,
            (_, Some(_), _) => Layer::ClusterOverride,
            (.., Some(_)) => Layer::File,
            _ => Layer::Default,
        }
    }

    pub fn is_opaque(&self, value: Option<&str>) -> bool {
        keys::is_opaque(self.release, &self.key, value)
    }

    /// What the node is to run.
    pub fn wanted<'a>(&'a self, slot: &'a Slot, want: &'a Wanted) -> Option<&'a str> {
        match want {
            Wanted::Value(value) => Some(value),
            Wanted::Restore(old) if self.cluster_only && self.cluster.is_some() => {
                let broker = self.slots.iter().find(|slot| slot.broker).unwrap_or(slot);
                old.cluster.as_deref().or(self.file_under(broker, old))
            }
            Wanted::Restore(old) => old.overriding(slot.node).or(self.file_under(slot, old)),
            Wanted::PerNode { values, rest } => {
                let selected = values.get(&slot.node).map(String::as_str);
                selected.or(rest.overriding(slot.node)).or(self.file_under(slot, rest))
            }
        }
    }

    /// What the node's file would give under a placement.
    pub fn file_under<'a>(&'a self, slot: &'a Slot, placement: &'a Placement) -> Option<&'a str> {
        let written = if slot.agent { placement.files.get(&slot.node) } else { None };
        written.or(slot.base.as_ref()).or(self.default.as_ref()).map(String::as_str)
    }

    /// Whether starting from its present file would make the node drop all of its overrides.
    pub fn traps(&self, slot: &Slot) -> bool {
        keys::is_thread_count(&self.key) && keys::is_trap(self.file(slot), slot.own.as_deref(), self.cluster.as_deref())
    }

    /// Whether every node runs the revision's value, and would after a restart, with nothing of ours in the way.
    pub fn rests_at(&self, want: &Wanted) -> bool {
        let holds = |slot: &Slot| {
            let value = self.wanted(slot, want);
            self.running(slot) == value
                && self.overriding(slot).or(self.file(slot)) == value
                && (slot.written.is_none() || slot.written.as_deref() == value)
        };
        let mut brokers = self.slots.iter().filter(|slot| slot.broker);
        let is_held_alike = match want {
            Wanted::Value(_) => brokers.clone().all(|it| it.own.is_none()) || brokers.all(|it| it.own.is_some()),
            Wanted::PerNode { .. } => true,
            Wanted::Restore(_) => return false,
        };
        is_held_alike && self.acting().all(holds) && !self.slots.iter().any(|slot| slot.agent && self.traps(slot))
    }

    /// The overrides that exist and can be read, without any file.
    pub fn overrides(&self) -> Placement {
        let readable = |value: &Option<String>| value.clone().filter(|value| value != HIDDEN);
        Placement {
            files: Default::default(),
            cluster: readable(&self.cluster),
            brokers: self.slots.iter().filter_map(|slot| Some((slot.node, readable(&slot.own)?))).collect(),
        }
    }

    /// Notes that a node has started from its present file.
    pub fn restart(&mut self, node: NodeId) {
        for slot in self.slots.iter_mut().filter(|slot| slot.node == node) {
            slot.started = slot.written.clone().or(slot.base.clone());
            slot.fragile = slot.fragile_base && slot.written.is_none();
        }
    }
}
