//! A node's description of its own settings, and the release that it runs.

use kafconf_planner::{NodeConfig, NodeId, Values};
use kafconf_validator::Release;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResourceResult as Entry;
use kafka_protocol::messages::{ApiVersionsResponse, DescribeConfigsRequest};
use kafka_protocol::protocol::StrBytes;

use crate::address::Address;
use crate::admin::{PATIENCE, text};
use crate::error::check;
use crate::pool::Pool;
use crate::{Admin, Error};

pub(crate) const BROKER_RESOURCE: i8 = 4;

const FROM_BROKER_OVERRIDE: i8 = 2;
const FROM_CLUSTER_OVERRIDE: i8 = 3;
const FROM_FILE: i8 = 4;
const FROM_DEFAULT: i8 = 5;

/// The lowest level of `metadata.version` that each release brought. No call returns the release itself.
const METADATA_LEVELS: [(i16, Release); 12] = [
    (4, Release::new(3, 3)),
    (8, Release::new(3, 4)),
    (9, Release::new(3, 5)),
    (12, Release::new(3, 6)),
    (15, Release::new(3, 7)),
    (20, Release::new(3, 8)),
    (21, Release::new(3, 9)),
    (22, Release::new(4, 0)),
    (26, Release::new(4, 1)),
    (28, Release::new(4, 2)),
    (30, Release::new(4, 3)),
    (31, Release::new(4, 4)),
];

pub(crate) struct Description {
    pub config: NodeConfig,
    /// The cluster-level dynamic defaults, if they were asked for.
    pub overrides: Values,
    /// The built-in default of `inter.broker.protocol.version`, such as `3.9-IV0`. Kafka 4 has none.
    newest_protocol: Option<String>,
}

impl Admin {
    /// Asks node `id` at `address` for its own settings. Any other node refuses.
    pub(crate) async fn describe_node(
        &self,
        pool: &Pool,
        id: NodeId,
        address: &Address,
        with_overrides: bool,
    ) -> Result<Description, Error> {
        let resource = |name: &str| {
            DescribeConfigsResource::default()
                .with_resource_type(BROKER_RESOURCE)
                .with_resource_name(text(name))
                .with_configuration_keys(None)
        };
        let name = id.to_string();
        let mut resources = vec![resource(&name)];
        resources.extend(with_overrides.then(|| resource("")));
        let request = DescribeConfigsRequest::default().with_resources(resources).with_include_synonyms(true);
        let reply = pool.call(address, &request, PATIENCE).await?;
        let entries = |name: &str| {
            let result = reply.results.iter().find(|result| &*result.resource_name == name);
            let result = result.ok_or_else(|| Error::incomplete(address))?;
            check(result.error_code, result.error_message.as_deref(), "DescribeConfigs on the cluster")?;
            Ok(result.configs.as_slice())
        };
        let own = entries(&name)?;
        let overrides = if with_overrides { entries("")? } else { &[] };
        let newest_protocol = (own.iter().flat_map(|entry| &entry.synonyms))
            .find(|synonym| &*synonym.name == "inter.broker.protocol.version" && synonym.source == FROM_DEFAULT)
            .and_then(|synonym| owned(&synonym.value));
        Ok(Description { config: layers(own), overrides: values(overrides), newest_protocol })
    }
}

pub(super) fn release(versions: &ApiVersionsResponse, description: Option<&Description>) -> Option<Release> {
    let by_protocol = || {
        let (major, minor) = description?.newest_protocol.as_ref()?.split('-').next()?.split_once('.')?;
        Some(Release::new(major.parse().ok()?, minor.parse().ok()?))
    };
    let by_metadata = || {
        let feature = versions.supported_features.iter().find(|feature| &*feature.name == "metadata.version")?;
        METADATA_LEVELS.iter().rfind(|(level, _)| *level <= feature.max_version).map(|(_, release)| *release)
    };
    by_protocol().or_else(by_metadata)
}

/// An entry's own source can mislead, so the layers are read from the synonyms.
fn layers(entries: &[Entry]) -> NodeConfig {
    let mut config = NodeConfig { effective: values(entries), ..NodeConfig::default() };
    for synonym in entries.iter().flat_map(|entry| &entry.synonyms) {
        let layer = match synonym.source {
            FROM_BROKER_OVERRIDE => &mut config.broker,
            FROM_CLUSTER_OVERRIDE => &mut config.cluster,
            FROM_FILE => &mut config.file,
            _ => continue,
        };
        layer.insert(synonym.name.to_string(), owned(&synonym.value));
    }
    config
}

fn values(entries: &[Entry]) -> Values {
    entries.iter().map(|entry| (entry.name.to_string(), owned(&entry.value))).collect()
}

fn owned(value: &Option<StrBytes>) -> Option<String> {
    value.as_deref().map(str::to_owned)
}
