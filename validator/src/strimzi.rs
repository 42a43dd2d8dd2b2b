//! The keys that Strimzi's operator takes out of a `Kafka` resource, as of Strimzi 1.2.

/// How the keys begin that the operator sets itself.
const RESERVED: &[&str] = &[
    "advertised.",
    "authorizer.",
    "broker.",
    "client.quota.callback.static.excluded.principal.name.list",
    "client.quota.callback.static.fetch",
    "client.quota.callback.static.kafka.admin.",
    "client.quota.callback.static.produce",
    "client.quota.callback.static.storage.per.volume.limit.min.available.",
    "controller.",
    "cordoned.log.dirs",
    "cruise.control.metrics.reporter.bootstrap.servers",
    "cruise.control.metrics.topic",
    "host.name",
    "inter.broker.listener.name",
    "listener.",
    "listeners",
    "log.dir",
    "metadata.log.dir",
    "node.id",
    "password.",
    "port",
    "process.roles",
    "prometheus.metrics.reporter.",
    "sasl.",
    "security.",
    "ssl.",
    "super.user",
    "zookeeper.connect",
    "zookeeper.metadata.migration.enable",
    "zookeeper.set.acl",
    "zookeeper.ssl",
];

/// Keys that begin so, and that it passes on all the same.
const PASSED_ON: &[&str] = &[
    "broker.heartbeat.interval.ms",
    "broker.session.timeout.ms",
    "controller.quorum.election.backoff.max.ms",
    "controller.quorum.election.timeout.ms",
    "controller.quorum.fetch.timeout.ms",
    "controller.socket.timeout.ms",
    "cruise.control.metrics.topic.auto.create.retries",
    "cruise.control.metrics.topic.auto.create.timeout.ms",
    "cruise.control.metrics.topic.min.insync.replicas",
    "cruise.control.metrics.topic.num.partitions",
    "cruise.control.metrics.topic.replication.factor",
    "cruise.control.metrics.topic.retention.ms",
    "sasl.server.max.receive.size",
    "ssl.cipher.suites",
    "ssl.enabled.protocols",
    "ssl.protocol",
    "ssl.secure.random.implementation",
    "zookeeper.connection.timeout.ms",
];

/// What it passes on behind `listener.name.NAME.`.
const PER_LISTENER: &[&str] = &["connections.max.reauth.ms", "max.connection.creation.rate", "max.connections"];

/// Whether the operator leaves the key out of the nodes' files.
pub fn drops(key: &str) -> bool {
    let on_listener = crate::catalog::split_listener(key);
    if PASSED_ON.contains(&key) || on_listener.is_some_and(|(_, key)| PER_LISTENER.contains(&key)) {
        return false;
    }
    let key = key.to_ascii_lowercase();
    RESERVED.iter().any(|start| key.starts_with(start))
}
