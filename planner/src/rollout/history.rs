//! What kafconf remembers of a cluster from one rollout to the next.

use std::collections::{BTreeMap, BTreeSet};

use kafconf_validator::Settings;
use serde::{Deserialize, Serialize};

use crate::{NodeId, Placement, RevisionRef, Rollout, RolloutState};

/// How many successes `rollback` can walk back through.
const HISTORY: usize = 100;

/// A cluster's stored state. It changes only when a rollout ends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// The successes that led here, oldest first. A rollback removes the one that it undoes.
    pub history: Vec<Success>,
    /// The last rollout to touch the cluster neither succeeded nor rolled back.
    pub unfinished: bool,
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
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Success {
    pub revision: RevisionRef,
    /// Tells the revision from a later one of the same name and number.
    pub hash: String,
}

/// How things stand with one caller that names itself, such as a Terraform module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceMark {
    /// The hash of the text that it last applied with success.
    pub hash: Option<String>,
    /// Its last rollout ended with neither success nor a rollback.
    pub unfinished: bool,
}

impl Ledger {
    pub fn applied(&self) -> Option<&RevisionRef> {
        self.history.last().map(|success| &success.revision)
    }

    /// Where `rollback` goes. `None` is the state before kafconf.
    pub fn rollback_target(&self, converged: bool) -> Option<&Success> {
        self.history.iter().rev().nth(usize::from(converged))
    }

    /// Whether `source` has yet to apply the text with this hash.
    pub fn is_pending(&self, source: &str, hash: &str) -> bool {
        self.sources.get(source).is_none_or(|mark| mark.unfinished || mark.hash.as_deref() != Some(hash))
    }

    /// Whether someone else has applied since `source` last did.
    pub fn is_superseded(&self, source: &str) -> bool {
        self.sources.get(source).is_some_and(|mark| mark.hash.is_some()) && self.last_source.as_deref() != Some(source)
    }

    /// Takes in the outcome of a rollout that has ended.
    pub(crate) fn enter(&mut self, rollout: &Rollout, touched: bool) {
        let succeeded = rollout.state == RolloutState::Succeeded;
        let left_unfinished = matches!(rollout.state, RolloutState::Failed | RolloutState::Aborted);
        if let Some(source) = &rollout.source {
            let mark = self.sources.entry(source.clone()).or_default();
            mark.unfinished = left_unfinished || (mark.unfinished && !succeeded);
            if succeeded {
                mark.hash = Some(rollout.target_hash.clone());
            }
        }
        self.unfinished = !succeeded && (self.unfinished || (left_unfinished && touched));
        if !succeeded {
            return;
        }
        let success = rollout.target.clone().map(|revision| Success { revision, hash: rollout.target_hash.clone() });
        let moved = self.history.last() != success.as_ref();
        if moved || rollout.source.is_some() {
            self.last_source.clone_from(&rollout.source);
        }
        if moved && rollout.rollback {
            self.history.pop();
        } else if moved {
            self.history.extend(success);
        }
        if self.history.len() > HISTORY {
            self.history.remove(0);
        }
    }
}
