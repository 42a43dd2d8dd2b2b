//! What a plan's reader should know about the text's history, its author and its selectors.

use kafconf_openapi::Role;
use kafconf_planner::{Plan, Warning, WarningCode};
use kafconf_registry::{ClusterRecord, Reader};
use kafconf_validator::{Settings, selector};

use super::requested::Requested;
use crate::{Caller, Engine, Error, Result};

impl Engine {
    /// A line for another cluster is what selectors are for. One for a cluster that does not exist is likely a slip.
    pub(super) async fn warn_of_unknown_clusters(&self, caller: &Caller, settings: &Settings) -> Result<Vec<Warning>> {
        let mut warnings = Vec::new();
        // The plan must not tell a caller which clusters exist beyond their scope.
        for name in selector::clusters(settings).into_iter().filter(|name| caller.sees(name)) {
            if self.registry.read().await?.cluster(name).await?.is_none() {
                let message = format!("`%cluster-{name}.` matches no node, since no cluster is called `{name}`");
                warnings.push(Warning { code: WarningCode::UnmatchedSelector, message });
            }
        }
        Ok(warnings)
    }

    /// What went wrong with the same text on any cluster that the caller may see.
    pub(crate) async fn warn_of_setbacks(
        &self,
        caller: &Caller,
        cluster: &ClusterRecord,
        hash: &str,
    ) -> Result<Option<Warning>> {
        let clusters = self.registry.read().await?.clusters().await?;
        let setbacks = clusters.iter().flat_map(|any| &any.ledger.setbacks).filter(|it| caller.sees(&it.cluster));
        Ok(cluster.ledger.warn_of_setbacks(hash, setbacks))
    }
}

/// The warnings that name no other cluster, and so are the same for every reader. `settings` are those of `requested`.
pub(super) async fn warn_of_text(
    reader: &mut Reader,
    cluster: &ClusterRecord,
    requested: &Requested,
    settings: &Settings,
    plan: &Plan,
) -> Result<Vec<Warning>> {
    let Some(configuration) = requested.configuration() else { return Ok(Vec::new()) };
    let mut warnings = Vec::from_iter(cluster.ledger.warn_of_apply(&cluster.info.name, configuration));
    if selector::for_cluster(settings, &cluster.info.name).is_empty() {
        warnings.extend(cluster.ledger.warn_of_empty(plan));
    }
    warnings.extend(warn_of_author(reader, cluster, requested).await?);
    Ok(warnings)
}

/// Whoever applies "the latest revision" lends their rights to whoever has stored it.
pub(super) async fn warn_of_author(
    reader: &mut Reader,
    cluster: &ClusterRecord,
    requested: &Requested,
) -> Result<Option<Warning>> {
    let Requested::Stored(revision, target) = requested else { return Ok(None) };
    if cluster.ledger.has_in_history(revision, &target.hash()) {
        return Ok(None);
    }
    let stored = reader.revision(&revision.configuration, Some(revision.revision)).await?;
    let stored = stored.ok_or_else(|| Error::UnknownConfiguration(revision.configuration.clone()))?;
    let (author, name) = (&stored.info.author, &cluster.info.name);
    let fault = match reader.token_at(author, stored.info.created_at).await? {
        Some(token) if !token.reaches_cluster(name) => "is for other clusters".to_owned(),
        Some(token) if token.role < Role::Operator => format!("has the role {}", token.role),
        _ => return Ok(None),
    };
    let message = format!(
        "{revision} was stored by `{author}`, whose token {fault} and could not have rolled it out on `{name}`. Read \
         the changes as if they were your own"
    );
    Ok(Some(Warning { code: WarningCode::AuthorNotEntitled, message }))
}
