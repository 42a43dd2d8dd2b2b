//! One document for unlike nodes and clusters.

use kafconf_validator::Platform::{Kafka, Msk};
use kafconf_validator::selector::{self, Member, PerNode};
use kafconf_validator::{Release, Report, check, check_on, diff, draw, fix, layer, object, settings};
use serde_json::json;

use crate::{node, shared};

const BROKER: Member = Member { id: 1, broker: true, controller: false };
const CONTROLLER: Member = Member { id: 101, broker: false, controller: true };
const COMBINED: Member = Member { id: 3, broker: true, controller: true };

fn rules(report: Report) -> Vec<(String, Option<u32>)> {
    report.findings.into_iter().map(|finding| (finding.rule, finding.line)).collect()
}

fn found(text: &str) -> Vec<(String, Option<u32>)> {
    rules(check(text.as_bytes(), &shared(Kafka, "4.2")))
}

fn at(rule: &str, line: u32) -> Vec<(String, Option<u32>)> {
    vec![(rule.to_owned(), Some(line))]
}

#[test]
fn node_beats_role_beats_cluster_beats_a_bare_key_in_any_unit() {
    let lines = [
        "log.retention.ms=1",
        "%cluster-prod.log.retention.hours=2",
        "%broker.log.retention.ms=3",
        "%cluster-prod.%broker.log.retention.minutes=4",
        "%node-1.log.retention.hours=5",
        "%cluster-prod.%node-1.log.retention.ms=6",
    ];
    for count in 1..=lines.len() {
        let text = format!(
            "{}\n%cluster-test.%node-1.log.retention.ms=7\n%node-2.log.retention.ms=8",
            lines[..count].join("\n")
        );
        let on_prod = selector::for_cluster(&settings(text.as_bytes()), "prod");
        assert_eq!(Vec::from_iter(PerNode::new(&on_prod).of(BROKER).into_values()), [count.to_string()]);
    }
}

#[test]
fn the_rules_run_on_what_each_node_would_get() {
    assert_eq!(found("num.io.threads=8\n%controller.num.io.threads=4\n%cluster-a.%node-3.num.io.threads=16"), []);
    assert_eq!(found("num.io.threads=8\n%node-3.num.io.threads=0"), at("out-of-range", 2));
    assert_eq!(found("%node-3.num.io.treads=8"), at("misspelt-key", 1));
    assert_eq!(found("%node-3.num.io.threads=8\n%node-3.num.io.threads=9"), at("duplicate-key", 1));
    assert_eq!(found("log.roll.ms=3600000\n%node-3.log.roll.hours=2"), []);

    let lags = "log.cleaner.min.compaction.lag.ms=7200000\n%node-3.log.cleaner.max.compaction.lag.ms=3600000\n";
    assert!(!check(lags.as_bytes(), &shared(Kafka, "4.2")).valid());
    let by_role = format!("{lags}%broker.log.cleaner.min.compaction.lag.ms=0");
    assert!(check(by_role.as_bytes(), &shared(Kafka, "4.2")).valid(), "node 3 may well be a broker");
    let controller = Member { id: 3, ..CONTROLLER };
    assert!(!check_on(by_role.as_bytes(), &shared(Kafka, "4.2"), "prod", &[controller]).valid());
}

#[test]
fn a_slip_in_a_selector_is_an_error() {
    for key in
        ["%nodes-3.", "%node-03.", "%node-x.", "%Broker.", "%node-3.%broker.", "%broker.%cluster-a.", "%cluster-."]
    {
        assert_eq!(found(&format!("{key}num.io.threads=8")), at("bad-selector", 1), "{key}");
    }
    assert_eq!(found("\\u0025node-3.num.io.threads=8"), at("bad-selector", 1));
    assert_eq!(found("% a comment. Not a key\nnum.io.threads=8"), at("stray-line", 1));
}

#[test]
fn msk_takes_only_clusters_and_a_node_takes_none() {
    let on_msk = |text: &str| rules(check(text.as_bytes(), &shared(Msk, "3.9")));
    assert_eq!(on_msk("%cluster-prod.num.io.threads=8"), []);
    assert_eq!(on_msk("%cluster-prod.queued.max.requests=8"), at("key-not-allowed", 1));
    assert_eq!(on_msk("%broker.num.io.threads=8"), at("bad-selector", 1));
    let file = format!("{}%broker.num.io.threads=8\n", crate::generate::COMBINED);
    let report = check(file.as_bytes(), &node("4.2"));
    assert!(report.valid() && report.findings.iter().any(|finding| finding.rule == "bad-selector"));
}

#[test]
fn two_roles_tie_only_on_a_node_that_has_both_and_no_value_of_its_own() {
    let on = |text: &str, members: &[Member]| rules(check_on(text.as_bytes(), &shared(Kafka, "4.2"), "prod", members));
    let text = "%broker.num.io.threads=16\n%controller.num.io.threads=4\n";
    assert_eq!(on(text, &[BROKER, CONTROLLER]), []);
    assert_eq!(on(text, &[BROKER, COMBINED]), at("selector-tie", 2));
    assert_eq!(on(&format!("{text}%node-3.num.io.threads=8"), &[COMBINED]), []);
    assert_eq!(on(&format!("{text}%cluster-prod.%controller.num.io.threads=16"), &[COMBINED]), []);
    assert_eq!(on("%cluster-other.num.io.threads=0", &[COMBINED]), [], "another cluster's plan finds that");
}

#[test]
fn listeners_take_a_selector_and_ids_and_directories_do_not() {
    assert_eq!(found("%node-1.listeners=A://:9092\n%node-1.advertised.listeners=A://k1:9092"), []);
    assert_eq!(found("%broker.listeners=A://:9092"), []);
    for line in
        ["listeners=A://:9092", "%broker.advertised.listeners=A://k:1", "%node-1.log.dirs=/a", "%node-1.node.id=1"]
    {
        assert_eq!(found(line), at("node-identity", 1), "{line}");
    }
}

#[test]
fn no_selector_lets_a_secret_through_or_shows_one() {
    for key in ["%node-1.", "%cluster-a.%broker.", "%nod-1."] {
        let text = format!("{key}ssl.keystore.certificate.chain=hunter2");
        let report = check(text.as_bytes(), &shared(Kafka, "4.2"));
        assert!(!report.valid(), "{key}");
        let drawn: String = draw("file", text.as_bytes(), &report.findings, false);
        assert!(!drawn.contains("hunter2"), "{drawn}");
    }
}

#[test]
fn fixing_and_layering_keep_the_selector() {
    let fixed = fix(b"%node-1.Num.Io.Threads=8\n%node-2.Num.Io.Threads=\"9\"\n", &shared(Kafka, "4.2"));
    assert_eq!(String::from_utf8(fixed.bytes).unwrap(), "%node-1.num.io.threads=8\n%node-2.num.io.threads=9\n");
    let files = ["log.retention.ms=1\n%node-1.log.retention.ms=2\n", "%node-1.log.retention.hours=3\n"];
    assert_eq!(Vec::from_iter(settings(&layer(&files).bytes).into_values()), ["3", "1"]);
}

#[test]
fn a_diff_compares_each_selector_by_itself() {
    let from = settings(b"log.retention.hours=1\n%node-1.log.retention.hours=2");
    let to = settings(b"log.retention.ms=3600000\n%node-1.log.retention.minutes=180");
    let differences = diff(&from, &to, Release::BUNDLED);
    let [only] = &differences[..] else { panic!("{differences:?}") };
    assert_eq!((&*only.key, only.to_human.as_deref()), ("%node-1.log.retention.ms", Some("3 hours")));
    assert_eq!(only.method, kafconf_validator::Effect::Live);
}

#[test]
fn the_object_form_takes_them() {
    let text = |platform, object| object::to_text(&object, &shared(platform, "3.9"));
    assert_eq!(text(Kafka, json!({"%node-3.num.io.threads": 16})).unwrap(), "%node-3.num.io.threads=16\n");
    assert_eq!(text(Msk, json!({"%cluster-a.num.io.threads": 16})).unwrap(), "%cluster-a.num.io.threads=16\n");
    assert_eq!(text(Msk, json!({"%node-3.num.io.threads": 16})).unwrap_err()[0].rule, "bad-selector");
}

#[test]
fn too_many_kinds_of_node_are_refused() {
    let text: String =
        (0..5000).map(|n| format!("%cluster-c{n}.num.io.threads=8\n%node-{n}.num.io.threads=8\n")).collect();
    assert_eq!(found(&text), [("too-large".to_owned(), None)]);
}
