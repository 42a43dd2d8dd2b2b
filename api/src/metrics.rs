//! Prometheus metrics. Requests are counted as they end; what concerns clusters is read at each scrape.

use std::time::Duration;

use axum::http::Method;
use kafconf_engine::{ClusterHealth, Error};
use kafconf_planner::NextStartKind;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

/// No value is a caller's to choose, so none needs escaping and their number is bounded.
type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
}

impl Metrics {
    pub fn new() -> Self {
        let durations =
            Family::<_, Histogram>::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9)));
        Self { requests: Family::default(), durations }
    }

    pub fn count(&self, method: &Method, route: &str, status: u16, elapsed: Duration) {
        let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"].into_iter().find(|known| method == known);
        let mut labels = vec![("method", known.unwrap_or("other").to_owned()), ("route", route.to_owned())];
        self.durations.get_or_create(&labels).observe(elapsed.as_secs_f64());
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    pub fn render(&self, clusters: &[ClusterHealth]) -> Result<String, Error> {
        let mut registry = Registry::with_prefix("kafconf");
        registry.register("http_requests", "Requests answered", self.requests.clone());
        registry.register("http_request_duration_seconds", "Time to the head of the reply", self.durations.clone());
        let mut gauge = |name, help| {
            let family = Family::<Labels, Gauge>::default();
            registry.register(name, help, family.clone());
            family
        };
        let rollouts = gauge("rollouts", "1 for the state of the latest rollout of a cluster");
        let agents = gauge("agent_up", "Whether the agent of a node has been heard from lately");
        let drift = gauge("drift_keys", "Values that differ from the applied revision");
        let next_start = gauge("next_start", "What waits for the next start of a node, by kind");
        let nodes = gauge("node_ready", "Whether a node serves and is in sync");
        let partitions = gauge("partitions", "Partitions in an unhealthy condition");
        let cordoned = gauge("node_cordoned", "Whether kafconf leaves a node alone");
        let expiry = gauge("certificate_expiry_timestamp_seconds", "When the certificate of a TLS listener expires");
        let checked = gauge("cluster_checked_timestamp_seconds", "When this replica last looked at a cluster");

        for cluster in clusters {
            let set = |family: &Family<Labels, Gauge>, label: Option<(&'static str, String)>, value: i64| {
                let labels = [("cluster", cluster.name.clone())].into_iter().chain(label).collect();
                family.get_or_create(&labels).set(value);
            };
            if let Some(state) = cluster.latest_rollout {
                set(&rollouts, Some(("state", state.name().to_owned())), 1);
            }
            for &(node, up) in &cluster.agents {
                set(&agents, Some(("node", node.to_string())), up.into());
            }
            let Some(status) = &cluster.status else { continue };
            set(&drift, None, status.drifted.into());
            for kind in NextStartKind::KNOWN {
                let waiting = status.next_start.iter().filter(|item| item.kind == kind).count();
                set(&next_start, Some(("kind", kind.to_string())), waiting as i64);
            }
            set(&checked, None, status.checked_at.unwrap_or_default().as_second());
            for node in &status.nodes {
                set(&nodes, Some(("node", node.id.to_string())), node.ready.into());
                set(&cordoned, Some(("node", node.id.to_string())), node.cordoned.into());
                for certificate in &node.certificates {
                    // A listener's name is the broker's to choose, and the encoder escapes nothing.
                    let listener = certificate.listener.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
                    let labels =
                        vec![("cluster", cluster.name.clone()), ("node", node.id.to_string()), ("listener", listener)];
                    expiry.get_or_create(&labels).set(certificate.expires_at.as_second());
                }
            }
            let Some(seen) = &status.partitions else { continue };
            for (condition, affected) in [
                ("offline", &seen.offline),
                ("under_replicated", &seen.under_replicated),
                ("under_min_isr", &seen.under_min_isr),
            ] {
                set(&partitions, Some(("condition", condition.to_owned())), affected.len() as i64);
            }
        }
        let mut text = String::new();
        encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }
}
