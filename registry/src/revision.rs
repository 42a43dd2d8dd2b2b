//! A stored revision.

use kafconf_openapi::RevisionInfo;

/// A revision with its bytes, exactly as they were submitted.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub info: RevisionInfo,
    pub text: Vec<u8>,
}
