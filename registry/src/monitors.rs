//! The monitors of each cluster.

use kafconf_openapi::{Monitor, Page, PageQuery};

use crate::paging::{fetch_limit, name_cursor, page};
use crate::sql::{Row, json, sql};
use crate::{Reader, Result, Transaction};

#[derive(Clone, Debug, PartialEq)]
pub struct MonitorRecord {
    /// Without its `url`.
    pub info: Monitor,
    /// Its address and credentials.
    pub sealed_endpoint: Vec<u8>,
}

impl Reader {
    /// By name.
    pub async fn monitors(&mut self, cluster: &str) -> Result<Vec<MonitorRecord>> {
        let select = sql("SELECT * FROM monitors WHERE cluster = $1 ORDER BY name");
        select.bind(cluster).all(&mut self.connection, record).await
    }

    /// By name.
    pub async fn monitor_page(&mut self, cluster: &str, query: &PageQuery) -> Result<Page<MonitorRecord>> {
        let select = sql("SELECT * FROM monitors WHERE cluster = $1 AND name > $2 ORDER BY name LIMIT $3");
        let select = select.bind(cluster).bind(name_cursor(query)).bind(fetch_limit(query));
        Ok(page(query, select.all(&mut self.connection, record).await?, |monitor| monitor.info.name.clone()))
    }
}

impl Transaction {
    /// Inserts it, or replaces the cluster's monitor of its name.
    pub async fn put_monitor(&mut self, cluster: &str, monitor: &MonitorRecord) -> Result<()> {
        sql("INSERT INTO monitors (cluster, name, info, sealed_endpoint) VALUES ($1, $2, $3, $4)
             ON CONFLICT (cluster, name) DO UPDATE SET info = $3, sealed_endpoint = $4")
        .bind(cluster)
        .bind(monitor.info.name.as_str())
        .bind(json(&monitor.info)?)
        .bind(monitor.sealed_endpoint.as_slice())
        .run(&mut self.connection)
        .await
        .map(drop)
    }

    /// Returns whether there was one.
    pub async fn delete_monitor(&mut self, cluster: &str, name: &str) -> Result<bool> {
        let delete = sql("DELETE FROM monitors WHERE cluster = $1 AND name = $2");
        Ok(delete.bind(cluster).bind(name).run(&mut self.connection).await? > 0)
    }
}

fn record(row: &Row) -> Result<MonitorRecord> {
    Ok(MonitorRecord { info: row.json("info")?, sealed_endpoint: row.get("sealed_endpoint")? })
}
