//! Adding revisions. Writers that arrive together share one transaction, and so one flush to disk.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use kafconf_openapi::RevisionInfo;
use kafconf_validator::Validated;
use tokio::sync::{mpsc, oneshot};

use crate::effect::Effect;
use crate::insert::insert_rows;
use crate::sql::{Value, json, sql};
use crate::{AuditEvent, Error, Registry, Result, Revision, Shared, Transaction, now, sha256};

const MAX_GROUP: usize = 64;

/// A document that is to become the next revision of `name`.
#[derive(Clone, Debug)]
pub struct Draft {
    pub name: String,
    pub document: Validated,
    pub description: Option<String>,
    /// Kept only if this creates the configuration.
    pub msk_kafka_versions: Option<Vec<String>>,
    pub expect: Expect,
    pub author: String,
    pub request_id: Option<String>,
}

/// What must be true of the configuration for a draft to be stored.
#[derive(Clone, Debug, Default)]
pub struct Expect {
    /// The number of its latest revision, or 0 if it must not exist. A draft that changes nothing passes regardless,
    /// so that a retry succeeds.
    pub revision: Option<u64>,
    /// Its `uid`: it must exist, and not have been made anew.
    pub uid: Option<String>,
    /// The platform that the draft took from it, which must not have changed since.
    pub inherited_platform: bool,
    pub inherited_version: bool,
}

#[derive(Clone, Debug)]
pub enum Appended {
    Created(Arc<Revision>),
    /// The latest revision has these bytes, this platform and version, and the description if one was given.
    Unchanged(Arc<Revision>),
    /// `latest` is 0 if the configuration does not exist.
    Stale {
        latest: u64,
    },
    /// What the draft inherited is out of date. Validate it again.
    InheritanceChanged,
}

pub(crate) type Queued = (Draft, oneshot::Sender<Result<Appended>>);

impl Registry {
    /// Stores a revision and its audit entry, and returns once both are on disk.
    pub async fn append(&self, draft: Draft) -> Result<Appended> {
        let (reply, outcome) = oneshot::channel();
        self.0.appends.send((draft, reply)).await.map_err(|_| Error::closing())?;
        outcome.await.map_err(|_| Error::closing())?
    }
}

/// Commits whatever has queued up while the commit before was flushing. Ends with the last [`Registry`].
pub(crate) async fn commit_in_groups(shared: Weak<Shared>, mut queue: mpsc::Receiver<Queued>) {
    let mut group = Vec::new();
    while queue.recv_many(&mut group, MAX_GROUP).await > 0 {
        let Some(registry) = shared.upgrade().map(Registry) else { return };
        let opened = registry.write().await;
        group.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(MAX_GROUP - group.len()));
        let (drafts, replies): (Vec<_>, Vec<_>) = group.drain(..).unzip();
        let outcomes = async {
            let mut transaction = opened?;
            let outcomes = transaction.append_all(drafts).await?;
            transaction.commit().await.map(|()| outcomes)
        };
        let outcomes = outcomes.await;
        for (index, reply) in replies.into_iter().enumerate() {
            let _ = reply.send(outcomes.as_ref().map(|outcomes| outcomes[index].clone()).map_err(Error::clone));
        }
    }
}

impl Transaction {
    /// Stores a revision and its audit entry.
    pub async fn append(&mut self, draft: Draft) -> Result<Appended> {
        Ok(self.append_all(vec![draft]).await?.remove(0))
    }

    /// One outcome for each draft, as if they had come one after another.
    async fn append_all(&mut self, drafts: Vec<Draft>) -> Result<Vec<Appended>> {
        let mut heads: BTreeMap<String, Arc<Revision>> = BTreeMap::new();
        let (mut outcomes, mut rows, mut events) = (Vec::new(), Vec::new(), Vec::new());
        for draft in drafts {
            let latest = match heads.get(&draft.name) {
                Some(head) => Some(head.clone()),
                None => self.revision(&draft.name, None).await?,
            };
            if let Some(outcome) = self.reason_not_to_store(&draft, latest.as_ref()).await? {
                outcomes.push(outcome);
                continue;
            }
            let info = RevisionInfo {
                setbacks: Vec::new(),
                revision: latest.map_or(1, |latest| latest.info.revision + 1),
                hash: sha256(draft.document.bytes()),
                created_at: now(),
                name: draft.name,
                platform: draft.document.platform(),
                kafka_version: draft.document.kafka_version().clone(),
                author: draft.author,
                description: draft.description,
            };
            if info.revision == 1 {
                self.insert_configuration(&info, draft.msk_kafka_versions).await?;
            }
            let event = AuditEvent::by_service("revision.create", format!("{}@{}", info.name, info.revision));
            events.push(AuditEvent { actor: info.author.clone(), request_id: draft.request_id, ..event });
            let revision = Arc::new(Revision { info, text: draft.document.bytes().to_vec() });
            rows.push(row(&revision));
            heads.insert(revision.info.name.clone(), revision.clone());
            outcomes.push(Appended::Created(revision));
        }

        let target = "revisions (configuration, revision, platform, kafka_version, author, created_at, description, \
                      hash, body)";
        insert_rows(&mut self.connection, target, rows).await?;
        self.audit_all(&events).await?;
        for (name, head) in heads {
            let advance = sql("UPDATE configurations SET latest = $1 WHERE name = $2");
            advance.bind(head.info.revision).bind(name.as_str()).run(&mut self.connection).await?;
            self.effects.push(Effect::Latest(head));
        }
        Ok(outcomes)
    }

    async fn reason_not_to_store(&mut self, draft: &Draft, latest: Option<&Arc<Revision>>) -> Result<Option<Appended>> {
        let expect = &draft.expect;
        if let Some(uid) = &expect.uid {
            let same = sql("SELECT uid FROM configurations WHERE name = $1 AND uid = $2");
            let same = same.bind(draft.name.as_str()).bind(uid.as_str()).first(&mut self.connection, |_| Ok(()));
            if same.await?.is_none() {
                return Ok(Some(Appended::Stale { latest: 0 }));
            }
        }
        if let Some(latest) = latest {
            let same_platform = latest.info.platform == draft.document.platform();
            let same_version = latest.info.kafka_version == *draft.document.kafka_version();
            let same_description = draft.description.is_none() || draft.description == latest.info.description;
            if (expect.inherited_platform && !same_platform) || (expect.inherited_version && !same_version) {
                return Ok(Some(Appended::InheritanceChanged));
            }
            if same_platform && same_version && same_description && latest.text == draft.document.bytes() {
                return Ok(Some(Appended::Unchanged(latest.clone())));
            }
        }
        let latest = latest.map_or(0, |latest| latest.info.revision);
        Ok(expect.revision.is_some_and(|expected| expected != latest).then_some(Appended::Stale { latest }))
    }

    async fn insert_configuration(&mut self, first: &RevisionInfo, versions: Option<Vec<String>>) -> Result<()> {
        sql("INSERT INTO configurations (name, uid, created_at, description, msk_kafka_versions, latest)
             VALUES ($1, $2, $3, $4, $5, 1)")
        .bind(first.name.as_str())
        .bind(uuid::Uuid::new_v4().to_string().as_str())
        .bind(first.created_at)
        .bind(first.description.as_deref())
        .bind(versions.as_ref().map_or(Ok(Value::Text(None)), json)?)
        .run(&mut self.connection)
        .await?;
        Ok(())
    }
}

fn row(Revision { info, text }: &Revision) -> Vec<Value> {
    vec![
        info.name.as_str().into(),
        info.revision.into(),
        info.platform.to_string().as_str().into(),
        info.kafka_version.to_string().as_str().into(),
        info.author.as_str().into(),
        info.created_at.into(),
        info.description.as_deref().into(),
        info.hash.as_str().into(),
        text.as_slice().into(),
    ]
}
