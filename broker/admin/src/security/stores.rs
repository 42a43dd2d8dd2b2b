//! Key and trust stores: PEM, PKCS12 and JKS, told apart by their content as Java does.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use p12_keystore::{KeyStore, KeyStoreEntry};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::contents::{Identity, Store, StoreError};
use super::jks;

impl Store {
    /// `key_password` is given when the key is wanted too.
    pub fn read(bytes: &[u8], password: Option<&str>, key_password: Option<&str>) -> Result<Self, StoreError> {
        if bytes.starts_with(&jks::MAGIC) {
            jks::read(bytes, password, key_password)
        } else if contains(bytes, b"-----BEGIN ") {
            Self::from_pem(&String::from_utf8_lossy(bytes))
        } else {
            Self::from_pkcs12(bytes, password.unwrap_or_default())
        }
    }

    /// Reads PEM whose line breaks may have become spaces, as they do in a properties file.
    pub fn from_pem(text: &str) -> Result<Self, StoreError> {
        let mut certificates = Vec::new();
        let mut key = None;
        for section in text.split("-----BEGIN ").skip(1) {
            let (label, rest) = section.split_once("-----").ok_or(StoreError::Unreadable)?;
            let (body, _) = rest.split_once("-----END ").ok_or(StoreError::Unreadable)?;
            if label.starts_with("ENCRYPTED") || body.contains("Proc-Type:") {
                return Err(StoreError::EncryptedKey);
            }
            let der = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>());
            let der = der.map_err(|_| StoreError::Unreadable)?;
            if label == "CERTIFICATE" {
                certificates.push(der.into());
            } else if label.ends_with("PRIVATE KEY") {
                let parsed = PrivateKeyDer::from_pem_slice(pem(label, &der).as_bytes());
                key = Some(parsed.map_err(|_| StoreError::Unreadable)?);
            }
        }
        let identity = key.map(|key| Identity { chain: certificates.clone(), key });
        Ok(Self { certificates, identity })
    }

    fn from_pkcs12(bytes: &[u8], password: &str) -> Result<Self, StoreError> {
        let entries = KeyStore::from_pkcs12(bytes, password).map_err(|error| match error {
            p12_keystore::error::Error::MacError(_) => StoreError::WrongPassword,
            _ => StoreError::Unreadable,
        })?;
        let certificate = |entry: &p12_keystore::Certificate| CertificateDer::from(entry.as_der().to_vec());
        let mut store = Self::default();
        for (_, entry) in entries.entries() {
            match entry {
                KeyStoreEntry::Certificate(trusted) => store.certificates.push(certificate(trusted)),
                KeyStoreEntry::PrivateKeyChain(entry) => {
                    store.add_key(entry.chain().iter().map(certificate).collect(), Some(entry.key().to_vec()));
                }
                KeyStoreEntry::Secret(_) => {}
            }
        }
        Ok(store)
    }

    /// Java trusts the first certificate of a key's chain, and signs in with the first key.
    pub fn add_key(&mut self, chain: Vec<CertificateDer<'static>>, pkcs8: Option<Vec<u8>>) {
        self.certificates.extend(chain.first().cloned());
        if let (None, Some(key)) = (&self.identity, pkcs8) {
            self.identity = Some(Identity { chain, key: PrivateKeyDer::Pkcs8(key.into()) });
        }
    }
}

pub(super) fn certificates_as_pem(certificates: &[CertificateDer<'_>]) -> String {
    certificates.iter().map(|certificate| pem("CERTIFICATE", certificate)).collect()
}

pub(super) fn key_as_pem(key: &PrivateKeyDer<'_>) -> String {
    let label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    pem(label, key.secret_der())
}

fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
