//! The stall clock, by which every rollout ends or pauses in bounded time.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::StepKind;
use crate::rollout::Turn;

/// A replica can grow for ever and never catch up, so even progress does not keep one step going for longer.
const LONGEST_STEP: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StallClock {
    progress_at: Option<Timestamp>,
    /// When the last step ended, and how many had then ended.
    step_ended: Option<(Timestamp, usize)>,
}

impl StallClock {
    /// Takes in the progress of this turn so far.
    pub fn update(&mut self, turn: &mut Turn) {
        if std::mem::take(&mut turn.made_progress) || self.progress_at.is_none() {
            self.progress_at = Some(turn.now);
        }
        let ended = turn.rollout.steps.iter().filter(|step| !step.is_open()).count();
        if self.step_ended.is_none_or(|(_, before)| before != ended) {
            self.step_ended = Some((turn.now, ended));
        }
    }

    /// Why the rollout has waited for too long, if it has.
    pub fn overdue(&self, turn: &Turn, limit: Duration) -> Option<String> {
        if self.progress_at.is_some_and(|at| turn.has_passed(at, limit)) {
            return Some(format!("no progress for {}", in_words(limit)));
        }
        let baking = turn.rollout.current_step().is_some_and(|step| step.kind == StepKind::Bake);
        let bake = Duration::from_secs(if baking { turn.rollout.options.bake_seconds.into() } else { 0 });
        let longest = LONGEST_STEP.max(limit).saturating_add(bake);
        let is_endless = self.step_ended.is_some_and(|(at, _)| turn.has_passed(at, longest));
        is_endless.then(|| format!("one step has gone on for {}", in_words(longest)))
    }
}

/// "30 s", "7200 s (2h)".
fn in_words(time: Duration) -> String {
    match i64::try_from(time.as_secs()) {
        Ok(seconds @ 120..) => format!("{seconds} s ({:#})", SignedDuration::from_secs(seconds)),
        _ => format!("{} s", time.as_secs()),
    }
}
