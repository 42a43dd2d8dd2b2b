//! The blockers, by their codes.

use kafconf_validator::vocabulary;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, EnumMessage};
use utoipa::ToSchema;

use crate::NodeId;

/// A reason why a plan cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Blocker {
    pub code: BlockerCode,
    /// The cause and the way out.
    pub message: String,
    #[serde(default)]
    pub nodes: Vec<NodeId>,
}

vocabulary! {
    #[derive(EnumMessage)]
    pub enum BlockerCode in "kebab-case" or Unrecognized {
        /// The cluster cannot make the change.
        #[strum(message = "kafconf has no safe way to make a change on this cluster: it takes a restart and no \
                           agent runs there, or Kafka would refuse it. Run `kafconf agent` on each node, or leave \
                           the key out.")]
        UnsupportedChange,
        /// The change would shut kafconf out of the cluster.
        #[strum(message = "The change would shut kafconf out, so that it could not be undone: a connection limit, \
                           its SASL mechanism, client certificates or ACLs. Give kafconf a way in that outlasts the \
                           change first.")]
        Lockout,
        /// Neither Kafka nor an agent answers on a node.
        #[strum(message = "Neither Kafka nor an agent answers on a node, so nobody knows what it runs or holds. \
                           Bring back the node, or its agent, which lets a rollout repair it.")]
        NodeUnreachable,
        /// An ACL hides partitions.
        #[strum(message = "The brokers hold partitions that kafconf may not describe, so an unsafe stop could look \
                           safe. Grant its principal `Describe` and `DescribeConfigs` on every topic.")]
        HiddenPartitions,
        /// A call that the plan depends on failed or was refused.
        #[strum(message = "A call that the plan depends on failed or was refused, and what is unknown counts as \
                           unsafe. Mend what the message names; a refusal usually means a missing ACL.")]
        CannotObserve,
        /// A restart would make a node drop its overrides, or has done so.
        #[strum(message = "A node that starts with a thread count's override more than double or under half of its \
                           file's value ignores every override, retention included. Set that key in the revision, \
                           so that the files get it.")]
        OverridesDropped,
        /// A node would be left with, or restarted from, a file that Kafka does not start from.
        #[strum(message = "Kafka would not start from the file that a node would have: its base file is wrong, or \
                           contradicts the revision, or the changes have no order that keeps every state on the way \
                           valid. Correct the base file, or set every key that the message names in the revision.")]
        UnbootableFile,
        /// Kafka would not start from a node's base file, so its agent keeps the last good one.
        #[strum(message = "A node that would restart has a base file that is missing, is another node's, has an \
                           error, or has kept Kafka from coming up. Its agent keeps the last good one in use, so the \
                           node is safe. Correct the base file, or take the edit back; any change makes the agent \
                           try it again. Live changes, repairs and rollbacks are not held up.")]
        UnbootableBase,
        /// MSK does not take an update in the cluster's present state.
        #[strum(message = "MSK updates only a cluster that is `ACTIVE`. Wait until its present operation has ended.")]
        ClusterBusy,
        /// Tiered storage would be turned off under topics that use it.
        #[strum(message = "A broker starts without tiered storage whatever its topics hold there, and consumers then \
                           no longer find those records. Delete the tiered topics first, or set \
                           `remote.storage.enable=false` with `remote.log.delete.on.disable=true` on each, which \
                           deletes their remote records.")]
        TieredTopics,
        /// A listener that nodes or kafconf use would go, or move.
        #[strum(message = "Brokers replicate through one listener, reach the controllers through another, and kafconf \
                           connects to one. A node without it is cut off. Add the new listener in one revision, move its \
                           users over in the next, and remove the old one in a third.")]
        ListenerInUse,
        /// A node's agent has no hook of that name.
        #[strum(message = "The service sends only a hook's name, and each agent knows its own command for it. Start the \
                           agent with `--hook NAME=COMMAND`, or leave that node out.")]
        HookMissing,
        /// A node that was named is cordoned.
        #[strum(message = "kafconf leaves a cordoned node alone. Run `kafconf node uncordon`, or leave the node out.")]
        NodeCordoned,
    }
}

impl Blocker {
    pub fn new(code: BlockerCode, message: String) -> Self {
        Self { code, message, nodes: Vec::new() }
    }
}

impl BlockerCode {
    pub const ALL: [Self; Self::COUNT] = Self::KNOWN;

    /// Its stable name.
    pub fn code(self) -> &'static str {
        self.as_str()
    }

    /// The cause, and the way out.
    pub fn explanation(self) -> &'static str {
        self.get_message().unwrap_or("A newer kafconf has added this blocker. Its message in the plan says more.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_blocker_has_an_explanation() {
        for code in BlockerCode::ALL {
            assert!(code.get_message().is_some(), "{code} needs `#[strum(message = ...)]`");
        }
    }
}
