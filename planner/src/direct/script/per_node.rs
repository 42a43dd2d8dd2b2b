//! The overrides by which running nodes get different values of one key.
//!
//! A broker takes an override of its own. A controller takes only the cluster's, so that one holds the controllers'
//! value where they need it. With brokers that started at 8 and controllers at 8, `num.io.threads` goes to
//!
//! ```text
//! %controller. 4, the rest 8    cluster override 4, and 8 on each broker
//! %controller. 4, the rest 16   16 on each broker, and the controllers restart: no broker may be over double the cluster
//! ```

use crate::Placement;
use crate::settings::keys::{self, Reach};
use crate::settings::{Setting, Slot, Wanted};

/// Adds the overrides to `end`. With [`Reach::PerBroker`] it makes no use of the cluster level.
pub fn place(setting: &Setting, want: &Wanted, reach: Reach, mut end: Placement) -> Option<Placement> {
    if reach == Reach::Cluster && end.cluster.is_none() {
        end.cluster = cluster_level(setting, want).map(str::to_owned);
    }
    if keys::is_thread_count(&setting.key)
        && let Some(value) = end.cluster.clone()
    {
        // It reaches the controllers too, whose files must then be near it.
        for slot in setting.slots.iter().filter(|slot| slot.agent && !slot.acts) {
            end.files.entry(slot.node).or_insert_with(|| value.clone());
        }
    }
    for slot in setting.acting().filter(|slot| slot.broker) {
        let wanted = setting.wanted(slot, want);
        if needs_own(setting, slot, wanted, reach, &end) {
            end.brokers.insert(slot.node, wanted?.to_owned());
        }
    }
    Some(end)
}

/// The value that the cluster-level override is to have, if there is to be one.
fn cluster_level<'a>(setting: &'a Setting, want: &'a Wanted) -> Option<&'a str> {
    let present = setting.cluster.as_deref();
    let mut controllers = setting.acting().filter(|slot| !slot.broker).peekable();
    let Some(first) = controllers.peek() else {
        // No controller needs one. One that is there stays for as long as it suits some broker.
        let suits_a_broker = setting.acting().any(|slot| setting.wanted(slot, want) == present);
        return if suits_a_broker { present } else { None };
    };
    let value = setting.wanted(first, want);
    if !controllers.clone().all(|slot| setting.wanted(slot, want) == value) {
        return None;
    }
    let is_needed = controllers.any(|slot| setting.start(slot) != value);
    if is_needed || present == value { value } else { None }
}

fn needs_own(setting: &Setting, slot: &Slot, wanted: Option<&str>, reach: Reach, end: &Placement) -> bool {
    if end.cluster.as_deref().or(setting.start(slot)) != wanted {
        return true;
    }
    if slot.own.is_some() && slot.own.as_deref() == wanted {
        // There is nothing to gain by taking it away.
        return true;
    }
    if end.cluster.is_some() {
        return false;
    }
    // Each broker steps by itself, and needs an override of its own to step with.
    let must_step = reach == Reach::PerBroker && !keys::are_near(setting.running(slot), wanted);
    // Without any override, an old broker would forget a time that its file gives in hours.
    let would_forget = (slot.fragile || slot.fragile_base) && setting.overriding(slot).is_some();
    (must_step && keys::is_thread_count(&setting.key)) || would_forget
}
