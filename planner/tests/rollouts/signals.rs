//! The verdict: harm to clients is undone, what is unknown pauses, and ordinary life raises no alarm.

use fastrand::Rng;
use kafconf_planner::{Command, OnFailure, RiskCode, RolloutState, SignalKind, SignalState, SignalStatus};

use crate::sim::{
    Cluster, Consumer, Pattern, Producer, REFUSES_CONNECTIONS, REFUSES_FOLLOWERS, REFUSES_RECORDS, Service, Shape,
    settings, target,
};

const LIVE: &str = "message.max.bytes=2000000";
const RESTART: &str = "auto.create.topics.enable=false";

/// Three nodes whose topic `orders` is written to steadily.
fn busy() -> Cluster {
    let mut cluster = Cluster::of_three();
    cluster.clients.producers.push(Producer::steady(0));
    cluster
}

fn probed() -> Cluster {
    let mut cluster = Cluster::of_three();
    cluster.clients.has_probe = true;
    cluster
}

#[track_caller]
fn assert_ends(service: &mut Service, state: RolloutState, reason: &str) {
    assert_eq!(service.run(), state, "\n{}", service.transcript.join("\n"));
    let said = service.rollout().reason.clone().unwrap_or_default();
    assert!(said.contains(reason), "{said}");
}

#[test]
fn each_signal_undoes_its_harm_on_the_canary_alone() {
    for (cluster, line, reason) in [
        (Cluster::of_three(), REFUSES_CONNECTIONS, "the fresh connection signal shows harm on node 2: closed at once"),
        (busy(), REFUSES_FOLLOWERS, "signal shows harm on node 2"),
        (busy(), REFUSES_RECORDS, "the traffic signal shows harm on node 2: writes to orders have all but stopped"),
        (probed(), REFUSES_RECORDS, "the probe signal shows harm on node 2: the record is too large"),
    ] {
        let mut service = Service::new(cluster);
        service.start(line);
        service.run_until(|service| service.rollout().reverting);
        assert_eq!(service.cluster.nodes_running(line), [2], "{line}");
        assert_ends(&mut service, RolloutState::RolledBack, reason);
        assert_eq!(service.cluster.nodes_running(line), [0; 0]);
        assert!(service.rollout().signals.iter().any(|one| one.state == SignalState::Harmed && one.nodes == [2]));
        assert!(service.ledger.failed.is_empty());
    }
}

#[test]
fn followers_that_stop_fetching_are_seen_long_before_the_isr_shrinks() {
    let mut cluster = Cluster::of_three();
    // Bursts are no steady traffic, so replication has to see it.
    cluster.clients.producers.push(Producer { pattern: Pattern::Bursts(200, 4_000), ..Producer::steady(0) });
    let mut service = Service::new(cluster);
    service.start(REFUSES_FOLLOWERS);
    service.run_until(|service| service.rollout().reverting);
    assert!(service.cluster.topics[0].partitions.iter().all(|partition| partition.isr.len() == 3));
    assert_ends(&mut service, RolloutState::RolledBack, "the replication signal shows harm on node 2");
}

#[test]
fn a_worker_that_goes_on_from_what_is_stored_still_sees_the_harm() {
    for line in [REFUSES_FOLLOWERS, REFUSES_RECORDS] {
        for read_back_at in (500..16_000).step_by(1_500) {
            let mut service = Service::new(busy());
            service.start(line);
            service.run_for(read_back_at);
            assert!(!service.rollout().reverting, "{line} was judged before {read_back_at}");
            service.read_back();
            service.run_until(|service| service.rollout().reverting);
            assert_eq!(service.cluster.nodes_running(line), [2], "{line} at {read_back_at}");
            assert_ends(&mut service, RolloutState::RolledBack, "signal shows harm on node 2");
        }
    }
}

#[test]
fn what_is_stored_of_steady_traffic_does_not_change_through_a_bake() {
    let mut service = Service::new(busy());
    service.options.bake_seconds = 120;
    service.start(LIVE);
    service.run_until_baking();
    let stored_after = |service: &mut Service, time| {
        service.run_for(time);
        service.stored()["work"]["kafka"]["lifecycle"]["verdict"]["traffic"].take()
    };
    let (earlier, later) = (stored_after(&mut service, 10_000), stored_after(&mut service, 60_000));
    assert_eq!((&earlier["flows"][0]["topic"], &earlier), (&"orders".into(), &later));
}

#[test]
fn groups_that_are_too_many_to_watch_are_counted() {
    let mut cluster = busy();
    cluster.clients.consumers = vec![Consumer::steady(0, 1); 203];
    let mut service = Service::new(cluster);
    service.pass(6_000);
    service.apply(LIVE);
    let traffic = service.rollout().signals.iter().find(|one| one.signal == SignalKind::Traffic).unwrap();
    assert!(traffic.detail.ends_with("200 pairs of group and topic, and not for 3 more"), "{}", traffic.detail);
}

#[test]
fn a_short_bake_lasts_until_its_evidence_is_in() {
    let mut service = Service::new(busy());
    service.options.bake_seconds = 1;
    service.start(REFUSES_RECORDS);
    assert_ends(&mut service, RolloutState::RolledBack, "traffic");
}

#[test]
fn without_a_bake_only_fresh_connections_are_judged() {
    let mut service = Service::new(probed());
    service.options.bake_seconds = 0;
    service.start(REFUSES_CONNECTIONS);
    assert_ends(&mut service, RolloutState::RolledBack, "fresh connection");
    service.apply(REFUSES_RECORDS);
    assert_eq!(Vec::from_iter(service.rollout().signals.iter().map(|one| one.signal)), [SignalKind::Connection]);
}

#[test]
fn traffic_that_stops_where_nothing_compares_with_it_pauses_a_change_that_can_refuse_clients() {
    let mut cluster = Cluster::new(1, Shape::Combined(1));
    cluster.add_topic("orders", &[&[1]]);
    cluster.clients.producers.push(Producer::steady(0));
    let mut service = Service::new(cluster);
    service.start(REFUSES_RECORDS);
    assert_ends(&mut service, RolloutState::Paused, "writes to orders have all but stopped");
    service.command(Command::Resume(Vec::new()));
    assert_ends(&mut service, RolloutState::Paused, "--accept already-unhealthy");
    service.command(Command::Resume(vec![RiskCode::AlreadyUnhealthy]));
    assert_eq!(service.run(), RolloutState::Succeeded);
}

#[test]
fn traffic_that_was_taken_to_have_ended_is_judged_again_when_it_comes_back() {
    let mut service = Service::new(busy());
    service.options.bake_seconds = 120;
    service.start(REFUSES_RECORDS);
    service.run_until_baking();
    service.cluster.clients.producers[0].ends_at = 0;
    assert_ends(&mut service, RolloutState::Paused, "have all but stopped");
    service.command(Command::Resume(vec![RiskCode::AlreadyUnhealthy]));
    service.run_for(30_000);
    service.cluster.clients.producers[0].ends_at = i64::MAX;
    assert_ends(&mut service, RolloutState::RolledBack, "the traffic signal shows harm on node 2");
}

#[test]
fn traffic_that_stops_at_a_change_of_compression_is_not_taken_to_have_ended() {
    let mut service = Service::new(busy());
    service.start("compression.type=gzip");
    service.run_until(|service| service.cluster.overrides.contains_key("compression.type"));
    service.cluster.clients.producers[0].ends_at = 0;
    assert_ends(&mut service, RolloutState::Paused, "writes to orders have all but stopped");
}

#[test]
fn a_bake_that_has_failed_is_made_up_for_once() {
    for failures in 1..=2 {
        let mut cluster = Cluster::of_three();
        cluster.clients.monitor_bad = Some(5_000..i64::MAX);
        let mut service = Service::new(cluster);
        service.options.on_failure = OnFailure::Pause;
        service.start(LIVE);
        for _ in 0..failures {
            assert_ends(&mut service, RolloutState::Paused, "monitor `errors` shows harm");
            service.command(Command::Resume(Vec::new()));
        }
        service.cluster.clients.monitor_bad = Some(0..0);
        assert_eq!(service.run_for(9_000), RolloutState::Running);
        assert_eq!(service.cluster.nodes_running(LIVE), [2]);
        assert_eq!(service.run_for(20_000), RolloutState::Succeeded);
    }
}

#[test]
fn a_topic_that_lives_on_the_canary_alone_is_compared_with_other_topics() {
    let mut cluster = Cluster::of_three();
    cluster.add_topic("on-two", &[&[2, 1, 3]]);
    cluster.add_topic("on-three", &[&[3, 1, 2]]);
    cluster.clients.producers = vec![Producer::steady(1), Producer::steady(2)];
    let mut service = Service::new(cluster);
    service.start(REFUSES_RECORDS);
    assert_ends(&mut service, RolloutState::RolledBack, "writes to on-two");
}

/// Its only steady writes go to a topic that node 1 leads, and node 2 will be the canary.
fn with_idle_canary() -> Cluster {
    let mut cluster = Cluster::of_three();
    cluster.add_topic("on-one", &[&[1, 2, 3]]);
    cluster.clients.producers = vec![Producer::steady(1)];
    cluster
}

#[test]
fn harm_to_traffic_that_passed_the_canary_by_is_undone_once_it_shows() {
    for crash_at in [None, Some(8_000), Some(14_000), Some(19_000), Some(24_000)] {
        let mut service = Service::new(with_idle_canary());
        service.start(REFUSES_RECORDS);
        if let Some(time) = crash_at {
            assert_eq!(service.run_for(time), RolloutState::Running);
            service.crash(1_000);
        }
        assert_ends(&mut service, RolloutState::RolledBack, "writes to on-one, which passed the canary by");
        assert_eq!(service.cluster.nodes_running(REFUSES_RECORDS), [0; 0]);
    }
}

#[test]
fn harm_is_undone_although_the_canary_loses_its_leaderships() {
    let mut service = Service::new(busy());
    service.start(REFUSES_RECORDS);
    service.run_until_baking();
    service.cluster.topics[0].partitions.iter_mut().for_each(|partition| partition.leader = Some(3));
    assert_ends(&mut service, RolloutState::RolledBack, "writes to orders");
}

#[test]
fn a_canary_without_traffic_says_so_and_is_not_blamed_for_traffic_that_ends() {
    let mut service = Service::new(with_idle_canary());
    service.options.bake_seconds = 60;
    service.start(REFUSES_RECORDS);
    let is_said = |one: &SignalStatus| one.detail.ends_with("the canary proves nothing for writes to on-one");
    service.run_until(|service| service.rollout().signals.iter().any(is_said));
    service.cluster.clients.producers[0].ends_at = 0;
    assert_ends(&mut service, RolloutState::Succeeded, "");
}

#[test]
fn values_that_an_abort_left_under_suspicion_are_kept_only_with_consent() {
    let risk = |service: &Service, text| service.ledger.risk_of_keeping_suspects(&target(text), &service.plan(text));
    for cluster in [busy(), with_idle_canary(), probed()] {
        let mut service = Service::new(cluster);
        service.apply("# good");
        service.options.on_failure = OnFailure::Pause;
        service.start(&format!("{REFUSES_RECORDS}\nnum.io.threads=10"));
        assert_ends(&mut service, RolloutState::Paused, "shows harm");
        service.command(Command::Abort);
        assert_eq!(service.run(), RolloutState::Aborted);

        let (wrong_culprit, too_little) = ("message.max.bytes=2048\nnum.io.threads=9", "message.max.bytes=3000");
        for text in [REFUSES_RECORDS, wrong_culprit, too_little] {
            let risk = risk(&service, text).unwrap();
            assert!(risk.message.starts_with("rollout r2 ended while clients were harmed"), "{}", risk.message);
        }
        for cure in [LIVE, "message.max.bytes=2000000\nnum.io.threads=10", "num.io.threads=10", "# good"] {
            assert_eq!(risk(&service, cure), None, "{cure}");
        }
        service.start_rollback("# good");
        assert_eq!((service.run(), &service.ledger.suspicion), (RolloutState::Succeeded, &None));
    }
}

#[test]
fn an_abort_leaves_no_suspicion_on_a_change_that_refuses_nobody() {
    let mut service = Service::new(busy());
    service.start(LIVE);
    service.run_until_baking();
    service.command(Command::Abort);
    assert_eq!((service.run(), &service.ledger.suspicion), (RolloutState::Aborted, &None));
}

#[test]
fn a_group_that_stops_reading_from_the_canary_for_longer_than_a_rebalance_is_harm() {
    let mut cluster = busy();
    let rebalance = Some((30_000..i64::MAX, 1..2));
    cluster.clients.consumers.push(Consumer { rebalance, ..Consumer::steady(0, 1) });
    let mut service = Service::new(cluster);
    service.pass(15_000);
    service.start(LIVE);
    assert_ends(&mut service, RolloutState::RolledBack, "commits of group-0 in orders");
}

#[test]
fn harm_in_the_commit_phase_undoes_what_can_be_undone() {
    let mut cluster = Cluster::of_three();
    cluster.clients.monitor_bad = Some(0..0);
    let mut service = Service::new(cluster);
    service.start(&format!("{LIVE}\nmin.insync.replicas=3"));
    service.run_until(|service| service.cluster.values("min.insync.replicas") == ["3"; 3]);
    service.cluster.clients.monitor_bad = Some(0..i64::MAX);
    assert_ends(&mut service, RolloutState::RolledBack, "monitor `errors` shows harm: 7 is above 5");
    assert_eq!(service.cluster.values("min.insync.replicas"), ["2"; 3]);
}

#[test]
fn a_monitor_that_goes_bad_in_a_roll_stops_it_before_the_next_node() {
    let mut cluster = Cluster::of_three();
    cluster.clients.monitor_bad = Some(0..0);
    let mut service = Service::new(cluster);
    service.start(RESTART);
    service.run_until(|service| service.cluster.node(3).stops == 1);
    service.cluster.clients.monitor_bad = Some(0..i64::MAX);
    assert_ends(&mut service, RolloutState::RolledBack, "monitor `errors`");
    assert_eq!(service.stops(), [0, 2, 2]);
}

#[test]
fn a_monitor_without_data_pauses_and_can_be_done_without() {
    let mut cluster = Cluster::of_three();
    cluster.clients.monitor_silent = Some(8_000..i64::MAX);
    let mut service = Service::new(cluster);
    service.start(LIVE);
    assert_ends(&mut service, RolloutState::Paused, "monitor `errors` is unknown: no rows");
    assert_eq!(service.cluster.nodes_running(LIVE), [2]);
    service.command(Command::Resume(vec![RiskCode::AlreadyUnhealthy]));
    assert_eq!(service.run(), RolloutState::Succeeded);
}

#[test]
fn a_monitor_that_is_removed_in_a_pause_is_neither_asked_nor_shown() {
    let mut cluster = Cluster::of_three();
    cluster.clients.monitor_silent = Some(8_000..i64::MAX);
    let mut service = Service::new(cluster);
    service.start(LIVE);
    assert_ends(&mut service, RolloutState::Paused, "monitor `errors` is unknown");
    service.cluster.clients.monitor_silent = None;
    service.command(Command::Resume(Vec::new()));
    assert_eq!(service.run(), RolloutState::Succeeded);
    assert!(service.rollout().signals.iter().all(|shown| shown.state == SignalState::Well));
}

#[test]
fn a_signal_that_is_bad_beforehand_needs_consent_unless_it_is_advisory() {
    let mut cluster = Cluster::of_three();
    cluster.clients.monitor_bad = Some(0..i64::MAX);
    let mut service = Service::new(cluster.clone());
    service.start(LIVE);
    assert_ends(&mut service, RolloutState::Paused, "already-unhealthy");
    assert_eq!(service.cluster.nodes_running(LIVE), [0; 0]);
    service.command(Command::Resume(vec![RiskCode::AlreadyUnhealthy]));
    assert_eq!(service.run(), RolloutState::Succeeded);

    cluster.clients.monitor_is_advisory = true;
    Service::new(cluster).apply(LIVE);
}

#[test]
fn accepting_one_bad_signal_does_not_switch_the_others_off() {
    let mut cluster = probed();
    cluster.clients.monitor_bad = Some(0..i64::MAX);
    let mut service = Service::new(cluster);
    service.start(REFUSES_RECORDS);
    service.command(Command::Resume(RiskCode::ALL.to_vec()));
    assert_ends(&mut service, RolloutState::RolledBack, "probe");
}

#[test]
fn no_signal_holds_up_a_rollback() {
    let mut service = Service::new(probed());
    service.options.bake_seconds = 0;
    service.apply(REFUSES_RECORDS);
    service.cluster.clients.monitor_bad = Some(0..i64::MAX);
    service.options.bake_seconds = 10;
    service.start_rollback("");
    assert_eq!(service.run_for(60_000), RolloutState::Succeeded, "{}", service.transcript.join("\n"));
}

#[test]
fn a_rollback_that_cures_nothing_does_not_say_that_all_is_well() {
    let mut service = Service::new(probed());
    service.apply(RESTART);
    service.cluster.overrides.extend(settings(REFUSES_RECORDS));
    service.start_rollback("");
    assert_ends(&mut service, RolloutState::Paused, "the probe signal shows harm");
    assert_eq!(service.cluster.nodes_running(RESTART), [0; 0]);
}

#[test]
fn resuming_after_harm_does_not_take_it_further() {
    for cluster in [busy(), probed()] {
        let mut service = Service::new(cluster);
        service.options.on_failure = OnFailure::Pause;
        service.start(REFUSES_RECORDS);
        for _ in 0..3 {
            assert_ends(&mut service, RolloutState::Paused, "shows harm on node 2");
            service.command(Command::Resume(RiskCode::ALL.to_vec()));
        }
        assert_eq!(service.cluster.nodes_running(REFUSES_RECORDS), [2]);
    }
}

#[test]
fn an_accepted_outage_is_no_harm() {
    let mut cluster = busy();
    cluster.add_topic("lonely", &[&[1], &[2], &[3]]);
    cluster.clients.producers.push(Producer::steady(1));
    cluster.clients.has_probe = true;
    Service::new(cluster).apply(RESTART);
}

#[test]
fn ordinary_life_fails_no_sound_change() {
    (0..60).for_each(sound_story);
}

#[test]
fn no_pause_or_crash_lets_harm_through() {
    (0..30).for_each(harmful_story);
}

#[test]
#[ignore = "long: 10,000 seeds"]
fn ten_thousand_seeds_raise_no_false_alarm_and_miss_no_harm() {
    (0..8_000).for_each(sound_story);
    (0..2_000).for_each(harmful_story);
}

/// Three to six brokers, with applications of every pattern that may end or rebalance at any time.
fn lively_cluster(rng: &mut Rng) -> Cluster {
    let brokers = rng.i32(3..=6);
    let mut cluster = Cluster::new(brokers as usize, Shape::Combined(3));
    for topic in 0..rng.usize(1..=3) {
        let placement: Vec<[i32; 3]> = (0..rng.i32(1..=12)).map(|n| [0, 1, 2].map(|k| (n + k) % brokers + 1)).collect();
        cluster.add_topic(&format!("topic{topic}"), &placement.iter().map(|on| &on[..]).collect::<Vec<_>>());
        let pattern = match rng.u8(..4) {
            0 => Pattern::Steady(rng.i64(1..30)),
            1 => Pattern::Bursts(rng.i64(500..20_000), rng.i64(500..20_000)),
            2 => Pattern::Sticky(rng.i64(100..8_000)),
            _ => Pattern::Spikes,
        };
        let ending = |rng: &mut Rng| if rng.bool() { i64::MAX } else { rng.i64(20_000..90_000) };
        cluster.clients.producers.push(Producer { topic, pattern, ends_at: ending(rng) });
        if rng.bool() {
            let (dies_at, first) = (rng.i64(20_000..90_000), rng.usize(..placement.len()));
            let rebalance =
                rng.bool().then(|| (dies_at..dies_at + rng.i64(3_000..48_000), first..first + rng.usize(1..4)));
            let steady = Consumer::steady(topic, rng.i32(1..=brokers));
            cluster.clients.consumers.push(Consumer { ends_at: ending(rng), rebalance, ..steady });
        }
    }
    cluster.clients.has_probe = rng.bool();
    cluster
}

fn sound_story(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut service = Service::new(lively_cluster(&mut rng));
    service.options.bake_seconds = rng.choice([1, 10, 10, 40]).unwrap();
    service.pass(rng.i64(10_000..20_000));
    service.start(rng.choice([LIVE, LIVE, RESTART]).unwrap());
    while service.run_for(rng.i64(1_000..20_000)) == RolloutState::Running {
        let partition = rng.choice(&mut service.cluster.topics[0].partitions).unwrap();
        partition.leader = rng.choice(partition.isr.clone());
    }
    let (state, clients) = (service.rollout().state, &service.cluster.clients.producers);
    assert_eq!(state, RolloutState::Succeeded, "seed {seed}: {clients:?}\n{}", service.transcript.join("\n"));
}

fn harmful_story(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut cluster = lively_cluster(&mut rng);
    let brokers = cluster.nodes.len() as i32;
    let placement: Vec<[i32; 3]> = (0..brokers).map(|n| [0, 1, 2].map(|k| (n + k) % brokers + 1)).collect();
    cluster.add_topic("steady", &placement.iter().map(|on| &on[..]).collect::<Vec<_>>());
    cluster.clients.producers.push(Producer::steady(cluster.topics.len() - 1));
    let mut service = Service::new(cluster);
    let line = rng.choice([REFUSES_CONNECTIONS, REFUSES_FOLLOWERS, REFUSES_RECORDS]).unwrap();
    service.start(line);
    for _ in 0..rng.u8(..4) {
        if service.run_for(rng.i64(1_000..20_000)) == RolloutState::Running {
            if rng.bool() { service.pause_and_resume() } else { service.crash(rng.i64(0..20_000)) }
        }
    }
    assert_eq!(service.run(), RolloutState::RolledBack, "seed {seed}\n{}", service.transcript.join("\n"));
    assert_eq!(service.cluster.nodes_running(line), [0; 0], "seed {seed}");
}
