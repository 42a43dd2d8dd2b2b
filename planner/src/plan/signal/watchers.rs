//! Which signals would watch a plan's rollout, what they could not see, and which are not well to begin with.

use std::collections::BTreeMap;

use super::shown::{PlannedSignal, SignalKind};
use crate::{MonitorReading, NodeId, Observation, Phase, Risk, RiskCode, SignalState, Step, StepKind, words};

/// Traffic follows no more partitions than this.
const FOLLOWED_PARTITIONS: usize = 2000;

const NO_BOOTSTRAP: &str = "the cluster has no bootstrap address; give it one with `kafconf cluster set`";
const NO_BAKE: &str = "there is no bake";

/// What a cluster has to judge a rollout by.
pub struct Watchers<'a> {
    /// `None` on MSK without a bootstrap address.
    pub observation: Option<&'a Observation>,
    pub bake_seconds: u32,
    pub probe: bool,
    /// As they are now.
    pub monitors: &'a [MonitorReading],
}

impl Watchers<'_> {
    pub fn planned_signals(&self, steps: &[Step]) -> Vec<PlannedSignal> {
        use SignalKind::{Connection, Probe, Replication, Traffic};
        let mut signals = match self.observation {
            None => [Connection, Replication, Traffic, Probe].map(|signal| off(signal, NO_BOOTSTRAP)),
            Some(_) if self.bake_seconds == 0 => {
                [connection(), off(Replication, NO_BAKE), off(Traffic, NO_BAKE), off(Probe, NO_BAKE)]
            }
            Some(observation) => [connection(), replication(observation), traffic(observation, steps), self.probe()],
        }
        .to_vec();
        signals.extend(self.monitors.iter().map(|monitor| self.monitor(monitor)));
        signals
    }

    /// `refusing` are the brokers that answer on an old connection and refuse a new one, each with its error.
    pub fn risks(&self, refusing: &BTreeMap<NodeId, String>) -> Vec<Risk> {
        let mut messages = Vec::new();
        if let Some(error) = refusing.values().next() {
            let nodes: Vec<_> = refusing.keys().copied().collect();
            messages.push(format!("a fresh connection to {} fails already: {error}", words::nodes(&nodes)));
        }
        for monitor in self.monitors.iter().filter(|monitor| !monitor.advisory && self.bake_seconds > 0) {
            let name = &monitor.name;
            match &monitor.latest {
                Some(reading) if reading.state == SignalState::Well => {}
                Some(reading) if reading.state == SignalState::Harmed => {
                    messages.push(format!("monitor `{name}` is bad already: {}", reading.detail));
                }
                Some(reading) => messages.push(format!("monitor `{name}` cannot be read: {}", reading.detail)),
                None => messages.push(format!("monitor `{name}` has not answered")),
            }
        }
        messages.into_iter().map(|message| Risk::new(RiskCode::AlreadyUnhealthy, message)).collect()
    }

    /// What the replication signal would leave out as not the rollout's doing, though clients feel it. A plan that
    /// begins by bringing nodes back is not held up by their being down.
    pub fn risks_of_replication(&self, steps: &[Step]) -> Vec<Risk> {
        let repairs = steps.iter().any(|step| step.phase == Phase::Repair);
        if self.bake_seconds == 0 || repairs {
            return Vec::new();
        }
        let Some(observation) = self.observation else { return Vec::new() };
        let mut risks = Vec::new();
        for node in observation.nodes.iter().filter(|node| !node.failed_log_dirs.is_empty()) {
            let directories = words::list(&node.failed_log_dirs);
            let message = format!("a log directory of node {} is offline already: {directories}", node.id);
            risks.push(Risk::new(RiskCode::AlreadyUnhealthy, message));
        }
        let refusing = observation
            .partitions()
            .filter(|(topic, partition)| partition.leader.is_none() || partition.falls_short_of(topic.min_isr()));
        let partitions: Vec<String> = refusing.map(|(topic, partition)| topic.id_of(partition).to_string()).collect();
        if !partitions.is_empty() {
            let message = format!(
                "writes with acks=all fail already, for want of a leader or of replicas in sync, on {}",
                words::list(&partitions)
            );
            risks.push(Risk::new(RiskCode::AlreadyUnhealthy, message));
        }
        risks
    }

    fn probe(&self) -> PlannedSignal {
        if !self.probe {
            return PlannedSignal {
                cannot_see: Some("a refusal that today's steady traffic does not meet".to_owned()),
                ..off(SignalKind::Probe, "switch it on with `kafconf cluster set --probe on`")
            };
        }
        let summary = "kafconf writes, reads, joins a group and commits through every broker";
        on(
            SignalKind::Probe,
            summary,
            Some("what only other users, larger or older records, longer sessions or transactions meet"),
        )
    }

    fn monitor(&self, monitor: &MonitorReading) -> PlannedSignal {
        let now = monitor.latest.as_ref().map_or("no answer", |reading| &reading.detail);
        let signal = if self.bake_seconds == 0 {
            off(SignalKind::Monitor, NO_BAKE)
        } else if monitor.advisory {
            on(SignalKind::Monitor, &format!("advisory, so it holds nothing up; now {now}"), None)
        } else {
            on(SignalKind::Monitor, &format!("it must stay well; now {now}"), None)
        };
        PlannedSignal { name: Some(monitor.name.clone()), ..signal }
    }
}

fn connection() -> PlannedSignal {
    on(SignalKind::Connection, "a new client gets in to each changed broker", Some("other listeners, users and hosts"))
}

fn replication(observation: &Observation) -> PlannedSignal {
    if observation.partitions().all(|(_, partition)| partition.replicas.len() < 2) {
        let summary = "partitions keep their leaders, and no node is fenced or loses a directory";
        return on(SignalKind::Replication, summary, Some("whether followers can fetch, as no partition has one"));
    }
    on(SignalKind::Replication, "followers keep up, and no node is fenced or loses a directory", None)
}

fn traffic(observation: &Observation, steps: &[Step]) -> PlannedSignal {
    let partitions = observation.partitions().count();
    if partitions == 0 {
        return off(SignalKind::Traffic, "the cluster has no topics");
    }
    let mut blind = vec!["idle or bursty clients, or some of the producers of one partition".to_owned()];
    if partitions > FOLLOWED_PARTITIONS {
        blind.push(format!("more than {}", words::count(FOLLOWED_PARTITIONS, "partition")));
    }
    if steps.iter().any(|step| step.kind == StepKind::Update) {
        blind.push("harm to all brokers alike, as MSK has no canary to compare with its peers".to_owned());
    } else if observation.brokers().count() < 2 {
        blind.push("whether a stop is harm or the end of the traffic, as one broker has no peers".to_owned());
    }
    on(SignalKind::Traffic, "steady writes and commits go on", Some(&blind.join("; ")))
}

fn on(signal: SignalKind, summary: &str, cannot_see: Option<&str>) -> PlannedSignal {
    let (summary, cannot_see) = (summary.to_owned(), cannot_see.map(str::to_owned));
    PlannedSignal { signal, name: None, watches: true, summary, cannot_see }
}

fn off(signal: SignalKind, why: &str) -> PlannedSignal {
    PlannedSignal { signal, name: None, watches: false, summary: why.to_owned(), cannot_see: None }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::{Depth, Node, Partition, Reading, Topic};

    fn cluster(brokers: NodeId, partitions: usize) -> Observation {
        let partition = Partition { replicas: (1..=brokers).collect(), ..Partition::default() };
        Observation {
            nodes: (1..=brokers).map(|id| Node { id, broker: true, ..Node::default() }).collect(),
            topics: vec![Topic { partitions: vec![partition; partitions], ..Topic::default() }],
            ..Observation::empty(Depth::Partitions)
        }
    }

    fn monitor(state: SignalState, advisory: bool) -> MonitorReading {
        let latest = Some(Reading { began_at: Timestamp::UNIX_EPOCH, state, detail: "so it says".into() });
        MonitorReading { name: "lag".into(), advisory, latest }
    }

    fn watching(watchers: &Watchers) -> Vec<SignalKind> {
        watchers.planned_signals(&[]).into_iter().filter(|one| one.watches).map(|one| one.signal).collect()
    }

    #[test]
    fn a_signal_watches_only_if_it_has_what_it_needs() {
        use SignalKind::*;
        let (observation, monitors) = (cluster(3, 6), [monitor(SignalState::Well, false)]);
        let all = Watchers { observation: Some(&observation), bake_seconds: 10, probe: true, monitors: &monitors };
        assert_eq!(watching(&all), [Connection, Replication, Traffic, Probe, Monitor]);
        assert_eq!(watching(&Watchers { probe: false, ..all }), [Connection, Replication, Traffic, Monitor]);
        assert_eq!(watching(&Watchers { bake_seconds: 0, ..all }), [Connection]);
        assert_eq!(watching(&Watchers { observation: None, ..all }), [Monitor]);
    }

    #[test]
    fn traffic_says_when_it_has_no_peers_or_too_many_partitions() {
        let blind = |observation: Observation, steps: &[Step]| traffic(&observation, steps).cannot_see.unwrap();
        let update = Step::new(StepKind::Update, Phase::Restart, vec![1, 2, 3], String::new(), "");
        assert_eq!(blind(cluster(3, 2000), &[]), "idle or bursty clients, or some of the producers of one partition");
        assert!(blind(cluster(3, 2001), &[]).contains("more than 2,000 partitions"));
        assert!(blind(cluster(1, 1), &[]).contains("one broker has no peers"));
        assert!(blind(cluster(3, 1), &[update]).contains("MSK has no canary"));
    }

    #[test]
    fn an_outage_that_the_bake_would_leave_out_is_a_risk_unless_the_plan_repairs_nodes() {
        let messages = |observation: &Observation, phase| {
            let watchers = Watchers { observation: Some(observation), bake_seconds: 10, probe: false, monitors: &[] };
            let step = Step::new(StepKind::Restart, phase, vec![1], String::new(), "");
            watchers.risks_of_replication(&[step]).into_iter().map(|risk| risk.message).collect::<Vec<_>>()
        };
        let mut observation = cluster(3, 1);
        observation.topics[0].settings.insert("min.insync.replicas".into(), "2".into());
        observation.topics[0].partitions[0] =
            Partition { leader: Some(1), replicas: vec![1, 2, 3], isr: vec![1, 2], index: 0 };
        assert!(messages(&observation, Phase::Restart).is_empty(), "one replica behind refuses no write");
        observation.topics[0].partitions[0].isr.pop();
        observation.nodes[2].failed_log_dirs.push("/data2".into());
        let found = messages(&observation, Phase::Restart);
        assert!(found[0].contains("node 3 is offline already: /data2") && found[1].contains("acks=all"), "{found:?}");
        assert!(messages(&observation, Phase::Repair).is_empty());
    }

    #[test]
    fn only_a_signal_that_would_judge_the_rollout_is_a_risk_for_being_bad() {
        let risks = |monitor, bake_seconds, refusing: &[(NodeId, String)]| {
            let watchers = Watchers { observation: None, bake_seconds, probe: false, monitors: &[monitor] };
            watchers.risks(&refusing.iter().cloned().collect()).len()
        };
        assert_eq!(risks(monitor(SignalState::Well, false), 10, &[]), 0);
        assert_eq!(risks(monitor(SignalState::Harmed, false), 10, &[]), 1);
        assert_eq!(risks(monitor(SignalState::Unknown, false), 10, &[]), 1);
        assert_eq!(risks(monitor(SignalState::Harmed, true), 10, &[]), 0);
        assert_eq!(risks(monitor(SignalState::Harmed, false), 0, &[]), 0);
        assert_eq!(risks(monitor(SignalState::Well, false), 0, &[(2, "closed".into())]), 1);
    }
}
