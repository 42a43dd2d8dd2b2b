//! Makes client properties self-contained, so that they work on another machine.

use std::fs::File;
use std::io::Read;

use kafconf_validator::Settings;

use super::contents::{Store, StoreError};
use super::stores::{certificates_as_pem, key_as_pem};
use super::{
    CALLBACK, CHAIN, JAAS, KEY, KEY_FILE, MECHANISM, NAME_CHECK, PROTOCOL, PropertiesError, Security, TRUST_FILE,
    TRUSTED, given, protocol,
};

const MAX_STORE: u64 = 2 << 20;
const TRUST_PASSWORD: &str = "ssl.truststore.password";
const STORE_PASSWORD: &str = "ssl.keystore.password";
const KEY_PASSWORD: &str = "ssl.key.password";

/// Reads the key and trust stores that a client properties file names, and returns properties that hold them as PEM.
///
/// Only what [`Security::parse`] uses is kept; the stores' passwords are not. As in Java, a relative path starts from
/// the working directory.
pub fn inline_stores(file: &[u8]) -> Result<String, PropertiesError> {
    let settings = kafconf_validator::settings(file);
    let used = [PROTOCOL, MECHANISM, JAAS, CALLBACK, NAME_CHECK, TRUSTED, KEY, CHAIN];
    let secrets = [JAAS, KEY, TRUST_PASSWORD, STORE_PASSWORD, KEY_PASSWORD];
    let refers = |key: &&str| settings.get(*key).is_some_and(|value| value.contains("${"));
    if given(&settings, "config.providers").is_some()
        && let Some(key) = secrets.into_iter().find(refers)
    {
        return Err(PropertiesError::at(
            key,
            "refers to a config provider, which kafconf does not run. Write the value",
        ));
    }
    let mut kept = settings.clone();
    kept.retain(|key, _| used.contains(&key.as_str()));
    if let (true, _) = protocol(&settings)? {
        if let Some(store) = open(&settings, TRUST_FILE, TRUST_PASSWORD, None)? {
            if store.certificates.is_empty() {
                let way_out = "Add one with `keytool -importcert`, or name a PEM file";
                return Err(PropertiesError::at(TRUST_FILE, format!("holds no trusted certificate. {way_out}")));
            }
            kept.insert(TRUSTED.into(), certificates_as_pem(&store.certificates));
        }
        let key_password = given(&settings, KEY_PASSWORD).or(given(&settings, STORE_PASSWORD)).unwrap_or_default();
        if let Some(store) = open(&settings, KEY_FILE, STORE_PASSWORD, Some(key_password))? {
            let identity = store.identity.filter(|identity| !identity.chain.is_empty());
            let identity =
                identity.ok_or(PropertiesError::at(KEY_FILE, "holds no private key with its certificate"))?;
            kept.insert(KEY.into(), key_as_pem(&identity.key));
            kept.insert(CHAIN.into(), certificates_as_pem(&identity.chain));
        }
    }
    Security::from_settings(&kept)?;
    Ok(kafconf_validator::render(&kept))
}

fn open(
    settings: &Settings,
    location: &'static str,
    password: &'static str,
    key_password: Option<&str>,
) -> Result<Option<Store>, PropertiesError> {
    let Some(path) = given(settings, location) else { return Ok(None) };
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_STORE + 1).read_to_end(&mut bytes));
    let path = crate::error::printable(path);
    read.map_err(|error| PropertiesError::at(location, format!("names {path}, which cannot be read: {error}")))?;
    if bytes.len() as u64 > MAX_STORE {
        let limit = MAX_STORE >> 20;
        return Err(PropertiesError::at(
            location,
            format!("names {path}, which is larger than the limit of {limit} MiB"),
        ));
    }
    Store::read(&bytes, given(settings, password), key_password).map(Some).map_err(|error| match error {
        StoreError::WrongPassword => PropertiesError::at(password, format!("does not open {path}")),
        StoreError::WrongKeyPassword => PropertiesError::at(KEY_PASSWORD, format!("does not open the key in {path}")),
        StoreError::EncryptedKey => PropertiesError::at(location, encrypted_key(&path)),
        StoreError::Unreadable => PropertiesError::at(
            location,
            format!(
                "names {path}, which is not a PEM, PKCS12 or JKS store that kafconf can read. Convert it: \
                 keytool -importkeystore -srckeystore {} -destkeystore kafconf.p12 -deststoretype PKCS12",
                quoted(&path)
            ),
        ),
    })
}

pub(super) fn encrypted_key(path: &str) -> String {
    format!(
        "holds an encrypted PEM key. Convert it with its certificate, and name the result in `{KEY_FILE}`: \
         openssl pkcs12 -export -in {} -out kafconf.p12",
        quoted(path)
    )
}

/// A path as one word of a shell command.
fn quoted(path: &str) -> String {
    format!("'{}'", path.replace('\'', r"'\''"))
}
