//! The audit log. The database itself refuses to change or delete an entry.

use jiff::Timestamp;
use kafconf_openapi::{AuditEntry, AuditFilter, Outcome, Page, PageQuery};

use crate::insert::insert_rows;
use crate::paging::{NewestFirst, page};
use crate::sql::{Row, Value, sql};
use crate::{Reader, Result, Transaction};

/// An entry to append; see [`AuditEntry`] for the fields.
#[derive(Clone, Debug)]
pub struct AuditEvent {
    pub actor: String,
    pub action: &'static str,
    pub subject: String,
    pub cluster: Option<String>,
    pub outcome: Outcome,
    pub detail: String,
    pub request_id: Option<String>,
}

impl AuditEvent {
    /// The actor of what the service does by itself.
    pub const SERVICE: &str = "kafconf";

    /// Something that the service did by itself.
    pub fn by_service(action: &'static str, subject: impl Into<String>) -> Self {
        Self {
            actor: Self::SERVICE.to_owned(),
            action,
            subject: subject.into(),
            cluster: None,
            outcome: Outcome::Done,
            detail: String::new(),
            request_id: None,
        }
    }

    pub fn on_cluster(self, cluster: &str) -> Self {
        Self { cluster: Some(cluster.to_owned()), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// Adds to the detail that it has.
    pub fn and_detail(self, more: impl Into<String>) -> Self {
        let parts = [self.detail.clone(), more.into()];
        self.detail(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; "))
    }
}

impl Transaction {
    pub async fn audit(&mut self, event: &AuditEvent) -> Result<()> {
        self.audit_all(std::slice::from_ref(event)).await
    }

    pub(crate) async fn audit_all(&mut self, events: &[AuditEvent]) -> Result<()> {
        let now = Timestamp::now();
        let rows = events.iter().map(|event| -> Vec<Value> {
            vec![
                now.into(),
                event.actor.as_str().into(),
                event.action.into(),
                event.subject.as_str().into(),
                event.cluster.as_deref().into(),
                event.outcome.as_str().into(),
                event.detail.as_str().into(),
                event.request_id.as_deref().into(),
            ]
        });
        let target = "audit (at, actor, action, subject, cluster, outcome, detail, request_id)";
        insert_rows(&mut self.connection, target, rows.collect()).await
    }
}

impl Reader {
    /// The names that entries may hold, and no registered cluster needs to have.
    pub async fn removed_clusters(&mut self) -> Result<Vec<String>> {
        sql("SELECT DISTINCT cluster FROM audit WHERE cluster IS NOT NULL AND action = 'cluster.remove' AND outcome = 'done'")
            .all(&mut self.connection, |row| row.get("cluster"))
            .await
    }

    /// Newest first. A `scope` that is not empty hides the entries about every other cluster, and those about the service
    /// as a whole: tokens, webhooks and backups name clusters too.
    pub async fn audit_log(
        &mut self,
        filter: &AuditFilter,
        scope: &[String],
        query: &PageQuery,
    ) -> Result<Page<AuditEntry>> {
        let in_scope = "cluster IS NOT NULL OR action IN ('revision.create', 'configuration.delete')";
        let entries = NewestFirst::new("SELECT * FROM audit", "id", query)?
            .equal("cluster", filter.cluster.as_deref())
            .equal("actor", filter.actor.as_deref())
            .under("action", filter.action.as_deref())
            .equal("outcome", filter.outcome.map(Outcome::as_str))
            .within(scope)
            .only((!scope.is_empty()).then_some(in_scope))
            .statement()
            .all(&mut self.connection, entry)
            .await?;
        Ok(page(query, entries, |entry| entry.id.to_string()))
    }
}

fn entry(row: &Row) -> Result<AuditEntry> {
    let refused = row.get::<&str>("outcome")? == Outcome::Refused.as_str();
    Ok(AuditEntry {
        id: row.number("id")?,
        at: row.time("at")?,
        actor: row.get("actor")?,
        action: row.get("action")?,
        subject: row.get("subject")?,
        cluster: row.get("cluster")?,
        outcome: if refused { Outcome::Refused } else { Outcome::Done },
        detail: row.get("detail")?,
        request_id: row.get("request_id")?,
    })
}
