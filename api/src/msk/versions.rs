//! Kafka versions, in MSK's spelling.

use kafconf_openapi::Role;
use kafconf_planner::ClusterStatus;
use kafconf_validator::{Mode, Release, msk};
use serde_json::json;

use super::clusters;
use super::error::Reply;
use super::request::{Call, reply};

pub async fn list(call: Call) -> Reply {
    call.caller.require(Role::Viewer)?;
    let versions = msk::versions().map(|(version, status)| json!({"version": version, "status": status.as_str()}));
    call.reply_page_of("kafkaVersions", versions)
}

/// kafconf upgrades nothing, so no version has a target.
pub async fn compatible(call: Call) -> Reply {
    call.caller.require(Role::Viewer)?;
    let sources: Vec<_> = match call.query("clusterArn") {
        Some(arn) => of(&clusters::view(&call, arn).await?.status).into_iter().collect(),
        None => msk::versions().map(|(version, _)| version.to_owned()).collect(),
    };
    let entries: Vec<_> = sources.iter().map(|source| json!({"sourceVersion": source, "targetVersions": []})).collect();
    reply(json!({"compatibleKafkaVersions": entries}))
}

/// MSK's name for what a cluster runs, which tells its mode too.
pub fn of(status: &ClusterStatus) -> Option<String> {
    let release: Release = status.kafka_version.as_ref()?.parse().ok()?;
    if status.mode != Some(Mode::Zookeeper) {
        return Some(format!("{release}.x.kraft"));
    }
    let mut listed = msk::versions().map(|(version, _)| version);
    let found = listed.find(|version| !version.ends_with(".kraft") && version.parse() == Ok(release));
    Some(found.map_or(format!("{release}.x"), str::to_owned))
}
