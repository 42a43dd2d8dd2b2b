//! Nodes that must be accounted for, whether or not the cluster lists them.

use kafconf_planner::NodeId;
use kafconf_validator::Settings;

use crate::address::Address;

/// An entry of the inventory, from an agent or an earlier look.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Known {
    pub id: NodeId,
    pub broker: bool,
    pub controller: bool,
    /// `host:port` of a broker's client listener, or else of the controller listener. The metadata's address wins.
    pub address: Option<String>,
}

impl Known {
    /// A node's roles and its likely address, from its own file.
    pub fn from_base(id: NodeId, base: &Settings) -> Self {
        let list = |key: &str| items(base.get(key).map(String::as_str));
        let controller = list("process.roles").any(|role| role == "controller");
        let broker = !controller || list("process.roles").any(|role| role == "broker");
        let is_for_controllers = |listener: &str| {
            let name = listener.split("://").next().unwrap_or_default();
            list("controller.listener.names").any(|controllers| controllers.eq_ignore_ascii_case(name))
        };
        let as_voter = voters(base.get("controller.quorum.voters").map(String::as_str))
            .filter(|(voter, _)| !broker && *voter == id)
            .map(|(_, address)| address);
        let listeners = list("advertised.listeners")
            .chain(list("listeners"))
            .filter(|listener| is_for_controllers(listener) != broker)
            .filter_map(|listener| listener.parse::<Address>().ok());
        let address = as_voter.chain(listeners).find(|address| !matches!(address.host.as_str(), "0.0.0.0" | "::"));
        Self { id, broker, controller, address: address.map(|address| address.to_string()) }
    }
}

/// The items of a comma-separated setting.
pub(crate) fn items(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// The entries of `controller.quorum.voters`.
pub(crate) fn voters(list: Option<&str>) -> impl Iterator<Item = (NodeId, Address)> {
    items(list).filter_map(|voter| {
        let (id, address) = voter.split_once('@')?;
        Some((id.parse().ok()?, address.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn known(base: &str) -> (bool, bool, Option<String>) {
        let known = Known::from_base(2, &kafconf_validator::settings(base.as_bytes()));
        (known.broker, known.controller, known.address)
    }

    #[test]
    fn a_broker_is_asked_on_a_client_listener() {
        let base = "process.roles=controller, broker\ncontroller.listener.names=C\ncontroller.quorum.voters=2@k2:1\n\
                    listeners=C://k2:1,A://k2:2";
        assert_eq!(known(base), (true, true, Some("k2:2".into())));
        assert_eq!(known("listeners=A://:2\nadvertised.listeners=A://k2:3"), (true, false, Some("k2:3".into())));
    }

    #[test]
    fn a_controller_is_asked_where_the_voters_find_it() {
        let base = "process.roles=controller\ncontroller.listener.names=C\nlisteners=C://:1\n\
                    controller.quorum.voters=1@k1:1,2@k2:1";
        assert_eq!(known(base), (false, true, Some("k2:1".into())));
    }

    #[test]
    fn a_wildcard_is_no_address() {
        assert_eq!(known("listeners=A://0.0.0.0:2,B://:3"), (true, false, None));
    }
}
