//! The audit log. What is done is recorded in the transaction that does it; what is refused is recorded here.

use kafconf_openapi::{AuditEntry, AuditFilter, Outcome, Page, PageQuery, Role, limits};
use kafconf_registry::Event;

use crate::{Caller, Engine, Result};

impl Engine {
    /// Newest first.
    pub async fn audit_log(&self, caller: &Caller, filter: &AuditFilter, page: &PageQuery) -> Result<Page<AuditEntry>> {
        caller.require(Role::Viewer)?;
        Ok(self.registry.read().await?.audit_log(filter, caller.scope(), page).await?)
    }

    /// Runs a use case that writes, and records `event` as refused if it is.
    pub(crate) async fn auditing_refusal<T>(&self, event: &Event, act: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = act.await;
        if let Err(error) = &outcome
            && error.is_refusal()
        {
            // A refused request's names have not been checked.
            let cut = |text: &str, most| text.chars().take(most).collect();
            let refused = Event {
                outcome: Outcome::Refused,
                subject: cut(&event.subject, 2 * limits::NAME_CHARS),
                cluster: event.cluster.as_deref().map(|cluster| cut(cluster, limits::NAME_CHARS)),
                detail: cut(&error.to_string(), limits::DESCRIPTION_CHARS),
                ..event.clone()
            };
            if let Err(error) = self.record(&refused).await {
                tracing::error!(%error, "cannot audit a refusal");
            }
        }
        outcome
    }

    /// Records something that changed nothing else in the registry.
    pub(crate) async fn record(&self, event: &Event) -> Result<()> {
        let mut transaction = self.registry.write().await?;
        transaction.audit(event).await?;
        Ok(transaction.commit().await?)
    }
}
