//! No false alarms: sound changes succeed, whatever the traffic does meanwhile.

use std::thread::sleep;
use std::time::Duration;

use super::{TOPIC, is_running, outcome, rollout, shown, start};
use crate::support::{Fleet, Pace, Spec, Workload, wait_until};

#[derive(Clone, Copy, Debug)]
enum Scene {
    Idle,
    Bursts,
    /// Steady traffic ends during the bake.
    Ending,
    LeaderMoves,
    Rebalances,
}

#[test]
#[ignore = "long: twenty rollouts"]
fn twenty_sound_rollouts_succeed_under_restless_traffic() {
    let fleet = Fleet::up(Spec::default());
    fleet.kafka().create_topic(TOPIC, 6, 3, &[]);
    let scenes = [Scene::Idle, Scene::Bursts, Scene::Ending, Scene::LeaderMoves, Scene::Rebalances];
    let mut partitions = 1;
    let mut alarms = Vec::new();
    for (number, scene) in scenes.into_iter().cycle().take(20).enumerate() {
        // Four of them restart every node, each in another scene.
        if [1, 7, 14, 15].contains(&number) {
            partitions += 1;
        }
        let mut text = format!("message.max.bytes={}\n", 2_000_000 + number);
        if partitions > 1 {
            text += &format!("num.partitions={partitions}\n");
        }
        println!("rollout {number}: {scene:?}");
        let id = roll_out(&fleet, scene, &text, number);
        match outcome(&fleet, &id)["state"].as_str() {
            Some("succeeded") => {}
            Some("paused") => panic!("{scene:?}:\n{}", shown(&fleet, &id)),
            _ => alarms.push(format!("{scene:?}:\n{}", shown(&fleet, &id))),
        }
    }
    assert!(alarms.is_empty(), "{} false alarms:\n{}", alarms.len(), alarms.join("\n"));
}

/// Plays `scene` until the rollout stops, and returns its id.
fn roll_out(fleet: &Fleet, scene: Scene, text: &str, number: usize) -> String {
    let pace = match scene {
        Scene::Idle => None,
        Scene::Bursts => Some(Pace::Bursty),
        Scene::Ending | Scene::LeaderMoves => Some(Pace::Steady),
        Scene::Rebalances => Some(Pace::Rebalancing),
    };
    let mut application = pace.map(|pace| Workload::start(&fleet.bootstrap(), TOPIC, pace, &[]));
    let id = start(fleet, fleet.cluster, text);
    match scene {
        Scene::Ending => {
            wait_until("the bake has begun", || {
                let steps = rollout(fleet, &id)["steps"].take();
                steps.as_array().unwrap().iter().any(|step| step["kind"] == "bake" && step["state"] != "pending")
            });
            sleep(Duration::from_millis(200 * number as u64));
            application.take();
        }
        Scene::LeaderMoves => move_leaders(fleet, &id),
        Scene::Idle | Scene::Bursts | Scene::Rebalances => {}
    }
    outcome(fleet, &id);
    id
}

/// Hands one partition after another to its next replica, for two minutes at most.
fn move_leaders(fleet: &Fleet, id: &str) {
    for index in (0..6).cycle().take(60).take_while(|_| is_running(&rollout(fleet, id))) {
        let mut replicas = fleet.kafka().partitions(TOPIC).swap_remove(index).replicas;
        replicas.rotate_left(1);
        fleet.kafka().reassign(TOPIC, index as u32, &replicas);
        fleet.kafka().elect_preferred();
        sleep(Duration::from_secs(2));
    }
}
