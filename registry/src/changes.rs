//! Tells whoever waits that a cluster or one of its rollouts has changed, on any replica.
//!
//! A signal carries nothing and may be spurious: subscribe, read the state, wait, and read it again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::watch;

use crate::Result;
use crate::effect::Effect;
use crate::sql::{Connection, sql};

const CHANNEL: &str = "kafconf";
/// The payload that stands for every cluster. No name is empty.
const EVERYTHING: &str = "";

/// A subscription. Changes made after it was taken are never missed.
pub struct Changes(watch::Receiver<()>);

impl Changes {
    /// Waits until something has changed since the last call.
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

#[derive(Default)]
pub(crate) struct Watchers {
    any: watch::Sender<()>,
    clusters: Mutex<HashMap<String, watch::Sender<()>>>,
}

impl Watchers {
    pub fn of_cluster(&self, name: &str) -> Changes {
        let mut clusters = self.clusters.lock();
        if !clusters.contains_key(name) {
            clusters.retain(|_, sender| !sender.is_closed());
        }
        Changes(clusters.entry(name.to_owned()).or_default().subscribe())
    }

    pub fn of_any(&self) -> Changes {
        Changes(self.any.subscribe())
    }

    pub fn apply(&self, effect: &Effect) {
        if let Some(payload) = payload(effect) {
            self.wake(payload);
        }
    }

    fn wake(&self, payload: &str) {
        let clusters = self.clusters.lock();
        for (_, sender) in clusters.iter().filter(|(name, _)| payload == EVERYTHING || *name == payload) {
            sender.send_replace(());
        }
        self.any.send_replace(());
    }
}

fn payload(effect: &Effect) -> Option<&str> {
    match effect {
        Effect::Cluster(name) => Some(name),
        Effect::Everything => Some(EVERYTHING),
        Effect::Latest(_) | Effect::ConfigurationDeleted(_) | Effect::Tokens => None,
    }
}

/// PostgreSQL delivers these when, and only if, the transaction commits.
pub(crate) async fn tell_replicas(connection: &mut Connection, effects: &[Effect]) -> Result<()> {
    if let Connection::PostgresTransaction(_) = connection {
        for payload in effects.iter().filter_map(payload) {
            sql("SELECT pg_notify($1, $2)").bind(CHANNEL).bind(payload).run(connection).await?;
        }
    }
    Ok(())
}

/// Relays the other replicas' changes until the pool is closed.
pub(crate) async fn listen(pool: PgPool, watchers: Arc<Watchers>) {
    while !pool.is_closed() {
        if let Err(error) = relay(&pool, &watchers).await {
            tracing::debug!(%error, "not listening for changes");
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

async fn relay(pool: &PgPool, watchers: &Watchers) -> sqlx::Result<()> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.eager_reconnect(false);
    listener.listen(CHANNEL).await?;
    // Whatever was sent while nobody listened is lost.
    watchers.wake(EVERYTHING);
    while let Some(notification) = listener.try_recv().await? {
        watchers.wake(notification.payload());
    }
    Ok(())
}
