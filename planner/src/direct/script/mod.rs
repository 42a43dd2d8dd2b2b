//! Works out the steps from a cluster's present state to a goal, by playing them through on a model.
//!
//! The same function plans a change, its rollback, and the rest of a rollout that has been interrupted.

mod change;
mod conflicts;
mod fill;
mod moves;
mod order;
mod per_node;
mod repair;
mod replay;
mod round;
mod route;
mod steps;
mod time_synonyms;

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::Settings;

use self::order::{Delay, Delays};
pub use self::replay::Replay;
use self::round::Round;
use self::route::Route;
use crate::direct::order::RestartOrder;
use crate::plan::canary::{WHY_BAKE, WHY_FIRST, WHY_LAST_BAKE};
use crate::settings::{Model, Setting, Wanted, WantedByKey, keys};
use crate::{
    Blocker, BlockerCode, Change, Edit, Method, NodeId, Observation, Phase, RolloutOptions, Step, StepKind, words,
};

/// What shapes a script besides its goal.
pub struct Terms<'a> {
    pub options: RolloutOptions,
    /// Nodes that a rollout has seen fail.
    pub failed: &'a BTreeSet<NodeId>,
    pub pinned: &'a Settings,
    /// Earlier steps of this rollout have changed the cluster, so there is something to bake.
    pub resumed: bool,
    /// The broker that has taken this rollout's live changes first.
    pub canary: Option<NodeId>,
    /// A node has failed on this very goal, so a node that is down starts from the file that it has.
    pub doubted: bool,
    /// Nodes that restart even though no key needs it, and the hook that they run on the way.
    pub restarts: &'a BTreeSet<NodeId>,
    pub hook: Option<&'a str>,
}

#[derive(Default)]
pub struct Script {
    pub changes: Vec<Change>,
    /// The changes again, one for each value that nodes have now.
    pub variants: Vec<Change>,
    pub steps: Vec<Step>,
    pub blockers: Vec<Blocker>,
    /// The pinned overrides once the script has run.
    pub pinned: Settings,
}

pub fn write(goal: &WantedByKey, model: &Model, observation: &Observation, terms: &Terms) -> Script {
    let attempt = |delays: &Delays| {
        let script = write_in_order(goal, model, observation, terms, delays);
        let conflicts = conflicts::find(&script.steps, model, observation);
        (script, conflicts)
    };
    let changing_keys = |script: &Script| script.changes.iter().map(|change| change.key.clone()).collect();
    let (mut script, conflicts) = order::untangle(attempt, changing_keys);
    script.blockers.extend(order::blockers(conflicts));
    script
}

fn write_in_order(
    goal: &WantedByKey,
    model: &Model,
    observation: &Observation,
    terms: &Terms,
    delays: &Delays,
) -> Script {
    let watched = keys::THREAD_COUNTS.into_iter().chain(keys::TIMES_WITH_SYNONYMS);
    let all_keys = goal.keys().chain(terms.pinned.keys()).map(String::as_str).chain(watched);
    let mut writer = Writer {
        goal,
        observation,
        terms,
        settings: all_keys.map(|key| (key, model.setting(key))).collect(),
        phases: BTreeMap::new(),
        everyone: observation.nodes.iter().map(|node| node.id).collect(),
        script: Script { pinned: terms.pinned.clone(), ..Script::default() },
        owed: terms.restarts.clone(),
        waves: 0,
        traps: BTreeMap::new(),
    };
    writer.find_changes(delays);
    writer.repair();
    writer.guard_times(model);
    writer.live(Phase::Prepare, None, "a lower minimum makes the restarts that follow safer");
    writer.live(Phase::Live, writer.canary(), "Kafka takes it without a restart");
    // Thread counts that were too far apart for one cluster-level value may be near enough now.
    writer.live(Phase::Live, None, "the brokers now agree");
    writer.restart(Phase::Live, Phase::Restart);
    writer.commit();
    writer.release_pins();
    writer.fill_files();
    if writer.script.steps.iter().any(Step::changes_nodes) {
        writer.bake(Phase::Verify, writer.everyone.clone(), WHY_LAST_BAKE);
    }
    let mut script = writer.script;
    // A node that cannot be read may hold an override, so there is at least that to find out.
    if !script.steps.is_empty() || !observation.unreadable().is_empty() {
        script.steps.push(verification(observation));
    }
    script
}

/// The last step of every rollout that has any.
pub fn verification(observation: &Observation) -> Step {
    let everyone = observation.nodes.iter().map(|node| node.id).collect();
    let reason = "a change counts as applied once every node runs it and serves";
    Step::new(StepKind::Verify, Phase::Verify, everyone, "read every value back".to_owned(), reason)
}

struct Writer<'a> {
    goal: &'a WantedByKey,
    observation: &'a Observation,
    terms: &'a Terms<'a>,
    /// Each key as it will be after the steps so far.
    settings: BTreeMap<&'a str, Setting>,
    /// The keys that change, and when.
    phases: BTreeMap<&'a str, Phase>,
    everyone: Vec<NodeId>,
    script: Script,
    /// Those of the terms' restarts that have no step yet.
    owed: BTreeSet<NodeId>,
    waves: u32,
    /// For each thread count that would make a node drop its overrides, the place of its blocker.
    traps: BTreeMap<String, usize>,
}

impl<'a> Writer<'a> {
    fn find_changes(&mut self, delays: &Delays) {
        for (key, want) in self.goal {
            let Some(mut pending) = change::find(&self.settings[key.as_str()], want) else { continue };
            if pending.change.method == Method::Unsupported {
                let message = format!("{key} cannot change here: {}", pending.change.notes[0]);
                let nodes = pending.change.nodes.clone();
                self.script.blockers.push(Blocker { nodes, ..Blocker::new(BlockerCode::UnsupportedChange, message) });
            } else if let Some(delay) = delays.get(key) {
                self.phases.insert(key, delay.phase());
                pending.change.notes.push(Delay::NOTE.to_owned());
            } else {
                self.phases.insert(key, pending.phase);
            }
            self.script.changes.push(pending.change);
            self.script.variants.extend(pending.variants);
        }
    }

    /// The routes of the keys that change in these phases, from where those keys are now.
    fn routes(&self, phases: &[Phase], canary: Option<NodeId>) -> Vec<(&'a str, &'a Wanted, Route)> {
        let keys = self.phases.iter().filter(|(_, phase)| phases.contains(phase));
        keys.filter_map(|(key, _)| {
            let want = self.goal.get(*key)?;
            Some((*key, want, Route::find(self.settings.get(key)?, want, canary).ok()?))
        })
        .collect()
    }

    /// Moves one node's file along these routes.
    fn move_files(&mut self, node: NodeId, routes: &[(&'a str, &Wanted, Route)]) -> Vec<Edit> {
        let edits = routes.iter().filter_map(|(key, _, route)| {
            let setting = self.settings.get_mut(key)?;
            let index = setting.slots.iter().position(|slot| slot.node == node)?;
            route.move_file(setting, index)
        });
        edits.collect()
    }

    /// The broker that takes live changes first. It must try the values that several brokers are to get: a selector may
    /// give it another, and one that has the value from a rollout that was given up proves nothing.
    fn canary(&self) -> Option<NodeId> {
        let brokers = || self.observation.brokers();
        if self.terms.options.bake_seconds == 0 || brokers().count() < 2 {
            // Going first proves nothing without a bake, and protects nobody without a second broker.
            return None;
        }
        let mut takers: BTreeMap<_, BTreeSet<NodeId>> = BTreeMap::new();
        for change in self.script.variants.iter().filter(|it| self.phases.get(&*it.key) == Some(&Phase::Live)) {
            let among_brokers = brokers().map(|node| node.id).filter(|id| change.nodes.contains(id));
            takers.entry((&change.key, &change.to)).or_default().extend(among_brokers);
        }
        let untried = |id: NodeId| takers.values().filter(|all| !all.contains(&id)).map(BTreeSet::len).sum::<usize>();
        let active = self.observation.active_controller;
        let canary = brokers().min_by_key(|node| {
            (Some(node.id) != self.terms.canary, untried(node.id), Some(node.id) == active, node.id)
        });
        canary.map(|node| node.id)
    }

    fn live(&mut self, phase: Phase, canary: Option<NodeId>, reason: &str) {
        let mut routes = self.routes(&[phase], canary);
        routes.retain(|(.., route)| route.live);
        let mut first = Round::default();
        for (key, want, route) in routes.iter().filter(|(.., route)| route.canary) {
            if let (Some(setting), Some(node)) = (self.settings.get_mut(key), canary) {
                first.join(route.first_step(setting, want, node));
            }
        }
        if !first.is_empty() {
            self.push_rounds(vec![first], phase, WHY_FIRST);
            self.bake(phase, canary.into_iter().collect(), WHY_BAKE);
        }
        self.finish(&routes, phase, reason);
    }

    /// Takes these routes to their ends, with the rounds of all keys side by side.
    fn finish(&mut self, routes: &[(&'a str, &Wanted, Route)], phase: Phase, reason: &str) {
        let mut merged: Vec<Round> = Vec::new();
        for (key, _, route) in routes {
            let Some(setting) = self.settings.get_mut(key) else { continue };
            for (number, round) in route.rounds(setting).into_iter().enumerate() {
                match merged.get_mut(number) {
                    Some(together) => together.join(round),
                    None => merged.push(round),
                }
            }
            match &route.end.cluster {
                Some(value) if route.pins => self.script.pinned.insert((*key).to_owned(), value.clone()),
                _ => self.script.pinned.remove(*key),
            };
        }
        self.push_rounds(merged, phase, reason);
    }

    /// Restarts the nodes that the keys of `of` need it of, and then puts those keys' overrides in order.
    fn restart(&mut self, of: Phase, phase: Phase) {
        let mut routes = self.routes(&[of], None);
        let needs = |(key, want, route): &(&str, &Wanted, Route)| -> Vec<NodeId> {
            route.restarts(&self.settings[key], want).map(|slot| slot.node).collect()
        };
        routes.retain(|entry| !entry.2.live || !needs(entry).is_empty());
        let pool: BTreeSet<NodeId> = routes.iter().flat_map(needs).chain(self.owed.clone()).collect();
        // A live route has its own turn; here it only reaches the nodes that take no override.
        let by_file: Vec<_> = routes.extract_if(.., |(.., route)| !route.live).collect();
        let order =
            RestartOrder::new(self.observation, if pool.is_empty() { 1 } else { self.terms.options.max_parallel });
        let waves = order.foresee(pool);
        let last = waves.len().saturating_sub(1);
        let first_with_broker = waves.iter().position(|nodes| order.has_broker(nodes));
        for (number, nodes) in waves.into_iter().enumerate() {
            let wave = self.next_wave();
            for &node in &nodes {
                let mut edits = self.move_files(node, &by_file);
                edits.extend(self.move_files(node, &routes));
                let reason = order.reason(node, number == 0 && last > 0, nodes.len(), self.owed.contains(&node));
                self.push_restart(steps::restart(node, edits, phase, wave, "restart", reason));
            }
            if number < last && (number == 0 || Some(number) == first_with_broker) {
                self.bake(phase, nodes, WHY_BAKE);
            }
        }
        self.finish(&by_file, phase, "the nodes now run the value from their files");
    }

    /// After a bake, makes the changes that cannot be undone and raises the minimum ISR.
    fn commit(&mut self) {
        let late = self.phases.values().any(|phase| *phase == Phase::Commit);
        if late && (self.terms.resumed || !self.script.steps.is_empty()) {
            let reason = "what follows cannot be undone, or leaves less room for failure";
            self.bake(Phase::Restart, self.everyone.clone(), reason);
        }
        self.restart(Phase::Commit, Phase::Commit);
        self.live(Phase::Commit, None, "it comes last, and no canary could protect against it");
        let last = Delay::Last.phase();
        if self.phases.values().any(|phase| *phase == last) {
            self.phases.values_mut().filter(|phase| **phase == last).for_each(|phase| *phase = Phase::Commit);
            self.restart(Phase::Commit, Phase::Commit);
            self.live(Phase::Commit, None, "the keys that it is held against have moved");
        }
    }

    fn push_rounds(&mut self, rounds: Vec<Round>, phase: Phase, reason: &str) {
        for (number, round) in rounds.into_iter().enumerate() {
            let reason = if number == 0 { reason } else { "a thread count can at most halve or double at a time" };
            self.script.steps.extend(steps::of_round(round, phase, &self.everyone, number == 0, reason));
        }
    }

    fn push_restart(&mut self, mut step: Step) {
        let node = step.nodes[0];
        if self.owed.remove(&node) {
            step.summary.extend(self.terms.hook.map(|hook| format!(", with the hook `{hook}`")));
        }
        for setting in self.settings.values_mut() {
            setting.restart(node);
            let Some(slot) = setting.slots.iter().find(|slot| slot.node == node && setting.traps(slot)) else {
                continue;
            };
            match self.traps.get(&setting.key) {
                Some(index) => self.script.blockers[*index].nodes.push(node),
                None => {
                    self.traps.insert(setting.key.clone(), self.script.blockers.len());
                    let message = format!(
                        "{} has an override that is not within half and double of {}, the value in node {node}'s file. At \
                         its next start the node would drop every override, retention included. Set the key in this \
                         revision, which moves the files and the overrides together",
                        setting.key,
                        words::value(&setting.key, setting.file(slot)),
                    );
                    self.script
                        .blockers
                        .push(Blocker { nodes: vec![node], ..Blocker::new(BlockerCode::OverridesDropped, message) });
                }
            }
        }
        self.script.steps.push(step);
    }

    fn bake(&mut self, phase: Phase, nodes: Vec<NodeId>, reason: &str) {
        let seconds = self.terms.options.bake_seconds;
        if seconds > 0 && self.script.steps.last().is_none_or(|step| step.kind != StepKind::Bake) {
            self.script.steps.push(Step::bake(phase, nodes, seconds, reason));
        }
    }

    fn next_wave(&mut self) -> u32 {
        self.waves += 1;
        self.waves
    }
}
