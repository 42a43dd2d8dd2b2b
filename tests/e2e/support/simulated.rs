//! A cluster on the stand-in for Kafka, with agents that only say that they have written what they are asked to.

use std::time::Duration;

use kafconf_openapi::Client;
use kafconf_openapi::agent::AgentSync;
use kafconf_planner::{AgentReport, Process};
use serde_json::json;
use tokio::task::JoinSet;

use super::{Service, block_on, wait_until};
use crate::kafka_stand_in::StandIn;

/// They end when this is dropped.
pub struct SimulatedAgents {
    _tasks: JoinSet<()>,
}

impl SimulatedAgents {
    /// Registers the stand-in as `cluster`, and starts an agent for each of its first `nodes`, which calls `url`.
    pub fn start(service: &Service, url: &str, cluster: &'static str, kafka: &StandIn, nodes: i32) -> Self {
        let registration = json!({"name": cluster, "fleet": true, "bootstrap": [kafka.bootstrap()]});
        service.post("/v1/clusters", registration).has_status(201);
        let mut tasks = JoinSet::new();
        for node in 1..=nodes {
            let request = json!({"name": format!("{cluster}-{node}"), "agent": {"cluster": cluster, "node": node}});
            let created = service.post("/v1/tokens", request).has_status(201).json();
            let client = Client::new(url, created["token"].as_str().unwrap()).unwrap();
            let files = Some(Default::default());
            let report = AgentReport { base: kafka.file(node), process: Process::Running, files, ..Default::default() };
            block_on(async { drop(tasks.spawn(obey(client, cluster, node, report))) });
        }
        wait_until("every agent has called", || {
            let shown = service.get(&format!("/v1/clusters/{cluster}")).json();
            shown["nodes"].as_array().unwrap().iter().all(|node| node["process"] == "running")
        });
        Self { _tasks: tasks }
    }
}

async fn obey(client: Client, cluster: &str, node: i32, mut report: AgentReport) {
    loop {
        let sync = AgentSync { cluster_id: None, report: report.clone(), no_wait: false };
        match client.sync_agent(cluster, node, &sync).await {
            Ok(reply) => report.written = reply.directive.map_or(report.written, |directive| directive.settings),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}
