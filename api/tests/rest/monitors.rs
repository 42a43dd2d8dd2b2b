use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::get;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::support::{Service, column};

const ADD: &str = "POST /v1/clusters/a/monitors";
const TEST: &str = "POST /v1/clusters/a/test-monitors";

/// A server with an endpoint for each way to answer. Returns its URL.
async fn endpoints() -> String {
    let signed_in = async |headers: HeaderMap| match headers.get("authorization").map(|value| value.as_bytes()) {
        // The second is `me:hunter2`.
        Some(b"Bearer hunter2" | b"Basic bWU6aHVudGVyMg==") => StatusCode::OK,
        _ => StatusCode::UNAUTHORIZED,
    };
    let router = Router::new()
        .route("/up", get(async || "an internal page"))
        .route("/down", get(async || (StatusCode::SERVICE_UNAVAILABLE, "an internal page")))
        .route("/moved", get(async || Redirect::temporary("/up")))
        .route("/private", get(signed_in))
        .route("/silent", get(std::future::pending::<()>))
        .route("/endless/api/v1/query", get(async || " ".repeat(2 << 20)))
        .route("/other/api/v1/query", get(async || "an internal page"));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

#[tokio::test]
async fn only_a_plain_success_is_well() {
    let (service, url) = (Service::start().await, endpoints().await);
    service.add_fleet("a").await;
    let cases = [
        (json!({"url": format!("{url}/up")}), "well", "200"),
        (json!({"url": format!("{url}/down")}), "harmed", "503"),
        (json!({"url": format!("{url}/moved")}), "unknown", "follows no redirect"),
        (json!({"url": format!("{url}/silent")}), "unknown", "within 5 s"),
        (json!({"url": format!("{url}/private")}), "unknown", "401"),
        (json!({"url": format!("{url}/private"), "header": "Authorization: Bearer hunter2"}), "well", "200"),
        (json!({"url": format!("{url}/private"), "basic_auth": "me:hunter2"}), "well", "200"),
        (json!({"prometheus": format!("{url}/endless"), "query": "up"}), "unknown", "over 1 MiB"),
        (json!({"prometheus": format!("{url}/other/"), "query": "up"}), "unknown", "200 OK, and not as Prometheus"),
    ];
    for (number, (monitor, ..)) in cases.iter().enumerate() {
        let mut monitor = monitor.clone();
        monitor["name"] = json!(number.to_string());
        service.call(ADD, monitor).await.expect(201);
    }
    let test = service.call(TEST, Value::Null).await.expect(200);
    for (number, (_, state, words)) in cases.iter().enumerate() {
        let result = &test["monitors"][number];
        assert!(result["state"] == *state && result["detail"].as_str().unwrap().contains(words), "{result}");
    }
    assert_eq!(test["well"], false);
    assert!(!test.to_string().contains("internal page") && !test.to_string().contains("127.0.0.1"), "{test}");
}

#[tokio::test]
async fn only_admins_see_an_address_and_nobody_a_credential() {
    let (service, url) = (Service::start().await, endpoints().await);
    service.add_fleet("a").await;
    let secret_url = format!("{url}/down?token=hunter2");
    let monitor = json!({"name": "m", "url": secret_url, "basic_auth": "me:hunter2", "advisory": true});
    assert_eq!(service.call(ADD, monitor.clone()).await.expect(201)["url"], format!("{url}/down?..."));
    service.call(ADD, monitor).await.problem(409, "monitor-exists", "`m`");
    assert_eq!(service.call(TEST, Value::Null).await.expect(200)["well"], true);

    let operator = service.token(json!({"name": "ops", "role": "operator"})).await;
    let listed = service.call_as(&operator, "GET /v1/clusters/a/monitors", Value::Null).await.expect(200);
    assert_eq!((&listed["items"][0]["url"], &listed["items"][0]["has_credentials"]), (&Value::Null, &json!(true)));
    assert_eq!(service.get("/v1/clusters/a/monitors").await.json["items"][0]["url"], format!("{url}/down?..."));
    for path in ["/v1/audit", "/v1/backup"] {
        let text = service.get(path).await.text();
        assert!(text.contains("monitor.add") && !text.contains("hunter2") && !text.contains(&url), "{text}");
    }

    service.call("DELETE /v1/clusters/a/monitors/m", Value::Null).await.expect(204);
    service.call("DELETE /v1/clusters/a/monitors/m", Value::Null).await.problem(404, "unknown-monitor", "`m`");
    let actions = column(&service.get("/v1/audit?limit=2").await.json["items"], "action");
    assert_eq!(actions, json!(["monitor.remove", "monitor.remove"]));
}

#[tokio::test]
async fn a_monitor_that_can_never_work_is_refused_unquoted() {
    let service = Service::start().await;
    service.add_fleet("a").await;
    let url = format!("http://{}", service.address);
    for (mut monitor, words) in [
        (json!({}), "either `url`"),
        (json!({"url": url, "prometheus": url}), "either `url`"),
        (json!({"url": "ftp://hunter2"}), "https://HOST"),
        (json!({"url": format!("http://me:hunter2@{}", service.address)}), "basic auth"),
        (json!({"url": url, "max": 1}), "go with `prometheus`"),
        (json!({"url": url, "header": "hunter2"}), "NAME: VALUE"),
        (json!({"url": url, "header": "A: hunter2\nB: c"}), "one line"),
        (json!({"url": url, "basic_auth": "hunter2"}), "USER:PASSWORD"),
        (json!({"prometheus": url, "query": " "}), "needs a `query`"),
        (json!({"prometheus": url, "query": "up", "min": 2, "max": 1}), "above `max`"),
    ] {
        monitor["name"] = json!("m");
        let problem = service.call(ADD, monitor).await.problem(400, "invalid-request", words);
        assert!(!problem.to_string().contains("hunter2"), "{problem}");
    }
}
