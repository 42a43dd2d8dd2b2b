use std::sync::Arc;

use kafconf_planner::{Execution, Risk, RiskCode, RolloutState, Stage};
use kafconf_registry::now;
use sqlx::AssertSqlSafe;

use crate::support::{Store, cluster, commit, execution, open, read};

const ENTRIES: &str = "SELECT COUNT(*) FROM rollout_journal";
const BYTES: &str = "SELECT SUM(LENGTH(entry)) FROM rollout_journal";

async fn start(store: &Store, topics: usize) -> Execution {
    commit!(store, put_cluster(&cluster("a")));
    let mut started = execution("r1", "a", 1);
    let topics = (0..topics).map(|number| format!("topic-{number}")).collect();
    started.rollout.risks.push(Risk { topics, ..Risk::new(RiskCode::ClientsRefused, String::new()) });
    commit!(store, insert_execution(&started));
    started
}

fn note(execution: &mut Execution, message: impl Into<String>) {
    execution.rollout.record(now(), &[], Stage::Note, message.into());
}

pub async fn every_version_reads_back_as_it_was_stored(store: &Store) {
    let mut current = start(store, 10).await;
    let replica = if store.is_shared() { open(&store.url).await } else { (*store).clone() };
    let mut random = fastrand::Rng::with_seed(21);
    const VERSIONS: i64 = 120;
    for _ in 0..VERSIONS {
        let rollout = &mut current.rollout;
        match random.u8(..5) {
            0 => rollout.reason = random.bool().then(|| "a/b~c \0 \"é\"".to_owned()),
            1 => rollout.risks[0].topics.insert(0, random.u32(..).to_string()),
            2 => rollout.events.truncate(random.usize(..4)),
            _ => note(&mut current, "x".repeat(random.usize(..8000))),
        }
        // Either replica writes, and either has missed some versions.
        let (writer, reader) = if random.bool() { (&**store, &replica) } else { (&replica, &**store) };
        assert!(commit!(writer, update_execution(&mut current)));
        if random.bool() {
            assert_eq!(read!(reader, unfinished_execution("a")).as_ref(), Some(&current));
        }
    }
    assert!(store.number(ENTRIES).await < VERSIONS / 2, "the journal has never begun anew");

    current.rollout.end(RolloutState::Succeeded, None, now());
    assert!(commit!(store, update_execution(&mut current)));
    assert_eq!((read!(replica, execution("r1")), store.number(ENTRIES).await), (Some(current), 0));
}

pub async fn a_step_stores_little_and_all_readers_share_one_replay(store: &Store) {
    let mut current = start(store, 2000).await;
    let before = store.number(BYTES).await;
    note(&mut current, "one more");
    commit!(store, update_execution(&mut current));
    let added = store.number(BYTES).await - before;
    assert!(before > 20_000 && (1..300).contains(&added), "{before} bytes, and {added} more");

    let (one, other) = (read!(store, shared_unfinished_execution("a")), read!(store, shared_execution("r1")));
    assert!(Arc::ptr_eq(&one.unwrap(), &other.unwrap()));
}

pub async fn a_version_that_was_not_committed_is_forgotten(store: &Store) {
    let mut kept = start(store, 1).await;
    let (mut lost, mut transaction) = (kept.clone(), store.write().await.unwrap());
    note(&mut lost, "lost");
    transaction.update_execution(&mut lost).await.unwrap();
    assert_eq!(transaction.execution("r1").await.unwrap(), Some(lost));
    drop(transaction);

    // It gets the same number.
    kept.rollout.reason = Some("kept".to_owned());
    assert!(commit!(store, update_execution(&mut kept)));
    assert_eq!(read!(store, execution("r1")), Some(kept));
}

/// That is how earlier releases store one.
pub async fn a_rollout_that_stands_whole_in_its_row_goes_on(store: &Store) {
    let mut current = start(store, 1).await;
    let (rollout, work) = (serde_json::json!(current.rollout), serde_json::json!(current.work));
    let whole = format!("DELETE FROM rollout_journal; UPDATE rollouts SET rollout = '{rollout}', work = '{work}'");
    store.execute(AssertSqlSafe(whole)).await.unwrap();
    assert_eq!(read!(store, unfinished_execution("a")).as_ref(), Some(&current));

    note(&mut current, "after the upgrade");
    assert!(commit!(store, update_execution(&mut current)));
    assert_eq!(read!(store, unfinished_executions()), [current]);
}
