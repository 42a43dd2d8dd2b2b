//! Rollouts. A cluster has at most one that is unfinished, and one that has finished never changes again.

use kafconf_openapi::{Page, PageQuery, RolloutFilter};
use kafconf_planner::{Execution, Rollout};

use crate::effect::Effect;
use crate::paging::{NewestFirst, page};
use crate::sql::{Row, json, sql};
use crate::{Reader, Result, Transaction};

impl Reader {
    pub async fn execution(&mut self, id: &str) -> Result<Option<Execution>> {
        sql("SELECT rollout, work FROM rollouts WHERE id = $1").bind(id).first(&mut self.connection, execution).await
    }

    pub async fn rollout_version(&mut self, id: &str) -> Result<Option<u64>> {
        let select = sql("SELECT version FROM rollouts WHERE id = $1");
        select.bind(id).first(&mut self.connection, |row| row.number("version")).await
    }

    /// The one that holds this cluster.
    pub async fn unfinished_execution(&mut self, cluster: &str) -> Result<Option<Execution>> {
        let select = sql("SELECT rollout, work FROM rollouts WHERE cluster = $1 AND unfinished = 1");
        select.bind(cluster).first(&mut self.connection, execution).await
    }

    pub async fn unfinished_executions(&mut self) -> Result<Vec<Execution>> {
        sql("SELECT rollout, work FROM rollouts WHERE unfinished = 1").all(&mut self.connection, execution).await
    }

    pub async fn unfinished_rollout_ids(&mut self) -> Result<Vec<String>> {
        sql("SELECT id FROM rollouts WHERE unfinished = 1").all(&mut self.connection, |row| row.get("id")).await
    }

    pub async fn rollout_by_key(&mut self, cluster: &str, idempotency_key: &str) -> Result<Option<Rollout>> {
        sql("SELECT r.rollout FROM idempotency_keys k JOIN rollouts r ON r.id = k.rollout
             WHERE k.cluster = $1 AND k.key = $2")
        .bind(cluster)
        .bind(idempotency_key)
        .first(&mut self.connection, |row| row.json("rollout"))
        .await
    }

    /// Newest first. A `scope` that is not empty hides the rollouts of every other cluster.
    pub async fn rollouts(
        &mut self,
        filter: &RolloutFilter,
        scope: &[String],
        query: &PageQuery,
    ) -> Result<Page<Rollout>> {
        let rollouts = NewestFirst::new("SELECT position, rollout FROM rollouts", "position", query)?
            .equal("cluster", filter.cluster.as_deref())
            .equal("configuration", filter.configuration.as_deref())
            .within(scope)
            .statement()
            .all(&mut self.connection, |row| Ok((row.number("position")?, row.json("rollout")?)))
            .await?;
        Ok(page(query, rollouts, |(position, _)| position.to_string()).map(|(_, rollout)| rollout))
    }
}

impl Transaction {
    /// Check first, in this transaction, that its cluster has no unfinished rollout.
    pub async fn insert_execution(&mut self, Execution { rollout, work }: &Execution) -> Result<()> {
        self.effects.push(Effect::Cluster(rollout.cluster.clone()));
        sql("INSERT INTO rollouts (id, cluster, configuration, revision, unfinished, version, rollout, work)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
        .bind(rollout.id.as_str())
        .bind(rollout.cluster.as_str())
        .bind(rollout.target.as_ref().map(|target| target.configuration.as_str()))
        .bind(rollout.target.as_ref().map(|target| target.revision))
        .bind(!rollout.state.is_final())
        .bind(rollout.version)
        .bind(json(rollout)?)
        .bind(json(work)?)
        .run(&mut self.connection)
        .await
        .map(drop)
    }

    /// Stores it with the next `version`. Returns false, and changes nothing, if somebody else has stored it since
    /// it was read.
    pub async fn update_execution(&mut self, Execution { rollout, work }: &mut Execution) -> Result<bool> {
        let next = Rollout { version: rollout.version + 1, ..rollout.clone() };
        let updated = sql("UPDATE rollouts SET unfinished = $1, version = version + 1, rollout = $2, work = $3
                           WHERE id = $4 AND version = $5 AND unfinished = 1")
        .bind(!rollout.state.is_final())
        .bind(json(&next)?)
        .bind(json(work)?)
        .bind(rollout.id.as_str())
        .bind(rollout.version)
        .run(&mut self.connection)
        .await?;
        if updated > 0 {
            self.effects.push(Effect::Cluster(rollout.cluster.clone()));
            *rollout = next;
        }
        Ok(updated > 0)
    }

    /// Makes a repeat of this key find this rollout. A key keeps its first rollout.
    pub async fn remember_key(&mut self, idempotency_key: &str, rollout: &Rollout) -> Result<()> {
        sql("INSERT INTO idempotency_keys (cluster, key, rollout) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(rollout.cluster.as_str())
            .bind(idempotency_key)
            .bind(rollout.id.as_str())
            .run(&mut self.connection)
            .await
            .map(drop)
    }
}

fn execution(row: &Row) -> Result<Execution> {
    Ok(Execution { rollout: row.json("rollout")?, work: row.json("work")? })
}
