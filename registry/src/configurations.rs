//! Reading and deleting configurations and their revisions.

use std::sync::Arc;

use kafconf_openapi::{Configuration, Page, PageQuery, RevisionInfo};
use sqlx::AssertSqlSafe;

use crate::effect::Effect;
use crate::lookups::Keyed;
use crate::paging::{fetch_limit, name_cursor, number_cursor, page};
use crate::sql::{Row, sql, sql_with_keys};
use crate::{Error, Reader, Registry, Result, Revision, Transaction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    NewestFirst,
    OldestFirst,
}

/// Selects what [`info`] reads, from `revisions r`, and then the rest of the statement.
macro_rules! select_info {
    ($($rest:literal),*) => {
        concat!(
            "SELECT r.configuration, r.revision, r.platform, r.kafka_version, r.author, r.created_at, r.description, ",
            "r.hash",
            $($rest),*
        )
    };
}
pub(crate) use select_info;

macro_rules! select_configuration {
    ($rest:literal) => {
        select_info!(
            ", c.uid, c.created_at AS first_created_at, c.description AS first_description, c.msk_kafka_versions ",
            "FROM configurations c JOIN revisions r ON r.configuration = c.name AND r.revision = c.latest ",
            $rest
        )
    };
}

impl Registry {
    pub async fn latest_revision(&self, name: &str) -> Result<Option<Arc<Revision>>> {
        let missed = match self.0.cache.latest(name) {
            Ok(revision) => return Ok(Some(revision)),
            Err(missed) => missed,
        };
        let revision = self.0.latest_revisions.get(name).await?;
        Ok(revision.inspect(|revision| self.0.cache.keep_latest(missed, revision)))
    }
}

/// The latest revision of a configuration, by its name.
impl Keyed for Revision {
    async fn find(reader: &mut Reader, names: &[&str]) -> Result<Vec<(String, Self)>> {
        // For a join with `configurations`, PostgreSQL keeps a plan from when the tables were small, and reads every revision.
        let of_name = |number| {
            let select = select_info!(", r.body FROM revisions r WHERE r.configuration =");
            format!("SELECT * FROM ({select} ${number} ORDER BY r.revision DESC LIMIT 1) AS latest")
        };
        let select = AssertSqlSafe(Vec::from_iter((1..=names.len()).map(of_name)).join(" UNION ALL "));
        let read = |row: &Row| Ok((row.get("configuration")?, revision(row)?));
        sql_with_keys(select, names).all(&mut reader.connection, read).await
    }
}

impl Reader {
    /// The revision with this number, or else the latest.
    pub async fn revision(&mut self, name: &str, number: Option<u64>) -> Result<Option<Arc<Revision>>> {
        let select = select_info!(
            ", r.body FROM revisions r WHERE r.configuration = $1 AND r.revision <= $2 ORDER BY r.revision DESC LIMIT 1"
        );
        let found = sql(select)
            .bind(name)
            .bind(number.unwrap_or(u64::MAX))
            .first(&mut self.connection, |row| revision(row).map(Arc::new))
            .await?;
        Ok(found.filter(|found| number.is_none_or(|number| number == found.info.revision)))
    }

    pub async fn revisions(&mut self, name: &str, order: Order, query: &PageQuery) -> Result<Page<RevisionInfo>> {
        let (select, start) = match order {
            Order::NewestFirst => (
                select_info!(
                    " FROM revisions r WHERE configuration = $1 AND revision < $2 ORDER BY revision DESC LIMIT $3"
                ),
                u64::MAX,
            ),
            Order::OldestFirst => (
                select_info!(" FROM revisions r WHERE configuration = $1 AND revision > $2 ORDER BY revision LIMIT $3"),
                0,
            ),
        };
        let revisions = sql(select)
            .bind(name)
            .bind(number_cursor(query)?.unwrap_or(start))
            .bind(fetch_limit(query))
            .all(&mut self.connection, info)
            .await?;
        Ok(page(query, revisions, |info| info.revision.to_string()))
    }

    /// Its `clusters` are left empty: see [`Reader::deployments`].
    pub async fn configuration(&mut self, name: &str) -> Result<Option<Configuration>> {
        sql(select_configuration!("WHERE c.name = $1")).bind(name).first(&mut self.connection, configuration).await
    }

    /// By name. Their `clusters` are left empty.
    pub async fn configurations(&mut self, query: &PageQuery) -> Result<Page<Configuration>> {
        let configurations = sql(select_configuration!("WHERE c.name > $1 ORDER BY c.name LIMIT $2"))
            .bind(name_cursor(query))
            .bind(fetch_limit(query))
            .all(&mut self.connection, configuration)
            .await?;
        Ok(page(query, configurations, |configuration| configuration.name.clone()))
    }

    /// Those of `names` that exist. `names` must be sorted.
    pub async fn configurations_named(&mut self, names: &[String], query: &PageQuery) -> Result<Page<Configuration>> {
        let mut found = Vec::new();
        for name in names.iter().filter(|name| name.as_str() > name_cursor(query)) {
            found.extend(self.configuration(name).await?);
        }
        Ok(page(query, found, |configuration| configuration.name.clone()))
    }
}

impl Transaction {
    /// Deletes it with all its revisions, and returns whether it existed.
    pub async fn delete_configuration(&mut self, name: &str) -> Result<bool> {
        self.effects.push(Effect::ConfigurationDeleted(name.to_owned()));
        sql("DELETE FROM revisions WHERE configuration = $1").bind(name).run(&mut self.connection).await?;
        Ok(sql("DELETE FROM configurations WHERE name = $1").bind(name).run(&mut self.connection).await? > 0)
    }
}

pub(crate) fn info(row: &Row) -> Result<RevisionInfo> {
    Ok(RevisionInfo {
        name: row.get("configuration")?,
        revision: row.number("revision")?,
        platform: row.parsed("platform")?,
        kafka_version: row.parsed("kafka_version")?,
        author: row.get("author")?,
        created_at: row.time("created_at")?,
        description: row.get("description")?,
        hash: row.get("hash")?,
        setbacks: Vec::new(),
    })
}

fn revision(row: &Row) -> Result<Revision> {
    Ok(Revision { info: info(row)?, text: row.get("body")? })
}

fn configuration(row: &Row) -> Result<Configuration> {
    let versions = row.get::<Option<&str>>("msk_kafka_versions")?;
    Ok(Configuration {
        name: row.get("configuration")?,
        uid: row.get("uid")?,
        created_at: row.time("first_created_at")?,
        description: row.get("first_description")?,
        msk_kafka_versions: versions.map(serde_json::from_str).transpose().map_err(Error::damaged)?,
        latest: info(row)?,
        clusters: Vec::new(),
        way_back_of: Vec::new(),
    })
}
