//! Stories of rollouts, and where `rollback` goes after each.

use jiff::Timestamp;

use super::*;
use crate::RolloutState::{self, Aborted, Failed, RolledBack, Succeeded};
use crate::{Plan, RevisionRef, Rollout, RolloutOptions, WarningCode};

const TOUCHED: bool = true;
const UNTOUCHED: bool = false;
/// The state before kafconf.
const ORIGIN: u64 = 0;

/// A cluster whose rollouts are `r-1`, `r-2` and so on.
#[derive(Default)]
struct Cluster {
    ledger: Ledger,
    /// Newest first.
    rollouts: Vec<Rollout>,
}

fn main_at(revision: u64) -> RevisionRef {
    RevisionRef { configuration: "main".into(), revision }
}

impl Cluster {
    fn after(revisions: &[u64]) -> Self {
        let mut cluster = Self::default();
        revisions.iter().for_each(|revision| cluster.apply(*revision, Succeeded, TOUCHED));
        cluster
    }

    fn end(&mut self, revision: u64, rollback: bool, state: RolloutState, touched: bool) {
        let number = self.rollouts.len() as i64 + 1;
        let plan = Plan { target: (revision != ORIGIN).then(|| main_at(revision)), ..Plan::default() };
        let now = Timestamp::from_second(number).unwrap();
        let mut rollout = Rollout::new(format!("r-{number}"), "prod".into(), plan, RolloutOptions::default(), now);
        rollout.target_hash = revision.to_string();
        rollout.rollback = rollback;
        rollout.end(state, None, now);
        self.ledger.enter(&rollout, touched);
        self.rollouts.insert(0, rollout);
    }

    fn apply(&mut self, revision: u64, state: RolloutState, touched: bool) {
        self.end(revision, false, state, touched);
    }

    fn roll_back(&mut self, state: RolloutState, touched: bool) {
        self.end(self.goal().unwrap().0, true, state, touched);
    }

    /// The revision that `rollback` goes to and the rollout that it undoes, unless it is refused.
    fn goal(&self) -> Option<(u64, &str)> {
        let RollbackGoal { target, undoes } = self.ledger.rollback_goal().ok()?;
        Some((target.map_or(ORIGIN, |it| it.revision.revision), undoes.map_or("", |rollout| &rollout.id)))
    }

    fn setbacks(&self) -> Vec<(u64, &str)> {
        self.ledger.setbacks.iter().map(|it| (it.revision.revision, it.outcome.as_str())).collect()
    }

    /// Forgets what release 0.1.0 did not store, and recalls it.
    fn upgraded(&self) -> Self {
        let mut ledger = Ledger { to_undo: None, ..self.ledger.clone() };
        ledger.history.iter_mut().for_each(|success| success.rollout = None);
        ledger.recall(&self.rollouts);
        Self { ledger, rollouts: self.rollouts.clone() }
    }
}

#[test]
fn repeating_walks_back_to_the_state_before_kafconf() {
    let mut cluster = Cluster::after(&[1, 2, 3]);
    for expected in [(2, "r-3"), (1, "r-2"), (ORIGIN, "r-1")] {
        assert_eq!(cluster.goal(), Some(expected));
        cluster.roll_back(Succeeded, TOUCHED);
    }
    assert_eq!(cluster.ledger.rollback_goal(), Err(NothingToUndo::NothingApplied));
}

#[test]
fn the_last_rollout_decides_also_in_a_ledger_of_the_last_release() {
    for (story, revision, state, touched, expected) in [
        ("refused by Kafka", 3, Failed, UNTOUCHED, None),
        ("aborted early", 3, Aborted, UNTOUCHED, None),
        ("rolled back by itself", 3, RolledBack, TOUCHED, None),
        ("failed half-way", 3, Failed, TOUCHED, Some((2, "r-3"))),
        ("aborted half-way", 3, Aborted, TOUCHED, Some((2, "r-3"))),
        ("applied again", 2, Succeeded, UNTOUCHED, Some((1, "r-2"))),
        ("repaired drift", 2, Succeeded, TOUCHED, Some((1, "r-2"))),
        ("failed to repair drift", 2, Failed, TOUCHED, Some((2, "r-3"))),
    ] {
        let mut cluster = Cluster::after(&[1, 2]);
        cluster.apply(revision, state, touched);
        assert_eq!(cluster.goal(), expected, "{story}");
        assert_eq!(cluster.upgraded().goal(), expected, "{story}, before an upgrade");
    }
}

#[test]
fn what_an_automatic_rollback_left_in_place_is_still_to_undo() {
    let mut cluster = Cluster::after(&[1, 2]);
    let mut rollout = Rollout { id: "r-3".into(), target: Some(main_at(3)), ..cluster.rollouts[0].clone() };
    rollout.state = RolledBack;
    rollout.left_in_place.push("log.retention.ms".into());
    cluster.ledger.enter(&rollout, TOUCHED);
    assert_eq!(cluster.goal(), Some((2, "r-3")));
}

#[test]
fn a_rollout_that_changes_nothing_does_not_hide_an_unfinished_one() {
    let mut cluster = Cluster::after(&[1]);
    cluster.apply(2, Aborted, TOUCHED);
    cluster.apply(3, Failed, UNTOUCHED);
    assert_eq!(cluster.goal(), Some((1, "r-2")));
}

#[test]
fn a_rollback_that_did_not_get_there_is_repeated() {
    for (state, touched) in [(Failed, UNTOUCHED), (Aborted, TOUCHED), (RolledBack, TOUCHED)] {
        let mut cluster = Cluster::after(&[1, 2]);
        cluster.roll_back(state, touched);
        assert_eq!([cluster.goal(), cluster.upgraded().goal()], [Some((1, "r-2")); 2]);
        cluster.apply(3, Failed, TOUCHED);
        cluster.roll_back(state, touched);
        assert_eq!(cluster.goal(), Some((2, "r-4")));
    }
}

#[test]
fn going_to_a_named_revision_never_walks_on_to_one_that_was_left() {
    let mut cluster = Cluster::after(&[1, 2, 3, 4]);
    cluster.end(2, true, Succeeded, TOUCHED);
    assert_eq!(cluster.goal(), Some((1, "r-2")));
    assert_eq!(cluster.setbacks(), [(3, "rolled_back"), (4, "rolled_back")]);
}

#[test]
fn a_setback_warns_until_its_text_succeeds() {
    let mut cluster = Cluster::after(&[1]);
    cluster.apply(2, Failed, UNTOUCHED);
    cluster.apply(3, RolledBack, TOUCHED);
    cluster.apply(4, Aborted, TOUCHED);
    cluster.roll_back(Failed, TOUCHED);
    cluster.roll_back(Succeeded, TOUCHED);
    assert_eq!(cluster.setbacks(), [(2, "failed"), (3, "rolled_back"), (4, "rolled_back")]);

    let warning = |ledger: &Ledger, hash| ledger.warn_of_setbacks(hash, ledger.setbacks.iter()).map(|it| it.code);
    assert_eq!([warning(&cluster.ledger, "2"), warning(&cluster.ledger, "5")], [Some(WarningCode::FailedBefore), None]);
    cluster.apply(2, Succeeded, TOUCHED);
    cluster.apply(5, Succeeded, TOUCHED);
    assert_eq!(warning(&cluster.ledger, "2"), None);
}

/// `apply || rollback`, after any history.
#[test]
fn a_rollback_after_an_apply_that_failed_never_leaves_a_whole_revision() {
    for seed in 0..2000 {
        let (mut rng, mut cluster) = (fastrand::Rng::with_seed(seed), Cluster::default());
        for _ in 0..12 {
            let (state, touched) =
                (rng.choice([Succeeded, Succeeded, Failed, Aborted, RolledBack]).unwrap(), rng.bool());
            let (applied, was_whole) =
                (cluster.ledger.applied().map_or(ORIGIN, |it| it.revision), !cluster.ledger.unfinished);
            if rng.u8(..3) == 0 && cluster.goal().is_some() {
                cluster.roll_back(state, touched);
                continue;
            }
            cluster.apply(rng.u64(1..5), state, touched);
            if state != Succeeded && was_whole {
                for cluster in [&cluster, &cluster.upgraded()] {
                    assert!(cluster.goal().is_none_or(|(target, _)| target == applied), "seed {seed}");
                    assert_eq!(cluster.goal().is_some(), cluster.ledger.unfinished, "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn applying_the_same_revision_again_keeps_a_rollback_refused() {
    let mut cluster = Cluster::after(&[1, 2]);
    cluster.apply(3, RolledBack, TOUCHED);
    cluster.apply(2, Succeeded, UNTOUCHED);
    assert_eq!(cluster.goal(), None);
    cluster.end(2, true, Succeeded, UNTOUCHED);
    assert_eq!(cluster.goal(), Some((1, "r-2")));
}

#[test]
fn a_rollback_warns_when_it_brings_back_what_an_apply_has_undone() {
    let warning = |revisions, hash| Cluster::after(revisions).ledger.warn_of_return(hash).map(|it| it.code);
    assert_eq!(warning(&[1, 2, 1], "2"), Some(WarningCode::UndoneBefore));
    assert_eq!([warning(&[1, 2, 3], "2"), warning(&[1, 2, 1], "1"), warning(&[1, 2, 1, 3], "1")], [None; 3]);
}
