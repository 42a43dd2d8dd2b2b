//! Makes a plan from a target, a ledger and an observation.

use std::collections::BTreeSet;

use kafconf_validator::{Finding, Options, Settings, Severity, catalog, selector};

use super::run::Progress;
use crate::direct::script::{Script, Terms};
use crate::direct::{cordoned, incoming, script, selectors, thread_counts};
use crate::plan::{blocker, notes, risk};
use crate::settings::keys::HIDDEN;
use crate::settings::{Expected, Model, WantedByKey, keys, wanted};
use crate::{
    Blocker, Change, Layer, Ledger, Method, NodeId, Observation, Override, Phase, Plan, Risk, RolloutOptions, StepKind,
    Target, Work, words,
};

/// What applying `target` would do to a cluster that Kafka's admin protocol reaches, and the state from which a
/// rollout of that plan starts. The observation must include partitions.
pub fn plan(target: &Target, ledger: &Ledger, observation: &Observation, options: RolloutOptions) -> (Plan, Work) {
    let model = Model::of(observation);
    let revision = selector::for_cluster(&target.settings(), &observation.name);
    let expected = Expected::of(&revision, &model, observation);
    let goal = wanted::of_revision(&expected, ledger, &model, observation);
    let after = values_after(&goal, &model);
    let findings = check(target, &revision, &after, observation);
    let valid = findings.iter().all(|finding| finding.severity != Severity::Error);
    let mut plan = Plan { valid, findings, ..Plan::default() };
    let mut progress = Progress::new(goal, &model, observation, ledger);

    if valid {
        let (failed, pinned, restarts) = (&ledger.failed, &ledger.pinned, &BTreeSet::new());
        let terms =
            Terms { options, failed, pinned, resumed: false, canary: None, doubted: false, restarts, hook: None };
        let script = script::write(&progress.goal, &model, observation, &terms);
        (plan.risks, plan.blockers) = judge(&script, &after, &model, observation);
        plan.blockers.extend(blocker::of_references(&revision));
        plan.blockers.extend(selectors::undeliverable(&expected, &progress.goal, &model, observation));
        plan.warnings = selectors::unmatched(&revision, &expected, &progress.goal, observation);
        plan.notes = notes(&script, &model, observation);
        plan.unmanaged = unmanaged(&progress.goal, &model);
        progress.foreseen = script.variants.iter().map(incoming::mark).collect();
        progress.waiting_edits = incoming::known_only_to_kafka(&model, observation);
        (plan.changes, plan.steps, progress.pinned) = (script.changes, script.steps, script.pinned);
        incoming::add_to_plan(&mut plan, &mut progress.foreseen, &progress.goal, &after, &model, observation);
        plan.changes.iter_mut().for_each(|change| notes::annotate(change, observation));
        let is_applied = ledger.history.last().is_some_and(|success| success.hash == target.hash());
        if !is_applied && !ledger.unfinished {
            // Otherwise the nodes differ through drift, or through a rollout that stopped half-way.
            plan.warnings.extend(selectors::flattened(&progress.goal, &model));
        }
        progress.idle = selector::resolve(model.release, &revision);
        progress.idle.retain(|key, _| !model.has_effect(selector::split(key).1));
        // Once applied, a key without effect is no news.
        let idle = progress.idle.iter().filter(|(key, value)| !is_applied && ledger.idle.get(*key) != Some(value));
        plan.changes
            .extend(idle.map(|(key, value)| Change::new(key, None, Some(value.clone()), Layer::Default, Method::None)));
        plan.pending = !plan.steps.is_empty() || !plan.blockers.is_empty() || !is_applied;
    }
    notes::drop_stale_findings(&mut plan);
    plan.seal(target);
    (plan, Work::Kafka(Box::new(progress)))
}

/// The topic keys, beyond those of every look, that a plan needs in order to tell which topics its changes meet.
pub fn topic_keys(target: &Target, ledger: &Ledger) -> Vec<&'static str> {
    let settings = target.settings();
    let all: BTreeSet<_> = settings
        .keys()
        .chain(ledger.owned.keys())
        .chain(ledger.msk.displaced.keys())
        .filter_map(|key| catalog::topic_key(selector::main_key(key)))
        .chain([crate::Topic::TIERING])
        .collect();
    all.into_iter().filter(|key| !crate::Topic::KEYS.contains(key)).collect()
}

/// The risks and blockers of a script.
pub(crate) fn judge(
    script: &Script,
    after: &Settings,
    model: &Model,
    observation: &Observation,
) -> (Vec<Risk>, Vec<Blocker>) {
    let restarts = script.steps.iter().filter(|step| step.kind == StepKind::Restart).flat_map(|step| {
        // Starting a node that is down takes nothing away.
        let serves =
            |id: &&NodeId| step.phase != Phase::Repair || observation.node(**id).is_some_and(|node| node.answers);
        step.nodes.iter().filter(serves).copied()
    });
    let lowered = script.changes.iter().find(|change| change.key == keys::MIN_ISR && !risk::raises_min_isr(change));
    let min_isr = lowered.and_then(|change| keys::number(change.to.as_deref()));
    let mut risks = risk::of_changes(&script.variants, after, Some(observation));
    risks.extend(cordoned::risks(&script.steps, &risks, after, observation));
    risks.extend(risk::of_restarts(observation, &restarts.collect::<Vec<_>>(), min_isr));
    risks.extend(risk::of_strimzi(&script.steps, observation));

    let repairing = script.steps.iter().any(|step| step.phase == Phase::Repair);
    let mut blockers = blocker::of_view(observation, repairing);
    blockers.extend(script.blockers.iter().cloned());
    if !script.steps.is_empty() {
        blockers.extend(thread_counts::of_dropped_overrides(model));
    }
    blockers.extend(cordoned::traps(&script.steps, observation));
    blockers.extend(blocker::of_lockouts(&script.variants, after, observation));
    blockers.extend(blocker::of_listeners(&script.variants, observation));
    blockers.extend(blocker::of_tiering(&script.variants, observation));
    (risk::merge(risks), blockers)
}

/// What a broker will run once the goal is met, as far as that can be read.
pub(crate) fn values_after(goal: &WantedByKey, model: &Model) -> Settings {
    let brokers = || model.nodes.iter().filter(|node| node.broker);
    let Some(broker) = brokers().find(|node| node.reported.is_some()).or(brokers().next()) else {
        return Settings::new();
    };
    let mut after = broker.started.clone();
    after.extend(broker.reported.clone().unwrap_or_default());
    for (key, want) in goal {
        let setting = model.setting(key);
        let slot = setting.slots.iter().find(|slot| slot.node == broker.id);
        match slot.and_then(|slot| setting.wanted(slot, want)) {
            Some(value) => after.insert(key.clone(), value.to_owned()),
            None => after.remove(key),
        };
    }
    after.retain(|key, value| value != HIDDEN && !catalog::is_identity(key));
    after
}

/// The validator's findings for each release that a node runs.
fn check(target: &Target, revision: &Settings, after: &Settings, observation: &Observation) -> Vec<Finding> {
    let releases: BTreeSet<_> = observation.nodes.iter().filter_map(|node| node.release).collect();
    let mut versions: Vec<_> = releases.into_iter().map(Into::into).collect();
    if versions.is_empty() {
        versions.push(target.kafka_version.clone());
    }
    let mut context = after.clone();
    let set: BTreeSet<&str> = revision.keys().map(|key| selector::main_key(key)).collect();
    context.retain(|key, _| !set.contains(key.as_str()));
    let members: Vec<_> = observation.nodes.iter().map(crate::Node::member).collect();
    let mut findings: Vec<Finding> = Vec::new();
    for version in versions {
        let options = Options {
            brokers: u32::try_from(observation.brokers().count()).ok().filter(|count| *count > 0),
            mode: Some(observation.mode),
            context: context.clone(),
            ..Options::shared(target.platform, version)
        };
        // One release's warning must not hide another's error.
        let identity = |finding: &Finding| (finding.rule.to_string(), finding.line, finding.severity);
        let seen: BTreeSet<_> = findings.iter().map(identity).collect();
        let found = kafconf_validator::check_on(&target.text, &options, &observation.name, &members).findings;
        findings.extend(found.into_iter().filter(|finding| !seen.contains(&identity(finding))));
    }
    findings
}

fn unmanaged(goal: &WantedByKey, model: &Model) -> Vec<Override> {
    let layers = [(None, &model.cluster)].into_iter().chain(model.nodes.iter().map(|node| (Some(node.id), &node.own)));
    let overrides = layers.flat_map(|(node, settings)| {
        settings.iter().map(move |(key, value)| Override {
            node,
            key: key.clone(),
            value: Some(value.clone()).filter(|value| value != HIDDEN),
        })
    });
    overrides.filter(|entry| !goal.contains_key(&entry.key)).collect()
}

pub(crate) fn notes(script: &Script, model: &Model, observation: &Observation) -> Vec<String> {
    let those = |test: &dyn Fn(&crate::Node) -> bool| -> Option<String> {
        let ids: Vec<NodeId> = observation.nodes.iter().filter(|node| test(node)).map(|node| node.id).collect();
        (!ids.is_empty() && !script.steps.is_empty()).then(|| words::nodes(&ids))
    };
    let mut notes = Vec::from_iter(cordoned::note(&script.steps, observation));
    notes.extend(cordoned::closed_gate(&script.steps, observation));
    if let Some(nodes) = those(&|node| observation.is_up(node) && model.node(node.id).is_none()) {
        notes.push(format!("the settings of {nodes} cannot be read, and only cluster-level overrides reach there"));
    }
    if let Some(nodes) = those(&|node| node.agent.is_some() && !node.agent_answers) {
        notes.push(format!("no agent answers on {nodes} just now; the rollout will wait for it"));
    }
    if let Some(nodes) = those(&|node| node.broker && !node.answers && node.agent_answers) {
        notes.push(format!(
            "the overrides of {nodes} cannot be read until Kafka answers there; the rest is then planned again"
        ));
    }
    notes
}
