//! Numbers that Kafka holds against each other.

use super::values::OUT_OF_RANGE;
use crate::config::{Config, Setting};
use crate::finding::Draft;
use crate::{Release, Severity, msk, value};

rules! {
    /// Two settings contradict each other, as a minimum above its maximum does.
    ///
    /// Kafka would not start. Change either. When shared settings hold one of the two and only Kafka's default for the
    /// other contradicts it, this is a warning, since a node's base file may set that one.
    CONFLICTING_SETTINGS = "conflicting-settings", Error;
}

/// The first key may be at most the second, in the releases that have both, from the one given on.
const AT_MOST: &[(&str, &str, Release)] = &[
    ("replica.fetch.wait.max.ms", "replica.socket.timeout.ms", ALWAYS),
    ("replica.fetch.wait.max.ms", "replica.lag.time.max.ms", ALWAYS),
    ("offsets.commit.required.acks", "offsets.topic.replication.factor", ALWAYS),
    ("log.cleaner.min.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms", Release::new(3, 6)),
    ("group.share.max.size", "group.share.max.share.sessions", ALWAYS),
    ("group.streams.num.standby.replicas", "group.streams.max.standby.replicas", ALWAYS),
    ("group.streams.num.warmup.replicas", "group.streams.max.warmup.replicas", ALWAYS),
];
const ALWAYS: Release = Release::new(0, 0);

/// `group.PROTOCOL.SETTING` lies between `group.PROTOCOL.min.SETTING` and `group.PROTOCOL.max.SETTING`.
const GROUP_PROTOCOLS: [&str; 3] = ["consumer", "share", "streams"];
const GROUP_SETTINGS: [&str; 7] = [
    "assignment.interval.ms",
    "delivery.count.limit",
    "heartbeat.interval.ms",
    "partition.max.record.locks",
    "record.lock.duration.ms",
    "session.timeout.ms",
    "task.offset.interval.ms",
];

pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    for (low, high, _) in AT_MOST.iter().filter(|(_, _, since)| config.release >= *since) {
        drafts.extend(ordered(config, low, high, false));
    }
    let mentions_groups = config.entries().any(|entry| entry.key.starts_with("group."));
    for protocol in GROUP_PROTOCOLS.iter().filter(|_| mentions_groups) {
        let key = |bound: &str, setting: &str| format!("group.{protocol}.{bound}{setting}");
        for setting in GROUP_SETTINGS {
            let (min, own, max) = (key("min.", setting), key("", setting), key("max.", setting));
            drafts
                .extend([ordered(config, &min, &own, false), ordered(config, &own, &max, false)].into_iter().flatten());
        }
        if config.since(4, 0) {
            drafts.extend(ordered(config, &key("", "heartbeat.interval.ms"), &key("", "session.timeout.ms"), true));
        }
    }
    if config.assumed_int("connections.max.idle.ms").is_some_and(|idle| idle.value >= 0) {
        drafts.extend(ordered(config, "connection.failed.authentication.delay.ms", "connections.max.idle.ms", true));
    }
    if config.assumed_int("queued.max.request.bytes").is_some_and(|queued| queued.value > 0) {
        drafts.extend(ordered(config, "socket.request.max.bytes", "queued.max.request.bytes", false));
    }
    // Kafka starts with these crossed, and then lets no consumer join.
    let classic = ordered(config, "group.min.session.timeout.ms", "group.max.session.timeout.ms", false);
    drafts.extend(classic.map(|draft| {
        Draft { message: format!("{}, or no consumer can join a classic group", draft.message), ..draft }
            .severity(Severity::Warning)
    }));
    drafts.extend(
        [dedupe_buffer(config), zero_retention(config), required_acks(config), no_connections(config)]
            .into_iter()
            .flatten(),
    );
}

fn ordered(config: &Config, low: &str, high: &str, strictly: bool) -> Option<Draft> {
    // Kafka's defaults agree with each other.
    if config.options.context.is_empty() && !config.sets(low) && !config.sets(high) {
        return None;
    }
    let (low, high) = (config.assumed_int(low)?, config.assumed_int(high)?);
    (low.value > high.value || (strictly && low.value == high.value)).then(|| {
        let relation = if strictly { "less than" } else { "at most" };
        conflict(config, low, high, format!("{low} and {high}, but the first must be {relation} the second"))
            .help(format!("lower `{}` or raise `{}`", low.key, high.key))
    })
}

/// An error, unless it rests on a default that a base file could change.
fn conflict(config: &Config, first: Setting<i64>, second: Setting<i64>, message: String) -> Draft {
    let certain = |setting: &Setting<i64>| {
        setting.is_known()
            || (config.on_msk() && msk::default(config.options.platform, setting.key, false, 3).is_none())
    };
    let severity = if certain(&first) && certain(&second) { Severity::Error } else { Severity::Warning };
    CONFLICTING_SETTINGS.on(&first.or(second), message).severity(severity)
}

fn dedupe_buffer(config: &Config) -> Option<Draft> {
    let (buffer, threads) =
        (config.assumed_int("log.cleaner.dedupe.buffer.size")?, config.assumed_int("log.cleaner.threads")?);
    (buffer.value.checked_div(threads.value)? <= 1 << 20).then(|| {
        let draft =
            conflict(config, buffer, threads, format!("{buffer} and {threads}, but each thread needs more than 1 MiB"));
        draft.help(format!(
            "give the buffer at least {} bytes, or use fewer threads",
            threads.value.saturating_mul((1 << 20) + 1)
        ))
    })
}

fn zero_retention(config: &Config) -> Option<Draft> {
    let retention = config.int("log.retention.ms").filter(|retention| retention.value == 0)?;
    let message = format!("`{}` must be at least 1, or -1, not 0", retention.key);
    Some(OUT_OF_RANGE.on(&retention, message).help("write -1 to keep records for ever"))
}

fn required_acks(config: &Config) -> Option<Draft> {
    let acks = config.int("offsets.commit.required.acks").filter(|acks| acks.value < -1)?;
    Some(
        OUT_OF_RANGE
            .on(&acks, format!("{acks}, but must be at least -1"))
            .help("remove it, to wait for all in-sync replicas"),
    )
}

fn no_connections(config: &Config) -> Option<Draft> {
    let limit = config.int("max.connections.per.ip").filter(|limit| limit.value == 0)?;
    let overrides = config.assumed("max.connections.per.ip.overrides")?;
    value::items(overrides.value).all(str::is_empty).then(|| {
        let draft = conflict(
            config,
            limit,
            overrides.with(0),
            format!("{limit} and no address has an override, so nothing could connect"),
        );
        draft.help("raise the limit, or list the allowed addresses in `max.connections.per.ip.overrides`")
    })
}
