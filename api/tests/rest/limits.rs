use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::support::{ADMIN, Service, send};

/// Opens a connection and sends the start of a request.
async fn begin(service: &Service, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&service.address).await.unwrap();
    stream.write_all(start.as_bytes()).await.unwrap();
    stream
}

fn validate_head(framing: &str) -> String {
    format!("POST /v1/validate HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {ADMIN}\r\n{framing}\r\n\r\n")
}

/// All that the service says before it closes the connection.
async fn rest(mut stream: TcpStream) -> String {
    let mut reply = String::new();
    timeout(Duration::from_secs(120), stream.read_to_string(&mut reply)).await.expect("still open").unwrap();
    reply
}

#[tokio::test]
async fn what_is_too_large_is_refused_with_its_limit() {
    let service = Service::start().await;
    let comment = |bytes: usize| json!({"properties": "#".repeat(bytes)});
    service.put("main", comment(1 << 20)).await.expect(201);
    service.put("main", comment((1 << 20) + 1)).await.problem(413, "too-large", "1 MiB");
    service.call("POST /v1/validate", comment((1 << 20) + 1)).await.problem(413, "too-large", "1 MiB");
    service.put("main", json!({"properties": "a=1\n".repeat(10_001)})).await.problem(
        422,
        "invalid-configuration",
        "10,000",
    );

    let announced = rest(begin(&service, &validate_head("content-length: 4194305")).await).await;
    let chunked = validate_head("transfer-encoding: chunked") + "400001\r\n" + &" ".repeat(0x40_0001);
    for reply in [announced, rest(begin(&service, &chunked).await).await] {
        assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("4 MiB"), "{reply}");
    }
    let restore = validate_head("content-length: 17179869185").replace("validate", "restore");
    let reply = rest(begin(&service, &restore).await).await;
    assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("16 GiB"), "{reply}");
    let nested = format!(r#"{{"properties": {{"a": {}"#, "[".repeat(100_000));
    let reply = send(service.request("POST /v1/validate").bearer_auth(ADMIN).body(nested)).await;
    reply.problem(400, "invalid-request", "nesting");
}

#[tokio::test]
async fn a_slow_request_loses_its_connection() {
    let service = Service::start().await;
    let slow_head = begin(&service, "GET /healthz HTTP/1.1\r\nhost:").await;
    let slow_body = begin(&service, &(validate_head("content-length: 100") + "{")).await;
    service.get("/healthz").await.expect(200);
    let (head_reply, body_reply) = tokio::join!(rest(slow_head), rest(slow_body));
    assert!(!head_reply.contains("200 OK"), "{head_reply}");
    assert!(body_reply.starts_with("HTTP/1.1 408") && body_reply.contains("10 seconds"), "{body_reply}");
}

#[tokio::test]
async fn connections_beyond_the_limit_are_told_so() {
    let service = Service::with_max_connections(2).await;
    let held = [begin(&service, "GET").await, begin(&service, "GET").await];
    let refused = service.get("/healthz").await.expect(503);
    assert_eq!(refused["code"], "too-many-connections");
    drop(held);
    timeout(Duration::from_secs(120), async { while service.get("/healthz").await.status != 200 {} }).await.unwrap();
}

#[tokio::test]
async fn a_shutdown_finishes_the_request_in_flight() {
    let service = Service::start().await;
    let body = r#"{"properties": ""}"#;
    let head = validate_head(&format!("content-length: {}\r\nexpect: 100-continue", body.len()));
    let mut in_flight = begin(&service, &head).await;
    in_flight.read_u8().await.unwrap();

    service.stop.cancel();
    while TcpStream::connect(&service.address).await.is_ok() {
        tokio::task::yield_now().await;
    }
    in_flight.write_all(body.as_bytes()).await.unwrap();
    assert!(rest(in_flight).await.contains(r#""valid":true"#));
    service.server.await.unwrap();
}

#[tokio::test]
async fn a_head_is_limited_to_64_kib() {
    let service = Service::start().await;
    for (bytes, status) in [(63 << 10, 200), (65 << 10, 431)] {
        let request = service.request("GET /healthz").header("x-padding", "x".repeat(bytes));
        assert_eq!(send(request).await.status, status, "{bytes}");
    }
}
