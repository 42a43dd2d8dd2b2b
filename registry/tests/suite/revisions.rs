use std::collections::BTreeMap;

use kafconf_openapi::PageQuery;
use kafconf_registry::{Appended, Draft, Error, Expect, Order, Registry, sha256};
use kafconf_validator::{KafkaVersion, Platform, validate};
use tokio::task::JoinSet;

use crate::support::{Store, audit_log, commit, create, draft, read};

fn expecting(revision: u64, draft: Draft) -> Draft {
    Draft { expect: Expect { revision: Some(revision), ..Expect::default() }, ..draft }
}

pub async fn bytes_come_back_exactly(store: &Store) {
    let texts: [&[u8]; 4] =
        [b"", b"# caf\xe9 \x00\r\nnum.partitions = 3", "# \u{1f600}'); DROP TABLE revisions;--\n".as_bytes(), b"\n"];
    for (text, number) in texts.into_iter().zip(1..) {
        let description = (number > 1).then(|| "'; --".repeat(number as usize - 2));
        let created = create(store, Draft { description, ..draft("main", text) }).await;
        assert_eq!((created.info.revision, &created.info.hash, &created.text[..]), (number, &sha256(text), text));
        assert_eq!(read!(store, revision("main", Some(number))), Some(created));
    }
    for (name, number) in [("main", 0), ("main", 5), ("main", u64::MAX), ("Main", 1), ("main\0", 1)] {
        assert_eq!(read!(store, revision(name, Some(number))), None, "{name}@{number}");
    }
}

pub async fn an_unchanged_write_stores_nothing(store: &Store) {
    let described = |text: &str| Draft { description: Some(text.to_owned()), ..draft("main", "num.partitions=3") };
    let first = create(store, described("first")).await;
    for same in [described("first"), draft("main", "num.partitions=3"), expecting(0, described("first"))] {
        assert!(matches!(store.append(same).await.unwrap(), Appended::Unchanged(latest) if latest == first));
    }
    assert_eq!(audit_log(store).await.len(), 1);

    assert_eq!(create(store, described("second")).await.info.revision, 2);
    let document = validate(b"num.partitions=3".into(), Platform::Kafka, KafkaVersion::default()).unwrap();
    assert_eq!(create(store, Draft { document, ..described("second") }).await.info.revision, 3);
    assert_eq!(read!(store, configuration("main")).unwrap().description.as_deref(), Some("first"));
}

pub async fn expectations_refuse_stale_writes(store: &Store) {
    assert!(matches!(store.append(expecting(1, draft("main", "#1"))).await, Ok(Appended::Stale { latest: 0 })));
    create(store, expecting(0, draft("main", "#1"))).await;
    for stale in [0, 2] {
        assert!(matches!(store.append(expecting(stale, draft("main", "#2"))).await, Ok(Appended::Stale { latest: 1 })));
    }
    create(store, expecting(1, draft("main", "#2"))).await;

    let document = validate(b"#3".into(), Platform::Kafka, KafkaVersion::default()).unwrap();
    let expect = Expect { inherited_platform: true, ..Expect::default() };
    let outcome = store.append(Draft { document, expect, ..draft("main", "") }).await;
    assert!(matches!(outcome, Ok(Appended::InheritanceChanged)));
}

pub async fn concurrent_writers_leave_no_gap(store: &Store) {
    write_concurrently(&[(**store).clone()]).await;
}

/// Two hundred writers at once, spread over two configurations and these replicas.
pub async fn write_concurrently(replicas: &[Registry]) {
    let mut writers = JoinSet::new();
    for writer in 0..200 {
        let registry = replicas[writer / 2 % replicas.len()].clone();
        writers.spawn(async move { create(&registry, draft(["a", "b"][writer % 2], format!("#{writer}"))).await });
    }
    let acknowledged = writers.join_all().await;
    for name in ["a", "b"] {
        let own = acknowledged.iter().filter(|revision| revision.info.name == name);
        let by_number: BTreeMap<_, _> = own.map(|revision| (revision.info.revision, revision)).collect();
        assert!(by_number.keys().copied().eq(1..=100));
        for (number, revision) in by_number {
            assert_eq!(read!(replicas[0], revision(name, Some(number))).as_ref(), Some(revision));
        }
        assert_eq!(read!(replicas[0], configuration(name)).unwrap().latest.revision, 100);
    }
    assert_eq!(audit_log(&replicas[0]).await.len(), 200);
}

pub async fn one_of_many_conditional_writers_wins(store: &Store) {
    let mut writers = JoinSet::new();
    for writer in 0..50 {
        let registry = (**store).clone();
        writers.spawn(async move { registry.append(expecting(0, draft("main", format!("#{writer}")))).await.unwrap() });
    }
    let outcomes = writers.join_all().await;
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Appended::Created(_))).count(), 1);
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Appended::Stale { latest: 1 })).count(), 49);
}

pub async fn a_reader_never_sees_less_than_was_acknowledged(store: &Store) {
    let mut writers = JoinSet::new();
    for writer in 0..4 {
        let registry = (**store).clone();
        writers.spawn(async move {
            for round in 0..20 {
                let written = create(&registry, draft("main", format!("#{writer} {round}"))).await;
                assert!(
                    registry.latest_revision("main").await.unwrap().unwrap().info.revision >= written.info.revision
                );
            }
        });
    }
    writers.join_all().await;
}

pub async fn pages_cover_a_list_once(store: &Store) {
    for name in ["b", "a-1", "B", "a", "a1", "main"] {
        create(store, draft(name, "")).await;
    }
    for number in 2..=6 {
        create(store, draft("main", format!("#{number}"))).await;
    }
    for limit in 1..=7 {
        let (mut query, mut names) = (PageQuery::first(limit), Vec::new());
        while names.is_empty() || query.cursor.is_some() {
            let page = read!(store, configurations(&query));
            assert!((1..=limit as usize).contains(&page.items.len()));
            names.extend(page.items.into_iter().map(|configuration| configuration.name));
            query.cursor = page.next_cursor;
        }
        assert_eq!(names, ["B", "a", "a-1", "a1", "b", "main"]);

        for (order, expected) in [(Order::NewestFirst, [6, 5, 4, 3, 2, 1]), (Order::OldestFirst, [1, 2, 3, 4, 5, 6])] {
            let mut numbers = Vec::new();
            while numbers.is_empty() || query.cursor.is_some() {
                let page = read!(store, revisions("main", order, &query));
                numbers.extend(page.items.iter().map(|info| info.revision));
                query.cursor = page.next_cursor;
            }
            assert_eq!(numbers, expected);
        }
    }
    let query = PageQuery { cursor: Some("x".to_owned()), limit: None };
    let outcome = store.read().await.unwrap().revisions("main", Order::NewestFirst, &query).await;
    assert!(matches!(outcome, Err(Error::BadCursor)));
}

pub async fn a_deleted_name_starts_afresh(store: &Store) {
    let versions = Some(vec!["3.6.0".to_owned()]);
    create(store, Draft { msk_kafka_versions: versions.clone(), ..draft("main", "#1") }).await;
    create(store, draft("main", "#2")).await;
    let old = read!(store, configuration("main")).unwrap();
    assert_eq!(old.msk_kafka_versions, versions);

    assert!(commit!(store, delete_configuration("main")));
    assert!(!commit!(store, delete_configuration("main")));
    assert_eq!(store.latest_revision("main").await.unwrap(), None);
    assert_eq!(create(store, draft("main", "#2")).await.info.revision, 1);
    let expect = Expect { uid: Some(old.uid), ..Expect::default() };
    assert!(matches!(store.append(Draft { expect, ..draft("main", "#3") }).await, Ok(Appended::Stale { .. })));
}

pub async fn a_dropped_transaction_leaves_nothing(store: &Store) {
    let mut transaction = store.write().await.unwrap();
    transaction.append(draft("main", "#1")).await.unwrap();
    drop(transaction);
    assert_eq!(store.latest_revision("main").await.unwrap(), None);
    assert_eq!(create(store, draft("main", "#2")).await.info.revision, 1);
    assert_eq!(audit_log(store).await.len(), 1);
}
