//! Which replica runs the rollout worker.

use std::time::Duration;

use parking_lot::Mutex;
use sqlx::{ConnectOptions, PgConnection, PgPool};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::database::Database;
use crate::{Error, Registry};

const WORKER_LOCK: i64 = 0x6b61_6663_6f6e_6602;
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// How long the leader trusts its lock after it last asked.
const LEASE: Duration = Duration::from_secs(5);
/// When PostgreSQL takes the lock from a silent leader. It is well past [`LEASE`], so a leader that was frozen knows on
/// waking that it has lost, without asking anyone.
const EVICT_AFTER: &str = "10s";

/// The right to run the worker. Dropping it hands it on.
pub struct Leadership {
    /// When the lease runs out. On SQLite there is nobody to lose it to.
    lease: Option<watch::Receiver<Instant>>,
}

impl Leadership {
    /// Ask just before each act that the database cannot fence, such as a call to Kafka.
    pub fn is_held(&self) -> bool {
        self.lease.as_ref().is_none_or(|lease| lease.has_changed().is_ok() && Instant::now() < *lease.borrow())
    }

    /// Waits until it is no longer held.
    pub async fn lost(&self) {
        let Some(mut lease) = self.lease.clone() else { return std::future::pending().await };
        while self.is_held() {
            let end = *lease.borrow_and_update();
            let _ = tokio::time::timeout_at(end, lease.changed()).await;
        }
    }
}

impl Registry {
    /// Waits until this process is the one that runs the worker, through any outage of the database.
    pub async fn lead(&self) -> Leadership {
        let Database::Postgres(pool) = &self.0.database else { return Leadership { lease: None } };
        loop {
            match campaign(pool, &self.0.failure_to_lead).await {
                Ok((connection, asked)) => {
                    let (lease, receiver) = watch::channel(asked + LEASE);
                    tokio::spawn(renew(connection, lease));
                    tracing::info!("this replica runs the rollouts now");
                    return Leadership { lease: Some(receiver) };
                }
                Err(error) => {
                    let cause = Some(error.to_string());
                    if std::mem::replace(&mut *self.0.failure_to_lead.lock(), cause.clone()) != cause {
                        tracing::error!("{}", Error::CannotLead(error.to_string()));
                    }
                }
            }
            sleep(RENEW_EVERY).await;
        }
    }
}

/// Returns the connection that holds the lock, and when it asked for it.
async fn campaign(
    pool: &PgPool,
    failure: &Mutex<Option<String>>,
) -> Result<(PgConnection, Instant), Box<dyn std::error::Error + Send + Sync>> {
    let options = (*pool.connect_options()).clone().options([("idle_session_timeout", EVICT_AFTER)]);
    let mut connection = timeout(LEASE, options.connect()).await??;
    loop {
        let asked = Instant::now();
        let attempt = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(WORKER_LOCK);
        let is_ours: bool = timeout(LEASE, attempt.fetch_one(&mut connection)).await??;
        // That another replica holds the lock is no failure.
        *failure.lock() = None;
        if is_ours {
            return Ok((connection, asked));
        }
        sleep(RENEW_EVERY).await;
    }
}

/// Ends, closing the connection and so freeing the lock, when the lease lapses or nobody wants it any more.
async fn renew(mut connection: PgConnection, lease: watch::Sender<Instant>) {
    while timeout(RENEW_EVERY, lease.closed()).await.is_err() {
        let (asked, end) = (Instant::now(), *lease.borrow());
        let answer = tokio::time::timeout_at(end, sqlx::query("SELECT 1").execute(&mut connection)).await;
        if !matches!(answer, Ok(Ok(_))) || Instant::now() >= end {
            return;
        }
        lease.send_replace(asked + LEASE);
    }
}
