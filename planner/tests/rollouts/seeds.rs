//! Random rollouts over random clusters, with faults and operators' commands at random moments.
//!
//! `KAFCONF_SEED=N` runs one seed alone, and `N-M` a range. A failure prints its seed and a transcript.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kafconf_planner::{Blocker, Command, Depth, NodeId, Observation, OnFailure, RiskCode, RolloutState, survey};
use kafconf_validator::selector;

use crate::base_edits::BaseEdits;
use crate::chance::{random_cluster, strike};
use crate::invariants::{Bakes, Lasting, Retention, ensure};
use crate::sim::{ANSWERS_NOBODY, Cluster, EXITS, EXITS_LIVE, KEYS, NEVER_SYNCS, Service, settings};

/// The values that revisions choose from.
const CHOICES: [(&str, &[&str]); 10] = [
    ("auto.create.topics.enable", &["false"]),
    ("log.cleanup.policy", &["delete", "compact,delete"]),
    ("log.retention.ms", &["86400000", "2592000000", "-1"]),
    ("message.max.bytes", &["2000000", "3000000"]),
    ("min.insync.replicas", &["1", "2", "3"]),
    ("num.io.threads", &["3", "8", "40"]),
    ("num.partitions", &["3", "6"]),
    ("num.replica.fetchers", &["1", "3", "7"]),
    ("offsets.retention.minutes", &["1440", "20160"]),
    ("unclean.leader.election.enable", &["false", "true"]),
];

/// The keys that revisions with selectors give to some nodes only.
const SELECTED: [&str; 5] =
    ["auto.create.topics.enable", "log.retention.ms", "message.max.bytes", "num.partitions", "num.replica.fetchers"];
/// The seeds from here on tell stories whose revisions have selectors.
const WITH_SELECTORS: u64 = 1_000_000;

type Picture = BTreeMap<(NodeId, &'static str), Option<String>>;

#[test]
fn a_share_of_the_seeds_keeps_every_invariant() {
    match std::env::var("KAFCONF_SEED") {
        Ok(seeds) => {
            let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
            sweep(first.parse().unwrap()..last.parse::<u64>().unwrap() + 1);
        }
        Err(_) => {
            sweep(0..100);
            sweep(WITH_SELECTORS..WITH_SELECTORS + 40);
        }
    }
}

/// Rare stories: controllers that started with different thread counts, one that fetches but answers nobody, base edits
/// under released agents while every node is down, unwell nodes that each wait for the other's restart, and a canary that a
/// selector gives another value than the rest.
#[test]
fn seeds_that_once_failed_keep_every_invariant() {
    for seed in [625, 766, 2626, 3011, 3486, 3837, 4294, 4571, 6616, 7929, 7981, 9242, 9987, 1_000_185, 1_001_833] {
        sweep(seed..seed + 1);
    }
}

#[test]
#[ignore = "long: 10,000 seeds"]
fn ten_thousand_seeds_keep_every_invariant() {
    sweep(0..10_000);
    sweep(WITH_SELECTORS..WITH_SELECTORS + 2_000);
}

/// Telling the planner that every replica is in sync takes the partition check away. The invariants must notice.
#[test]
fn the_invariants_catch_a_missing_partition_gate() {
    let blind = |observation: &mut Observation| {
        let partitions = observation.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        partitions.for_each(|partition| partition.isr = partition.replicas.clone());
    };
    assert!((0..200).any(|seed| Story::tell(seed, blind).is_err_and(|failure| failure.contains("copies"))));
}

#[test]
fn the_invariants_catch_a_missing_quorum_gate() {
    let blind = |observation: &mut Observation| {
        observation.quorum.iter_mut().for_each(|quorum| quorum.voters.retain(|voter| voter.id == quorum.leader))
    };
    assert!((0..400).any(|seed| Story::tell(seed, blind).is_err_and(|failure| failure.contains("voters"))));
}

/// All that happens in one seed's story.
pub fn transcript(seed: u64) -> String {
    let mut story = Story::new(seed);
    story.unfold().unwrap();
    story.service.transcript.join("\n")
}

fn sweep(seeds: std::ops::Range<u64>) {
    let mut endings: BTreeMap<&str, usize> = BTreeMap::new();
    let mut failures = Vec::new();
    for seed in seeds.clone() {
        match Story::tell(seed, |_| {}) {
            Ok(story) => story.iter().for_each(|ending| *endings.entry(ending.name()).or_default() += 1),
            Err(failure) => failures.push(failure),
        }
    }
    let verdicts: Vec<&str> = failures.iter().filter_map(|failure| failure.lines().last()).collect();
    assert!(failures.is_empty(), "{}\n\n{}", failures[0], verdicts.join("\n"));
    println!("{seeds:?}: {endings:?}");
    for ending in ["succeeded", "rolled_back", "aborted", "paused"].into_iter().filter(|_| seeds.clone().count() >= 100)
    {
        assert!(endings.contains_key(ending), "no rollout was {ending}, so the seeds test too little");
    }
}

/// One seed: a few revisions under faults, then a calm one, then back to the state before kafconf.
struct Story {
    rng: Rng,
    service: Service,
    base_edits: BaseEdits,
    has_selectors: bool,
    endings: Vec<RolloutState>,
}

impl Story {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut cluster = random_cluster(&mut rng);
        let base_edits = BaseEdits::new(seed, &mut cluster);
        Self {
            service: Service::new(cluster),
            rng,
            base_edits,
            has_selectors: seed >= WITH_SELECTORS,
            endings: Vec::new(),
        }
    }

    fn tell(seed: u64, distort: fn(&mut Observation)) -> Result<Vec<RolloutState>, String> {
        let mut story = Self::new(seed);
        story.service.distort = distort;
        let Cluster { shape, release, elr, nodes, overrides, .. } = &story.service.cluster;
        let setting = format!("{} nodes, {shape:?}, {release}, ELR {elr}, {overrides:?}", nodes.len());
        match story.unfold() {
            Ok(()) => Ok(story.endings),
            Err(failure) => {
                Err(format!("{setting}\n{}\nKAFCONF_SEED={seed}: {failure}", story.service.transcript.join("\n")))
            }
        }
    }

    fn unfold(&mut self) -> Result<(), String> {
        let origin = self.picture();
        for _ in 0..self.rng.usize(1..=2) {
            let mut text = self.random_revision();
            if self.rng.u8(..4) == 0 {
                let line = self.rng.choice([EXITS, EXITS_LIVE, ANSWERS_NOBODY, NEVER_SYNCS]).unwrap();
                let key = line.split_once('=').unwrap().0;
                text = text.lines().filter(|other| !other.contains(key)).chain([line]).collect::<Vec<_>>().join("\n");
            }
            let faults = self.rng.usize(0..=4);
            self.roll(&text, faults)?;
        }
        for text in [self.random_revision(), String::new()] {
            let ending = self.roll(&text, 0)?;
            ensure(ending == RolloutState::Succeeded, || format!("a calm rollout ended as {ending:?}"))?;
        }
        self.same_as(&origin, "dropping every key")?;
        self.restart_everything();
        self.same_as(&origin, "a restart after dropping every key")
    }

    fn random_revision(&mut self) -> String {
        let mut text = String::new();
        for (key, values) in CHOICES {
            if self.rng.u8(..3) == 0 {
                text += &format!("{key}={}\n", self.rng.choice(values).unwrap());
            }
            if self.has_selectors && SELECTED.contains(&key) {
                let node = format!("%node-{}.", self.rng.choice(&self.service.cluster.nodes).unwrap().id);
                for selector in [node.as_str(), "%broker.", "%cluster-sim.", "%cluster-other."] {
                    if self.rng.u8(..6) == 0 {
                        text += &format!("{selector}{key}={}\n", self.rng.choice(values).unwrap());
                    }
                }
            }
        }
        text
    }

    fn roll(&mut self, text: &str, mut faults: usize) -> Result<RolloutState, String> {
        let rng = &mut self.rng;
        self.service.options.bake_seconds = rng.choice([0, 10, 10]).unwrap();
        self.service.options.max_parallel = rng.choice([1, 1, 2, 20]).unwrap();
        self.service.options.on_failure = if rng.u8(..5) == 0 { OnFailure::Pause } else { OnFailure::Rollback };
        self.calm_down();
        self.align_controllers(text);
        let (before, was_whole) =
            (self.picture(), self.service.ledger.failed.is_empty() && !self.service.ledger.unfinished);
        // A node that is frozen while the plan is made shows neither its values nor its overrides.
        let is_frozen =
            faults > 0 && self.service.cluster.nodes.len() > 2 && self.rng.u8(..12) == 0 && self.freeze_one(text);
        self.base_edits.before_plan(&mut self.service);
        let plan = self.service.plan(text);
        ensure(plan.valid && plan.blockers.is_empty(), || format!("{text:?} is blocked: {:?}", plan.blockers))?;
        self.base_edits.check_plan(&plan)?;
        self.service.start(text);

        let deadline = self.service.cluster.now + 4 * 3_600_000;
        let (mut killed, mut pauses) = (is_frozen || text.contains(EXITS_LIVE), 0);
        let mut retention = Retention::default();
        let (mut lasting, mut bakes) = (Lasting::new(&self.service, text), Bakes::new(&self.service, text));
        while !self.service.rollout().state.is_final() {
            ensure(self.service.cluster.now < deadline, || "it neither ends nor pauses".into())?;
            if self.service.rollout().state == RolloutState::Paused {
                ensure(self.service.rollout().reason.is_some(), || "it paused without a reason".into())?;
                self.endings.push(RolloutState::Paused);
                pauses += 1;
                self.base_edits.mend(&mut self.service);
                self.service.pass(self.rng.i64(0..30_000));
                let gives_up = pauses > 3;
                self.service.command(if gives_up { Command::Abort } else { Command::Resume(RiskCode::ALL.to_vec()) });
            }
            if faults > 0 && self.rng.u8(..25) == 0 {
                faults -= 1;
                killed |= strike(&mut self.rng, &mut self.service);
            }
            if faults > 0 {
                self.base_edits.strike(&mut self.service);
            }
            if self.service.is_running() {
                let idle = self.service.tick();
                self.service.pass(if idle { self.rng.i64(200..4_000) } else { 10 });
            }
            lasting.check(&self.service)?;
            bakes.check(&self.service)?;
            self.base_edits.check(&self.service)?;
            retention.check(&self.service)?;
            self.service.cluster.violations.first().cloned().map_or(Ok(()), Err)?;
        }

        self.base_edits.mend(&mut self.service);
        let rollout = self.service.rollout();
        let state = rollout.state;
        self.endings.push(state);
        ensure(state == RolloutState::Succeeded || rollout.reason.is_some(), || "it ended without a reason".into())?;
        if state == RolloutState::Succeeded {
            let rounds = 1 + u32::from(
                text.contains("offsets.retention") || before.values().any(|v| v.as_deref() == Some("20160")),
            );
            let undisturbed = was_whole && !killed && pauses == 0;
            ensure(!undisturbed || self.service.stops().iter().all(|stops| *stops <= rounds), || {
                "a node restarted twice".into()
            })?;
            self.check_applied(text)?;
        } else if state == RolloutState::RolledBack && was_whole {
            let mut expected = self.picture();
            let left = &self.service.rollout().left_in_place;
            expected.extend(before.into_iter().filter(|((_, key), _)| !left.iter().any(|left| left == key)));
            self.same_as(&expected, "a rollback")?;
        }
        Ok(state)
    }

    /// The one refusal that a story may meet: controllers that started with different thread counts cannot be stepped
    /// apart from the brokers, nor can a selector part brokers from a count that controllers are far from. Its
    /// message says to restart them.
    fn align_controllers(&mut self, text: &str) {
        let controllers = || self.service.cluster.nodes.iter().filter(|node| !node.broker);
        let counts: BTreeSet<_> =
            controllers().map(|node| node.static_value(&node.started, "num.io.threads")).collect();
        let asks = |blocker: &Blocker| blocker.message.contains("Restart the controllers");
        if (counts.len() > 1 || self.has_selectors) && self.service.plan(text).blockers.iter().any(asks) {
            for id in controllers().map(|node| node.id).collect::<Vec<_>>() {
                self.service.cluster.start(id);
            }
            self.calm_down();
        }
    }

    /// Freezes a broker for a while, unless that would block the plan.
    fn freeze_one(&mut self, text: &str) -> bool {
        let until = self.service.cluster.now + self.rng.i64(1_000..400_000);
        self.service.cluster.nodes[0].frozen_until = until;
        if !self.service.plan(text).blockers.is_empty() {
            self.service.cluster.nodes[0].frozen_until = 0;
            return false;
        }
        self.service.note("node 1 is frozen");
        true
    }

    /// Waits out whatever ends by itself.
    fn calm_down(&mut self) {
        for _ in 0..6 {
            self.service.pass(200_000);
        }
        self.service.cluster.nodes.iter_mut().for_each(|node| node.catch_up = 2_000);
    }

    fn check_applied(&mut self, text: &str) -> Result<(), String> {
        let wanted = settings(text);
        let brokers: Vec<NodeId> =
            self.service.cluster.nodes.iter().filter(|node| node.broker).map(|node| node.id).collect();
        let wanted_on = |id: NodeId, key: &str| {
            let role = if brokers.contains(&id) { "%broker." } else { "%controller." };
            let strongest_first = [&format!("%node-{id}."), role, "%cluster-sim.", ""];
            strongest_first.iter().find_map(|selector| wanted.get(&format!("{selector}{key}")))
        };
        let runs = |picture: Picture| {
            picture
                .iter()
                .all(|((id, key), value)| wanted_on(*id, key).is_none_or(|wanted| Some(wanted) == value.as_ref()))
        };
        ensure(runs(self.picture()), || format!("it succeeded with {:?}", self.picture()))?;
        let again = self.service.plan(text);
        ensure(again.steps.is_empty() && again.changes.is_empty(), || {
            format!("a converged cluster plans {:?}", again.steps)
        })?;
        let drift = survey::drift(
            &selector::for_cluster(&wanted, "sim"),
            &self.service.cluster.look(Depth::Nodes),
            self.service.now(),
        )
        .drift;
        ensure(drift.is_empty(), || format!("a converged cluster drifts: {drift:?}"))?;
        if self.rng.u8(..4) == 0 && !text.contains("77777") {
            self.restart_everything();
            ensure(runs(self.picture()), || format!("a restart left {:?}", self.picture()))?;
        }
        Ok(())
    }

    fn restart_everything(&mut self) {
        self.service.note("every node restarts");
        for id in self.service.cluster.nodes.iter().map(|node| node.id).collect::<Vec<_>>() {
            self.service.cluster.start(id);
        }
        self.calm_down();
    }

    /// What each node runs of the keys that act on it.
    fn picture(&self) -> Picture {
        let cluster = &self.service.cluster;
        let values = cluster.nodes.iter().flat_map(|node| {
            let acting = KEYS.iter().filter(|(.., on_controllers)| node.broker || *on_controllers);
            acting.map(|(key, ..)| ((node.id, *key), cluster.value(node, key)))
        });
        values.collect()
    }

    fn same_as(&self, before: &Picture, after_what: &str) -> Result<(), String> {
        self.service.cluster.violations.first().cloned().map_or(Ok(()), Err)?;
        let changed = self.picture().into_iter().find(|(place, value)| before[place] != *value);
        changed.map_or(Ok(()), |(place, value)| {
            Err(format!("{after_what} left {place:?} at {value:?}, not {:?}", before[&place]))
        })
    }
}
