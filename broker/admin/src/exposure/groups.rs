//! The groups that a broker coordinates, and how far each has read.

use kafconf_planner::NodeId;
use kafconf_planner::hazards::{Group, GroupProtocol};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{DescribeShareGroupOffsetsRequest, ListGroupsRequest, OffsetFetchRequest};

use super::logs::ByPartition;
use crate::address::Address;
use crate::admin::{PATIENCE, text};
use crate::error::{check, printable};
use crate::{Admin, Error, is_probe_group};

const GROUPS_PER_REQUEST: usize = 500;
const NEEDED: &str = "Describe on group `*`";

/// The first offset of each partition that a group is not done with.
pub(super) struct Progress {
    pub name: String,
    pub offsets: ByPartition<i64>,
}

impl Admin {
    pub(super) async fn groups_on(&self, coordinator: NodeId) -> Result<Vec<Group>, Error> {
        let broker = &self.route(Some(coordinator)).await?;
        let listed = self.pool.call(broker, &ListGroupsRequest::default(), PATIENCE).await?;
        check(listed.error_code, None, NEEDED)?;
        let groups = listed.groups.iter().filter(|group| !is_probe_group(&group.group_id)).map(|group| Group {
            name: group.group_id.to_string(),
            // A broker that gives no type has only classic groups.
            protocol: match group.group_type.to_ascii_lowercase().as_str() {
                "consumer" => GroupProtocol::Consumer,
                "share" => GroupProtocol::Share,
                "streams" => GroupProtocol::Streams,
                _ => GroupProtocol::Classic,
            },
            has_members: !group.group_state.eq_ignore_ascii_case("empty"),
        });
        Ok(groups.collect())
    }

    pub(super) async fn progress_on(&self, coordinator: NodeId) -> Result<Vec<Progress>, Error> {
        let broker = &self.route(Some(coordinator)).await?;
        let (sharing, committing): (Vec<_>, Vec<_>) =
            self.groups_on(coordinator).await?.into_iter().partition(|group| group.protocol == GroupProtocol::Share);
        let mut progress = Vec::new();
        for batch in committing.chunks(GROUPS_PER_REQUEST) {
            progress.extend(self.committed_offsets(broker, batch).await?);
        }
        for batch in sharing.chunks(GROUPS_PER_REQUEST) {
            progress.extend(self.share_offsets(broker, batch).await?);
        }
        Ok(progress)
    }

    async fn committed_offsets(&self, broker: &Address, groups: &[Group]) -> Result<Vec<Progress>, Error> {
        let all_topics = OffsetFetchRequestGroup::default().with_topics(None);
        let wanted = groups.iter().map(|group| all_topics.clone().with_group_id(text(&group.name).into()));
        let request = OffsetFetchRequest::default().with_groups(wanted.collect());
        let mut progress = Vec::new();
        for group in self.pool.call(broker, &request, PATIENCE).await?.groups {
            check_group(group.error_code)?;
            let mut offsets = ByPartition::new();
            for topic in &group.topics {
                let committed = topic.partitions.iter().map(|at| (at.partition_index, at.committed_offset));
                offsets.insert(topic.name.to_string(), committed.collect());
            }
            progress.push(Progress { name: printable(&group.group_id), offsets });
        }
        Ok(progress)
    }

    /// A share group commits no offsets. Kafka tells where the records begin that it has not finished, which
    /// may trail its latest acknowledgements.
    async fn share_offsets(&self, broker: &Address, groups: &[Group]) -> Result<Vec<Progress>, Error> {
        let all_topics = DescribeShareGroupOffsetsRequestGroup::default().with_topics(None);
        let wanted = groups.iter().map(|group| all_topics.clone().with_group_id(text(&group.name).into()));
        let request = DescribeShareGroupOffsetsRequest::default().with_groups(wanted.collect());
        let mut progress = Vec::new();
        for group in self.pool.call(broker, &request, PATIENCE).await?.groups {
            check_group(group.error_code)?;
            let mut offsets = ByPartition::new();
            for topic in &group.topics {
                topic.partitions.iter().try_for_each(|at| check(at.error_code, None, NEEDED))?;
                let starts = topic.partitions.iter().map(|at| (at.partition_index, at.start_offset));
                offsets.insert(topic.topic_name.to_string(), starts.collect());
            }
            progress.push(Progress { name: printable(&group.group_id), offsets });
        }
        Ok(progress)
    }
}

/// A group may have been deleted since it was listed.
fn check_group(code: i16) -> Result<(), Error> {
    if code == ResponseError::GroupIdNotFound.code() { Ok(()) } else { check(code, None, NEEDED) }
}
