//! One revision for unlike nodes. The seeds try selectors under faults; these pin what people see.

use kafconf_planner::{BlockerCode, Depth, Plan, RiskCode, RolloutState, WarningCode, survey};
use kafconf_validator::render;

use crate::sim::{Cluster, Service, Shape, settings, target};

/// A big broker, and controllers with fewer threads than any broker.
fn unlike_nodes() -> Service {
    let mut cluster = Cluster::new(3, Shape::Separate(3));
    for node in &mut cluster.nodes {
        let threads = if node.id == 3 {
            16
        } else if node.broker {
            8
        } else {
            6
        };
        node.base.extend(settings(&format!("num.io.threads={threads}")));
    }
    Service::new(cluster)
}

fn threads(service: &Service) -> Vec<String> {
    service.cluster.nodes.iter().map(|node| service.cluster.value(node, "num.io.threads").unwrap()).collect()
}

#[test]
fn node_beats_role_beats_cluster_beats_a_bare_key_and_dropping_them_goes_back() {
    let mut service = unlike_nodes();
    service.apply(
        "num.io.threads=9\n%cluster-sim.num.io.threads=10\n%broker.num.io.threads=11\n%node-2.num.io.threads=12\n\
         %cluster-other.%node-1.num.io.threads=13",
    );
    assert_eq!(threads(&service), ["11", "12", "11", "10", "10", "10"]);
    service.apply("");
    assert_eq!(threads(&service), ["8", "8", "16", "6", "6", "6"]);
}

#[test]
fn unlike_nodes_import_whole_and_plan_no_change() {
    let mut service = unlike_nodes();
    let import = survey::import(&service.cluster.look(Depth::Partitions));
    assert!(import.disagreements.is_empty() && import.settings.contains_key("%node-3.num.io.threads"), "{import:?}");
    let text = render(&import.settings);
    let plan = service.plan(&text);
    assert!(plan.changes.is_empty() && plan.warnings.is_empty(), "{plan:?}");
    service.start(&text);
    assert_eq!((service.run(), service.stops()), (RolloutState::Succeeded, vec![0; 6]));
    assert_eq!(threads(&service), ["8", "8", "16", "6", "6", "6"]);
}

#[test]
fn a_bare_key_that_flattens_nodes_is_a_warning_and_a_line_for_each_value() {
    let plan = unlike_nodes().plan("num.io.threads=12");
    assert_eq!(plan.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(), [WarningCode::FlattensNodes]);
    let lines: Vec<_> =
        plan.changes[0].each_variant().into_iter().map(|line| (line.from.unwrap(), line.nodes)).collect();
    assert_eq!(lines, [("8".into(), vec![1, 2]), ("16".into(), vec![3]), ("6".into(), vec![101, 102, 103])]);
}

#[test]
fn a_selector_without_a_node_is_a_warning_and_a_tie_is_an_error() {
    let service = Service::new(Cluster::of_three());
    assert_eq!(service.plan("%node-9.num.io.threads=9").warnings[0].code, WarningCode::UnmatchedSelector);
    let tie = service.plan("%broker.num.io.threads=9\n%controller.num.io.threads=10");
    assert!(!tie.valid && tie.findings.iter().any(|finding| finding.rule == "selector-tie"));
}

#[test]
fn drift_holds_each_node_against_its_own_value() {
    let (mut service, text) = (unlike_nodes(), "%broker.message.max.bytes=2000000\n%node-3.message.max.bytes=3000000");
    service.apply(text);
    let drift =
        |service: &Service| survey::drift(&settings(text), &service.cluster.look(Depth::Nodes), service.now()).drift;
    assert!(drift(&service).is_empty());
    service.cluster.node_mut(3).own.extend(settings("message.max.bytes=2000000"));
    let found: Vec<_> = drift(&service).into_iter().map(|drift| (drift.node, drift.expected.unwrap())).collect();
    assert_eq!(found, [(3, "3000000".to_owned())]);
}

#[test]
fn the_note_on_retention_comes_only_with_a_change_of_it() {
    let mut service = Service::new(Cluster::of_three());
    let has_note =
        |service: &Service, text| service.plan(text).findings.iter().any(|it| it.rule == "retention-by-segment");
    assert!(has_note(&service, "log.retention.hours=24"));
    service.apply("log.retention.hours=24");
    assert!(!has_note(&service, "log.retention.hours=24\nmessage.max.bytes=2000000"));
}

/// The plan for a cluster whose brokers also report these settings.
fn plan_where_brokers_have(settings_of_brokers: &str, text: &str) -> Plan {
    let service = Service::new(Cluster::new(3, Shape::Separate(1)));
    let mut observation = service.cluster.look(Depth::Partitions);
    for node in observation.nodes.iter_mut().filter(|node| node.broker) {
        let more = settings(settings_of_brokers).into_iter().map(|(key, value)| (key, Some(value)));
        node.config.as_mut().unwrap().effective.extend(more);
        node.address = Some("kafka:9093".into());
    }
    kafconf_planner::plan(&target(text), &service.ledger, &observation, service.options).0
}

#[test]
fn a_listener_may_go_unless_the_brokers_or_kafconf_use_it() {
    let all = ["INSIDE://kafka:9092", "ADMIN://kafka:9093", "OLD://kafka:9094"];
    let today = format!(
        "listeners={0}\nadvertised.listeners={0}\ninter.broker.listener.name=INSIDE\n\
         listener.security.protocol.map=INSIDE:PLAINTEXT,ADMIN:PLAINTEXT,OLD:PLAINTEXT",
        all.join(",")
    );
    for (gone, user) in all.into_iter().zip([Some("the brokers replicate"), Some("kafconf connects"), None]) {
        let left = all.into_iter().filter(|listener| *listener != gone).collect::<Vec<_>>().join(",");
        let plan =
            plan_where_brokers_have(&today, &format!("%node-1.listeners={left}\n%node-1.advertised.listeners={left}"));
        let blocker = plan.blockers.iter().find(|blocker| blocker.code == BlockerCode::ListenerInUse);
        let is_refused = !plan.valid || blocker.zip(user).is_some_and(|(blocker, user)| blocker.message.contains(user));
        assert_eq!((is_refused, blocker.is_some() && user.is_none()), (user.is_some(), false), "{gone}: {plan:?}");
    }
}

#[test]
fn a_live_change_under_strimzi_is_a_risk() {
    let risks = |of_brokers| plan_where_brokers_have(of_brokers, "message.max.bytes=2000000").risk_codes();
    assert_eq!(risks("inter.broker.listener.name=REPLICATION-9091"), [RiskCode::StrimziReverts]);
    assert_eq!(risks("config.providers.strimzienv.class=[hidden]"), [RiskCode::StrimziReverts]);
    assert_eq!(risks("inter.broker.listener.name=REPLICATION"), []);
}

#[test]
fn a_line_for_one_node_never_reaches_a_cordoned_one() {
    let mut service = Service::new(Cluster::new(2, Shape::Separate(1)));
    service.cluster.cordoned.push(2);
    service.apply("%node-1.log.retention.ms=3600000");
    service.apply("log.retention.ms=7200000\n%node-2.log.retention.ms=-1");
    assert_eq!(service.cluster.values("log.retention.ms"), ["7200000", "604800000"]);
}

#[test]
fn an_override_of_the_cluster_that_harms_only_a_cordoned_node_is_a_risk() {
    let mut service = Service::new(Cluster::new(2, Shape::Separate(1)));
    service.apply("%node-1.log.retention.ms=3600000");
    service.cluster.cordoned.push(2);
    let plan = service.plan("log.retention.ms=7200000");
    assert_eq!(plan.risk_codes(), [RiskCode::RetentionShortened]);
    assert!(plan.risks[0].message.contains("cordoned node 2"), "{:?}", plan.risks);
}

#[test]
fn a_listener_in_use_may_bind_only_where_it_is_looked_for() {
    let today = "listeners=PLAINTEXT://kafka:9093\nadvertised.listeners=PLAINTEXT://kafka:9093";
    let is_blocked = |host: &str| {
        let plan = plan_where_brokers_have(today, &format!("%node-1.listeners=PLAINTEXT://{host}:9093"));
        plan.blockers.iter().any(|blocker| blocker.code == BlockerCode::ListenerInUse)
    };
    assert_eq!(["10.0.0.7", "0.0.0.0", ""].map(is_blocked), [true, false, false]);
}
