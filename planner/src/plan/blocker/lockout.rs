//! Changes after which kafconf could not get in to undo them.

use kafconf_validator::catalog::verdict::is_unknown;
use kafconf_validator::{HIDDEN, Settings, catalog};

use crate::plan::risk::foresight::{Foresight, running_values};
use crate::plan::risk::{Acl, AclOperation, AclResource, listeners};
use crate::settings::keys::number;
use crate::{Access, Blocker, BlockerCode, Change, Observation, Plan};

const AUTHORIZER: &str = "authorizer.class.name";
const OPEN_WITHOUT_ACL: &str = "allow.everyone.if.no.acl.found";
const SUPER_USERS: &str = "super.users";

/// Changes after which kafconf could not get in to undo them. `after` holds what the brokers would then run.
///
/// Only a certain lockout is a blocker. One that may or may not come is a risk, and a rollout tries it on a canary.
pub fn of_lockouts(changes: &[Change], after: &Settings, observation: &Observation) -> Vec<Blocker> {
    let way_in = WayIn::new(changes, after, observation);
    let changed = changes.iter().filter(|change| change.from != change.to);
    let mut blockers: Vec<Blocker> = Vec::new();
    for mut blocker in changed.filter_map(|change| Some(lockout(change, way_in.closed_by(change)?))) {
        match blockers.iter_mut().find(|known| known.message == blocker.message) {
            Some(known) => known.nodes.append(&mut blocker.nodes),
            None => blockers.push(blocker),
        }
    }
    blockers
}

/// Adds the lockout that depends on which ACLs there are, or a note that nobody can tell. Kafka lists ACLs only when
/// asked, so `of_lockouts` does not know them.
pub fn add_acl_lockout(plan: &mut Plan, observation: &Observation, acls: &[Acl]) {
    let narrows = |change: &&Change| {
        change.from != change.to && [AUTHORIZER, OPEN_WITHOUT_ACL, SUPER_USERS].contains(&change.key.as_str())
    };
    let Some(change) = plan.changes.iter().find(narrows) else { return };
    if observation.access.is_iam() {
        return;
    }
    let foresight = Foresight::after(&plan.changes, observation);
    let way_in = WayIn::new(&plan.changes, foresight.values_after(), observation);
    if may_alter(way_in.principal().as_deref(), acls) || plan.blockers.iter().any(|it| it.code == BlockerCode::Lockout)
    {
        return;
    }
    match way_in.without_acls() {
        WithoutAcls::LetIn => {}
        WithoutAcls::ShutOut(principal) => {
            let cause = format!(
                "no ACL gives {principal} Alter and AlterConfigs on the cluster. Add those, or list it in {SUPER_USERS}"
            );
            plan.blockers.push(lockout(change, cause));
        }
        WithoutAcls::Unknown => plan.notes.push(format!(
            "kafconf cannot tell whether it is in {SUPER_USERS}, and finds no ACL that gives it Alter and AlterConfigs on \
             the cluster. Make sure of one or the other, or the change to {} shuts it out",
            change.key
        )),
    }
}

/// What becomes of kafconf if no ACL names it.
enum WithoutAcls {
    LetIn,
    /// With its principal.
    ShutOut(String),
    Unknown,
}

fn lockout(change: &Change, cause: String) -> Blocker {
    let setting = match &change.to {
        Some(value) => format!("{}={value}", change.key),
        None => format!("removing {}", change.key),
    };
    let message = format!("{setting} would lock kafconf out, so that it could not undo the change: {cause}");
    Blocker { nodes: change.nodes.clone(), ..Blocker::new(BlockerCode::Lockout, message) }
}

/// How kafconf gets in today, and the values that it will meet.
struct WayIn<'a> {
    changes: &'a [Change],
    after: &'a Settings,
    observation: &'a Observation,
    access: &'a Access,
    /// The listener that it connects to, in lower case, if a broker shows that.
    listener: Option<String>,
}

impl<'a> WayIn<'a> {
    fn new(changes: &'a [Change], after: &'a Settings, observation: &'a Observation) -> Self {
        let address = observation.brokers().find(|node| node.config.is_some()).and_then(|node| node.address.as_ref());
        let running = running_values(observation);
        let listener = address.and_then(|address| listeners::advertised_at(&running, address));
        Self {
            changes,
            after,
            observation,
            access: &observation.access,
            listener: listener.map(str::to_ascii_lowercase),
        }
    }

    /// Why the change shuts kafconf out, and what to do about it.
    fn closed_by(&self, change: &Change) -> Option<String> {
        let (named, key) = match catalog::split_listener(&change.key) {
            Some((name, key)) => (Some(name), key),
            None => (None, change.key.as_str()),
        };
        if named.zip(self.listener.as_ref()).is_some_and(|(named, ours)| !named.eq_ignore_ascii_case(ours)) {
            return None;
        }
        // Without its own value, a listener goes by the bare key.
        let to = change.to.as_deref().or(named.and_then(|_| self.after.get(key)).map(String::as_str));
        let is_hidden_by_ours = named.is_none()
            && self
                .listener
                .as_ref()
                .is_some_and(|ours| self.after.contains_key(&format!("listener.name.{ours}.{key}")));
        if to.is_some_and(is_unknown) {
            return None;
        }
        match key {
            "max.connections" | "max.connections.per.ip" => {
                // Each node keeps a few connections to each other one, and an operator needs some to repair anything.
                let floor = 10 + 3 * self.observation.nodes.len() as i64;
                (number(to)? < floor)
                    .then(|| format!("the nodes' own connections would use them up. Allow at least {floor}"))
            }
            "max.connection.creation.rate" => {
                (number(to)? == 0).then(|| "no connection could be opened. Use a rate above 0".to_owned())
            }
            "sasl.enabled.mechanisms" if !is_hidden_by_ours => {
                let ours = self.access.sasl_mechanism.as_ref()?;
                let stays = to.unwrap_or("GSSAPI").split(',').any(|listed| listed.trim() == ours);
                (!stays).then(|| format!("it signs in with {ours}. Keep that, or give it other credentials first"))
            }
            "ssl.client.auth" if !is_hidden_by_ours => {
                // A listener with SASL asks for certificates only if its own form of the key says so.
                let applies = self.access.tls
                    && (self.access.sasl_mechanism.is_none() || (named.is_some() && change.to.is_some()));
                let refused = applies && to == Some("required") && !self.access.client_certificate;
                refused.then(|| "it has no client certificate. Give it one first".to_owned())
            }
            "listener.security.protocol.map" => {
                let ours = self.listener.as_ref()?;
                let protocol = |map: &Option<String>| listeners::protocol_in(map.as_ref(), ours);
                (protocol(&change.from) != protocol(&change.to)).then(|| {
                    format!("it speaks {} on that listener. Move it to another listener first", protocol(&change.from))
                })
            }
            // Without an authorizer there are no ACLs to read, and under KRaft none to make beforehand.
            AUTHORIZER if change.from.as_deref().is_none_or(str::is_empty) => {
                let WithoutAcls::ShutOut(principal) = self.without_acls() else { return None };
                Some(format!("it would depend on ACLs that it cannot check. Keep {principal} in {SUPER_USERS}"))
            }
            _ => None,
        }
    }

    /// `None` where the broker makes the name from a certificate or a token.
    fn principal(&self) -> Option<String> {
        let is_anonymous = self.access.sasl_mechanism.is_none() && !self.access.client_certificate;
        let name = self.access.user.as_deref().or(is_anonymous.then_some("ANONYMOUS"))?;
        Some(format!("User:{name}"))
    }

    fn without_acls(&self) -> WithoutAcls {
        let is_open = self.authorizer_setting(OPEN_WITHOUT_ACL).map(|value| value.eq_ignore_ascii_case("true"));
        if self.after.get(AUTHORIZER).is_none_or(String::is_empty) || is_open == Some(true) {
            return WithoutAcls::LetIn;
        }
        let Some((principal, super_users)) = self.principal().zip(self.authorizer_setting(SUPER_USERS)) else {
            return WithoutAcls::Unknown;
        };
        if super_users.split(';').any(|user| user.trim() == principal) {
            WithoutAcls::LetIn
        } else if is_open.is_none() {
            WithoutAcls::Unknown
        } else {
            WithoutAcls::ShutOut(principal)
        }
    }

    /// What a key of the authorizer will be: empty if it is not set, `None` if nobody tells. Kafka names these keys
    /// and hides their values, so only the revision or an agent can.
    fn authorizer_setting(&self, key: &str) -> Option<&'a str> {
        let value = match self.changes.iter().find(|change| change.key == key) {
            Some(change) => change.to.as_deref().unwrap_or_default(),
            None => self.after.get(key).map_or_else(|| self.in_files(key), String::as_str),
        };
        Some(value).filter(|value| !is_unknown(value))
    }

    fn in_files(&self, key: &str) -> &'a str {
        let agents = self.observation.brokers().filter_map(|node| node.agent.as_ref());
        if let Some(value) = agents.filter_map(|agent| agent.written.get(key).or(agent.base.get(key))).next() {
            return value;
        }
        let mut configs = self.observation.brokers().filter_map(|node| node.config.as_ref());
        if configs.any(|config| config.effective.contains_key(key)) { HIDDEN } else { "" }
    }
}

fn may_alter(principal: Option<&str>, acls: &[Acl]) -> bool {
    [AclOperation::Alter, AclOperation::AlterConfigs].into_iter().all(|operation| {
        acls.iter().any(|acl| {
            let is_ours = Some(acl.principal.as_str()) == principal || acl.principal == "User:*";
            let grants = acl.allows && [operation, AclOperation::All].contains(&acl.operation);
            is_ours && grants && acl.covers(AclResource::Cluster, "kafka-cluster")
        })
    })
}
