//! The audit log. What is done is recorded in the transaction that does it; what is refused is recorded here.

use kafconf_openapi::{AuditEntry, AuditFilter, Outcome, Page, PageQuery, Role, limits};
use kafconf_registry::AuditEvent;

use crate::{Caller, Engine, Error, Result};

impl Engine {
    /// Newest first.
    pub async fn audit_log(&self, caller: &Caller, filter: &AuditFilter, page: &PageQuery) -> Result<Page<AuditEntry>> {
        caller.require(Role::Viewer)?;
        Ok(self.registry.read().await?.audit_log(filter, caller.scope(), page).await?)
    }

    /// Runs a use case that writes, and records `event` as refused if it is.
    pub(crate) fn auditing_refusal<T>(
        &self,
        event: &AuditEvent,
        act: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        // An `async fn` would hold the use case twice over, and some are large.
        let act = Box::pin(act);
        async move {
            let outcome = act.await;
            if let Err(error) = &outcome {
                self.record_refusal(event, error).await;
            }
            outcome
        }
    }

    async fn record_refusal(&self, event: &AuditEvent, error: &Error) {
        if error.is_refusal() {
            // A refused request's names have not been checked.
            let cut = |text: &str, most| text.chars().take(most).collect();
            let refused = AuditEvent {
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
    }

    /// Records something that changed nothing else in the registry.
    pub(crate) async fn record(&self, event: &AuditEvent) -> Result<()> {
        let mut transaction = self.registry.write().await?;
        transaction.audit(event).await?;
        Ok(transaction.commit().await?)
    }
}
