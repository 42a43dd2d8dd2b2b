//! Kafka's own Java client, to set clusters up and to check kafconf's word. `Witness.java` is the other side.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::Mutex;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::java::java_client;
use super::{wait_for, wait_until};

/// A long-lived client of one cluster.
pub struct Witness {
    process: Child,
    pipes: Mutex<(ChildStdin, BufReader<ChildStdout>)>,
}

/// Whose settings to read or alter.
#[derive(Clone, Copy, Debug)]
pub enum Level<'a> {
    Node(i32),
    /// The dynamic defaults of all brokers.
    Cluster,
    Topic(&'a str),
}

/// A value, and the name of Kafka's `ConfigSource` that it comes from, such as `DYNAMIC_BROKER_CONFIG`.
#[derive(Debug, Deserialize, PartialEq)]
pub struct Setting {
    pub value: Option<String>,
    pub source: String,
}

#[derive(Debug, Deserialize)]
pub struct Partition {
    /// -1 if there is none.
    pub leader: i32,
    pub replicas: Vec<i32>,
    pub isr: Vec<i32>,
}

/// What became of the writes of a load.
#[derive(Debug, Deserialize)]
pub struct Writes {
    pub acknowledged: u64,
    /// Refused for too few in-sync replicas, even once, or not acknowledged within 30 seconds.
    pub failed: u64,
    /// Acknowledged, and yet not there when the topic is read.
    pub lost: u64,
    pub errors: Vec<String>,
}

impl Writes {
    #[track_caller]
    pub fn assert_unharmed(&self) {
        let Self { acknowledged, failed, lost, errors } = self;
        assert!(*acknowledged > 0 && (*failed, *lost) == (0, 0), "{failed} failed, {lost} lost: {errors:?}");
    }
}

impl Witness {
    /// `properties` are further client properties.
    pub fn new(bootstrap: &str, properties: &[(&str, &str)]) -> Self {
        let mut process = java_client("Witness", include_str!("Witness.java"))
            .args([&format!("bootstrap.servers={bootstrap}"), "reconnect.backoff.max.ms=200"])
            .args(properties.iter().map(|(key, value)| format!("{key}={value}")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let pipes = Mutex::new((process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap())));
        Self { process, pipes }
    }

    /// Creates a topic and waits until each partition has a leader.
    pub fn create_topic(&self, name: &str, partitions: u32, replicas: u32, configs: &[(&str, &str)]) {
        self.create(
            json!({"do": "create", "name": name, "partitions": partitions, "replicas": replicas, "configs": configs}),
        );
    }

    /// As `create_topic`, with the replicas of each partition given.
    pub fn create_placed_topic(&self, name: &str, placement: &[&[i32]], configs: &[(&str, &str)]) {
        self.create(json!({"do": "create", "name": name, "placement": placement, "configs": configs}));
    }

    pub fn partitions(&self, topic: &str) -> Vec<Partition> {
        self.ask(json!({"do": "partitions", "name": topic}))
    }

    pub fn settings(&self, level: Level) -> BTreeMap<String, Setting> {
        let (kind, name) = level.resource();
        self.ask(json!({"do": "describe", "type": kind, "name": name}))
    }

    /// The value of `key` that `node` runs with.
    pub fn value(&self, node: i32, key: &str) -> Option<String> {
        self.settings(Level::Node(node)).remove(key)?.value
    }

    /// Sets each key, or deletes it for `None`, and waits until that reads back.
    pub fn alter(&self, level: Level, configs: &[(&str, Option<&str>)]) {
        let (kind, name) = level.resource();
        self.ask::<bool>(json!({"do": "alter", "type": kind, "name": name, "configs": configs}));
        wait_until(&format!("{configs:?} reads back from {level:?}"), || {
            let settings = self.settings(level);
            configs.iter().all(|(key, value)| {
                let own = settings.get(*key).filter(|setting| setting.source == level.source());
                own.is_some() == value.is_some()
                    && own.is_none_or(|own| own.value.is_none() || own.value.as_deref() == *value)
            })
        });
    }

    /// Writes `count` records across the partitions, stamped `age_ms` in the past.
    pub fn produce(&self, topic: &str, count: u32, age_ms: u64) {
        self.ask::<bool>(json!({"do": "produce", "name": topic, "count": count, "age_ms": age_ms}));
    }

    /// Writes this much to the topic.
    pub fn fill(&self, topic: &str, megabytes: u32) {
        self.ask::<bool>(json!({"do": "fill", "name": topic, "megabytes": megabytes}));
    }

    /// Starts to move a partition to these replicas.
    pub fn reassign(&self, topic: &str, partition: u32, replicas: &[i32]) {
        self.ask::<bool>(json!({"do": "reassign", "name": topic, "partition": partition, "replicas": replicas}));
    }

    /// How many records the topic holds, once its leaders answer: a broker may listen before it knows its topics.
    pub fn count(&self, topic: &str) -> u64 {
        wait_for("the topic's leaders answer", || self.try_ask(&json!({"do": "count", "name": topic})).ok())
    }

    pub fn commit(&self, group: &str, topic: &str, partition: u32, offset: u64) {
        self.ask::<bool>(
            json!({"do": "commit", "name": group, "topic": topic, "partition": partition, "offset": offset}),
        );
    }

    pub fn elect_preferred(&self) {
        self.ask::<usize>(json!({"do": "elect"}));
    }

    /// Adds an ACL, as in `acl("User:a", true, "DESCRIBE", "TOPIC", "*")`. A name such as `a*` is a prefix.
    pub fn acl(&self, principal: &str, allow: bool, operation: &str, kind: &str, name: &str) {
        self.ask::<bool>(json!({
            "do": "acl", "principal": principal, "allow": allow, "operation": operation, "type": kind, "name": name,
        }));
    }

    /// Starts a steady `acks=all` producer. Other calls still work meanwhile.
    pub fn start_load(&self, topic: &str) {
        self.ask::<bool>(json!({"do": "start_load", "name": topic}));
    }

    pub fn stop_load(&self) -> Writes {
        self.ask(json!({"do": "stop_load"}))
    }

    fn create(&self, request: Value) {
        let describe = json!({"do": "partitions", "name": request["name"]});
        self.ask::<bool>(request);
        wait_until("the new topic has leaders", || {
            self.try_ask::<Vec<Partition>>(&describe).is_ok_and(|all| all.iter().all(|one| one.leader >= 0))
        });
        // The metadata names a leader before that broker has opened the log.
        self.count(describe["name"].as_str().unwrap());
    }

    #[track_caller]
    fn ask<T: DeserializeOwned>(&self, request: Value) -> T {
        self.try_ask(&request).unwrap_or_else(|error| panic!("Kafka's client failed on {request}: {error}"))
    }

    fn try_ask<T: DeserializeOwned>(&self, request: &Value) -> Result<T, Value> {
        let (input, output) = &mut *self.pipes.lock().unwrap();
        writeln!(input, "{request}").unwrap();
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        let mut reply: Value = serde_json::from_str(&line).expect("the witness ended");
        reply.get_mut("ok").map(|value| serde_json::from_value(value.take()).unwrap()).ok_or(reply)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Level<'_> {
    fn resource(self) -> (&'static str, String) {
        match self {
            Self::Node(id) => ("BROKER", id.to_string()),
            Self::Cluster => ("BROKER", String::new()),
            Self::Topic(name) => ("TOPIC", name.to_owned()),
        }
    }

    fn source(self) -> &'static str {
        match self {
            Self::Node(_) => "DYNAMIC_BROKER_CONFIG",
            Self::Cluster => "DYNAMIC_DEFAULT_BROKER_CONFIG",
            Self::Topic(_) => "DYNAMIC_TOPIC_CONFIG",
        }
    }
}
