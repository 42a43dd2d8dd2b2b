//! Rollouts, as MSK's cluster operations. `VERSION` picks between MSK's first and second shape of a call.

use kafconf_engine::Error;
use kafconf_openapi::{ClusterInfo, Page, RestartRequest, Role, RolloutFilter};
use kafconf_planner::{Maintenance, NodeRole, RevisionRef, Risk, Rollout, RolloutState, Step, StepState};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{MskError, Reply};
use super::request::{Call, merged, reply, reply_page, time};
use super::{arn, clusters};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    configuration_info: ConfigurationInfo,
    current_version: String,
}

#[derive(Deserialize)]
struct ConfigurationInfo {
    arn: String,
    revision: i64,
}

/// UpdateClusterConfiguration. Like MSK, it looks at the configuration only after the cluster.
pub async fn start(call: Call) -> Reply {
    let Start { configuration_info, current_version } = call.body()?;
    let cluster = clusters::find(&call, Role::Viewer, call.path("arn")).await?.info;
    let named = arn::configuration(&configuration_info.arn).ok_or(MskError::invalid("configurationInfo"))?;
    let revision = configuration_info.revision.try_into().unwrap_or(0);
    let target = RevisionRef { configuration: named.name.to_owned(), revision };
    match call.engine.start_at_version(&call.caller, &cluster.name, &current_version, target, named.uid).await {
        Ok(rollout) => started(&call, &cluster, &rollout),
        Err(Error::PlanStale) => Err(MskError::stale_version()),
        Err(Error::RisksNotAccepted(risks)) => Err(risks_refused(&cluster, &risks, "apply").about("configurationInfo")),
        Err(error) => Err(error.into()),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reboot {
    broker_ids: Vec<String>,
}

/// RebootBroker. Like MSK, it takes one broker at a time.
pub async fn reboot(call: Call) -> Reply {
    let Reboot { broker_ids } = call.body()?;
    let cluster = clusters::find(&call, Role::Viewer, call.path("arn")).await?.info;
    let [broker] = broker_ids.as_slice() else {
        return Err(MskError::bad_request("Give the id of exactly one broker.").about("brokerIds"));
    };
    let request = RestartRequest {
        nodes: vec![broker.parse().map_err(|_| MskError::invalid("brokerIds"))?],
        role: Some(NodeRole::Broker),
        accept: cluster.accepted_risks.clone(),
        ..RestartRequest::default()
    };
    match call.engine.restart(&call.caller, &cluster.name, request, None).await {
        Ok(rollout) => started(&call, &cluster, &rollout),
        Err(Error::RisksNotAccepted(risks)) => Err(risks_refused(&cluster, &risks, "restart").about("brokerIds")),
        Err(error) => Err(error.into()),
    }
}

pub fn is_reboot(rollout: &Rollout) -> bool {
    rollout.maintenance == Some(Maintenance::Restart)
}

fn started(call: &Call, cluster: &ClusterInfo, rollout: &Rollout) -> Reply {
    reply(json!({
        "clusterArn": call.region.cluster(cluster),
        "clusterOperationArn": call.region.operation(cluster, &rollout.id),
    }))
}

pub async fn describe<const VERSION: u8>(call: Call) -> Reply {
    let (named, id) = arn::operation(call.path("arn")).ok_or(MskError::invalid("clusterOperationArn"))?;
    let rollout = call.engine.rollout(&call.caller, id).await?;
    let cluster = call.engine.cluster_record(&call.caller, Role::Viewer, &rollout.cluster).await?.info;
    if (named.name, named.uid) != (&cluster.name, &cluster.uid) {
        return Err(MskError::not_found("clusterOperationArn"));
    }
    reply(json!({"clusterOperationInfo": operation_json(&call, &cluster, &rollout, VERSION).await?}))
}

pub async fn list<const VERSION: u8>(call: Call) -> Reply {
    const MEMBER: &str = "clusterOperationInfoList";
    let cluster = clusters::find(&call, Role::Viewer, call.path("arn")).await?.info;
    let filter = RolloutFilter { cluster: Some(cluster.name.clone()), ..RolloutFilter::default() };
    let page = call.engine.rollouts(&call.caller, &filter, &call.page(MEMBER)?).await?;
    let mut items = Vec::new();
    for rollout in &page.items {
        items.push(match VERSION {
            1 => operation_json(&call, &cluster, rollout, VERSION).await?,
            _ => summary_json(&call, &cluster, rollout, VERSION),
        });
    }
    reply_page(MEMBER, Page { items, next_cursor: page.next_cursor })
}

/// `command` is the CLI's for the same work.
fn risks_refused(cluster: &ClusterInfo, risks: &[Risk], command: &str) -> MskError {
    let harms: Vec<_> = risks.iter().map(|risk| format!("[{}] {}", risk.code, risk.message)).collect();
    // The setting replaces its list, so the command has to repeat what is accepted already.
    let codes: std::collections::BTreeSet<_> =
        risks.iter().map(|risk| &risk.code).chain(&cluster.accepted_risks).collect();
    let flags: String = codes.iter().map(|code| format!(" --accept {code}")).collect();
    MskError::bad_request(format!(
        "The update has risks that are not among the cluster's accepted risks: {}. An admin can accept them for every \
         caller of /msk with `kafconf cluster set {}{flags}`, or an operator once with `kafconf {command} --accept`.",
        harms.join("; "),
        cluster.name,
    ))
}

fn summary_json(call: &Call, cluster: &ClusterInfo, rollout: &Rollout, version: u8) -> Value {
    let (kind, work) = match rollout.maintenance {
        None => ("UPDATE_CLUSTER_CONFIGURATION", "UPDATE"),
        Some(Maintenance::Restart) => ("REBOOT_NODE", "REBOOT"),
        Some(_) => ("UPDATE_SECURITY", "UPDATE"),
    };
    let state = match rollout.state {
        RolloutState::Pending => "PENDING".to_owned(),
        RolloutState::Running | RolloutState::Paused | RolloutState::Unrecognized(_) => format!("{work}_IN_PROGRESS"),
        RolloutState::Succeeded => format!("{work}_COMPLETE"),
        RolloutState::Failed | RolloutState::RolledBack | RolloutState::Aborted => format!("{work}_FAILED"),
    };
    let common = json!({
        "clusterArn": call.region.cluster(cluster),
        "endTime": rollout.finished_at.map(time),
        "operationArn": call.region.operation(cluster, &rollout.id),
        "operationState": state,
        "operationType": kind,
    });
    let own = match version {
        1 => json!({"clientRequestId": rollout.id, "creationTime": time(rollout.created_at)}),
        _ => json!({"clusterType": "PROVISIONED", "startTime": time(rollout.created_at)}),
    };
    merged(common, own)
}

async fn operation_json(call: &Call, cluster: &ClusterInfo, rollout: &Rollout, version: u8) -> Result<Value, MskError> {
    let target = match &rollout.target {
        // A restart names the applied revision too, and does not bring it.
        Some(target) if rollout.maintenance.is_none() => {
            let uid = call.engine.configuration_uid(&target.configuration, rollout.created_at).await?;
            let arn = uid.map(|uid| call.region.configuration(&target.configuration, &uid));
            arn.map(|arn| json!({"arn": arn, "revision": target.revision}))
        }
        _ => None,
    };
    let details = json!({
        "operationSteps": rollout.steps.iter().map(step_json).collect::<Vec<_>>(),
        "sourceClusterInfo": {},
        "targetClusterInfo": {"configurationInfo": target},
    });
    let failed = rollout.state.is_final() && rollout.state != RolloutState::Succeeded;
    let error =
        failed.then(|| json!({"errorCode": rollout.state.name().to_uppercase(), "errorString": rollout.reason}));
    let operation = merged(summary_json(call, cluster, rollout, version), json!({"errorInfo": error}));
    Ok(merged(operation, if version == 1 { details } else { json!({"provisioned": details}) }))
}

fn step_json(step: &Step) -> Value {
    let status = match step.state {
        StepState::Pending | StepState::Unrecognized(_) => "PENDING",
        StepState::Running => "IN_PROGRESS",
        StepState::Done => "SUCCEEDED",
        StepState::Failed => "FAILED",
        StepState::Skipped => "SKIPPED",
    };
    json!({"stepName": step.summary, "stepInfo": {"stepStatus": status}})
}
