//! The partitions that are being reassigned.

use std::collections::BTreeMap;
use std::time::Duration;

use kafconf_planner::{NodeId, PartitionId};
use kafka_protocol::messages::ListPartitionReassignmentsRequest;

use crate::address::Address;
use crate::{Admin, PROBE_NAME};

/// The question goes to the controller, which may be the very node that restarts. That must not slow every look.
const LIMIT: Duration = Duration::from_secs(1);

impl Admin {
    /// Each with the replicas that it gains. With no `source` there are none. If it cannot tell, its last word stands.
    pub(super) async fn reassignments(&self, source: Option<&Address>) -> BTreeMap<PartitionId, Vec<NodeId>> {
        let Some(source) = source else {
            self.memory().reassignments.clear();
            return BTreeMap::new();
        };
        let request =
            ListPartitionReassignmentsRequest::default().with_topics(None).with_timeout_ms(LIMIT.as_millis() as i32);
        let reply = self.pool.call(source, &request, LIMIT).await;
        let mut memory = self.memory();
        if let Ok(reply) = reply
            && reply.error_code == 0
        {
            memory.reassignments.clear();
            for topic in reply.topics.iter().filter(|topic| topic.name.as_str() != PROBE_NAME) {
                for partition in &topic.partitions {
                    let id = PartitionId { topic: topic.name.to_string(), index: partition.partition_index };
                    memory.reassignments.insert(id, partition.adding_replicas.iter().map(|id| id.0).collect());
                }
            }
        }
        memory.reassignments.clone()
    }
}
