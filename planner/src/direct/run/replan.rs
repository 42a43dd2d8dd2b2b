//! Plans the rest of a rollout again: after a pause or a repair, and for the way back.

use std::collections::BTreeSet;

use super::direct::{Direct, DirectAnswer, RESEND_AFTER};
use crate::direct::script::{Script, Terms};
use crate::direct::{planning, script};
use crate::rollout::{Answer, Turn, preconditions};
use crate::settings::Model;
use crate::{Blocker, BlockerCode, NodeId, Phase, Rollout, Stage, StepKind, StepState};

static NO_NODES: BTreeSet<NodeId> = BTreeSet::new();

impl Direct<'_> {
    pub(super) fn replan_if_stale(&mut self, turn: &mut Turn) -> Option<DirectAnswer> {
        if self.progress.reload.is_some() {
            // Its steps depend on no value, and each is tried afresh after a pause.
            self.progress.replan = false;
            return None;
        }
        if self.progress.replan {
            return Some(self.replan_now(turn));
        }
        // What was planned for a silent node rested on guesses. Now that it answers, it may show an override.
        let is_repairing = turn.rollout.current_step().is_some_and(|step| step.phase == Phase::Repair);
        if !self.progress.unread.is_empty() && !is_repairing && self.observation.unreadable().is_empty() {
            self.progress.replan = true;
            return Some(Answer::Moved);
        }
        None
    }

    /// Replaces the steps that are left with those that lead from here to the wanted values.
    fn replan_now(&mut self, turn: &mut Turn) -> DirectAnswer {
        if let Some(waiting) = self.unconfirmed_files() {
            return Answer::Wait(waiting);
        }
        if self.has_just_sent(turn, RESEND_AFTER) {
            return Answer::wait("a request to Kafka may still take effect".to_owned(), Vec::new());
        }
        let model = Model::of(self.observation);
        self.progress.complete_before(&model);

        let reverting = turn.rollout.reverting;
        if reverting && turn.rollout.turned_round_by.is_none() {
            self.keep_what_going_back_would_delete(turn, &model);
        }
        let wanted = self.progress.wanted(turn.rollout);
        let script = script::write(&wanted, &model, self.observation, &self.terms(turn.rollout));
        let after = planning::values_after(&wanted, &model);
        let (risks, blockers) = planning::judge(&script, &after, &model, self.observation);
        let repairs = script.steps.iter().any(|step| step.phase == Phase::Repair);
        if let Some(blocker) = blockers.into_iter().find(|blocker| holds_up(blocker, reverting, repairs)) {
            return Answer::wait(blocker.message, blocker.nodes);
        }
        if let Some(risk) = preconditions::unaccepted(turn.rollout, risks) {
            return Answer::NeedsConsent(risk);
        }
        self.adopt(turn, script);
        Answer::Moved
    }

    /// Nobody has consented to this way back, so it must not delete what a longer retention has kept.
    fn keep_what_going_back_would_delete(&self, turn: &mut Turn, model: &Model) {
        let wanted = self.progress.wanted(turn.rollout);
        let script = script::write(&wanted, model, self.observation, &self.terms(turn.rollout));
        for change in script.variants.iter().filter(|change| preconditions::deletes_data(change)) {
            // A node that cannot start with the value has kept nothing by it.
            let is_in_force = change.nodes.iter().any(|id| self.observation.node(*id).is_some_and(|node| node.answers));
            if is_in_force && !turn.rollout.left_in_place.contains(&change.key) {
                turn.rollout.left_in_place.push(change.key.clone());
                turn.record(
                    &change.nodes,
                    Stage::Note,
                    format!("{} stays, as going back would delete data", change.key),
                );
            }
        }
    }

    fn terms<'a>(&'a self, rollout: &Rollout) -> Terms<'a> {
        let mut options = rollout.options;
        let mut restarts = &self.progress.owed_restarts;
        if rollout.reverting {
            options.bake_seconds = 0;
            restarts = &NO_NODES;
        }
        let failed = &self.progress.failed;
        let has_failed_restart = rollout.steps.iter().any(|step| {
            step.kind == StepKind::Restart && step.state == StepState::Failed && failed.contains(&step.nodes[0])
        });
        let live_canary = rollout.steps.iter().find(|step| {
            step.kind == StepKind::Alter
                && step.phase == Phase::Live
                && step.nodes.len() == 1
                && step.has_changed_nodes()
        });
        Terms {
            options,
            failed,
            pinned: &self.progress.pinned,
            canary: live_canary.map(|step| step.nodes[0]),
            resumed: !self.progress.touched.is_empty(),
            doubted: has_failed_restart && !rollout.reverting,
            restarts,
            hook: self.progress.hook.as_deref(),
        }
    }

    fn adopt(&mut self, turn: &mut Turn, mut script: Script) {
        let rollout = &mut *turn.rollout;
        if !rollout.reverting {
            // The new steps stand for these. Only an override that may have been sent stays on record.
            rollout.steps.retain(|step| !step.is_open() || step.has_changed_nodes());
            for change in script.changes {
                if rollout.changes.iter().all(|known| known.key != change.key) {
                    rollout.changes.push(change);
                }
            }
        }
        rollout.skip_open_steps(turn.now);

        let earlier_waves = rollout.steps.iter().filter_map(|step| step.wave).max().unwrap_or(0);
        for wave in script.steps.iter_mut().filter_map(|step| step.wave.as_mut()) {
            *wave += earlier_waves;
        }
        if script.steps.is_empty() {
            script.steps.push(script::verification(self.observation));
        }
        rollout.steps.extend(script.steps);

        self.progress.pinned = script.pinned;
        self.progress.unread = self.observation.unreadable().into_iter().collect();
        self.progress.replan = false;
        self.progress.clocks.sent = None;
    }
}

/// Whether a blocker keeps the new steps from starting.
fn holds_up(blocker: &Blocker, reverting: bool, repairs: bool) -> bool {
    match blocker.code {
        // Even a repair would make a node drop its overrides.
        BlockerCode::OverridesDropped => true,
        // We could get in with the values from before.
        BlockerCode::Lockout | BlockerCode::ListenerInUse => !reverting,
        // A repair comes first and may clear it, and the rest is then planned again.
        _ => !repairs,
    }
}
