//! Whether one key has to change, and in which phase.

use std::collections::BTreeSet;

use kafconf_validator::catalog::verdict;

use super::route::Route;
use crate::plan::risk;
use crate::settings::keys::HIDDEN;
use crate::settings::{Setting, Slot, Wanted, keys};
use crate::{Change, Method, NodeId, Override, Phase, Variant};

/// A key that is not where it is wanted.
pub struct Pending {
    pub change: Change,
    /// The change as each group of nodes with the same value sees it, since each can bring its own risk.
    pub variants: Vec<Change>,
    pub phase: Phase,
}

pub fn find(setting: &Setting, want: &Wanted) -> Option<Pending> {
    if setting.rests_at(want) {
        return None;
    }
    let route = Route::find(setting, want, None);
    let mut edited = BTreeSet::new();
    let method = match &route {
        Ok(route) if route.restarts(setting, want).next().is_some() => Method::Restart,
        Ok(route) => {
            let rounds = route.rounds(&mut setting.clone());
            edited.extend(rounds.iter().flat_map(|round| round.edits()).map(|edit| edit.node));
            edited.first()?;
            Method::Live
        }
        Err(_) => Method::Unsupported,
    };

    let mut differing: Vec<&Slot> =
        setting.acting().filter(|s| setting.running(s) != setting.wanted(s, want)).collect();
    let moves_only = differing.is_empty();
    if moves_only {
        let is_edited = |slot: &&Slot| edited.is_empty() || edited.contains(&None) || edited.contains(&Some(slot.node));
        differing = setting.slots.iter().filter(is_edited).collect();
    }
    let nodes: Vec<NodeId> = differing.iter().map(|slot| slot.node).collect();
    differing.sort_by_key(|slot| !slot.broker);
    let mut variants: Vec<Change> = Vec::new();
    for slot in differing {
        let to = setting.wanted(slot, want);
        let from = if moves_only { setting.running(slot) } else { old_value(setting, slot) };
        let (from, to) = (from.map(str::to_owned), to.map(str::to_owned));
        match variants.iter_mut().find(|variant| variant.from == from && variant.to == to) {
            Some(variant) => variant.nodes.push(slot.node),
            None => {
                let change = Change::new(&setting.key, from, to, setting.layer(slot), method);
                variants.push(Change { nodes: vec![slot.node], ..change });
            }
        }
    }

    let mut change = Change { nodes, restored: matches!(want, Wanted::Restore(_)), ..variants.first()?.clone() };
    if variants.len() > 1 {
        change.variants = variants.iter().map(Variant::of).collect();
        change.notes.extend(change.variants[1..].iter().map(|other| other.in_words(&setting.key)));
    }
    if moves_only {
        change.notes.push("the running value stays; only the files or overrides that hold it change".to_owned());
    }
    change.irreversible = variants.iter().any(risk::is_irreversible);
    match route {
        Ok(route) => describe(&mut change, setting, &route),
        Err(reason) => change.notes.insert(0, reason),
    }
    let phase = if change.irreversible || variants.iter().any(risk::raises_min_isr) {
        Phase::Commit
    } else if setting.key == keys::MIN_ISR {
        Phase::Prepare
    } else {
        Phase::Live
    };
    Some(Pending { change, variants, phase })
}

/// What a node runs today. Where its file has a provider reference, that is what Kafka has made of it.
fn old_value<'a>(setting: &'a Setting, slot: &'a Slot) -> Option<&'a str> {
    let running = setting.running(slot);
    if running == Some(HIDDEN) || !running.is_some_and(verdict::is_unknown) {
        return running;
    }
    // A node that is down cannot say. The records that the cluster keeps go by what the others run.
    let same = setting.acting().filter(|other| setting.running(other) == running);
    let mut witnesses = [slot].into_iter().chain(same).chain(setting.acting());
    witnesses.find_map(|witness| witness.reported.as_deref()).or(running)
}

/// Adds what the route does to overrides.
fn describe(change: &mut Change, setting: &Setting, route: &Route) {
    for slot in setting.slots.iter().filter(|slot| !route.end.brokers.contains_key(&slot.node)) {
        if let Some(value) = &slot.own {
            let value = Some(value.clone()).filter(|value| value != HIDDEN);
            change.removes.push(Override { node: Some(slot.node), key: setting.key.clone(), value });
        }
    }
    if setting.cluster.as_deref() == Some(HIDDEN) || setting.slots.iter().any(|s| s.own.as_deref() == Some(HIDDEN)) {
        change.irreversible = true;
        change.notes.push("Kafka does not reveal the override that this replaces, so it cannot be put back".to_owned());
    }
    if route.pins && !setting.cluster_only {
        change.notes.push("a cluster-level override holds this value until the nodes next restart".to_owned());
    }
}

#[cfg(test)]
mod tests {
    use kafconf_validator::{Effect, Release, Settings, catalog, diff, explain_key, value};

    use super::*;
    use crate::settings::Model;
    use crate::{AgentReport, Depth, Node, NodeConfig, Observation, Process};

    /// One broker with an agent, on Kafka's defaults.
    fn model(release: Release) -> Model {
        let agent = Some(AgentReport { process: Process::Running, ..AgentReport::default() });
        let config = Some(NodeConfig::default());
        let node =
            Node { id: 1, broker: true, answers: true, release: Some(release), config, agent, ..Node::default() };
        Model::of(&Observation { nodes: vec![node], ..Observation::empty(Depth::Nodes) })
    }

    #[test]
    fn diff_and_explain_say_live_exactly_where_a_plan_does_for_every_key_of_every_release() {
        let (mut live, mut restarts) = (0, 0);
        for release in catalog::releases() {
            let model = model(release);
            let bare = catalog::keys(release).map(|key| value::main_key(key.name));
            for key in bare.flat_map(|key| [key.to_owned(), format!("listener.name.internal.{key}")]) {
                let next = keys::number(keys::default(release, &key).as_deref()).map_or(7, |n| n.wrapping_add(1));
                for (value, is_literal) in [(next.to_string(), true), ("${file:/values:key}".to_owned(), false)] {
                    let planned = find(&model.setting(&key), &Wanted::Value(value.clone())).unwrap().change.method;
                    let is_live = planned == Method::Live;
                    assert!(is_live || planned == Method::Restart, "{key}={value} on {release} is {planned}");

                    let differences = diff(&Settings::new(), &Settings::from([(key.clone(), value.clone())]), release);
                    assert_eq!(differences[0].method == Effect::Live, is_live, "diff of {key}={value} on {release}");
                    if is_literal && let Some(explained) = explain_key(release, &key) {
                        assert_eq!(explained.method == Effect::Live, is_live, "explain {key} on {release}");
                    }
                    *(if is_live { &mut live } else { &mut restarts }) += 1;
                }
            }
        }
        assert!(live > 500 && restarts > 5000, "{live} live, {restarts} restarts");
    }
}
