//! What a shorter retention would delete, and who has not read it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use futures_util::future::try_join_all;
use kafconf_planner::{Exposure, GroupLag, NodeId, Observation, RetentionCut};

use super::groups::Progress;
use super::logs::{ByPartition, EARLIEST, EARLIEST_LOCAL, LATEST, Led, by_leader};
use crate::{Admin, Error};

const TRIES: u32 = 4;

impl Admin {
    /// Upper bounds on what `cuts` would delete at `now_ms`, for the topics that would lose anything.
    pub async fn exposure(
        &self,
        observation: &Observation,
        cuts: &[RetentionCut],
        now_ms: i64,
    ) -> Result<Vec<Exposure>, Error> {
        // Leaders move and coordinators load, so a lookup may fail for a moment.
        for _ in 1..TRIES {
            match self.try_exposure(observation, cuts, now_ms).await {
                Err(error @ Error::Refused { .. }) if error.is_transient() => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                outcome => return outcome,
            }
        }
        self.try_exposure(observation, cuts, now_ms).await
    }

    async fn try_exposure(
        &self,
        observation: &Observation,
        cuts: &[RetentionCut],
        now_ms: i64,
    ) -> Result<Vec<Exposure>, Error> {
        let by_leader = by_leader(observation, cuts.iter().map(|cut| cut.topic.as_str()))?;
        let cuts: HashMap<_, _> = cuts.iter().map(|cut| (cut.topic.as_str(), cut)).collect();
        let mut doomed = ByPartition::new();
        let of_leaders = by_leader.iter().map(|(leader, led)| self.doomed_on(*leader, led, &cuts, now_ms));
        for (topic, ranges) in try_join_all(of_leaders).await?.into_iter().flatten() {
            doomed.entry(topic).or_insert_with(HashMap::new).extend(ranges);
        }
        if doomed.is_empty() {
            return Ok(Vec::new());
        }
        let coordinators = observation.brokers().filter(|node| node.answers).map(|node| self.progress_on(node.id));
        let groups: Vec<_> = try_join_all(coordinators).await?.into_iter().flatten().collect();
        Ok(sum_up(&doomed, &groups))
    }

    /// The offsets at stake in the partitions that `leader` leads.
    async fn doomed_on(
        &self,
        leader: NodeId,
        led: &[Led<'_>],
        cuts: &HashMap<&str, &RetentionCut>,
        now_ms: i64,
    ) -> Result<ByPartition<Range<i64>>, Error> {
        let broker = &self.route(Some(leader)).await?;
        let cut_of = |led: &Led| cuts[led.topic.name.as_str()];
        let cutoff = |led: &Led| cut_of(led).ms.filter(|ms| *ms >= 0).map(|ms| now_ms.saturating_sub(ms).max(0));
        let sizes = async {
            let by_size = led.iter().any(|led| cut_of(led).bytes.is_some());
            if by_size { self.sizes_on(broker).await } else { Ok(ByPartition::new()) }
        };
        let (first, first_local, last, kept, sizes) = tokio::try_join!(
            self.offsets_at(broker, led, |_| Some(EARLIEST)),
            self.offsets_at(broker, led, |led| led.topic.is_tiered().then_some(EARLIEST_LOCAL)),
            self.offsets_at(broker, led, |_| Some(LATEST)),
            self.offsets_at(broker, led, cutoff),
            sizes,
        )?;

        let mut doomed = ByPartition::new();
        for (cut, index) in led.iter().flat_map(|led| led.indexes.iter().map(move |index| (cut_of(led), *index))) {
            let get = |values: &ByPartition<i64>| values.get(&cut.topic)?.get(&index).copied();
            let (first, last) = get(&first).zip(get(&last)).ok_or_else(|| Error::incomplete(broker))?;
            // Retention by size counts the bytes in tiered storage too, and no call tells how many those are.
            let has_remote_records = get(&first_local).is_some_and(|local| local > first);
            let may_exceed = |limit: i64| has_remote_records || get(&sizes).is_some_and(|size| size > limit);
            // Kafka does not say how records spread over segments, so any record of an oversized partition may go.
            let oversized = cut.bytes.is_some_and(|limit| limit >= 0 && may_exceed(limit));
            let end = match get(&kept) {
                _ if oversized => last,
                Some(offset) if offset >= 0 => offset,
                Some(_none_is_recent) => last,
                None => first,
            };
            if (0..end).contains(&first) {
                doomed.entry(cut.topic.clone()).or_insert_with(HashMap::new).insert(index, first..end);
            }
        }
        Ok(doomed)
    }
}

fn sum_up(doomed: &ByPartition<Range<i64>>, groups: &[Progress]) -> Vec<Exposure> {
    let beyond = |range: &Range<i64>, offset: i64| range.end.abs_diff(offset.clamp(range.start, range.end));
    let mut lags = BTreeMap::<&str, Vec<GroupLag>>::new();
    for group in groups {
        for (topic, read_up_to) in &group.offsets {
            let Some(ranges) = doomed.get(topic) else { continue };
            // A group that reads the topic has read nothing of a partition for which it has no offset.
            let unread = ranges.iter().map(|(index, range)| beyond(range, read_up_to.get(index).copied().unwrap_or(0)));
            let unread = unread.fold(0, u64::saturating_add);
            if unread > 0 {
                lags.entry(topic).or_default().push(GroupLag { group: group.name.clone(), unread });
            }
        }
    }
    let exposure = |(topic, ranges): (&String, &HashMap<i32, Range<i64>>)| {
        let mut groups = lags.remove(topic.as_str()).unwrap_or_default();
        groups.sort_by(|a, b| a.group.cmp(&b.group));
        let records = ranges.values().map(|range| beyond(range, 0)).fold(0, u64::saturating_add);
        Exposure { topic: topic.clone(), records, groups }
    };
    doomed.iter().map(exposure).collect()
}
