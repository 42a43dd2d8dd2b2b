//! Making, checking and revoking tokens. Only the hash of a token is stored.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use kafconf_openapi::{CreatedToken, NewToken, Page, PageQuery, Role, Secret, Token};
use kafconf_registry::{AuditEvent, Transaction, now, sha256};

use crate::access::keys::random;
use crate::governance::approval;
use crate::input::{check_name, check_name_with};
use crate::{Caller, Engine, Error, Result};

const MAX_SCOPE: usize = 100;

/// A new secret of 256 bits, with a prefix by which secret scanners can know it.
pub fn new_token_secret() -> Secret {
    format!("kafconf_{}", hex::encode(random::<32>())).into()
}

impl Engine {
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        Caller::new(self.registry.token_by_hash(&sha256(token.as_bytes())).await?.ok_or(Error::Unauthenticated)?)
    }

    /// Fails if the caller's token has been revoked or has expired since, as it may while a request is held open.
    pub async fn confirm(&self, caller: &Caller) -> Result<()> {
        let current = self.registry.read().await?.token(caller.name()).await?;
        Caller::new(Arc::new(current.filter(|token| token == caller.token()).ok_or(Error::Unauthenticated)?)).map(drop)
    }

    /// The secret with which to check a signature, and who the caller is if it holds.
    pub async fn aws_key(&self, access_key_id: &str) -> Result<Option<(Secret, Caller)>> {
        let Some(key) = self.registry.read().await?.access_key(access_key_id).await? else { return Ok(None) };
        let secret = self.keys.unseal(access_key_id, &key.sealed_secret, format!("access key {access_key_id}"))?;
        Ok(Caller::new(Arc::new(key.token)).ok().map(|caller| (secret, caller)))
    }

    /// By name. Revoked ones are left out.
    pub async fn tokens(&self, caller: &Caller, page: &PageQuery) -> Result<Page<Token>> {
        caller.require_full_admin()?;
        Ok(self.registry.read().await?.tokens(page).await?)
    }

    pub async fn create_token(&self, caller: &Caller, request: NewToken) -> Result<CreatedToken> {
        let event = caller.event("token.create", &request.name);
        self.auditing_refusal(&event, async {
            caller.require_full_admin()?;
            let details = token_from(request, caller.name())?;
            let token = new_token_secret();
            let (mut secret_access_key, mut sealed) = (None, None);
            if let Some(id) = &details.access_key_id {
                let secret = BASE64_URL_SAFE_NO_PAD.encode(random::<33>()).replace(['-', '_'], "x").into();
                sealed = Some(self.keys.seal(id, &secret)?);
                secret_access_key = Some(secret);
            }

            let mut transaction = self.registry.write().await?;
            if transaction.token(&details.name).await?.is_some() {
                let message = format!("there is a token `{}` already; revoke it, or pick another name", details.name);
                return Err(Error::conflict("token-exists", message));
            }
            if let Some(agent) = &details.agent {
                let cluster = transaction.cluster(&agent.cluster).await?;
                crate::targets::kinds::require_agents(
                    &cluster.ok_or_else(|| Error::UnknownCluster(agent.cluster.clone()))?,
                )?;
            }
            insert(&mut transaction, &details, &token, sealed.as_deref(), &event).await?;
            transaction.commit().await?;
            Ok(CreatedToken { details, token, secret_access_key })
        })
        .await
    }

    /// It holds for the next request, on every replica.
    pub async fn revoke_token(&self, caller: &Caller, name: &str) -> Result<()> {
        let event = caller.event("token.revoke", name);
        self.auditing_refusal(&event, async {
            caller.require_full_admin()?;
            let mut transaction = self.registry.write().await?;
            let token = transaction.token(name).await?.ok_or_else(|| Error::UnknownToken(name.to_owned()))?;
            transaction.revoke_token(&token).await?;
            approval::forget_approvals_by(&mut transaction, name).await?;
            transaction.audit(&event).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// Makes the secret that the service was started with an admin token, unless it has been a token before. Returns
    /// whether it is valid now: one that was revoked stays revoked.
    pub async fn install_admin_token(&self, secret: &Secret) -> Result<bool> {
        let hash = sha256(secret.expose().as_bytes());
        let mut transaction = self.registry.write().await?;
        if transaction.knows_token_hash(&hash).await? {
            drop(transaction);
            return Ok(self.registry.token_by_hash(&hash).await?.is_some());
        }
        let (mut name, mut number) = ("admin".to_owned(), 1);
        while transaction.token(&name).await?.is_some() {
            number += 1;
            name = format!("admin-{number}");
        }
        let event = AuditEvent::by_service("token.create", &name);
        let token = token_from(NewToken { name, role: Some(Role::Admin), ..NewToken::default() }, &event.actor)?;
        insert(&mut transaction, &token, secret, None, &event).await?;
        transaction.commit().await?;
        Ok(true)
    }
}

pub(crate) async fn insert(
    transaction: &mut Transaction,
    token: &Token,
    secret: &Secret,
    sealed_access_key: Option<&[u8]>,
    event: &AuditEvent,
) -> Result<()> {
    transaction.insert_token(token, &sha256(secret.expose().as_bytes()), sealed_access_key).await?;
    let mut detail = format!("role {}", token.role);
    match &token.agent {
        Some(agent) => detail += &format!(" for {agent}"),
        None if !token.clusters.is_empty() => detail += &format!(" on {}", token.clusters.join(", ")),
        None => {}
    }
    if !token.configurations.is_empty() {
        detail += &format!(", for the configurations {}", token.configurations.join(", "));
    }
    detail.extend(token.expires_at.map(|end| format!(", until {end:.0}")));
    Ok(transaction.audit(&event.clone().detail(detail)).await?)
}

pub(crate) fn token_from(request: NewToken, created_by: &str) -> Result<Token> {
    let NewToken { name, role, mut clusters, mut configurations, agent, expires_in_seconds, aws } = request;
    check_name_with(&name, "-._@")?;
    if name == AuditEvent::SERVICE {
        return Err(Error::bad_request("`kafconf` stands for the service itself in the audit log; pick another name"));
    }
    let has_scope = !clusters.is_empty() || !configurations.is_empty();
    let role = match (role, &agent) {
        (None | Some(Role::Agent), Some(agent)) if agent.node >= 0 && !has_scope && !aws => Role::Agent,
        (_, Some(_)) => {
            return Err(Error::bad_request(
                "an agent's token takes a cluster and a node id from 0, and no `role`, `clusters`, `configurations` or `aws`",
            ));
        }
        (None | Some(Role::Agent), None) => {
            return Err(Error::bad_request("give a `role` (viewer, editor, operator or admin), or an `agent`"));
        }
        (Some(role), None) => role,
    };
    clusters.extend(agent.as_ref().map(|agent| agent.cluster.clone()));
    tidy_scope(&mut clusters, "clusters")?;
    tidy_scope(&mut configurations, "configurations")?;

    let created_at = now();
    let expiry = |seconds: u64| match created_at.checked_add(Duration::from_secs(seconds)) {
        Ok(end) if seconds > 0 => Ok(end),
        _ => Err(Error::bad_request("a token must expire after a second at least, and before the year 9999")),
    };
    Ok(Token {
        name,
        role,
        clusters,
        configurations,
        agent,
        access_key_id: aws.then(|| format!("KAFC{}", hex::encode_upper(random::<8>()))),
        created_by: created_by.to_owned(),
        created_at,
        expires_at: expires_in_seconds.map(expiry).transpose()?,
    })
}

fn tidy_scope(names: &mut Vec<String>, kind: &str) -> Result<()> {
    names.sort();
    names.dedup();
    if names.len() > MAX_SCOPE {
        return Err(Error::BadRequest(format!("a token's scope is limited to {MAX_SCOPE} {kind}")));
    }
    names.iter().try_for_each(|name| check_name(name))
}
