//! How long records really live.

use super::effect::NO_EFFECT;
use crate::config::{Config, Role};
use crate::finding::Draft;
use crate::value::{self, MINUTE, duration, size};
use crate::{Severity, msk};

rules! {
    /// Records can live much longer than the retention time.
    ///
    /// Kafka deletes whole segments, once their newest record has expired, and closes a segment only when it is full
    /// or the roll time has passed. On a quiet partition a record lives for the roll time plus the retention time: one
    /// day of retention with the default roll is up to eight. If that matters, lower `log.roll.ms`.
    RETENTION_BY_SEGMENT = "retention-by-segment", Note;

    /// `log.retention.bytes` limits each partition, not a topic or a disk.
    ///
    /// A broker needs that much, and one segment more, for every replica that it holds. A busy partition loses records
    /// before their retention time is up. Size it by the partitions on a broker.
    RETENTION_PER_PARTITION = "retention-per-partition", Note;

    /// Topics are compacted unless they say otherwise.
    ///
    /// A compacted topic refuses records without a key and keeps only the last of each key. Without `delete` in the
    /// policy, retention by time and size does not apply. Usually `cleanup.policy` belongs on the topics that need it.
    COMPACT_BY_DEFAULT = "compact-by-default", Note;

    /// `log.cleaner.delete.retention.ms` says how long a compacted topic keeps a deletion marker, not how long records live.
    ///
    /// For that, use `log.retention.ms`. Under ten minutes this is a warning: a consumer that is further behind misses
    /// the deletion and keeps the key for ever.
    TOMBSTONE_RETENTION = "tombstone-retention", Note;

    /// The log cleaner is off.
    ///
    /// No topic is compacted, so the offsets topic grows until the disk is full and each coordinator takes longer to
    /// load it. Remove the line.
    CLEANER_OFF = "cleaner-off", Warning;

    /// Every new topic gets 100 partitions or more.
    ///
    /// A topic's partitions can be raised but never lowered, and each costs files, memory and recovery time on every
    /// replica. Keep the default small and give large topics their own count. From 50 on, this is a note.
    MANY_PARTITIONS = "many-partitions", Warning;
}

pub(super) fn check(config: &Config, drafts: &mut Vec<Draft>) {
    drafts.extend(many_partitions(config));
    if config.role() == Some(Role::Controller) {
        return;
    }
    let policy = config.assumed("log.cleanup.policy");
    let has = |word| policy.is_some_and(|policy| value::items(policy.value).any(|item| item == word));
    if has("compact")
        && let Some(policy) = policy
    {
        let message = "every topic without a policy of its own is compacted, and refuses records that have no key";
        drafts.push(
            COMPACT_BY_DEFAULT
                .on(&policy, message)
                .help("set `cleanup.policy=compact` on every topic that needs it before you change this, or retention deletes its records"),
        );
    }
    if has("delete") {
        drafts.extend(by_segment(config).into_iter().chain(per_partition(config)));
    } else if policy.is_some() {
        for limit in ["log.retention.ms", "log.retention.bytes"].iter().filter_map(|key| config.int(key)) {
            if limit.entry().is_some() && limit.value > 0 {
                let message = format!(
                    "`{}` has no effect on topics with the default policy, as `log.cleanup.policy` lacks `delete`",
                    limit.key
                );
                drafts.push(NO_EFFECT.on(&limit, message).help(
                    "remove it; `compact,delete` gives both, and deletes the old records of every such topic for good",
                ));
            }
        }
    }
    drafts.extend(tombstones(config, has("compact")));
    if let Some(cleaner) = config.flag("log.cleaner.enable").filter(|cleaner| !cleaner.value) {
        drafts.push(
            CLEANER_OFF
                .on(&cleaner, "nothing is compacted, so the offsets topic grows without limit")
                .help("remove the line"),
        );
    }
}

fn by_segment(config: &Config) -> Option<Draft> {
    let retention = config.int("log.retention.ms").filter(|retention| retention.value > 0)?;
    let roll = config.assumed_int("log.roll.ms").filter(|roll| roll.value >= retention.value)?;
    let blamed = Some(retention.or(roll)).filter(|blamed| blamed.entry().is_some())?;
    let message = format!(
        "retention is {}, but a record can live for up to {}: only whole segments are deleted, and one stays open for {}{} or until it holds {}",
        duration(retention.value),
        duration(retention.value.saturating_add(roll.value)),
        duration(roll.value),
        if roll.is_known() { "" } else { " (the default)" },
        size(config.assumed_int("log.segment.bytes")?.value),
    );
    let fitting = (retention.value / 4).max(10 * MINUTE).min(roll.value);
    let lifetime = duration(retention.value.saturating_add(fitting));
    let help = if msk::allows(config.options.platform, "log.roll.ms") {
        format!("if that matters, `log.roll.ms={fitting}` brings it down to {lifetime}")
    } else {
        format!("if that matters, `segment.ms={fitting}` on a topic brings it down to {lifetime}")
    };
    Some(RETENTION_BY_SEGMENT.on(&blamed, message).help(help))
}

fn per_partition(config: &Config) -> Option<Draft> {
    let limit = config.int("log.retention.bytes").filter(|limit| limit.value >= 0)?;
    let segment = config.assumed_int("log.segment.bytes")?.value;
    let most = size(limit.value.saturating_add(segment));
    let message = format!(
        "the limit of {} is for each partition, which with its last segment can take up to {most}",
        size(limit.value)
    );
    Some(RETENTION_PER_PARTITION.on(&limit, message).help("multiply that by the replicas on a broker to size its disk"))
}

fn tombstones(config: &Config, compacts: bool) -> Option<Draft> {
    let kept = config.int("log.cleaner.delete.retention.ms").filter(|kept| kept.entry().is_some())?;
    if kept.value < 10 * MINUTE {
        let message = format!(
            "compacted topics keep a deletion marker for only {}, so a consumer that is further behind never learns of the deletion",
            duration(kept.value)
        );
        return Some(
            TOMBSTONE_RETENTION
                .on(&kept, message)
                .severity(Severity::Warning)
                .help("allow for your slowest consumer; the default is 1 day"),
        );
    }
    (!compacts).then(|| {
        let message = format!("this keeps deletion markers for {} on compacted topics; it does nothing for topics with the `delete` policy", duration(kept.value));
        TOMBSTONE_RETENTION.on(&kept, message).help("how long records live is set by `log.retention.ms`")
    })
}

fn many_partitions(config: &Config) -> Option<Draft> {
    let partitions = config.int("num.partitions").filter(|partitions| partitions.value >= 50)?;
    let message =
        format!("every new topic gets {} partitions, and a topic's partitions can never be lowered", partitions.value);
    let draft =
        MANY_PARTITIONS.on(&partitions, message).help("keep the default small, and give large topics their own count");
    Some(if partitions.value < 100 { draft.severity(Severity::Note) } else { draft })
}
