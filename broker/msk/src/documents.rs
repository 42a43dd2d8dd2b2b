//! Reading MSK configurations, and storing documents in the ones that we keep for a cluster.

use aws_sdk_kafka::{primitives::Blob, types::ConfigurationState};
use kafconf_planner::msk::Revision;
use sha2::{Digest, Sha256};

use crate::{Error, Msk, client::once};

/// MSK allows a configuration 50 revisions and deletes none. The rest are left for a person in an emergency.
const REVISIONS_PER_CONFIGURATION: i64 = 45;

/// One of the configurations that we keep for a cluster.
struct Shelf {
    arn: String,
    generation: u32,
    latest: i64,
    active: bool,
}

impl Msk {
    /// The bytes of a revision, whoever wrote it.
    pub async fn document(&self, revision: &Revision) -> Result<Vec<u8>, Error> {
        const CALL: &str = "DescribeConfigurationRevision";
        let call = self.client.describe_configuration_revision().arn(&revision.arn).revision(revision.revision);
        let reply = Box::pin(call.send()).await.map_err(|error| Error::of(CALL, &error))?;
        Ok(reply.server_properties.map(Blob::into_inner).unwrap_or_default())
    }

    /// A revision that holds `document`. One is added only if our current configuration has none, so the call can be
    /// repeated after any failure. `label` says in MSK's console where the document came from.
    pub(crate) async fn store(&self, document: &[u8], label: &str) -> Result<Revision, Error> {
        let fingerprint = format!("sha256:{}", hex::encode(&Sha256::digest(document)[..8]));
        let description = format!("{label}, {fingerprint}");
        let shelf = self.newest_shelf().await?;
        if let Some(shelf) = shelf.as_ref().filter(|shelf| shelf.active) {
            if let Some(found) = self.find(shelf, &fingerprint, document).await? {
                return Ok(found);
            }
            if shelf.latest < REVISIONS_PER_CONFIGURATION {
                return self.add_revision(shelf, document, description).await;
            }
        }
        self.add_shelf(shelf.map_or(1, |shelf| shelf.generation.saturating_add(1)), document, description).await
    }

    async fn newest_shelf(&self) -> Result<Option<Shelf>, Error> {
        let prefix = self.arn.configuration_prefix();
        let all =
            Box::pin(self.client.list_configurations().into_paginator().page_size(100).items().send().try_collect())
                .await;
        let all = all.map_err(|error| Error::of("ListConfigurations", &error))?;
        let ours = all.into_iter().filter_map(|configuration| {
            Some(Shelf {
                generation: configuration.name?.strip_prefix(&prefix)?.parse().ok()?,
                arn: configuration.arn?,
                latest: configuration.latest_revision?.revision?,
                active: configuration.state.is_none_or(|state| state == ConfigurationState::Active),
            })
        });
        Ok(ours.max_by_key(|shelf| shelf.generation))
    }

    /// The fingerprint in the description only narrows the search: the bytes decide.
    async fn find(&self, shelf: &Shelf, fingerprint: &str, document: &[u8]) -> Result<Option<Revision>, Error> {
        let call = self.client.list_configuration_revisions().arn(&shelf.arn);
        let all = Box::pin(call.into_paginator().page_size(100).items().send().try_collect()).await;
        for listed in all.map_err(|error| Error::of("ListConfigurationRevisions", &error))? {
            let likely = listed.description.is_some_and(|description| description.ends_with(fingerprint));
            if let Some(revision) = listed.revision.filter(|&revision| likely || revision == shelf.latest) {
                let candidate = Revision { arn: shelf.arn.clone(), revision };
                if self.document(&candidate).await? == document {
                    return Ok(Some(candidate));
                }
            }
        }
        Ok(None)
    }

    async fn add_revision(&self, shelf: &Shelf, document: &[u8], description: String) -> Result<Revision, Error> {
        const CALL: &str = "UpdateConfiguration";
        let call = self.client.update_configuration().arn(&shelf.arn);
        let call = call.server_properties(Blob::new(document)).description(description);
        let reply =
            Box::pin(call.customize().config_override(once()).send()).await.map_err(|error| Error::of(CALL, &error))?;
        let revision = reply.latest_revision.and_then(|latest| latest.revision);
        Ok(Revision { arn: shelf.arn.clone(), revision: revision.ok_or_else(|| Error::incomplete(CALL, "revision"))? })
    }

    /// It names no Kafka versions: that list could never change, while the cluster's version can.
    async fn add_shelf(&self, generation: u32, document: &[u8], description: String) -> Result<Revision, Error> {
        const CALL: &str = "CreateConfiguration";
        let call = self.client.create_configuration().name(format!("{}{generation}", self.arn.configuration_prefix()));
        let call = call.server_properties(Blob::new(document)).description(description);
        let reply = Box::pin(call.customize().config_override(once()).send()).await.map_err(|error| {
            match Error::of(CALL, &error) {
                // An earlier attempt of ours got through, and the list did not show it yet.
                Error::Refused { call, reason }
                    if error.raw_response().is_some_and(|reply| reply.status().as_u16() == 409) =>
                {
                    Error::Unavailable { call, reason }
                }
                other => other,
            }
        })?;
        Ok(Revision { arn: reply.arn.ok_or_else(|| Error::incomplete(CALL, "arn"))?, revision: 1 })
    }
}
