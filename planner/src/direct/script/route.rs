//! The way that one key takes from where it is set to where it is to be set.
//!
//! Most keys get there in one round. A thread count takes several, because at every moment a node's file, its
//! overrides and its running value must be within half and double of each other.

use crate::settings::keys::Reach;
use crate::settings::{Setting, Slot, Wanted, keys};
use crate::{Edit, NodeId, Placement, words};

/// More rounds than it takes to double from 1 to the largest count.
const MOST_ROUNDS: usize = 70;

/// Edits that go together, in the order that keeps every node on a wanted or former value.
#[derive(Debug, Default)]
pub struct Round {
    pub files: Vec<Edit>,
    pub sets: Vec<Edit>,
    pub cluster: Vec<Edit>,
    pub deletes: Vec<Edit>,
}

#[derive(Debug)]
pub struct Route {
    pub end: Placement,
    /// False when the overrides wait until the nodes have restarted.
    pub live: bool,
    /// The canary can take the first step alone.
    pub canary: bool,
    /// The cluster-level override in `end` only stands in for files that the nodes have not read yet.
    pub pins: bool,
}

impl Round {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.sets.is_empty() && self.cluster.is_empty() && self.deletes.is_empty()
    }

    pub fn join(&mut self, other: Self) {
        self.files.extend(other.files);
        self.sets.extend(other.sets);
        self.cluster.extend(other.cluster);
        self.deletes.extend(other.deletes);
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.files.iter().chain(&self.sets).chain(&self.cluster).chain(&self.deletes)
    }
}

impl Route {
    /// The gentlest route that arrives, or why there is none.
    pub fn find(setting: &Setting, want: &Wanted, canary: Option<NodeId>) -> Result<Self, String> {
        let opaque = setting.acting().any(|slot| {
            let (running, wanted) = (setting.running(slot), setting.wanted(slot, want));
            running != wanted && setting.is_opaque(wanted)
        });
        let reach = if opaque { Reach::Restart } else { keys::reach(setting.release, &setting.key) };
        let attempts = [(reach, canary), (reach, None), (Reach::PerBroker, None)];
        for (reach, canary) in attempts.into_iter().filter(|_| reach != Reach::Restart) {
            let Some(mut route) = Self::live(setting, want, reach) else { continue };
            let mut trial = setting.clone();
            route.canary = canary.is_some_and(|node| !route.first_step(&mut trial, want, node).is_empty());
            route.rounds(&mut trial);
            if route.has_arrived(&trial) && route.restarts(setting, want).all(|slot| slot.agent) {
                return Ok(route);
            }
        }
        let route = Self { end: files_of(setting, want), live: false, canary: false, pins: false };
        let stepped = keys::is_thread_count(&setting.key);
        let agentless: Vec<NodeId> = route.restarts(setting, want).filter(|s| !s.agent).map(|s| s.node).collect();
        if stepped && setting.slots.iter().any(|slot| !slot.agent) {
            Err("without an agent to move the file along, a thread count can only go to between half and double of \
                 the value that each node started with; beyond that a restart would drop every override. Ask for a \
                 nearer value, or run an agent on each node"
                .to_owned())
        } else if stepped && (setting.overrides() != Placement::default()) {
            Err("the nodes' files, start values and overrides are too far apart for Kafka to get there in steps, and \
                 controllers take no override of their own. Restart the controllers one at a time so that all have \
                 read the same file, or set one value for all nodes in the revision"
                .to_owned())
        } else if !agentless.is_empty() {
            let nodes = words::nodes(&agentless);
            Err(format!(
                "it takes a restart, and no agent runs on {nodes}. Leave the key out, or run `kafconf agent` there"
            ))
        } else {
            Ok(route)
        }
    }

    fn live(setting: &Setting, want: &Wanted, reach: Reach) -> Option<Self> {
        let mut route = Self { end: files_of(setting, want), live: true, canary: false, pins: false };
        let end = &mut route.end;
        if setting.cluster_only {
            end.brokers.clear();
        }
        if end.cluster.is_some() {
            return Some(route);
        }
        // Deleting an override reveals the start value, so a node that started with another one needs an override.
        let bare: Vec<&Slot> = setting.acting().filter(|slot| !end.brokers.contains_key(&slot.node)).collect();
        let needs_one = |slot: &&Slot| {
            matches!(want, Wanted::Value(_))
                || (reach == Reach::PerBroker && keys::is_thread_count(&setting.key))
                || setting.start(slot) != setting.wanted(slot, want)
                || ((slot.fragile || slot.fragile_base || setting.cluster_only) && setting.overriding(slot).is_some())
        };
        let needy: Vec<&Slot> = bare.iter().copied().filter(needs_one).collect();
        // So does a controller that ignores a thread count, if it started too far from it to let the override go.
        let strands = |slot: &Slot| {
            !slot.acts
                && setting.cluster.is_some()
                && !may_jump(setting, setting.start(slot), setting.wanted(slot, want))
        };
        let stranded = setting.slots.iter().find(|slot| strands(slot)).map(|slot| *bare.first().unwrap_or(&slot));
        let Some(first) = needy.first().copied().or(stranded) else { return Some(route) };
        let value = setting.wanted(first, want)?;
        if reach == Reach::Cluster && bare.iter().all(|slot| setting.wanted(slot, want) == Some(value)) {
            end.cluster = Some(value.to_owned());
            route.pins = matches!(want, Wanted::Restore(_));
        } else if setting.cluster_only {
            return None;
        } else {
            for slot in needy.into_iter().filter(|slot| slot.broker) {
                end.brokers.insert(slot.node, setting.wanted(slot, want)?.to_owned());
            }
        }
        Some(route)
    }

    /// The nodes that no override will bring to the wanted value.
    pub fn restarts<'a>(&'a self, setting: &'a Setting, want: &'a Wanted) -> impl Iterator<Item = &'a Slot> {
        setting
            .acting()
            .filter(move |slot| self.end.overriding(slot.node).or(setting.start(slot)) != setting.wanted(slot, want))
    }

    /// Takes the canary alone as far as the others can follow in one round.
    pub fn first_step(&self, setting: &mut Setting, want: &Wanted, canary: NodeId) -> Round {
        let mut round = Round::default();
        let Some(index) = setting.slots.iter().position(|slot| slot.node == canary) else { return round };
        let slot = &setting.slots[index];
        let wanted = setting.wanted(slot, want).filter(|wanted| Some(*wanted) != setting.running(slot));
        if let Some(wanted) = wanted.filter(|_| !setting.cluster_only).map(str::to_owned) {
            round.files.extend(self.move_file(setting, index));
            round.sets.extend(move_own(setting, index, &wanted));
        }
        round
    }

    /// Takes every node to the end, or as near as is safe.
    pub fn rounds(&self, setting: &mut Setting) -> Vec<Round> {
        let rounds = (0..MOST_ROUNDS).map(|_| self.detour(setting).as_ref().unwrap_or(self).round(setting));
        rounds.take_while(|round| !round.is_empty()).collect()
    }

    /// A controller takes no override of its own. So before the cluster's can go, every node has to come near the
    /// count that the controller started with, wherever it goes afterwards.
    fn detour(&self, setting: &Setting) -> Option<Self> {
        let cluster = setting.cluster.as_deref().filter(|_| self.end.cluster.is_none())?;
        let far =
            setting.slots.iter().find(|slot| !slot.broker && !may_jump(setting, Some(cluster), setting.start(slot)))?;
        let near = toward(setting, cluster, [setting.start(far)])?;
        let end = Placement { cluster: Some(near.clone()), ..files_of(setting, &Wanted::Value(near)) };
        Some(Self { end, ..*self })
    }

    fn round(&self, setting: &mut Setting) -> Round {
        let slots = 0..setting.slots.len();
        let files = slots.clone().filter_map(|index| self.move_file(setting, index)).collect();
        let own_goal = |setting: &Setting, index: usize| self.end.brokers.get(&setting.slots[index].node);
        let sets = slots.clone().filter_map(|index| move_own(setting, index, own_goal(setting, index)?)).collect();
        let cluster = self.move_cluster(setting).into_iter().collect();
        let deletes = slots.filter_map(|index| self.drop_own(setting, index)).collect();
        Round { files, sets, cluster, deletes }
    }

    fn has_arrived(&self, setting: &Setting) -> bool {
        setting.cluster == self.end.cluster
            && setting.slots.iter().all(|slot| slot.own.as_ref() == self.end.brokers.get(&slot.node))
    }

    /// Moves one node's file to the end, or as near as its overrides allow.
    pub fn move_file(&self, setting: &mut Setting, index: usize) -> Option<Edit> {
        let slot = Some(&setting.slots[index]).filter(|slot| slot.agent)?;
        let goal = setting.file_under(slot, &self.end);
        let unbound = setting.overriding(slot).is_none() && self.end.overriding(slot.node).is_none();
        let next = match goal.filter(|_| !unbound) {
            Some(goal) => {
                Some(toward(setting, goal, [setting.cluster.as_deref(), slot.own.as_deref(), setting.running(slot)])?)
            }
            None => goal.map(str::to_owned),
        };
        let written = if next.as_deref() == goal { self.end.files.get(&slot.node).cloned() } else { next };
        let slot = &mut setting.slots[index];
        put(&setting.key, Some(slot.node), &mut slot.written, written)
    }

    fn move_cluster(&self, setting: &mut Setting) -> Option<Edit> {
        let too_far =
            |slot: &&Slot| slot.own.is_none() && !may_jump(setting, setting.running(slot), setting.start(slot));
        let goal = self.end.cluster.as_deref().or_else(|| setting.start(setting.slots.iter().find(too_far)?));
        let next = match goal {
            Some(goal) => {
                let bounds = setting
                    .slots
                    .iter()
                    .flat_map(|slot| [binding_file(setting, slot, goal), slot.own.as_deref(), setting.running(slot)]);
                Some(toward(setting, goal, bounds)?)
            }
            None => None,
        };
        put(&setting.key, None, &mut setting.cluster, next)
    }

    fn drop_own(&self, setting: &mut Setting, index: usize) -> Option<Edit> {
        let slot = &setting.slots[index];
        let awaits_cluster = self.end.cluster.is_some() && setting.cluster.is_none();
        if slot.own.is_none() || self.end.brokers.contains_key(&slot.node) || awaits_cluster {
            return None;
        }
        let revealed = setting.cluster.as_deref().or(setting.start(slot));
        if !may_jump(setting, slot.own.as_deref(), revealed) {
            let revealed = revealed?.to_owned();
            return move_own(setting, index, &revealed);
        }
        let slot = &mut setting.slots[index];
        put(&setting.key, Some(slot.node), &mut slot.own, None)
    }
}

/// The end without any override that only a live route adds.
fn files_of(setting: &Setting, want: &Wanted) -> Placement {
    match want {
        Wanted::Value(value) => {
            let holders = setting.slots.iter().filter(|slot| slot.agent);
            Placement { files: holders.map(|slot| (slot.node, value.clone())).collect(), ..Placement::default() }
        }
        Wanted::Restore(old) => {
            let mut end = old.clone();
            end.brokers.retain(|node, _| setting.slots.iter().any(|slot| slot.node == *node && slot.broker));
            end
        }
    }
}

fn move_own(setting: &mut Setting, index: usize, goal: &str) -> Option<Edit> {
    let slot = &setting.slots[index];
    let running = setting.running(slot);
    // Where it is out of step with the cluster level already, getting nearer is the best that can be done.
    let cluster = setting.cluster.as_deref().filter(|cluster| keys::are_near(Some(cluster), running));
    let next = toward(setting, goal, [binding_file(setting, slot, goal), cluster, running])?;
    let slot = &mut setting.slots[index];
    put(&setting.key, Some(slot.node), &mut slot.own, Some(next))
}

/// The file's value, unless the file is out of reach already and the move ends near it.
fn binding_file<'a>(setting: &'a Setting, slot: &'a Slot, goal: &str) -> Option<&'a str> {
    let file = setting.file(slot);
    let returning = !slot.agent && setting.traps(slot) && keys::are_near(file, Some(goal));
    file.filter(|_| !returning)
}

fn may_jump(setting: &Setting, from: Option<&str>, to: Option<&str>) -> bool {
    !keys::is_thread_count(&setting.key) || keys::are_near(from, to)
}

/// `goal`, or for a thread count the nearest value within half and double of all `bounds`, if there is one.
fn toward<'a>(setting: &Setting, goal: &str, bounds: impl IntoIterator<Item = Option<&'a str>>) -> Option<String> {
    let Some(count) = keys::number(Some(goal)).filter(|_| keys::is_thread_count(&setting.key)) else {
        return Some(goal.to_owned());
    };
    let (low, high) = (bounds.into_iter().filter_map(keys::number)).fold((i64::MIN, i64::MAX), |(low, high), bound| {
        (low.max(bound - bound / 2), high.min(bound.saturating_mul(2)))
    });
    (low <= high).then(|| count.clamp(low, high).to_string())
}

fn put(key: &str, node: Option<NodeId>, place: &mut Option<String>, value: Option<String>) -> Option<Edit> {
    (*place != value).then(|| {
        place.clone_from(&value);
        Edit { node, key: key.to_owned(), value }
    })
}
