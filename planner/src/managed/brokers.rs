//! What the brokers themselves add to a plan, where a bootstrap address lets us see them.

use std::borrow::Cow;

use kafconf_validator::{Settings, value};

use super::{Snapshot, TopicView};
use crate::plan::{blocker, risk};
use crate::settings::keys::MIN_ISR;
use crate::settings::readable;
use crate::{Blocker, BlockerCode, Change, NodeConfig, NodeId, Observation, Override, Plan, Risk, RiskCode, words};

/// MSK numbers its brokers from 1, though removing brokers can leave gaps that only Kafka shows.
pub(super) fn ids(snapshot: &Snapshot, observation: Option<&Observation>) -> Vec<NodeId> {
    let seen: Vec<_> = observation.iter().flat_map(|seen| seen.brokers()).map(|node| node.id).collect();
    if seen.is_empty() { (1..).take(snapshot.cluster.brokers as usize).collect() } else { seen }
}

/// The values of the keys that the attached document leaves out. What a broker shows beneath its overrides is better
/// evidence than MSK's guide.
pub(super) fn defaults(snapshot: &Snapshot, observation: Option<&Observation>) -> Settings {
    let mut defaults = snapshot.defaults();
    if let Some(config) = observation.and_then(first_config) {
        let of = |values| readable(snapshot.release(), values);
        let (own, cluster) = (of(&config.broker), of(&config.cluster));
        let mut shown = of(&config.effective);
        shown.retain(|key, _| !own.contains_key(key) && !cluster.contains_key(key));
        shown.extend(of(&config.file));
        shown.retain(|key, _| snapshot.document.keys().all(|set| value::main_key(set) != key));
        defaults.extend(shown);
    }
    defaults
}

/// Other people's overrides outrank an MSK configuration, and MSK's API neither shows nor removes them.
pub(super) fn note_overrides(observation: &Observation, snapshot: &Snapshot, wanted: &Settings, plan: &mut Plan) {
    let release = snapshot.release();
    let wanted = value::resolve(release, wanted);
    let own = observation.brokers().filter_map(|node| Some((Some(node.id), &node.config.as_ref()?.broker)));
    for (node, values) in [(None, &observation.overrides)].into_iter().chain(own) {
        for (key, actual) in values.iter().filter(|(key, _)| !snapshot.ours.holds(value::main_key(key))) {
            let main = value::main_key(key);
            let change = plan.changes.iter_mut().find(|change| change.key == main);
            let Some(expected) = wanted.get(main).cloned().or_else(|| change.as_ref()?.to.clone()) else {
                plan.unmanaged.push(Override { node, key: key.clone(), value: actual.clone() });
                continue;
            };
            let Some(actual) = actual.as_ref().filter(|it| value::canonical(release, key, it) != expected) else {
                continue;
            };
            let (place, flag) = match node {
                Some(id) => (format!("on broker {id}"), format!("--entity-name {id}")),
                None => ("for the cluster".to_owned(), "--entity-default".to_owned()),
            };
            let note = format!(
                "The override {key}={actual} {place} hides this value. Remove it with `kafka-configs.sh --alter \
                 --entity-type brokers {flag} --delete-config {key}`."
            );
            change.map_or(&mut plan.notes, |change| &mut change.notes).push(note);
        }
    }
}

/// Adds what restarting these brokers risks, given the values that the cluster has before and `after`.
pub(super) fn assess_restarts(
    snapshot: &Snapshot,
    observation: Option<&Observation>,
    after: &Settings,
    nodes: &[NodeId],
    plan: &mut Plan,
) {
    let number = |values: &Settings, key: &str| values.get(key)?.parse::<i64>().ok();
    match observation {
        Some(seen) => {
            plan.blockers.extend(out_of_sight(seen));
            plan.blockers.extend(lockouts(snapshot, seen, after, &plan.changes));
        }
        None => plan.notes.extend(snapshot.topics.notes()),
    }
    plan.notes.extend(lagging(snapshot, observation).as_deref().map(note_of_wait));
    let seen = with_topics(snapshot, observation);
    plan.notes.extend(seen.as_ref().and_then(|seen| over_partition_limit(snapshot, seen)));
    let risks = match seen.as_deref().filter(|seen| seen.any_broker_answers()) {
        Some(seen) => {
            // An override of ours stays in force until the restarts are over.
            let changes_min_isr =
                plan.changes.iter().any(|change| change.key == MIN_ISR) && !snapshot.ours.holds(MIN_ISR);
            let min_isr = if changes_min_isr { number(after, MIN_ISR) } else { None };
            risk::of_partitions(seen, nodes, min_isr)
        }
        None => {
            // Existing topics keep the replication factor that they were made with.
            let replicas = number(&snapshot.effective(&snapshot.document), "default.replication.factor");
            replicas.zip(number(after, MIN_ISR)).and_then(assumed_risk).into_iter().collect()
        }
    };
    plan.risks = risk::merge(plan.risks.drain(..).chain(risks).collect());
}

/// Whatever shows the topics: the brokers, or else MSK's API.
pub(super) fn with_topics<'a>(
    snapshot: &Snapshot,
    observation: Option<&'a Observation>,
) -> Option<Cow<'a, Observation>> {
    let by_api = || snapshot.topics.observation(&ids(snapshot, None), &[&snapshot.effective(&snapshot.document)]);
    observation.map(Cow::Borrowed).or_else(|| by_api().map(Cow::Owned))
}

/// What an update would wait for, in words: replicas, or word of them.
pub(super) fn lagging(snapshot: &Snapshot, observation: Option<&Observation>) -> Option<String> {
    match (observation, &snapshot.topics) {
        (Some(seen), _) => out_of_sync(seen),
        (None, TopicView::Seen(topics)) => out_of_sync_in(&topics.lagging),
        (None, TopicView::Unanswered(reason)) => Some(reason.clone()),
        (None, _) => None,
    }
}

pub(super) fn note_of_wait(lagging: &str) -> String {
    format!("The update will wait: {lagging}.")
}

/// Why the brokers should not be restarted now, if there is a reason.
pub fn unhealthy(observation: &Observation) -> Option<String> {
    let blocker = out_of_sight(observation).into_iter().next();
    blocker.map(|blocker| blocker.message).or_else(|| out_of_sync(observation))
}

/// What keeps the brokers from being seen whole. MSK's can be neither cordoned nor retired, so that is no way out.
pub(super) fn out_of_sight(observation: &Observation) -> Vec<Blocker> {
    let mut blockers = blocker::of_view(observation, false);
    for blocker in blockers.iter_mut().filter(|blocker| blocker.code == BlockerCode::NodeUnreachable) {
        let Some(node) = blocker.nodes.first().and_then(|id| observation.node(*id)) else { continue };
        let why = node.silence.as_ref().map(|silence| format!(" ({silence})")).unwrap_or_default();
        blocker.message = format!("broker {} does not answer{why}", node.id);
    }
    blockers
}

fn out_of_sync(observation: &Observation) -> Option<String> {
    let behind = observation.partitions().filter(|(_, it)| it.leader.is_none() || it.isr.len() < it.replicas.len());
    out_of_sync_in(&behind.map(|(topic, partition)| topic.id_of(partition).to_string()).collect::<Vec<_>>())
}

pub(super) fn out_of_sync_in(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("replicas of {} are out of sync", words::list(names)))
}

fn assumed_risk((replicas, min_isr): (i64, i64)) -> Option<Risk> {
    let (code, harm) = match replicas {
        1 => (RiskCode::SingleReplicaOffline, "go offline".to_owned()),
        _ if replicas <= min_isr => (RiskCode::NoIsrHeadroom, format!("fall below {MIN_ISR}={min_isr}")),
        _ => return None,
    };
    let message = format!("topics with the default replication factor of {replicas} {harm} while a broker restarts");
    Some(Risk::new(code, message))
}

fn lockouts(snapshot: &Snapshot, observation: &Observation, after: &Settings, changes: &[Change]) -> Vec<Blocker> {
    // The authorizer and the super users are MSK's own settings.
    let mut values = after.clone();
    values.extend(first_config(observation).map(|it| readable(snapshot.release(), &it.effective)).unwrap_or_default());
    values.extend(changes.iter().filter_map(|change| Some((change.key.clone(), change.to.clone()?))));
    blocker::of_lockouts(changes, &values, observation)
}

fn first_config(observation: &Observation) -> Option<&NodeConfig> {
    observation.brokers().find_map(|node| node.config.as_ref())
}

/// A note and no blocker: AWS may change these limits, and its refusal does no harm.
fn over_partition_limit(snapshot: &Snapshot, observation: &Observation) -> Option<String> {
    let instance = &snapshot.cluster.instance_type;
    let limit = match (snapshot.cluster.is_express(), instance.rsplit('.').next()?) {
        (_, "small") => 300,
        (_, "large") | (false, "xlarge") => 1500,
        (false, "2xlarge") => 3000,
        (false, size) if size.ends_with("xlarge") => 6000,
        (true, "xlarge") => 2000,
        (true, size) => size.strip_suffix("xlarge")?.parse::<usize>().ok()?.checked_mul(2000)?,
        _ => return None,
    };
    let load = |id| observation.partitions().filter(|(_, partition)| partition.replicas.contains(&id)).count();
    let (replicas, id) = observation.brokers().map(|node| (load(node.id), node.id)).max()?;
    (replicas > limit).then(|| {
        format!("Broker {id} holds {replicas} replicas. MSK allows {instance} {limit}, and may refuse the update.")
    })
}
