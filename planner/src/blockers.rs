//! What makes a plan impossible to apply safely, whoever consents.

use kafconf_validator::Settings;

use crate::keys::number;
use crate::model::Model;
use crate::{Blocker, BlockerCode, Change, NodeId, Observation, words};

/// What keeps the cluster from being seen whole. While nodes are `repairing`, calls are expected to fail.
pub fn of_view(observation: &Observation, repairing: bool) -> Vec<Blocker> {
    let mut blockers = Vec::new();
    for node in observation.nodes.iter().filter(|node| !observation.is_up(node) && !node.agent_answers) {
        let why = node.silence.as_ref().map(|silence| format!(" ({silence})")).unwrap_or_default();
        let message = format!(
            "nothing answers on node {}{why}. Bring it or its agent back; if it is retired, revoke its agent's token",
            node.id
        );
        blockers.push(Blocker { nodes: vec![node.id], ..Blocker::new(BlockerCode::NodeUnreachable, message) });
    }
    for gap in observation.gaps.iter().filter(|gap| gap.denied || !repairing) {
        blockers.push(Blocker::new(BlockerCode::CannotObserve, gap.message.clone()));
    }
    if blockers.is_empty() && !repairing && !observation.brokers().any(|node| node.answers) {
        let why = observation.brokers().find_map(|node| node.silence.as_deref()).unwrap_or("none is known");
        let message = format!(
            "no broker answers ({why}). Wait if they are starting; otherwise check the addresses and credentials"
        );
        blockers.push(Blocker::new(BlockerCode::CannotObserve, message));
    }
    if !observation.hidden.is_empty() {
        let message = format!(
            "an ACL hides {} from kafconf, which cannot tell what a change does to them. Allow Describe and \
             DescribeConfigs on every topic",
            words::list(&observation.hidden)
        );
        blockers.push(Blocker::new(BlockerCode::HiddenPartitions, message));
    }
    blockers
}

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

/// Changes after which kafconf could not get in to undo them. `after` holds what the brokers would then run.
pub fn of_lockouts(changes: &[Change], after: &Settings, observation: &Observation) -> Vec<Blocker> {
    let lockouts = changes.iter().filter(|change| change.from != change.to).filter_map(|change| {
        let message = format!(
            "{}={} would lock kafconf out, so that it could not undo the change: {}",
            change.key,
            change.to.as_deref().unwrap_or_default(),
            lockout(change, after, observation)?
        );
        Some(Blocker { nodes: change.nodes.clone(), ..Blocker::new(BlockerCode::Lockout, message) })
    });
    lockouts.collect()
}

fn lockout(change: &Change, after: &Settings, observation: &Observation) -> Option<String> {
    let access = &observation.access;
    let to = change.to.as_deref().unwrap_or_default();
    let now = |key: &str| after.get(key).map_or("", String::as_str);
    let principal = access.user.as_ref().map(|user| format!("User:{user}"));
    let anonymous = access.sasl_mechanism.is_none() && !access.client_certificate;
    let principal = principal.or(anonymous.then(|| "User:ANONYMOUS".to_owned()));
    let is_super = |users: &str| principal.as_ref().map(|name| users.split(';').any(|user| user.trim() == name));
    let authorizes = !now("authorizer.class.name").is_empty();
    let open = now("allow.everyone.if.no.acl.found") == "true";
    let key = change.key.as_str();
    // Each node keeps a few connections to each other one, and an operator needs some to repair anything.
    let floor = 10 + 3 * observation.nodes.len() as i64;
    if key.ends_with("max.connections") || key == "max.connections.per.ip" {
        let needed = format!("the nodes' own connections would use them up. Allow at least {floor}");
        number(Some(to)).is_some_and(|limit| limit < floor).then_some(needed)
    } else if key.ends_with("max.connection.creation.rate") {
        (number(Some(to)) == Some(0)).then(|| "no connection could be opened. Use a rate above 0".to_owned())
    } else if key == "sasl.enabled.mechanisms" {
        let ours = access.sasl_mechanism.as_ref().filter(|ours| !to.split(',').any(|listed| listed == *ours))?;
        Some(format!("it signs in with {ours}. Keep that, or give it other credentials first"))
    } else if key == "ssl.client.auth" {
        let refused = to == "required" && access.tls && !access.client_certificate && access.sasl_mechanism.is_none();
        refused.then(|| "it has no client certificate. Give it one first".to_owned())
    } else {
        let closes = match key {
            "authorizer.class.name" => change.from.as_deref().is_none_or(str::is_empty),
            "allow.everyone.if.no.acl.found" => anonymous,
            "super.users" => is_super(change.from.as_deref().unwrap_or_default()) == Some(true),
            _ => false,
        };
        let shut_out = closes && authorizes && !open && is_super(now("super.users")) == Some(false);
        shut_out.then(|| {
            format!(
                "it would depend on ACLs that it cannot check. Keep {} in super.users",
                principal.clone().unwrap_or_default()
            )
        })
    }
}
