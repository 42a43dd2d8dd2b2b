//! Overrides that change no value, and only hold one in place while a node's file cannot.

use std::collections::BTreeSet;

use kafconf_validator::catalog;

use super::round::Round;
use super::{Writer, steps};
use crate::settings::{Model, Wanted, keys};
use crate::{Edit, Method, NodeId, Phase};

impl Writer<'_> {
    /// Holds times that files give in hours or minutes as `.ms` overrides, where brokers would otherwise lose them.
    pub(super) fn guard_times(&mut self, model: &Model) {
        let is_log_key = |key: &str| catalog::topic_key(key).is_some();
        let restarts =
            !self.owed.is_empty() || self.script.changes.iter().any(|change| change.method == Method::Restart);
        let exposed = self.phases.keys().any(|key| is_log_key(key))
            || (restarts && model.overridden().into_iter().any(is_log_key));
        if !exposed {
            return;
        }
        let mut round = Round::default();
        for key in keys::TIMES_WITH_SYNONYMS {
            let Some(setting) = self.settings.get_mut(key).filter(|setting| setting.cluster.is_none()) else {
                continue;
            };
            let bare = || setting.slots.iter().filter(|slot| slot.broker && slot.own.is_none());
            let fragile = bare().filter(|slot| slot.fragile || (slot.fragile_base && slot.written.is_none()));
            let held: Vec<(NodeId, String)> =
                fragile.filter_map(|slot| Some((slot.node, setting.start(slot)?.to_owned()))).collect();
            let Some((_, value)) = held.first() else { continue };
            if bare().all(|slot| setting.start(slot) == Some(value)) {
                round.cluster.push(Edit { node: None, key: key.to_owned(), value: Some(value.clone()) });
                self.script.pinned.insert(key.to_owned(), value.clone());
                setting.cluster = Some(value.clone());
                continue;
            }
            for (node, value) in held {
                round.sets.push(Edit { node: Some(node), key: key.to_owned(), value: Some(value.clone()) });
                setting
                    .slots
                    .iter_mut()
                    .filter(|slot| slot.node == node)
                    .for_each(|slot| slot.own = Some(value.clone()));
            }
        }
        // One broker must get all of its times in one request, or the first would make it forget the others.
        if !round.sets.is_empty() {
            let nodes: BTreeSet<Option<NodeId>> = round.sets.iter().map(|edit| edit.node).collect();
            for (edit, node) in round.cluster.iter().flat_map(|edit| nodes.iter().map(move |node| (edit, *node))) {
                let slots = self.settings.get_mut(edit.key.as_str()).into_iter().flat_map(|setting| &mut setting.slots);
                for slot in slots.filter(|slot| Some(slot.node) == node && slot.own.is_none()) {
                    slot.own.clone_from(&edit.value);
                    round.sets.push(Edit { node, ..edit.clone() });
                }
            }
        }
        let reason = "brokers before 3.9 can forget a time given in hours or minutes when another log setting changes";
        self.push_rounds(vec![round], Phase::Prepare, reason);
    }

    /// Deletes the pinned overrides that every node's file now gives anyway, if there is other work to do.
    pub(super) fn release_pins(&mut self) {
        let mut round = Round::default();
        let busy = !self.script.steps.is_empty();
        self.script.pinned.retain(|key, value| {
            let Some(setting) = self.settings.get(key.as_str()) else { return true };
            let value = Some(value.as_str());
            if self.goal.get(key).is_some_and(Wanted::is_set) || setting.cluster.as_deref() != value {
                return false;
            }
            let given = setting.slots.iter().all(|slot| {
                setting.start(slot) == value && setting.file(slot) == value && !slot.fragile && !slot.fragile_base
            });
            let releases = busy && given && !setting.cluster_only;
            round.deletes.extend(releases.then(|| Edit { node: None, key: key.clone(), value: None }));
            !releases
        });
        let mut steps = steps::of_round(round, Phase::Verify, &self.everyone, false, "");
        steps.iter_mut().for_each(|step| step.reason = "every node's file now gives this value".to_owned());
        self.script.steps.extend(steps);
    }
}
