use kafconf_openapi::PageQuery;
use kafconf_planner::{ChangeCause, KeyChange, KnownDrift, RolloutState};
use kafconf_registry::{Registry, now};

use crate::support::{Store, cluster, commit, create, draft, execution, read};

/// Each revision that changed the key, with the values that it gave.
async fn history(registry: &Registry, key: &str) -> Vec<(u64, Vec<Option<String>>)> {
    let page = registry.key_history("main", key, &PageQuery::default()).await.unwrap();
    page.items
        .into_iter()
        .map(|it| (it.info.revision, it.changes.into_iter().map(|change| change.to).collect()))
        .collect()
}

pub async fn a_keys_history_has_reverted_changes_under_either_name(store: &Store) {
    let day = || vec![Some("86400000".to_owned())];
    for text in ["log.retention.hours=24", "log.retention.ms=86400000\nnum.io.threads=9", "num.io.threads=9"] {
        create(store, draft("main", text)).await;
    }
    assert_eq!(history(store, "log.retention.ms").await, [(3, vec![None]), (1, day())]);

    // The index goes on from where it was, for callers that come together too.
    create(store, draft("main", "%cluster-prod.log.retention.minutes=1440")).await;
    let (by_hours, by_minutes) =
        tokio::join!(history(store, "log.retention.hours"), history(store, "log.retention.minutes"));
    assert_eq!((&by_hours[..], &by_minutes), (&[(4, day()), (3, vec![None]), (1, day())][..], &by_hours));
    let first = store.key_history("main", "log.retention.ms", &PageQuery::first(2)).await.unwrap();
    let rest = PageQuery { cursor: first.next_cursor, limit: None };
    assert_eq!(store.key_history("main", "log.retention.ms", &rest).await.unwrap().items[0].info.revision, 1);

    commit!(store, delete_configuration("main"));
    create(store, draft("main", "num.io.threads=9")).await;
    store.index_all_revisions().await.unwrap();
    assert_eq!((history(store, "log.retention.ms").await.len(), history(store, "num.io.threads").await.len()), (0, 1));
}

pub async fn the_log_takes_each_rollout_once_and_survives_a_restore(store: &Store) {
    let entry = |key: &str, cause| KeyChange {
        at: now(),
        key: key.to_owned(),
        from: None,
        to: Some("1".to_owned()),
        nodes: vec![1],
        cause,
        author: None,
        rollout: None,
        revision: None,
        why: None,
    };
    create(store, draft("main", "log.retention.ms=86400000")).await;
    commit!(store, put_cluster(&cluster("a")));
    let mut ended = execution("r1", "a", 1);
    ended.rollout.end(RolloutState::Succeeded, None, now());
    commit!(store, insert_execution(&ended));
    commit!(store, insert_execution(&execution("r2", "a", 1)));
    assert_eq!(read!(store, unlogged_rollouts("a")), [ended.rollout.clone()]);

    let long_key = "k".repeat(10_000);
    let applied = [entry("log.retention.ms", ChangeCause::Apply), entry(&long_key, ChangeCause::Apply)];
    let drifted = [entry("log.retention.ms", ChangeCause::Drift)];
    commit!(store, log_rollout(&ended.rollout, &applied));
    commit!(store, log_drift("a", &KnownDrift::default(), &drifted));
    assert_eq!(history(store, "log.retention.ms").await.len(), 1);

    let mut backup = Vec::new();
    store.backup(&mut backup).await.unwrap();
    commit!(store, restore(&mut &backup[..]));
    assert!(read!(store, unlogged_rollouts("a")).is_empty());
    let of_key = read!(store, key_log("a", Some("log.retention.hours"), &PageQuery::default())).items;
    assert_eq!(of_key, [drifted[0].clone(), applied[0].clone()]);
    assert_eq!(read!(store, key_log("a", Some(&long_key), &PageQuery::default())).items, applied[1..]);
    assert_eq!(history(store, "log.retention.ms").await.len(), 1);
}
