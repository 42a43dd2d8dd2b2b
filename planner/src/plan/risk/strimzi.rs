//! Strimzi's operator takes back every dynamic setting that its `Kafka` resource lacks, every two minutes.

use crate::{Node, Observation, Risk, RiskCode, Step, StepKind};

/// The risk of setting overrides on a cluster that Strimzi manages.
pub fn of_strimzi(steps: &[Step], observation: &Observation) -> Option<Risk> {
    if steps.iter().all(|step| step.kind != StepKind::Alter) {
        return None;
    }
    let sign = observation.brokers().find_map(sign_of_strimzi)?;
    let message = format!(
        "Strimzi seems to manage this cluster, going by {sign}. Its operator undoes a live change within two minutes, \
         whatever that does to the data. Make the change in its `Kafka` resource"
    );
    Some(Risk::new(RiskCode::StrimziReverts, message))
}

/// Something that the operator puts in every broker's file. Its libraries alone are no sign, since others use them too.
fn sign_of_strimzi(node: &Node) -> Option<&'static str> {
    let values = &node.config.as_ref()?.effective;
    let is = |key: &str, name: &str| values.get(key).is_some_and(|value| value.as_deref() == Some(name));
    if values.keys().any(|key| key.starts_with("config.providers.strimzi")) {
        Some("its config providers")
    } else if is("inter.broker.listener.name", "REPLICATION-9091") {
        Some("its listener REPLICATION-9091")
    } else if is("controller.listener.names", "CONTROLPLANE-9090") {
        Some("its listener CONTROLPLANE-9090")
    } else {
        None
    }
}
