//! Where a webhook is, and one signed delivery to it. No message here repeats its URL or its secret.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use kafconf_openapi::{Notification, NotificationData, Secret, WebhookStyle};
use kafconf_registry::{WebhookRecord, now};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::access::keys::random;
use crate::outbound::{client_for, no_answer};
use crate::{Engine, Error, Result};

const LIMIT: Duration = Duration::from_secs(10);
const URL_BYTES: usize = 2048;
const SECRET_PREFIX: &str = "whsec_";

/// It is stored encrypted: a chat's URL is all that it takes to post there.
#[derive(Serialize, Deserialize)]
pub(super) struct Receiver {
    url: Secret,
    pub secret: Secret,
}

/// Why a delivery did not count.
pub(super) struct Undelivered {
    pub cause: String,
    /// The receiver works, and objects to this very notification.
    pub is_refusal: bool,
}

impl From<String> for Undelivered {
    fn from(cause: String) -> Self {
        Self { cause, is_refusal: false }
    }
}

impl Receiver {
    /// With a new secret.
    pub fn new(url: Secret) -> Result<Self> {
        let receiver =
            Self { url, secret: format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(random::<32>())).into() };
        receiver.url().map_err(Error::BadRequest)?;
        Ok(receiver)
    }

    pub fn origin(&self) -> Option<String> {
        Some(self.url().ok()?.origin().ascii_serialization())
    }

    fn url(&self) -> Result<Url, String> {
        let text = self.url.expose();
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") && text.len() <= URL_BYTES => Ok(url),
            _ => {
                Err(format!("a webhook's URL must read https://HOST[:PORT][/PATH] or http://..., in {URL_BYTES} bytes"))
            }
        }
    }

    /// Only the status of the reply is read, so its size does not matter.
    async fn post(&self, id: &str, body: String) -> Result<(), Undelivered> {
        let url = self.url()?;
        let timestamp = now().as_second().to_string();
        let request = client_for(&url)?
            .post(url.clone())
            .timeout(LIMIT)
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-signature", signature(&self.secret, id, &timestamp, &body))
            .header("webhook-timestamp", timestamp)
            .body(body);
        let status = request.send().await.map_err(|error| no_answer(error, &url, LIMIT))?.status();
        let cause = format!("it answers with HTTP {status}");
        match status.as_u16() {
            200..300 => Ok(()),
            300..400 => {
                Err(format!("{cause}, and kafconf follows no redirect. Add it again with the final URL").into())
            }
            code => Err(Undelivered { cause, is_refusal: matches!(code, 400 | 413 | 422) }),
        }
    }
}

impl Engine {
    pub(super) async fn deliver(
        &self,
        webhook: &WebhookRecord,
        notification: &Notification,
    ) -> Result<(), Undelivered> {
        let receiver = self.open_receiver(webhook).map_err(|error| error.to_string())?;
        let mut notification = notification.clone();
        notification.data.url.insert_str(0, self.public_url.trim_end_matches('/'));
        let body = match webhook.info.style {
            WebhookStyle::Slack => {
                json!({"text": chat_text(&notification.data), "mrkdwn": false, "unfurl_links": false})
            }
            _ => json!(notification),
        };
        receiver.post(&notification.id, body.to_string()).await
    }

    pub(super) fn seal_receiver(&self, name: &str, receiver: &Receiver) -> Result<Vec<u8>> {
        self.keys.seal_json(&owner(name), receiver)
    }

    pub(super) fn open_receiver(&self, webhook: &WebhookRecord) -> Result<Receiver> {
        let name = &webhook.info.name;
        let json = self.keys.unseal(&owner(name), &webhook.sealed_receiver, label(name))?;
        serde_json::from_str(json.expose()).map_err(|_| Error::internal("a stored webhook cannot be parsed"))
    }
}

/// What a sealed receiver is tied to.
pub(crate) fn owner(webhook: &str) -> String {
    format!("webhooks/{webhook}")
}

pub(crate) fn label(webhook: &str) -> String {
    format!("webhook `{webhook}`")
}

/// As the Standard Webhooks specification has it.
fn signature(secret: &Secret, id: &str, timestamp: &str, body: &str) -> String {
    let key = BASE64_STANDARD.decode(secret.expose().trim_start_matches(SECRET_PREFIX)).unwrap_or_default();
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), format!("{id}.{timestamp}.{body}").as_bytes());
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}

/// Somebody's reason must not become a link in disguise, or call the whole channel.
fn chat_text(NotificationData { summary, advice, url, .. }: &NotificationData) -> String {
    let text = format!("{summary}\n{advice}").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // Chats that take Slack's format also read Markdown's links, and mentions after a space.
    let text = text.replace("](", "]\u{200b}(");
    let mut quiet = String::new();
    for character in text.chars() {
        let begins_word = !quiet.ends_with(char::is_alphanumeric);
        quiet.push(character);
        if character == '@' && begins_word {
            quiet.push('\u{200b}');
        }
    }
    format!("{quiet}\n{url}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_for_a_chat_calls_nobody_and_hides_no_link() {
        let data = NotificationData {
            summary: "main@3: <!channel> @here <https://a.example|b> [c](https://d.example) & e".into(),
            advice: "Wait.".into(),
            url: "https://kafconf.example/".into(),
            ..NotificationData::default()
        };
        let expected = "main@3: &lt;!channel&gt; @\u{200b}here &lt;https://a.example|b&gt; [c]\u{200b}(https://d.example) \
                        &amp; e\nWait.\nhttps://kafconf.example/";
        assert_eq!(chat_text(&data), expected);
    }
}
