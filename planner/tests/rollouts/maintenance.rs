//! Restarts that change no setting, hooks, cordons, and the gate's answer to other tools.

use fastrand::Rng;
use kafconf_planner::{
    BlockerCode, Command, Depth, NodeId, NodeRole, RestartChoice, RiskCode, RolloutState, can_stop, survey,
};

use crate::chance::{random_cluster, strike};
use crate::invariants::ensure;
use crate::sim::{Cluster, HOOK, Life, Service, Shape, settings};

const MINUTE: i64 = 60_000;

fn with_hook() -> RestartChoice {
    RestartChoice { hook: Some(HOOK.into()), ..RestartChoice::default() }
}

fn hook_runs(service: &Service) -> Vec<u32> {
    service.cluster.nodes.iter().map(|node| node.hook.runs).collect()
}

#[test]
fn a_restart_takes_the_chosen_nodes_once_and_leaves_the_history_alone() {
    let mut service = Service::new(Cluster::new(3, Shape::Separate(3)));
    service.apply("message.max.bytes=2000000");
    let ledger = service.ledger.clone();
    for (choice, stops) in [
        (RestartChoice::default(), [1; 6]),
        (RestartChoice { role: Some(NodeRole::Controller), ..RestartChoice::default() }, [0, 0, 0, 1, 1, 1]),
        (RestartChoice { nodes: vec![2, 102], ..RestartChoice::default() }, [0, 1, 0, 0, 1, 0]),
    ] {
        service.start_restart(&choice);
        assert_eq!((service.run(), service.stops()), (RolloutState::Succeeded, stops.to_vec()));
        assert_eq!(service.ledger, ledger);
    }
}

#[test]
fn stale_takes_the_nodes_whose_file_has_changed_and_plans_what_that_brings_in() {
    let mut service = Service::new(Cluster::of_three());
    // What we have set live is in the file too, and makes no node stale.
    service.apply("message.max.bytes=2000000");
    service.cluster.edit_base(3, "log.retention.ms=3600000");
    service.pass(10_000);
    let stale_nodes = |service: &Service| {
        let nodes = survey::status(&service.cluster.look(Depth::Partitions), service.now()).nodes;
        nodes.into_iter().filter(|node| node.stale).map(|node| node.id).collect::<Vec<_>>()
    };
    assert_eq!(stale_nodes(&service), [3]);

    let stale = RestartChoice { stale: true, ..RestartChoice::default() };
    assert_eq!(service.plan_restart(&stale).0.risk_codes(), [RiskCode::RetentionShortened]);
    service.start_restart(&stale);
    assert_eq!((service.run(), service.stops()), (RolloutState::Succeeded, vec![0, 0, 1]));
    assert!(stale_nodes(&service).is_empty() && service.plan_restart(&stale).0.steps.is_empty());
}

#[test]
fn a_hook_may_take_hours_or_reboot_its_host() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.node_mut(2).hook.takes = 120 * MINUTE;
    let hook = &mut service.cluster.node_mut(3).hook;
    (hook.takes, hook.reboots) = (20 * MINUTE, true);
    service.start_restart(&with_hook());
    assert_eq!(
        (service.run(), service.stops(), hook_runs(&service)),
        (RolloutState::Succeeded, vec![1; 3], vec![1; 3])
    );
}

#[test]
fn a_failed_hook_pauses_and_runs_again_on_resume() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.node_mut(3).hook.failures = 1;
    service.start_restart(&with_hook());
    assert_eq!((service.run(), service.stops()), (RolloutState::Paused, vec![0, 1, 1]));
    service.pass(10 * MINUTE);
    assert_eq!(service.cluster.node(3).life, Life::Down);
    service.command(Command::Resume(Vec::new()));
    assert_eq!(
        (service.run(), service.stops(), hook_runs(&service)),
        (RolloutState::Succeeded, vec![1; 3], vec![1; 3])
    );
}

#[test]
fn a_node_that_cannot_be_had_is_a_blocker_and_never_passed_over() {
    let mut service = Service::new(Cluster::new(3, Shape::Separate(3)));
    service.cluster.cordoned.push(3);
    let all = RestartChoice::default;
    for (choice, code) in [
        (RestartChoice { hook: Some("other".into()), ..all() }, BlockerCode::HookMissing),
        (RestartChoice { nodes: vec![1, 3], ..all() }, BlockerCode::NodeCordoned),
        (RestartChoice { nodes: vec![1, 9], ..all() }, BlockerCode::NodeUnreachable),
        (RestartChoice { nodes: vec![101], role: Some(NodeRole::Broker), ..all() }, BlockerCode::UnsupportedChange),
    ] {
        let codes: Vec<_> = service.plan_restart(&choice).0.blockers.iter().map(|blocker| blocker.code).collect();
        assert_eq!(codes, [code], "{choice:?}");
    }
}

#[test]
fn a_cordoned_node_stays_down_counts_as_away_and_has_missed_the_change() {
    const LINE: &str = "auto.create.topics.enable=false";
    let mut cluster = Cluster::new(4, Shape::Separate(3));
    cluster.add_topic("orders", &[&[1, 2, 3]]);
    cluster.kill(4);
    cluster.cordoned.push(4);
    let mut service = Service::new(cluster);
    service.pass(MINUTE);
    service.apply(LINE);
    assert_eq!((service.cluster.node(4).life, service.cluster.nodes_running(LINE)), (Life::Down, vec![1, 2, 3]));
    let missed =
        survey::missed(&settings(LINE), 4, &service.cluster.look(Depth::Partitions).with_node_back(4)).unwrap();
    assert_eq!(missed.iter().map(|missed| missed.key.as_str()).collect::<Vec<_>>(), ["auto.create.topics.enable"]);

    // It runs and is in sync, and may be stopped at any moment: so it is no cover for another.
    service.cluster.cordoned = vec![3, 4];
    assert!(!can_stop(1, &[], &service.cluster.look(Depth::Gate)).unwrap().can_stop);
    assert!(can_stop(3, &[], &service.cluster.look(Depth::Gate)).unwrap().can_stop);

    let notes = service.plan_restart(&RestartChoice::default()).0.notes;
    assert!(notes.iter().any(|note| note.contains("some partitions cannot spare")), "{notes:?}");

    service.cluster.cordoned.clear();
    service.apply(LINE);
    assert_eq!(service.cluster.nodes_running(LINE), [1, 2, 3, 4]);
}

#[test]
fn can_stop_needs_no_agent_and_gives_every_reason() {
    let mut cluster = Cluster::of_three();
    cluster.agents = false;
    cluster.add_topic("lonely", &[&[1]]);
    let verdict =
        |cluster: &Cluster, id, accepted: &[RiskCode]| can_stop(id, accepted, &cluster.look(Depth::Gate)).unwrap();
    assert!(verdict(&cluster, 2, &[]).can_stop);
    assert_eq!(verdict(&cluster, 1, &[]).risks[0].code, RiskCode::SingleReplicaOffline);
    assert!(verdict(&cluster, 1, &[RiskCode::SingleReplicaOffline]).can_stop);

    // The metadata still lists it as in sync.
    cluster.kill(3);
    cluster.pass(1_000);
    let refusal = verdict(&cluster, 2, &RiskCode::ALL);
    assert!(!refusal.can_stop && refusal.nodes == [3], "{refusal:?}");
}

#[test]
fn a_node_that_is_still_part_of_the_cluster_cannot_be_forgotten() {
    let mut cluster = Cluster::new(5, Shape::Combined(3));
    cluster.add_topic("orders", &[&[1, 2, 4]]);
    let tie = |cluster: &Cluster, id| cluster.look(Depth::Partitions).tie_to(id).unwrap_or_default();
    assert!(tie(&cluster, 5).contains("still runs"));
    [3, 4, 5].into_iter().for_each(|id| cluster.kill(id));
    cluster.pass(MINUTE);
    assert!(tie(&cluster, 3).contains("voter") && tie(&cluster, 4).contains("orders-0"));
    assert_eq!(tie(&cluster, 5), "");
    cluster.kill(2);
    cluster.pass(MINUTE);
    assert!(tie(&cluster, 5).contains("cannot see"));
}

#[test]
fn a_share_of_the_seeds_restarts_each_chosen_node_once() {
    sweep(0..100);
}

#[test]
#[ignore = "long: 10,000 seeds"]
fn ten_thousand_seeds_restart_each_chosen_node_once() {
    sweep(0..10_000);
}

fn sweep(seeds: std::ops::Range<u64>) {
    let (mut successes, mut failures) = (0, Vec::new());
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let mut service = Service::new(random_cluster(&mut rng));
        match restart_under_faults(&mut rng, &mut service) {
            Ok(state) => successes += usize::from(state == RolloutState::Succeeded),
            Err(failure) => failures.push(format!("{}\nseed {seed}: {failure}", service.transcript.join("\n"))),
        }
    }
    let verdicts: Vec<&str> = failures.iter().filter_map(|failure| failure.lines().last()).collect();
    assert!(failures.is_empty(), "{}\n\n{}", failures[0], verdicts.join("\n"));
    assert!(successes > seeds.count() / 2, "only {successes} succeeded, so the seeds test too little");
}

fn restart_under_faults(rng: &mut Rng, service: &mut Service) -> Result<RolloutState, String> {
    let mut choice = if rng.bool() { with_hook() } else { RestartChoice::default() };
    for node in &mut service.cluster.nodes {
        (node.hook.takes, node.hook.reboots) = (rng.i64(0..3 * MINUTE), rng.u8(..4) == 0);
        node.hook.failures = u32::from(rng.u8(..12) == 0);
        choice.nodes.extend((choice.nodes.is_empty() || rng.bool()).then_some(node.id));
    }
    service.options.max_parallel = rng.choice([1, 1, 2, 20]).unwrap();
    service.start_restart(&choice);

    let (mut faults, mut pauses) = (rng.usize(0..=4), 0);
    // A node that hangs is restarted to bring it back, which is a repair and not its turn.
    let mut frozen: Vec<NodeId> = Vec::new();
    while !service.rollout().state.is_final() {
        ensure(service.cluster.now < 8 * 60 * MINUTE, || "it neither ends nor pauses".into())?;
        if service.rollout().state == RolloutState::Paused {
            pauses += 1;
            service.pass(rng.i64(0..30_000));
            service.command(if pauses > 8 { Command::Abort } else { Command::Resume(RiskCode::ALL.to_vec()) });
        }
        if faults > 0 && rng.u8(..25) == 0 {
            faults -= 1;
            strike(rng, service);
            frozen.extend(service.cluster.nodes.iter().filter(|node| node.frozen_until > 0).map(|node| node.id));
        }
        if service.is_running() {
            let idle = service.tick();
            service.pass(if idle { rng.i64(200..4_000) } else { 10 });
        }
        service.cluster.violations.first().cloned().map_or(Ok(()), Err)?;
    }

    let state = service.rollout().state;
    ensure(service.ledger.history.is_empty() && !service.ledger.unfinished, || "it has left a mark".into())?;
    for node in &service.cluster.nodes {
        let (id, is_chosen) = (node.id, choice.nodes.contains(&node.id));
        let hooks = u32::from(is_chosen && choice.hook.is_some());
        ensure(node.hook.runs <= hooks, || format!("node {id} ran its hook {} times", node.hook.runs))?;
        ensure(node.stops <= u32::from(is_chosen) || frozen.contains(&id), || {
            format!("node {id} was stopped {} times", node.stops)
        })?;
        let is_done = !is_chosen || (node.token.is_some() && node.hook.runs == hooks);
        ensure(state != RolloutState::Succeeded || is_done, || format!("it succeeded without node {id}"))?;
    }
    Ok(state)
}

#[test]
fn an_observer_is_shown_as_one_and_counts_towards_no_majority() {
    let mut observation = Cluster::new(1, Shape::Separate(3)).look(Depth::Gate);
    observation.quorum.as_mut().unwrap().voters.retain(|voter| voter.id != 103);
    observation.observers = vec![1, 103];
    let status = survey::status(&observation, Default::default());
    assert_eq!(status.quorum.map(|quorum| (quorum.voters, quorum.observers)), Some((2, vec![103])));
    assert!(status.nodes[3].observer && !status.nodes[0].observer);
    assert!(can_stop(103, &[], &observation).unwrap().can_stop);
    assert_eq!(can_stop(102, &[], &observation).unwrap().risks[0].code, RiskCode::SmallQuorum);
}

#[test]
fn drift_shows_a_risky_edit_on_a_stopped_node_whose_start_no_agent_saw() {
    let mut service = Service::new(Cluster::new(1, Shape::Combined(1)));
    service.cluster.kill(1);
    service.cluster.edit_base(1, "log.retention.ms=3600000");
    service.pass(MINUTE);
    let mut observation = service.cluster.look(Depth::Nodes);
    observation.nodes[0].agent.as_mut().unwrap().files.as_mut().unwrap().start_seen = false;
    assert!(survey::drift(&settings(""), &observation, service.now()).has_drift());
}

#[test]
fn kafkas_word_on_its_file_counts_over_that_of_an_agent_which_has_missed_a_start() {
    let service = Service::new(Cluster::of_three());
    let mut observation = service.cluster.look(Depth::Partitions);
    let config = observation.nodes[0].config.as_mut().unwrap();
    for values in [&mut config.file, &mut config.effective] {
        values.insert("log.retention.ms".into(), Some("2592000000".into()));
    }
    let (plan, _) =
        kafconf_planner::plan_restart(&RestartChoice::default(), &service.ledger, &observation, service.options);
    assert_eq!((plan.risk_codes(), &plan.changes[0].nodes), (vec![RiskCode::RetentionShortened], &vec![1]));
    assert!(survey::status(&observation, service.now()).nodes[0].stale);
    assert!(survey::drift(&settings(""), &observation, service.now()).has_drift());
}
