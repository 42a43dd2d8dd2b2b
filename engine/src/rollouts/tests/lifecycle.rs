//! Starting, joining and steering rollouts.

use kafconf_openapi::{NewToken, Role, RolloutRequest};
use kafconf_planner::{RiskCode, RolloutState};

use super::support::{Bench, conflict, request};
use crate::Error;

#[tokio::test]
async fn a_rollout_stores_its_revision_and_moves_the_ledger_only_at_its_end() {
    let bench = Bench::new().await;
    let started = bench.start(request("num.partitions=2"), None).await.unwrap();
    assert_eq!((started.state, started.author.as_str()), (RolloutState::Pending, "admin"));
    assert_eq!(bench.engine.revision(&bench.admin, "main", None).await.unwrap().text, b"num.partitions=2");
    assert_eq!(bench.ledger().await.applied(), None);

    assert_eq!(bench.settle(&started).await.state, RolloutState::Succeeded);
    let ledger = bench.ledger().await;
    assert_eq!(ledger.applied(), started.target.as_ref());
    assert_eq!(ledger.msk.displaced["num.partitions"]["num.partitions"], "1");
    assert_eq!(bench.attached()["num.partitions"], "2");
    assert_eq!(
        bench.audit().await,
        ["rollout.start done: to main@1, accepting no risk", "rollout.end done: succeeded"]
    );
}

#[tokio::test]
async fn a_repeated_key_finds_its_rollout_even_after_the_end() {
    let bench = Bench::new().await;
    let start = |text| bench.start(request(text), Some("key"));
    let (first, twin) = tokio::join!(start("num.partitions=2"), start("num.partitions=2"));
    let first = first.unwrap();
    assert_eq!(twin.unwrap().id, first.id);

    bench.settle(&first).await;
    let late = start("num.partitions=3").await.unwrap();
    assert_eq!((late.id, late.state), (first.id, RolloutState::Succeeded));
    assert_eq!(bench.engine.revision(&bench.admin, "main", None).await.unwrap().info.revision, 1);
    assert_eq!(bench.msk.world().updates().len(), 1);
}

#[tokio::test]
async fn only_the_same_source_with_the_same_text_joins_a_rollout() {
    let bench = Bench::new().await;
    let from = |source: Option<&str>, text| RolloutRequest { source: source.map(str::to_owned), ..request(text) };
    let first = bench.start(from(Some("module"), "num.partitions=2"), None).await.unwrap();
    assert_eq!(bench.start(from(Some("module"), "num.partitions=2"), Some("joiner")).await.unwrap().id, first.id);
    for other in [from(Some("module"), "num.partitions=3"), from(Some("other"), "num.partitions=2"), request("")] {
        let refusal = bench.start(other, None).await;
        assert!(matches!(&refusal, Err(Error::RolloutInProgress { id, .. }) if *id == first.id), "{refusal:?}");
    }
    bench.settle(&first).await;
    assert_eq!(bench.start(request(""), Some("joiner")).await.unwrap().id, first.id);
}

#[tokio::test]
async fn a_stale_plan_or_an_open_risk_stores_nothing_and_is_audited() {
    let bench = Bench::new().await;
    let plan_id = Some(bench.plan("main", "num.partitions=2").await.plan_id);
    let meanwhile = bench.msk.world().put("theirs", "", "num.partitions=7\n");
    bench.msk.world().attached = Some(meanwhile);
    let stale = bench.start(RolloutRequest { plan_id, ..request("num.partitions=2") }, Some("key")).await;
    assert!(matches!(stale, Err(Error::PlanStale)), "{stale:?}");

    let shorter = request("log.retention.hours=100");
    let Err(Error::RisksNotAccepted(risks)) = bench.start(shorter.clone(), Some("key")).await else { panic!() };
    assert_eq!(risks[0].code, RiskCode::RetentionShortened);
    assert!(bench.engine.revision(&bench.admin, "main", None).await.is_err());

    let accept = vec![RiskCode::RetentionShortened];
    assert_eq!(
        bench.start(RolloutRequest { accept: accept.clone(), ..shorter }, Some("key")).await.unwrap().accepted,
        accept
    );
    let audit = bench.audit().await;
    assert!(audit[..2].iter().all(|entry| entry.starts_with("rollout.start refused")), "{audit:?}");
    assert_eq!(audit[2], "rollout.start done: to main@1, accepting retention-shortened");
}

#[tokio::test]
async fn a_paused_rollout_keeps_the_lock_and_only_an_operator_resumes_it() {
    let Bench { engine, admin, .. } = &Bench::new().await;
    let start = |text| Box::pin(engine.start_rollout(admin, "prod", request(text), None));
    let id = &start("num.partitions=2").await.unwrap().id;
    assert_eq!(engine.pause_rollout(admin, id).await.unwrap().state, RolloutState::Paused);
    assert!(matches!(start("num.partitions=3").await, Err(Error::RolloutInProgress { .. })));

    let viewer = NewToken { name: "viewer".into(), role: Some(Role::Viewer), ..NewToken::default() };
    let viewer = engine.authenticate(engine.create_token(admin, viewer).await.unwrap().token.expose()).await.unwrap();
    assert!(matches!(engine.resume_rollout(&viewer, id, Vec::new()).await, Err(Error::Forbidden(_))));
    let resumed = engine.resume_rollout(admin, id, vec![RiskCode::SmallQuorum]).await.unwrap();
    assert_eq!((resumed.state, resumed.accepted), (RolloutState::Running, vec![RiskCode::SmallQuorum]));
}

#[tokio::test]
async fn an_abort_before_the_first_step_frees_the_cluster_and_changes_nothing() {
    let bench = Bench::new().await;
    let started = bench.start(request("num.partitions=2"), None).await.unwrap();
    bench.engine.abort_rollout(&bench.admin, &started.id).await.unwrap();
    assert_eq!(bench.settle(&started).await.state, RolloutState::Aborted);
    assert!(bench.msk.world().updates().is_empty() && !bench.ledger().await.unfinished);
    assert_eq!(conflict(bench.engine.pause_rollout(&bench.admin, &started.id).await).0, "rollout-ended");

    let audit = bench.audit().await;
    let actions: Vec<_> = audit.iter().map(|entry| entry.split(':').next().unwrap()).collect();
    assert_eq!(actions, ["rollout.start done", "rollout.abort done", "rollout.end done", "rollout.pause refused"]);
    assert_eq!(bench.apply("num.partitions=3").await.state, RolloutState::Succeeded);
}
