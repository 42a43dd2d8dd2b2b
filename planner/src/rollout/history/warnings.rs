//! What history has to say against a plan.

use super::entries::Setback;
use super::ledger::Ledger;
use crate::{Plan, RevisionRef, Warning, WarningCode, words};

impl Ledger {
    /// For applying a revision of `configuration`.
    pub fn warn_of_apply(&self, cluster: &str, configuration: &str) -> Option<Warning> {
        let applied = self.applied().filter(|applied| applied.configuration != configuration)?;
        let message = format!(
            "{cluster} runs {applied}, and this binds it to `{configuration}`, another configuration. Keys that only \
             {applied} sets go back to their values from before kafconf. If that is a slip, name `{}`",
            applied.configuration
        );
        Some(Warning { code: WarningCode::OtherConfiguration, message })
    }

    /// For applying a revision that sets nothing on this cluster.
    pub fn warn_of_empty(&self, plan: &Plan) -> Option<Warning> {
        let keys: Vec<_> = plan.changes.iter().filter(|change| change.restored).map(|change| &change.key).collect();
        let message = format!(
            "the revision sets nothing, so everything that {} sets goes back to its value from before kafconf: {}. If a \
             tool wrote the file, check that the tool succeeded",
            self.applied()?,
            words::list(&keys)
        );
        (!keys.is_empty()).then_some(Warning { code: WarningCode::EmptyRevision, message })
    }

    /// For `rollback --to`.
    pub fn warn_of_rollback(&self, cluster: &str, target: &RevisionRef, hash: &str) -> Option<Warning> {
        if self.has_in_history(target, hash) {
            return None;
        }
        let message = format!(
            "{target} is not in the history of {cluster}, so this is no way back: it goes out as an apply would"
        );
        Some(Warning { code: WarningCode::NotInHistory, message })
    }

    /// For a rollback to the text with this `hash`. An operator who has left a bad revision with `apply`, and not with
    /// `rollback`, has made that the last change, and undoing it brings the bad one back.
    pub fn warn_of_return(&self, hash: &str) -> Option<Warning> {
        let place = self.history.iter().rposition(|success| success.hash == hash)?;
        let (target, next) = (&self.history[place], self.history.get(place + 1)?);
        if self.history[..place].iter().all(|earlier| earlier.hash != next.hash) {
            return None;
        }
        let message = format!(
            "{} was left by applying the earlier text of {} again. If that was to undo it, this brings it back",
            target.revision, next.revision
        );
        Some(Warning { code: WarningCode::UndoneBefore, message })
    }

    /// For rolling out the text with this `hash`, under whichever name. `setbacks` are those of any cluster.
    pub fn warn_of_setbacks<'a>(&self, hash: &str, setbacks: impl Iterator<Item = &'a Setback>) -> Option<Warning> {
        if self.history.last().is_some_and(|applied| applied.hash == hash) {
            return None;
        }
        let describe = |setback: &Setback| {
            let at = setback.at.strftime("%Y-%m-%d %H:%M UTC");
            format!("{} {} (rollout {}, {at})", setback.revision, setback.summary(), setback.rollout)
        };
        let earlier: Vec<_> = setbacks.filter(|setback| setback.hash == hash).map(describe).collect();
        if earlier.is_empty() {
            return None;
        }
        let message = format!("this text has gone out before, and did not last: {}", words::list(earlier));
        Some(Warning { code: WarningCode::FailedBefore, message })
    }

    /// For a plan that was made from `stocked`, which is this ledger once it has taken stock of the cluster.
    pub fn warn_of_strays(&self, stocked: &Self, plan: &Plan) -> Option<Warning> {
        let owns = |ledger: &Self, key| ledger.owned.contains_key(key) || ledger.msk.displaced.contains_key(key);
        let removed = plan.changes.iter().filter(|it| it.restored && owns(stocked, &it.key) && !owns(self, &it.key));
        let keys: Vec<_> = removed.map(|change| &change.key).collect();
        if keys.is_empty() {
            return None;
        }
        let message = format!(
            "this removes what seems to have been set after the restored backup was taken: {}. To keep a key, add it \
             to the revision",
            words::list(keys)
        );
        Some(Warning { code: WarningCode::SetSinceBackup, message })
    }
}
