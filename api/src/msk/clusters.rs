//! Clusters and their nodes. `VERSION` picks between MSK's first and second shape of a call.

use futures_util::future::try_join_all;
use kafconf_engine::{ClusterRecord, ClusterView};
use kafconf_openapi::{Page, PageQuery, Role};
use kafconf_planner::{NodeStatus, RolloutState};
use serde_json::{Value, json};

use super::error::{MskError, Reply};
use super::operations::is_reboot;
use super::request::{Call, merged, reply, reply_page, time};
use super::{arn, version_name};

pub async fn describe<const VERSION: u8>(call: Call) -> Reply {
    reply(json!({"clusterInfo": cluster_json(&call, &view(&call, call.path("arn")).await?, VERSION)}))
}

pub async fn list<const VERSION: u8>(call: Call) -> Reply {
    const MEMBER: &str = "clusterInfoList";
    let PageQuery { mut cursor, limit } = call.page(MEMBER)?;
    let limit = limit.unwrap_or_default() as usize;
    let prefix = call.query("clusterNameFilter").unwrap_or_default();
    let serverless = call.query("clusterTypeFilter").is_some_and(|kind| kind.eq_ignore_ascii_case("serverless"));

    // A page is cut from what the filters let through. One name more than it holds tells that another follows.
    let mut names = Vec::new();
    while names.len() <= limit && !serverless {
        let stored = call.engine.cluster_records(&call.caller, &PageQuery { cursor, limit: None }).await?;
        names.extend(stored.items.into_iter().map(|record| record.info.name).filter(|name| name.starts_with(prefix)));
        cursor = stored.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    let has_more = names.len() > limit;
    names.truncate(limit);
    let views = try_join_all(names.iter().map(|name| call.engine.cluster_view(&call.caller, name))).await?;
    let items = views.iter().map(|view| cluster_json(&call, view, VERSION)).collect();
    let next_cursor = if has_more { names.last().cloned() } else { None };
    reply_page(MEMBER, Page { items, next_cursor })
}

pub async fn list_nodes(call: Call) -> Reply {
    let view = view(&call, call.path("arn")).await?;
    let node = |node: &NodeStatus| {
        let host = node.address.as_deref().and_then(|address| address.rsplit_once(':')).map(|(host, _)| host);
        json!({
            "nodeARN": call.region.broker(&view.record.info, node.id),
            "nodeType": "BROKER",
            "instanceType": instance_type(&view),
            "brokerNodeInfo": {
                "brokerId": node.id,
                "endpoints": Vec::from_iter(host),
                "currentBrokerSoftwareInfo": software_json(&call, &view),
            },
        })
    };
    call.reply_page_of("nodeInfoList", brokers(&view).map(node))
}

pub async fn bootstrap_brokers(call: Call) -> Reply {
    let view = view(&call, call.path("arn")).await?;
    let mut addresses: Vec<_> = brokers(&view).filter_map(|node| node.address.clone()).collect();
    if addresses.is_empty() {
        addresses.clone_from(&view.record.info.bootstrap);
    }
    // The addresses are those of the listener that kafconf itself uses, so its way of signing in names the member.
    let access = call.engine.access(&view.record)?;
    let suffix = match access.sasl_mechanism.as_deref() {
        Some("AWS_MSK_IAM" | "OAUTHBEARER") => "SaslIam",
        Some(_) => "SaslScram",
        None if access.tls => "Tls",
        None => "",
    };
    reply(json!({format!("bootstrapBrokerString{suffix}"): addresses.join(",")}))
}

/// The cluster that an ARN names, if the caller has `role` on it.
pub async fn find(call: &Call, role: Role, arn: &str) -> Result<ClusterRecord, MskError> {
    let named = arn::cluster(arn).ok_or(MskError::invalid("clusterArn"))?;
    let record = call.engine.cluster_record(&call.caller, role, named.name).await?;
    if record.info.uid == named.uid { Ok(record) } else { Err(MskError::not_found("clusterArn")) }
}

pub async fn view(call: &Call, arn: &str) -> Result<ClusterView, MskError> {
    let record = find(call, Role::Viewer, arn).await?;
    Ok(call.engine.cluster_view(&call.caller, &record.info.name).await?)
}

fn cluster_json(call: &Call, view: &ClusterView, version: u8) -> Value {
    let info = &view.record.info;
    let running = view.latest.as_ref().filter(|rollout| !rollout.state.is_final());
    let busy = if running.is_some_and(is_reboot) { "REBOOTING_BROKER" } else { "UPDATING" };
    let (state, trouble) = match running {
        Some(rollout) if rollout.state == RolloutState::Paused => {
            let (id, reason) = (&rollout.id, rollout.reason.as_deref().unwrap_or_default());
            let message =
                format!("{reason}. No MSK call goes on from here: an operator runs `kafconf rollout resume {id}`");
            (busy, Some(("ROLLOUT_PAUSED", message)))
        }
        Some(_) => (busy, None),
        None if view.status.kafka_version.is_none() => {
            ("HEALING", Some(("UNREACHABLE", view.status.problems.join("; "))))
        }
        None => ("ACTIVE", None),
    };
    let common = json!({
        "activeOperationArn": running.map(|rollout| call.region.operation(info, &rollout.id)),
        "clusterArn": call.region.cluster(info),
        "clusterName": info.name,
        "creationTime": time(info.created_at),
        "currentVersion": view.current_version(),
        "state": state,
        "stateInfo": trouble.map(|(code, message)| json!({"code": code, "message": message})),
        "tags": {},
    });
    let count = brokers(view).count();
    // Clients count subnets to learn how many zones there are.
    let subnets: Vec<_> = (1..=count.clamp(1, 3)).map(|zone| format!("subnet-{zone}")).collect();
    let provisioned = json!({
        "brokerNodeGroupInfo": {"clientSubnets": subnets, "instanceType": instance_type(view)},
        "currentBrokerSoftwareInfo": software_json(call, view),
        "numberOfBrokerNodes": count,
        "storageMode": if view.status.tiered { "TIERED" } else { "LOCAL" },
    });
    merged(
        common,
        if version == 1 { provisioned } else { json!({"clusterType": "PROVISIONED", "provisioned": provisioned}) },
    )
}

fn software_json(call: &Call, view: &ClusterView) -> Value {
    let applied = view.applied.as_ref();
    json!({
        "configurationArn": applied.map(|(applied, uid)| call.region.configuration(&applied.configuration, uid)),
        "configurationRevision": applied.map(|(applied, _)| applied.revision),
        "kafkaVersion": version_name::of(&view.status),
    })
}

fn instance_type(view: &ClusterView) -> String {
    format!("kafconf.{}", view.record.info.kind.as_str())
}

fn brokers(view: &ClusterView) -> impl Iterator<Item = &NodeStatus> {
    view.status.nodes.iter().filter(|node| node.roles.iter().any(|role| role == "broker"))
}
