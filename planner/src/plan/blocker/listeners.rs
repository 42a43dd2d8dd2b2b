//! Changes that would take away a listener on which nodes reach each other, or kafconf reaches them.

use kafconf_validator::Settings;

use crate::plan::risk::listeners;
use crate::settings::revealed;
use crate::{Blocker, BlockerCode, Change, Node, Observation, words};

/// `changes` has one for each pair of values.
pub fn of_listeners(changes: &[Change], observation: &Observation) -> Vec<Blocker> {
    let mut blockers: Vec<Blocker> = Vec::new();
    for change in changes.iter().filter(|change| ["listeners", "advertised.listeners"].contains(&&*change.key)) {
        for node in change.nodes.iter().filter_map(|id| observation.node(*id)) {
            let Some((listener, users)) = lost_listener(change, node) else { continue };
            let message = format!(
                "the listener {listener} would go or move, and {users} it. Add the new listener first, then move its \
                 users over, and remove the old one in a later revision"
            );
            match blockers.iter_mut().find(|blocker| blocker.message == message) {
                Some(blocker) if blocker.nodes.contains(&node.id) => {}
                Some(blocker) => blocker.nodes.push(node.id),
                None => {
                    blockers.push(Blocker { nodes: vec![node.id], ..Blocker::new(BlockerCode::ListenerInUse, message) })
                }
            }
        }
    }
    for blocker in &mut blockers {
        blocker.message = format!("on {}, {}", words::nodes(&blocker.nodes), blocker.message);
    }
    blockers
}

/// A listener that is in use today and that the change takes away, and who uses it.
fn lost_listener(change: &Change, node: &Node) -> Option<(String, &'static str)> {
    // A node that is down uses nothing, and the change may be its cure.
    let mut running = revealed(&node.config.as_ref()?.effective);
    running.retain(|_, value| value != kafconf_validator::HIDDEN);
    let before = running.get(&change.key).or(running.get("listeners"))?;
    let after = change.to.as_ref()?;
    let is_advertised = change.key == "advertised.listeners";
    // Where a listener binds may change, as long as it stays where others look for it.
    let place = |list: &str, name: &str| {
        let address = listeners::address_of(list, name)?;
        Some(if is_advertised { address } else { address.rsplit(':').next()? }.to_owned())
    };
    let binds_elsewhere = |name: &str| {
        let host = |list: &str| Some(listeners::address_of(list, name)?.rsplit_once(':')?.0.to_owned());
        let advertised = running.get("advertised.listeners").and_then(|list| host(list));
        let is_found = |new: &String| {
            matches!(new.as_str(), "" | "0.0.0.0" | "[::]")
                || [host(before), advertised.clone()].contains(&Some(new.clone()))
        };
        host(before).is_some() && host(after).is_some_and(|new| !is_found(&new))
    };
    let is_lost = |(name, users): &(String, &str)| {
        // Kafka gives the other controllers an address from `listeners` where none is advertised.
        let is_optional = is_advertised && *users == CONTROLLERS && place(after, name).is_none();
        let has_moved = place(before, name).is_some_and(|old| Some(old) != place(after, name));
        (has_moved && !is_optional) || (!is_advertised && binds_elsewhere(name))
    };
    users(&running, node).into_iter().find(is_lost)
}

const CONTROLLERS: &str = "the controllers use";

fn users(running: &Settings, node: &Node) -> Vec<(String, &'static str)> {
    let mut users = Vec::new();
    if node.broker {
        let between_brokers =
            running.get("inter.broker.listener.name").or(running.get("security.inter.broker.protocol"));
        users.push((between_brokers.map_or("PLAINTEXT", String::as_str).to_owned(), "the brokers replicate through"));
        let ours = node.address.as_ref().and_then(|address| listeners::advertised_at(running, address));
        users.extend(ours.map(|name| (name.to_owned(), "kafconf connects to")));
    }
    let of_controllers = running.get("controller.listener.names").and_then(|names| names.split(',').next());
    users.extend(of_controllers.map(|name| (name.trim().to_owned(), CONTROLLERS)));
    users
}
