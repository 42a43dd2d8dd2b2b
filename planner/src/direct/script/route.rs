//! The way that one key takes from where it is set to where it is to be set.
//!
//! Most keys get there in one round: the files, then the cluster-level override, then the deletion of brokers' own.
//!
//! A thread count takes several. Take `num.io.threads` from 8 to 40. Kafka takes a live change only up to double, and
//! at start-up drops every override if one is more than double the file's value. So: file 16, override 16; file 32,
//! override 32; file 40, override 40.

use super::round::Round;
use super::{moves, per_node};
use kafconf_validator::catalog::verdict;

use crate::direct::thread_counts;
use crate::settings::keys::Reach;
use crate::settings::{Setting, Slot, Wanted, keys};
use crate::{Edit, NodeId, Placement, words};

/// More rounds than it takes to double from 1 to the largest count.
const MOST_ROUNDS: usize = 70;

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

impl Route {
    /// The gentlest route that arrives, or why there is none.
    pub fn find(setting: &Setting, want: &Wanted, canary: Option<NodeId>) -> Result<Self, String> {
        let differs = |slot: &Slot| {
            setting.acting().any(|it| it.broker && setting.wanted(it, want) != setting.wanted(slot, want))
        };
        if setting.key == keys::MIN_ISR
            && matches!(want, Wanted::PerNode { .. })
            && setting.acting().any(|slot| (slot.broker || setting.cluster_only) && differs(slot))
        {
            return Err("brokers and controllers must agree on it. Give it without a selector for nodes".to_owned());
        }
        let reach = reach(setting, want);
        if reach != Reach::Restart {
            // A canary's own override can get in the way of a thread count, and so can one value for all brokers.
            for (reach, canary) in [(reach, canary), (reach, None), (Reach::PerBroker, None)] {
                if let Some(route) = Self::try_live(setting, want, reach, canary) {
                    return Ok(route);
                }
            }
        }
        Self::by_restart(setting, want)
    }

    /// A live route, if playing it through on a copy of the setting shows that it arrives.
    fn try_live(setting: &Setting, want: &Wanted, reach: Reach, canary: Option<NodeId>) -> Option<Self> {
        let mut route = Self::live(setting, want, reach)?;
        let mut trial = setting.clone();
        if let Some(node) = canary {
            route.canary = !route.first_step(&mut trial, want, node).is_empty();
        }
        route.rounds(&mut trial);
        let can_restart_the_rest = route.restarts(setting, want).all(|slot| slot.agent);
        (route.has_arrived(&trial) && can_restart_the_rest).then_some(route)
    }

    fn by_restart(setting: &Setting, want: &Wanted) -> Result<Self, String> {
        if keys::is_thread_count(&setting.key) {
            thread_counts::check_restart(setting)?;
        }
        let route = Self { end: least_placement(setting, want), live: false, canary: false, pins: false };
        let agentless = route.restarts(setting, want).filter(|slot| !slot.agent);
        let agentless: Vec<NodeId> = agentless.map(|slot| slot.node).collect();
        if agentless.is_empty() {
            return Ok(route);
        }
        let nodes = words::nodes(&agentless);
        Err(format!(
            "it takes a restart, and no agent runs on {nodes}. Leave the key out, or run `kafconf agent` there"
        ))
    }

    /// Chooses the overrides by which the running nodes get their values.
    fn live(setting: &Setting, want: &Wanted, reach: Reach) -> Option<Self> {
        let mut route = Self { end: least_placement(setting, want), live: true, canary: false, pins: false };
        if setting.cluster_only {
            route.end.brokers.clear();
        } else if matches!(want, Wanted::PerNode { .. }) {
            route.end = per_node::place(setting, want, reach, route.end)?;
            return Some(route);
        }
        if route.end.cluster.is_some() {
            // Somebody's cluster-level override comes back, and covers every node.
            return Some(route);
        }

        let uncovered: Vec<&Slot> =
            setting.acting().filter(|slot| !route.end.brokers.contains_key(&slot.node)).collect();
        let in_need: Vec<&Slot> =
            uncovered.iter().copied().filter(|slot| needs_override(setting, slot, want, reach)).collect();
        let example = match (in_need.first(), controller_that_needs_cluster_override(setting, want)) {
            (Some(slot), _) => *slot,
            (None, Some(controller)) => uncovered.first().copied().unwrap_or(controller),
            (None, None) => return Some(route),
        };
        let value = setting.wanted(example, want)?;
        let one_value_suits_all = uncovered.iter().all(|slot| setting.wanted(slot, want) == Some(value));
        if reach == Reach::Cluster && one_value_suits_all {
            route.end.cluster = Some(value.to_owned());
            route.pins = matches!(want, Wanted::Restore(_));
            return Some(route);
        }
        if setting.cluster_only {
            return None;
        }
        for slot in in_need.into_iter().filter(|slot| slot.broker) {
            route.end.brokers.insert(slot.node, setting.wanted(slot, want)?.to_owned());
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
        let Some(wanted) = setting.wanted(slot, want).map(str::to_owned) else { return round };
        if setting.cluster_only || setting.running(slot) == Some(&wanted) {
            return round;
        }
        round.files.extend(self.move_file(setting, index));
        round.sets.extend(moves::own_override(setting, index, &wanted));
        round
    }

    /// Takes every node to the end, or as near as is safe.
    pub fn rounds(&self, setting: &mut Setting) -> Vec<Round> {
        let mut rounds = Vec::new();
        while rounds.len() < MOST_ROUNDS {
            let detour = self.detour(setting);
            let round = round_towards(setting, detour.as_ref().unwrap_or(&self.end));
            if round.is_empty() {
                break;
            }
            rounds.push(round);
        }
        rounds
    }

    /// Moves one node's file to the end, or as near as its overrides allow.
    pub fn move_file(&self, setting: &mut Setting, index: usize) -> Option<Edit> {
        moves::file(setting, index, &self.end)
    }

    /// Where to go first if the cluster-level override has to be deleted and cannot be yet.
    ///
    /// Say it is 32, and a controller started with 8. A controller takes no override of its own, so deleting that one
    /// would drop it from 32 to 8, which Kafka refuses. Every node first goes to 16, wherever it goes afterwards.
    fn detour(&self, setting: &Setting) -> Option<Placement> {
        if self.end.cluster.is_some() {
            return None;
        }
        let cluster = setting.cluster.as_deref()?;
        let mut controllers = setting.slots.iter().filter(|slot| !slot.broker);
        let far = controllers.find(|slot| !thread_counts::may_jump(setting, Some(cluster), setting.start(slot)))?;
        let near = thread_counts::toward(setting, cluster, [setting.start(far)])?;
        Some(Placement { cluster: Some(near.clone()), ..least_placement(setting, &Wanted::Value(near)) })
    }

    fn has_arrived(&self, setting: &Setting) -> bool {
        setting.cluster == self.end.cluster
            && setting.slots.iter().all(|slot| slot.own.as_ref() == self.end.brokers.get(&slot.node))
    }
}

/// How the wanted value can reach a running node. One that Kafka would not read back could not be confirmed live.
fn reach(setting: &Setting, want: &Wanted) -> Reach {
    let brings_opaque_value = setting.acting().any(|slot| {
        let wanted = setting.wanted(slot, want);
        setting.running(slot) != wanted && setting.is_opaque(wanted)
    });
    // Kafka fills in a reference only in its file, and refuses it as an override even where it runs with it already.
    let is_reference = setting.acting().any(|slot| want.value_for(slot.node).is_some_and(|it| verdict::is_unknown(it)));
    if brings_opaque_value || is_reference { Reach::Restart } else { keys::reach(setting.release, &setting.key) }
}

/// Whether a running node needs an override in order to run the wanted value.
fn needs_override(setting: &Setting, slot: &Slot, want: &Wanted, reach: Reach) -> bool {
    if matches!(want, Wanted::Value(_)) {
        // A revision's live value always has one, so that every node holds it in the same way.
        return true;
    }
    if setting.start(slot) != setting.wanted(slot, want) {
        // Deleting an override reveals what the node started with, not what its file says today.
        return true;
    }
    if reach == Reach::PerBroker && keys::is_thread_count(&setting.key) {
        // Each broker steps by itself, and needs an override of its own to step with.
        return true;
    }
    // An override that is there must stay if Kafka refuses to delete it, or if the broker would then forget a time
    // that its file gives in hours.
    let must_stay = setting.cluster_only || slot.fragile || slot.fragile_base;
    must_stay && setting.overriding(slot).is_some()
}

/// A controller has no use for `num.replica.fetchers`, and still checks each change of it. So the cluster-level
/// override cannot go while one has started too far from the wanted count.
fn controller_that_needs_cluster_override<'a>(setting: &'a Setting, want: &Wanted) -> Option<&'a Slot> {
    setting.cluster.as_ref()?;
    let mut not_acting = setting.slots.iter().filter(|slot| !slot.acts);
    not_acting.find(|slot| !thread_counts::may_jump(setting, setting.start(slot), setting.wanted(slot, want)))
}

/// Where the key is to be set, without the overrides that only a live route adds.
fn least_placement(setting: &Setting, want: &Wanted) -> Placement {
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
        Wanted::PerNode { values, rest } => {
            let mut end = least_placement(setting, &Wanted::Restore(rest.clone()));
            end.files.extend(values.clone());
            end
        }
    }
}

/// One move in every place, in the order that keeps each node on a wanted or former value.
fn round_towards(setting: &mut Setting, end: &Placement) -> Round {
    let mut round = Round::default();
    let slots = 0..setting.slots.len();
    for index in slots.clone() {
        round.files.extend(moves::file(setting, index, end));
    }
    for index in slots.clone() {
        if let Some(goal) = end.brokers.get(&setting.slots[index].node) {
            round.sets.extend(moves::own_override(setting, index, goal));
        }
    }
    round.cluster.extend(moves::cluster_override(setting, end));
    for index in slots {
        round.deletes.extend(moves::drop_own_override(setting, index, end));
    }
    round
}
