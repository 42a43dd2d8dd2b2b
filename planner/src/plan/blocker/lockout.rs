//! Changes after which kafconf could not get in to undo them.

use kafconf_validator::Settings;

use crate::settings::keys::number;
use crate::{Blocker, BlockerCode, Change, Observation};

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
