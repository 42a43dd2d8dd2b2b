//! Who uses a cluster: its groups, transactional ids and ACLs, and how large its records are.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use kafconf_planner::hazards::{Acl, AclOperation, AclResource, Group};
use kafconf_planner::{NodeId, Observation};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{DescribeAclsRequest, ListTransactionsRequest};

use super::logs::{ByPartition, EARLIEST, EARLIEST_LOCAL, LATEST, Led, by_leader};
use crate::admin::PATIENCE;
use crate::error::{check, printable};
use crate::{Admin, Error};

/// In a filter of ACLs, for a resource type, a pattern type, an operation or a permission.
const ANY: i8 = 1;
const PREFIXED: i8 = 4;
const ALLOW: i8 = 3;

impl Admin {
    /// The groups that ACLs let us see, by name.
    pub async fn groups(&self, observation: &Observation) -> Result<Vec<Group>, Error> {
        let lists = try_join_all(answering(observation).map(|id| self.groups_on(id))).await?;
        let shown = lists.into_iter().flatten().map(|group| Group { name: printable(&group.name), ..group });
        let mut groups: Vec<_> = shown.collect();
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(groups)
    }

    /// The transactional ids that ACLs let us see, sorted.
    pub async fn transactional_ids(&self, observation: &Observation) -> Result<Vec<String>, Error> {
        let mut ids = Vec::new();
        for coordinator in answering(observation) {
            let broker = &self.route(Some(coordinator)).await?;
            let reply = self.pool.call(broker, &ListTransactionsRequest::default(), PATIENCE).await?;
            check(reply.error_code, None, "Describe on transactional id `*`")?;
            ids.extend(reply.transaction_states.iter().map(|state| printable(&state.transactional_id)));
        }
        ids.sort();
        Ok(ids)
    }

    /// Every ACL. A cluster without an authorizer has none.
    pub async fn acls(&self) -> Result<Vec<Acl>, Error> {
        let request = DescribeAclsRequest::default()
            .with_resource_type_filter(ANY)
            .with_resource_name_filter(None)
            .with_pattern_type_filter(ANY)
            .with_principal_filter(None)
            .with_host_filter(None)
            .with_operation(ANY)
            .with_permission_type(ANY);
        let reply = self.pool.call(&self.route(None).await?, &request, PATIENCE).await?;
        if reply.error_code == ResponseError::SecurityDisabled.code() {
            return Ok(Vec::new());
        }
        check(reply.error_code, reply.error_message.as_deref(), "Describe on the cluster")?;
        let mut acls = Vec::new();
        for resource in &reply.resources {
            acls.extend(resource.acls.iter().map(|acl| Acl {
                resource: resource_of(resource.resource_type),
                name: resource.resource_name.to_string(),
                is_prefix: resource.pattern_type == PREFIXED,
                principal: acl.principal.to_string(),
                operation: operation_of(acl.operation),
                allows: acl.permission_type == ALLOW,
            }));
        }
        Ok(acls)
    }

    /// For each of these topics that holds records, their mean size in the partition where that is highest. It comes
    /// from offsets and sizes on disk, so no record is read.
    pub async fn record_bytes(
        &self,
        observation: &Observation,
        topics: &[String],
    ) -> Result<BTreeMap<String, u64>, Error> {
        let by_leader = by_leader(observation, topics.iter().map(String::as_str))?;
        let of_leaders = try_join_all(by_leader.iter().map(|(leader, led)| self.record_bytes_on(*leader, led))).await?;
        let mut highest = BTreeMap::<String, u64>::new();
        for (topic, mean) in of_leaders.into_iter().flatten() {
            let known = highest.entry(topic).or_default();
            *known = mean.max(*known);
        }
        Ok(highest)
    }

    async fn record_bytes_on(&self, leader: NodeId, led: &[Led<'_>]) -> Result<Vec<(String, u64)>, Error> {
        let broker = &self.route(Some(leader)).await?;
        let (first, last, sizes) = tokio::try_join!(
            self.offsets_at(broker, led, |led| Some(if led.topic.is_tiered() { EARLIEST_LOCAL } else { EARLIEST })),
            self.offsets_at(broker, led, |_| Some(LATEST)),
            self.sizes_on(broker),
        )?;
        let mean = |name: &String, index: &i32| {
            let get = |values: &ByPartition<i64>| u64::try_from(*values.get(name)?.get(index)?).ok();
            get(&sizes)?.checked_div(get(&last)?.checked_sub(get(&first)?)?)
        };
        let means = led.iter().filter_map(|Led { topic, indexes }| {
            Some((topic.name.clone(), indexes.iter().filter_map(|index| mean(&topic.name, index)).max()?))
        });
        Ok(means.collect())
    }
}

fn answering(observation: &Observation) -> impl Iterator<Item = NodeId> {
    observation.brokers().filter(|node| node.answers).map(|node| node.id)
}

fn resource_of(code: i8) -> AclResource {
    match code {
        2 => AclResource::Topic,
        3 => AclResource::Group,
        4 => AclResource::Cluster,
        _ => AclResource::Other,
    }
}

fn operation_of(code: i8) -> AclOperation {
    match code {
        2 => AclOperation::All,
        7 => AclOperation::Alter,
        11 => AclOperation::AlterConfigs,
        _ => AclOperation::Other,
    }
}
