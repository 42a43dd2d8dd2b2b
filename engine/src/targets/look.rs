//! One look at a cluster of either kind, for people to read.

use kafconf_openapi::LOCAL_CLUSTER;
use kafconf_planner::{
    ClusterStatus, Depth, Drift, DriftReport, Gap, Import, Ledger, Observation, ValueGrid, msk, survey,
};
use kafconf_registry::{ClusterRecord, now};
use kafconf_validator::{KafkaVersion, Platform, Settings};

use crate::{Error, Result};

/// One look at a cluster.
pub(crate) enum ClusterLook {
    Kafka(Observation),
    Msk(Box<msk::Snapshot>, Option<Observation>),
}

impl ClusterLook {
    /// A look that could not be taken.
    pub fn failed(message: String) -> Self {
        Self::Kafka(denied_observation(Depth::Nodes, message))
    }

    /// Fails if nothing answers. On MSK, its API has.
    pub fn require_answer(&self) -> Result<()> {
        match self {
            Self::Kafka(observation) => super::kafka::require_answer(observation),
            Self::Msk(..) => Ok(()),
        }
    }

    /// The platform and version of a configuration that is first made for this cluster.
    pub fn terms(&self, cluster: &ClusterRecord) -> (Platform, KafkaVersion) {
        match self {
            Self::Msk(snapshot, _) => (snapshot.platform(), snapshot.version.clone()),
            Self::Kafka(observation) => {
                let platform = if cluster.info.name == LOCAL_CLUSTER { Platform::Msk } else { Platform::Kafka };
                (platform, observation.release().map(Into::into).unwrap_or_default())
            }
        }
    }

    /// What Kafka's own protocol showed, unless the cluster is on MSK and has no bootstrap address.
    pub fn observation(&self) -> Option<&Observation> {
        match self {
            Self::Kafka(observation) => Some(observation),
            Self::Msk(_, brokers) => brokers.as_ref(),
        }
    }

    pub fn observation_mut(&mut self) -> Option<&mut Observation> {
        match self {
            Self::Kafka(observation) => Some(observation),
            Self::Msk(_, brokers) => brokers.as_mut(),
        }
    }

    /// Whether it is a look at anything, as against one that could not be taken.
    pub fn shows_nodes(&self) -> bool {
        self.observation().is_none_or(|observation| observation.nodes.iter().any(|node| node.answers))
    }

    /// What MSK itself is doing to the brokers, if anything.
    pub fn busy(&self) -> Option<String> {
        let Self::Msk(snapshot, _) = self else { return None };
        (!snapshot.cluster.is_active()).then(|| format!("the cluster is {}", snapshot.cluster.describe_state()))
    }

    /// Every node is there, and nobody else is at work on them.
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Kafka(observation) => observation.is_whole(),
            Self::Msk(snapshot, brokers) => snapshot.cluster.is_active() && brokers.iter().all(Observation::is_whole),
        }
    }

    pub fn status(&self) -> ClusterStatus {
        match self {
            Self::Kafka(observation) => survey::status(observation, now()),
            Self::Msk(snapshot, brokers) => msk::status(snapshot, brokers.as_ref(), now()),
        }
    }

    pub fn drift(&self, applied: &Settings) -> DriftReport {
        match self {
            Self::Kafka(observation) => survey::drift(applied, observation, now()),
            Self::Msk(snapshot, brokers) => msk::drift(applied, snapshot, brokers.as_ref(), now()),
        }
    }

    /// Where keys are in force that were set after the ledger's backup was taken.
    pub fn stray_drift(&self, ledger: &Ledger, applied: &Settings) -> Vec<Drift> {
        match self {
            Self::Kafka(observation) => ledger.stray_drift(applied, observation),
            // What a live rollout has left behind when it stopped short.
            Self::Msk(_, Some(brokers)) if !ledger.restored => ledger.stray_drift(applied, brokers),
            Self::Msk(snapshot, _) => {
                let brokers: Vec<_> = self.status().nodes.iter().map(|node| node.id).collect();
                ledger.stray_drift_on_msk(applied, snapshot, &brokers)
            }
        }
    }

    pub fn values(&self, applied: &Settings) -> ValueGrid {
        match self {
            Self::Kafka(observation) => survey::values(applied, observation),
            Self::Msk(snapshot, brokers) => msk::values(applied, snapshot, brokers.as_ref()),
        }
    }

    /// Fails if it would have to come from brokers of which one does not answer.
    pub fn import(&self) -> Result<Import> {
        let observation = match self {
            Self::Kafka(observation) => observation,
            Self::Msk(snapshot, brokers) => return Ok(msk::import(snapshot, brokers.as_ref())),
        };
        if let Some(node) = observation.brokers().find(|node| node.config.is_none()) {
            let why = node.silence.as_ref().or(observation.gaps.first().map(|gap| &gap.message));
            let why = why.map_or("it does not answer", String::as_str);
            return Err(Error::ClusterUnreachable(format!("cannot read the settings of node {}: {why}", node.id)));
        }
        Ok(survey::import(observation))
    }
}

/// An observation that shows nothing, for a reason that waiting does not remove.
pub(super) fn denied_observation(depth: Depth, message: String) -> Observation {
    Observation { gaps: vec![Gap { denied: true, message }], ..Observation::empty(depth) }
}
