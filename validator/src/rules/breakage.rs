//! Numbers that pass Kafka's own check and then break the node.

use crate::catalog::Kind;
use crate::config::{Config, Role};
use crate::finding::Draft;
use crate::{Severity, catalog, value};

rules! {
    /// Kafka's own check accepts the value, and the node then exits or stops serving.
    ///
    /// Some of these nodes even look healthy: they register and stay in sync, but answer no client or refuse every
    /// write. Remove the line for the default.
    BREAKS_NODE = "breaks-node", Error;

    /// A value is allowed, but so far from the usual that clients or replicas are likely to fail.
    ///
    /// It is often a number in the wrong unit. Check the unit, or remove the line for the default. A cleaner buffer
    /// that may not fit the heap is a note, since the heap is not in the file.
    EXTREME_VALUE = "extreme-value", Warning;
}

/// Socket buffers take a size, or -1 for the system's. What the node does with anything else.
const BUFFERS: &[(&str, &str)] = &[
    ("socket.receive.buffer.bytes", "the node exits as it opens its listeners"),
    ("socket.send.buffer.bytes", "the node registers and stays in sync, but answers no client"),
    ("replica.socket.receive.buffer.bytes", "the node never rejoins the in-sync replicas"),
];

/// A request's or a record batch's headers take most of this, so nothing useful is smaller.
const SMALLEST_MESSAGE: i64 = 128;

/// Sizes that a write must fit into.
const SIZES: &[(&str, &str)] = &[
    ("socket.request.max.bytes", "the node closes the connection of a client whose request is larger"),
    ("message.max.bytes", "the node looks healthy, but refuses a write that is larger"),
    ("log.segment.bytes", "the node looks healthy, but refuses a write that is larger"),
];

/// What a producer's batch may grow to by default, and then some.
const USUAL_BATCH: i64 = 64 << 10;

/// Values from 0 up to these floors are extreme.
const FLOORS: &[(&str, i64, &str)] = &[
    (
        "max.connections",
        32,
        "brokers and tools need several connections each, and without one free nobody can undo this",
    ),
    ("max.connections.per.ip", 8, "one client or broker opens several connections, and the extra ones are dropped"),
    ("max.connection.creation.rate", 1, "no client can connect"),
    ("connections.max.idle.ms", 5000, "connections are closed between a consumer's heartbeats"),
    ("log.retention.ms", value::MINUTE, "records may be deleted before a consumer has read them"),
    ("log.roll.ms", value::MINUTE, "each partition opens new files so often that the node may run out of them"),
    ("log.index.size.max.bytes", 1024, "a full index rolls its segment, so nearly every write opens new files"),
    ("offsets.retention.minutes", 60, "a group that pauses for longer loses its position"),
    ("request.timeout.ms", 1000, "requests between nodes time out under ordinary load"),
    ("broker.session.timeout.ms", 2000, "a short pause is enough to fence a broker"),
];

pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    let is_read = |key| config.role() != Some(Role::Controller) || catalog::acts_on_controller(key);
    let written = |key| if config.sets(key) && is_read(key) { config.int(key) } else { None };
    let default = |key| match catalog::key(config.release, key).and_then(|key| key.default) {
        Some(default) => format!("check the unit, or remove the line for the default of {default}"),
        None => "check the unit, or remove the line for the default".to_owned(),
    };
    for (key, harm) in BUFFERS {
        if let Some(size) = written(key).filter(|size| size.value == 0 || size.value < -1) {
            drafts.push(
                BREAKS_NODE
                    .on(&size, format!("{size}, so {harm}"))
                    .help("write a size in bytes, or -1 for the system's"),
            );
        }
    }
    for (key, harm) in SIZES {
        if let Some(size) = written(key).filter(|size| size.value < USUAL_BATCH) {
            let rule = if size.value < SMALLEST_MESSAGE { &BREAKS_NODE } else { &EXTREME_VALUE };
            drafts.push(
                rule.on(&size, format!("`{key}` is only {}: {harm}", value::size(size.value))).help(default(key)),
            );
        }
    }
    for (key, floor, harm) in FLOORS {
        // Zero has a meaning of its own for these two, which another rule judges.
        let least = i64::from(matches!(*key, "log.retention.ms" | "max.connections.per.ip"));
        if let Some(setting) = written(key).filter(|setting| (least..*floor).contains(&setting.value)) {
            drafts.push(
                EXTREME_VALUE.on(&setting, format!("`{key}` is only {}: {harm}", setting.value)).help(default(key)),
            );
        }
    }
    for limit in ["socket.request.max.bytes", "log.segment.bytes"] {
        if let (Some(message), Some(limit)) = (config.int("message.max.bytes"), config.int(limit))
            && (USUAL_BATCH..message.value).contains(&limit.value)
            && message.value - limit.value > 1024
        {
            let draft = EXTREME_VALUE
                .on(&message.or(limit), format!("{message} but {limit}, so the largest writes are refused anyway"));
            drafts.push(draft.help(format!("raise `{}`, or lower `message.max.bytes`", limit.key)));
        }
    }
    for entry in config.entries().filter(|entry| entry.value().ends_with("NaN")) {
        if config.text(&entry.key).is_some()
            && catalog::key(config.release, &entry.key).is_some_and(|key| key.kind == Kind::Double)
        {
            drafts.push(
                EXTREME_VALUE
                    .at_value(entry, "NaN passes Kafka's bounds, but no comparison with it holds")
                    .help("write a number"),
            );
        }
    }
    if let Some(buffer) = written("log.cleaner.dedupe.buffer.size").filter(|buffer| buffer.value >= 1 << 30) {
        let message = format!(
            "the cleaner takes {} of heap as the node starts, and the node exits if that does not fit",
            value::size(buffer.value)
        );
        let help = "make sure that `-Xmx` is well above it; Kafka's start script gives 1 GiB";
        drafts.push(EXTREME_VALUE.on(&buffer, message).severity(Severity::Note).help(help));
    }
}
