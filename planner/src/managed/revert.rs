//! How a rollout on MSK that has failed, or has been turned round, puts the earlier configuration back.

use kafconf_validator::{Settings, render};

use super::driver::Managed;
use super::memory::replace;
use super::push::Content;
use super::update::{brokers_of, name};
use crate::rollout::{Turn, preconditions};
use crate::{Change, Layer, Phase, Rollout, Stage, Step, StepKind, StepState};

impl Managed<'_> {
    /// Replaces the updates that are left by one that attaches the earlier configuration again.
    pub(super) fn plan_way_back(&mut self, turn: &mut Turn) {
        // Whoever turns a rollout round has consented to what that deletes.
        let kept =
            if turn.rollout.turned_round_by.is_none() { self.changes_to_keep(turn.rollout) } else { Settings::new() };
        // The earlier document lacks the values that were live, and their overrides may have gone.
        let mut were_live = self.push.folding.before.clone().unwrap_or_default();
        were_live.retain(|key, _| !kept.contains_key(key));
        self.push.folding.turn_round(&were_live);
        turn.rollout.skip_open_steps(turn.now);
        self.push.reverting = Some(turn.rollout.reason.clone().unwrap_or_default());
        self.push.updates.clear();
        if self.push.has_attached_nothing() {
            return;
        }
        let content = match (self.foreseen.document_before.clone(), self.push.earlier.clone()) {
            (Some(mut document), _) if !kept.is_empty() || !were_live.is_empty() => {
                for values in [&kept, &were_live] {
                    values.keys().for_each(|key| replace(&mut document, key, values));
                }
                turn.rollout.left_in_place = kept.into_keys().collect();
                Content::Document(render(&document))
            }
            (_, Some(earlier)) => Content::Revision(earlier),
            // MSK cannot detach a configuration. An empty one gives its defaults.
            (_, None) => Content::Document(String::new()),
        };
        self.push.updates.push(content);
        turn.record(&[], Stage::Note, format!("going back to {}", name(self.push.earlier.as_ref())));
        let summary = "have MSK attach the earlier configuration again".to_owned();
        let step = Step::new(StepKind::Update, Phase::Repair, brokers_of(turn.rollout), summary, "the rollout failed");
        turn.rollout.steps.push(step);
        if self.push.folding.is_owed() {
            let summary = "take away what is left of kafconf's overrides".to_owned();
            let step =
                Step::new(StepKind::Alter, Phase::Repair, brokers_of(turn.rollout), summary, "the rollout failed");
            turn.rollout.steps.push(step);
        }
    }

    /// The values in force that must stay, as going back from them would delete data that nobody has given up.
    fn changes_to_keep(&self, rollout: &Rollout) -> Settings {
        let is_current_attached =
            self.push.updates.first() == self.push.expected.clone().map(Content::Revision).as_ref();
        let is_in_force = |phase: Phase| {
            let mut updates = rollout.steps.iter().filter(|step| step.kind == StepKind::Update && step.phase == phase);
            updates
                .any(|step| step.state == StepState::Done || (step.state == StepState::Failed && is_current_attached))
        };
        let mut kept = Settings::new();
        for change in &rollout.changes {
            let back = Change::new(&change.key, change.to.clone(), change.from.clone(), Layer::File, change.method);
            let has_landed = if self.push.folding.aims.contains_key(&change.key) {
                self.push.folding.before.is_some()
            } else {
                is_in_force(if change.goes_last() { Phase::Commit } else { Phase::Restart })
            };
            if has_landed && preconditions::deletes_data(&back) {
                kept.extend(change.to.clone().map(|value| (change.key.clone(), value)));
            }
        }
        kept
    }
}
