//! How the planner's time grows with partitions, on a made-up observation of 60 brokers in three racks.

use kafconf_planner::{
    AgentReport, Depth, Ledger, Node, NodeConfig, Observation, Partition, Process, RolloutOptions, StepKind, Target,
    Topic,
};
use kafconf_validator::{Mode, Platform, Release};

use crate::measure::{Goal, Samples, in_turns, report, time};

pub fn run() {
    let text = b"auto.create.topics.enable=false\nlog.retention.hours=24\nmin.insync.replicas=3\n".to_vec();
    let target = Target { text, platform: Platform::Kafka, kafka_version: Default::default() };
    let options = RolloutOptions { max_parallel: 20, ..RolloutOptions::default() };
    let plan = |observation: &Observation| kafconf_planner::plan(&target, &Ledger::default(), observation, options).0;
    let (large, usual) = (cluster(200_000), cluster(20_000));
    let times = in_turns(7, "ms", |_| time(|| _ = plan(&large)), |_| time(|| _ = plan(&usual)));
    report("Planning 200,000 partitions (simulated)", "20,000", &times, Goal::AtMost(10.0));

    let steps = plan(&usual).steps;
    let restarts = || steps.iter().filter(|step| step.kind == StepKind::Restart);
    let waves = restarts().filter_map(|step| step.wave).max().unwrap_or_default();
    let counts = (Samples::new("waves", [waves.into()]), Samples::new("restarts", [restarts().count() as f64]));
    report("60 brokers in 3 racks, `--max-parallel 20` (simulated)", "one at a time", &counts, Goal::Faster(15.0));
}

/// Each partition has one replica in each rack.
fn cluster(partitions: i32) -> Observation {
    let nodes = (0..60).map(|id| Node {
        id,
        broker: true,
        rack: Some(format!("rack-{}", id % 3)),
        release: Some(Release::new(3, 9)),
        answers: true,
        config: Some(NodeConfig::default()),
        agent: Some(AgentReport { process: Process::Running, ..AgentReport::default() }),
        agent_answers: true,
        ..Node::default()
    });
    let partition = |number: i32| {
        let replicas = vec![number % 20 * 3, number / 20 % 20 * 3 + 1, number / 400 % 20 * 3 + 2];
        Partition { index: number % 50, leader: Some(replicas[0]), isr: replicas.clone(), replicas }
    };
    let topics = (0..partitions / 50).map(|topic| Topic {
        name: format!("topic-{topic:05}"),
        settings: kafconf_validator::settings(b"cleanup.policy=delete\nmin.insync.replicas=2\nsegment.ms=604800000"),
        partitions: (topic * 50..topic * 50 + 50).map(partition).collect(),
        ..Topic::default()
    });
    let empty = Observation::empty(Depth::Partitions);
    Observation {
        mode: Mode::Zookeeper,
        active_controller: Some(0),
        nodes: nodes.collect(),
        topics: topics.collect(),
        ..empty
    }
}
