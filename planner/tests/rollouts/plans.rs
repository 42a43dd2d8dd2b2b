//! What a plan says before anything happens.

use kafconf_planner::{BlockerCode, Depth, Exposure, GroupLag, Method, Plan, RiskCode, hazards};

use crate::sim::{Cluster, Service, Shape, settings, target};

fn blockers(plan: &Plan) -> Vec<BlockerCode> {
    plan.blockers.iter().map(|blocker| blocker.code).collect()
}

#[test]
fn the_example_has_three_risks_and_keeps_what_cannot_be_undone_for_last() {
    let plan = Service::new(Cluster::of_three()).plan(include_str!("../../../examples/msk.properties"));
    assert_eq!(plan.risk_codes(), [RiskCode::NoIsrHeadroom, RiskCode::RetentionShortened, RiskCode::UncleanElection]);
    let changes =
        plan.changes.iter().map(|c| format!("{} {:?} -> {:?} {:?} {:?}", c.key, c.from, c.to, c.method, c.notes));
    let steps = plan.steps.iter().map(|step| format!("{:?}: {} ({})", step.phase, step.summary, step.reason));
    let risks = plan.risks.iter().map(|risk| format!("{}: {}", risk.code, risk.message));
    insta::assert_snapshot!(changes.chain(steps).chain(risks).collect::<Vec<_>>().join("\n"));
}

#[test]
fn each_risky_value_has_its_code_and_its_opposite_has_none() {
    use RiskCode::*;
    let mut cluster = Cluster::of_three();
    cluster.add_topic("pair", &[&[1, 2]]).own.extend(settings("retention.ms=5"));
    let service = Service::new(cluster);
    for (text, codes) in [
        ("min.insync.replicas=1", &[MinIsrLowered][..]),
        ("min.insync.replicas=3", &[MinIsrAboveReplicas, NoIsrHeadroom]),
        ("unclean.leader.election.enable=true", &[UncleanElection]),
        ("log.cleanup.policy=compact", &[CleanupPolicyChanged]),
        ("log.retention.hours=167", &[RetentionShortened]),
        ("log.retention.bytes=1073741824", &[RetentionShortened]),
        ("log.retention.hours=169", &[]),
        ("log.retention.ms=-1", &[]),
        ("offsets.retention.minutes=60", &[NoIsrHeadroom, OffsetsRetentionShortened]),
        ("offsets.retention.minutes=20160", &[NoIsrHeadroom]),
        ("offsets.retention.minutes=20160\nmin.insync.replicas=1", &[MinIsrLowered]),
    ] {
        assert_eq!(service.plan(text).risk_codes(), codes, "{text}");
    }
    assert_eq!(service.plan("min.insync.replicas=3").risks[0].topics, ["pair"]);
    let plan = service.plan("log.retention.hours=24");
    assert_eq!(
        (&plan.risks[0].topics[..], &plan.changes[0].hidden_by[..]),
        (&["orders".into()][..], &["pair".into()][..])
    );
    assert_eq!(plan.changes[0].notes, ["orders: a record lives from 1 day to 8 days"]);
}

#[test]
fn restarts_name_single_replicas_and_a_small_quorum() {
    let mut cluster = Cluster::new(2, Shape::Combined(2));
    cluster.add_topic("lonely", &[&[1], &[2]]);
    let service = Service::new(cluster);
    let plan = service.plan("default.replication.factor=2\nnum.partitions=3");
    assert_eq!(plan.risk_codes(), [RiskCode::SingleReplicaOffline, RiskCode::SmallQuorum]);
    assert_eq!(plan.risks[0].partitions, ["lonely-0", "lonely-1"]);
    assert_eq!(service.plan("message.max.bytes=2000000").risks, []);
}

#[test]
fn a_new_default_replication_names_the_topics_with_fewer_replicas() {
    let mut cluster = Cluster::new(4, Shape::Combined(3));
    cluster.add_topic("orders", &[&[1, 2, 3]]);
    let plan = Service::new(cluster).plan("default.replication.factor=4");
    assert_eq!(
        plan.changes[0].notes,
        ["existing topics keep their replication factor", "these have fewer replicas: orders (3)"]
    );
}

#[test]
fn a_shorter_retention_says_how_many_records_go_and_who_has_not_read_them() {
    let service = Service::new(Cluster::of_three());
    let mut plan = service.plan("log.retention.hours=1");
    let cuts = hazards::retention_cuts(&plan.changes, &service.cluster.look(Depth::Partitions));
    assert_eq!((cuts[0].topic.as_str(), cuts[0].ms, cuts[0].bytes), ("orders", Some(3_600_000), None));
    let groups = vec![GroupLag { group: "billing".into(), unread: 4 }];
    hazards::add_exposure(&mut plan.risks, vec![Exposure { topic: "orders".into(), records: 10, groups }]);
    assert!(plan.risks[0].message.ends_with("Up to 10 records go now, some of them unread by billing"));
}

#[test]
fn the_checks_run_again_with_the_clusters_values() {
    let mut cluster = Cluster::of_three();
    assert!(Service::new(cluster.clone()).plan("replica.fetch.wait.max.ms=20000").valid);
    cluster.nodes.iter_mut().for_each(|node| node.base.extend(settings("replica.lag.time.max.ms=15000")));
    let plan = Service::new(cluster).plan("replica.fetch.wait.max.ms=20000");
    assert!(!plan.valid && plan.changes.is_empty(), "{:?}", plan.findings);
}

#[test]
fn a_key_without_effect_is_listed_once_and_causes_nothing() {
    let text = "zookeeper.session.timeout.ms=18000";
    let mut service = Service::new(Cluster::of_three());
    let plan = service.plan(text);
    assert_eq!((plan.changes[0].method, plan.steps.len(), plan.pending), (Method::None, 0, true));
    service.apply(text);
    let plan = service.plan(text);
    assert_eq!((plan.changes.len(), plan.pending), (0, false));
    let keys = |text: &str| Vec::from_iter(service.plan(text).changes.into_iter().map(|change| change.key));
    assert_eq!(keys(&format!("{text}\nnum.io.threads=12")), ["num.io.threads"]);
    assert_eq!(keys("zookeeper.session.timeout.ms=17000"), ["zookeeper.session.timeout.ms"]);
}

#[test]
fn the_plan_id_follows_the_text_the_changes_and_the_risks() {
    let mut service = Service::new(Cluster::of_three());
    let id = |service: &Service| service.plan("num.partitions=3").plan_id;
    let first = id(&service);
    service.cluster.active = Some(3);
    assert_eq!(id(&service), first);
    assert_ne!(service.plan("num.partitions = 3").plan_id, first);
    service.cluster.add_topic("lonely", &[&[1]]);
    assert_ne!(id(&service), first);
}

#[test]
fn a_change_that_would_lock_us_out_is_a_blocker() {
    let service = Service::new(Cluster::of_three());
    let authorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    for text in ["max.connections=12", "max.connections.per.ip=12", authorizer] {
        let plan = service.plan(text);
        assert!(!plan.valid || blockers(&plan) == [BlockerCode::Lockout], "{text}");
    }
    for text in ["max.connections=1000", &format!("{authorizer}\nsuper.users=User:ANONYMOUS")] {
        assert_eq!(blockers(&service.plan(text)), []);
    }
    let mut observation = service.cluster.look(Depth::Partitions);
    observation.access.sasl_mechanism = Some("GSSAPI".into());
    let plan =
        kafconf_planner::plan(&target("sasl.enabled.mechanisms=PLAIN"), &service.ledger, &observation, service.options)
            .0;
    assert_eq!(blockers(&plan), [BlockerCode::Lockout]);
}

#[test]
fn only_a_node_where_nothing_answers_is_a_blocker() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.kill(3);
    service.pass(30_000);
    assert_eq!(blockers(&service.plan("num.partitions=3")), []);
    service.cluster.node_mut(3).agent_down_until = i64::MAX;
    service.pass(30_000);
    assert_eq!(blockers(&service.plan("num.partitions=3")), [BlockerCode::NodeUnreachable]);
}

#[test]
fn silence_from_every_broker_restarts_none_of_them() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.nodes.iter_mut().for_each(|node| node.frozen_until = i64::MAX);
    assert_eq!(blockers(&service.plan("num.partitions=3")), [BlockerCode::CannotObserve]);
}

#[test]
fn an_override_that_a_restart_would_drop_blocks_restarts_until_the_revision_sets_it() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.overrides.extend(settings("num.replica.fetchers=3"));
    assert_eq!(blockers(&service.plan("num.partitions=3")), [BlockerCode::OverridesDropped]);
    assert_eq!(blockers(&service.plan("message.max.bytes=2000000")), []);

    let mut restarted = Service::new(service.cluster.clone());
    restarted.cluster.node_mut(2).dropped = true;
    assert_eq!(restarted.plan("message.max.bytes=2000000").blockers[0].nodes, [2]);

    service.apply("num.partitions=3\nnum.replica.fetchers=3");
}
