//! The calls that list Kafka versions.

use kafconf_openapi::Role;
use kafconf_validator::msk;
use serde_json::json;

use super::error::Reply;
use super::request::{Call, reply};
use super::{clusters, version_name};

pub async fn list(call: Call) -> Reply {
    call.caller.require(Role::Viewer)?;
    let versions = msk::versions().map(|(version, status)| json!({"version": version, "status": status.as_str()}));
    call.reply_page_of("kafkaVersions", versions)
}

/// kafconf upgrades nothing, so no version has a target.
pub async fn compatible(call: Call) -> Reply {
    call.caller.require(Role::Viewer)?;
    let sources: Vec<_> = match call.query("clusterArn") {
        Some(arn) => version_name::of(&clusters::view(&call, arn).await?.status).into_iter().collect(),
        None => msk::versions().map(|(version, _)| version.to_owned()).collect(),
    };
    let entries: Vec<_> = sources.iter().map(|source| json!({"sourceVersion": source, "targetVersions": []})).collect();
    reply(json!({"compatibleKafkaVersions": entries}))
}
