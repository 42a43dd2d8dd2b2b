//! What waits in a node's files: edits of the base, edits by hand, and files that Kafka would not start from.

use kafconf_planner::{
    BlockerCode, Command, Depth, DriftReport, NextStartKind, NodeId, Plan, RiskCode, RolloutState, StepKind, survey,
};

use crate::sim::{BROKEN, Cluster, Service, settings};

const RESTART: &str = "num.partitions=3";
const ONE_HOUR: &str = "log.retention.hours=1";
const MIN_LAG: &str = "log.cleaner.min.compaction.lag.ms";
const MAX_LAG: &str = "log.cleaner.max.compaction.lag.ms";

/// Three nodes with today's agents, and three with those of the first release, which say nothing of their files.
fn with_either_agent() -> [Service; 2] {
    [false, true].map(|released_agents| Service::new(Cluster { released_agents, ..Cluster::of_three() }))
}

fn edit_base(service: &mut Service, nodes: &[NodeId], line: &str) {
    nodes.iter().for_each(|id| service.cluster.edit_base(*id, line));
    service.pass(0);
}

fn changes(plan: &Plan) -> Vec<String> {
    let shown = |value: &Option<String>| value.clone().unwrap_or_default();
    plan.changes
        .iter()
        .map(|it| format!("{} {} to {} on {:?}", it.key, shown(&it.from), shown(&it.to), it.nodes))
        .collect()
}

fn drift(service: &Service, applied: &str) -> DriftReport {
    survey::drift(&settings(applied), &service.cluster.look(Depth::Nodes), service.now())
}

fn waiting(report: &DriftReport) -> Vec<(NodeId, NextStartKind)> {
    report.next_start.iter().map(|item| (item.node, item.kind)).collect()
}

fn run_until_one_has_restarted(service: &mut Service) -> NodeId {
    service.run_until(|service| {
        service.rollout().steps.iter().find(|step| step.is_open()).is_some_and(|step| step.kind == StepKind::Bake)
    });
    assert_eq!(service.stops().iter().sum::<u32>(), 1);
    service.cluster.nodes.iter().find(|node| node.stops == 1).unwrap().id
}

#[test]
fn a_base_that_would_not_start_blocks_a_restart_and_no_live_change() {
    for (mut service, code) in
        with_either_agent().into_iter().zip([BlockerCode::UnbootableBase, BlockerCode::UnbootableFile])
    {
        edit_base(&mut service, &[2], BROKEN);
        let blockers = service.plan(RESTART).blockers;
        assert_eq!((blockers.len(), blockers[0].code, &blockers[0].nodes[..]), (1, code, &[2][..]));
        assert!(blockers[0].message.contains("num.network.threads"), "{blockers:?}");
        service.apply("message.max.bytes=2000000");
    }
}

#[test]
fn a_base_that_breaks_after_the_plan_closes_the_gate_until_it_is_mended() {
    for mut service in with_either_agent() {
        service.start(RESTART);
        run_until_one_has_restarted(&mut service);
        edit_base(&mut service, &[1, 2, 3], BROKEN);
        assert_eq!(service.run(), RolloutState::Paused);
        assert!(service.rollout().reason.as_ref().unwrap().contains("num.network.threads"));
        assert_eq!(service.stops().iter().sum::<u32>(), 1);

        edit_base(&mut service, &[1, 2, 3], "num.network.threads=3");
        service.command(Command::Resume(Vec::new()));
        assert_eq!(service.run(), RolloutState::Succeeded);
    }
}

#[test]
fn a_base_edit_is_a_change_with_its_risks_in_the_plan_that_brings_it_in() {
    for mut service in with_either_agent() {
        edit_base(&mut service, &[1, 3], ONE_HOUR);
        let plan = service.plan(RESTART);
        let expected = ["num.partitions 1 to 3 on [1, 2, 3]", "log.retention.ms 604800000 to 3600000 on [1, 3]"];
        assert_eq!(changes(&plan), expected);
        assert_eq!(plan.risk_codes(), [RiskCode::RetentionShortened]);
        assert!(plan.changes[1].irreversible);
        assert_eq!(service.plan("message.max.bytes=2000000").changes.len(), 1, "a live change brings nothing in");

        service.apply(RESTART);
        assert_eq!(service.cluster.values("log.retention.ms"), ["3600000", "604800000", "3600000"]);
    }
}

#[test]
fn starting_a_node_that_is_down_brings_its_base_edit_in_too() {
    for mut service in with_either_agent() {
        service.cluster.kill(2);
        edit_base(&mut service, &[2], ONE_HOUR);
        let plan = service.plan("");
        assert_eq!(changes(&plan), ["log.retention.ms 604800000 to 3600000 on [2]"]);
        assert_eq!(plan.risk_codes(), [RiskCode::RetentionShortened]);
    }
}

#[test]
fn a_base_edit_under_an_override_changes_no_value() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.overrides.extend(settings("log.retention.ms=-1"));
    edit_base(&mut service, &[1], ONE_HOUR);
    let plan = service.plan(RESTART);
    assert_eq!((&changes(&plan)[1][..], plan.risk_codes()), ("log.retention.ms -1 to -1 on [1]", vec![]));
}

#[test]
fn a_risky_edit_after_the_plan_pauses_even_if_that_risk_was_accepted_for_something_else() {
    for mut service in with_either_agent() {
        service.start("num.partitions=3\nlog.cleaner.delete.retention.ms=60000");
        assert_eq!(service.rollout().accepted, [RiskCode::RetentionShortened]);
        let restarted = run_until_one_has_restarted(&mut service);
        let others: Vec<NodeId> = (1..=3).filter(|id| *id != restarted).collect();
        edit_base(&mut service, &others, ONE_HOUR);
        for _ in 0..2 {
            assert_eq!(service.run(), RolloutState::Paused);
            assert_eq!(service.cluster.values("log.retention.ms"), ["604800000"; 3]);
            service.command(Command::Resume(Vec::new()));
        }
        assert_eq!(service.run(), RolloutState::Paused);
        service.command(Command::Resume(vec![RiskCode::RetentionShortened]));
        assert_eq!(service.run(), RolloutState::Succeeded);
        let change = service.rollout().changes.iter().find(|change| change.key == "log.retention.ms").unwrap();
        assert_eq!(change.nodes.len(), 2);
    }
}

#[test]
fn a_harmless_edit_after_the_plan_is_recorded_and_goes_along() {
    let mut service = Service::new(Cluster::of_three());
    service.start(RESTART);
    edit_base(&mut service, &[2], "log.retention.hours=999");
    assert_eq!(service.run(), RolloutState::Succeeded);
    assert_eq!(service.rollout().changes[1].to.as_deref(), Some("3596400000"));
}

#[test]
fn an_automatic_rollback_brings_in_no_risky_edit_unasked() {
    let mut service = Service::new(Cluster::of_three());
    service.start(crate::sim::EXITS);
    service.run_until(|service| service.rollout().reverting);
    edit_base(&mut service, &[1, 2, 3], ONE_HOUR);
    assert_eq!(service.run(), RolloutState::Paused);
    assert_eq!(service.cluster.values("log.retention.ms"), ["604800000"; 3]);
}

#[test]
fn a_refused_base_does_not_hold_up_a_rollback() {
    let mut service = Service::new(Cluster::of_three());
    service.start(crate::sim::ANSWERS_NOBODY);
    service.run_until(|service| service.rollout().reverting);
    edit_base(&mut service, &[1, 2, 3], BROKEN);
    assert_eq!(service.run(), RolloutState::RolledBack);
}

#[test]
fn applying_what_the_nodes_run_puts_it_in_their_files_and_does_no_more() {
    let text = "default.replication.factor=3\nmin.insync.replicas=2\nnum.io.threads=8";
    let mut service = Service::new(Cluster::of_three());
    let plan = service.plan(text);
    let kinds: Vec<StepKind> = plan.steps.iter().map(|step| step.kind).collect();
    assert_eq!((changes(&plan), kinds), (vec![], vec![StepKind::Write, StepKind::Verify]));
    service.apply(text);
    assert!(service.cluster.nodes.iter().all(|node| node.written == settings(text)));
    assert_eq!((service.stops(), service.cluster.overrides.len()), (vec![0; 3], 1));

    edit_base(&mut service, &[1], "default.replication.factor=1");
    assert_eq!((drift(&service, text).next_start, service.plan(text).steps), (vec![], vec![]));
}

#[test]
fn a_new_node_gets_the_revision_in_its_file_without_a_restart() {
    let text = "message.max.bytes=2000000";
    let mut service = Service::new(Cluster::new(4, crate::sim::Shape::Combined(3)));
    let new = service.cluster.nodes.pop().unwrap();
    service.apply(text);
    service.cluster.nodes.push(new);
    service.pass(0);
    service.apply(text);
    assert_eq!((&service.cluster.node(4).written, service.stops()), (&settings(text), vec![0; 4]));
}

#[test]
fn drift_tells_what_the_next_start_would_do_from_what_runs_now() {
    let mut service = Service::new(Cluster::of_three());
    service.apply(RESTART);
    edit_base(&mut service, &[1], "log.retention.hours=999");
    let report = drift(&service, RESTART);
    assert_eq!((waiting(&report), report.has_drift()), (vec![(1, NextStartKind::HarmlessEdit)], false));

    edit_base(&mut service, &[1], ONE_HOUR);
    edit_base(&mut service, &[2], BROKEN);
    service.cluster.node_mut(3).own.extend(settings("num.replica.fetchers=3"));
    let report = drift(&service, RESTART);
    let kinds = [NextStartKind::RiskyEdit, NextStartKind::UnbootableBase, NextStartKind::OverridesDropped];
    assert_eq!(waiting(&report), (1..).zip(kinds).collect::<Vec<_>>());
    assert_eq!((report.drift.len(), report.has_drift()), (0, true));
}

#[test]
fn with_released_agents_drift_sees_a_broken_base_and_a_changed_key_of_ours() {
    let [_, mut service] = with_either_agent();
    service.apply(RESTART);
    service.cluster.node_mut(1).written.extend(settings("num.partitions=9"));
    edit_base(&mut service, &[2], BROKEN);
    let found = waiting(&drift(&service, RESTART));
    assert!(found.starts_with(&[(1, NextStartKind::OffRevision), (2, NextStartKind::UnbootableFile)]), "{found:?}");
}

#[test]
fn a_hand_edit_is_drift_until_the_revision_is_applied_again() {
    let mut service = Service::new(Cluster::of_three());
    service.apply(RESTART);
    service.cluster.node_mut(2).edits.by_hand = settings(ONE_HOUR);
    service.pass(0);
    assert_eq!(waiting(&drift(&service, RESTART)), [(2, NextStartKind::HandEdit)]);
    service.apply(RESTART);
    assert_eq!((drift(&service, RESTART).next_start, service.stops()), (vec![], vec![0; 3]));
}

#[test]
fn a_silent_node_and_a_silent_agent_are_named() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.node_mut(2).frozen_until = i64::MAX;
    service.cluster.node_mut(3).agent_down_until = i64::MAX;
    service.pass(60_000);
    let report = drift(&service, "num.partitions=1");
    assert_eq!((report.silent, report.silent_agents), (vec![2], vec![3]));
}

#[test]
fn a_rollouts_own_progress_is_no_drift_and_another_change_is() {
    let before = "num.partitions=2\nnum.io.threads=8\nmessage.max.bytes=2000000";
    let mut service = Service::new(Cluster::of_three());
    service.apply(before);
    service.start("num.partitions=3\nnum.io.threads=40\nmessage.max.bytes=2000000");
    let during = |service: &Service| {
        let mut report = drift(service, before);
        report.leave_out(service.rollout());
        report
    };
    service.run_until(|service| {
        assert!(!during(service).has_drift(), "{:?}", during(service));
        service.stops() == [1; 3]
    });
    service.cluster.node_mut(1).own.extend(settings("message.max.bytes=3000000"));
    assert_eq!(during(&service).drift.len(), 1);
}

/// The simulated cluster notes each file, and each mix of running values, in which a pair is crossed.
#[test]
fn keys_that_constrain_each_other_are_never_crossed_forward_or_back() {
    let lags = |min: i64, max: i64| format!("{MIN_LAG}={}\n{MAX_LAG}={}\n", min * 3_600_000, max * 3_600_000);
    let cleaner = |threads: i64, mib: i64| {
        format!("log.cleaner.threads={threads}\nlog.cleaner.dedupe.buffer.size={}\n", mib << 20)
    };
    for (first, second) in [(lags(24, 168), lags(1, 2)), (cleaner(8, 128), cleaner(1, 2))] {
        let mut service = Service::new(Cluster::of_three());
        service.apply(&first);
        service.apply(&format!("{second}{RESTART}"));
        service.apply(&first);
        service.start(&format!("{second}{}", crate::sim::EXITS));
        assert_eq!(service.run(), RolloutState::RolledBack);
        service.apply(&second);
        service.start(&format!("{first}{}", crate::sim::EXITS));
        assert_eq!(service.run(), RolloutState::RolledBack);
        service.apply("");
    }
}

#[test]
fn a_brokers_own_override_of_one_key_does_not_cross_a_pair() {
    let mut service = Service::new(Cluster::of_three());
    service.cluster.node_mut(2).own.extend(settings(&format!("{MIN_LAG}=86400000")));
    service.apply(&format!("{MIN_LAG}=3600000\n{MAX_LAG}=7200000"));
}

#[test]
fn a_key_that_contradicts_one_nodes_base_blocks_the_plan() {
    let mut service = Service::new(Cluster::of_three());
    edit_base(&mut service, &[3], &format!("{MAX_LAG}=7200000"));
    let blockers = service.plan(&format!("{MIN_LAG}=86400000")).blockers;
    assert_eq!((blockers[0].code, &blockers[0].nodes[..]), (BlockerCode::UnbootableFile, &[3][..]));
}

#[test]
fn an_edit_that_only_kafka_knew_of_is_still_asked_about_once_every_node_is_down() {
    for mut service in with_either_agent() {
        edit_base(&mut service, &[1, 2, 3], ONE_HOUR);
        service.start("message.max.bytes=2000000");
        service.run_until_baking();
        (1..=3).for_each(|id| service.cluster.kill(id));
        assert_eq!(service.run(), RolloutState::Paused);
        assert!(service.rollout().reason.as_ref().unwrap().contains("retention-shortened"));
        assert_eq!(service.cluster.values("log.retention.ms"), ["604800000"; 3]);
    }
}

#[test]
fn a_key_of_ours_that_the_revision_lacks_is_drift() {
    let mut service = Service::new(Cluster::of_three());
    service.apply(&format!("{RESTART}\nlog.retention.ms=999999999"));
    let report = drift(&service, RESTART);
    assert_eq!(waiting(&report), [1, 2, 3].map(|node| (node, NextStartKind::OffRevision)));
    assert!(report.has_drift() && report.apply_repairs());
}

#[test]
fn an_edit_that_names_a_class_says_that_only_the_node_can_tell() {
    let mut service = Service::new(Cluster::of_three());
    edit_base(&mut service, &[1], "metric.reporters=com.example.Reporter");
    assert!(drift(&service, "").next_start[0].message.contains("class path"));
    assert!(service.plan(RESTART).changes[1].notes.iter().any(|note| note.contains("class path")));
}

#[test]
fn a_base_edit_that_would_shut_kafconf_out_blocks_the_restart() {
    let authorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    for (super_users, expected) in
        [("User:ann", &[BlockerCode::Lockout][..]), ("User:ANONYMOUS", &[]), ("[hidden]", &[])]
    {
        let mut service = Service::new(Cluster::of_three());
        edit_base(&mut service, &[1, 2, 3], &format!("{authorizer}\nsuper.users={super_users}"));
        let codes: Vec<_> = service.plan(RESTART).blockers.iter().map(|blocker| blocker.code).collect();
        assert_eq!(codes, expected, "{super_users}");
    }
}

#[test]
fn a_node_whose_agent_has_yet_to_call_blocks_every_plan_and_is_no_proof_of_no_drift() {
    let mut service = Service::new(Cluster::of_three());
    service.apply(RESTART);
    let mut look = service.cluster.look(Depth::Partitions);
    (look.nodes[1].agent, look.nodes[1].agent_answers, look.nodes[1].awaits_agent) = (None, false, true);

    let (plan, _) = kafconf_planner::plan(&crate::sim::target(RESTART), &service.ledger, &look, service.options);
    assert_eq!((plan.blockers[0].code, &plan.blockers[0].nodes[..]), (BlockerCode::NodeUnreachable, &[2][..]));
    let (report, mut status) =
        (survey::drift(&settings(RESTART), &look, service.now()), survey::status(&look, service.now()));
    status.judge_convergence(&service.ledger, &report, true, false);
    assert_eq!((report.silent_agents, status.converged), (vec![2], false));
}
