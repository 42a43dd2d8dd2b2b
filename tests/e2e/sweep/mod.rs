//! The sweep: no value of a single key may hurt clients unannounced and stay. docs/risks.md has the method and the counts.

mod application;
mod bare_kafka;
mod journal;
mod search;
mod values;

use serde_json::{Value, json};

use self::application::Application;
use self::bare_kafka::BareKafka;
use self::journal::Journal;
use self::search::search;
use crate::support::{Fleet, Spec};

/// Every restart of a lone node has these, so they say nothing of the value.
const RISKS_OF_RESTARTING: [&str; 2] = ["single-replica-offline", "small-quorum"];

/// How the keys begin that govern what nodes do with each other, which one node cannot show.
const BETWEEN_NODES: [&str; 8] =
    ["broker.", "controller.", "internal.metadata.", "metadata.", "replica.", "replication.", "request.", "socket."];

/// What kafconf says of a setting before anything runs it.
#[derive(Debug, PartialEq)]
enum Foreseen {
    /// An error of `check`, or a blocker.
    Refused,
    /// A risk.
    Named,
    Nothing,
}

#[test]
#[ignore = "long: starts Kafka some hundred times; it goes on where it was interrupted"]
fn no_value_of_a_single_key_hurts_clients_unannounced_and_stays() {
    let all = values::all();
    let foreseen = foresee(&all.settings);
    let those = |which: Foreseen| -> Vec<String> {
        all.settings.iter().zip(&foreseen).filter(|(_, it)| **it == which).map(|(it, _)| it.clone()).collect()
    };
    let (refused, named, unforeseen) = (those(Foreseen::Refused), those(Foreseen::Named), those(Foreseen::Nothing));
    println!("{} values of {} keys", all.settings.len(), all.keys);
    println!("{} refused, {} named as a risk, {} to run", refused.len(), named.len(), unforeseen.len());

    let mut application = Application::new();
    let (mut alone, mut together) = (Journal::open("one-node"), Journal::open("three-nodes"));
    search(&unforeseen, 1, &mut alone, &mut application);
    let mut shared = unforeseen.clone();
    shared.retain(|it| alone.trouble_with(it).is_none() && BETWEEN_NODES.iter().any(|start| it.starts_with(start)));
    search(&shared, 3, &mut together, &mut application);

    let harm_of = |setting: &String| alone.trouble_with(setting).or(together.trouble_with(setting));
    let found_earlier = named.iter().chain(&refused).filter(|setting| harm_of(setting).is_some()).count();
    let harmful: Vec<_> = unforeseen.iter().filter(|setting| harm_of(setting).is_some()).cloned().collect();
    println!(
        "{} ran on three nodes too; {found_earlier} did harm in an earlier run and are now foreseen",
        shared.len()
    );
    println!("{} did no harm, and {} did", unforeseen.len() - harmful.len(), harmful.len());
    harmful.iter().for_each(|setting| println!("  {setting}: {}", harm_of(setting).unwrap()));

    let mut rollouts = Journal::open("rollouts");
    for setting in &harmful {
        if !rollouts.has(setting) {
            rollouts.record(std::slice::from_ref(setting), undo(setting, &mut application).err());
        }
    }
    let through: Vec<_> = harmful.iter().filter_map(|it| Some((it, rollouts.trouble_with(it)?))).collect();
    println!("{} were undone, and {} got through", harmful.len() - through.len(), through.len());
    assert!(through.is_empty(), "{through:#?}");
}

/// The sweep's judge must be able to fail, and a plan must name what it fails on.
#[test]
fn a_few_values_that_hurt_the_application_are_named_and_a_sound_one_is_not() {
    let hurtful = ["message.max.bytes=2048", "transaction.max.timeout.ms=1", "group.max.session.timeout.ms=10000"];
    let sound = "num.io.threads=12".to_owned();
    let (kafka, mut application) = (BareKafka::new(1), Application::new());
    assert_eq!(kafka.harm_of(std::slice::from_ref(&sound), &mut application), None);
    for (setting, step) in hurtful.iter().zip(["writing", "a transaction", "reading and committing in a classic"]) {
        let harm = kafka.harm_of(&[(*setting).to_owned()], &mut application).unwrap_or_default();
        assert!(harm.starts_with(step), "{setting}: {harm}");
    }
    let settings: Vec<_> = hurtful.map(String::from).into_iter().chain([sound]).collect();
    assert_eq!(foresee(&settings), [Foreseen::Named, Foreseen::Named, Foreseen::Named, Foreseen::Nothing]);
}

fn request(setting: &str) -> Value {
    json!({"configuration": "main", "properties": setting, "platform": "kafka"})
}

/// Plans each setting on a real node, which takes no restart.
fn foresee(settings: &[String]) -> Vec<Foreseen> {
    let fleet = Fleet::up(Spec::nodes(1));
    fleet.kafka().create_topic("orders", 1, 1, &[]);
    let judge = |setting: &String| {
        let plan = fleet.post("/v1/clusters/local/plan", request(setting)).has_status(200).json();
        let blockers = plan["blockers"].as_array().unwrap();
        let is_about_the_value = |blocker: &Value| {
            ["lockout", "unbootable-file", "unsupported-change"].iter().any(|code| blocker["code"] == *code)
        };
        assert!(blockers.iter().all(is_about_the_value), "{setting}: {blockers:?}");
        let mut risks = plan["risks"].as_array().unwrap().iter().map(|risk| risk["code"].as_str().unwrap());
        if plan["valid"] == false || !blockers.is_empty() {
            Foreseen::Refused
        } else if risks.any(|code| !RISKS_OF_RESTARTING.contains(&code)) {
            Foreseen::Named
        } else {
            Foreseen::Nothing
        }
    };
    settings.iter().map(judge).collect()
}

/// Applies a setting to three nodes under load, with the default bake. Kafka must refuse it, or the rollout take
/// it back by itself.
fn undo(setting: &str, application: &mut Application) -> Result<(), String> {
    let fleet = Fleet::up(Spec { nodes: 3, ..Spec::default() });
    assert_eq!(application.harm_on(&fleet.bootstrap()), None, "the application must work beforehand");
    fleet.kafka().create_topic("orders", 6, 3, &[]);
    fleet.kafka().start_load("orders");
    let started = fleet.post("/v1/clusters/local/rollouts", request(setting)).has_status(202).json();
    let path = format!("/v1/rollouts/{}", started["id"].as_str().unwrap());
    // A rollout that makes no progress pauses by itself, so this ends.
    let rollout = loop {
        let rollout = fleet.get(&path).has_status(200).json();
        if rollout["state"] != "pending" && rollout["state"] != "running" {
            break rollout;
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
    };
    println!("{setting} ended as {}: {}", rollout["state"], rollout["reason"]);
    let is_refused_by_kafka = rollout["state"] == "failed" && rollout["undone_by_rollback"] == false;
    if rollout["state"] != "rolled_back" && !is_refused_by_kafka {
        return Err(format!("the rollout ended as {}: {}", rollout["state"], rollout["reason"]));
    }
    application.harm_on(&fleet.bootstrap()).map_or(Ok(()), |harm| Err(format!("after the rollback, {harm}")))
}
