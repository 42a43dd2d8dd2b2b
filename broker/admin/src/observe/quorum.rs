//! The KRaft quorum, and proof that its voters still fetch.
//!
//! A leader goes on describing a quorum for seconds after it is lost. Only fetch times that advance show it alive.

use std::collections::BTreeMap;
use std::time::Duration;

use kafconf_planner::{Depth, NodeId, Quorum, Voter};
use kafconf_validator::Mode;
use kafka_protocol::messages::DescribeQuorumRequest;
use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
use kafka_protocol::messages::describe_quorum_response::ReplicaState;
use tokio::time::{Instant, sleep};

use crate::address::Address;
use crate::admin::text;
use crate::error::{check, printable};
use crate::pool::Pool;
use crate::{Admin, Error, Known};

pub(super) const METADATA_TOPIC: &str = "__cluster_metadata";

/// A live voter fetches at least every 500 ms.
const FETCH_WAIT: Duration = Duration::from_millis(1500);
/// The leader holds a fetch for up to 500 ms and stamps it again as it answers, even if the voter has died meanwhile.
const HELD_FETCH_MS: i64 = 600;
const OBSERVER_GONE_MS: i64 = 10_000;
/// A busy quorum's voters fetch again at once, so the first polls come sooner.
const FIRST_POLL: Duration = Duration::from_millis(5);
const POLL: Duration = Duration::from_millis(50);

/// One reply of the quorum's leader.
pub(super) struct Sample {
    leader: NodeId,
    voters: Vec<ReplicaState>,
    pub observers: Vec<NodeId>,
    /// Where the voters listen; Kafka says so from 3.9 on.
    pub addresses: BTreeMap<NodeId, Address>,
}

impl Sample {
    /// `unheard` are the voters that do not answer us themselves, for which fetching is the only sign of life.
    pub fn quorum(&self, earlier: Option<&Self>, unheard: &[NodeId]) -> Quorum {
        let fetched_before = |id: NodeId| {
            let earlier = earlier.filter(|earlier| earlier.leader == self.leader)?;
            let time_of = |id| Some(earlier.voters.iter().find(|voter| voter.replica_id.0 == id)?.last_fetch_timestamp);
            if unheard.contains(&id) { Some(time_of(self.leader)?.saturating_add(HELD_FETCH_MS)) } else { time_of(id) }
        };
        let voter = |state: &ReplicaState| {
            let id = state.replica_id.0;
            Voter {
                id,
                caught_up_at: Some(state.last_caught_up_timestamp).filter(|time| *time >= 0),
                fetching: id == self.leader || fetched_before(id).is_some_and(|time| state.last_fetch_timestamp > time),
            }
        };
        let mut voters: Vec<_> = self.voters.iter().map(voter).collect();
        voters.sort_by_key(|voter| voter.id);
        Quorum { leader: self.leader, voters }
    }
}

impl Admin {
    /// Takes a sample, and returns it once every voter has fetched again or has had the time to.
    pub(super) async fn await_fetches(&self, inventory: &[Known]) -> Option<Sample> {
        if self.memory().mode == Some(Mode::Zookeeper) {
            return None;
        }
        let first = match self.resample().await {
            Some(sample) => sample,
            None => {
                self.look(inventory, Depth::Nodes, &[], None).await;
                self.resample().await?
            }
        };
        let deadline = Instant::now() + FETCH_WAIT;
        let unheard = self.memory().unheard_voters.clone();
        let all_fetch = |later: Sample| later.quorum(Some(&first), &unheard).voters.iter().all(|voter| voter.fetching);
        let mut pause = FIRST_POLL;
        while first.voters.len() > 1 && Instant::now() < deadline {
            sleep(pause).await;
            pause = (pause * 2).min(POLL);
            if self.resample().await.is_none_or(all_fetch) {
                break;
            }
        }
        Some(first)
    }

    /// Asks the broker that answered last time.
    async fn resample(&self) -> Option<Sample> {
        let source = self.memory().quorum_source.clone()?;
        self.sample(&self.pool, &source).await.ok()
    }

    /// A broker forwards the request to the leader; a controller answers only if it leads.
    pub(super) async fn sample(&self, pool: &Pool, node: &Address) -> Result<Sample, Error> {
        const NEEDED: &str = "Describe on the cluster";
        let topic = TopicData::default()
            .with_topic_name(text(METADATA_TOPIC).into())
            .with_partitions(vec![PartitionData::default()]);
        let reply = pool.call(node, &DescribeQuorumRequest::default().with_topics(vec![topic]), self.probe).await?;
        check(reply.error_code, reply.error_message.as_deref(), NEEDED)?;
        let partition = reply.topics.into_iter().flat_map(|topic| topic.partitions).next();
        let partition = partition.ok_or_else(|| Error::incomplete(node))?;
        check(partition.error_code, partition.error_message.as_deref(), NEEDED)?;
        let addresses = reply.nodes.iter().filter_map(|voter| {
            let listener = voter.listeners.first()?;
            Some((voter.node_id.0, Address { host: printable(&listener.host), port: listener.port }))
        });
        // The leader goes on listing one that has gone for minutes.
        let leaders_time = partition.current_voters.iter().map(|voter| voter.last_fetch_timestamp).max().unwrap_or(0);
        let fetches = |it: &&ReplicaState| leaders_time.saturating_sub(it.last_fetch_timestamp) < OBSERVER_GONE_MS;
        let observers = partition.observers.iter().filter(fetches).map(|observer| observer.replica_id.0).collect();
        Ok(Sample {
            leader: partition.leader_id.0,
            voters: partition.current_voters,
            observers,
            addresses: addresses.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(leader: NodeId, fetch_times: [i64; 3]) -> Sample {
        let voter = |(id, time): (NodeId, i64)| {
            let state = ReplicaState::default().with_replica_id(id.into());
            state.with_last_fetch_timestamp(time).with_last_caught_up_timestamp(time)
        };
        Sample {
            leader,
            voters: (1..).zip(fetch_times).map(voter).collect(),
            observers: Vec::new(),
            addresses: BTreeMap::new(),
        }
    }

    fn fetching(later: &Sample, earlier: &Sample) -> Vec<bool> {
        later.quorum(Some(earlier), &[]).voters.iter().map(|voter| voter.fetching).collect()
    }

    #[test]
    fn a_voter_fetches_only_if_its_time_advances() {
        assert_eq!(fetching(&sample(1, [20, 20, 10]), &sample(1, [10, 10, 10])), [true, true, false]);
    }

    #[test]
    fn a_fetch_that_was_held_does_not_vouch_for_a_silent_voter() {
        let earlier = sample(1, [1000, 900, 900]);
        let quorum = sample(1, [2000, 1400, 1900]).quorum(Some(&earlier), &[2, 3]);
        assert_eq!(quorum.voters.iter().map(|voter| voter.fetching).collect::<Vec<_>>(), [true, false, true]);
    }

    #[test]
    fn times_from_two_leaders_clocks_prove_nothing() {
        assert_eq!(fetching(&sample(2, [20, 20, 20]), &sample(1, [10, 10, 10])), [false, true, false]);
    }

    #[test]
    fn a_negative_time_is_no_time() {
        assert_eq!(sample(1, [5, -1, 5]).quorum(None, &[]).voters[1].caught_up_at, None);
    }
}
