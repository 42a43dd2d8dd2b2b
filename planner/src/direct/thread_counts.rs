//! Kafka resizes a thread pool only to between half and double of what it is, and drops every override of a node that
//! starts with a larger gap.

use crate::settings::keys::number;
use crate::settings::{Model, Setting, keys};
use crate::{Blocker, BlockerCode, NodeId, Placement, words};

/// Brokers that list an override and run something else. They dropped them all at start-up, and ignore new ones.
pub fn of_dropped_overrides(model: &Model) -> Option<Blocker> {
    let settings: Vec<_> = model.overridden().into_iter().map(|key| model.setting(key)).collect();
    let ignores = |id: &NodeId| {
        let mut slots =
            settings.iter().flat_map(|s| s.slots.iter().filter(|slot| slot.node == *id).map(move |slot| (s, slot)));
        slots.clone().any(|(setting, slot)| setting.traps(slot))
            && slots.any(|(setting, slot)| {
                let listed = number(setting.overriding(slot));
                listed.zip(number(slot.reported.as_deref())).is_some_and(|(listed, run)| listed != run)
            })
    };
    let nodes: Vec<NodeId> =
        model.nodes.iter().filter(|node| node.broker).map(|node| node.id).filter(ignores).collect();
    let offenders = settings.iter().filter(|setting| setting.slots.iter().any(|slot| setting.traps(slot)));
    let message = format!(
        "every override was dropped at start-up on {}, and new ones are ignored, because the override of {} is not \
         within half and double of the file's value. Step it back with kafka-configs, or put its value in the base \
         file and restart",
        words::nodes(&nodes),
        words::list(offenders.map(|setting| &setting.key)),
    );
    (!nodes.is_empty()).then(|| Blocker { nodes, ..Blocker::new(BlockerCode::OverridesDropped, message) })
}

/// Whether a key can go from one value to another in one live change. Any key but a thread count can.
pub fn may_jump(setting: &Setting, from: Option<&str>, to: Option<&str>) -> bool {
    !keys::is_thread_count(&setting.key) || keys::are_near(from, to)
}

/// `goal`, or for a thread count the nearest value within half and double of all `bounds`, if there is one.
pub fn toward<'a>(setting: &Setting, goal: &str, bounds: impl IntoIterator<Item = Option<&'a str>>) -> Option<String> {
    let count = match number(Some(goal)) {
        Some(count) if keys::is_thread_count(&setting.key) => count,
        _ => return Some(goal.to_owned()),
    };
    let (mut lowest, mut highest) = (i64::MIN, i64::MAX);
    for bound in bounds.into_iter().filter_map(number) {
        // Half, rounded up.
        lowest = lowest.max(bound - bound / 2);
        highest = highest.min(bound.saturating_mul(2));
    }
    (lowest <= highest).then(|| count.clamp(lowest, highest).to_string())
}

/// Why a thread count that cannot be stepped live cannot change by restarts either, if so.
pub fn check_restart(setting: &Setting) -> Result<(), String> {
    if setting.slots.iter().any(|slot| !slot.agent) {
        return Err(
            "without an agent to move the file along, a thread count can only go to between half and double of \
                    the value that each node started with; beyond that a restart would drop every override. Ask for a \
                    nearer value, or run an agent on each node"
                .to_owned(),
        );
    }
    if setting.overrides() != Placement::default() {
        return Err(
            "the nodes' files, start values and overrides are too far apart for Kafka to get there in steps, and \
                    controllers take no override of their own. Restart the controllers one at a time so that all have \
                    read the same file, or set one value for all nodes in the revision"
                .to_owned(),
        );
    }
    Ok(())
}
