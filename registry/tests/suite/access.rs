use kafconf_openapi::{AuditFilter, Outcome, PageQuery, Token};
use kafconf_registry::{AuditEvent, Registry};

use crate::support::{Store, audit_log, commit, create, draft, read, token};

pub async fn revocation_holds_at_once(store: &Store) {
    let ci = Token { access_key_id: Some("KEY".to_owned()), ..token("ci") };
    commit!(store, insert_token(&ci, "hash", Some(b"sealed")));
    assert_eq!(store.token_by_hash("hash").await.unwrap().as_deref(), Some(&ci));
    assert_eq!(read!(store, access_key("KEY")).unwrap().sealed_secret, b"sealed");

    commit!(store, revoke_token(&ci));
    assert_eq!(store.token_by_hash("hash").await.unwrap(), None);
    assert!(read!(store, access_key("KEY")).is_none());
    assert!(read!(store, knows_token_hash("hash")));

    let again = token("ci");
    commit!(store, insert_token(&again, "other", None));
    assert_eq!(read!(store, tokens(&PageQuery::default())).items, [again]);
    assert_eq!(store.token_by_hash("hash").await.unwrap(), None);
}

pub async fn the_audit_log_filters_and_scopes(store: &Store) {
    let event = |subject| AuditEvent::by_service("test", subject);
    commit!(store, audit(&event("global").detail("nul \0")));
    commit!(store, audit(&event("on a").on_cluster("a")));
    commit!(store, audit(&AuditEvent { actor: "ci".to_owned(), ..event("on b").on_cluster("b") }));

    let subjects = async |cluster: Option<&str>, actor: Option<&str>, scope: &[String]| {
        let filter =
            AuditFilter { cluster: cluster.map(Into::into), actor: actor.map(Into::into), ..AuditFilter::default() };
        read!(store, audit_log(&filter, scope, &PageQuery::default())).map(|entry| entry.subject).items
    };
    assert_eq!(subjects(None, None, &[]).await, ["on b", "on a", "global"]);
    assert_eq!(subjects(Some("a"), None, &[]).await, ["on a"]);
    assert_eq!(subjects(None, Some("ci"), &[]).await, ["on b"]);
    assert_eq!(subjects(None, None, &["a".into(), "c".into()]).await, ["on a"]);
    assert!(subjects(Some("b"), None, &["a".into()]).await.is_empty());

    let cursor = read!(store, audit_log(&AuditFilter::default(), &[], &PageQuery::first(2))).next_cursor;
    let rest = read!(store, audit_log(&AuditFilter::default(), &[], &PageQuery { cursor, limit: None }));
    assert_eq!(rest.map(|entry| entry.subject).items, ["global"]);

    commit!(store, audit(&AuditEvent::by_service("revision.create", "main@1")));
    commit!(
        store,
        audit(&AuditEvent { outcome: Outcome::Refused, ..AuditEvent::by_service("revision.create", "main") })
    );
    assert_eq!(subjects(None, None, &["a".into()]).await, ["main", "main@1", "on a"]);
    let of = async |action: &str, outcome| {
        let filter = AuditFilter { action: Some(action.into()), outcome, ..AuditFilter::default() };
        read!(store, audit_log(&filter, &[], &PageQuery::default())).map(|entry| entry.subject).items
    };
    assert_eq!(of("revision", None).await, ["main", "main@1"]);
    assert_eq!(of("revision.create", Some(Outcome::Done)).await, ["main@1"]);
    assert!(of("rev", None).await.is_empty() && of("%", None).await.is_empty());
}

pub async fn history_cannot_be_rewritten(store: &Store) {
    create(store, draft("main", "")).await;
    for statement in ["UPDATE audit SET actor = 'x'", "DELETE FROM audit", "UPDATE revisions SET author = 'x'"] {
        let error = store.execute(statement).await.unwrap_err();
        assert!(error.to_string().contains("never change"), "{statement}: {error}");
    }
    assert_eq!(audit_log(store).await[0].actor, "author");
}

pub async fn readers_that_come_together_each_get_their_own(store: &Store) {
    let names: Vec<String> = (0..80).map(|number| format!("n{number}")).collect();
    for name in names.iter().step_by(2) {
        commit!(store, insert_token(&token(name), name, None));
        create(store, draft(name, format!("# {name}"))).await;
    }
    let mut readers = tokio::task::JoinSet::new();
    for (number, name) in names.iter().cloned().enumerate().cycle().take(400) {
        let registry = Registry::clone(store);
        readers.spawn(async move {
            let expected = (number % 2 == 0).then_some(&name);
            assert_eq!(registry.token_by_hash(&name).await.unwrap().as_ref().map(|token| &token.name), expected);
            assert_eq!(registry.latest_revision(&name).await.unwrap().as_ref().map(|it| &it.info.name), expected);
        });
    }
    readers.join_all().await;
}
