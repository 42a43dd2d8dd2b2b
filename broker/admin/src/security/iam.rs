//! Amazon MSK's IAM sign-in: an OAUTHBEARER token that is a presigned `kafka-cluster:Connect` request.

use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::sts::AssumeRoleProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Mutex;

use crate::Error;

const TOKEN_LIFE: Duration = Duration::from_secs(900);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The options of `IAMLoginModule`. Credentials come from the service's own AWS environment.
#[derive(Default)]
pub(crate) struct Iam {
    pub profile: Option<String>,
    pub role_arn: Option<String>,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    pub cached: Mutex<Option<(Credentials, String)>>,
}

impl Iam {
    /// A token for the broker at `host`.
    pub async fn token(&self, host: &str) -> Result<String, Error> {
        let mut cached = self.cached.lock().await;
        let now = SystemTime::now();
        let lasts = |credentials: &Credentials| credentials.expiry().is_none_or(|end| end > now + TOKEN_LIFE / 3);
        let (credentials, region) = match cached.take() {
            Some(fresh) if lasts(&fresh.0) => cached.insert(fresh),
            _ => cached.insert(Box::pin(self.credentials(host)).await?),
        };
        token(credentials.clone(), region, now)
    }

    async fn credentials(&self, host: &str) -> Result<(Credentials, String), Error> {
        let mut loader = aws_config::from_env();
        if let Some(region) = region_of(host) {
            loader = loader.region(Region::new(region.to_owned()));
        }
        if let Some(profile) = &self.profile {
            loader = loader.profile_name(profile);
        }
        let config = loader.load().await;
        let region = config.region().ok_or_else(|| Error::Iam("no region is known. Set AWS_REGION".into()))?;
        let credentials = match (&self.role_arn, config.credentials_provider()) {
            (Some(role), _) => {
                let mut builder = AssumeRoleProvider::builder(role)
                    .configure(&config)
                    .session_name(self.session_name.as_deref().unwrap_or("kafconf"));
                if let Some(id) = &self.external_id {
                    builder = builder.external_id(id);
                }
                builder.build().await.provide_credentials().await.map_err(|error| error.to_string())
            }
            (None, Some(provider)) => provider.provide_credentials().await.map_err(|error| error.to_string()),
            (None, None) => Err("there is no provider".into()),
        };
        let credentials = credentials.map_err(|cause| {
            Error::Iam(format!("no credentials ({cause}). Give the service an AWS role, profile or access key"))
        })?;
        Ok((credentials, region.to_string()))
    }
}

/// The region in a host name such as `b-1.main.abc.c2.kafka.eu-west-1.amazonaws.com`.
fn region_of(host: &str) -> Option<&str> {
    let rest = host.strip_suffix(".amazonaws.com").or_else(|| host.strip_suffix(".amazonaws.com.cn"))?;
    let (rest, region) = rest.rsplit_once('.')?;
    rest.rsplit('.').next()?.starts_with("kafka").then_some(region)
}

fn token(credentials: Credentials, region: &str, now: SystemTime) -> Result<String, Error> {
    let failed = |error: &dyn std::error::Error| Error::Iam(error.to_string());
    let mut url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(TOKEN_LIFE);
    let identity = credentials.into();
    let parameters = v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("kafka-cluster")
        .time(now)
        .settings(settings)
        .build()
        .map_err(|error| failed(&error))?;
    let request = SignableRequest::new("GET", url.clone(), std::iter::empty(), SignableBody::empty())
        .map_err(|error| failed(&error))?;
    let (signed, _) = sign(request, &parameters.into()).map_err(|error| failed(&error))?.into_parts();
    for (name, value) in signed.params() {
        url += &format!("&{name}={}", utf8_percent_encode(value, RESERVED));
    }
    url += "&User-Agent=kafconf";
    Ok(BASE64_URL_SAFE_NO_PAD.encode(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No MSK cluster is asked. The signature is the one that botocore's `SigV4QueryAuth` gives for the same inputs.
    #[test]
    fn the_token_is_a_presigned_connect_request() {
        let credentials = Credentials::new("AKIDEXAMPLE", "dummy", Some("a/b+c=".into()), None, "test");
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
        let url = BASE64_URL_SAFE_NO_PAD.decode(token(credentials, "eu-west-1", now).unwrap()).unwrap();
        let url = String::from_utf8(url).unwrap();
        let (base, query) = url.split_once('?').unwrap();
        let mut query: Vec<_> = query.split('&').collect();
        query.sort_unstable();
        assert_eq!(base, "https://kafka.eu-west-1.amazonaws.com/");
        assert_eq!(
            query,
            [
                "Action=kafka-cluster%3AConnect",
                "User-Agent=kafconf",
                "X-Amz-Algorithm=AWS4-HMAC-SHA256",
                "X-Amz-Credential=AKIDEXAMPLE%2F20231114%2Feu-west-1%2Fkafka-cluster%2Faws4_request",
                "X-Amz-Date=20231114T221320Z",
                "X-Amz-Expires=900",
                "X-Amz-Security-Token=a%2Fb%2Bc%3D",
                "X-Amz-Signature=cbd8ce16770c8c71e91f409ffc2dc595fbc109754888ccaf76fb6fd87d974b78",
                "X-Amz-SignedHeaders=host",
            ]
        );
    }

    #[test]
    fn the_region_comes_from_the_broker_name() {
        assert_eq!(region_of("b-1.main.abc.c2.kafka.eu-west-1.amazonaws.com"), Some("eu-west-1"));
        assert_eq!(region_of("boot-x.c1.kafka-serverless.cn-north-1.amazonaws.com.cn"), Some("cn-north-1"));
        assert_eq!(region_of("kafka.example.com"), None);
        assert_eq!(region_of("lb.elb.amazonaws.com"), None);
    }
}
