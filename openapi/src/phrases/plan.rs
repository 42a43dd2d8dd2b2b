//! A plan in words.

use std::collections::BTreeSet;

use kafconf_planner::{Change, Method, Override, Plan, Risk, Step, StepKind};
use kafconf_validator::{Effect, HIDDEN, Severity};

use super::{Mood, NAMED, count, list, nodes};

/// "5 changes: 3 live, 2 by restart. 3 restarts, 1 risk."
pub fn plan_summary(plan: &Plan) -> String {
    let (kept, changes): (Vec<_>, Vec<_>) = plan.changes.iter().partition(|change| is_kept(change));
    let methods: BTreeSet<_> = changes.iter().map(|change| change.method).collect();
    let by_method = methods.into_iter().map(|method| {
        let words = match method {
            Method::Restart => "by restart",
            Method::Managed => "left to MSK",
            Method::None => "without effect",
            _ => method.as_str(),
        };
        format!("{} {words}", changes.iter().filter(|change| change.method == method).count())
    });
    let changes = match changes.len() {
        0 if plan.steps.is_empty() => "No changes".to_owned(),
        0 => "No changes in value".to_owned(),
        changes => format!("{} ({})", count(changes, "change"), by_method.collect::<Vec<_>>().join(", ")),
    };
    let restarts = plan.steps.iter().filter(|step| step.kind == StepKind::Restart).count();
    let others = [
        (kept.len(), "kept value"),
        (restarts, "node restart"),
        (plan.risks.len(), "risk"),
        (plan.blockers.len(), "blocker"),
    ];
    let others = others.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
    std::iter::once(changes).chain(others).collect::<Vec<_>>().join(", ")
}

/// Whether the nodes go on running the value that they have, and only the place that holds it changes.
fn is_kept(change: &Change) -> bool {
    change.keeps_value() && matches!(change.method, Method::Live | Method::Restart)
}

/// How a change reaches the nodes, in a word.
pub fn change_method(change: &Change) -> (Mood, &'static str) {
    if is_kept(change) { (Mood::Quiet, "kept") } else { (method_mood(change.method), change.method.name()) }
}

/// A plan's own notes, and one about the overrides that it leaves alone.
pub fn plan_notes(plan: &Plan) -> Vec<String> {
    let overrides: Vec<_> = plan.unmanaged.iter().map(an_override).collect();
    let left = (!overrides.is_empty()).then(|| format!("other overrides are left alone: {}", list(&overrides)));
    plan.notes.iter().cloned().chain(left).collect()
}

pub fn severity_mood(severity: Severity) -> Mood {
    match severity {
        Severity::Error => Mood::Bad,
        Severity::Warning | Severity::Unrecognized(_) => Mood::Warn,
        Severity::Note => Mood::Busy,
    }
}

/// A difference between revisions is shown like a change in a plan.
pub fn method_of(effect: Effect) -> Method {
    match effect {
        Effect::Live => Method::Live,
        Effect::Restart => Method::Restart,
        Effect::None => Method::None,
        Effect::Unrecognized(word) => Method::Unrecognized(word),
    }
}

pub fn method_mood(method: Method) -> Mood {
    match method {
        Method::Live => Mood::Good,
        Method::Restart | Method::Managed | Method::Unrecognized(_) => Mood::Warn,
        Method::None => Mood::Quiet,
        Method::Unsupported => Mood::Bad,
    }
}

/// All that a person should know about a change besides its values.
pub fn change_notes(change: &Change) -> Vec<String> {
    let mut notes = Vec::new();
    if change.restored {
        notes.push("no longer set: back to the value from before kafconf".to_owned());
    }
    if !change.removes.is_empty() {
        notes.push(format!("removes {}", list(change.removes.iter().map(an_override))));
    }
    if !change.hidden_by.is_empty() {
        notes.push(format!("no effect on topics with a value of their own: {}", list(&change.hidden_by)));
    }
    notes.extend_from_slice(&change.notes);
    notes
}

/// "num.io.threads=16 on node 2".
fn an_override(setting: &Override) -> String {
    let place = setting.node.map_or("the cluster".to_owned(), |node| nodes(&[node]));
    format!("{}={} on {place}", setting.key, setting.value.as_deref().unwrap_or(HIDDEN))
}

/// The topics, partitions, records and groups that a risk concerns.
pub fn risk_details(risk: &Risk) -> Vec<String> {
    let records = |number: u64| count(usize::try_from(number).unwrap_or(usize::MAX), "record");
    let unnamed = |names: &[String]| names.iter().any(|name| !risk.message.contains(name));
    let lists = [("topics", &risk.topics), ("partitions", &risk.partitions), ("groups", &risk.groups)].into_iter();
    let mut details: Vec<_> =
        lists.filter(|(_, names)| unnamed(names)).map(|(what, names)| format!("{what}: {}", list(names))).collect();
    for exposure in risk.exposure.iter().take(NAMED) {
        let lags: Vec<_> =
            exposure.groups.iter().map(|lag| format!("{} ({})", lag.group, records(lag.unread))).collect();
        let unread = if lags.is_empty() { String::new() } else { format!("; not yet read by {}", list(&lags)) };
        details.push(format!("{} loses up to {}{unread}", exposure.topic, records(exposure.records)));
    }
    if risk.exposure.len() > NAMED {
        details.push(format!("and {}", count(risk.exposure.len() - NAMED, "more topic")));
    }
    details
}

/// The steps as a person weighs them, each with its reason. The checks, writes and overrides of one live change are
/// one entry, and so are the restarts of one wave.
pub fn outline(steps: &[Step]) -> Vec<(String, &str)> {
    let is_live = |step: &Step| matches!(step.kind, StepKind::Check | StepKind::Write | StepKind::Alter);
    let is_restart = |step: &Step| step.kind == StepKind::Restart && step.wave.is_some();
    let together = |a: &Step, b: &Step| {
        (is_live(a) && is_live(b) && a.phase == b.phase) || (is_restart(a) && is_restart(b) && a.wave == b.wave)
    };
    let entries = steps.chunk_by(together).map(|run| {
        let acting = || run.iter().filter(|step| step.kind != StepKind::Check);
        let ids = Vec::from_iter(acting().flat_map(|step| step.nodes.clone()).collect::<BTreeSet<_>>());
        match run.iter().find(|step| step.kind == StepKind::Alter) {
            Some(alter) if run.len() > 1 => {
                let keys: BTreeSet<_> = acting().flat_map(|step| &step.edits).map(|edit| edit.key.clone()).collect();
                (format!("live on {}: {}", nodes(&ids), list(keys)), alter.reason.as_str())
            }
            _ if run.len() > 1 && is_restart(&run[0]) => (format!("restart {} together", nodes(&ids)), &*run[0].reason),
            _ => {
                let summaries: Vec<_> = run.iter().map(|step| step.summary.as_str()).collect();
                (summaries.join("; "), run[0].reason.as_str())
            }
        }
    });
    entries.collect()
}

#[cfg(test)]
mod tests {
    use kafconf_planner::{Edit, Phase};

    use super::*;

    #[test]
    fn an_outline_merges_one_live_change_and_one_wave_but_never_two() {
        let step = |kind, phase, nodes: &[i32], wave| Step {
            edits: vec![Edit { node: None, key: format!("{phase:?}"), value: None }],
            wave,
            ..Step::new(kind, phase, nodes.to_vec(), format!("{kind:?} {nodes:?}"), &format!("why {kind:?}"))
        };
        let steps = [
            step(StepKind::Alter, Phase::Prepare, &[1, 2, 3], None),
            step(StepKind::Check, Phase::Live, &[1], None),
            step(StepKind::Write, Phase::Live, &[2], None),
            step(StepKind::Alter, Phase::Live, &[2], None),
            step(StepKind::Restart, Phase::Restart, &[2], Some(1)),
            step(StepKind::Restart, Phase::Restart, &[3], Some(2)),
            step(StepKind::Restart, Phase::Restart, &[1], Some(2)),
        ];
        let outline: Vec<_> = outline(&steps).iter().map(|(what, why)| format!("{what} ({why})")).collect();
        let expected = [
            "Alter [1, 2, 3] (why Alter)",
            "live on node 2: Live (why Alter)",
            "Restart [2] (why Restart)",
            "restart nodes 1, 3 together (why Restart)",
        ];
        assert_eq!(outline, expected);
    }
}
