//! One node with an authorizer, whose plans must name who would be affected.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use serde_json::json;

use super::{DAY_MS, apply, blockers, plan, risk};
use crate::support::{Fleet, Output, Signal, Spec, bundled_kafka, repository, wait_until};

const BASE: &str = "
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
config.providers=file
config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
offsets.topic.num.partitions=1
share.coordinator.state.topic.num.partitions=1
";
const CLOSED: &str = "allow.everyone.if.no.acl.found=false";

#[test]
fn plans_name_who_is_affected_and_see_through_references() {
    let fleet = Fleet::with_agents(Spec::nodes(1));
    fleet.end_node(1, Signal::TERM);
    for file in ["base.properties", "server.properties"] {
        File::options().append(true).open(fleet.directory(1).join(file)).unwrap().write_all(BASE.as_bytes()).unwrap();
    }
    fleet.start_node(1);
    fleet.wait_ready();
    let kafka = fleet.kafka();
    kafka.create_topic("orders", 1, 1, &[]);
    kafka.create_topic("guarded", 1, 1, &[("max.message.bytes", "5000")]);
    kafka.produce("orders", 10, 3 * DAY_MS);
    kafka.commit("billing", "orders", 0, 4);

    limits_name_groups_and_topics(&fleet);
    share_groups_count_among_those_that_have_not_read(&fleet);
    closing_what_has_no_acl_names_it(&fleet);
    a_reference_is_the_harmful_value_until_kafka_tells(&fleet);
}

fn limits_name_groups_and_topics(fleet: &Fleet) {
    let sessions = plan(fleet, "group.max.session.timeout.ms=10000");
    assert_eq!(risk(&sessions, "clients-refused")["groups"], json!(["billing"]), "{sessions:#}");

    let sizes = plan(fleet, "message.max.bytes=2048");
    let topics = risk(&sizes, "clients-refused")["topics"].as_array().unwrap();
    assert!(topics.contains(&json!("orders")) && !topics.contains(&json!("guarded")), "{topics:?}");
    let transactions = plan(fleet, "transaction.max.timeout.ms=5000");
    assert!(risk(&transactions, "clients-refused").is_object());
    for plan in [sessions, sizes, transactions] {
        assert!(!plan["notes"].to_string().contains("could not be"), "{}", plan["notes"]);
    }
}

fn share_groups_count_among_those_that_have_not_read(fleet: &Fleet) {
    let release = bundled_kafka();
    let mut reader = Command::new(&release.java);
    reader.args(["-XX:TieredStopAtLevel=1", "-cp"]);
    reader.args([release.libs.join("*"), repository("tests/e2e/foresight/ShareReader.java")]);
    Output::of(reader.args([&fleet.bootstrap(), "workers", "orders", "10"])).ok();
    fleet.kafka().produce("orders", 5, 3 * DAY_MS);

    let plan = plan(fleet, "log.retention.hours=24");
    let exposure = &risk(&plan, "retention-shortened")["exposure"][0];
    assert_eq!(
        (&exposure["records"], &exposure["groups"][0]),
        (&json!(15), &json!({"group": "billing", "unread": 11}))
    );
    // The start of a share group that Kafka has stored may trail what it has acknowledged.
    let workers = &exposure["groups"][1];
    assert!(workers["group"] == "workers" && (5..=15).contains(&workers["unread"].as_u64().unwrap()), "{workers}");
}

fn closing_what_has_no_acl_names_it(fleet: &Fleet) {
    let kafka = fleet.kafka();
    kafka.acl("User:app", true, "READ", "TOPIC", "guarded");
    kafka.acl("User:app", true, "READ", "GROUP", "workers");
    wait_until("the ACLs to count", || risk(&plan(fleet, CLOSED), "access-narrowed")["groups"] == json!(["billing"]));
    let closed = plan(fleet, CLOSED);
    assert_eq!(risk(&closed, "access-narrowed")["topics"], json!(["orders"]));
    assert!(blockers(&closed).is_empty(), "we are in the base file's super.users, which Kafka hides: {closed:#}");

    let dropped = format!("{CLOSED}\nsuper.users=User:other");
    assert_eq!(blockers(&plan(fleet, &dropped)), ["lockout"]);
    kafka.acl("User:ANONYMOUS", true, "ALL", "CLUSTER", "kafka-cluster");
    wait_until("an ACL to let us in", || blockers(&plan(fleet, &dropped)).is_empty());
}

fn a_reference_is_the_harmful_value_until_kafka_tells(fleet: &Fleet) {
    let values = fleet.sandbox.write("values.properties", format!("retention={}\n", 30 * DAY_MS));
    let reference = format!("log.retention.ms=${{file:{values}:retention}}");
    assert_eq!(risk(&plan(fleet, &reference), "retention-shortened")["exposure"][0]["records"], 15);
    apply(fleet, &format!("{reference}\n{CLOSED}"));

    let shorter = plan(fleet, &format!("log.retention.ms={DAY_MS}\n{CLOSED}"));
    assert_eq!(shorter["changes"][0]["from"], (30 * DAY_MS).to_string(), "{shorter:#}");
    assert_eq!(risk(&shorter, "retention-shortened")["exposure"][0]["records"], 15);
    let longer = plan(fleet, &format!("log.retention.ms={}\n{CLOSED}", 60 * DAY_MS));
    assert!(risk(&longer, "retention-shortened").is_null(), "{longer:#}");
}
