//! Client properties. Real stores and real sign-ins are tested end to end, against a secured broker.

use super::*;

const SCRAM: &str = "security.protocol=sasl_plaintext\nsasl.mechanism=SCRAM-SHA-512\n\
    sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n\
    username=\"alice\" password=\"hunter2\";\n";

#[test]
fn reads_a_sign_in_and_never_shows_the_password() {
    let security = Security::parse(&inline_stores(SCRAM.as_bytes()).unwrap()).unwrap();
    assert!(matches!(&security.sasl, Some(Sasl::Scram { login, .. }) if login.password == "hunter2"));
    assert_eq!(security.access().user.as_deref(), Some("alice"));
    assert!(!format!("{security:?}").contains("hunter2"));
}

#[test]
fn both_spellings_of_msk_iam_are_understood() {
    let module = "security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=a.Module required awsRoleArn=\"arn:x\";\n";
    let handler = "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";
    for mechanism in ["sasl.mechanism=AWS_MSK_IAM".to_owned(), format!("sasl.mechanism=OAUTHBEARER\n{handler}")] {
        let security = Security::parse(&format!("{module}{mechanism}")).unwrap();
        assert!(matches!(security.sasl, Some(Sasl::Iam(iam)) if iam.role_arn.as_deref() == Some("arn:x")));
    }
}

#[test]
fn each_mistake_names_its_key() {
    let cases = [
        ("security.protocol=TLS", PROTOCOL),
        ("sasl.jaas.config=a required;", PROTOCOL),
        ("security.protocol=SASL_PLAINTEXT", MECHANISM),
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=GSSAPI", MECHANISM),
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN", JAAS),
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=a required username=b;", JAAS),
        ("security.protocol=SSL\nssl.truststore.location=/absent/trust.jks", TRUST_FILE),
        ("security.protocol=SSL\nssl.keystore.key=nonsense", KEY),
        ("config.providers=env\nssl.key.password=${env:KEY}", "ssl.key.password"),
    ];
    for (text, key) in cases {
        assert_eq!(inline_stores(text.as_bytes()).unwrap_err().key, key, "{text}");
    }
}

#[test]
fn the_service_opens_no_file_that_a_caller_names() {
    let error = Security::parse("security.protocol=SSL\nssl.keystore.location=Cargo.toml").unwrap_err();
    assert!(error.to_string().contains("names a file, which the service does not read"), "{error}");
}

#[test]
fn a_store_that_we_cannot_read_gets_its_conversion_command() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("it's.jceks");
    std::fs::write(&path, [0xce, 0xce, 0xce, 0xce, 0, 0, 0, 2]).unwrap();
    let error = inline_stores(format!("security.protocol=SSL\n{KEY_FILE}={}", path.display()).as_bytes()).unwrap_err();
    let command = format!(r"keytool -importkeystore -srckeystore '{}/it'\''s.jceks' ", directory.path().display());
    assert!(error.to_string().contains(&command), "{error}");
}

#[test]
fn a_store_past_the_limit_is_refused_and_not_cut() {
    let store = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&store, vec![b'\n'; (2 << 20) + 1]).unwrap();
    let properties = format!("security.protocol=SSL\nssl.truststore.location={}", store.path().display());
    let error = inline_stores(properties.as_bytes()).unwrap_err().to_string();
    assert!(error.contains("larger than the limit of 2 MiB"), "{error}");
}

/// Overwrites, drops or repeats a few bytes.
fn mutate(random: &mut fastrand::Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        match random.u8(..4) {
            0 => bytes[at] = random.u8(..),
            1 => bytes[at] = random.choice(*b"\"'\\=; \n\0\xff").unwrap(),
            2 => drop(bytes.remove(at)),
            _ => bytes.insert(at, bytes[at]),
        }
    }
    bytes
}

#[test]
fn fuzz_client_properties() {
    let tls = "security.protocol=SSL\nssl.truststore.certificates=-----BEGIN CERTIFICATE----- MAA= -----END X-----\n\
        ssl.keystore.key=-----BEGIN PRIVATE KEY----- hunter2A -----END PRIVATE KEY-----";
    let mut accepted = 0;
    for seed in 0..crate::fuzz_rounds() {
        let mut random = fastrand::Rng::with_seed(seed);
        // TLS without a trust store loads the system's, which is slow, so it gets few of the rounds.
        let text = mutate(&mut random, if seed % 50 == 0 { tls } else { SCRAM }.as_bytes());
        match inline_stores(&text) {
            Ok(inlined) => accepted += u64::from(Security::parse(&inlined).is_ok_and(|parsed| parsed.sasl.is_some())),
            Err(error) => assert!(!error.to_string().contains("hunter"), "seed {seed}: {error}"),
        }
    }
    assert!(accepted > 0, "the fuzzing is too shallow");
}

#[test]
fn fuzz_java_key_stores() {
    let key = [&[0x30, 48, 0x30, 0, 0x04, 44][..], &[7; 44]].concat();
    let certificate = b"\0\x05X.509\0\0\0\x02ab";
    let entry = |kind: u8| [&[0, 0, 0, kind, 0, 1, b'a'][..], &[0; 8]].concat();
    let head = [&jks::MAGIC[..], &[0, 0, 0, 2, 0, 0, 0, 2]].concat();
    let key_entry = [&entry(1)[..], &[0, 0, 0, 50], &key, &[0, 0, 0, 1], certificate].concat();
    let store = [&head[..], &entry(2), certificate, &key_entry, &[0; 20]].concat();
    assert_eq!(Store::read(&store, None, None).unwrap().certificates.len(), 2);
    assert_eq!(Store::read(&store, Some("a"), None).err(), Some(StoreError::WrongPassword));
    for seed in 0..crate::fuzz_rounds() {
        let damaged = mutate(&mut fastrand::Rng::with_seed(seed), &store);
        assert!(Store::read(&damaged, None, Some("a")).map_or(true, |store| store.identity.is_none()), "seed {seed}");
    }
}
