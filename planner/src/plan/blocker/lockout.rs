//! Changes after which kafconf could not get in to undo them.

use kafconf_validator::catalog::verdict::is_unknown;
use kafconf_validator::{HIDDEN, Settings};

use crate::plan::risk::foresight::running_values;
use crate::plan::risk::{Acl, AclOperation, AclResource, listeners};
use crate::settings::keys::number;
use crate::{Access, Blocker, BlockerCode, Change, Observation};

const AUTHORIZER: &str = "authorizer.class.name";
const OPEN_WITHOUT_ACL: &str = "allow.everyone.if.no.acl.found";
const SUPER_USERS: &str = "super.users";

/// Changes after which kafconf could not get in to undo them. `after` holds what the brokers would then run.
///
/// Only a certain lockout is a blocker. One that may or may not come is a risk, and a rollout tries it on a canary.
pub fn of_lockouts(changes: &[Change], after: &Settings, observation: &Observation) -> Vec<Blocker> {
    let way_in = WayIn::new(changes, after, observation);
    let changed = changes.iter().filter(|change| change.from != change.to);
    changed.filter_map(|change| Some(lockout(change, way_in.closed_by(change)?))).collect()
}

/// The lockouts that depend on which ACLs there are. Kafka lists those only when asked, so `of_lockouts` cannot tell.
pub fn acl_lockouts(changes: &[Change], observation: &Observation, acls: &[Acl]) -> Vec<Blocker> {
    let mut after = running_values(observation);
    after.extend(changes.iter().filter_map(|change| Some((change.key.clone(), change.to.clone()?))));
    let way_in = WayIn::new(changes, &after, observation);
    let Some(principal) = way_in.principal_left_to_acls().filter(|principal| !may_alter(principal, acls)) else {
        return Vec::new();
    };
    let cause = format!(
        "no ACL gives {principal} Alter and AlterConfigs on the cluster. Add those, or list it in {SUPER_USERS}"
    );
    let closes =
        |change: &&Change| change.from != change.to && [OPEN_WITHOUT_ACL, SUPER_USERS].contains(&change.key.as_str());
    changes.iter().find(closes).map(|change| lockout(change, cause)).into_iter().collect()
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
        let (named, key) = match listeners::named_in(&change.key) {
            Some(name) => (Some(name), change.key.split_once(&format!(".{name}."))?.1),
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
                let principal = self.principal_left_to_acls()?;
                Some(format!("it would depend on ACLs that it cannot check. Keep {principal} in {SUPER_USERS}"))
            }
            _ => None,
        }
    }

    /// kafconf's principal, if it is certain that only ACLs could let it in afterwards.
    fn principal_left_to_acls(&self) -> Option<String> {
        let principal = match &self.access.user {
            Some(user) => format!("User:{user}"),
            None if self.access.sasl_mechanism.is_none() && !self.access.client_certificate => {
                "User:ANONYMOUS".to_owned()
            }
            // The broker makes the name from a certificate or a token.
            None => return None,
        };
        let authorizes = self.after.get(AUTHORIZER).is_some_and(|class| !class.is_empty());
        let is_open = self.authorizer_setting(OPEN_WITHOUT_ACL)?.eq_ignore_ascii_case("true");
        let is_super = self.authorizer_setting(SUPER_USERS)?.split(';').any(|user| user.trim() == principal);
        (authorizes && !is_open && !is_super).then_some(principal)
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

fn may_alter(principal: &str, acls: &[Acl]) -> bool {
    [AclOperation::Alter, AclOperation::AlterConfigs].into_iter().all(|operation| {
        acls.iter().any(|acl| {
            let is_ours = acl.principal == principal || acl.principal == "User:*";
            let grants = acl.allows && [operation, AclOperation::All].contains(&acl.operation);
            is_ours && grants && acl.covers(AclResource::Cluster, "kafka-cluster")
        })
    })
}
