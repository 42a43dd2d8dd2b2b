//! What each agent last reported, and when it was last heard from.
//!
//! A changed report is committed at once. An unchanged one only says that the agent lives, and those are written
//! together every few seconds, so that a thousand idle agents cost one small transaction.

use std::collections::HashMap;
use std::sync::Weak;
use std::time::Duration;

use jiff::Timestamp;
use kafconf_planner::{AgentReport, NodeId};
use parking_lot::Mutex;

use crate::effect::Effect;
use crate::sql::{Row, json, sql};
use crate::{Error, Registry, Result, Shared, Transaction, now};

const FLUSH_EVERY: Duration = Duration::from_secs(2);
/// An agent that returns after this much silence is news, even with the same report.
const LONG_SILENCE: Duration = Duration::from_secs(20);

/// An agent's last report.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub node: NodeId,
    pub report: AgentReport,
    /// How long ago it was last heard from.
    pub age: Duration,
}

impl Sighting {
    /// Whether the report still counts. An agent calls every ten seconds.
    pub fn is_fresh(&self) -> bool {
        self.age < Duration::from_secs(25)
    }
}

/// When agents were heard from, as far as that is not written yet.
pub(crate) type Heartbeats = Mutex<HashMap<(String, NodeId), Timestamp>>;

/// The stored reports of one cluster's agents, held while a restore replaces the tables.
pub struct HeldReports {
    cluster: String,
    rows: Vec<(i64, AgentReport, Timestamp)>,
}

impl Transaction {
    pub async fn hold_reports(&mut self, cluster: &str) -> Result<HeldReports> {
        let select = sql("SELECT * FROM agents WHERE cluster = $1").bind(cluster);
        let read = |row: &Row| Ok((row.get::<i64>("node")?, row.json("report")?, row.time("seen_at")?));
        Ok(HeldReports { cluster: cluster.to_owned(), rows: select.all(&mut self.connection, read).await? })
    }

    pub async fn put_back_reports(&mut self, held: &HeldReports) -> Result<()> {
        for (node, report, seen_at) in &held.rows {
            sql("INSERT INTO agents (cluster, node, report, seen_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
                .bind(held.cluster.as_str())
                .bind(*node)
                .bind(json(report)?)
                .bind(*seen_at)
                .run(&mut self.connection)
                .await?;
        }
        Ok(())
    }
}

impl Registry {
    /// Does nothing if the cluster is gone.
    pub async fn report_agent(&self, cluster: &str, node: NodeId, report: &AgentReport) -> Result<()> {
        let select = sql("SELECT * FROM agents WHERE cluster = $1 AND node = $2").bind(cluster).bind(node);
        let last = select.first(&mut self.read().await?.connection, |row| self.sighting(cluster, row)).await?;
        if last.is_some_and(|last| last.report == *report && last.age < LONG_SILENCE) {
            self.0.heartbeats.lock().insert((cluster.to_owned(), node), now());
            return Ok(());
        }
        let mut transaction = self.write().await?;
        sql("INSERT INTO agents (cluster, node, report, seen_at) SELECT name, $2, $3, $4 FROM clusters WHERE name = $1
             ON CONFLICT (cluster, node) DO UPDATE SET report = $3, seen_at = $4")
        .bind(cluster)
        .bind(node)
        .bind(json(report)?)
        .bind(now())
        .run(&mut transaction.connection)
        .await?;
        transaction.effects.push(Effect::Cluster(cluster.to_owned()));
        transaction.commit().await
    }

    /// Every node that has ever reported, by id.
    pub async fn agents(&self, cluster: &str) -> Result<Vec<Sighting>> {
        let select = sql("SELECT * FROM agents WHERE cluster = $1 ORDER BY node").bind(cluster);
        select.all(&mut self.read().await?.connection, |row| self.sighting(cluster, row)).await
    }

    fn sighting(&self, cluster: &str, row: &Row) -> Result<Sighting> {
        let node = row.get::<i64>("node")?.try_into().map_err(Error::damaged)?;
        let unwritten = self.0.heartbeats.lock().get(&(cluster.to_owned(), node)).copied();
        let seen_at = row.time("seen_at")?.max(unwritten.unwrap_or(Timestamp::MIN));
        let age = now().duration_since(seen_at).try_into().unwrap_or_default();
        Ok(Sighting { node, report: row.json("report")?, age })
    }

    async fn write_heartbeats(&self) -> Result<()> {
        let heard = self.0.heartbeats.lock().clone();
        if heard.is_empty() {
            return Ok(());
        }
        let mut transaction = self.write().await?;
        for ((cluster, node), at) in &heard {
            let update = sql("UPDATE agents SET seen_at = $1 WHERE cluster = $2 AND node = $3 AND seen_at < $1");
            update.bind(*at).bind(cluster.as_str()).bind(*node).run(&mut transaction.connection).await?;
        }
        transaction.commit().await?;
        self.0.heartbeats.lock().retain(|agent, at| heard.get(agent) != Some(at));
        Ok(())
    }
}

/// Ends with the last [`Registry`].
pub(crate) async fn flush_heartbeats(shared: Weak<Shared>) {
    loop {
        tokio::time::sleep(FLUSH_EVERY).await;
        let Some(registry) = shared.upgrade().map(Registry) else { return };
        if let Err(error) = registry.write_heartbeats().await {
            tracing::debug!(%error, "cannot record which agents are alive");
        }
    }
}
