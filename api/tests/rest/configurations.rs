use serde_json::{Value, json};

use crate::support::{ADMIN, Service, column, send};

#[tokio::test]
async fn an_invalid_document_is_refused_and_nothing_is_stored() {
    let service = Service::start().await;
    for properties in [json!("replica.lag.time.max.ms=30001"), json!({"replica.lag.time.max.ms": 30001})] {
        let body = json!({"properties": properties});
        let problem = service.put("main", body.clone()).await.problem(422, "invalid-configuration", "30001");
        assert_eq!(column(&problem["findings"], "rule"), json!(["out-of-range"]));
        let verdict = service.call("POST /v1/validate", body).await.expect(200);
        assert_eq!(verdict, json!({"valid": false, "findings": problem["findings"]}));
    }
    service.get("/v1/configurations/main").await.problem(404, "unknown-configuration", "main");
    service.put("main", json!({"properties": "replica.lag.time.max.ms=30000"})).await.expect(201);
}

#[tokio::test]
async fn a_write_is_created_unchanged_or_stale() {
    let service = Service::start().await;
    let first = json!({"properties": "num.partitions=3", "expected_revision": 0});
    let created = service.put("main", first.clone()).await;
    assert_eq!(created.header("location"), "/v1/configurations/main/revisions/1");
    assert_eq!(created.expect(201)["author"], "admin");
    assert_eq!(service.put("main", first).await.expect(200)["revision"], 1);

    let second = |expected: u64| json!({"properties": "num.partitions=4", "expected_revision": expected});
    assert_eq!(service.put("main", second(0)).await.problem(409, "stale-revision", "revision 1")["latest_revision"], 1);
    assert_eq!(service.put("main", second(1)).await.expect(201)["revision"], 2);
    let diff = service.get("/v1/configurations/main/diff").await.expect(200);
    assert_eq!([&diff["changes"][0]["from"], &diff["changes"][0]["to"]], ["3", "4"]);

    let page = service.get("/v1/configurations/main/revisions?limit=1").await.expect(200);
    assert_eq!(column(&page["items"], "revision"), json!([2]));
    let next = format!("/v1/configurations/main/revisions?cursor={}", page["next_cursor"].as_str().unwrap());
    let page = service.get(&next).await.expect(200);
    assert_eq!((column(&page["items"], "revision"), &page["next_cursor"]), (json!([1]), &Value::Null));

    service.call("DELETE /v1/configurations/main", Value::Null).await.expect(204);
    service.get("/v1/configurations/main/revisions/latest").await.problem(404, "unknown-configuration", "");
}

#[tokio::test]
async fn a_misspelt_field_in_the_query_is_refused() {
    let service = Service::start().await;
    for (route, meant) in [
        ("POST /v1/configurations/main/revisions?expected_revison=7", "`expected_revision`"),
        ("POST /v1/validate?kafka_verison=3.6", "`kafka_version`"),
    ] {
        service.call(route, json!({"properties": "num.partitions=3"})).await.problem(400, "invalid-request", meant);
    }
    service.get("/v1/configurations/main").await.expect(404);
}

#[tokio::test]
async fn later_revisions_inherit_the_platform_and_version() {
    let service = Service::start().await;
    let only_on_kafka = json!({"properties": "replica.lag.time.max.ms=60000"});
    service.put("main", json!({"properties": "", "platform": "kafka", "kafka_version": "3.9.1"})).await.expect(201);
    let stored = service.put("main", only_on_kafka.clone()).await.expect(201);
    assert_eq!([&stored["platform"], &stored["kafka_version"]], ["kafka", "3.9.1"]);
    service.put("other", only_on_kafka).await.expect(422);
}

#[tokio::test]
async fn bytes_come_back_exactly_under_an_etag() {
    let service = Service::start().await;
    let bytes = b"# caf\xe9\r\nnum.partitions = 3";
    let post = service.request("POST /v1/configurations/main/revisions?description=why").bearer_auth(ADMIN);
    let stored = send(post.header("content-type", "text/plain; charset=iso-8859-1").body(&bytes[..])).await.expect(201);
    assert_eq!(stored["description"], "why");

    let latest = || service.request("GET /v1/configurations/main/revisions/latest").bearer_auth(ADMIN);
    assert_eq!(send(latest().header("accept", "application/octet-stream")).await.bytes, bytes);
    let as_json = send(latest()).await;
    assert_eq!(as_json.json["properties"], "# café\r\nnum.partitions = 3");
    service.put("main", json!({"properties_base64": as_json.json["properties_base64"]})).await.expect(200);

    let conditional = || send(latest().header("if-none-match", as_json.header("etag")));
    assert_eq!(conditional().await.status, 304);
    service.put("main", json!({"properties": ""})).await.expect(201);
    assert_eq!(conditional().await.status, 200);
}

#[tokio::test]
async fn json_is_taken_as_curl_and_windows_send_it() {
    let service = Service::start().await;
    let post = service.request("POST /v1/validate").bearer_auth(ADMIN).body("\u{feff}\r\n{\"properties\": \"\"}\r\n");
    assert_eq!(send(post.header("content-type", "application/x-www-form-urlencoded")).await.expect(200)["valid"], true);
}

#[tokio::test]
async fn a_malformed_request_is_told_what_is_wrong() {
    let service = Service::start().await;
    let bodies = [
        (json!({}), "`properties` is missing"),
        (json!([]), "JSON object"),
        (json!({"properties": 3}), "must be the text"),
        (json!({"properties": "", "properties_base64": ""}), "not both"),
        (json!({"properties_base64": "!"}), "base64"),
        (json!({"properties": "", "expected_revison": 1}), "unknown field `expected_revison`"),
        (json!({"properties": "", "expected_revision": -1}), "expected_revision"),
        (json!({"properties": "", "platform": "aws"}), "msk"),
        (json!({"properties": "", "kafka_version": "four"}), "not a Kafka version"),
        (json!({"properties": "", "description": "\0"}), "NUL"),
        (json!({"properties": "", "description": "x".repeat(4097)}), "4096"),
    ];
    for (body, words) in bodies {
        service.put("main", body).await.problem(400, "invalid-request", words);
    }
    for name in ["-a", "a_b", "a%2Fb", "a%00", "%C3%A9", &"a".repeat(129)] {
        service.put(name, json!({"properties": ""})).await.problem(400, "invalid-request", "not a valid name");
    }
    service.put(&"a".repeat(128), json!({"properties": ""})).await.expect(201);
    for query in ["/v1/audit?limit=0", "/v1/audit?limit=1001", "/v1/audit?cursor=x", "/v1/configurations/%FF"] {
        service.get(query).await.problem(400, "invalid-request", "");
    }
    service.get("/v1/configurations/main/revisions/first").await.problem(400, "invalid-request", "`latest`");
    service.get("/v1/nothing").await.problem(404, "unknown-route", "/docs");
    let wrong_method = service.call("PUT /v1/validate", Value::Null).await;
    assert_eq!(wrong_method.header("allow"), "POST");
    wrong_method.problem(405, "wrong-method", "PUT");
}
