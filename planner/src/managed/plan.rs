//! The plan for a revision on MSK. MSK has no dry run and no cancel, so everything is judged here first.

use std::collections::BTreeSet;

use kafconf_validator::selector::{self, Member};
use kafconf_validator::{Finding, Options, Scope, Settings, Severity, check_on, msk, render, value};

use super::document::{compose, document_changes};
use super::driver::Foreseen;
use super::folding::{self, Folding};
use super::{Content, Memory, Progress, Push, Snapshot, brokers, halves, unset};
use crate::plan::risk::foresight::inheriting;
use crate::plan::{canary, notes, risk};
use crate::{
    Change, Depth, Layer, Method, NodeId, Observation, Phase, Plan, RolloutOptions, Step, StepKind, Target, Topic,
};

/// All that a plan is made from.
pub struct Inputs<'a> {
    pub snapshot: &'a Snapshot,
    /// A look at the brokers, if the cluster has a bootstrap address.
    pub observation: Option<&'a Observation>,
    pub memory: &'a Memory,
    pub target: &'a Target,
    /// The document of [`Memory::origin`], if the target is the state before kafconf and MSK still has it.
    pub origin: Option<&'a Settings>,
    pub options: &'a RolloutOptions,
}

/// As [`plan_for`], for a cluster that no selector names.
pub fn plan(inputs: &Inputs) -> (Plan, Progress) {
    plan_for("", inputs)
}

/// The sealed plan for the cluster that kafconf calls `name`, and the state from which its rollout starts.
pub fn plan_for(name: &str, inputs: &Inputs) -> (Plan, Progress) {
    let Inputs { snapshot, observation, memory, target, .. } = *inputs;
    let cluster = &snapshot.cluster;
    let wanted = selector::for_cluster(&target.settings(), name);
    let document = compose(inputs, &wanted);
    let nodes = brokers::ids(snapshot, observation);

    let mut plan =
        Plan { findings: findings(name, inputs, &wanted, &snapshot.effective(&document)), ..Plan::default() };
    plan.valid = plan.findings.iter().all(|finding| finding.severity != Severity::Error);
    let (mut updates, mut folding) = (Vec::new(), Folding::default());
    if plan.valid {
        plan.changes = changes(inputs, &wanted, &document, &nodes);
        updates = schedule(inputs, &document, &nodes, &mut plan);
        folding = folding::schedule(inputs, &wanted, &document, &mut plan);
        assess(inputs, &wanted, &document, &folding, &nodes, &mut plan);
    }
    notes::drop_stale_findings(&mut plan);
    plan.pending = !updates.is_empty();
    plan.seal(target);
    let foreseen = Foreseen {
        values_after: snapshot.effective(&document),
        document_before: Some(snapshot.document.clone()),
        sees_topics: snapshot.topics.gates(),
    };
    let after = memory.after(cluster.attached.as_ref(), &snapshot.document, &wanted, unset::effective(target, &wanted));
    (plan, Progress::new(Push { folding, ..Push::new(cluster.attached.clone(), updates) }, after, foreseen))
}

fn findings(
    name: &str,
    &Inputs { snapshot, observation, target, .. }: &Inputs,
    wanted: &Settings,
    after: &Settings,
) -> Vec<Finding> {
    let options = Options {
        platform: snapshot.platform(),
        kafka_version: snapshot.version.clone(),
        scope: Scope::Shared,
        brokers: Some(snapshot.cluster.brokers),
        mode: Some(snapshot.mode()),
        context: after.clone(),
    };
    let any_broker = Member { id: 1, broker: true, controller: false };
    let mut findings = check_on(&target.text, &options, name, &[any_broker]).findings;
    if snapshot.cluster.tiered {
        let before = snapshot.effective(&snapshot.document);
        let seen = brokers::with_topics(snapshot, observation);
        let topics = seen.as_ref().map_or(&[][..], |seen| &seen.topics);
        // The limits are those of tiered topics, which may well have values of their own.
        for mut finding in msk::check_tiered(wanted) {
            let key = finding.key.as_deref().unwrap_or_default();
            let meets_tiered_topic = before.get(key) != after.get(key) && inheriting(key, topics).any(Topic::is_tiered);
            if !meets_tiered_topic {
                finding.severity = Severity::Warning;
            }
            findings.push(finding);
        }
    }
    findings
}

fn changes(inputs: &Inputs, wanted: &Settings, document: &Settings, nodes: &[NodeId]) -> Vec<Change> {
    let Inputs { snapshot, observation, memory, .. } = *inputs;
    let release = snapshot.release();
    let (attached, wanted) = (value::resolve(release, &snapshot.document), value::resolve(release, wanted));
    let (defaults, document) = (brokers::defaults(snapshot, observation), value::resolve(release, document));
    let (ours, unset) = (&snapshot.ours, unset::effective(inputs.target, &wanted));
    let keys: BTreeSet<&String> =
        wanted.keys().chain(memory.displaced.keys()).chain(&unset).chain(ours.held()).collect();
    let seen = brokers::with_topics(snapshot, observation);
    let readable = observation.filter(|seen| seen.brokers().any(|node| node.config.is_some()));
    let overrides = readable.map_or_else(|| ours.pinned.clone(), |seen| ours.values(seen));

    let change = |key: &String| {
        let in_attached = attached.get(key).or(defaults.get(key));
        let in_document = document.get(key).or(defaults.get(key));
        let is_unread = readable.is_none() && ours.live.contains_key(key);
        let from = if is_unread { ours.last_set(key) } else { overrides.get(key).or(in_attached) };
        let theirs = ours.coming_back(key, &wanted).and_then(|it| it.cluster.as_ref());
        let to = theirs.or(in_document);
        let method = if snapshot.has_effect(key) { Method::Managed } else { Method::None };
        // A key without effect is worth no restart, so it may never reach MSK. Once applied, it is not news.
        let stays = from == to && in_attached == in_document && !is_unread;
        if stays || (method == Method::None && memory.displaced.contains_key(key)) {
            return None;
        }
        let source = if is_unread || overrides.contains_key(key) {
            Layer::ClusterOverride
        } else if attached.contains_key(key) {
            Layer::File
        } else {
            Layer::Default
        };
        let mut change = Change::new(key, from.cloned(), to.cloned(), source, method);
        change.restored = !wanted.contains_key(key) && !unset.contains(key);
        if unset.contains(key) {
            change.notes.push("it is taken out of MSK's configuration, so MSK's default applies".to_owned());
        } else if source == Layer::ClusterOverride && !change.restored {
            let holder = if ours.last_set(key).is_none_or(|set| Some(set) == from) {
                "an override of kafconf's holds it now"
            } else {
                "an override holds it now, at a value that is not the applied revision's"
            };
            change.notes.push(format!("{holder}; the update writes it into MSK's configuration"));
        }
        if is_unread && from.is_some() {
            change.notes.push("no broker shows its override, so the old value is the one that kafconf set".to_owned());
        }
        if method == Method::Managed {
            change.nodes = nodes.to_vec();
            change.irreversible = risk::is_irreversible(&change);
            notes::annotate(&mut change, seen.as_deref().unwrap_or(&Observation::empty(Depth::Nodes)));
        }
        if snapshot.topics.may_be_stale() {
            change.hidden_by.clear();
        }
        Some(change)
    };
    keys.into_iter().filter_map(change).collect()
}

/// Adds the steps to `plan`, and returns what each update attaches.
fn schedule(inputs: &Inputs, document: &Settings, nodes: &[NodeId], plan: &mut Plan) -> Vec<Content> {
    let needs_update = !document_changes(inputs, document).is_empty();
    let effective = plan.changes.iter().filter(|change| change.method == Method::Managed && needs_update);
    let (mut late, mut early): (Vec<_>, Vec<_>) = effective.partition(|change| change.goes_last());
    if !late.is_empty() {
        halves::untangle(inputs.snapshot, document, &mut early, &mut late);
    }
    let update = |phase, changes: &[&Change], reason| {
        let keys: Vec<_> = changes.iter().map(|change| change.key.as_str()).collect();
        let what = if keys.is_empty() { "the configuration again".to_owned() } else { keys.join(", ") };
        Step::new(StepKind::Update, phase, nodes.to_vec(), format!("have MSK apply {what}"), reason)
    };

    let seconds = inputs.options.bake_seconds;
    let bake = |phase, reason| (seconds > 0).then(|| Step::bake(phase, nodes.to_vec(), seconds, reason));
    let last_bake = bake(Phase::Verify, canary::WHY_LAST_BAKE);

    let (mut steps, mut updates) = (Vec::new(), Vec::new());
    if !early.is_empty() && !late.is_empty() {
        let first = halves::first_document(inputs.snapshot, document, &late);
        updates.push(Content::Document(render(&first)));
        steps.push(update(Phase::Restart, &early, "what can be undone goes first"));
        steps.extend(bake(Phase::Restart, "trouble should show before the rest"));
        steps.push(update(Phase::Commit, &late, "a raised min ISR, and what cannot be undone, go last"));
    } else if !late.is_empty() {
        steps.push(update(Phase::Commit, &late, "MSK restarts every broker for it"));
    } else if !early.is_empty() {
        steps.push(update(Phase::Restart, &early, "MSK restarts every broker for it"));
    } else if inputs.memory.doubtful {
        plan.steps = vec![update(Phase::Repair, &[], "an earlier update did not complete, so the brokers may differ")];
        plan.steps.extend(last_bake);
        // The comment makes it a new revision: MSK may refuse the one that it holds to be attached already.
        let version = inputs.snapshot.cluster.current_version.escape_default();
        return vec![Content::Document(format!("# Sent again at cluster version {version}\n{}", render(document)))];
    } else {
        return Vec::new();
    }
    steps.extend(last_bake);
    plan.steps = steps;
    updates.push(match &inputs.memory.origin {
        Some(origin) if inputs.origin == Some(document) => Content::Revision(origin.clone()),
        _ => Content::Document(render(document)),
    });
    updates
}

/// Adds the risks, blockers and notes.
fn assess(
    inputs: &Inputs,
    wanted: &Settings,
    document: &Settings,
    folding: &Folding,
    nodes: &[NodeId],
    plan: &mut Plan,
) {
    let Inputs { snapshot, observation, .. } = *inputs;
    if let Some(seen) = observation {
        brokers::note_overrides(seen, snapshot, wanted, plan);
    }
    if plan.steps.is_empty() {
        plan.notes.extend(unset::notes(inputs, wanted, &snapshot.document));
        return;
    }

    let updates = plan.steps.iter().filter(|step| step.kind == StepKind::Update).count();
    let times = if updates > 1 { "twice" } else { "once" };
    let restarts = match nodes.len() {
        1 => format!("the only broker {times}"),
        count => format!("all {count} brokers {times}, and for some changes all together"),
    };
    plan.notes.push(format!("MSK restarts {restarts}. There is no canary, and an update cannot be cancelled."));
    plan.notes.extend(unset::notes(inputs, wanted, document));
    plan.blockers.extend(snapshot.busy());

    let mut after = snapshot.effective(document);
    // Every MSK cluster enforces ACLs, whether or not its brokers name their authorizer.
    after.insert("authorizer.class.name".to_owned(), "MSK's own".to_owned());
    let mut changes = plan.changes.clone();
    changes.extend(observation.map(|seen| folding.changes(seen)).unwrap_or_default());
    plan.risks = risk::of_changes(&changes, &after, brokers::with_topics(snapshot, observation).as_deref());
    brokers::assess_restarts(snapshot, observation, &after, nodes, plan);
}
