//! A revision that needs no update of MSK's: its changes go as dynamic overrides, by the driver for any Kafka.

use kafconf_validator::{Settings, msk, render, selector, value};

use super::document::{compose, document_changes};
use super::{Inputs, Ours, brokers, ours, unset};
use crate::settings::{Model, keys};
use crate::{BlockerCode, Change, Ledger, Method, Placement, Plan, Target, Work, words};

/// The plan that stands in for `by_update`, if overrides alone can bring the revision in. Unless `is_on`, it only
/// takes overrides of ours away. The caller seals it.
pub fn plan_live(name: &str, inputs: &Inputs, ledger: &Ledger, is_on: bool, by_update: &Plan) -> Option<(Plan, Work)> {
    let Inputs { snapshot, memory, target, options, .. } = *inputs;
    let (observation, held) = (inputs.observation?, snapshot.ours.held());
    if !by_update.valid || memory.doubtful || (!is_on && held.is_empty()) {
        return None;
    }
    let revision = selector::for_cluster(&target.settings(), name);
    let wanted = value::resolve(snapshot.release(), &revision);
    let goes_live = |key: &str| is_on && msk::takes_live(snapshot.platform(), snapshot.release(), key);
    let behind = document_changes(inputs, &compose(inputs, &revision));
    // A key that leaves the document takes an update, whatever its kind.
    if !behind.iter().all(|key| wanted.contains_key(key) && goes_live(key)) {
        return None;
    }

    // A value that the document gives stays out of the target. That takes our override of it away, and leaves a pin a
    // pin: as a key of the target that needs no edit, it would drop out of the ledger and stay on the brokers.
    let model = Model::of(observation);
    let needs_override = |key: &String, value: &str| match snapshot.ours.live.get(key) {
        _ if behind.contains(key) => true,
        Some(displaced) => *displaced != Placement::default(),
        None => {
            let setting = model.setting(key);
            setting.acting().any(|slot| setting.actual(slot) != Some(value))
        }
    };
    let mut overrides: Settings = wanted;
    overrides.retain(|key, value| {
        (goes_live(key) || snapshot.ours.holds(key)) && snapshot.has_effect(key) && needs_override(key, value)
    });
    let as_overrides = Target { text: render(&overrides).into_bytes(), ..target.clone() };
    let (mut plan, mut work) = crate::plan(&as_overrides, ledger, observation, *options);
    if let Work::Kafka(progress) = &mut work {
        progress.standing_pins = standing_pins(&plan, &model, &snapshot.ours);
    }

    let blind = brokers::out_of_sight(observation);
    let changes = |key: &String| plan.changes.iter().any(|change| change.key == *key);
    let needs_restart = |code| matches!(code, BlockerCode::UnsupportedChange | BlockerCode::OverridesDropped);
    let is_update_better = if behind.is_empty() {
        plan.changes.is_empty() && (held.is_empty() || blind.is_empty())
    } else {
        !plan.valid
            || plan.blockers.iter().any(|blocker| needs_restart(blocker.code))
            || behind.iter().any(|key| !held.contains(key) && (!blind.is_empty() || !changes(key)))
    };
    if is_update_better {
        return None;
    }

    plan.findings.clone_from(&by_update.findings);
    plan.blockers.retain(|blocker| blocker.code != BlockerCode::NodeUnreachable);
    plan.blockers.extend(blind.into_iter().filter(|blocker| blocker.code == BlockerCode::NodeUnreachable));
    if !plan.steps.is_empty() {
        plan.blockers.extend(snapshot.busy());
    }
    plan.unmanaged.retain(|other| !snapshot.ours.holds(&other.key));
    for change in plan.changes.iter_mut().filter(|change| change.restored && by_revision(&revision, &change.key)) {
        change.restored = false;
        change.notes.push("the override goes, since MSK's configuration has this value".to_owned());
    }
    if !observation.any_broker_answers() && !plan.blockers.is_empty() {
        explain_silence(&mut plan, by_update, &snapshot.ours);
    }
    plan.changes.extend(by_update.changes.iter().filter(|change| change.method == Method::None).cloned());
    overrides.retain(|key, _| behind.contains(key));
    plan.notes.extend(ours::notes(snapshot, &overrides));
    plan.notes.extend(unset::notes(inputs, &revision, &snapshot.document));
    plan.pending = !plan.steps.is_empty() || !plan.blockers.is_empty();
    Some((plan, work))
}

/// With no broker to compare with, a live plan finds no change. Shows those that kafconf knows of, and why they wait.
fn explain_silence(plan: &mut Plan, by_update: &Plan, ours: &Ours) {
    for known in by_update.changes.iter().filter(|change| ours.holds(&change.key) && !change.keeps_value()) {
        if plan.changes.iter().all(|change| change.key != known.key) {
            let change = Change::new(&known.key, known.from.clone(), known.to.clone(), known.source, Method::Live);
            plan.changes.push(Change { nodes: known.nodes.clone(), restored: known.restored, ..change });
        }
    }
    plan.notes.push(format!(
        "kafconf holds {} by live overrides. Only the brokers can read or change those, and no update of MSK's removes \
         them, so this has to wait until the brokers answer.",
        words::list(ours.held())
    ));
}

/// Before 3.9, an override of a time that the document gives in hours cannot be deleted. If ours dropped out of the
/// ledger, it would hide the value of a later update.
fn standing_pins(plan: &Plan, model: &Model, ours: &Ours) -> Settings {
    let pin = |key: &str| {
        let setting = model.setting(key);
        let is_edited = plan.steps.iter().flat_map(|step| &step.edits).any(|edit| edit.key == key);
        let is_ours = match ours.live.get(key) {
            Some(displaced) => displaced.cluster.is_none(),
            None => is_edited && setting.cluster.is_none(),
        };
        let slot = setting.slots.iter().find(|slot| slot.fragile && is_ours)?;
        Some((key.to_owned(), setting.start(slot)?.to_owned()))
    };
    keys::TIMES_WITH_SYNONYMS.into_iter().filter_map(pin).collect()
}

fn by_revision(revision: &Settings, main_key: &str) -> bool {
    revision.keys().any(|key| value::main_key(key) == main_key)
}
