use kafconf_planner::AgentReport;
use serde_json::{Value, json};

use crate::support::{ADMIN, Service, column, send};

#[tokio::test]
async fn a_cluster_is_added_changed_and_removed_with_its_agents() {
    let service = Service::start().await;
    for (request, words) in [
        (json!({"name": "a"}), "--bootstrap"),
        (json!({"name": "a", "bootstrap": ["no-port"]}), "HOST:PORT"),
        (json!({"name": "a b", "fleet": true}), "not a valid name"),
        (json!({"name": "a", "fleet": true, "msk": {"arn": "x"}}), "not both"),
        (json!({"name": "a", "msk": {"arn": "x"}}), "arn:aws:kafka"),
    ] {
        service.call("POST /v1/clusters", request).await.problem(400, "invalid-request", words);
    }
    service.add_fleet("a").await;
    service.call("POST /v1/clusters", json!({"name": "a", "fleet": true})).await.problem(409, "cluster-exists", "`a`");
    let changed =
        service.call("PATCH /v1/clusters/a", json!({"accept": ["small-quorum", "small-quorum"]})).await.expect(200);
    assert_eq!((&changed["accepted_risks"], &changed["applied"]), (&json!(["small-quorum"]), &Value::Null));

    let agent = service.token(json!({"name": "a1", "agent": {"cluster": "a", "node": 1}})).await;
    let sync = async |node: i32| {
        let body = json!({"report": AgentReport::default(), "no_wait": true});
        service.call_as(&agent, &format!("POST /v1/clusters/a/agents/{node}"), body).await
    };
    sync(1).await.expect(200);
    sync(2).await.problem(403, "forbidden", "is for node a/1");
    let metrics = service.get("/metrics").await.text();
    for line in [
        r#"kafconf_agent_up{cluster="a",node="1"} 1"#,
        r#"kafconf_http_requests_total{method="POST",route="/v1/clusters/{name}/agents/{node}",status="403"} 1"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }

    service.call("DELETE /v1/clusters/a", Value::Null).await.expect(204);
    service.get("/v1/clusters/a").await.problem(404, "unknown-cluster", "`a`");
    sync(1).await.expect(401);
}

#[tokio::test]
async fn a_restore_discards_nothing_unasked_and_names_what_it_cannot_decrypt() {
    let (old, new) = (Service::start().await, Service::start().await);
    old.put("old", json!({"properties": ""})).await.expect(201);
    let credentials = json!({"properties": "security.protocol=PLAINTEXT"});
    old.call("POST /v1/clusters", json!({"name": "a", "fleet": true, "credentials": credentials})).await.expect(201);
    let backup = old.get("/v1/backup").await.bytes;
    let restore = |query: &str, body: &[u8]| {
        send(new.request(&format!("POST /v1/restore{query}")).bearer_auth(ADMIN).body(body.to_vec()))
    };
    let names = async || column(&new.get("/v1/configurations").await.json["items"], "name");

    new.put("new", json!({"properties": ""})).await.expect(201);
    restore("", &backup).await.problem(409, "not-empty", "--replace");
    restore("?replace=true", &backup[..backup.len() - 20]).await.problem(422, "invalid-backup", "line");
    assert_eq!(names().await, json!(["new"]));

    let restored = restore("?replace=true", &backup).await.expect(200);
    assert_eq!(names().await, json!(["old"]));
    assert!(restored["warnings"][0].as_str().unwrap().contains("--key-file"), "{restored}");
    new.call("PATCH /v1/clusters/a", json!({"credentials": credentials})).await.expect(200);
}
