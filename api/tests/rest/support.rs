//! A service of a test's own, and a terse way to call it.

use std::time::Duration;

use kafconf_api::{App, Server};
use kafconf_engine::{Engine, Keys, Location, Registry};
use kafconf_planner::Patience;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub const ADMIN: &str = "the-first-admin-token";

pub struct Service {
    pub address: String,
    pub directory: TempDir,
    pub stop: CancellationToken,
    pub server: JoinHandle<()>,
    http: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Service {
    pub async fn start() -> Self {
        Self::with_max_connections(100).await
    }

    pub async fn with_max_connections(max_connections: u32) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let registry = Registry::open(&Location::Sqlite(directory.path().join("registry.db"))).await.unwrap();
        let keys = Keys::load_or_create(&directory.path().join("key")).unwrap();
        let engine = Engine::new(registry, keys, Patience::default(), Duration::from_secs(60));
        engine.install_admin_token(&ADMIN.to_owned().into()).await.unwrap();

        let (listener, stop) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), CancellationToken::new());
        let address = listener.local_addr().unwrap().to_string();
        let app = App::new(engine, stop.clone());
        app.set_ready();
        let server = tokio::spawn(Server { listener, tls: None, max_connections }.run(app.router(), stop.clone()));
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build().unwrap();
        Self { address, directory, stop, server, http }
    }

    /// `line` is a method and a path, such as `GET /v1/audit`. The request has no token yet.
    pub fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.http.request(method.parse::<Method>().unwrap(), format!("http://{}{path}", self.address))
    }

    /// A null `body` is none.
    pub async fn call_as(&self, token: &str, line: &str, body: Value) -> Reply {
        let request = self.request(line).bearer_auth(token);
        send(if body.is_null() { request } else { request.json(&body) }).await
    }

    pub async fn call(&self, line: &str, body: Value) -> Reply {
        self.call_as(ADMIN, line, body).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.call(&format!("GET {path}"), Value::Null).await
    }

    pub async fn put(&self, name: &str, body: Value) -> Reply {
        self.call(&format!("POST /v1/configurations/{name}/revisions"), body).await
    }

    pub async fn token(&self, request: Value) -> String {
        self.call("POST /v1/tokens", request).await.expect(201)["token"].as_str().unwrap().to_owned()
    }

    /// A fleet without addresses or agents, so that nothing is dialled.
    pub async fn add_fleet(&self, name: &str) {
        self.call("POST /v1/clusters", json!({"name": name, "fleet": true})).await.expect(201);
    }
}

pub async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let bytes = response.bytes().await.unwrap().to_vec();
    Reply { status, headers, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        self.json
    }

    /// It is a whole problem with this status and code, whose detail mentions `words`.
    #[track_caller]
    pub fn problem(self, status: u16, code: &str, words: &str) -> Value {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}", self.text());
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(
            (&self.json["status"], &self.json["request_id"]),
            (&json!(status), &json!(self.header("x-request-id")))
        );
        assert!(self.json["detail"].as_str().unwrap().contains(words), "{}", self.text());
        self.json
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// One field of each item of a list.
pub fn column(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
