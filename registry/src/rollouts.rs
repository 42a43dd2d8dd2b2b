//! Rollouts. A cluster has at most one that is unfinished, and one that has finished never changes again.
//!
//! One that has finished stands whole in its row. Until then it is in its journal, unless an earlier release stored it
//! last.

use std::sync::Arc;

use kafconf_openapi::{Page, PageQuery, RolloutFilter};
use kafconf_planner::{Execution, Rollout};

use crate::effect::Effect;
use crate::paging::{NewestFirst, page};
use crate::sql::{Row, Value, json, sql};
use crate::{Error, Reader, Result, Transaction};

/// What the columns `rollout` and `work` hold while the journal has the rollout.
const IN_JOURNAL: &str = "";

impl Reader {
    pub async fn execution(&mut self, id: &str) -> Result<Option<Execution>> {
        Ok(self.shared_execution(id).await?.map(Arc::unwrap_or_clone))
    }

    /// As [`Self::execution`], without a copy.
    pub async fn shared_execution(&mut self, id: &str) -> Result<Option<Arc<Execution>>> {
        // If it ends between the two statements, it is in its row the second time.
        for _ in 0..2 {
            let select = sql("SELECT rollout, work FROM rollouts WHERE id = $1").bind(id);
            let execution = match select.first(&mut self.connection, execution_in_row).await? {
                None => return Ok(None),
                Some(Some(whole)) => Some(Arc::new(whole)),
                Some(None) => Box::pin(self.replay(id)).await?,
            };
            if execution.is_some() {
                return Ok(execution);
            }
        }
        Err(Error::damaged(format!("rollout {id} has lost its journal")))
    }

    pub async fn rollout_version(&mut self, id: &str) -> Result<Option<u64>> {
        let select = sql("SELECT version FROM rollouts WHERE id = $1");
        select.bind(id).first(&mut self.connection, |row| row.number("version")).await
    }

    /// The one that holds this cluster.
    pub async fn unfinished_execution(&mut self, cluster: &str) -> Result<Option<Execution>> {
        Ok(self.shared_unfinished_execution(cluster).await?.map(Arc::unwrap_or_clone))
    }

    /// As [`Self::unfinished_execution`], without a copy.
    pub async fn shared_unfinished_execution(&mut self, cluster: &str) -> Result<Option<Arc<Execution>>> {
        let select = sql("SELECT id FROM rollouts WHERE cluster = $1 AND unfinished = 1").bind(cluster);
        let Some(id) = select.first(&mut self.connection, |row| row.get::<String>("id")).await? else {
            return Ok(None);
        };
        Ok(self.shared_execution(&id).await?.filter(|found| !found.rollout.state.is_final()))
    }

    pub async fn unfinished_executions(&mut self) -> Result<Vec<Execution>> {
        let mut executions = Vec::new();
        for id in self.unfinished_rollout_ids().await? {
            executions.extend(self.execution(&id).await?.filter(|found| !found.rollout.state.is_final()));
        }
        Ok(executions)
    }

    pub async fn unfinished_rollout_ids(&mut self) -> Result<Vec<String>> {
        sql("SELECT id FROM rollouts WHERE unfinished = 1").all(&mut self.connection, |row| row.get("id")).await
    }

    pub async fn rollout_by_key(&mut self, cluster: &str, idempotency_key: &str) -> Result<Option<Rollout>> {
        let select = sql("SELECT rollout FROM idempotency_keys WHERE cluster = $1 AND key = $2");
        let select = select.bind(cluster).bind(idempotency_key);
        let Some(id) = select.first(&mut self.connection, |row| row.get::<String>("rollout")).await? else {
            return Ok(None);
        };
        Ok(self.execution(&id).await?.map(|execution| execution.rollout))
    }

    /// Newest first. A `scope` that is not empty hides the rollouts of every other cluster.
    pub async fn rollouts(
        &mut self,
        filter: &RolloutFilter,
        scope: &[String],
        query: &PageQuery,
    ) -> Result<Page<Rollout>> {
        let read = |row: &Row| Ok((row.number("position")?, row.get::<String>("id")?, rollout_in_row(row)?));
        let rows = NewestFirst::new("SELECT position, id, rollout FROM rollouts", "position", query)?
            .equal("cluster", filter.cluster.as_deref())
            .equal("configuration", filter.configuration.as_deref())
            .within(scope)
            .statement()
            .all(&mut self.connection, read)
            .await?;
        let Page { items: rows, next_cursor } = page(query, rows, |(position, ..)| position.to_string());
        let mut items = Vec::new();
        for (_, id, in_row) in rows {
            match in_row {
                Some(rollout) => items.push(rollout),
                None => items.extend(self.execution(&id).await?.map(|execution| execution.rollout)),
            }
        }
        Ok(Page { items, next_cursor })
    }
}

impl Transaction {
    /// Check first, in this transaction, that its cluster has no unfinished rollout.
    pub async fn insert_execution(&mut self, execution: &Execution) -> Result<()> {
        let rollout = &execution.rollout;
        let (rollout_column, work_column) = columns(execution)?;
        sql("INSERT INTO rollouts (id, cluster, configuration, revision, unfinished, version, rollout, work)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
        .bind(rollout.id.as_str())
        .bind(rollout.cluster.as_str())
        .bind(rollout.target.as_ref().map(|target| target.configuration.as_str()))
        .bind(rollout.target.as_ref().map(|target| target.revision))
        .bind(!rollout.state.is_final())
        .bind(rollout.version)
        .bind(rollout_column)
        .bind(work_column)
        .run(&mut self.connection)
        .await?;
        self.complete_write(execution).await
    }

    /// Stores it with the next `version`. Returns false, and changes nothing, if somebody else has stored it since
    /// it was read.
    pub async fn update_execution(&mut self, execution: &mut Execution) -> Result<bool> {
        let mut next = execution.clone();
        next.rollout.version += 1;
        let (rollout_column, work_column) = columns(&next)?;
        let updated = sql("UPDATE rollouts SET unfinished = $1, version = version + 1, rollout = $2, work = $3
                           WHERE id = $4 AND version = $5 AND unfinished = 1")
        .bind(!next.rollout.state.is_final())
        .bind(rollout_column)
        .bind(work_column)
        .bind(execution.rollout.id.as_str())
        .bind(execution.rollout.version)
        .run(&mut self.connection)
        .await?;
        if updated > 0 {
            self.complete_write(&next).await?;
            *execution = next;
        }
        Ok(updated > 0)
    }

    /// What follows from a write of the rollout's row.
    async fn complete_write(&mut self, execution: &Execution) -> Result<()> {
        self.effects.push(Effect::Cluster(execution.rollout.cluster.clone()));
        if execution.rollout.state.is_final() {
            self.delete_journal(&execution.rollout.id).await
        } else {
            Box::pin(self.append_to_journal(execution)).await
        }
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

/// The columns `rollout` and `work`.
fn columns(Execution { rollout, work }: &Execution) -> Result<(Value, Value)> {
    if rollout.state.is_final() {
        Ok((json(rollout)?, json(work)?))
    } else {
        Ok((IN_JOURNAL.into(), IN_JOURNAL.into()))
    }
}

fn rollout_in_row(row: &Row) -> Result<Option<Rollout>> {
    if row.get::<&str>("rollout")? == IN_JOURNAL { Ok(None) } else { row.json("rollout").map(Some) }
}

fn execution_in_row(row: &Row) -> Result<Option<Execution>> {
    let Some(rollout) = rollout_in_row(row)? else { return Ok(None) };
    Ok(Some(Execution { rollout, work: row.json("work")? }))
}
