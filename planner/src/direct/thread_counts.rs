//! Kafka resizes a thread pool only to between half and double of what it is, and drops every override of a node that
//! starts with a larger gap.

use crate::settings::Model;
use crate::settings::keys::number;
use crate::{Blocker, BlockerCode, NodeId, words};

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
