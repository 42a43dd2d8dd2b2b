//! The risks, by the codes under which they are accepted.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Exposure;

/// Harm that a person may accept by its code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Risk {
    pub code: RiskCode,
    pub message: String,
    #[serde(default)]
    pub topics: Vec<String>,
    /// As `topic-3`, where the risk concerns only some partitions of a topic.
    #[serde(default)]
    pub partitions: Vec<String>,
    /// For `retention-shortened`: the topics that lose records now.
    #[serde(default)]
    pub exposure: Vec<Exposure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RiskCode {
    AlreadyUnhealthy,
    CleanupPolicyChanged,
    MinIsrAboveReplicas,
    MinIsrLowered,
    NoIsrHeadroom,
    OffsetsRetentionShortened,
    RetentionShortened,
    SingleReplicaOffline,
    SmallQuorum,
    UncleanElection,
}

impl Risk {
    pub fn new(code: RiskCode, message: String) -> Self {
        Self { code, message, topics: Vec::new(), partitions: Vec::new(), exposure: Vec::new() }
    }
}

impl RiskCode {
    pub const ALL: [Self; 10] = [
        Self::AlreadyUnhealthy,
        Self::CleanupPolicyChanged,
        Self::MinIsrAboveReplicas,
        Self::MinIsrLowered,
        Self::NoIsrHeadroom,
        Self::OffsetsRetentionShortened,
        Self::RetentionShortened,
        Self::SingleReplicaOffline,
        Self::SmallQuorum,
        Self::UncleanElection,
    ];

    /// The stable name by which it is accepted.
    pub fn code(self) -> &'static str {
        match self {
            Self::AlreadyUnhealthy => "already-unhealthy",
            Self::CleanupPolicyChanged => "cleanup-policy-changed",
            Self::MinIsrAboveReplicas => "min-isr-above-replicas",
            Self::MinIsrLowered => "min-isr-lowered",
            Self::NoIsrHeadroom => "no-isr-headroom",
            Self::OffsetsRetentionShortened => "offsets-retention-shortened",
            Self::RetentionShortened => "retention-shortened",
            Self::SingleReplicaOffline => "single-replica-offline",
            Self::SmallQuorum => "small-quorum",
            Self::UncleanElection => "unclean-election",
        }
    }

    /// What happens, and how to avoid it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::AlreadyUnhealthy => {
                "A signal that would watch the rollout is bad, or cannot be read, before anything has changed, so it \
                 could not tell whether the change does harm. Mend what it names. If the change is the cure, accept \
                 the risk: that signal then counts only once it has been well."
            }
            Self::CleanupPolicyChanged => {
                "Adding `compact` to the cleanup policy removes older records of each key and refuses records without \
                 one. Adding `delete` removes records past their retention. Neither can be undone. Give each topic \
                 that must not change a `cleanup.policy` of its own first."
            }
            Self::MinIsrAboveReplicas => {
                "Some partitions have fewer replicas, or fewer in sync, than the new `min.insync.replicas`. They refuse \
                 `acks=all` writes, or on newer releases take them without the durability that the setting promises. \
                 Add replicas, or give those topics a `min.insync.replicas` of their own first."
            }
            Self::MinIsrLowered => {
                "With a lower `min.insync.replicas`, an `acks=all` write is acknowledged with fewer copies, so fewer \
                 failures can lose it. Give topics that need the old guarantee a value of their own first."
            }
            Self::NoIsrHeadroom => {
                "Where the replication factor is not above `min.insync.replicas`, no replica can be spared. While one \
                 broker restarts or is down, `acks=all` writes fail, offset commits stall and `acks=1` records stay \
                 hidden from consumers. Keep one more replica than writes need."
            }
            Self::OffsetsRetentionShortened => {
                "Consumer groups that have been empty for longer than the new `offsets.retention.minutes` lose their \
                 committed offsets for good, and start again from their `auto.offset.reset`. Check for idle groups first."
            }
            Self::RetentionShortened => {
                "Kafka deletes what falls outside the new retention at its next check, on every broker, so no canary \
                 protects and no rollback brings it back. Let lagging groups catch up, or give topics that must keep \
                 their records a retention of their own first."
            }
            Self::SingleReplicaOffline => {
                "A partition with one replica can be neither read nor written while its broker restarts. Raise its \
                 replication factor first, or accept the outage."
            }
            Self::SmallQuorum => {
                "A quorum of one or two controllers has no majority while one restarts. Meanwhile no leader is elected \
                 and no metadata changes. Run three controllers, or accept the outage."
            }
            Self::UncleanElection => {
                "With unclean leader election, a replica that is behind may become leader when no in-sync one is left. \
                 The records that it lacks are then lost, acknowledged or not. Turn it on only for the topics that \
                 prefer availability to their data."
            }
        }
    }
}

impl fmt::Display for RiskCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

impl FromStr for RiskCode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|code| code.code() == text)
            .ok_or_else(|| format!("{text:?} is not a risk; the risks are {}", Self::ALL.map(Self::code).join(", ")))
    }
}
