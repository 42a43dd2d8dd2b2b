//! A simulated node's files: what people do to them, what its agent makes of that, and what Kafka would not start from.

use kafconf_planner::{FileReport, NodeId};
use kafconf_validator::Settings;

use super::cluster::{Cluster, KEYS, Node};
use super::settings;

/// A line that Kafka does not start from, and that the validator knows for one.
pub const BROKEN: &str = "num.network.threads=three";
/// How long an agent restarts nothing after an edit of the base.
const SETTLING: i64 = 8_000;

/// What has been done to a node's files behind kafconf's back.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// The base that the process started from, if it has been edited since.
    started_base: Option<Settings>,
    base_edited_at: Option<i64>,
    /// The agent keeps the last good base.
    is_base_refused: bool,
    /// Lines added to the config file itself.
    pub by_hand: Settings,
}

impl Node {
    pub fn started_base(&self) -> &Settings {
        self.edits.started_base.as_ref().unwrap_or(&self.base)
    }

    /// The file as the process read it.
    pub fn started_file(&self) -> Settings {
        merge(self.started_base(), &self.started)
    }

    pub(super) fn file_report(&self) -> FileReport {
        let (read, next) = (self.started_file(), merge(&self.base, &self.written));
        let differing = read.keys().chain(next.keys()).filter(|key| read.get(*key) != next.get(*key));
        FileReport {
            refused_base: self.edits.is_base_refused.then(|| format!("{BROKEN} is no number")),
            edited: self.edits.by_hand.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect(),
            unbootable: None,
            at_start: differing.map(|key| (key.clone(), read.get(key).cloned())).collect(),
            start_seen: true,
        }
    }
}

impl Cluster {
    /// Sets a line in a node's base file, and takes [`BROKEN`] out unless that is the line.
    pub fn edit_base(&mut self, id: NodeId, line: &str) {
        let (now, checks) = (self.now, !self.released_agents);
        let node = self.node_mut(id);
        node.edits.is_base_refused = checks && line == BROKEN;
        if node.edits.is_base_refused {
            return;
        }
        let before = node.base.clone();
        node.base.retain(|key, value| format!("{key}={value}") != BROKEN);
        node.base.extend(settings(line));
        if node.base != before {
            node.edits.started_base.get_or_insert(before);
            node.edits.base_edited_at = checks.then_some(now);
        }
    }

    pub(super) fn is_base_settled(&self, id: NodeId) -> bool {
        self.node(id).edits.base_edited_at.is_none_or(|at| self.now - at > SETTLING)
    }

    pub(super) fn write_file(&mut self, id: NodeId, written: Settings) {
        let node = self.node_mut(id);
        node.edits.by_hand.clear();
        if std::mem::replace(&mut node.written, written) != node.written {
            let file = merge(&node.base, &node.written);
            let default = |key: &str| KEYS.iter().find(|(name, ..)| *name == key)?.1.map(String::from);
            let crossed = crossed(|key| file.get(key).cloned().or_else(|| default(key)));
            self.violations.extend(crossed.map(|pair| format!("node {id}'s file crosses {pair}")));
        }
    }

    pub(super) fn read_base(&mut self, id: NodeId) {
        let node = self.node_mut(id);
        node.edits.started_base = None;
        if node.has(BROKEN) {
            self.violations.push(format!("node {id} was started from a broken base"));
        }
    }

    pub(super) fn check_running_pairs(&mut self) {
        let brokers = self.nodes.iter().filter(|node| node.broker);
        let found = brokers.filter_map(|node| Some((node.id, crossed(|key| self.value(node, key))?)));
        let violations: Vec<String> = found.map(|(id, pair)| format!("node {id} runs crossed {pair}")).collect();
        self.violations.extend(violations);
    }
}

/// The keys that Kafka holds against each other, if their values contradict.
fn crossed(value: impl Fn(&str) -> Option<String>) -> Option<&'static str> {
    let number = |key: &str| value(&format!("log.cleaner.{key}")).unwrap().parse::<i64>().unwrap();
    if number("min.compaction.lag.ms") > number("max.compaction.lag.ms") {
        return Some("compaction lags");
    }
    (number("dedupe.buffer.size") / number("threads") <= 1 << 20).then_some("cleaner threads and buffer")
}

fn merge(base: &Settings, on_top: &Settings) -> Settings {
    let mut file = base.clone();
    if on_top.contains_key("log.retention.ms") {
        file.remove("log.retention.hours");
    }
    file.extend(on_top.clone());
    file
}
