//! Why a request got no reply, told from the types of the errors under it.

use std::error::Error;
use std::io;

use rustls::CertificateError;

/// What stood in the way of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// No authority that is trusted here has signed the service's certificate.
    UnknownAuthority,
    /// The certificate is for another host, has expired, or the like.
    BadCertificate,
    /// We spoke TLS, and the answer was something else.
    NotTls,
    /// We spoke plain HTTP, and the answer was something else.
    NotHttp,
    /// Nothing listens, the connection broke, or time ran out.
    Other,
}

impl Obstacle {
    pub(crate) fn of(error: &reqwest::Error) -> Self {
        for cause in causes(error) {
            match cause.downcast_ref() {
                Some(rustls::Error::InvalidCertificate(fault)) if is_unsigned(fault) => return Self::UnknownAuthority,
                Some(rustls::Error::InvalidCertificate(_)) => return Self::BadCertificate,
                Some(rustls::Error::InvalidMessage(_)) => return Self::NotTls,
                _ => {}
            }
            if cause.downcast_ref().is_some_and(hyper::Error::is_parse) {
                return Self::NotHttp;
            }
        }
        Self::Other
    }
}

/// The words of the innermost error.
pub(crate) fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        // An I/O error's `source` skips the error that it wraps.
        Some(wrapper) => wrapper.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    })
}

fn is_unsigned(fault: &CertificateError) -> bool {
    match fault {
        CertificateError::UnknownIssuer => true,
        // What `openssl req -x509` makes signs itself, as an authority.
        CertificateError::Other(other) => matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)),
        _ => false,
    }
}
