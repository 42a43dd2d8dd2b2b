//! The words of the table of verdicts.

use serde::{Deserialize, Serialize};

/// Which KRaft roles read a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReadBy {
    Brokers,
    Controllers,
    Both,
}

/// A kind of harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    /// Worth knowing, and no reason to stop.
    Caveat,
    Slows,
    /// Requests that succeed today fail, or wait until they time out.
    RefusesClients,
    NarrowsAccess,
    /// Nodes exit, are fenced, fall out of sync or run out of something.
    DisruptsNodes,
    /// Nodes with the old and the new value cannot work together. The text says how to split the change.
    NeedsAllNodes,
    /// Brokers stop without handing over their leaderships.
    StopsAbruptly,
    FewerCopies,
    /// It depends on each topic's replicas, so the planner judges it.
    LessHeadroom,
    /// Going back shows them again, unless retention has taken them meanwhile.
    HidesTieredRecords,
    DeletesRecords,
    DeletesOffsets,
    ChangesCleanup,
    ElectsUnclean,
    /// Something other than records or offsets is forgotten, or written otherwise for good.
    LosesState,
    FixesFormat,
}

/// Whom a harm meets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Whom {
    Clients,
    Nodes,
    /// The topics that have no value of their own.
    Topics,
    /// Of those, the ones whose cleanup policy has `delete`.
    ExpiringTopics,
    /// Of those, the ones whose cleanup policy has `compact`.
    CompactedTopics,
    TieredTopics,
    Groups,
    ClassicGroups,
    /// Groups on the newer protocol, which Kafka calls `consumer`.
    ConsumerGroups,
    ShareGroups,
    StreamsGroups,
    Transactions,
    /// Those who connect to a listener with TLS.
    Tls,
    Sasl,
    Kerberos,
    Oauth,
    /// Everybody, if there is an authorizer.
    Acls,
}

impl ReadBy {
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Brokers => "brokers",
            Self::Controllers => "controllers",
            Self::Both => "brokers and controllers",
        }
    }
}

impl Harm {
    /// Whether a note says enough.
    pub fn is_minor(self) -> bool {
        matches!(self, Self::Caveat | Self::Slows)
    }

    /// Whether putting the old value back does not undo it.
    pub fn is_lasting(self) -> bool {
        matches!(
            self,
            Self::DeletesRecords
                | Self::DeletesOffsets
                | Self::ChangesCleanup
                | Self::ElectsUnclean
                | Self::LosesState
                | Self::FixesFormat
        )
    }

    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Caveat => "note",
            Self::Slows => "slows",
            Self::RefusesClients => "refuses clients",
            Self::NarrowsAccess => "narrows access",
            Self::DisruptsNodes | Self::StopsAbruptly => "disrupts nodes",
            Self::NeedsAllNodes => "all nodes at once",
            Self::FewerCopies | Self::LessHeadroom => "replication",
            Self::HidesTieredRecords => "hides data",
            Self::DeletesRecords | Self::ChangesCleanup | Self::ElectsUnclean => "loses data",
            Self::DeletesOffsets | Self::LosesState => "loses state",
            Self::FixesFormat => "no way back",
        }
    }
}
