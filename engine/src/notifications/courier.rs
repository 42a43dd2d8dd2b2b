//! Delivers what waits in the outbox, on the replica that leads.
//!
//! Each webhook has a task of its own, so one that hangs delays no other. A letter leaves the outbox only after it has
//! been taken: a crash in between sends it again, with the same id.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kafconf_openapi::DeliveryFailure;
use kafconf_registry::{Letter, WebhookRecord, now};
use tokio::time::{sleep, timeout};

use super::receiver::Undelivered;
use crate::tasks::NamedTasks;
use crate::{Engine, Result};

/// How often to look at the outbox when no signal says that there is something in it.
const IDLE: Duration = Duration::from_secs(5);
/// A running rollout signals many times a second.
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_mins(5);
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(3 * 24);

impl Engine {
    /// Dropping this ends every delivery.
    pub(crate) async fn run_courier(&self) {
        let mut changes = self.registry.watch_clusters();
        let mut deliveries = NamedTasks::default();
        loop {
            let webhooks = async { self.registry.read().await?.webhooks_with_letters().await }.await;
            let webhooks = webhooks.inspect_err(|error| tracing::debug!(%error, "cannot read the outbox"));
            let webhooks = webhooks.unwrap_or_default();
            for name in &webhooks {
                deliveries.start_if_idle(name, self.clone().send_what_is_due(name.clone()));
            }
            sleep(BETWEEN_LOOKS).await;
            if webhooks.is_empty() {
                let _ = timeout(IDLE, changes.next()).await;
            }
        }
    }

    async fn send_what_is_due(self, webhook: String) {
        loop {
            match Box::pin(self.send_next(&webhook)).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => {
                    tracing::warn!(webhook, %error, "cannot work on the outbox; trying again");
                    return sleep(IDLE).await;
                }
            }
        }
    }

    /// False if nothing is due.
    async fn send_next(&self, name: &str) -> Result<bool> {
        let mut reader = self.registry.read().await?;
        let Some(letter) = reader.next_letter(name).await?.filter(|letter| letter.due_at <= now()) else {
            return Ok(false);
        };
        let Some(webhook) = reader.webhook(name).await? else { return Ok(false) };
        drop(reader);
        let outcome = self.deliver(&webhook, &letter.notification).await;
        self.note_attempt(&webhook, letter, outcome).await?;
        Ok(true)
    }

    async fn note_attempt(
        &self,
        sent_to: &WebhookRecord,
        letter: Letter,
        outcome: Result<(), Undelivered>,
    ) -> Result<()> {
        let mut transaction = self.registry.write().await?;
        let stored = transaction.webhook(&sent_to.info.name).await?;
        let Some(mut webhook) = stored.filter(|it| it.info.created_at == sent_to.info.created_at) else {
            return Ok(());
        };
        match outcome {
            Ok(()) => {
                webhook.info.last_delivered_at = Some(now());
                transaction.delete_letter(&letter).await?;
            }
            Err(Undelivered { cause, is_refusal }) => {
                if letter.attempts == 0 {
                    tracing::warn!(
                        webhook = webhook.info.name,
                        cause,
                        "a notification was not delivered; trying again"
                    );
                }
                webhook.info.last_failure = Some(DeliveryFailure { at: now(), cause });
                if now().duration_since(letter.notification.timestamp) >= GIVE_UP_AFTER {
                    webhook.info.given_up += u64::from(transaction.delete_letter(&letter).await?);
                } else {
                    let due_at = now().saturating_add(back_off(letter.attempts)).unwrap_or(Timestamp::MAX);
                    let attempts = letter.attempts + 1;
                    transaction.postpone_letter(&Letter { attempts, refused: is_refusal, due_at, ..letter }).await?;
                }
            }
        }
        transaction.put_webhook(&webhook).await?;
        Ok(transaction.commit().await?)
    }
}

/// A second after the first failure, and twice as long after each further one.
fn back_off(earlier_failures: u64) -> SignedDuration {
    SignedDuration::from_secs(1 << earlier_failures.min(16)).min(LONGEST_BACK_OFF)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_back_off_doubles_up_to_five_minutes() {
        assert_eq!([0, 1, 2, 8, 9, u64::MAX].map(|n| super::back_off(n).as_secs()), [1, 2, 4, 256, 300, 300]);
    }
}
