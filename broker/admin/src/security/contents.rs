//! What a key or trust store holds, whatever its format.

use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// A client's certificate chain and its key.
pub(super) struct Identity {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

/// What a store holds.
#[derive(Default)]
pub(super) struct Store {
    pub certificates: Vec<CertificateDer<'static>>,
    pub identity: Option<Identity>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum StoreError {
    WrongPassword,
    WrongKeyPassword,
    /// A PEM key under a password.
    EncryptedKey,
    /// Damaged, or of a kind that we do not read.
    Unreadable,
}
