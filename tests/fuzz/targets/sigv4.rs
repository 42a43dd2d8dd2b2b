//! Any `Authorization` header is refused, or read as exactly what it says.

#![no_main]

#[path = "../../../api/src/msk/authorization.rs"]
mod authorization;

use authorization::Authorization;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(read) = str::from_utf8(bytes).ok().and_then(|header| Authorization::parse(header).ok()) else { return };
    let Authorization { access_key_id, day, region, service, signed_headers, signature } = &read;
    let written = format!(
        "AWS4-HMAC-SHA256 Credential={access_key_id}/{day}/{region}/{service}/aws4_request, SignedHeaders={}, \
         Signature={signature}",
        signed_headers.join(";")
    );
    // The region goes into ARNs, and the key into a query and the log.
    assert!(written.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) && !region.contains([':', '/']));
    assert_eq!(Authorization::parse(&written), Ok(read));
});
