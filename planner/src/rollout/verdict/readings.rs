//! What the signals measure, as data beside an observation.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{NodeId, PartitionId, SignalState};

/// What a rollout wants measured at its next look. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WantedReadings {
    /// Open a new connection to each broker.
    pub connections: bool,
    /// Run the probe if the cluster has it on, and ask the monitors.
    pub probe_and_monitors: bool,
    /// Read the offsets of these partitions, and what groups have committed for them.
    pub partitions: Vec<PartitionId>,
}

/// What was measured. Whatever was not wanted is absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Readings {
    /// By broker.
    pub connections: BTreeMap<NodeId, Reading>,
    /// An error says why no offset at all could be read.
    pub offsets: Option<Result<Offsets, String>>,
    /// The latest finished round through each broker. It is empty until the first, and `None` if the probe is off.
    pub probe: Option<BTreeMap<NodeId, Reading>>,
    /// Every monitor of the cluster.
    pub monitors: Vec<MonitorReading>,
}

/// The result of one attempt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// It says nothing of a change that was made after this.
    pub began_at: Timestamp,
    /// `Harmed` if the attempt was refused, failed or was too slow; `Unknown` if it could not be made.
    pub state: SignalState,
    /// The values, or the other side's own error. It holds no secret.
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MonitorReading {
    pub name: String,
    pub advisory: bool,
    /// `None` until its first answer or time-out.
    pub latest: Option<Reading>,
}

/// Where logs and groups stand. No record is read for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets {
    pub at: Timestamp,
    pub partitions: BTreeMap<PartitionId, PartitionOffsets>,
    /// An error says why the groups could not be read.
    pub commits: Result<Vec<Commit>, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PartitionOffsets {
    /// The end of what consumers may read. `None` if no leader told it.
    pub high_watermark: Option<i64>,
    /// Where each replica's own log ends, the leader's included. A replica that did not tell is absent.
    pub log_ends: BTreeMap<NodeId, i64>,
}

/// A group's committed offset in one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub group: String,
    pub coordinator: NodeId,
    pub partition: PartitionId,
    pub offset: i64,
}
