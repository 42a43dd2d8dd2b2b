//! Where values are put, what they displace, and how they are read back.

use kafconf_planner::{Depth, Layer, Method, StepKind, survey};
use kafconf_validator::Release;

use crate::sim::{Cluster, Service, Shape, settings};

/// The values that cluster-level overrides take in a plan, in order.
fn cluster_steps(service: &Service, text: &str) -> Vec<Option<String>> {
    let steps = service.plan(text).steps.into_iter().filter(|step| step.kind == StepKind::Alter);
    steps.flat_map(|step| step.edits).filter(|edit| edit.node.is_none()).map(|edit| edit.value).collect()
}

#[test]
fn thread_counts_go_in_steps_and_survive_restarts_both_ways() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.overrides.extend(settings("log.retention.ms=-1"));
    assert_eq!(cluster_steps(&service, "num.replica.fetchers=7"), ["2", "4", "7"].map(|count| Some(count.into())));
    service.apply("num.replica.fetchers=7\nnum.partitions=3");
    assert_eq!(cluster_steps(&service, "num.partitions=3"), ["4", "2", "1"].map(|count| Some(count.into())));
    service.apply("num.partitions=3");
    service.apply("num.partitions=6");
    assert_eq!(service.cluster.values("num.replica.fetchers"), ["1"; 3]);
    // The override that held the value until the restart has gone, and other people's have stayed.
    assert_eq!(service.cluster.overrides, settings("log.retention.ms=-1\nmin.insync.replicas=2"));
}

#[test]
fn brokers_and_controllers_with_distant_thread_counts_meet_and_part_again() {
    let mut cluster = Cluster::new(3, Shape::Separate(3));
    cluster.nodes[..3].iter_mut().for_each(|node| node.base.extend(settings("num.io.threads=64")));
    let mut service = Service::new(cluster);
    let counts = |service: &Service| {
        [1, 101].map(|id| service.cluster.value(service.cluster.node(id), "num.io.threads").unwrap())
    };
    service.apply("num.io.threads=32");
    assert_eq!(counts(&service), ["32", "32"]);
    service.apply("");
    assert_eq!(counts(&service), ["64", "8"]);
}

#[test]
fn without_agents_only_live_changes_and_one_doubling_are_possible() {
    let mut cluster = Cluster::of_three();
    cluster.agents = false;
    let mut service = Service::new(cluster);
    for text in ["num.io.threads=17", "num.partitions=3"] {
        let plan = service.plan(text);
        assert_eq!((plan.changes[0].method, plan.blockers.len()), (Method::Unsupported, 1));
    }
    service.apply("num.io.threads=16");
    assert_eq!(service.cluster.values("num.io.threads"), ["16"; 3]);
    assert_eq!(service.plan("num.io.threads=32").blockers.len(), 1);
    service.apply("");
    assert!(!service.cluster.overrides.contains_key("num.io.threads"));
}

#[test]
fn dropping_a_key_restores_what_our_first_write_displaced() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.overrides.extend(settings("message.max.bytes=1500000"));
    service.cluster.node_mut(3).own.extend(settings("message.max.bytes=1700000"));
    let change = &service.plan("message.max.bytes=2000000").changes[0];
    assert_eq!((change.removes[0].node, change.source), (Some(3), Layer::ClusterOverride));
    service.apply("message.max.bytes=2000000");
    service.apply("message.max.bytes=3000000");
    assert!(service.plan("").changes[0].restored);
    service.apply("");
    assert_eq!(service.cluster.values("message.max.bytes"), ["1500000", "1500000", "1700000"]);
    assert!(service.ledger.owned.is_empty());
}

#[test]
fn under_elr_a_dropped_minimum_isr_goes_back_to_its_old_value_not_to_one() {
    let mut service = Service::new(Cluster::of_three());
    service.apply("min.insync.replicas=3");
    assert_eq!(cluster_steps(&service, ""), [Some("2".into())]);
}

#[test]
fn spelling_and_units_change_nothing() {
    let mut service = Service::new(Cluster::of_three());
    service.apply("log.retention.hours=240\nlog.cleanup.policy=delete,compact");
    assert_eq!(service.stops(), [0, 0, 0]);
    let respelt = "log.cleanup.policy = compact , delete\nlog.retention.minutes:14400\nauto.create.topics.enable=TRUE";
    assert_eq!(service.plan(respelt).changes, []);
    assert_eq!(survey::drift(&settings(respelt), &service.cluster.look(Depth::Nodes), service.now()).drift, []);
}

#[test]
fn old_brokers_get_their_retention_in_milliseconds_before_any_other_log_key() {
    let mut cluster = Cluster::new(3, Shape::Zookeeper);
    cluster.release = Release::new(3, 6);
    cluster.nodes.iter_mut().for_each(|node| node.base.extend(settings("log.retention.hours=240")));
    let mut service = Service::new(cluster);
    assert_eq!(cluster_steps(&service, "num.io.threads=9"), [Some("9".into())]);
    service.apply("message.max.bytes=2000000");
    assert_eq!(service.cluster.overrides["log.retention.ms"], "864000000");
    assert_eq!(service.plan("message.max.bytes=2000000").steps, []);
}

#[test]
fn controllers_restart_only_for_keys_that_they_read() {
    let mut service = Service::new(Cluster::new(3, Shape::Separate(3)));
    service.apply("auto.create.topics.enable=false");
    assert_eq!(service.stops(), [1, 1, 1, 0, 0, 0]);
    service.apply("auto.create.topics.enable=false\nnum.partitions=3");
    assert_eq!(service.stops(), [1; 6]);
}

#[test]
fn drift_names_the_layer_at_fault_and_applying_again_repairs_it() {
    let text = "message.max.bytes=2000000";
    let mut service = Service::new(Cluster::of_three());
    service.apply(text);
    service.cluster.node_mut(2).own.extend(settings("message.max.bytes=5\nnum.io.threads=9"));
    let drift = |service: &Service| survey::drift(&settings(text), &service.cluster.look(Depth::Nodes), service.now());
    let [found] = &drift(&service).drift[..] else { panic!() };
    assert_eq!((found.node, found.actual.as_deref(), found.source), (2, Some("5"), Layer::BrokerOverride));
    assert_eq!(
        service.plan(text).unmanaged.iter().map(|entry| &*entry.key).collect::<Vec<_>>(),
        ["min.insync.replicas", "num.io.threads"]
    );
    service.apply(text);
    assert_eq!(drift(&service).drift, []);
    assert_eq!(service.cluster.node(2).own, settings("num.io.threads=9"));
}

#[test]
fn what_kafka_does_not_read_back_is_unverified_and_never_drift() {
    let text = "my.plugin.option=on\nssl.key.password=${file:/etc/kafka/secrets:key}\nconfig.providers=file";
    let mut service = Service::new(Cluster::of_three());
    service.distort = |observation| {
        let files = observation.nodes.iter_mut().filter_map(|node| node.config.as_mut());
        files
            .flat_map(|config| &mut config.file)
            .filter(|(key, _)| key.starts_with("my.") || key.starts_with("ssl."))
            .for_each(|(_, value)| *value = None);
    };
    service.apply(text);
    assert!(
        ["my.plugin.option", "ssl.key.password"]
            .iter()
            .all(|key| service.rollout().unverified.contains(&key.to_string()))
    );
    let mut observation = service.cluster.look(Depth::Nodes);
    (service.distort)(&mut observation);
    let report = survey::drift(&settings(text), &observation, service.now());
    assert!(report.drift.is_empty() && report.unverified.len() >= 6, "{report:?}");
}

#[test]
fn an_import_leaves_out_identity_and_secrets_and_then_plans_nothing() {
    let mut cluster = Cluster::of_three();
    for node in &mut cluster.nodes {
        node.base.extend(settings(&format!(
            "node.id={0}\nnum.partitions={0}\nlog.retention.hours=48\nssl.key.password=[hidden]",
            node.id
        )));
        node.own.extend(settings("num.io.threads=12"));
    }
    let service = Service::new(cluster);
    let import = survey::import(&service.cluster.look(Depth::Nodes));
    let text = kafconf_validator::render(&import.settings);
    assert_eq!(
        text,
        "%node-1.num.partitions=1\n%node-2.num.partitions=2\n%node-3.num.partitions=3\ndefault.replication.factor=3\n\
         log.retention.ms=172800000\nmin.insync.replicas=2\nnum.io.threads=12\n"
    );
    assert_eq!(import.left_out, ["node.id", "ssl.key.password"]);
    assert_eq!(service.plan(&text).changes, []);
}
