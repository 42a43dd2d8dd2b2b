//! What a simulated cluster does for its clients, and what the signals would measure of that.

use jiff::Timestamp;
use kafconf_planner::{
    Commit, MonitorReading, NodeId, Offsets, PartitionId, PartitionOffsets, Reading, Readings, SignalState,
    WantedReadings,
};

use super::clients::{BEAT, Place};
use super::{Cluster, REFUSES_CONNECTIONS, REFUSES_FOLLOWERS, REFUSES_RECORDS};

impl Cluster {
    /// Writes, replicates and commits, up to the present.
    pub(super) fn serve_clients(&mut self) {
        if self.clients.producers.is_empty() {
            self.clients.served_until = self.now - self.now % BEAT;
            return;
        }
        let refusing = self.nodes_running(REFUSES_RECORDS);
        let mut clients = std::mem::take(&mut self.clients);
        while clients.served_until + BEAT <= self.now {
            clients.served_until += BEAT;
            let at = clients.served_until;
            for (number, topic) in self.topics.iter().enumerate() {
                for (index, partition) in topic.partitions.iter().enumerate() {
                    let Some(leader) = partition.leader.filter(|id| self.node(*id).answers(self.now)) else { continue };
                    let producers =
                        clients.producers.iter().filter(|one| one.topic == number && !refusing.contains(&leader));
                    let records: i64 = producers.map(|one| one.records(at, index, topic.partitions.len())).sum();
                    let end = clients.log_ends.entry(((number, index), leader)).or_default();
                    *end += records;
                    let end = *end;
                    if !self.node(leader).has(REFUSES_FOLLOWERS) {
                        clients.log_ends.extend(partition.isr.iter().map(|id| (((number, index), *id), end)));
                    }
                    for consumer in
                        clients.consumers.iter_mut().filter(|one| one.topic == number && one.commits(at, index))
                    {
                        consumer.committed.insert(index, end);
                    }
                }
            }
        }
        self.clients = clients;
    }

    pub fn read(&self, wanted: &WantedReadings) -> Readings {
        let began_at = Timestamp::from_millisecond(self.now).unwrap();
        let reading = |state, detail: &str| Reading { began_at, state, detail: detail.to_owned() };
        let through_each = |harmful: &str, error: &str| {
            let harmed = self.nodes_running(harmful);
            let attempt = |id: NodeId| match self.node(id).answers(self.now) {
                false => reading(SignalState::Harmed, "no answer"),
                true if harmed.contains(&id) => reading(SignalState::Harmed, error),
                true => reading(SignalState::Well, "3 ms"),
            };
            self.nodes.iter().filter(|node| node.broker).map(|node| (node.id, attempt(node.id))).collect()
        };

        let mut readings = Readings::default();
        if wanted.connections {
            readings.connections = through_each(REFUSES_CONNECTIONS, "closed at once");
        }
        if wanted.probe_and_monitors {
            let clients = &self.clients;
            readings.probe = clients.has_probe.then(|| through_each(REFUSES_RECORDS, "the record is too large"));
            let latest = match (&clients.monitor_bad, &clients.monitor_silent) {
                (None, None) => None,
                (Some(bad), _) if bad.contains(&self.now) => Some(reading(SignalState::Harmed, "7 is above 5")),
                (_, Some(silent)) if silent.contains(&self.now) => Some(reading(SignalState::Unknown, "no rows")),
                _ => Some(reading(SignalState::Well, "1")),
            };
            let advisory = clients.monitor_is_advisory;
            readings.monitors.extend(latest.map(|latest| MonitorReading {
                name: "errors".into(),
                advisory,
                latest: Some(latest),
            }));
        }
        if !wanted.partitions.is_empty() {
            readings.offsets = Some(Ok(self.offsets(began_at)));
        }
        readings
    }

    fn offsets(&self, at: Timestamp) -> Offsets {
        let id = |(topic, index): Place| PartitionId { topic: self.topics[topic].name.clone(), index: index as i32 };
        let mut offsets = Offsets { at, partitions: Default::default(), commits: Ok(Vec::new()) };
        for (number, topic) in self.topics.iter().enumerate() {
            for (index, partition) in topic.partitions.iter().enumerate() {
                let end = |node: &NodeId| self.clients.log_ends.get(&((number, index), *node)).copied().unwrap_or(0);
                let answering = partition.replicas.iter().filter(|node| self.node(**node).answers(self.now));
                let log_ends = answering.map(|node| (*node, end(node))).collect();
                let high_watermark = partition.leader.and(partition.isr.iter().map(end).min());
                offsets.partitions.insert(id((number, index)), PartitionOffsets { high_watermark, log_ends });
            }
        }
        let commits = self.clients.consumers.iter().enumerate().flat_map(|(number, consumer)| {
            consumer.committed.iter().map(move |(index, offset)| Commit {
                group: format!("group-{number}"),
                coordinator: consumer.coordinator,
                partition: id((consumer.topic, *index)),
                offset: *offset,
            })
        });
        Offsets { commits: Ok(commits.collect()), ..offsets }
    }
}
