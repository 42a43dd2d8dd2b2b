//! Tokens, by the hash of their secret. A revoked one keeps its row, so that nothing brings it back.

use std::sync::Arc;

use jiff::Timestamp;
use kafconf_openapi::{Page, PageQuery, Token};
use kafconf_planner::NodeId;
use sqlx::AssertSqlSafe;

use crate::effect::Effect;
use crate::lookups::Keyed;
use crate::paging::{fetch_limit, name_cursor, page};
use crate::sql::{Row, json, parameters, sql, sql_with_keys};
use crate::{Error, Reader, Registry, Result, Transaction};

/// A token that has an AWS-style key pair.
pub struct AccessKey {
    pub token: Token,
    /// A signature cannot be checked against a hash, so this secret is encrypted instead.
    pub sealed_secret: Vec<u8>,
}

impl Registry {
    /// The unrevoked token with this hash. It may have expired.
    pub async fn token_by_hash(&self, hash: &str) -> Result<Option<Arc<Token>>> {
        let missed = match self.0.cache.token(hash) {
            Ok(token) => return Ok(Some(token)),
            Err(missed) => missed,
        };
        let token = self.0.tokens.get(hash).await?;
        Ok(token.inspect(|token| self.0.cache.keep_token(missed, hash, token)))
    }
}

impl Keyed for Token {
    async fn find(reader: &mut Reader, hashes: &[&str]) -> Result<Vec<(String, Self)>> {
        let list = parameters(hashes.len());
        let select = format!("SELECT hash, details FROM tokens WHERE revoked_at IS NULL AND hash IN ({list})");
        let select = sql_with_keys(AssertSqlSafe(select), hashes);
        select.all(&mut reader.connection, |row| Ok((row.get("hash")?, row.json("details")?))).await
    }
}

impl Reader {
    pub async fn token(&mut self, name: &str) -> Result<Option<Token>> {
        sql("SELECT details FROM tokens WHERE name = $1 AND revoked_at IS NULL")
            .bind(name)
            .first(&mut self.connection, |row| row.json("details"))
            .await
    }

    /// The token that had this name at a given time, even if it has been revoked since.
    pub async fn token_at(&mut self, name: &str, at: Timestamp) -> Result<Option<Token>> {
        let select = sql("SELECT details FROM tokens WHERE name = $1").bind(name);
        let tokens = select.all(&mut self.connection, |row| row.json::<Token>("details")).await?;
        Ok(tokens.into_iter().filter(|token| token.created_at <= at).max_by_key(|token| token.created_at))
    }

    /// Whether a token with this hash exists or ever did.
    pub async fn knows_token_hash(&mut self, hash: &str) -> Result<bool> {
        let found = sql("SELECT hash FROM tokens WHERE hash = $1").bind(hash).first(&mut self.connection, |_| Ok(()));
        Ok(found.await?.is_some())
    }

    pub async fn access_key(&mut self, access_key_id: &str) -> Result<Option<AccessKey>> {
        sql("SELECT details, sealed_secret FROM tokens WHERE access_key_id = $1 AND revoked_at IS NULL")
            .bind(access_key_id)
            .first(&mut self.connection, access_key)
            .await
    }

    pub async fn access_keys(&mut self) -> Result<Vec<AccessKey>> {
        sql("SELECT details, sealed_secret FROM tokens WHERE access_key_id IS NOT NULL AND revoked_at IS NULL")
            .all(&mut self.connection, access_key)
            .await
    }

    /// Unrevoked tokens, by name.
    pub async fn tokens(&mut self, query: &PageQuery) -> Result<Page<Token>> {
        let tokens = sql("SELECT details FROM tokens WHERE revoked_at IS NULL AND name > $1 ORDER BY name LIMIT $2")
            .bind(name_cursor(query))
            .bind(fetch_limit(query))
            .all(&mut self.connection, |row| row.json::<Token>("details"))
            .await?;
        Ok(page(query, tokens, |token| token.name.clone()))
    }

    /// The nodes of a cluster for which an unrevoked agent token exists.
    pub async fn nodes_with_agent_token(&mut self, cluster: &str) -> Result<Vec<NodeId>> {
        let select = sql("SELECT DISTINCT agent_node FROM tokens WHERE agent_cluster = $1 AND revoked_at IS NULL");
        let node = |row: &Row| row.get::<i64>("agent_node")?.try_into().map_err(Error::damaged);
        select.bind(cluster).all(&mut self.connection, node).await
    }
}

impl Transaction {
    /// The name must be free.
    pub async fn insert_token(&mut self, token: &Token, hash: &str, sealed_secret: Option<&[u8]>) -> Result<()> {
        sql("INSERT INTO tokens (hash, name, details, agent_cluster, agent_node, access_key_id, sealed_secret)
             VALUES ($1, $2, $3, $4, $5, $6, $7)")
        .bind(hash)
        .bind(token.name.as_str())
        .bind(json(token)?)
        .bind(token.agent.as_ref().map(|agent| agent.cluster.as_str()))
        .bind(token.agent.as_ref().map(|agent| agent.node))
        .bind(token.access_key_id.as_deref())
        .bind(sealed_secret)
        .run(&mut self.connection)
        .await?;
        Ok(())
    }

    /// With a node's last agent token goes the report of that node.
    pub async fn revoke_token(&mut self, token: &Token) -> Result<()> {
        self.effects.push(Effect::Tokens);
        let revoke =
            sql("UPDATE tokens SET revoked_at = $1, sealed_secret = NULL WHERE name = $2 AND revoked_at IS NULL");
        revoke.bind(Timestamp::now()).bind(token.name.as_str()).run(&mut self.connection).await?;
        if let Some(agent) = &token.agent {
            sql("DELETE FROM agents WHERE cluster = $1 AND node = $2 AND NOT EXISTS
                 (SELECT 1 FROM tokens WHERE agent_cluster = $1 AND agent_node = $2 AND revoked_at IS NULL)")
            .bind(agent.cluster.as_str())
            .bind(agent.node)
            .run(&mut self.connection)
            .await?;
            self.effects.push(Effect::Cluster(agent.cluster.clone()));
        }
        Ok(())
    }

    /// Revokes every token of a node's agent, and drops its report.
    pub async fn forget_agent(&mut self, cluster: &str, node: NodeId) -> Result<()> {
        self.effects.extend([Effect::Tokens, Effect::Cluster(cluster.to_owned())]);
        sql("UPDATE tokens SET revoked_at = $1 WHERE agent_cluster = $2 AND agent_node = $3 AND revoked_at IS NULL")
            .bind(Timestamp::now())
            .bind(cluster)
            .bind(node)
            .run(&mut self.connection)
            .await?;
        let forget = sql("DELETE FROM agents WHERE cluster = $1 AND node = $2");
        forget.bind(cluster).bind(node).run(&mut self.connection).await.map(drop)
    }

    pub async fn reseal_access_key(&mut self, access_key_id: &str, sealed_secret: &[u8]) -> Result<()> {
        let update = sql("UPDATE tokens SET sealed_secret = $1 WHERE access_key_id = $2");
        update.bind(sealed_secret).bind(access_key_id).run(&mut self.connection).await.map(drop)
    }

    /// Gives an agent's token a new secret, and leaves what its node has reported.
    pub async fn replace_token_hash(&mut self, name: &str, hash: &str) -> Result<()> {
        self.effects.push(Effect::Tokens);
        let update = sql("UPDATE tokens SET hash = $1 WHERE name = $2 AND revoked_at IS NULL");
        update.bind(hash).bind(name).run(&mut self.connection).await.map(drop)
    }

    pub async fn revoke_agent_tokens(&mut self, cluster: &str) -> Result<()> {
        self.effects.push(Effect::Tokens);
        let revoke = sql("UPDATE tokens SET revoked_at = $1 WHERE agent_cluster = $2 AND revoked_at IS NULL");
        revoke.bind(Timestamp::now()).bind(cluster).run(&mut self.connection).await?;
        Ok(())
    }
}

fn access_key(row: &Row) -> Result<AccessKey> {
    Ok(AccessKey { token: row.json("details")?, sealed_secret: row.get("sealed_secret")? })
}
