//! Looks at an MSK cluster through MSK's API, and through Kafka's own protocol if it has a bootstrap address.

use std::time::Duration;

use kafconf_msk::{Error as MskError, Msk};
use kafconf_planner::msk::{Fault, Look, Ours, Snapshot, TopicView, Topics};
use kafconf_planner::{Depth, Observation};
use kafconf_registry::{ClusterRecord, now};
use kafconf_validator::settings;

use super::clients::unreachable;
use crate::targets::look::denied_observation;
use crate::{Engine, Error, Result, quote};

const BEFORE_ASKING_AGAIN: Duration = Duration::from_millis(200);

impl Engine {
    pub(crate) async fn msk_snapshot(&self, cluster: &ClusterRecord) -> Result<Snapshot> {
        let (msk, ours) = (self.msk(cluster).await?, Ours::of(&cluster.ledger));
        let cluster = msk.describe().await.map_err(unreachable)?;
        let document = match &cluster.attached {
            Some(attached) => settings(&msk.document(attached).await.map_err(unreachable)?),
            None => Default::default(),
        };
        let version = cluster.kafka_version.parse().map_err(|_| {
            let version = quote(&cluster.kafka_version);
            Error::ClusterUnreachable(format!("MSK reports the version {version}, which this kafconf cannot read"))
        })?;
        Ok(Snapshot { ours, ..Snapshot::new(cluster, version, document) })
    }

    /// All that a plan needs. Topics come from the brokers, or without a bootstrap address from MSK's API.
    pub(crate) async fn msk_for_plan(
        &self,
        cluster: &ClusterRecord,
        topic_keys: &[&str],
    ) -> Result<(Snapshot, Option<Observation>)> {
        let (mut snapshot, brokers) =
            tokio::try_join!(self.msk_snapshot(cluster), self.msk_brokers(cluster, Depth::Partitions, topic_keys))?;
        if brokers.is_none() && snapshot.cluster.is_active() {
            let msk = self.msk(cluster).await?;
            snapshot.topics = ask_twice(|| Box::pin(msk.topics(true))).await;
            if let TopicView::Seen(topics) = &mut snapshot.topics {
                topics.may_be_stale = Box::pin(msk.has_just_changed(now())).await.unwrap_or(true);
            }
        }
        if !cluster.ledger.owned.is_empty() {
            let release = snapshot.release();
            snapshot.ours.recall(release, &self.applied_settings(cluster).await?);
        }
        Ok((snapshot, brokers))
    }

    /// For the status of a cluster that has no bootstrap address.
    pub(crate) async fn msk_lagging_topics(&self, cluster: &ClusterRecord) -> Result<TopicView> {
        let msk = self.msk(cluster).await?;
        Ok(ask_twice(|| Box::pin(msk.lagging_topics())).await)
    }

    /// The brokers, if the cluster has a bootstrap address. MSK's controllers are its own, and out of our reach.
    pub(crate) async fn msk_brokers(
        &self,
        cluster: &ClusterRecord,
        depth: Depth,
        topic_keys: &[&str],
    ) -> Result<Option<Observation>> {
        if cluster.info.bootstrap.is_empty() {
            return Ok(None);
        }
        let mut observation = match self.observe(cluster, depth, topic_keys).await {
            // MSK's API needs none of the brokers' credentials, so their loss must not close the way back.
            Err(error @ (Error::MissingKey(_) | Error::ClusterUnreachable(_))) => {
                denied_observation(depth, error.to_string())
            }
            observation => observation?,
        };
        observation.nodes.retain(|node| node.broker);
        observation.nodes.iter_mut().for_each(|node| node.controller = false);
        (observation.quorum, observation.hides_quorum) = (None, true);
        Ok(Some(observation))
    }
}

/// Adds the topics to a rollout's look. Its plan counted on them, so whatever hides them holds the rollout up.
pub(super) async fn add_topics(client: &Msk, look: &mut Result<Look, Fault>, describe: bool) {
    let Some(look) = look.as_mut().ok().filter(|look| look.cluster.is_active()) else { return };
    let mut topics = Box::pin(client.topics(false)).await;
    // While replicas lag the rollout only waits, and the list is enough for that.
    if describe && topics.as_ref().is_ok_and(|topics| topics.lagging.is_empty()) {
        topics = Box::pin(client.topics(true)).await;
    }
    look.topics = view(topics);
}

/// One failure decides nothing. A refusal counts as lasting only if both calls get one.
async fn ask_twice<F: Future<Output = Result<Topics, MskError>>>(ask: impl Fn() -> F) -> TopicView {
    let first = view(ask().await);
    if let TopicView::Seen(_) = first {
        return first;
    }
    tokio::time::sleep(BEFORE_ASKING_AGAIN).await;
    match view(ask().await) {
        TopicView::Unseen(_) => first,
        second => second,
    }
}

fn view(topics: Result<Topics, MskError>) -> TopicView {
    match topics {
        Ok(topics) => TopicView::Seen(topics),
        Err(error @ MskError::Unavailable { .. }) => TopicView::Unanswered(error.to_string()),
        Err(error) => TopicView::Unseen(error.to_string()),
    }
}
