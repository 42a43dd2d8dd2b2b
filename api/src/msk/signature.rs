//! Verifies AWS Signature Version 4, by signing the request again with the AWS SDK's own signer.

use aws_credential_types::Credentials;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use axum::http::{HeaderMap, Method, Uri, header};
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};

use super::authorization::Authorization;

/// As at AWS. It is also how long a recorded request could be replayed, were it sent without TLS.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
const SERVICE: &str = "kafka";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("The request is not signed. Make keys with `kafconf token create NAME --role ROLE --aws`.")]
    Unsigned,
    #[error("The Authorization header is not valid: {0}.")]
    Malformed(&'static str),
    #[error("The credential must be scoped to the service 'kafka' and to the day of X-Amz-Date.")]
    Scope,
    #[error("Signature expired: X-Amz-Date is more than 5 minutes from the time here, {0}. Check both clocks.")]
    Expired(Timestamp),
    #[error(
        "The signature does not match. Check the secret access key, and that no proxy changes the Host header or the path."
    )]
    Mismatch,
}

/// A request whose signature is well formed and timely, but not yet checked against a secret.
pub struct Claim<'a> {
    pub authorization: Authorization<'a>,
    time: Timestamp,
    headers: &'a HeaderMap,
}

impl<'a> Claim<'a> {
    pub fn read(headers: &'a HeaderMap, now: Timestamp) -> Result<Self, Rejection> {
        let header = headers.get(header::AUTHORIZATION).ok_or(Rejection::Unsigned)?;
        let header = header.to_str().map_err(|_| Rejection::Malformed("it must be ASCII"))?;
        let authorization = Authorization::parse(header).map_err(Rejection::Malformed)?;
        let stamp = headers.get("x-amz-date").and_then(|value| value.to_str().ok()).unwrap_or_default();
        let time = DateTime::strptime("%Y%m%dT%H%M%SZ", stamp).and_then(|time| TimeZone::UTC.to_timestamp(time));
        let time = time.map_err(|_| Rejection::Malformed("it needs an X-Amz-Date header such as 20260102T030405Z"))?;
        if authorization.service != SERVICE || !stamp.starts_with(authorization.day) {
            return Err(Rejection::Scope);
        }
        if now.duration_since(time).abs() > CLOCK_SKEW {
            return Err(Rejection::Expired(now));
        }
        Ok(Self { authorization, time, headers })
    }

    /// `uri` is the one that the client sent, with its `/msk` and its escapes.
    pub fn verify(&self, method: &Method, uri: &Uri, body: &[u8], secret: &str) -> Result<(), Rejection> {
        let expected = self.sign(method, uri, body, secret).ok_or(Rejection::Mismatch)?;
        verify_slices_are_equal(expected.as_bytes(), self.authorization.signature.as_bytes())
            .map_err(|_| Rejection::Mismatch)
    }

    fn sign(&self, method: &Method, uri: &Uri, body: &[u8], secret: &str) -> Option<String> {
        let mut signed = Vec::new();
        for &name in &self.authorization.signed_headers {
            if !self.headers.contains_key(name) {
                // HTTP/2 carries the host in the URI.
                signed.push((name, uri.authority().filter(|_| name == "host")?.as_str()));
            }
            for value in self.headers.get_all(name) {
                signed.push((name, value.to_str().ok()?));
            }
        }
        let target = format!("http://signed-by-header{}", uri.path_and_query()?);
        let request =
            SignableRequest::new(method.as_str(), target, signed.into_iter(), SignableBody::Bytes(body)).ok()?;

        let identity = Credentials::new(self.authorization.access_key_id, secret, None, None, "kafconf").into();
        let mut settings = SigningSettings::default();
        settings.excluded_headers = None;
        let params = SigningParams::builder()
            .identity(&identity)
            .region(self.authorization.region)
            .name(SERVICE)
            .time(self.time.into())
            .settings(settings);
        Some(sign(request, &params.build().ok()?.into()).ok()?.signature().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// botocore signed this request with the key and the secret `dummy`.
    const PATH: &str = "/v1/configurations/arn%3Aaws%3Akafka%3Aus-east-1%3A123456789012%3Aconfiguration%2Fdemo%2Fabc-2/revisions?maxResults=5";
    const HEADER: &str = "AWS4-HMAC-SHA256 Credential=dummy/20260102/us-east-1/kafka/aws4_request, \
        SignedHeaders=host;x-amz-date, Signature=dff47aebdb4d07448c9c889934036abf4f11d4315b97208b36d5c1b67238c6f4";

    struct Request {
        method: Method,
        uri: String,
        host: Option<&'static str>,
        date: String,
        header: String,
        body: &'static [u8],
        secret: &'static str,
        now: &'static str,
    }

    fn verdict(change: impl FnOnce(&mut Request)) -> Result<(), Rejection> {
        let mut request = Request {
            method: Method::GET,
            uri: PATH.into(),
            host: Some("127.0.0.1:9000"),
            date: "20260102T030405Z".into(),
            header: HEADER.into(),
            body: b"",
            secret: "dummy",
            now: "2026-01-02T03:04:06Z",
        };
        change(&mut request);
        let mut headers = HeaderMap::new();
        headers.extend(request.host.map(|host| (header::HOST, host.parse().unwrap())));
        headers.insert("x-amz-date", request.date.parse().unwrap());
        headers.insert(header::AUTHORIZATION, request.header.parse().unwrap());
        let claim = Claim::read(&headers, request.now.parse().unwrap())?;
        claim.verify(&request.method, &request.uri.parse().unwrap(), request.body, request.secret)
    }

    #[test]
    fn accepts_what_botocore_signed() {
        assert_eq!(verdict(|_| {}), Ok(()));
        assert_eq!(verdict(|it| it.header = HEADER.replace(", ", ",")), Ok(()));
        assert_eq!(verdict(|it| (it.host, it.uri) = (None, format!("https://127.0.0.1:9000{PATH}"))), Ok(()));
    }

    #[test]
    fn every_part_of_the_request_is_signed() {
        let changes: [fn(&mut Request); 10] = [
            |it| it.method = Method::DELETE,
            |it| it.uri = PATH.replace("demo", "dema"),
            |it| it.uri = PATH.replace("=5", "=6"),
            |it| it.host = Some("127.0.0.1:9001"),
            |it| it.host = None,
            |it| it.date = "20260102T030406Z".into(),
            |it| it.body = b"{}",
            |it| it.secret = "dummz",
            |it| it.header = HEADER.replace("us-east-1", "us-east-2"),
            |it| it.header = HEADER.replace("=host", "=content-type;host"),
        ];
        for (index, change) in changes.into_iter().enumerate() {
            assert_eq!(verdict(change), Err(Rejection::Mismatch), "change {index}");
        }
    }

    #[test]
    fn a_signature_holds_for_five_minutes_either_way() {
        assert_eq!(verdict(|it| it.now = "2026-01-02T03:09:05Z"), Ok(()));
        assert_eq!(verdict(|it| it.now = "2026-01-02T02:59:05Z"), Ok(()));
        assert!(matches!(verdict(|it| it.now = "2026-01-02T03:09:06Z"), Err(Rejection::Expired(_))));
        assert!(matches!(verdict(|it| it.now = "2026-01-02T02:59:04Z"), Err(Rejection::Expired(_))));
    }

    #[test]
    fn the_scope_must_be_ours() {
        assert_eq!(verdict(|it| it.header = HEADER.replace("/kafka/", "/s3/")), Err(Rejection::Scope));
        assert_eq!(verdict(|it| it.header = HEADER.replace("/20260102/", "/20260101/")), Err(Rejection::Scope));
    }

    #[test]
    fn a_malformed_header_is_explained_and_not_quoted() {
        for (header, reason) in [
            ("Bearer hunter2".to_owned(), "must begin with"),
            (format!("{HEADER}, Signature=00"), "repeats"),
            (HEADER.replace("host;", ""), "must include host"),
            (HEADER.replace("host;", "host;host;"), "each once"),
            (HEADER.replace("/aws4_request", ""), "KEY/DATE"),
            (HEADER.replace("f4", ""), "64 lower-case"),
        ] {
            let message = verdict(|it| it.header = header).unwrap_err().to_string();
            assert!(message.contains(reason) && !message.contains("hunter2"), "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn another_signature_date_or_uri_is_refused_without_a_panic(
            at in 0..HEADER.len(),
            text in "[!-~]{1,4}",
            date in "-?[0-9]{8}T[0-9]{6}Z|[!-~]{0,20}",
            uri in "/[a-z%0-9/.+]{0,20}(\\?[a-z%=&+]{0,12})?",
        ) {
            // The key's name alone is not signed: it picks the secret.
            let key = HEADER.find("dummy").unwrap();
            prop_assume!(!(key..=key + 5).contains(&at));
            let header = format!("{}{text}{}", &HEADER[..at], &HEADER[at..]);
            assert!(verdict(|it| it.header = header).is_err());
            assert!(verdict(|it| it.date = date).is_err());
            assert!(verdict(|it| it.uri = uri).is_err());
        }
    }
}
