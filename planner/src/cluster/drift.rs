//! Where a cluster differs from its applied revision.

use jiff::Timestamp;
use kafconf_validator::{Settings, catalog, value};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::settings::Model;
use crate::settings::keys::HIDDEN;
use crate::{Layer, NodeId, Observation};

/// Where a cluster differs from its applied revision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DriftReport {
    pub drift: Vec<Drift>,
    pub unverified: Vec<Unverified>,
    pub checked_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub node: NodeId,
    pub key: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The layer at fault.
    pub source: Layer,
}

/// A value that could not be read back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Unverified {
    pub node: NodeId,
    pub key: String,
    pub reason: String,
}

/// Where the nodes differ from `applied`, the settings of the applied revision.
pub fn drift(applied: &Settings, observation: &Observation, now: Timestamp) -> DriftReport {
    let model = Model::of(observation);
    let mut report = DriftReport { drift: Vec::new(), unverified: Vec::new(), checked_at: now };
    for (key, expected) in value::resolve(model.release, applied).into_iter().filter(|(key, _)| model.has_effect(key)) {
        let setting = model.setting(&key);
        let opaque = setting.is_opaque(Some(&expected));
        for node in observation.nodes.iter().filter(|node| node.broker || catalog::acts_on_controller(&key)) {
            let slot = setting.slots.iter().find(|slot| slot.node == node.id).filter(|_| observation.is_up(node));
            let actual = slot.map(|slot| setting.actual(slot));
            let reason = match slot.zip(actual) {
                None if observation.is_up(node) => "the node does not describe its settings",
                None => "the node does not answer",
                Some((_, Some(HIDDEN))) => "Kafka does not reveal the value",
                Some((slot, _)) if opaque && !slot.agent => "Kafka does not reveal the value as it was written",
                Some((slot, actual)) if actual != Some(&expected) => {
                    let (expected, actual) = (Some(expected.clone()), actual.map(str::to_owned));
                    report.drift.push(Drift {
                        node: node.id,
                        key: key.clone(),
                        expected,
                        actual,
                        source: setting.layer(slot),
                    });
                    continue;
                }
                Some(_) if opaque || node.config.is_none() => {
                    "Kafka does not read it back; the agent says that the node started with it"
                }
                Some(_) => continue,
            };
            report.unverified.push(Unverified { node: node.id, key: key.clone(), reason: reason.to_owned() });
        }
    }
    report
}
