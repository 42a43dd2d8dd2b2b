//! The certificate that each TLS listener shows in a fresh handshake, whether or not we trust it or could sign in.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use futures_util::future::join_all;
use jiff::Timestamp;
use kafconf_planner::{Certificate, Node, Observation, TlsListener};
use parking_lot::Mutex;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use x509_parser::extensions::ParsedExtension;

use crate::Admin;
use crate::address::Address;
use crate::error::printable;
use crate::security::tls;

const LIMIT: Duration = Duration::from_secs(3);

impl Admin {
    /// Fills in the certificates of the nodes that are `wanted`. A handshake younger than `max_age` is not repeated,
    /// since a listener that demands a client certificate counts each one as a failed sign-in.
    pub async fn read_certificates(
        &self,
        observation: &mut Observation,
        wanted: impl Fn(&Node) -> bool,
        max_age: Duration,
    ) {
        let nodes = observation.nodes.iter_mut().chain(&mut observation.cordoned).filter(|node| wanted(node));
        let read = nodes.map(|node| async move {
            let listeners = node.tls_listeners();
            let shown = join_all(listeners.iter().map(|listener| self.certificate(listener, max_age))).await;
            node.certificates = shown.into_iter().flatten().collect();
        });
        join_all(read).await;
    }

    async fn certificate(&self, listener: &TlsListener, max_age: Duration) -> Option<Certificate> {
        let remembered = self.memory().certificates.get(&listener.address).cloned();
        if let Some((_, certificate)) = remembered.filter(|(at, _)| at.elapsed() < max_age) {
            return certificate;
        }
        let onlooker = Arc::new(Onlooker {
            judge: self.security.tls.as_ref().map(|ours| ours.verifier.clone()),
            provider: Arc::new(crypto::aws_lc_rs::default_provider()),
            seen: Mutex::default(),
        });
        // The certificate comes before any demand for ours, so how the handshake ends does not matter.
        let _ = timeout(LIMIT, self.shake_hands(&listener.address, onlooker.clone())).await;
        let seen = onlooker.seen.lock().take();
        let certificate = seen.and_then(|(der, trusted)| describe(&listener.name, &der, trusted));
        self.memory().certificates.insert(listener.address.clone(), (Instant::now(), certificate.clone()));
        certificate
    }

    async fn shake_hands(&self, address: &str, onlooker: Arc<Onlooker>) -> Option<()> {
        let address: Address = address.parse().ok()?;
        let builder = ClientConfig::builder_with_provider(onlooker.provider.clone());
        let builder = builder.with_safe_default_protocol_versions().ok()?.dangerous();
        let mut config = builder.with_custom_certificate_verifier(onlooker).with_no_client_auth();
        if let Some(ours) = &self.security.tls {
            config.client_auth_cert_resolver = ours.config.client_auth_cert_resolver.clone();
        }
        let tcp = TcpStream::connect((address.host.as_str(), address.port)).await.ok()?;
        tls::connect(&Arc::new(config), &address, tcp).await.ok()?.shutdown().await.ok()
    }
}

fn describe(listener: &str, der: &[u8], trusted: bool) -> Option<Certificate> {
    let (_, parsed) = x509_parser::parse_x509_certificate(der).ok()?;
    let authority_key = parsed.extensions().iter().find_map(|extension| match extension.parsed_extension() {
        ParsedExtension::AuthorityKeyIdentifier(authority) => Some(hex::encode(authority.key_identifier.as_ref()?.0)),
        _ => None,
    });
    Some(Certificate {
        listener: printable(listener),
        subject: printable(&parsed.subject().to_string()),
        issuer: printable(&parsed.issuer().to_string()),
        authority_key,
        fingerprint: hex::encode(digest(&SHA256, der)),
        // "No expiry" is written as the last second of 9999, which is past what a timestamp holds.
        expires_at: Timestamp::from_second(parsed.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX),
        trusted,
    })
}

/// Lets any certificate pass, and notes what our real verifier says of it. Nothing is sent over such a connection.
#[derive(Debug)]
struct Onlooker {
    judge: Option<Arc<dyn ServerCertVerifier>>,
    provider: Arc<CryptoProvider>,
    seen: Mutex<Option<(Vec<u8>, bool)>>,
}

impl ServerCertVerifier for Onlooker {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verdict =
            self.judge.as_ref().map(|judge| judge.verify_server_cert(certificate, intermediates, name, ocsp, now));
        *self.seen.lock() = Some((certificate.to_vec(), matches!(verdict, Some(Ok(_)))));
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
