//! What `rollback` undoes, and what history says of a plan.

use kafconf_openapi::{PageQuery, RollbackPlanRequest, RollbackRequest, RolloutRequest};
use kafconf_planner::{Plan, RevisionRef, RiskCode, Rollout, RolloutState, WarningCode};

use super::stand_in::Trouble;
use super::support::{Bench, conflict, request};
use crate::{Error, Order, Result};

fn main_at(revision: u64) -> Option<RevisionRef> {
    Some(RevisionRef { configuration: "main".into(), revision })
}

fn warnings(plan: &Plan) -> Vec<WarningCode> {
    plan.warnings.iter().map(|warning| warning.code).collect()
}

impl Bench {
    async fn plan_back(&self, to: Option<RevisionRef>) -> Result<Plan> {
        let request = RollbackPlanRequest { to, ..RollbackPlanRequest::default() };
        Box::pin(self.engine.plan_rollback(&self.admin, "prod", request)).await
    }

    async fn roll_back(&self, request: RollbackRequest) -> Result<Rollout> {
        let request = RollbackRequest { bake_seconds: Some(0), ..request };
        Ok(self.settle(&Box::pin(self.engine.rollback(&self.admin, "prod", request)).await?).await)
    }
}

#[tokio::test]
async fn drift_does_not_change_the_target_and_the_plan_names_what_it_undoes() {
    let bench = Bench::new().await;
    bench.apply("num.partitions=2").await;
    let bad = bench.apply("num.partitions=3").await;
    let by_hand = bench.msk.world().put("theirs", "", "num.partitions=9\n");
    bench.msk.world().attached = Some(by_hand);

    let plan = bench.plan_back(None).await.unwrap();
    assert_eq!((plan.target, plan.undoes), (main_at(1), Some(bad.reference())));
    let rollback = bench.roll_back(RollbackRequest::default()).await.unwrap();
    assert_eq!(rollback.undoes, Some(bad.reference()));
    assert_eq!(bench.attached()["num.partitions"], "2");
}

#[tokio::test]
async fn after_a_refused_rollout_only_a_named_revision_is_gone_back_to() {
    let bench = Bench::new().await;
    bench.apply("num.partitions=2").await;
    bench.apply("num.partitions=3").await;
    bench.msk.world().troubles.push(("UpdateConfiguration", Trouble::Error(400, "BadRequestException", "No.")));
    let refused = bench.apply("num.partitions=4").await;
    assert_eq!((refused.state, refused.undone_by_rollback), (RolloutState::Failed, false));

    let (code, message) = conflict(bench.roll_back(RollbackRequest::default()).await);
    assert!(
        code == "nothing-to-roll-back" && message.contains(&refused.id) && message.contains("--to main@1"),
        "{message}"
    );
    assert_eq!(bench.attached()["num.partitions"], "3");
    assert!(matches!(bench.plan_back(main_at(9)).await, Err(Error::UnknownRevision { .. })));
    let onwards = warnings(&bench.plan_back(main_at(3)).await.unwrap());
    assert_eq!(onwards, [WarningCode::NotInHistory, WarningCode::FailedBefore]);

    bench.roll_back(RollbackRequest { to: main_at(1), ..RollbackRequest::default() }).await.unwrap();
    assert_eq!(bench.attached()["num.partitions"], "2");
    let history =
        bench.engine.revisions(&bench.admin, "main", Order::OldestFirst, &PageQuery::default()).await.unwrap();
    let marks: Vec<String> =
        history.items.iter().map(|it| it.setbacks.iter().map(|it| it.summary()).collect()).collect();
    assert_eq!(marks, ["", "rolled back on prod", "failed on prod"]);
    assert_eq!(warnings(&bench.plan("main", "num.partitions=3").await), [WarningCode::FailedBefore]);
}

#[tokio::test]
async fn rollback_is_advised_only_while_it_undoes_that_very_rollout() {
    let bench = Bench::new().await;
    bench.apply("num.partitions=2").await;
    bench.msk.world().states = ["UPDATE_FAILED"].into();
    let failed = bench.apply("num.partitions=3").await;
    assert_eq!((failed.state, failed.undone_by_rollback), (RolloutState::Failed, true));
    bench.apply("num.partitions=4").await;
    assert!(!bench.engine.rollout(&bench.admin, &failed.id).await.unwrap().undone_by_rollback);
}

#[tokio::test]
async fn a_paused_rollout_is_turned_round_once_the_risks_of_that_are_accepted() {
    let bench = Bench::new().await;
    bench.apply("num.partitions=2").await;
    let longer = RolloutRequest { bake_seconds: Some(3600), ..request("num.partitions=3\nlog.retention.hours=500") };
    let started = bench.start(longer, None).await.unwrap();
    bench
        .work_until(&started, |rollout| rollout.events.iter().any(|it| it.stage == kafconf_planner::Stage::Bake))
        .await;
    assert!(matches!(bench.plan_back(None).await, Err(Error::RolloutInProgress { .. })));
    bench.engine.pause_rollout(&bench.admin, &started.id).await.unwrap();

    let plan = bench.plan_back(None).await.unwrap();
    assert!(plan.turns_round && plan.undoes == Some(started.reference()) && plan.target == main_at(1));
    assert_eq!(plan.changes.iter().map(|it| it.to.as_deref().unwrap()).collect::<Vec<_>>(), ["604800000", "2"]);
    let stale = bench.roll_back(RollbackRequest { plan_id: Some("other".into()), ..RollbackRequest::default() }).await;
    assert!(matches!(stale, Err(Error::PlanStale)));
    assert!(matches!(bench.roll_back(RollbackRequest::default()).await, Err(Error::RisksNotAccepted(_))));

    let (plan_id, accept) = (Some(plan.plan_id), vec![RiskCode::RetentionShortened]);
    let turned = bench.roll_back(RollbackRequest { plan_id, accept, ..RollbackRequest::default() }).await.unwrap();
    assert_eq!((turned.id, turned.state), (started.id, RolloutState::RolledBack));
    assert_eq!((bench.attached()["num.partitions"].as_str(), bench.attached().get("log.retention.hours")), ("2", None));
    assert_eq!(conflict(bench.plan_back(None).await).0, "nothing-to-roll-back");
}

#[tokio::test]
async fn another_configuration_is_warned_of_and_the_one_that_was_left_is_a_way_back() {
    let bench = Bench::new().await;
    assert_eq!(warnings(&bench.plan("mian", "num.partitions=2").await), []);
    bench.apply("num.partitions=2").await;
    assert_eq!(warnings(&bench.plan("mian", "num.partitions=2").await), [WarningCode::OtherConfiguration]);

    let other = RolloutRequest { configuration: "other".into(), ..request("num.partitions=3") };
    bench.settle(&bench.start(other, None).await.unwrap()).await;
    assert_eq!(bench.engine.configuration(&bench.admin, "main").await.unwrap().way_back_of, ["prod"]);
    bench.engine.delete_configuration(&bench.admin, "main").await.unwrap();
    assert_eq!(conflict(bench.plan_back(None).await).0, "rollback-target-deleted");
}

#[tokio::test]
async fn keys_set_since_a_restored_backup_are_drift_until_a_plan_removes_them() {
    let bench = Bench::new().await;
    bench.apply("num.partitions=2").await;
    let (at_backup, mut backup) = (bench.attached(), Vec::new());
    bench.engine.backup(&bench.admin, &mut backup).await.unwrap();
    bench.apply("num.partitions=2\ncompression.type=lz4\nmessage.max.bytes=2000000").await;
    Box::pin(bench.engine.restore(&bench.admin, &mut &backup[..], true)).await.unwrap();

    let drifted = async || {
        let report = Box::pin(bench.engine.drift(&bench.admin, "prod")).await.unwrap();
        report.drift.into_iter().filter(|drift| drift.node == 1).map(|drift| drift.key).collect::<Vec<_>>()
    };
    assert_eq!(drifted().await, ["compression.type", "message.max.bytes"]);
    assert_eq!(warnings(&bench.plan("main", "num.partitions=2").await), [WarningCode::SetSinceBackup]);
    bench.apply("num.partitions=2").await;
    assert_eq!((bench.attached(), drifted().await), (at_backup, Vec::new()));
}
