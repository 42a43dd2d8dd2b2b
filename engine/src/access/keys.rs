//! Encrypts credentials with keys that are kept outside the database.
//!
//! A key file has one base64 key of 32 bytes a line. The first encrypts and all decrypt, which is how keys rotate.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use kafconf_openapi::Secret;
use serde::Serialize;

use crate::{Error, Result};

/// The first byte of everything sealed, so that another cipher can follow one day.
const FORMAT: u8 = 1;

/// At least one key.
pub struct Keys(Vec<RandomizedNonceKey>);

impl Keys {
    pub fn load(path: &Path) -> io::Result<Self> {
        Self::parse(&fs::read_to_string(path)?)
    }

    pub fn load_or_create(path: &Path) -> io::Result<Self> {
        Self::parse(&read_or_create_secret(path, || BASE64_STANDARD.encode(random::<32>()))?)
    }

    pub fn parse(text: &str) -> io::Result<Self> {
        let invalid = |what: String| {
            io::Error::new(ErrorKind::InvalidData, format!("{what}; make one with `openssl rand -base64 32`"))
        };
        let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let keys = lines.map(|(line, number)| {
            let bytes = BASE64_STANDARD.decode(line).unwrap_or_default();
            RandomizedNonceKey::new(&AES_256_GCM, &bytes)
                .map_err(|_| invalid(format!("line {number} is not a key of 32 bytes in base64")))
        });
        let keys = keys.collect::<io::Result<Vec<_>>>()?;
        if keys.is_empty() { Err(invalid("it holds no key".to_owned())) } else { Ok(Self(keys)) }
    }

    /// `owner` names the row, so that a sealed value cannot be moved to another.
    pub(crate) fn seal(&self, owner: &str, secret: &Secret) -> Result<Vec<u8>> {
        let mut text = secret.expose().as_bytes().to_vec();
        let nonce = self.0[0].seal_in_place_append_tag(Aad::from(owner), &mut text).map_err(Error::internal)?;
        Ok([&[FORMAT], &nonce.as_ref()[..], &text].concat())
    }

    pub(crate) fn seal_json(&self, owner: &str, value: &impl Serialize) -> Result<Vec<u8>> {
        self.seal(owner, &serde_json::to_string(value).map_err(Error::internal)?.into())
    }

    /// Fails if no key opens it. `label` says, for that error, whose credentials these are.
    pub(crate) fn unseal(&self, owner: &str, sealed: &[u8], label: String) -> Result<Secret> {
        let (secret, _) = self.open(owner, sealed).ok_or(Error::MissingKey(label))?;
        Ok(secret)
    }

    /// Returns the secret, and whether the first key is the one that opened it.
    pub(crate) fn open(&self, owner: &str, sealed: &[u8]) -> Option<(Secret, bool)> {
        let (nonce, text) = sealed.strip_prefix(&[FORMAT])?.split_first_chunk::<NONCE_LEN>()?;
        self.0.iter().enumerate().find_map(|(index, key)| {
            let mut text = text.to_vec();
            let plain = key.open_in_place(Nonce::from(nonce), Aad::from(owner), &mut text).ok()?;
            Some((String::from_utf8(plain.to_vec()).ok()?.into(), index == 0))
        })
    }
}

/// Reads a file that only its owner may read, first making it from `make` if it is missing. A crash never leaves it
/// half written.
pub fn read_or_create_secret(path: &Path, make: impl FnOnce() -> String) -> io::Result<String> {
    if !path.try_exists()? {
        let draft = path.with_added_extension(format!("{}.new", std::process::id()));
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let written = writeln!(file, "{}", make()).and_then(|()| file.sync_all());
        // Unlike a rename, a link never replaces a file that another process has made meanwhile.
        let linked = written.and_then(|()| fs::hard_link(&draft, path));
        fs::remove_file(&draft)?;
        match linked {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => File::open(std::path::absolute(path)?.parent().unwrap_or(path))?.sync_all()?,
        }
    }
    Ok(fs::read_to_string(path)?.trim().to_owned())
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn key(byte: u8) -> String {
        BASE64_STANDARD.encode([byte; 32])
    }

    #[test]
    fn only_the_right_key_and_owner_open_a_secret() {
        let secret = Secret::from("hunter2".to_owned());
        let old = Keys::parse(&key(1)).unwrap();
        let sealed = old.seal("cluster/a", &secret).unwrap();
        assert_eq!(old.open("cluster/a", &sealed), Some((secret.clone(), true)));
        assert_eq!(old.open("cluster/b", &sealed), None);
        assert_eq!(Keys::parse(&key(2)).unwrap().open("cluster/a", &sealed), None);

        let rotating = Keys::parse(&format!("# new\n{}\r\n\n{}\n", key(2), key(1))).unwrap();
        assert_eq!(rotating.open("cluster/a", &sealed), Some((secret, false)));
        for length in 0..sealed.len() {
            assert_eq!(old.open("cluster/a", &sealed[..length]), None);
        }
    }

    #[test]
    fn a_bad_key_file_is_refused_unechoed() {
        let error = Keys::parse(&format!("{}\nhunter2\n", key(1))).err().unwrap().to_string();
        assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
        assert!(Keys::parse("\n").is_err());
    }

    #[test]
    fn a_secret_file_is_private_and_made_once() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("key");
        assert_eq!(read_or_create_secret(&path, || "first".into()).unwrap(), "first");
        assert_eq!(read_or_create_secret(&path, || "second".into()).unwrap(), "first");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }
}
