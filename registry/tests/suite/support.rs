//! An empty registry in either database, and values to put into it.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use kafconf_openapi::{AuditEntry, AuditFilter, ClusterInfo, ClusterKind, Monitor, PageQuery, Role, Token};
use kafconf_planner::{Execution, Ledger, Plan, RevisionRef, Rollout, RolloutOptions, Work};
use kafconf_registry::{Appended, ClusterRecord, Draft, Expect, Location, MonitorRecord, Registry, Revision, now};
use kafconf_validator::{KafkaVersion, Platform, validate};
use sqlx::Connection;
use tempfile::TempDir;

use crate::postgres::Postgres;

/// For what must happen, on however busy a machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub struct Store {
    registry: Registry,
    pub url: String,
    _directory: Option<TempDir>,
    _server: Option<Arc<Postgres>>,
}

impl Store {
    pub async fn sqlite() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}/registry.db", directory.path().display());
        Self { registry: open(&url).await, url, _directory: Some(directory), _server: None }
    }

    /// Tests that run at the same time share a server.
    pub async fn postgres() -> Self {
        static SHARED: Mutex<Weak<Postgres>> = Mutex::new(Weak::new());
        let server = {
            let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
            let server = shared.upgrade().unwrap_or_else(|| Arc::new(Postgres::launch()));
            *shared = Arc::downgrade(&server);
            server
        };
        let url = server.create_database();
        Self { registry: open(&url).await, url, _directory: None, _server: Some(server) }
    }

    /// Runs SQL behind the registry's back.
    pub async fn execute(&self, statement: impl sqlx::SqlSafeStr) -> sqlx::Result<()> {
        let statement = sqlx::raw_sql(statement);
        if self.is_shared() {
            statement.execute(&mut sqlx::PgConnection::connect(&self.url).await?).await.map(drop)
        } else {
            statement.execute(&mut sqlx::SqliteConnection::connect(&self.url).await?).await.map(drop)
        }
    }

    /// The one number that a statement selects.
    pub async fn number(&self, select: &'static str) -> i64 {
        if self.is_shared() {
            let mut connection = sqlx::PgConnection::connect(&self.url).await.unwrap();
            sqlx::query_scalar(select).fetch_one(&mut connection).await.unwrap()
        } else {
            let mut connection = sqlx::SqliteConnection::connect(&self.url).await.unwrap();
            sqlx::query_scalar(select).fetch_one(&mut connection).await.unwrap()
        }
    }
}

impl Deref for Store {
    type Target = Registry;

    fn deref(&self) -> &Registry {
        &self.registry
    }
}

pub async fn open(url: &str) -> Registry {
    Registry::open(&url.parse::<Location>().unwrap()).await.unwrap()
}

/// Calls one method of a transaction, and commits.
macro_rules! commit {
    ($registry:expr, $($call:tt)*) => {{
        let mut transaction = $registry.write().await.unwrap();
        let outcome = transaction.$($call)*.await.unwrap();
        transaction.commit().await.unwrap();
        outcome
    }};
}

/// Calls one method of a reader.
macro_rules! read {
    ($registry:expr, $($call:tt)*) => {
        $registry.read().await.unwrap().$($call)*.await.unwrap()
    };
}

pub(crate) use {commit, read};

pub fn draft(name: &str, text: impl Into<Vec<u8>>) -> Draft {
    Draft {
        name: name.to_owned(),
        document: validate(text.into(), Platform::Msk, KafkaVersion::default()).unwrap(),
        description: None,
        msk_kafka_versions: None,
        expect: Expect::default(),
        author: "author".to_owned(),
        request_id: None,
    }
}

pub async fn create(registry: &Registry, draft: Draft) -> Arc<Revision> {
    match registry.append(draft).await.unwrap() {
        Appended::Created(revision) => revision,
        other => panic!("not created: {other:?}"),
    }
}

pub async fn audit_log(registry: &Registry) -> Vec<AuditEntry> {
    read!(registry, audit_log(&AuditFilter::default(), &[], &PageQuery::first(1000))).items
}

pub fn token(name: &str) -> Token {
    Token {
        name: name.to_owned(),
        role: Role::Viewer,
        clusters: Vec::new(),
        configurations: Vec::new(),
        agent: None,
        access_key_id: None,
        created_by: "admin".to_owned(),
        created_at: now(),
        expires_at: None,
    }
}

pub fn cluster(name: &str) -> ClusterRecord {
    let info = ClusterInfo {
        name: name.to_owned(),
        uid: format!("uid-{name}"),
        kind: ClusterKind::Fleet,
        bootstrap: vec!["127.0.0.1:9092".to_owned()],
        msk: None,
        accepted_risks: Vec::new(),
        probe: None,
        bake_seconds: None,
        cordoned: Vec::new(),
        policy: Default::default(),
        created_at: now(),
    };
    ClusterRecord { info, sealed_credentials: Some(vec![0, 255]), kafka_cluster_id: None, ledger: Ledger::default() }
}

pub fn webhook(name: &str) -> kafconf_registry::WebhookRecord {
    let info = serde_json::json!({
        "name": name, "events": [], "clusters": [], "style": "slack", "waiting": 0, "given_up": 0,
        "created_at": "2026-03-01T12:00:00Z",
    });
    kafconf_registry::WebhookRecord { info: serde_json::from_value(info).unwrap(), sealed_receiver: b"sealed".to_vec() }
}

pub fn monitor(name: &str) -> MonitorRecord {
    let info = Monitor {
        name: name.to_owned(),
        url: None,
        query: Some("up".to_owned()),
        min: Some(0.5),
        max: None,
        advisory: false,
        has_credentials: true,
        created_at: "2026-01-01T00:00:00Z".parse().unwrap(),
    };
    MonitorRecord { info, sealed_endpoint: vec![0, 255] }
}

/// A pending rollout of `main@revision`.
pub fn execution(id: &str, cluster: &str, revision: u64) -> Execution {
    let plan = Plan { target: Some(RevisionRef { configuration: "main".to_owned(), revision }), ..Plan::default() };
    let rollout = Rollout::new(id.to_owned(), cluster.to_owned(), plan, RolloutOptions::default(), now());
    Execution { rollout, work: Work::Kafka(Box::default()) }
}
