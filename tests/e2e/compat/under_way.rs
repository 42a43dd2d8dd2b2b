//! Rollouts that an earlier release left under way are carried on and rolled back. See `tests/fixtures/under-way`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kafconf_planner::msk::Revision;
use kafconf_planner::{Ledger, Rollout, Work};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::msk_stand_in::{Configuration, Operation, Scripted, World};
use crate::support::{
    KafkaTurn, Level, Output, Sandbox, Service, Witness, block_on, free_ports, repository, wait_until,
};

pub const MAX_BYTES: &str = "message.max.bytes";

/// These start afresh whenever a service takes a rollout up.
const CLOCKS: [&str; 4] =
    ["work.kafka.clocks.progress", "work.kafka.clocks.steady", "work.kafka.clocks.troubles", "work.msk.push.waiting"];

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository("tests/fixtures/under-way")).unwrap();
    let releases: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    releases
}

#[test]
fn a_restart_that_a_release_left_paused_resumes_and_rolls_back_to_the_displaced_overrides() {
    releases().iter().for_each(|release| carries_the_restart_on(release));
}

#[test]
fn an_msk_update_that_a_release_left_under_way_is_followed_and_never_sent_again() {
    releases().iter().for_each(|release| carries_the_msk_update_on(release));
}

/// Every stored field has a default, so one that is renamed would silently lose its value.
#[test]
fn every_field_that_a_release_stored_is_still_read() {
    let mut checked = 0;
    for backup in releases().iter().flat_map(|release| [release.join("fleet.backup"), release.join("msk.backup")]) {
        for line in fs::read_to_string(backup).unwrap().lines() {
            let row = serde_json::from_str::<Value>(line).unwrap()["row"].take();
            let column = |name: &str| row["values"][name].as_str().unwrap();
            if row["table"] == "clusters" {
                assert_read_whole::<Ledger>(column("ledger"), "ledger");
            } else if row["table"] == "rollouts" {
                assert_read_whole::<Rollout>(column("rollout"), "rollout");
                assert_read_whole::<Work>(column("work"), "work");
                checked += 1;
            }
        }
    }
    assert!(checked >= 4);
}

fn assert_read_whole<T: DeserializeOwned + Serialize>(stored: &str, name: &str) {
    let written_again = serde_json::to_value(serde_json::from_str::<T>(stored).unwrap()).unwrap();
    assert_kept(&serde_json::from_str(stored).unwrap(), Some(&written_again), name);
}

fn assert_kept(stored: &Value, kept: Option<&Value>, path: &str) {
    if CLOCKS.contains(&path) {
        return;
    }
    let kept = kept.unwrap_or_else(|| panic!("{path} is no longer read"));
    match stored {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| assert_kept(field, kept.get(name), &format!("{path}.{name}")));
        }
        Value::Array(items) => (0..items.len()).for_each(|index| assert_kept(&items[index], kept.get(index), path)),
        _ => assert_eq!(kept, stored, "{path}"),
    }
}

fn unpacked(archive: &Path) -> Sandbox {
    let sandbox = Sandbox::new();
    Output::of(Command::new("tar").arg("-xzf").arg(archive).current_dir(sandbox.path())).ok();
    sandbox
}

fn newest_rollout(service: &Service) -> Value {
    service.get("/v1/rollouts").json()["items"][0].take()
}

pub fn carries_the_restart_on(release: &Path) {
    let (_turn, sandbox, port) = (KafkaTurn::take(), unpacked(&release.join("fleet.tar.gz")), free_ports(2));
    let service = Service::start(&sandbox, &["up", "--kafka-port", &port.to_string()], &[]);
    let kafka = Witness::new(&format!("127.0.0.1:{port},127.0.0.1:{}", port + 1), &[]);
    let values = |key| [1, 2].map(|node| kafka.value(node, key).unwrap());

    // One agent remembers the new value, and the other has not had it yet.
    let paused = newest_rollout(&service);
    let (id, partitions) = (paused["id"].as_str().unwrap(), values("num.partitions"));
    assert_eq!(paused["state"], "paused");
    let restarted = partitions.iter().position(|value| value == "5").unwrap();
    let original = partitions[1 - restarted].as_str();
    assert_ne!(original, "5");

    service.run(&["rollout", "resume", id]).ok();
    service.run(&["rollout", "watch", id]).ok();
    assert_eq!(values("num.partitions"), ["5", "5"]);
    let log = fs::read_to_string(sandbox.data_dir().join(format!("fleet/node-{}/kafka.log", restarted + 1))).unwrap();
    assert_eq!(log.matches("Registered signal handlers for").count(), 1, "its restart was made before the upgrade");

    let rollback = ["rollback", "local", "--yes", "--bake", "0s", "--accept", "small-quorum"];
    service.run(&rollback).ok().says("main@1");
    assert_eq!(values("num.partitions"), [original, original]);
    assert_eq!(values(MAX_BYTES), ["4000000", "4000000"]);

    service.run(&rollback).ok();
    wait_until("the displaced overrides are back", || values(MAX_BYTES) == ["3000000", "2000000"]);
    assert_eq!(kafka.settings(Level::Cluster)[MAX_BYTES].value.as_deref(), Some("2000000"));
}

/// What the stand-in for MSK held while its last operation was under way.
#[derive(Serialize, Deserialize)]
pub struct MskState {
    configurations: Vec<(String, Vec<(String, String)>)>,
    attached: Option<Revision>,
    operations: Vec<Option<Revision>>,
}

impl MskState {
    pub fn of(world: &World) -> Self {
        Self {
            configurations: world.configurations.iter().map(|it| (it.name.clone(), it.revisions.clone())).collect(),
            attached: world.attached.clone(),
            operations: world.operations.iter().map(|operation| operation.target.clone()).collect(),
        }
    }

    fn put_into(self, world: &mut World) {
        world.state = "UPDATING";
        world.version = self.operations.len() as u32;
        world.attached = self.attached;
        for (name, revisions) in self.configurations {
            world.configurations.push(Configuration { name, revisions });
        }
        for target in self.operations {
            world.operations.push(Operation { state: "UPDATE_COMPLETE", target, hidden_for: 0 });
        }
        world.operations.last_mut().unwrap().state = "UPDATE_IN_PROGRESS";
    }
}

pub fn carries_the_msk_update_on(release: &Path) {
    let msk = block_on(Scripted::start());
    let state: MskState = serde_json::from_slice(&fs::read(release.join("msk.json")).unwrap()).unwrap();
    state.put_into(&mut msk.world());
    let sandbox = unpacked(&release.join("msk.tar.gz"));
    let service = Service::start(&sandbox, &["serve"], &[("AWS_ENDPOINT_URL", &msk.url)]);
    let last_update = || json!(kafconf_validator::settings(msk.world().updates().last().unwrap().as_bytes()));

    service.run(&["rollout", "watch", newest_rollout(&service)["id"].as_str().unwrap()]).ok();
    assert_eq!(msk.world().updates().len(), 2);
    assert_eq!(last_update(), json!({"log.retention.hours": "24", "num.partitions": "6", "compression.type": "lz4"}));

    let rollback = ["rollback", "prod", "--yes", "--bake", "0s"];
    service.run(&rollback).ok().says("main@1");
    assert_eq!(last_update(), json!({"log.retention.hours": "24", "num.partitions": "4"}));
    service.run(&rollback).ok();
    assert_eq!(last_update(), json!({"log.retention.hours": "24", "num.partitions": "3"}));
    assert!(msk.world().attached.as_ref().unwrap().arn.contains("/theirs/"));
}
