//! Two registries on one PostgreSQL.

use std::time::Duration;

use kafconf_registry::Error;
use tokio::time::timeout;

use crate::postgres::Postgres;
use crate::support::{PATIENCE, Store, cluster, commit, create, draft, open, token};

#[tokio::test(flavor = "multi_thread")]
async fn replicas_see_each_others_writes_at_once() {
    let one = Store::postgres().await;
    let other = open(&one.url).await;
    crate::revisions::write_concurrently(&[one.clone(), other.clone()]).await;

    commit!(one, insert_token(&token("ci"), "hash", None));
    assert!(other.token_by_hash("hash").await.unwrap().is_some());
    commit!(one, revoke_token(&token("ci")));
    assert_eq!(other.token_by_hash("hash").await.unwrap(), None);

    let (mut of_one, mut of_any) = (other.watch_cluster("a"), other.watch_clusters());
    commit!(one, put_cluster(&cluster("a")));
    timeout(PATIENCE, async { tokio::join!(of_one.next(), of_any.next()) }).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_revocation_holds_at_once_on_a_replica_that_is_busy_with_that_token() {
    let one = Store::postgres().await;
    let other = open(&one.url).await;
    for round in 0..30 {
        let name = format!("t{round}");
        commit!(one, insert_token(&token(&name), &name, None));
        let mut readers = tokio::task::JoinSet::new();
        for _ in 0..16 {
            let (other, name) = (other.clone(), name.clone());
            readers.spawn(async move { while other.token_by_hash(&name).await.unwrap().is_some() {} });
        }
        commit!(one, revoke_token(&token(&name)));
        assert_eq!(other.token_by_hash(&name).await.unwrap(), None);
        readers.join_all().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_replica_leads_at_a_time() {
    let one = Store::postgres().await;
    let other = open(&one.url).await;
    let first = timeout(PATIENCE, one.lead()).await.unwrap();
    assert!(timeout(Duration::from_secs(2), other.lead()).await.is_err());
    assert!(first.is_held());
    drop(first);
    assert!(timeout(PATIENCE, other.lead()).await.unwrap().is_held());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_that_stalls_in_a_transaction_loses_it() {
    let one = Store::postgres().await;
    let other = open(&one.url).await;
    let mut stalled = one.write().await.unwrap();
    stalled.append(draft("main", "#stalled")).await.unwrap();

    let written = timeout(PATIENCE, create(&other, draft("main", "#other"))).await.unwrap();
    assert!(matches!(stalled.commit().await, Err(Error::Unavailable(_))));
    assert_eq!((written.info.revision, one.latest_revision("main").await.unwrap()), (1, Some(written)));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_is_reported_and_then_got_over() {
    let server = Postgres::launch();
    let url = server.create_database();
    let (one, other) = tokio::join!(open(&url), open(&url));
    create(&one, draft("main", "#1")).await;
    let leadership = one.lead().await;

    server.stop();
    timeout(PATIENCE, leadership.lost()).await.unwrap();
    assert!(!leadership.is_held());
    let (read, written) = tokio::join!(one.latest_revision("main"), one.append(draft("main", "#lost")));
    assert!(
        matches!((&read, &written), (Err(Error::Unavailable(_)), Err(Error::Unavailable(_)))),
        "{read:?} {written:?}"
    );

    let mut changes = other.watch_cluster("a");
    server.start();
    timeout(PATIENCE, changes.next()).await.expect("watchers were not told that they may have missed something");
    assert_eq!(create(&one, draft("main", "#2")).await.info.revision, 2);
    assert!(timeout(PATIENCE, one.lead()).await.unwrap().is_held());
}
