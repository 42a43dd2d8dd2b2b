use std::time::Duration;

use kafconf_openapi::{AgentNode, Deployment, PageQuery, RolloutFilter, Token};
use kafconf_planner::{AgentReport, Ledger, Process, RevisionRef, RolloutState, Success};
use kafconf_registry::now;
use tokio::time::timeout;

use crate::support::{PATIENCE, Store, cluster, commit, execution, read, token};

pub async fn a_rollout_is_updated_by_compare_and_set(store: &Store) {
    commit!(store, put_cluster(&cluster("a")));
    let (mut first, mut second) = (execution("r1", "a", 1), execution("r1", "a", 1));
    commit!(store, insert_execution(&first));

    first.rollout.pause("a reason with \0".to_owned(), now());
    assert!(commit!(store, update_execution(&mut first)));
    assert!(!commit!(store, update_execution(&mut second)));
    assert_eq!((first.rollout.version, second.rollout.version), (1, 0));
    assert_eq!(read!(store, execution("r1")).as_ref(), Some(&first));

    first.rollout.end(RolloutState::Aborted, None, now());
    assert!(commit!(store, update_execution(&mut first)));
    first.rollout.state = RolloutState::Running;
    assert!(!commit!(store, update_execution(&mut first)), "a finished rollout came back to life");
}

pub async fn a_cluster_has_one_unfinished_rollout(store: &Store) {
    for name in ["a", "b"] {
        commit!(store, put_cluster(&cluster(name)));
    }
    let mut first = execution("r1", "a", 1);
    commit!(store, insert_execution(&first));
    commit!(store, remember_key("key", &first.rollout));
    assert!(store.write().await.unwrap().insert_execution(&execution("r2", "a", 2)).await.is_err());
    commit!(store, insert_execution(&execution("r3", "b", 2)));
    first.rollout.end(RolloutState::Succeeded, None, now());
    commit!(store, update_execution(&mut first));
    let last = execution("r4", "a", 2);
    commit!(store, insert_execution(&last));
    commit!(store, remember_key("key", &last.rollout));

    assert_eq!(read!(store, unfinished_execution("a")), Some(last));
    assert_eq!(read!(store, rollout_by_key("a", "key")), Some(first.rollout));
    assert_eq!(read!(store, rollout_by_key("b", "key")), None);
    let ids = async |cluster: Option<&str>, scope: &[String]| {
        let filter = RolloutFilter { cluster: cluster.map(Into::into), configuration: Some("main".into()) };
        read!(store, rollouts(&filter, scope, &PageQuery::default())).map(|rollout| rollout.id).items
    };
    assert_eq!(ids(None, &[]).await, ["r4", "r3", "r1"]);
    assert_eq!(ids(Some("a"), &[]).await, ["r4", "r1"]);
    assert_eq!(ids(None, &["b".into()]).await, ["r3"]);
}

pub async fn deployments_follow_the_ledger_and_rollouts(store: &Store) {
    commit!(store, put_cluster(&cluster("a")));
    assert_eq!(read!(store, deployments()), []);
    let revision = RevisionRef { configuration: "main".to_owned(), revision: 1 };
    let ledger =
        Ledger { history: vec![Success { revision, hash: String::new(), rollout: None }], ..Ledger::default() };
    commit!(store, set_ledger("a", &ledger));
    commit!(store, insert_execution(&execution("r1", "a", 2)));
    for id in ["first", "second"] {
        commit!(store, pin_kafka_cluster_id("a", id));
    }

    let on_a = |revision, rollout| ("main".to_owned(), Deployment { cluster: "a".to_owned(), revision, rollout });
    assert_eq!(read!(store, deployments()), [on_a(1, None), on_a(2, Some("r1".to_owned()))]);
    let stored = read!(store, cluster("a")).unwrap();
    assert_eq!((stored.ledger, stored.kafka_cluster_id.as_deref()), (ledger, Some("first")));
}

pub async fn only_a_changed_report_wakes_watchers(store: &Store) {
    commit!(store, put_cluster(&cluster("a")));
    let running = AgentReport { process: Process::Running, ..AgentReport::default() };
    for report in [AgentReport::default(), running.clone()] {
        let mut changes = store.watch_cluster("a");
        store.report_agent("a", 1, &report).await.unwrap();
        timeout(PATIENCE, changes.next()).await.unwrap();
        assert_eq!(store.agents("a").await.unwrap()[0].report, report);
    }

    // PostgreSQL also echoes a replica's own notifications to it, a little later.
    while timeout(Duration::from_millis(300), store.watch_cluster("a").next()).await.is_ok() {}
    let (mut changes, asked) = (store.watch_cluster("a"), std::time::Instant::now());
    store.report_agent("a", 1, &running).await.unwrap();
    assert!(store.is_shared() || timeout(Duration::ZERO, changes.next()).await.is_err());
    let age = store.agents("a").await.unwrap()[0].age;
    assert!(age <= asked.elapsed() + Duration::from_millis(1), "an unchanged report did not count as a sign of life");
}

pub async fn a_removed_cluster_takes_its_state_along(store: &Store) {
    commit!(store, put_cluster(&cluster("a")));
    commit!(store, insert_execution(&execution("r1", "a", 1)));
    let agent = |name, node| Token { agent: Some(AgentNode { cluster: "a".to_owned(), node }), ..token(name) };
    let tokens = [agent("old", 1), agent("new", 1), agent("other", 2)];
    for token in &tokens {
        commit!(store, insert_token(token, &token.name, None));
        store.report_agent("a", token.agent.as_ref().unwrap().node, &AgentReport::default()).await.unwrap();
    }
    for (token, nodes_left) in tokens.iter().zip([2, 1]) {
        commit!(store, revoke_token(token));
        assert_eq!(store.agents("a").await.unwrap().len(), nodes_left);
    }

    commit!(store, delete_cluster("a"));
    store.report_agent("a", 3, &AgentReport::default()).await.unwrap();
    assert_eq!(store.agents("a").await.unwrap(), []);
    assert_eq!(read!(store, execution("r1")), None);
}
