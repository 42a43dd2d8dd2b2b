//! What the verdict on each key makes a plan say.

use kafconf_planner::RiskCode::{self, *};
use kafconf_planner::hazards::{self, Acl, AclOperation, AclResource, Audience, Group, GroupProtocol};
use kafconf_planner::{BlockerCode, Change, Depth, Layer, Ledger, Method, Observation, Plan, RolloutOptions, StepKind};
use kafconf_validator::{HIDDEN, Release, catalog, value};

use crate::sim::{Cluster, Service, settings, target};

const REFERENCE: &str = "${file:/etc/kafka/values:key}";
const AUTHORIZER: &str = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
const SECURED: &str = "listeners=OPEN://k:9092,SAFE://k:9093\nlistener.security.protocol.map=OPEN:PLAINTEXT,SAFE:SASL_SSL\n\
                       sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512";

/// Three nodes that have started with `base` in their files.
fn running(base: &str) -> Observation {
    let mut observation = Service::new(Cluster::of_three()).cluster.look(Depth::Partitions);
    for node in &mut observation.nodes {
        node.address = Some("k:9093".into());
        let config = node.config.as_mut().unwrap();
        for (key, value) in settings(base) {
            // Kafka names the authorizer's keys and hides their values.
            let shown = catalog::key(Release::BUNDLED, &key).map(|_| value.clone());
            config.effective.insert(key.clone(), shown.clone());
            config.file.insert(key.clone(), shown);
            node.agent.as_mut().unwrap().base.insert(key, value);
        }
    }
    observation
}

fn plan(observation: &Observation, text: &str) -> Plan {
    let plan = kafconf_planner::plan(&target(text), &Ledger::default(), observation, RolloutOptions::default()).0;
    assert!(plan.valid, "{text}: {:?}", plan.findings);
    plan
}

fn blockers(plan: &Plan) -> Vec<BlockerCode> {
    plan.blockers.iter().map(|blocker| blocker.code).collect()
}

fn change(key: &str, from: &str, to: &str) -> Change {
    Change::new(key, Some(from.into()), Some(to.into()), Layer::File, Method::Live)
}

#[track_caller]
fn assert_risks(cases: &[(&str, &str, &[RiskCode])]) {
    for (base, text, codes) in cases {
        let plan = plan(&running(base), text);
        assert_eq!((&plan.risk_codes()[..], blockers(&plan)), (*codes, vec![]), "from {base:?} to {text:?}");
    }
}

#[test]
fn changes_that_hurt_a_real_application_are_risks_and_can_still_be_applied() {
    assert_risks(&[
        ("", "message.max.bytes=2048", &[ClientsRefused]),
        ("", "log.message.timestamp.before.max.ms=1", &[ClientsRefused]),
        ("", "max.connections.per.ip.overrides=127.0.0.1:0", &[ClientsRefused]),
        ("", "group.max.session.timeout.ms=10000", &[ClientsRefused]),
        ("", "socket.request.max.bytes=700", &[ClientsRefused]),
        ("", "transaction.max.timeout.ms=5000", &[ClientsRefused]),
        ("", "broker.heartbeat.interval.ms=15000", &[NodesDisrupted]),
        ("", "broker.session.timeout.ms=1500", &[NodesDisrupted]),
    ]);
    assert_eq!(plan(&running(""), "message.max.bytes=2048").risks[0].topics, ["orders"]);
}

#[test]
fn ordinary_tuning_raises_nothing_and_neither_does_going_back_to_the_default() {
    for tuning in [
        "log.roll.ms=7000000",
        "num.io.threads=12",
        "message.max.bytes=2000000",
        "socket.request.max.bytes=209715200",
        "transaction.max.timeout.ms=3600000",
        "group.max.session.timeout.ms=3600000",
        "group.min.session.timeout.ms=1000",
        "connections.max.idle.ms=-1",
        "log.message.timestamp.after.max.ms=86400000",
        "broker.session.timeout.ms=18000",
        "replica.lag.time.max.ms=10000",
        "log.segment.bytes=1048576",
        "compression.type=lz4",
    ] {
        let key = tuning.split('=').next().unwrap();
        let default = kafconf_validator::explain_key(Release::BUNDLED, key).unwrap().default.unwrap();
        assert_risks(&[("", tuning, &[]), (tuning, &format!("{key}={default}"), &[])]);
    }
}

#[test]
fn a_bound_follows_the_key_that_it_depends_on() {
    assert_risks(&[
        ("", "broker.heartbeat.interval.ms=6000", &[NodesDisrupted]),
        ("broker.session.timeout.ms=18000", "broker.heartbeat.interval.ms=6000", &[]),
        ("", "broker.heartbeat.interval.ms=6000\nbroker.session.timeout.ms=18000", &[]),
        ("max.connections.per.ip=100", "max.connections.per.ip.overrides=10.0.0.1:500", &[]),
        (
            "max.connections.per.ip=100\nmax.connections.per.ip.overrides=a:500",
            "max.connections.per.ip.overrides=",
            &[ClientsRefused],
        ),
        ("max.connections.per.ip.overrides=a:0", "max.connections.per.ip.overrides=", &[]),
    ]);
}

#[test]
fn a_security_key_is_a_risk_only_where_a_listener_uses_it() {
    let plain = "listeners=PLAINTEXT://k:9092";
    assert_risks(&[
        (plain, "ssl.enabled.protocols=TLSv1.3", &[]),
        (SECURED, "ssl.enabled.protocols=TLSv1.3", &[ClientsRefused]),
        (SECURED, "listener.name.safe.sasl.enabled.mechanisms=PLAIN", &[ClientsRefused]),
        (SECURED, "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,SCRAM-SHA-256", &[]),
        (SECURED, "sasl.oauthbearer.expected.issuer=idp", &[]),
        (plain, "allow.everyone.if.no.acl.found=false", &[]),
    ]);
    let risk = &plan(&running(SECURED), "ssl.enabled.protocols=TLSv1.3").risks[0];
    assert!(risk.message.ends_with("whoever connects to SAFE"), "{}", risk.message);
}

#[test]
fn a_change_that_cannot_go_node_by_node_says_how_to_split_it() {
    let at_once =
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,SCRAM-SHA-256\nsasl.mechanism.inter.broker.protocol=SCRAM-SHA-256";
    let risk = &plan(&running(SECURED), at_once).risks[0];
    assert!(risk.code == NodesDisrupted && risk.message.contains("switch in a second revision"), "{risk:?}");
    assert_risks(&[(SECURED, "sasl.mechanism.inter.broker.protocol=SCRAM-SHA-512", &[])]);
}

#[test]
fn a_key_that_acts_only_at_creation_says_so() {
    let mut observation = running("");
    let text = "offsets.topic.num.partitions=5000";
    assert_eq!(plan(&observation, text).risk_codes(), [ClientsRefused]);
    observation.topics[0].name = "__consumer_offsets".into();
    let plan = plan(&observation, text);
    assert_eq!(plan.risks, []);
    assert_eq!(
        plan.changes[0].notes,
        ["it acts only when __consumer_offsets is created; it exists already, and stays as it is"]
    );
}

#[test]
fn without_controlled_shutdown_every_restart_is_a_risk() {
    let off = "controlled.shutdown.enable=false";
    assert_risks(&[("", off, &[AbruptStop]), (off, "num.partitions=3", &[AbruptStop]), (off, "num.io.threads=9", &[])]);
}

#[test]
fn what_going_back_does_not_undo_is_a_risk_and_goes_last() {
    for (text, code) in [
        ("log.cleaner.max.compaction.lag.ms=3600000", RetentionShortened),
        ("log.message.timestamp.type=LogAppendTime", StateLost),
        ("producer.id.expiration.ms=60000", StateLost),
        ("transactional.id.expiration.ms=60000", StateLost),
    ] {
        let plan = plan(&running(""), text);
        assert_eq!((plan.risk_codes(), plan.changes[0].irreversible), (vec![code], true), "{text}");
    }
    assert!(!plan(&running(""), "producer.id.expiration.ms=172800000").changes[0].irreversible);
}

#[test]
fn a_new_value_that_only_the_nodes_can_tell_is_the_harmful_one() {
    let observation = running("config.providers=file");
    let with = |key: &str| plan(&observation, &format!("{key}={REFERENCE}"));
    let retention = with("log.retention.ms");
    assert_eq!((retention.risk_codes(), retention.changes[0].irreversible), (vec![RetentionShortened], true));
    assert_eq!(hazards::retention_cuts(&retention.changes, &observation)[0].ms, Some(0));
    assert_eq!(blockers(&retention), []);
    assert!(retention.steps.iter().all(|step| step.kind != StepKind::Alter), "Kafka refuses it as an override");
    assert_eq!(blockers(&with("log.retention.hours")), [BlockerCode::UnsupportedChange], "hours would be read as ms");
    assert_eq!(with("log.cleanup.policy").risk_codes(), [CleanupPolicyChanged]);
    assert_eq!(with("unclean.leader.election.enable").risk_codes(), [UncleanElection]);
    assert_eq!(with("min.insync.replicas").risk_codes(), [MinIsrLowered, NoIsrHeadroom]);
    assert_eq!(with("message.max.bytes").risk_codes(), [ClientsRefused]);
    assert_eq!(with("socket.send.buffer.bytes").risk_codes(), []);
}

#[test]
fn the_old_value_behind_a_reference_comes_from_kafka() {
    let mut observation = running("log.retention.ms=86400000");
    for node in &mut observation.nodes {
        node.agent.as_mut().unwrap().base.insert("log.retention.ms".into(), REFERENCE.into());
    }
    let shorter = plan(&observation, "log.retention.ms=3600000");
    assert_eq!(
        (shorter.changes[0].from.as_deref(), shorter.risk_codes()),
        (Some("86400000"), vec![RetentionShortened])
    );
    assert_eq!(plan(&observation, "log.retention.ms=172800000").risk_codes(), []);
    // Where not even Kafka says, any limit may be the shorter one.
    assert!(hazards::is_irreversible(&change("log.retention.ms", REFERENCE, "172800000")));
    assert!(!hazards::is_irreversible(&change("log.retention.ms", REFERENCE, "-1")));
}

#[test]
fn tiering_cannot_be_turned_off_under_a_tiered_topic() {
    let mut observation = running("remote.log.storage.system.enable=true");
    let off = "remote.log.storage.system.enable=false";
    assert_eq!(blockers(&plan(&observation, off)), []);
    observation.topics[0].settings.extend(settings("remote.storage.enable=true"));
    let plan = plan(&observation, off);
    assert_eq!(blockers(&plan), [BlockerCode::TieredTopics]);
    assert!(plan.blockers[0].message.contains("in orders"), "{:?}", plan.blockers);
}

#[test]
fn a_listeners_own_key_locks_us_out_only_on_our_listener() {
    let mut observation = running(SECURED);
    observation.access.tls = true;
    observation.access.sasl_mechanism = Some("SCRAM-SHA-512".into());
    for (text, locks_out) in [
        ("listener.name.safe.sasl.enabled.mechanisms=PLAIN", true),
        ("listener.name.open.sasl.enabled.mechanisms=PLAIN", false),
        ("sasl.enabled.mechanisms=PLAIN\nlistener.name.safe.sasl.enabled.mechanisms=SCRAM-SHA-512", false),
        ("listener.name.safe.ssl.client.auth=required", true),
        ("ssl.client.auth=required", false),
        ("listener.name.safe.max.connections=5", true),
        ("listener.name.open.max.connections=5", false),
        ("listener.security.protocol.map=OPEN:PLAINTEXT,SAFE:SSL", true),
    ] {
        assert_eq!(blockers(&plan(&observation, text)).contains(&BlockerCode::Lockout), locks_out, "{text}");
    }
}

fn acl(resource: AclResource, name: &str, principal: &str) -> Acl {
    let (name, is_prefix) = (name.trim_end_matches('+').to_owned(), name.ends_with('+'));
    Acl { resource, name, is_prefix, principal: principal.into(), operation: AclOperation::All, allows: true }
}

#[test]
fn closing_what_has_no_acl_locks_us_out_only_if_we_are_known_to_have_no_other_way_in() {
    let ours = [acl(AclResource::Cluster, "kafka-cluster", "User:ANONYMOUS")];
    for (super_users, acls, locks_out) in [
        ("User:a;User:ANONYMOUS", &[][..], false),
        (HIDDEN, &[], false),
        ("User:a", &[], true),
        ("User:a", &ours, false),
    ] {
        let observation =
            running(&format!("{AUTHORIZER}\nallow.everyone.if.no.acl.found=true\nsuper.users={super_users}"));
        let mut plan = plan(&observation, "allow.everyone.if.no.acl.found=false");
        assert_eq!((plan.risk_codes(), blockers(&plan)), (vec![AccessNarrowed], vec![]));
        kafconf_planner::add_acl_lockout(&mut plan, &observation, acls);
        assert_eq!(blockers(&plan) == [BlockerCode::Lockout], locks_out, "{super_users} with {acls:?}");
        assert_eq!(plan.notes.concat().contains("cannot tell whether it is in super.users"), super_users == HIDDEN);
    }
}

#[test]
fn risks_name_the_groups_and_topics_that_they_would_meet() {
    let group = |name: &str, protocol| Group { name: name.into(), protocol, has_members: true };
    let audience = Audience {
        groups: Some(vec![group("billing", GroupProtocol::Classic), group("search", GroupProtocol::Consumer)]),
        acls: Some(vec![acl(AclResource::Group, "bill+", "User:a")]),
        record_bytes: [("orders".to_owned(), 1_500_000)].into(),
        ..Audience::default()
    };
    let informed = |base: &str, text: &str| {
        let observation = running(base);
        let mut plan = plan(&observation, text);
        hazards::add_audience(&mut plan, &observation, &audience);
        plan.risks.remove(0)
    };
    assert_eq!(informed("", "group.max.session.timeout.ms=10000").groups, ["billing"]);
    let access =
        informed(&format!("{AUTHORIZER}\nallow.everyone.if.no.acl.found=true"), "allow.everyone.if.no.acl.found=false");
    assert_eq!((&access.topics[..], &access.groups[..]), (&["orders".to_owned()][..], &["search".to_owned()][..]));
    // Going back to the default is a risk after all where records have come to need the higher limit.
    let sizes = informed("message.max.bytes=2000000", "message.max.bytes=1048588");
    assert!(sizes.code == ClientsRefused && sizes.message.ends_with("1.4 MiB in orders"), "{sizes:?}");
}

#[test]
fn no_pair_of_values_panics_and_a_value_that_stays_is_never_a_risk() {
    let observation = running(SECURED);
    let values = ["", "-1", "0", "1", "9223372036854775807", "NaN", "true", "a:b,,:", HIDDEN, REFERENCE];
    let mut random = fastrand::Rng::with_seed(14);
    for key in catalog::releases()
        .flat_map(catalog::keys)
        .map(|key| value::main_key(key.name))
        .collect::<std::collections::BTreeSet<_>>()
    {
        for _ in 0..3 {
            let (from, to) = (random.choice(values).unwrap(), random.choice(values).unwrap());
            let change = change(key, from, to);
            let risks = hazards::of_changes(std::slice::from_ref(&change), &settings(""), Some(&observation));
            assert!(from != to || (risks.is_empty() && !hazards::is_irreversible(&change)), "{key}={from}: {risks:?}");
        }
    }
}
