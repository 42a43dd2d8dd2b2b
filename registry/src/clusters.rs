//! Clusters, and what kafconf remembers of each.

use kafconf_openapi::{ClusterInfo, Deployment, Page, PageQuery};
use kafconf_planner::Ledger;

use crate::effect::Effect;
use crate::paging::{name_cursor, page};
use crate::sql::{Row, json, sql};
use crate::{Reader, Result, Transaction};

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterRecord {
    pub info: ClusterInfo,
    pub sealed_credentials: Option<Vec<u8>>,
    /// Kafka's own id for it, from the first time that it was seen.
    pub kafka_cluster_id: Option<String>,
    pub ledger: Ledger,
}

impl Reader {
    pub async fn cluster(&mut self, name: &str) -> Result<Option<ClusterRecord>> {
        sql("SELECT * FROM clusters WHERE name = $1").bind(name).first(&mut self.connection, record).await
    }

    /// All of them, by name.
    pub async fn clusters(&mut self) -> Result<Vec<ClusterRecord>> {
        sql("SELECT * FROM clusters ORDER BY name").all(&mut self.connection, record).await
    }

    /// By name. A `scope` that is not empty hides every other cluster.
    pub async fn cluster_page(&mut self, scope: &[String], query: &PageQuery) -> Result<Page<ClusterRecord>> {
        let select = sql("SELECT * FROM clusters WHERE name > $1 ORDER BY name").bind(name_cursor(query));
        let mut clusters = select.all(&mut self.connection, record).await?;
        clusters.retain(|cluster| scope.is_empty() || scope.contains(&cluster.info.name));
        Ok(page(query, clusters, |cluster| cluster.info.name.clone()))
    }

    /// Each revision that a cluster has applied or is being brought to, with the name of its configuration.
    pub async fn deployments(&mut self) -> Result<Vec<(String, Deployment)>> {
        sql("SELECT name AS cluster, applied_configuration AS configuration, applied_revision AS revision,
                    CAST(NULL AS TEXT) AS rollout
             FROM clusters WHERE applied_configuration IS NOT NULL
             UNION ALL
             SELECT cluster, configuration, revision, id FROM rollouts WHERE unfinished = 1 AND configuration IS NOT NULL
             ORDER BY 1, 3")
        .all(&mut self.connection, |row| {
            let (cluster, revision, rollout) = (row.get("cluster")?, row.number("revision")?, row.get("rollout")?);
            Ok((row.get("configuration")?, Deployment { cluster, revision, rollout }))
        })
        .await
    }
}

impl Transaction {
    /// Inserts it, or replaces the cluster of its name. Read the one to replace in this same transaction.
    pub async fn put_cluster(&mut self, cluster: &ClusterRecord) -> Result<()> {
        let name = cluster.info.name.as_str();
        sql("INSERT INTO clusters (name, info, sealed_credentials, kafka_cluster_id, ledger) VALUES ($1, $2, $3, $4, '{}')
             ON CONFLICT (name) DO UPDATE SET info = $2, sealed_credentials = $3, kafka_cluster_id = $4")
        .bind(name)
        .bind(json(&cluster.info)?)
        .bind(cluster.sealed_credentials.as_deref())
        .bind(cluster.kafka_cluster_id.as_deref())
        .run(&mut self.connection)
        .await?;
        self.set_ledger(name, &cluster.ledger).await
    }

    pub async fn set_ledger(&mut self, cluster: &str, ledger: &Ledger) -> Result<()> {
        self.effects.push(Effect::Cluster(cluster.to_owned()));
        let applied = ledger.applied();
        sql("UPDATE clusters SET ledger = $1, applied_configuration = $2, applied_revision = $3 WHERE name = $4")
            .bind(json(ledger)?)
            .bind(applied.map(|applied| applied.configuration.as_str()))
            .bind(applied.map(|applied| applied.revision))
            .bind(cluster)
            .run(&mut self.connection)
            .await
            .map(drop)
    }

    /// Records Kafka's id for a cluster, unless it has one.
    pub async fn pin_kafka_cluster_id(&mut self, cluster: &str, id: &str) -> Result<()> {
        let pin = sql("UPDATE clusters SET kafka_cluster_id = $1 WHERE name = $2 AND kafka_cluster_id IS NULL");
        pin.bind(id).bind(cluster).run(&mut self.connection).await.map(drop)
    }

    /// Its rollouts and its agents' reports go with it.
    pub async fn delete_cluster(&mut self, name: &str) -> Result<()> {
        self.effects.push(Effect::Cluster(name.to_owned()));
        sql("DELETE FROM clusters WHERE name = $1").bind(name).run(&mut self.connection).await.map(drop)
    }
}

fn record(row: &Row) -> Result<ClusterRecord> {
    Ok(ClusterRecord {
        info: row.json("info")?,
        sealed_credentials: row.get("sealed_credentials")?,
        kafka_cluster_id: row.get("kafka_cluster_id")?,
        ledger: row.json("ledger")?,
    })
}
