//! The wire types in plain words, so that the command line and the console say the same things.

use jiff::{SignedDuration, Timestamp};
use kafconf_planner::{
    Change, ClusterStatus, Event, Method, NodeId, NodeStatus, Override, PartitionStatus, Plan, Process, QuorumStatus,
    Risk, Rollout, RolloutState, Stage, StepKind, StepState,
};
use kafconf_validator::{Effect, Mode, Severity};

use crate::{Cluster, Deployment};

/// How many names a sentence lists before it counts the rest.
const NAMED: usize = 8;

/// How much attention something needs, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mood {
    Bad,
    Warn,
    Busy,
    Good,
    Quiet,
}

/// "1 node", "12,000 records".
pub fn count(number: usize, noun: &str) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    format!("{digits} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c and 12 more".
pub fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// "node 2", "nodes 1-3, 7".
pub fn nodes(ids: &[NodeId]) -> String {
    let mut ids = ids.to_vec();
    ids.sort_unstable();
    let runs = ids.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        short => short.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    });
    format!("{} {}", if ids.len() == 1 { "node" } else { "nodes" }, runs.collect::<Vec<_>>().join(", "))
}

/// "0.4 s", "12 s", "3 min 5 s", "2 h 10 min".
pub fn duration(duration: SignedDuration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        ..10 => format!("{:.1} s", duration.as_secs_f64().max(0.0)),
        10..60 => format!("{seconds} s"),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// "2026-03-01 14:05:09 UTC".
pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// A property's value, or words for the two values that cannot be seen.
pub fn value(value: Option<&str>) -> &str {
    match value {
        None => "(not set)",
        Some("") => "(empty)",
        Some(value) => value,
    }
}

/// "5 changes: 3 live, 2 by restart. 3 restarts, 1 risk."
pub fn plan_summary(plan: &Plan) -> String {
    let methods = [
        (Method::Live, "live"),
        (Method::Restart, "by restart"),
        (Method::Managed, "left to MSK"),
        (Method::None, "without effect"),
        (Method::Unsupported, "unsupported"),
    ];
    let by_method = methods.into_iter().filter_map(|(method, words)| {
        let changes = plan.changes.iter().filter(|change| change.method == method).count();
        (changes > 0).then(|| format!("{changes} {words}"))
    });
    let changes = match plan.changes.len() {
        0 => "No changes".to_owned(),
        changes => format!("{} ({})", count(changes, "change"), by_method.collect::<Vec<_>>().join(", ")),
    };
    let restarts = plan.steps.iter().filter(|step| step.kind == StepKind::Restart).count();
    let others = [(restarts, "node restart"), (plan.risks.len(), "risk"), (plan.blockers.len(), "blocker")];
    let others = others.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
    std::iter::once(changes).chain(others).collect::<Vec<_>>().join(", ")
}

/// A plan's own notes, and one about the overrides that it leaves alone.
pub fn plan_notes(plan: &Plan) -> Vec<String> {
    let overrides: Vec<_> = plan.unmanaged.iter().map(an_override).collect();
    let left = (!overrides.is_empty()).then(|| format!("other overrides are left alone: {}", some_of(&overrides)));
    plan.notes.iter().cloned().chain(left).collect()
}

pub fn severity_mood(severity: Severity) -> Mood {
    match severity {
        Severity::Error => Mood::Bad,
        Severity::Warning => Mood::Warn,
        Severity::Note => Mood::Busy,
    }
}

/// A difference between revisions is shown like a change in a plan.
pub fn method_of(effect: Effect) -> Method {
    match effect {
        Effect::Live => Method::Live,
        Effect::Restart => Method::Restart,
        Effect::None => Method::None,
    }
}

pub fn method_mood(method: Method) -> Mood {
    match method {
        Method::Live => Mood::Good,
        Method::Restart | Method::Managed => Mood::Warn,
        Method::None => Mood::Quiet,
        Method::Unsupported => Mood::Bad,
    }
}

/// All that a person should know about a change besides its values.
pub fn change_notes(change: &Change) -> Vec<String> {
    let mut notes = Vec::new();
    if change.restored {
        notes.push("no longer set, so the value from before kafconf comes back".to_owned());
    }
    if !change.removes.is_empty() {
        notes.push(format!("removes {}", some_of(&change.removes.iter().map(an_override).collect::<Vec<_>>())));
    }
    if !change.hidden_by.is_empty() {
        notes.push(format!("no effect on topics with a value of their own: {}", some_of(&change.hidden_by)));
    }
    notes.extend_from_slice(&change.notes);
    notes
}

/// "num.io.threads=16 on node 2".
fn an_override(setting: &Override) -> String {
    let place = setting.node.map_or("the cluster".to_owned(), |node| nodes(&[node]));
    format!("{}={} on {place}", setting.key, setting.value.as_deref().unwrap_or("[hidden]"))
}

/// The topics, partitions, records and groups that a risk concerns.
pub fn risk_details(risk: &Risk) -> Vec<String> {
    let records = |number: u64| count(usize::try_from(number).unwrap_or(usize::MAX), "record");
    let unnamed = |names: &[String]| names.iter().any(|name| !risk.message.contains(name));
    let lists = [("topics", &risk.topics), ("partitions", &risk.partitions)].into_iter();
    let mut details: Vec<_> =
        lists.filter(|(_, names)| unnamed(names)).map(|(what, names)| format!("{what}: {}", some_of(names))).collect();
    for exposure in risk.exposure.iter().take(NAMED) {
        let lags: Vec<_> =
            exposure.groups.iter().map(|lag| format!("{} ({})", lag.group, records(lag.unread))).collect();
        let unread = if lags.is_empty() { String::new() } else { format!("; not yet read by {}", some_of(&lags)) };
        details.push(format!("{} loses up to {}{unread}", exposure.topic, records(exposure.records)));
    }
    if risk.exposure.len() > NAMED {
        details.push(format!("and {}", count(risk.exposure.len() - NAMED, "more topic")));
    }
    details
}

/// A cluster that runs a revision, or is on its way to it.
pub fn placement(place: &Deployment) -> String {
    format!("{}{}", place.cluster, if place.rollout.is_some() { " (rolling out)" } else { "" })
}

/// Whether a cluster runs its applied revision.
pub fn convergence(cluster: &Cluster) -> (Mood, String) {
    let status = &cluster.status;
    match &cluster.applied {
        _ if cluster.rollout.is_some() => (Mood::Busy, "in a rollout".to_owned()),
        _ if status.drifted > 0 => (Mood::Warn, format!("{} drifted", count(status.drifted as usize, "value"))),
        None => (Mood::Quiet, "nothing applied".to_owned()),
        Some(_) if status.converged => (Mood::Good, "no drift".to_owned()),
        Some(_) if status.checked_at.is_none() => (Mood::Quiet, "not checked yet".to_owned()),
        Some(_) => (Mood::Warn, "not converged".to_owned()),
    }
}

/// A cluster's worst trouble, in a few words.
pub fn health(status: &ClusterStatus) -> (Mood, String) {
    let unready = status.nodes.iter().filter(|node| !node.ready).count();
    let partitions =
        |of: fn(&PartitionStatus) -> &Vec<String>| status.partitions.as_ref().map_or(0, |all| of(all).len());
    let troubles = [
        (Mood::Bad, partitions(|all| &all.offline), "partition", "offline"),
        (Mood::Bad, partitions(|all| &all.under_min_isr), "partition", "below min ISR"),
        (if unready == status.nodes.len() { Mood::Bad } else { Mood::Warn }, unready, "node", "not ready"),
        (Mood::Warn, partitions(|all| &all.under_replicated), "partition", "under-replicated"),
    ];
    match troubles.into_iter().find(|(_, number, ..)| *number > 0) {
        Some((mood, number, noun, state)) => (mood, format!("{} {state}", count(number, noun))),
        None if status.checked_at.is_none() => (Mood::Quiet, "not checked yet".to_owned()),
        None if status.nodes.is_empty() => (Mood::Bad, "no node answers".to_owned()),
        None if !status.problems.is_empty() => (Mood::Warn, "partly unseen".to_owned()),
        None => (Mood::Good, "healthy".to_owned()),
    }
}

/// The kinds of partition trouble that a cluster has, each with its partitions.
pub fn partition_troubles(partitions: &PartitionStatus) -> Vec<(Mood, String, String)> {
    let kinds = [
        (Mood::Bad, "offline", &partitions.offline),
        (Mood::Bad, "below min ISR", &partitions.under_min_isr),
        (Mood::Warn, "under-replicated", &partitions.under_replicated),
        (Mood::Quiet, "off their preferred leader", &partitions.not_preferred),
    ];
    let found = kinds.into_iter().filter(|(.., names)| !names.is_empty());
    found.map(|(mood, what, names)| (mood, format!("{} {what}", names.len()), some_of(names))).collect()
}

/// "4.2, KRaft".
pub fn release(status: &ClusterStatus) -> Option<String> {
    let mode = match status.mode {
        Some(Mode::Kraft) => ", KRaft",
        Some(Mode::Zookeeper) => ", ZooKeeper",
        None => "",
    };
    Some(format!("{}{mode}", status.kafka_version.as_ref()?))
}

/// "broker, active controller".
pub fn roles(node: &NodeStatus) -> String {
    let others = node.roles.iter().map(String::as_str).filter(|&role| !node.active_controller || role != "controller");
    others.chain(node.active_controller.then_some("active controller")).collect::<Vec<_>>().join(", ")
}

/// What a node's agent says of Kafka's process.
pub fn process(node: &NodeStatus) -> &'static str {
    match node.process {
        Some(Process::Running) => "running",
        Some(Process::Stopping) => "stopping",
        Some(Process::Starting) => "starting",
        Some(Process::Stopped) => "stopped",
        None => "no agent",
    }
}

/// How many failures the quorum can take.
pub fn quorum_margin(quorum: &QuorumStatus) -> String {
    match quorum.tolerates {
        0 => "can take no failure".to_owned(),
        failures => format!("can take {}", count(failures as usize, "failure")),
    }
}

/// A rollout's state, and its change of course if it has made one.
pub fn rollout_state(rollout: &Rollout) -> (Mood, &'static str) {
    match rollout.state {
        RolloutState::Running if rollout.aborting => (Mood::Warn, "aborting"),
        RolloutState::Running if rollout.reverting => (Mood::Warn, "reverting"),
        RolloutState::Pending | RolloutState::Running => (Mood::Busy, rollout.state.name()),
        RolloutState::Succeeded => (Mood::Good, "succeeded"),
        RolloutState::Paused | RolloutState::Aborted => (Mood::Warn, rollout.state.name()),
        RolloutState::RolledBack => (Mood::Warn, "rolled back"),
        RolloutState::Failed => (Mood::Bad, "failed"),
    }
}

/// "main@3", or "the state before kafconf".
pub fn rollout_target(rollout: &Rollout) -> String {
    rollout.target.as_ref().map_or("the state before kafconf".to_owned(), ToString::to_string)
}

/// "main@2 to local", "local back to main@1".
pub fn rollout_subject(rollout: &Rollout) -> String {
    let (cluster, target) = (&rollout.cluster, rollout_target(rollout));
    if rollout.rollback { format!("{cluster} back to {target}") } else { format!("{target} to {cluster}") }
}

/// How long a rollout took, or has taken so far.
pub fn rollout_duration(rollout: &Rollout, now: Timestamp) -> String {
    duration(rollout.finished_at.unwrap_or(now).duration_since(rollout.created_at))
}

/// How things stand, in a sentence.
pub fn verdict(rollout: &Rollout, now: Timestamp) -> String {
    let (cluster, target, took) = (&rollout.cluster, rollout_target(rollout), rollout_duration(rollout, now));
    match rollout.state {
        RolloutState::Succeeded => format!("Succeeded in {took}: {target} is applied to {cluster}."),
        RolloutState::RolledBack => format!("Rolled back after {took}: {cluster} has its values from before."),
        RolloutState::Failed => format!("Failed after {took}."),
        RolloutState::Aborted => format!("Aborted after {took}. Nothing was reverted."),
        RolloutState::Paused => format!("Paused. No other rollout can start on {cluster} until this one ends."),
        RolloutState::Pending | RolloutState::Running => format!("Under way for {took}."),
    }
}

pub fn unverified(rollout: &Rollout) -> Option<String> {
    let keys = Some(some_of(&rollout.unverified)).filter(|keys| !keys.is_empty())?;
    Some(format!("Not verified, since Kafka does not read them back: {keys}"))
}

pub fn step_state(state: StepState) -> (Mood, &'static str) {
    match state {
        StepState::Pending => (Mood::Quiet, "to do"),
        StepState::Running => (Mood::Busy, "running"),
        StepState::Done => (Mood::Good, "done"),
        StepState::Failed => (Mood::Bad, "failed"),
        StepState::Skipped => (Mood::Quiet, "skipped"),
    }
}

/// "step 4 of 9: restart node 2", while there is a step to do.
pub fn current_step(rollout: &Rollout) -> Option<String> {
    let (index, step) = rollout.steps.iter().enumerate().find(|(_, step)| step.is_open())?;
    Some(format!("step {} of {}: {}", index + 1, rollout.steps.len(), step.summary))
}

/// What a rollout waits for, and on which partitions.
pub fn waiting(rollout: &Rollout) -> Option<String> {
    let waiting = rollout.waiting.as_ref()?;
    Some(if waiting.partitions.iter().all(|partition| waiting.message.contains(partition)) {
        waiting.message.clone()
    } else {
        format!("{} ({})", waiting.message, some_of(&waiting.partitions))
    })
}

/// The commands that make sense for a rollout in its present state, each after what it does.
pub fn next_commands(rollout: &Rollout) -> Vec<(&'static str, String)> {
    let (id, cluster) = (&rollout.id, &rollout.cluster);
    let abort = ("End it where it is", format!("kafconf rollout abort {id}"));
    match rollout.state {
        RolloutState::Pending | RolloutState::Running => {
            vec![("Hold it", format!("kafconf rollout pause {id}")), abort]
        }
        RolloutState::Paused => {
            let new_risks = rollout.risks.iter().filter(|risk| !rollout.accepted.contains(&risk.code));
            let accept: String = new_risks.map(|risk| format!(" --accept {}", risk.code)).collect();
            vec![("Go on", format!("kafconf rollout resume {id}{accept}")), abort]
        }
        RolloutState::Failed | RolloutState::Aborted => vec![
            ("See the nodes", format!("kafconf cluster show {cluster}")),
            ("Go back", format!("kafconf rollback {cluster}")),
        ],
        RolloutState::Succeeded | RolloutState::RolledBack => Vec::new(),
    }
}

/// Each node that a rollout touches, by id, with its events in order.
pub fn lanes(rollout: &Rollout) -> Vec<(NodeId, Vec<&Event>)> {
    let planned = rollout.steps.iter().flat_map(|step| &step.nodes);
    let mut lanes: std::collections::BTreeMap<_, _> = planned.map(|&node| (node, Vec::new())).collect();
    for event in rollout.events.iter().filter(|event| event.stage != Stage::Note) {
        for &node in &event.nodes {
            lanes.entry(node).or_default().push(event);
        }
    }
    lanes.into_iter().collect()
}

/// Where a node stands, given its lane's events.
pub fn node_progress(rollout: &Rollout, node: NodeId, events: &[&Event]) -> (Mood, &'static str) {
    let more_to_do = rollout.steps.iter().any(|step| step.is_open() && step.nodes.contains(&node));
    match events.last().map(|event| event.stage) {
        Some(Stage::Failed) => stage(Stage::Failed),
        _ if rollout.state == RolloutState::Succeeded => stage(Stage::Done),
        None | Some(Stage::Done) if more_to_do => (Mood::Quiet, "awaits its turn"),
        None => (Mood::Quiet, "untouched"),
        Some(now) => stage(now),
    }
}

pub fn stage(stage: Stage) -> (Mood, &'static str) {
    match stage {
        Stage::Live => (Mood::Busy, "live"),
        Stage::Gate => (Mood::Busy, "gate"),
        Stage::Stop => (Mood::Busy, "stop"),
        Stage::Start => (Mood::Busy, "start"),
        Stage::CatchUp => (Mood::Busy, "catch-up"),
        Stage::Bake => (Mood::Busy, "bake"),
        Stage::Done => (Mood::Good, "done"),
        Stage::Failed => (Mood::Bad, "failed"),
        Stage::Note => (Mood::Quiet, "note"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lists_read_well() {
        assert_eq!([1, 999, 1000, 1_234_567].map(|n| count(n, "x")), ["1 x", "999 xs", "1,000 xs", "1,234,567 xs"]);
        assert_eq!(nodes(&[2]), "node 2");
        assert_eq!(nodes(&[7, 3, 1, 2, 8, i32::MAX]), "nodes 1-3, 7, 8, 2147483647");
        let names: Vec<_> = (1..=10).map(|n| n.to_string()).collect();
        assert_eq!(some_of(&names), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
        assert_eq!(some_of(&names[..8]), "1, 2, 3, 4, 5, 6, 7, 8");
        let durations = [-1, 12, 185, 7800].map(|seconds| duration(SignedDuration::from_secs(seconds)));
        assert_eq!(durations, ["0.0 s", "12 s", "3 min 5 s", "2 h 10 min"]);
    }

    #[test]
    fn health_names_the_worst_trouble_and_never_takes_silence_for_health() {
        let mut status = ClusterStatus::default();
        assert_eq!(health(&status).0, Mood::Quiet);
        status.checked_at = Some(Timestamp::UNIX_EPOCH);
        assert_eq!(health(&status).0, Mood::Bad);
        status.nodes = vec![NodeStatus { ready: true, ..NodeStatus::default() }];
        assert_eq!(health(&status).0, Mood::Good);
        status.problems.push("denied".into());
        assert_eq!(health(&status).0, Mood::Warn);
        status.nodes.push(NodeStatus::default());
        assert_eq!(health(&status), (Mood::Warn, "1 node not ready".into()));
        status.partitions = Some(PartitionStatus { offline: vec!["t-0".into()], ..PartitionStatus::default() });
        assert_eq!(health(&status), (Mood::Bad, "1 partition offline".into()));
    }
}
