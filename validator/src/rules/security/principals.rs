//! Whether the authorizer lets the nodes themselves in.

use super::authorizer::{ALLOW_EVERYONE, SUPER_USERS, has_own_names, super_users};
use super::channel::{Channel, Peer};
use super::mapping::FOR_KERBEROS;
use super::tls;
use crate::catalog::classes::{AUTHORIZER, KRAFT_AUTHORIZER, ZOOKEEPER_AUTHORIZER};
use crate::config::{Config, Role};
use crate::finding::{Draft, quote};
use crate::rules::listeners::Node;
use crate::rules::quorum;
use crate::{Severity, value};

rules! {
    /// The name under which nodes reach each other is not among `super.users`.
    ///
    /// Until a controller has loaded the ACLs it answers only super users, and loading them takes a quorum. So controllers
    /// that are no super users never form one, whatever `allow.everyone.if.no.acl.found` says. For brokers and for a lone
    /// controller, ACLs can do instead, so this is a warning. A node that does not sign in is `User:ANONYMOUS`.
    NODE_NOT_SUPER_USER = "node-not-super-user", Error;
}

/// Who a node is to its peers.
enum Principal {
    Anonymous,
    /// The name is from a JAAS value, and so is never shown.
    Login(String),
    /// The name is in a certificate, a token or another file.
    Unknown,
}

pub(super) fn check(config: &Config, channels: &[Channel], drafts: &mut Vec<Draft>) {
    // A listener that the node only dials is guarded by the files of other nodes.
    for channel in channels.iter().filter(|channel| channel.is_opened) {
        drafts.extend(channel.dials.and_then(|peer| refusal(config, channel, peer, &principal(channel, channel))));
    }
}

/// What a controller's file makes of the way in which another node signs in to it.
pub(in crate::rules) fn check_between(controller: &Config, other: &Config, other_name: &str) -> Option<Draft> {
    let (server, client) = (Node::read(controller)?, Node::read(other)?);
    let to_controllers = |channel: &Channel| channel.dials == Some(Peer::Controllers);
    let server = Channel::all_of(&server).into_iter().find(to_controllers).filter(|channel| channel.is_opened)?;
    let client = Channel::all_of(&client).into_iter().find(to_controllers)?;
    // The controller's own finding says enough.
    if refusal(controller, &server, Peer::Controllers, &principal(&server, &server)).is_some() {
        return None;
    }
    let is_voter = other.role() != Some(Role::Broker);
    if !is_voter && allows_everyone(controller) {
        return None;
    }
    let draft = refusal(controller, &server, Peer::Controllers, &principal(&client, &server))?;
    let message = format!("the user of {} is no super user here, so this controller may refuse it", quote(other_name));
    let draft = Draft { message, ..draft }.help("add the `username` of that node's login for the controller listener");
    Some(if is_voter { draft } else { draft.severity(Severity::Warning) })
}

/// Who `client` is when it dials `server`.
fn principal(client: &Channel, server: &Channel) -> Principal {
    let login = || {
        let mechanism = client.dialled_with()?;
        let login = client.login(mechanism)?;
        let name = match mechanism {
            "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => login.known("username")?,
            "GSSAPI" if server.text(FOR_KERBEROS)? == "DEFAULT" => {
                login.known("principal")?.split(['/', '@']).next()?
            }
            _ => return None,
        };
        Some(Principal::Login(name.to_owned()))
    };
    match server.protocol {
        Some("PLAINTEXT") => Principal::Anonymous,
        Some("SSL") if server.text("ssl.client.auth").is_none() => Principal::Unknown,
        Some("SSL") if tls::client_auth(server).is_none_or(|auth| auth.value() == "none") => Principal::Anonymous,
        _ => login().unwrap_or(Principal::Unknown),
    }
}

fn allows_everyone(config: &Config) -> bool {
    config.entry(ALLOW_EVERYONE).is_some_and(|entry| value::boolean(entry.value()) != Some(false))
}

fn refusal(config: &Config, channel: &Channel, peer: Peer, principal: &Principal) -> Option<Draft> {
    let authorizer = config.text(AUTHORIZER)?.value;
    if ![KRAFT_AUTHORIZER, ZOOKEEPER_AUTHORIZER].contains(&authorizer) || has_own_names(channel) {
        return None;
    }
    let entry = config.entry(SUPER_USERS);
    let mut users = super_users(entry.map_or(Some(""), |entry| config.known(entry))?);
    let (is_listed, who, help) = match principal {
        Principal::Anonymous => (
            users.any(|user| user == "User:ANONYMOUS"),
            "`User:ANONYMOUS`",
            "have nodes sign in on that listener and list their user; `User:ANONYMOUS` makes a super user of everybody who does not sign in",
        ),
        Principal::Login(name) => (
            users.any(|user| user.strip_prefix("User:") == Some(name)),
            "the user of that listener's login",
            "add `User:` and that name to `super.users` on every node",
        ),
        Principal::Unknown => (
            users.any(|user| user != "User:ANONYMOUS"),
            "their own user",
            "add the nodes' principals to `super.users` on every node",
        ),
    };
    let has_several_voters = [quorum::VOTERS, "controller.quorum.bootstrap.servers"]
        .iter()
        .any(|key| config.text(key).is_some_and(|list| value::items(list.value).count() > 1));
    let stops_quorum = peer == Peer::Controllers && authorizer == KRAFT_AUTHORIZER && has_several_voters;
    if is_listed || (allows_everyone(config) && !stops_quorum) {
        return None;
    }
    let harm = if stops_quorum {
        "the controllers would never form a quorum"
    } else {
        "they are refused unless ACLs let them in"
    };
    let message =
        format!("nodes reach {} on {} as {who}, who is no super user, so {harm}", peer.name(), channel.title());
    let draft = NODE_NOT_SUPER_USER.at_value_or_absent(entry, SUPER_USERS, message);
    Some(draft.severity(if stops_quorum { Severity::Error } else { Severity::Warning }).help(help))
}
