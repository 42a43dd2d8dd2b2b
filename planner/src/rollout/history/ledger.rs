//! A cluster's stored state, and how the end of a rollout moves it.

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::Settings;
use serde::{Deserialize, Serialize};

use super::entries::{Foreign, Setback, SetbackOutcome, SourceMark, Success, ToUndo};
use super::suspicion::Suspicion;
use crate::{NodeId, Placement, RevisionRef, Rollout, RolloutRef, RolloutState};

/// How many successes `rollback` can walk back through, and how many setbacks are remembered.
const HISTORY: usize = 100;

/// A cluster's stored state. It changes when a rollout starts or ends, and at a restore.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// The successes that led here, oldest first. A rollback removes those that it undoes.
    pub history: Vec<Success>,
    /// The last rollout to touch the cluster neither succeeded nor rolled back.
    pub unfinished: bool,
    /// Release 0.1.0 did not note this: see [`Ledger::recall`].
    pub to_undo: Option<ToUndo>,
    /// Oldest first.
    pub setbacks: Vec<Setback>,
    /// For each key that we wrote, what it displaced.
    pub owned: BTreeMap<String, Placement>,
    /// Cluster-level overrides that only hold a value in place until the nodes' files give it.
    pub pinned: Settings,
    /// The settings of the applied revision that have no effect on this cluster.
    pub idle: Settings,
    /// Nodes that a rollout left failed.
    pub failed: BTreeSet<NodeId>,
    pub sources: BTreeMap<String, SourceMark>,
    /// The source of the last success, if it had one.
    pub last_source: Option<String>,
    /// In place of `owned`, on MSK.
    pub msk: crate::managed::Memory,
    /// It comes from a backup, and no rollout has succeeded since. Rollouts that it never heard of may have set keys.
    pub restored: bool,
    /// What tells those keys from other people's.
    pub foreign: Option<Foreign>,
    /// It lasts until a rollout succeeds.
    pub suspicion: Option<Suspicion>,
}

impl Ledger {
    pub fn applied(&self) -> Option<&RevisionRef> {
        self.history.last().map(|success| &success.revision)
    }

    /// The hash of the applied revision's text.
    pub fn applied_hash(&self) -> Option<&str> {
        self.history.last().map(|success| success.hash.as_str())
    }

    /// The success before the applied one if `converged`, or else the applied one. `None` is the state before kafconf.
    pub fn rollback_target(&self, converged: bool) -> Option<&Success> {
        self.history.iter().rev().nth(usize::from(converged))
    }

    /// Whether `source` has yet to apply the text with this hash.
    pub fn is_pending(&self, source: &str, hash: &str) -> bool {
        self.sources.get(source).is_none_or(|mark| mark.unfinished || mark.hash.as_deref() != Some(hash))
    }

    /// The last rollout of `source` that succeeded, as far as it is on record.
    pub fn rollout_of(&self, source: &str) -> Option<&RolloutRef> {
        let mark = self.sources.get(source)?;
        let of_same_text = self.history.iter().rev().find(|success| Some(&success.hash) == mark.hash.as_ref());
        mark.rollout.as_ref().or(of_same_text.and_then(|success| success.rollout.as_ref()))
    }

    /// Whether someone else has applied since `source` last did.
    pub fn is_superseded(&self, source: &str) -> bool {
        self.sources.get(source).is_some_and(|mark| mark.hash.is_some()) && self.last_source.as_deref() != Some(source)
    }

    /// Whether a plain `rollback` leaves the applied revision, as against returning to it.
    pub(super) fn undoes_applied(&self) -> bool {
        match self.to_undo {
            Some(ToUndo::Applied) => true,
            Some(ToUndo::Unfinished { .. } | ToUndo::Nothing { .. }) => false,
            None => !self.unfinished,
        }
    }

    /// Takes in the outcome of a rollout that has ended. `touched` says that it may have changed a node.
    pub(crate) fn enter(&mut self, rollout: &Rollout, touched: bool) {
        let succeeded = rollout.state == RolloutState::Succeeded;
        let stopped_short = matches!(rollout.state, RolloutState::Failed | RolloutState::Aborted);
        if let Some(source) = &rollout.source {
            let mark = self.sources.entry(source.clone()).or_default();
            mark.unfinished = stopped_short || (mark.unfinished && !succeeded);
            if succeeded {
                mark.hash = Some(rollout.target_hash.clone());
                mark.rollout = Some(rollout.reference());
            }
        }
        if stopped_short && touched {
            self.note_suspects(rollout);
        }
        if succeeded {
            self.enter_success(rollout);
        } else {
            self.enter_failure(rollout, (stopped_short && touched) || !rollout.left_in_place.is_empty());
        }
        self.history.drain(..self.history.len().saturating_sub(HISTORY));
        self.setbacks.drain(..self.setbacks.len().saturating_sub(HISTORY));
    }

    fn enter_success(&mut self, rollout: &Rollout) {
        let hash = &rollout.target_hash;
        let place = rollout.target.as_ref().and_then(|target| self.history.iter().rposition(|it| it.is(target, hash)));
        let moves = match place {
            Some(place) => place + 1 < self.history.len(),
            None => rollout.target.is_some() || !self.history.is_empty(),
        };
        if moves || rollout.source.is_some() {
            self.last_source.clone_from(&rollout.source);
        }

        if rollout.rollback {
            let kept = match (place, &rollout.target) {
                (Some(place), _) => place + 1,
                (None, Some(_)) => self.history.len(),
                (None, None) => 0,
            };
            for undone in self.history.split_off(kept) {
                self.note_setback(undone.revision, undone.hash, SetbackOutcome::RolledBack, rollout);
            }
            if let Some(ToUndo::Unfinished { rollout: undone, hash }) = self.to_undo.take()
                && let Some(revision) = undone.target
                && !self.setbacks.iter().any(|setback| setback.rollout == undone.id)
            {
                self.note_setback(revision, hash, SetbackOutcome::RolledBack, rollout);
            }
        }
        if let Some(revision) = &rollout.target
            && !self.history.last().is_some_and(|last| last.is(revision, hash))
        {
            let (revision, hash) = (revision.clone(), hash.clone());
            self.history.push(Success { revision, hash, rollout: Some(rollout.reference()) });
        }

        self.setbacks.retain(|setback| setback.hash != *hash);
        // Applying the same revision again is no new change, so it does not put the good one in `rollback`'s way again.
        let stays_refused = !moves && !rollout.rollback && matches!(self.to_undo, Some(ToUndo::Nothing { .. }));
        if !stays_refused {
            self.to_undo = Some(ToUndo::Applied);
        }
        self.unfinished = false;
        self.restored = false;
        self.suspicion = None;
    }

    fn enter_failure(&mut self, rollout: &Rollout, left_changes: bool) {
        let way_back = self.rollback_target(true).map(|success| &success.revision);
        let was_leaving_applied = rollout.rollback && self.undoes_applied() && rollout.target.as_ref() == way_back;
        let was_returning_to_applied = rollout.rollback && self.unfinished && rollout.target.as_ref() == self.applied();
        if was_leaving_applied {
            // Whoever repeats a rollback that failed still wants away from the applied revision, not back to it.
            self.to_undo = Some(ToUndo::Applied);
        } else if left_changes && !was_returning_to_applied {
            self.to_undo = Some(ToUndo::Unfinished { rollout: rollout.reference(), hash: rollout.target_hash.clone() });
        } else if !self.unfinished {
            self.to_undo = Some(ToUndo::Nothing { rollout: rollout.reference() });
        }
        self.unfinished |= left_changes;

        let outcome = match rollout.state {
            RolloutState::Failed => SetbackOutcome::Failed,
            RolloutState::RolledBack => SetbackOutcome::RolledBack,
            _ => return,
        };
        // A rollback or a repair that fails says little against a revision that has run here.
        let is_repair = self.applied_hash() == Some(rollout.target_hash.as_str());
        if is_repair || rollout.rollback {
            return;
        }
        if let Some(revision) = rollout.target.clone() {
            self.note_setback(revision, rollout.target_hash.clone(), outcome, rollout);
        }
    }

    fn note_setback(&mut self, revision: RevisionRef, hash: String, outcome: SetbackOutcome, by: &Rollout) {
        self.setbacks.retain(|earlier| earlier.revision != revision);
        let at = by.finished_at.unwrap_or(by.created_at);
        self.setbacks.push(Setback {
            cluster: by.cluster.clone(),
            revision,
            hash,
            outcome,
            rollout: by.id.clone(),
            at,
        });
    }
}
