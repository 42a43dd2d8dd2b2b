//! Java's own key store format, version 2.

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use bytes::Buf;
use rustls::pki_types::CertificateDer;

use super::contents::{Store, StoreError};

pub(super) const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const DIGEST: usize = 20;
const KEY_ENTRY: u32 = 1;
const CERTIFICATE_ENTRY: u32 = 2;

/// As in Java, the store's checksum is verified only if a password is given.
pub(super) fn read(bytes: &[u8], password: Option<&str>, key_password: Option<&str>) -> Result<Store, StoreError> {
    let (body, checksum) = bytes.split_last_chunk::<DIGEST>().ok_or(StoreError::Unreadable)?;
    let entries = entries(body).ok_or(StoreError::Unreadable)?;
    if password.is_some_and(|password| sha1(password, &[b"Mighty Aphrodite", body]) != checksum) {
        return Err(StoreError::WrongPassword);
    }
    let mut store = Store::default();
    for Entry { chain, protected_key } in entries {
        let key = match (protected_key, key_password) {
            (Some(protected), Some(password)) if store.identity.is_none() => Some(unprotect(protected, password)?),
            _ => None,
        };
        store.add_key(chain, key);
    }
    Ok(store)
}

struct Entry<'a> {
    chain: Vec<CertificateDer<'static>>,
    protected_key: Option<&'a [u8]>,
}

fn entries(mut input: &[u8]) -> Option<Vec<Entry<'_>>> {
    let input = &mut input;
    input.split_off(..MAGIC.len())?;
    (input.try_get_u32().ok()? == 2).then_some(())?;
    let mut entries = Vec::new();
    for _ in 0..input.try_get_u32().ok()? {
        let kind = input.try_get_u32().ok()?;
        let _alias = text(input)?;
        let _created = input.try_get_u64().ok()?;
        let (protected_key, certificates) = match kind {
            KEY_ENTRY => (Some(blob(input)?), input.try_get_u32().ok()?),
            CERTIFICATE_ENTRY => (None, 1),
            _ => return None,
        };
        let mut chain = Vec::new();
        for _ in 0..certificates {
            let _format = text(input)?;
            chain.push(blob(input)?.to_vec().into());
        }
        entries.push(Entry { chain, protected_key });
    }
    Some(entries)
}

/// A protected key is a DER sequence of an algorithm and an octet string. The string holds a salt, the key XORed with
/// a chain of digests that starts from the salt, and a digest of the key.
fn unprotect(mut der: &[u8], password: &str) -> Result<Vec<u8>, StoreError> {
    let mut split = || {
        let mut fields = der_value(&mut der)?;
        let _algorithm = der_value(&mut fields)?;
        let (salt, rest) = der_value(&mut fields)?.split_first_chunk::<DIGEST>()?;
        Some((salt, rest.split_last_chunk::<DIGEST>()?))
    };
    let (salt, (hidden, checksum)) = split().ok_or(StoreError::Unreadable)?;
    let mut pad = salt.to_vec();
    let mut key = Vec::new();
    for block in hidden.chunks(DIGEST) {
        pad = sha1(password, &[&pad]);
        key.extend(block.iter().zip(&pad).map(|(byte, pad)| byte ^ pad));
    }
    if sha1(password, &[&key]) == checksum { Ok(key) } else { Err(StoreError::WrongKeyPassword) }
}

fn der_value<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let _tag = input.try_get_u8().ok()?;
    let length = match input.try_get_u8().ok()? {
        short @ 0..=0x7f => usize::from(short),
        long @ 0x81..=0x83 => usize::try_from(input.try_get_uint(usize::from(long & 0x7f)).ok()?).ok()?,
        _ => return None,
    };
    input.split_off(..length)
}

fn text<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = input.try_get_u16().ok()?;
    input.split_off(..usize::from(length))
}

fn blob<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = input.try_get_u32().ok()?;
    input.split_off(..length as usize)
}

/// The digest of the password in UTF-16, then of `parts`.
fn sha1(password: &str, parts: &[&[u8]]) -> Vec<u8> {
    let mut digest = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    password.encode_utf16().for_each(|unit| digest.update(&unit.to_be_bytes()));
    parts.iter().for_each(|part| digest.update(part));
    digest.finish().as_ref().to_vec()
}
