//! TLS as Kafka's Java client does it, and what its failures mean.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::contents::Identity;
use super::error::PropertiesError;
use crate::Error;
use crate::address::Address;

/// Our side of TLS, and the judge of the other side's certificates that is part of it.
pub(crate) struct Tls {
    pub config: Arc<ClientConfig>,
    pub verifier: Arc<dyn ServerCertVerifier>,
}

/// `trusted` is `None` for the authorities of the operating system.
pub(super) fn config(
    trusted: Option<Vec<CertificateDer<'static>>>,
    identity: Option<Identity>,
    check_name: bool,
) -> Result<Tls, PropertiesError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let trusted = trusted.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone())
        .build()
        .map_err(|_| PropertiesError::at("ssl.truststore.location", "names no usable certificate authority"))?;
    let verifier = Arc::new(Verifier { chains, trusted, check_name });
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| PropertiesError::at("security.protocol", format!("cannot be set up: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(verifier.clone());
    let mut config = match identity {
        None => builder.with_no_client_auth(),
        Some(Identity { chain, key }) => builder.with_client_auth_cert(chain, key).map_err(|error| {
            PropertiesError::at("ssl.keystore.location", format!("holds no usable key and certificate: {error}"))
        })?,
    };
    // A resumed session shows no certificate, so a new connection would prove nothing about it.
    config.resumption = Resumption::disabled();
    Ok(Tls { config: Arc::new(config), verifier })
}

pub(crate) async fn connect(
    config: &Arc<ClientConfig>,
    address: &Address,
    tcp: TcpStream,
) -> Result<TlsStream<TcpStream>, Error> {
    let name = ServerName::try_from(address.host.clone()).map_err(|_| Error::Address(address.to_string()))?;
    TlsConnector::from(config.clone()).connect(name, tcp).await.map_err(|error| {
        diagnose(address, &error).unwrap_or_else(|| Error::Closed {
            address: address.to_string(),
            hint: " during the TLS handshake. If the listener has no TLS, set `security.protocol` to PLAINTEXT or \
                   SASL_PLAINTEXT",
        })
    })
}

/// What an I/O error means, if TLS caused it.
pub(crate) fn diagnose(address: &Address, error: &io::Error) -> Option<Error> {
    use AlertDescription::{BadCertificate, CertificateRequired, CertificateUnknown, UnknownCA};
    let error = error.get_ref()?.downcast_ref::<rustls::Error>()?;
    let address = address.to_string();
    Some(match error {
        error if is_wrong_name(error) => Error::CertificateName { address },
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            Error::UntrustedCertificate { address, cause: "unknown issuer".into() }
        }
        rustls::Error::InvalidCertificate(CertificateError::BadSignature) => {
            Error::UntrustedCertificate { address, cause: "another authority of the same name signed it".into() }
        }
        rustls::Error::AlertReceived(BadCertificate | CertificateRequired | CertificateUnknown | UnknownCA) => {
            Error::ClientCertificate { address }
        }
        error => Error::Tls { address, cause: error.to_string() },
    })
}

fn is_wrong_name(error: &rustls::Error) -> bool {
    use CertificateError::{NotValidForName, NotValidForNameContext};
    matches!(error, rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
}

/// Standard verification with two allowances that Java makes: a server's own certificate may be in the trust store,
/// and the user may switch the host name check off.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
    check_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // Both branches check the name last, so a wrong name means that all else is right.
        let verdict = if self.trusted.iter().any(|trusted| trusted == certificate) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
        } else {
            self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now).map(drop)
        };
        match verdict {
            Err(error) if self.check_name || !is_wrong_name(&error) => Err(error),
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
