//! The `Authorization` header of AWS Signature Version 4.
//!
//! This file uses the standard library alone, so that the fuzz target can build it by itself.

/// `AWS4-HMAC-SHA256 Credential=KEY/DAY/REGION/SERVICE/aws4_request, SignedHeaders=a;b, Signature=HEX`
#[derive(Debug, PartialEq, Eq)]
pub struct Authorization<'a> {
    pub access_key_id: &'a str,
    /// `YYYYMMDD`.
    pub day: &'a str,
    pub region: &'a str,
    pub service: &'a str,
    /// Lower-case names in ascending order, `host` and `x-amz-date` among them.
    pub signed_headers: Vec<&'a str>,
    /// 64 lower-case hexadecimal digits.
    pub signature: &'a str,
}

impl<'a> Authorization<'a> {
    /// The error says what is wrong, and never quotes the header: it may hold a bearer token sent by mistake.
    pub fn parse(header: &'a str) -> Result<Self, &'static str> {
        let fields = header.strip_prefix("AWS4-HMAC-SHA256 ").ok_or("it must begin with AWS4-HMAC-SHA256")?;
        let (mut credential, mut signed_headers, mut signature) = (None, None, None);
        for field in fields.split(',') {
            let (slot, value) = match field.trim().split_once('=') {
                Some(("Credential", value)) => (&mut credential, value),
                Some(("SignedHeaders", value)) => (&mut signed_headers, value),
                Some(("Signature", value)) => (&mut signature, value),
                _ => return Err("its fields must be Credential, SignedHeaders and Signature"),
            };
            if slot.replace(value).is_some() {
                return Err("it repeats a field");
            }
        }

        let scope: Vec<_> = credential.ok_or("it lacks Credential")?.split('/').collect();
        let [access_key_id, day, region, service, "aws4_request"] = scope[..] else {
            return Err("Credential must read KEY/DATE/REGION/SERVICE/aws4_request");
        };
        if ![access_key_id, region, service].into_iter().all(is_word) {
            return Err("the key, region and service in Credential must be 1 to 128 letters, digits, `-` or `_`");
        }
        if day.len() != 8 || !day.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("the date in Credential must read YYYYMMDD");
        }

        let signed_headers: Vec<_> = signed_headers.ok_or("it lacks SignedHeaders")?.split(';').collect();
        let is_name = |name: &&str| is_word(name) && !name.bytes().any(|byte| byte.is_ascii_uppercase());
        if !signed_headers.iter().all(is_name) || !signed_headers.is_sorted_by(|a, b| a < b) {
            return Err("SignedHeaders must list lower-case header names in order, each once");
        }
        if !signed_headers.contains(&"host") || !signed_headers.contains(&"x-amz-date") {
            return Err("SignedHeaders must include host and x-amz-date");
        }

        let signature = signature.ok_or("it lacks Signature")?;
        if signature.len() != 64 || !signature.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            return Err("Signature must be 64 lower-case hexadecimal digits");
        }
        Ok(Self { access_key_id, day, region, service, signed_headers, signature })
    }
}

fn is_word(text: &str) -> bool {
    (1..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
