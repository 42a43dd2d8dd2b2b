//! Single moves of one key in one place, each as far towards its goal as is safe. Each changes the [`Setting`], and
//! returns the edit that does the same to the cluster, or `None` if there is nothing that it can do now.

use crate::direct::thread_counts;
use crate::settings::{Setting, Slot, keys};
use crate::{Edit, NodeId, Placement};

/// Moves one node's file to `end`, or as near as its overrides allow.
pub fn file(setting: &mut Setting, index: usize, end: &Placement) -> Option<Edit> {
    let slot = &setting.slots[index];
    if !slot.agent {
        return None;
    }
    let mut written = end.files.get(&slot.node).cloned();
    // A file is bound only by overrides: those that there are, and those that there will be.
    let has_overrides = setting.overriding(slot).is_some() || end.overriding(slot.node).is_some();
    if has_overrides && let Some(goal) = setting.file_under(slot, end) {
        let bounds = [setting.cluster.as_deref(), slot.own.as_deref(), setting.running(slot)];
        let next = thread_counts::toward(setting, goal, bounds)?;
        if next != goal {
            written = Some(next);
        }
    }
    let slot = &mut setting.slots[index];
    put(&setting.key, Some(slot.node), &mut slot.written, written)
}

/// Moves one broker's own override towards `goal`.
pub fn own_override(setting: &mut Setting, index: usize, goal: &str) -> Option<Edit> {
    let slot = &setting.slots[index];
    let running = setting.running(slot);
    // Where it is out of step with the cluster level already, getting nearer is the best that can be done.
    let cluster = setting.cluster.as_deref().filter(|cluster| keys::are_near(Some(cluster), running));
    let next = thread_counts::toward(setting, goal, [binding_file(setting, slot, goal), cluster, running])?;
    let slot = &mut setting.slots[index];
    put(&setting.key, Some(slot.node), &mut slot.own, Some(next))
}

/// Moves the cluster-level override towards `end`, or deletes it if `end` has none.
pub fn cluster_override(setting: &mut Setting, end: &Placement) -> Option<Edit> {
    // Deleting it reveals each node's start value. If that is too large a jump for one, it first steps towards that.
    let too_far = setting.slots.iter().find(|slot| {
        slot.own.is_none() && !thread_counts::may_jump(setting, setting.running(slot), setting.start(slot))
    });
    let goal = end.cluster.as_deref().or(too_far.and_then(|slot| setting.start(slot)));
    let mut next = None;
    if let Some(goal) = goal {
        let slots = setting.slots.iter();
        let bounds =
            slots.flat_map(|slot| [binding_file(setting, slot, goal), slot.own.as_deref(), setting.running(slot)]);
        next = Some(thread_counts::toward(setting, goal, bounds)?);
    }
    put(&setting.key, None, &mut setting.cluster, next)
}

/// Deletes one broker's own override if `end` has none, or steps it towards the value that it hides.
pub fn drop_own_override(setting: &mut Setting, index: usize, end: &Placement) -> Option<Edit> {
    let slot = &setting.slots[index];
    if slot.own.is_none() || end.brokers.contains_key(&slot.node) {
        return None;
    }
    if setting.cluster.is_none()
        && let Some(coming) = end.cluster.as_deref()
    {
        // The broker would fall back to its start value until the cluster-level override is there. If its own is what
        // keeps that away, it steps towards it.
        let is_in_the_way = !thread_counts::may_jump(setting, slot.own.as_deref(), Some(coming));
        return if is_in_the_way { own_override(setting, index, coming) } else { None };
    }
    let hidden = setting.cluster.as_deref().or(setting.start(slot));
    if !thread_counts::may_jump(setting, slot.own.as_deref(), hidden) {
        let hidden = hidden?.to_owned();
        return own_override(setting, index, &hidden);
    }
    let slot = &mut setting.slots[index];
    put(&setting.key, Some(slot.node), &mut slot.own, None)
}

/// The file's value, which an override must stay near. There is one exception: an override that has strayed from a
/// file that we cannot write may come back to it.
fn binding_file<'a>(setting: &'a Setting, slot: &'a Slot, goal: &str) -> Option<&'a str> {
    let file = setting.file(slot);
    let is_coming_back = !slot.agent && setting.traps(slot) && keys::are_near(file, Some(goal));
    if is_coming_back { None } else { file }
}

fn put(key: &str, node: Option<NodeId>, place: &mut Option<String>, value: Option<String>) -> Option<Edit> {
    if *place == value {
        return None;
    }
    place.clone_from(&value);
    Some(Edit { node, key: key.to_owned(), value })
}
